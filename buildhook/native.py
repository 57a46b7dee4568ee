"""Copies SPIRV-Tools and shaderc into the package."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

PACKAGES = {"spirv-tools": "2026.4", "glslang": "16.6.0", "shaderc": "2026.3"}

# By role, dependencies first. The first name that exists is taken.
_LIBRARIES = {
    "linux": {
        "tools": ["libSPIRV-Tools.so"],
        "optimizer": ["libSPIRV-Tools-opt.so"],
        "glslang": ["libglslang.so.16"],
        "shaderc": ["libshaderc.so.1", "libshaderc_shared.so.1"],
    },
    "darwin": {
        "tools": ["libSPIRV-Tools.dylib"],
        "optimizer": ["libSPIRV-Tools-opt.dylib"],
        "glslang": ["libglslang.16.dylib"],
        "shaderc": ["libshaderc.1.dylib", "libshaderc_shared.1.dylib"],
    },
    "win32": {
        "tools": ["SPIRV-Tools.dll", "SPIRV-Tools-shared.dll"],
        "optimizer": ["SPIRV-Tools-opt.dll"],
        "glslang": ["glslang.dll"],
        "shaderc": ["shaderc.dll", "shaderc_shared.dll"],
    },
}


def bundle_libraries(prefix: Path, bundled: Path) -> None:
    folder = bundled / "lib"
    folder.mkdir()
    names = {}
    identity = hashlib.sha256()
    for role, candidates in _LIBRARIES[sys.platform].items():
        paths = [prefix / place / name for name in candidates for place in ("lib", "bin", "Library/bin")]
        found = next((path for path in paths if path.exists()), None)
        if found is None:
            raise RuntimeError(f"{prefix} has no {' or '.join(candidates)}")
        shutil.copyfile(found, folder / found.name)
        names[role] = found.name
        identity.update(found.read_bytes())
    description = {"libraries": names, "sha256": identity.hexdigest()}
    (bundled / "toolchain.json").write_text(json.dumps(description, indent=1), encoding="utf-8")
