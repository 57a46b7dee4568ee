"""`algebraic`, and the rules that may change a float's rounding, the sign of a zero, or a NaN."""

from spvbuild.passes import algebraic
from spvbuild.passes.rules.table import builtin_table
from spvbuild.spirv.module import Module

OPCODES = algebraic.OPCODES | builtin_table(True).opcodes


def run(module: Module, argument: str) -> bool:
    return algebraic.simplify(module, builtin_table(True))
