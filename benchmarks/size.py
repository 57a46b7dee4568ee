"""Instructions left by the desktop preset against spirv-opt -O, and what the default recipe costs in time.

Usage: python benchmarks/size.py FOLDER...    (each folder of unoptimized .spv files is reported apart)
"""

import subprocess
import sys
import time
import tomllib
from functools import partial
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from spvbuild.errors import ShaderError
from spvbuild.passes.recipe import Recipe
from spvbuild.passes.runner import run_recipe
from spvbuild.spirv.module import Module
from support.tools import ROOT, tool

DESKTOP = Recipe(passes=tuple(tomllib.loads((ROOT / "configs" / "desktop.toml").read_text())["passes"]))
PRESERVE = ("--preserve-bindings", "--preserve-interface", "--preserve-spec-constants")
REPEATS = 3


def instructions(binary):
    return len(Module(binary).code_opcodes())


def stock(path, env):
    command = [
        tool("spirv-opt"),
        "-O",
        *PRESERVE,
        "--skip-validation",
        f"--target-env={env}",
        path,
        "-o",
        "-",
    ]
    return subprocess.run(command, check=True, capture_output=True).stdout


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def recipe_seconds(binary):
    """The default recipe, then `performance` alone. They take turns, so that neither has the warmer caches."""
    recipes = (Recipe(), Recipe(passes=("performance",)))
    rounds = [
        [cpu_seconds(partial(run_recipe, binary, recipe)) for recipe in recipes] for _ in range(REPEATS)
    ]
    return map(min, *rounds)


def measure(folder):
    ratios, timings = {}, []
    for path in sorted(Path(folder).rglob("*.spv")):
        binary = path.read_bytes()
        try:
            result = run_recipe(binary, DESKTOP)
        except ShaderError as error:
            print(f"left out: {path}: {error}")
            continue
        ratios[path.relative_to(folder)] = instructions(result.binary) / instructions(stock(path, result.env))
        timings.append((len(binary), *recipe_seconds(binary)))
    print(f"{folder}: {len(ratios)} modules")
    if not ratios:
        return
    worst = max(ratios, key=ratios.get)
    print(f"  instructions against spirv-opt -O: {geometric_mean(ratios.values()) - 1:+.1%} (geometric mean)")
    print(
        f"  worst: {ratios[worst] - 1:+.1%} ({worst}); over 1% larger: {sum(r > 1.01 for r in ratios.values())}"
    )
    timings.sort()
    quarter = max(1, len(timings) // 4)
    for name, part in (
        ("all", timings),
        ("smallest quarter", timings[:quarter]),
        ("largest quarter", timings[-quarter:]),
    ):
        _, default, alone = (sum(column) / len(part) * 1000 for column in zip(*part, strict=True))
        print(f"  default recipe, {name}: {default:.2f} ms, {default / alone:.2f}x performance alone")


if __name__ == "__main__":
    for folder in sys.argv[1:] or sys.exit(__doc__):
        measure(folder)
