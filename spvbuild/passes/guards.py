"""Temporary changes that keep stock passes from breaking a module's promises, or from skipping it."""

from collections.abc import Sequence

from spvbuild._bundled.grammar import CLASSES, Capability, Decoration, ExecutionMode, Op
from spvbuild.passes.allowlist import extensions_to_hide
from spvbuild.passes.volatile import Seals, qualify_arguments, volatile_reads
from spvbuild.spirv.annotations import ANY_FOLD, Decorations
from spvbuild.spirv.binary import decode_string
from spvbuild.spirv.declarations import require_extension
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.slicing import invariant_values

_FOLDABLE = {Op.ExtInst} | {
    op for op, kind in CLASSES.items() if kind in ("Arithmetic", "Conversion", "Relational_and_Logical")
}
# Passes copy decorations along with an instruction, so this tells our NoContraction from the author's.
# It needs the Addresses capability, so no Vulkan module has one.
_OURS = Decoration.MaxByteOffset


class Guards:
    """Changes `module`; `remove` undoes that in what the passes made of it."""

    def __init__(self, module: Module, allowed_extensions: Sequence[str]) -> None:
        self._hidden = extensions_to_hide(module, allowed_extensions)
        if self._hidden:
            module.extensions = [
                inst for inst in module.extensions if decode_string(inst.args) not in self._hidden
            ]
        self._exact = _unfoldable_values(module)
        for id in self._exact:
            module.annotations += (
                Inst(Op.Decorate, 0, 0, [id, Decoration.NoContraction]),
                Inst(Op.Decorate, 0, 0, [id, _OURS, 0]),
            )
        self._marked = qualify_arguments(module)  # for good: the driver must see it too
        reads = volatile_reads(module)
        self._seals = Seals(module, reads) if reads else None

    def __bool__(self) -> bool:
        return bool(self._hidden or self._exact or self._marked or self._seals)

    def remove(self, module: Module) -> None:
        for name in self._hidden:
            require_extension(module, name)
        if self._exact:
            ours = {inst.args[0] for inst in module.annotations if _decoration(inst) == _OURS}
            module.annotations = [
                inst
                for inst in module.annotations
                if _decoration(inst) not in (_OURS, Decoration.NoContraction) or inst.args[0] not in ours
            ]
        if self._seals:
            self._seals.open(module)


def _decoration(inst: Inst) -> int | None:
    return inst.args[1] if inst.op == Op.Decorate else None


def _unfoldable_values(module: Module) -> list[int]:
    """The folder heeds NoContraction, but neither Invariant nor FPFastMathMode."""
    values = invariant_values(module)
    has_modes = any(inst.args[0] == Capability.FloatControls2 for inst in module.capabilities)
    if not values and not has_modes:
        return []
    decorations = Decorations(module)
    strict_types = _strict_types(module)
    type_of = {inst.id: inst.type for inst in (*module.globals, *module.code())}

    def is_strict(inst: Inst) -> bool:
        mode = decorations.of(inst.id).get(Decoration.FPFastMathMode)
        if mode is not None:
            return mode[0] & ANY_FOLD != ANY_FOLD
        return inst.type in strict_types or type_of.get(inst.args[0]) in strict_types

    return [
        inst.id
        for inst in module.code()
        if inst.op in _FOLDABLE
        and (inst.id in values or is_strict(inst))
        and Decoration.NoContraction not in decorations.of(inst.id)
    ]


def _strict_types(module: Module) -> set[int]:
    """The types whose FPFastMathDefault forbids some fold."""
    defaults = [
        inst.args[2:] for inst in module.execution_modes if inst.args[1] == ExecutionMode.FPFastMathDefault
    ]
    if not defaults:
        return set()
    constants = {inst.id: inst.args[0] for inst in module.globals if inst.op == Op.Constant}
    # Once an entry point sets one default, the types that it leaves out allow nothing.
    types = {inst.id for inst in module.globals if inst.op == Op.TypeFloat} - {type for type, _ in defaults}
    types |= {type for type, mode in defaults if constants.get(mode, 0) & ANY_FOLD != ANY_FOLD}
    for inst in module.globals:
        if inst.op in (Op.TypeVector, Op.TypeMatrix) and inst.args[0] in types:
            types.add(inst.id)
    return types
