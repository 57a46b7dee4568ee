"""Every job of a config, beside ninja with glslc -O (or spirv-opt -O && spirv-val for .spv sources).

Usage: python benchmarks/permutations.py CONFIG [--header FILE] [--rounds N]
The config's folder is copied. Its last table must be its one target, with no `passes`.
With --header, a comment is then added to that file (named from the config's folder).
"""

import argparse
import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import JOBS, SCONS, SPVBUILD, clean, environment, in_turn, peak_memory, report, write_ninja

from spvbuild.config.job import Job
from spvbuild.engine.project import Project
from spvbuild.spirv.environments import DEFAULT_ENV

BUILD = [SPVBUILD, "build", JOBS, "--output", "build"]


def peer_command(job: Job) -> str:
    env = job.settings.recipe.env or DEFAULT_ENV
    if job.language == "spv":
        return f"spirv-opt -O --target-env={env} $in -o $out && spirv-val --target-env {env} $out"
    flags = [f"-fshader-stage={job.stage}", f"--target-env={env}"]
    flags += [f"-D{name}={value}" for name, value in job.defines]
    flags += [f"-I{folder}" for folder in job.settings.include]
    return f"glslc -O {shlex.join(flags).replace('$', '$$')} $in -o $out"


def edit_comment(folder: Path, header: str) -> None:
    (folder / header).write_bytes(b"// a new first line\n" + (folder / header).read_bytes())
    traced = [*BUILD, "--json", "--trace", "trace.json"]
    done = subprocess.run(traced, cwd=folder, env=environment(folder), capture_output=True, check=True)
    result, events = json.loads(done.stdout), json.loads((folder / "trace.json").read_text())["traceEvents"]
    optimized = sum(event.get("cat") == "optimize" for event in events)
    print(f"  a comment: {result['seconds']} s, {optimized} optimized, {len(result['changed'])} rewritten")


def measure(folder: Path, text: str, header: str | None, rounds: int) -> None:
    (folder / "default.toml").write_text(text)
    (folder / "spvbuild.toml").write_text(f'{text}\npasses = ["performance"]\n')
    (folder / "SConstruct").write_text(
        "import spvbuild.scons\nEnvironment(tools=[spvbuild.scons.generate]).SpirvShaders()\n"
    )
    jobs = Project.load(str(folder / "spvbuild.toml")).jobs
    write_ninja(folder, ((f"out/{job.output}", job.path, peer_command(job)) for job in jobs))
    ours = {
        "spvbuild build": BUILD,
        "default recipe": [*BUILD, "-c", "default.toml"],
        "SCons": [SCONS, "-Q", JOBS],
    }
    times = in_turn({"ninja": ["ninja", JOBS]} | ours, folder, rounds, before=clean)
    for name in ours:
        report(f"{len(jobs)} outputs, {name}", times[name], "ninja", times["ninja"])
    print("  peak memory: {:.0f} MB, largest worker {:.0f} MB".format(*peak_memory(BUILD, folder)))
    if header:
        edit_comment(folder, header)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--header")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(options.config.parent, Path(scratch, "project"))
        measure(copy, options.config.read_text(), options.header, options.rounds)
