"""What a module's execution modes ask of its floats. The strictest entry point decides."""

from spvbuild._bundled.grammar import ExecutionMode, FPFastMathMode, Op
from spvbuild.spirv.annotations import ANY_FOLD
from spvbuild.spirv.editing import Editor
from spvbuild.spirv.numbers import FLOAT, SIZES

ANY_TRANSFORM = ANY_FOLD | FPFastMathMode.AllowTransform
_CONTROLS = (
    *(ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero, ExecutionMode.SignedZeroInfNanPreserve),
    *(ExecutionMode.RoundingModeRTE, ExecutionMode.RoundingModeRTZ),
)


class FloatModes:
    def __init__(self, editor: Editor) -> None:
        self.flushed: set[int] = set()  # the widths whose denormals must become zero
        self.toward_zero: set[int] = set()  # the widths that round that way
        self.controlled: set[int] = set()  # the widths that have any float control
        self.fast_math = dict.fromkeys(SIZES[FLOAT], ANY_TRANSFORM)  # for an undecorated instruction
        defaults: dict[int, dict[int, int]] = {}
        for inst in editor.module.execution_modes:
            if inst.op not in (Op.ExecutionMode, Op.ExecutionModeId):
                continue
            entry, mode, *operands = inst.args
            if mode in _CONTROLS:
                self.controlled.add(operands[0])
                if mode == ExecutionMode.DenormFlushToZero:
                    self.flushed.add(operands[0])
                elif mode == ExecutionMode.RoundingModeRTZ:
                    self.toward_zero.add(operands[0])
            elif mode == ExecutionMode.ContractionOff:
                self.controlled.update(SIZES[FLOAT])
            elif mode == ExecutionMode.FPFastMathDefault:
                flags = defaults.setdefault(entry, {})
                if shape := editor.shapes.get(operands[0]):
                    flags[shape.bits] = editor.numbers.splat(operands[1]) or 0
        for flags in defaults.values():
            for bits in self.fast_math:
                self.fast_math[bits] &= flags.get(bits, 0)  # one default takes the flags from other types

    def allow(self, bits: int, flags: int) -> bool:
        """Whether an undecorated instruction of this width may be changed in the way that `flags` name."""
        return bits not in self.controlled and self.fast_math[bits] & flags == flags
