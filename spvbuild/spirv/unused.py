"""Removes the globals that an edit has left without users."""

from collections.abc import Iterable
from itertools import chain

from spvbuild._bundled.grammar import CLASSES, Decoration, Op
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import used_ids

_REMOVABLE = {op for op, kind in CLASSES.items() if kind in ("Type-Declaration", "Constant-Creation")}
_REMOVABLE |= {Op.String, Op.Undef}
_DESCRIBES = (Op.Name, Op.MemberName, Op.Decorate, Op.MemberDecorate)
_VISIBLE = (Decoration.SpecId, Decoration.BuiltIn)


def remove_unused_globals(module: Module, candidates: Iterable[int]) -> None:
    """Removes those of these strings, types and constants that nothing uses, and what only they used."""
    used: set[int] = set()
    for inst in chain(
        module.entry_points, module.execution_modes, module.debug, module.annotations, module.code()
    ):
        if inst.op not in _DESCRIBES or (inst.op == Op.Decorate and inst.args[1] in _VISIBLE):
            used.add(inst.type)
            used.update(used_ids(inst, module))

    suspects, dead = set(candidates), set()
    for inst in chain(reversed(module.globals), module.debug):  # users come after what they use
        if inst.id in suspects and inst.id not in used and inst.op in _REMOVABLE:
            dead.add(inst.id)
            suspects.update(used_ids(inst, module), (inst.type,))
        elif inst.op not in _DESCRIBES:
            used.update(used_ids(inst, module), (inst.type,))
    for section in (module.debug, module.annotations, module.globals):
        section[:] = [
            inst for inst in section if (inst.args[0] if inst.op in _DESCRIBES else inst.id) not in dead
        ]
