"""Runs spvbuild's own passes on a module, and looks at what they leave."""

import importlib
from collections import Counter

from spvbuild._bundled.grammar import NAMES, Op
from spvbuild.spirv.annotations import Decorations
from spvbuild.spirv.environments import lowest_env
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import used_ids
from spvbuild.toolchain.optimizer import optimize
from spvbuild.toolchain.validator import validate
from support.shaders import glsl

_TO_SSA = ["inline-entry-points-exhaustive", "ssa-rewrite", "eliminate-dead-code-aggressive"]


def stock(binary, *passes):
    return optimize(binary, lowest_env(Module(binary).version), passes)


def ssa(text, stage="comp", **options):
    """GLSL with its locals turned into values, and nothing folded."""
    return stock(glsl(text, stage, **options), *_TO_SSA)


def whole_values(text, stage="comp", **options):
    """As `ssa`, with the parts of local vectors reached by extracts and inserts."""
    binary = glsl(text, stage, **options)
    return stock(binary, "convert-local-access-chains", "eliminate-dead-code-aggressive", *_TO_SSA)


def after(binary, *passes):
    """Checks that each pass leaves a valid module, says whether it changed it, and lists its opcodes."""
    for entry in passes:
        name, _, argument = entry.partition("=")
        own = importlib.import_module(f"spvbuild.passes.{name.replace('-', '_')}")
        module = Module(binary)
        changed = own.run(module, argument)
        assert changed == (module.encode() != binary)
        assert not changed or not own.OPCODES.isdisjoint(Module(binary).code_opcodes())
        binary = module.encode()
        validate(binary, lowest_env(module.version))
    return binary


def name_of(inst):
    return NAMES["Glsl"][inst.args[1]] if inst.op == Op.ExtInst else NAMES["Op"][inst.op]


def counts(binary):
    """How often each instruction occurs in function bodies."""
    return Counter(map(name_of, Module(binary).code()))


def decorated(binary, decoration):
    module = Module(binary)
    decorations = Decorations(module)
    return Counter(name_of(inst) for inst in module.code() if decoration in decorations.of(inst.id))


def has_dead_code(binary):
    return counts(stock(binary, "eliminate-dead-code-aggressive")) != counts(binary)


def handles_stay_in_their_blocks(binary):
    module = Module(binary)
    types = {
        inst.id for inst in module.globals if inst.op in (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage)
    }
    handles = {inst.id for inst in module.code() if inst.type in types}
    assert handles
    return all(
        handles.intersection(used_ids(inst, module)) <= {each.id for each in block.insts}
        for function in module.functions
        for block in function.blocks
        for inst in block.insts
    )
