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
from collections.abc import Sequence
from pathlib import Path

from harness import (
    JOBS,
    SCONS,
    SPVBUILD,
    clean,
    environment,
    in_turn,
    peak_memory,
    report,
    timed,
    write_ninja,
)
from workloads import copy_tree, generate

ENV = "vulkan1.3"  # the newest that the public trees need
GLSLC = f"glslc -O --target-env={ENV}"
OPTIMIZE = f"spirv-opt -O --target-env={ENV} $in -o $out && spirv-val --target-env {ENV} $out"
DEVICES = ["android-2021", "android-2022", "android-2025", "roadmap-2022", "roadmap-2024"]
NINJA = ["ninja", JOBS, "-k0"]
PERFORMANCE = 'passes = ["performance"]\n'


def build(
    folder: Path, name: str, sources: list[str], recipe: str = PERFORMANCE, devices: Sequence[str] = ()
) -> list[str]:
    # Optional, so that a shader which a device lacks features for is checked and still built.
    (folder / f"{name}.toml").write_text(
        f'output = "build/{name}"\n[[shaders]]\nsources = {json.dumps(sources)}\noptional = true\n'
        f'[targets.default]\nenv = "{ENV}"\n{recipe}devices = {json.dumps(devices)}\n'
    )
    return [SPVBUILD, "build", JOBS, "-c", f"{name}.toml"]


def scons(folder: Path, name: str, sources: list[str], setup: str, call: str) -> list[str]:
    (folder / f"{name}.scons").write_text(
        f'import os\nSConsignFile("out/{name}")\nDefaultEnvironment(tools=[])\n{setup}\n'
        f'for name in {sources}:\n    target = f"out/{name}/{{name}}.spv"\n    {call}\n'
    )
    return [SCONS, "-Q", JOBS, "-f", f"{name}.scons"]


def our_scons(folder: Path, name: str, sources: list[str], devices: Sequence[str] = ()) -> list[str]:
    setup = (
        "import spvbuild.scons\n"
        f"env = Environment(tools=[spvbuild.scons.generate], SPIRV_ENV={ENV!r}, SPIRV_DEVICES={list(devices)},\n"
        '    SPIRV_PASSES=["performance"], SPIRV_OPTIONAL=True)'
    )
    return scons(folder, name, sources, setup, "env.SpirvOptimize(target, name)")


def accepted_by_peer(folder: Path, paths: list[Path], command: str) -> list[str]:
    """The files that the Khronos tools accept. Leaves a build.ninja for those."""
    names = [path.relative_to(folder).as_posix() for path in paths]
    write_ninja(folder, ((f"out/{name}.spv", name, command) for name in names))
    subprocess.run(NINJA, cwd=folder, env=environment(folder), capture_output=True)
    built = (folder / ".ninja_log").read_text()
    accepted = [name for name in names if f"\tout/{name}.spv\t" in built]
    print(f"the Khronos tools accept {len(accepted)} of {len(names)} files")
    write_ninja(folder, ((f"out/{name}.spv", name, command) for name in accepted))
    return accepted


def cold_builds(
    folder: Path, names: list[str], rounds: int, others: dict[str, list[str]]
) -> dict[str, float]:
    ours = {
        "spvbuild build": build(folder, "spvbuild", names),
        "default recipe": build(folder, "default", names, recipe=""),
        "Python API": [sys.executable, "-c", "import spvbuild; assert spvbuild.build().ok"],
        "SCons": our_scons(folder, "ours", names),
    }
    times = in_turn({"ninja": NINJA} | ours | others, folder, rounds, before=clean)
    for name in ours:
        report(f"  {name}", times[name], "ninja", times["ninja"])
    print(
        "  peak memory: {:.0f} MB, largest worker {:.0f} MB".format(
            *peak_memory(ours["spvbuild build"], folder)
        )
    )
    return times


def measure_glsl(folder: Path, paths: list[Path]) -> None:
    names = accepted_by_peer(folder, paths, f"{GLSLC} $in -o $out")
    others = {
        "all": [*GLSLC.split(), "-c", *names],
        "one": [*GLSLC.split(), names[0]],
        "optimize": [SPVBUILD, "optimize", names[0], "-o", "out/one.spv", "--env", ENV],
    }
    times = cold_builds(folder, names, 3, others)
    report("  spvbuild build", times["spvbuild build"], "one glslc for all files", times["all"])
    report("  one file, spvbuild optimize", times["optimize"], "glslc", times["one"])


def unchanged(commands: dict[str, list[str]], folder: Path, rounds: int) -> dict[str, float]:
    in_turn(commands, folder, 2)
    return in_turn(commands, folder, rounds)


def measure_spv(folder: Path, paths: list[Path]) -> None:
    names = accepted_by_peer(folder, paths, OPTIMIZE)
    action = OPTIMIZE.replace("$in", "$SOURCE").replace("$out", "$TARGET")
    with_path = 'env = Environment(tools=[], ENV={"PATH": os.environ["PATH"]})'
    peer = scons(folder, "peer", names, with_path, f"env.Command(target, name, {action!r})")
    times = cold_builds(
        folder, names, 7, {"peer": peer, "devices": build(folder, "five", names, devices=DEVICES)}
    )
    report("  SCons", times["SCons"], "env.Command", times["peer"])
    report("  five devices", times["devices"], "none", times["spvbuild build"])

    ours = {
        "nothing changed": build(folder, "spvbuild", names),
        "nothing changed, local driver": build(folder, "local", names, devices=["local"]),
    }
    times = unchanged(ours | {"peer": [sys.executable, "-c", "pass"]}, folder, 21)
    for name in ours:
        report(f"  {name}", times[name], "python -c pass", times["peer"])
    ours = {
        "SCons null build": our_scons(folder, "ours", names),
        "SCons null build, five devices": our_scons(folder, "five", names, DEVICES),
    }
    times = unchanged(ours | {"peer": peer}, folder, 9)
    for name in ours:
        report(f"  {name}", times[name], "env.Command", times["peer"])


def measure_growth(folder: Path) -> None:
    for count in (1_000, 10_000, 50_000):
        generate(folder / "shaders", count)
        command = build(folder, "spvbuild", ["shaders/**/*.frag"])
        seconds, again = timed(command, folder, before=clean), unchanged({"": command}, folder, 3)[""]
        parent, worker = peak_memory(command, folder)
        print(
            f"{count} distinct outputs: {seconds:.2f} s, nothing changed {again:.3f} s, "
            f"peak {parent:.0f} MB, largest worker {worker:.0f} MB",
            flush=True,
        )


def seeded_modules(folder: Path) -> list[Path]:
    generate(folder / "shaders", 1000)
    timed(build(folder, "unoptimized", ["shaders/**/*.frag"], recipe="passes = []\n"), folder)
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
