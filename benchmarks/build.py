"""Small shaders through each front, beside ninja and SCons with the Khronos tools.

Usage: python benchmarks/build.py [FOLDER] [--only glsl,spv,growth]
FOLDER holds GLSL, .spv files or both. Without one, seeded shaders are used.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import JOBS, SCONS, SPVBUILD, clean, environment, peak_memory, report, timed, write_ninja
from workloads import copy_tree, generate

ENV = "vulkan1.3"  # the newest that the public trees need
GLSLC = f"glslc -O --target-env={ENV}"
OPTIMIZE = f"spirv-opt -O --target-env={ENV} $in -o $out && spirv-val --target-env {ENV} $out"
DEVICES = ["android-2021", "android-2022", "android-2025", "roadmap-2022", "roadmap-2024"]
BUILD, NINJA = [SPVBUILD, "build", JOBS], ["ninja", JOBS, "-k0"]
API = [sys.executable, "-c", "import spvbuild; assert spvbuild.build().ok"]
PERFORMANCE = 'passes = ["performance"]\n'
RUNS = 5


def configure(
    folder: Path, names: list[str], recipe: str = PERFORMANCE, devices: list[str] | None = None
) -> None:
    # Optional, so that a shader which a device lacks features for is checked and still built.
    (folder / "spvbuild.toml").write_text(
        f"[[shaders]]\nsources = {json.dumps(names)}\noptional = true\n"
        f'[targets.default]\nenv = "{ENV}"\n{recipe}devices = {json.dumps(devices or [])}\n'
    )


def scons(folder: Path, name: str, body: str) -> list[str]:
    (folder / name).write_text(f"import os\nDefaultEnvironment(tools=[])\n{body}\n")
    return [SCONS, "-Q", JOBS, "-f", name]


def our_scons(folder: Path, names: list[str], devices: list[str] | None = None) -> list[str]:
    return scons(
        folder,
        "SConstruct",
        "import spvbuild.scons\n"
        f"env = Environment(tools=[spvbuild.scons.generate], SPIRV_ENV={ENV!r}, SPIRV_DEVICES={devices or []},\n"
        '    SPIRV_PASSES=["performance"], SPIRV_OPTIONAL=True)\n'
        f'for name in {names}: env.SpirvOptimize(f"out/{{name}}.spv", name)',
    )


def accepted_by_peer(folder: Path, paths: list[Path], command: str) -> tuple[list[str], float]:
    """The files that the Khronos tools accept, and ninja's time for those."""
    names = [path.relative_to(folder).as_posix() for path in paths]
    write_ninja(folder, ((f"out/{name}.spv", name, command) for name in names))
    subprocess.run(NINJA, cwd=folder, env=environment(folder), capture_output=True)
    built = (folder / ".ninja_log").read_text()
    accepted = [name for name in names if f"\tout/{name}.spv\t" in built]
    print(f"the Khronos tools accept {len(accepted)} of {len(names)} files")
    write_ninja(folder, ((f"out/{name}.spv", name, command) for name in accepted))
    return accepted, timed(NINJA, folder, before=clean)


def cold(command: list[str], folder: Path) -> float:
    return timed(command, folder, runs=RUNS, before=clean)


def cold_builds(folder: Path, names: list[str], kind: str, ninja: float) -> float:
    configure(folder, names, recipe="")
    report(f"{len(names)} {kind}, default recipe", cold(BUILD, folder), "ninja", ninja)
    configure(folder, names)
    report(f"{len(names)} {kind}, Python API", cold(API, folder), "ninja", ninja)
    report(f"{len(names)} {kind}, spvbuild build", ours := cold(BUILD, folder), "ninja", ninja)
    print("  peak memory: {:.0f} MB, largest worker {:.0f} MB".format(*peak_memory(BUILD, folder)))
    return ours


def measure_glsl(folder: Path, paths: list[Path]) -> None:
    names, ninja = accepted_by_peer(folder, paths, f"{GLSLC} $in -o $out")
    ours = cold_builds(folder, names, "GLSL", ninja)
    report("  through SCons", cold(our_scons(folder, names), folder), "ninja", ninja)
    (folder / "loose").mkdir()
    one_process = timed([*GLSLC.split(), "-c", *(f"../{name}" for name in names)], folder / "loose", runs=3)
    report("  spvbuild build", ours, "one glslc for all files", one_process)
    one = [SPVBUILD, "optimize", names[0], "-o", "out/one.spv", "--env", ENV]
    report(
        "one file, spvbuild optimize", cold(one, folder), "glslc", cold([*GLSLC.split(), names[0]], folder)
    )


def unchanged(command: list[str], folder: Path, runs: int) -> float:
    timed(command, folder, runs=2)
    return timed(command, folder, runs=runs)


def measure_spv(folder: Path, paths: list[Path]) -> None:
    names, ninja = accepted_by_peer(folder, paths, OPTIMIZE)
    plain = cold_builds(folder, names, ".spv", ninja)
    python = timed([sys.executable, "-c", "pass"], folder, runs=21)
    report("  nothing changed", unchanged(BUILD, folder, 21), "python -c pass", python)
    configure(folder, names, devices=DEVICES)
    report("  five devices", cold(BUILD, folder), "none", plain)
    configure(folder, names, devices=["local"])
    report("  nothing changed, local driver", unchanged(BUILD, folder, 21), "python -c pass", python)

    action = OPTIMIZE.replace("$in", "$SOURCE").replace("$out", "$TARGET")
    peer = scons(
        folder,
        "SConstruct.peer",
        'env = Environment(tools=[], ENV={"PATH": os.environ["PATH"]})\n'
        f'for name in {names}: env.Command(f"out/{{name}}.spv", name, {action!r})',
    )
    peer_cold, peer_null = timed(peer, folder, runs=3, before=clean), unchanged(peer, folder, 9)
    report("  through SCons", cold(our_scons(folder, names), folder), "env.Command", peer_cold)
    report("  SCons null build", unchanged(our_scons(folder, names), folder, 9), "env.Command", peer_null)
    with_devices = unchanged(our_scons(folder, names, DEVICES), folder, 9)
    report("  SCons null build, five devices", with_devices, "env.Command", peer_null)


def measure_growth(folder: Path) -> None:
    for count in (1_000, 10_000, 50_000):
        generate(folder / "shaders", count)
        configure(folder, ["shaders/**/*.frag"])
        seconds, again = timed(BUILD, folder, before=clean), unchanged(BUILD, folder, 3)
        parent, worker = peak_memory(BUILD, folder)
        print(
            f"{count} distinct outputs: {seconds:.2f} s, nothing changed {again:.3f} s, "
            f"peak {parent:.0f} MB, largest worker {worker:.0f} MB",
            flush=True,
        )


def seeded_modules(folder: Path) -> list[Path]:
    generate(folder / "shaders", 1000)
    configure(folder, ["shaders/**/*.frag"], recipe="passes = []\n")
    timed(BUILD, folder)
    return sorted(Path(shutil.move(folder / "build", folder / "modules")).rglob("*.spv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", default="glsl,spv,growth")
    options = parser.parse_args()
    for part in options.only.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if part == "growth":
                measure_growth(folder)
                continue
            if options.folder:
                paths = copy_tree(options.folder, folder / "shaders", part)
            else:
                paths = generate(folder / "shaders", 300) if part == "glsl" else seeded_modules(folder)
            if paths:
                {"glsl": measure_glsl, "spv": measure_spv}[part](folder, paths)


if __name__ == "__main__":
    main()
