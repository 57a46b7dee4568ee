"""Rewrites that give the same bits in fewer or cheaper instructions."""

from spvbuild._bundled.grammar import Op
from spvbuild.passes.rules.branches import simplify_branches
from spvbuild.passes.rules.rewriter import Rewriter
from spvbuild.passes.rules.table import Table, builtin_table
from spvbuild.passes.rules.vectors import Vectors
from spvbuild.spirv.editing import Editor, Handler
from spvbuild.spirv.effects import PURE
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.pointers import ACCESS_CHAINS
from spvbuild.spirv.slicing import invariant_values

_ARITHMETIC = PURE.difference(ACCESS_CHAINS)
OPCODES = builtin_table(False).opcodes | _ARITHMETIC | {Op.SelectionMerge}


def run(module: Module, argument: str) -> bool:
    return simplify(module, builtin_table(False))


def simplify(module: Module, table: Table) -> bool:
    editor = _editor(module)
    for function in module.functions:
        simplify_branches(editor, function)
    rewriter, vectors = Rewriter(editor, table), Vectors(editor)

    def multiply(inst: Inst) -> None:
        vectors.scale(inst)
        rewriter.simplify(inst)

    handlers: dict[int, Handler] = dict.fromkeys(table.opcodes, rewriter.simplify)
    editor.walk(handlers | vectors.handlers | {Op.FMul: multiply})
    editor.suspect_unused(_ARITHMETIC)  # the last stock pass of `performance` leaves some
    return editor.finish()


def apply_rule_file(module: Module, name: str, text: str, inexact: bool) -> bool:
    """Runs a user's rules; those marked `~` only if `inexact`. Every line is checked first."""
    table = Table(name, text, inexact=inexact)
    editor = _editor(module)
    editor.walk(dict.fromkeys(table.opcodes, Rewriter(editor, table).simplify))
    return editor.finish()


def _editor(module: Module) -> Editor:
    editor = Editor(module)
    editor.pinned |= invariant_values(module)
    return editor
