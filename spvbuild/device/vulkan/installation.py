"""Tells whether the installed drivers changed, without loading one. It follows the loader's own search."""

import json
import os
import sys

from spvbuild.files import Files, UnreadableFile

LOADER_VARIABLE = "SPVBUILD_VULKAN_LOADER"

# What chooses the loader, drivers, layers and GPUs, or changes what a common driver reports.
_VARIABLES = (
    *(LOADER_VARIABLE, "VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_ADD_DRIVER_FILES"),
    *("VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE", "VK_LOADER_DEVICE_SELECT"),
    *("VK_LOADER_DEVICE_ID_FILTER", "VK_LOADER_VENDOR_ID_FILTER", "VK_LOADER_DRIVER_ID_FILTER"),
    *("VK_INSTANCE_LAYERS", "VK_LOADER_LAYERS_ENABLE", "VK_LOADER_LAYERS_DISABLE", "VK_LAYER_PATH"),
    *("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_DATA_DIRS"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT"),
    *("MESA_VK_VERSION_OVERRIDE", "LP_NATIVE_VECTOR_WIDTH", "RADV_DEBUG", "RADV_PERFTEST", "ANV_DEBUG"),
)
# Made anew when a GPU is plugged in and at each boot, which is when one can have been swapped.
_GPU_NODES = ("/dev/dri", "/dev/nvidiactl", "/dev/dxg")

Environment = dict[str, str]


def loader_names(chosen: str | None) -> list[str]:
    if chosen:
        return [chosen]
    if sys.platform == "darwin":
        return [
            os.path.join(folder, "libvulkan.1.dylib")
            for folder in ("", "/usr/local/lib", "/opt/homebrew/lib")
        ]
    return ["vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1"]


def driver_environment(files: Files) -> Environment:
    return {name: value for name in _VARIABLES if (value := files.getenv(name)) is not None}


def _split(paths: str | None) -> list[str]:
    return [os.path.abspath(path) for path in (paths or "").split(os.pathsep) if path]


def _system_folder(environment: Environment) -> str:
    return os.path.join(environment.get("SYSTEMROOT", "C:\\Windows"), "System32")


def _library_paths(name: str, environment: Environment) -> list[str]:
    """The files that change when the library that `name` loads does."""
    if os.path.dirname(name):
        return [os.path.abspath(name)]
    if sys.platform == "win32":
        return [os.path.join(_system_folder(environment), name)]
    folders = _split(environment.get("LD_LIBRARY_PATH")) + _split(environment.get("DYLD_LIBRARY_PATH"))
    folders += [
        f"{sys.base_prefix}/lib",
        "/usr/local/lib",
        "/usr/lib",
        "/usr/lib64",
        f"/usr/lib/{os.uname().machine}-linux-gnu",
    ]
    return [*(os.path.join(folder, name) for folder in folders), "/etc/ld.so.cache"]


def _manifest_places(environment: Environment) -> list[str]:
    if chosen := environment.get("VK_DRIVER_FILES") or environment.get("VK_ICD_FILENAMES"):
        return _split(chosen)
    home = environment.get("HOME", "/")
    roots = [
        environment.get("XDG_CONFIG_HOME") or f"{home}/.config",
        environment.get("XDG_CONFIG_DIRS") or "/etc/xdg",
        *("/etc", "/usr/local/etc", "/opt/homebrew/etc"),
        environment.get("XDG_DATA_HOME") or f"{home}/.local/share",
        environment.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share",
    ]
    if loader := environment.get(LOADER_VARIABLE):  # one that has its own prefix looks there too
        roots += [os.path.join(loader, "..", "..", folder) for folder in ("etc", "share")]
    standard = [os.path.join(folder, "vulkan", "icd.d") for root in roots for folder in _split(root)]
    return _split(environment.get("VK_ADD_DRIVER_FILES")) + ([] if sys.platform == "win32" else standard)


def _manifests(place: str, files: Files) -> list[str]:
    if place.endswith(".json"):
        return [place]
    try:
        return [os.path.join(place, name) for name in files.entries(place) if name.endswith(".json")]
    except UnreadableFile:
        return []


def _driver_library(manifest: str, files: Files) -> str | None:
    try:
        name = json.loads(files.read(manifest) or b"")["ICD"]["library_path"]
        if "\0" in name:
            return None
        return os.path.join(os.path.dirname(manifest), name) if os.path.dirname(name) else str(name)
    except (UnreadableFile, ValueError, LookupError, TypeError, RecursionError):
        return None  # the loader skips it too


def driver_state(environment: Environment, files: Files) -> str:
    """Changes whenever the driver's answers may have."""
    manifests = [path for place in _manifest_places(environment) for path in _manifests(place, files)]
    libraries = loader_names(environment.get(LOADER_VARIABLE))
    libraries += filter(None, (_driver_library(manifest, files) for manifest in manifests))
    paths = [*manifests, *(path for name in libraries for path in _library_paths(name, environment))]
    if (
        sys.platform == "win32"
    ):  # drivers are named in the registry, and each one installed adds a folder here
        paths.append(os.path.join(_system_folder(environment), "DriverStore", "FileRepository"))
    else:
        paths += _GPU_NODES
    return ascii([(path, files.identify(path)) for path in dict.fromkeys(paths)])
