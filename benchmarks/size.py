"""Instructions left by the desktop preset against spirv-opt -O, what the default recipe costs in time,
and how the time of each pass grows with the module.

Usage: python benchmarks/size.py FOLDER...    (each folder of unoptimized .spv files is reported apart)
"""

import gc
import importlib
import subprocess
import sys
import time
import tomllib
from functools import partial
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from spvbuild._bundled.grammar import Op
from spvbuild.errors import ShaderError
from spvbuild.passes.recipe import Recipe
from spvbuild.passes.runner import run_recipe
from spvbuild.spirv.instruction import Block, Function, Inst
from spvbuild.spirv.module import Module
from support.tools import ROOT, tool

DESKTOP = Recipe(passes=tuple(tomllib.loads((ROOT / "configs" / "desktop.toml").read_text())["passes"]))
PRESERVE = ("--preserve-bindings", "--preserve-interface", "--preserve-spec-constants")
REWRITING_PASSES = (
    "algebraic",
    "eliminate-common-uniform",
    "fuse-multiply-add",
    "lower-bitfield",
    "lower-pack",
)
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


def repeated(binary, times):
    """The module with its entry point's body run so many times, inlined into one function."""
    module = Module(binary)
    main = next(function for function in module.functions if function.id == module.entries()[0].function)
    start, body = main.head[0], module.new_id()
    calls = [Inst(Op.FunctionCall, start.type, module.new_id(), [body]) for _ in range(times)]
    block = Block([Inst(Op.Label, 0, module.new_id(), []), *calls, Inst(Op.Return, 0, 0, [])])
    module.functions.append(Function([Inst(start.op, start.type, body, start.args)], main.blocks, main.tail))
    main.blocks = [block]
    return run_recipe(module.encode(), Recipe(passes=("performance",))).binary


def pass_seconds(name, binary):
    own = importlib.import_module(f"spvbuild.passes.{name.replace('-', '_')}")
    gc.disable()  # as the recipe runner does
    seconds = min(cpu_seconds(lambda: own.run(Module(binary), "")) for _ in range(REPEATS))
    gc.enable()
    return seconds


def measure_growth(path):
    once, tenfold = (repeated(path.read_bytes(), times) for times in (1, 10))
    print(f"  {path.name} repeated ten times: {instructions(once)} to {instructions(tenfold)} instructions")
    for name in REWRITING_PASSES:
        small, large = pass_seconds(name, once), pass_seconds(name, tenfold)
        print(f"    {name}: {small * 1000:.1f} to {large * 1000:.1f} ms, {large / small:.1f}x")


def measure(folder):
    ratios, timings = {}, []
    for path in sorted(folder.rglob("*.spv")):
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
    measure_growth(max((folder / name for name in ratios), key=lambda path: path.stat().st_size))


if __name__ == "__main__":
    for folder in sys.argv[1:] or sys.exit(__doc__):
        measure(Path(folder))
