"""What the lowering passes share: finding the instructions, and writing arithmetic in their place."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from spvbuild._bundled.grammar import Op
from spvbuild.passes.rules.operations import OPERATIONS
from spvbuild.spirv.editing import Editor
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.numbers import BOOLEAN, FLOAT, Shape, float_to_bits


class Value(NamedTuple):
    id: int


Operand = Value | int | float | list[int]  # a number fills every lane; a list has one for each


class Arithmetic:
    """Emits operations, by their names in the rule language, on values of one type."""

    def __init__(self, editor: Editor, shape: Shape) -> None:
        self.editor = editor
        self.shape = shape

    def like(self, kind: str, signed: bool = False) -> "Arithmetic":
        return Arithmetic(self.editor, self.shape._replace(kind=kind, signed=signed))

    def of(self, value: Value) -> "Arithmetic":
        return Arithmetic(self.editor, self.editor.shapes[self.editor.defs[value.id].type])

    def __call__(self, name: str, *operands: Operand) -> Value:
        code, signature, _ = OPERATIONS[name]
        shape = Shape(BOOLEAN, 1, self.shape.lanes) if signature.endswith(BOOLEAN) else self.shape
        type, args = self.editor.numbers.type(shape), map(self._id, operands)
        if code < 0:
            return Value(self.editor.emit_glsl(-code, type, *args))
        return Value(self.editor.emit(code, type, *args))

    def splat(self, scalar: Value) -> Value:
        if self.shape.lanes == 1:
            return scalar
        type = self.editor.numbers.type(self.shape)
        return Value(self.editor.emit(Op.CompositeConstruct, type, *[scalar.id] * self.shape.lanes))

    def lane(self, vector: Value, index: int) -> Value:
        type = self.editor.numbers.type(self.shape._replace(lanes=1))
        return Value(self.editor.emit(Op.CompositeExtract, type, vector.id, index))

    def _id(self, operand: Operand) -> int:
        numbers, shape = self.editor.numbers, self.shape
        if isinstance(operand, Value):
            return operand.id
        if isinstance(operand, list):
            lanes = [numbers.constant(shape._replace(lanes=1), value) for value in operand]
            return self.editor.declarations.declare(Op.ConstantComposite, numbers.type(shape), *lanes)
        return numbers.constant(
            shape, float_to_bits(operand, shape.bits) if shape.kind == FLOAT else int(operand)
        )


Lowering = Callable[..., Value]  # takes the Arithmetic of the result's type, then the operands


def lower(module: Module, lowerings: Mapping[int, Lowering]) -> bool:
    """`lowerings` is by opcode, or by minus the number of a GLSL.std.450 instruction.

    What feeds an Invariant output is lowered too: the expansion is the same in every shader.
    """
    editor = Editor(module)

    def expand(inst: Inst) -> None:
        code, args = inst.op, inst.args
        if code == Op.ExtInst and args[0] == editor.glsl:
            code, args = -args[1], args[2:]
        if code not in lowerings or not all(map(editor.shape, (inst.id, *args))):
            return
        value = lowerings[code](Arithmetic(editor, editor.shapes[inst.type]), *map(Value, args)).id
        if inst.id in editor.relaxed:  # every step needs all its bits; only the result may lose some
            value = editor.emit(Op.CopyObject, inst.type, value)
        editor.replace(inst, value)

    editor.walk({code if code > 0 else Op.ExtInst: expand for code in lowerings})
    return editor.finish()
