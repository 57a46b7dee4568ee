"""Times a cold build of a folder of Slang beside ninja, which runs slangc and spirv-opt for each output.

    python benchmarks/slang.py FOLDER --slangc PATH

PyPI's slangtorch, from Slang's makers, holds a slangc: `pip install --no-deps --target DIR slangtorch`.
Each function with a [shader(...)] attribute is an output. Files that either compiler rejects are left out of both.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from harness import JOBS, SPVBUILD, TOOLS, clean, environment, report, timed, write_ninja
from workloads import copy_tree

ENV, PROFILE = "vulkan1.2", "spirv_1_5"
NINJA = [str(TOOLS / "ninja"), JOBS]
BUILD = [SPVBUILD, "build", JOBS]
_ENTRY = re.compile(r'\[shader\("\w+"\)\]\s*(?:\[[^\n]*\]\s*)*[\w<>, ]+?\s(\w+)\s*\(')

Entries = dict[str, list[str]]  # by source; an empty name stands for the whole file


def write_builds(
    folder: Path, entries: Entries, slangc: Path, passes: str = 'passes = ["performance"]'
) -> None:
    blocks = [
        f"[[shaders]]\nsources = {json.dumps([source])}\n"
        + (f"entries = {json.dumps(names)}\n" if all(names) else "")
        for source, names in entries.items()
    ]
    target = f'[targets.default]\nenv = "{ENV}"\ndevices = []\n{passes}\n'
    (folder / "spvbuild.toml").write_text("".join(blocks) + target)
    compile = f"{shlex.quote(str(slangc))} $in -target spirv -profile {PROFILE} -O0 -fvk-use-entrypoint-name"
    finish = f"spirv-opt -O --target-env={ENV} $out.raw -o $out && spirv-val --target-env {ENV} $out"
    edges = [
        (f"out/{source}.{name}.spv", source, f"{compile} {name and f'-entry {name}'} -o $out.raw && {finish}")
        for source, names in entries.items()
        for name in names
    ]
    write_ninja(folder, edges)


def accepted(folder: Path, entries: Entries, slangc: Path) -> Entries:
    write_builds(folder, entries, slangc)
    for command in (BUILD, [*NINJA, "-k0"]):
        subprocess.run(command, cwd=folder, env=environment(folder), capture_output=True)
    ours = json.loads((folder / "build/shaders/default/manifest.json").read_bytes())["shaders"]
    built = {shader["source"] for shader in ours}
    log = (folder / ".ninja_log").read_text()  # it lists only what succeeded
    return {
        source: names
        for source, names in entries.items()
        if source in built and f"\tout/{source}..spv\t" in log
    }


def measure(tree: Path, slangc: Path, folder: Path) -> None:
    paths = copy_tree(tree, folder, "slang")
    found = {
        path.relative_to(folder).as_posix(): _ENTRY.findall(path.read_text("utf-8", "replace"))
        for path in paths
    }
    found = {source: names for source, names in found.items() if names}
    files = accepted(folder, {source: [""] for source in found}, slangc)
    print(f"{len(files)} of {len(found)} files with entry points are accepted by both")
    for entries, unit in ((files, "file"), ({source: found[source] for source in files}, "entry point")):
        work = f"Slang, {sum(map(len, entries.values()))} modules, one for each {unit}"
        write_builds(folder, entries, slangc)
        peer = timed(NINJA, folder, before=clean)
        report(work, timed(BUILD, folder, before=clean), "ninja", peer)
        write_builds(folder, entries, slangc, passes="")
        report("  with the default recipe", timed(BUILD, folder, before=clean), "ninja", peer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--slangc", type=Path, required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure(options.folder, options.slangc.resolve(), Path(temporary) / "work")
