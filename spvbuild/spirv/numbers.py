"""Scalar and vector types, and their constants."""

import struct
from typing import NamedTuple

from spvbuild._bundled.grammar import Capability, Op
from spvbuild.spirv.declarations import Declarations

FLOAT, INTEGER, BOOLEAN = "f", "i", "b"
SIZES = {FLOAT: (16, 32, 64), INTEGER: (8, 16, 32, 64), BOOLEAN: (1,)}
CONSTANTS = frozenset((Op.Constant, Op.ConstantComposite, Op.ConstantNull, Op.ConstantTrue, Op.ConstantFalse))
_ARITHMETIC = {
    Capability.Float16: (FLOAT, 16),
    Capability.Float64: (FLOAT, 64),
    Capability.Int8: (INTEGER, 8),
    Capability.Int16: (INTEGER, 16),
    Capability.Int64: (INTEGER, 64),
}
_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class Shape(NamedTuple):
    kind: str
    bits: int
    lanes: int = 1
    signed: bool = False


def float_to_bits(value: float, bits: int) -> int:
    """Rounds to nearest; raises OverflowError for a finite value that is too large."""
    return int.from_bytes(struct.pack(_FLOAT_FORMATS[bits], value), "little")


def bits_to_float(value: int, bits: int) -> float:
    return float(struct.unpack(_FLOAT_FORMATS[bits], value.to_bytes(bits // 8, "little"))[0])


class Numbers:
    """`shapes` has only the types that the module may compute with.

    That leaves out small types that it may just load and store, and floats that are not IEEE's.
    """

    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        module = declarations.module
        self._allowed = {(FLOAT, 32), (INTEGER, 32), (BOOLEAN, 1)}
        self._allowed.update(_ARITHMETIC[i.args[0]] for i in module.capabilities if i.args[0] in _ARITHMETIC)
        self.shapes: dict[int, Shape] = {}
        shapes, first, last = self.shapes, Op.TypeBool, Op.TypeVector
        for inst in [inst for inst in module.globals if first <= inst.op <= last]:
            op, args = inst.op, inst.args
            if op == Op.TypeVector:
                if (part := shapes.get(args[0])) and args[1] <= 4:
                    shapes[inst.id] = Shape(part.kind, part.bits, args[1], part.signed)
            elif op == Op.TypeBool:
                shapes[inst.id] = Shape(BOOLEAN, 1)
            elif op == Op.TypeInt:
                if self.allows(INTEGER, args[0]):
                    shapes[inst.id] = Shape(INTEGER, args[0], 1, bool(args[1]))
            elif len(args) == 1 and self.allows(FLOAT, args[0]):
                shapes[inst.id] = Shape(FLOAT, args[0])
        self._types = {shape: id for id, shape in shapes.items()}

    def allows(self, kind: str, bits: int) -> bool:
        return (kind, bits) in self._allowed

    def type(self, shape: Shape) -> int:
        """The id of a type, added if there is none."""
        id = self._types.get(shape)
        if id is None:
            declare = self._declarations.declare
            if shape.lanes > 1:
                id = declare(Op.TypeVector, 0, self.type(shape._replace(lanes=1)), shape.lanes)
            elif shape.kind == INTEGER:
                id = declare(Op.TypeInt, 0, shape.bits, int(shape.signed))
            else:
                id = declare(Op.TypeFloat, 0, shape.bits) if shape.kind == FLOAT else declare(Op.TypeBool, 0)
            self._types[shape], self.shapes[id] = id, shape
        return id

    def constant(self, shape: Shape, value: int) -> int:
        """The id of a constant that has these bits in every lane."""
        declare, type = self._declarations.declare, self.type(shape)
        if shape.lanes > 1:
            lane = self.constant(shape._replace(lanes=1), value)
            return declare(Op.ConstantComposite, type, *[lane] * shape.lanes)
        if shape.kind == BOOLEAN:
            return declare(Op.ConstantTrue if value else Op.ConstantFalse, type)
        value &= (1 << shape.bits) - 1
        if shape.bits == 64:
            return declare(Op.Constant, type, value & 0xFFFFFFFF, value >> 32)
        if shape.signed and value >> shape.bits - 1:
            value |= 0xFFFFFFFF >> shape.bits << shape.bits
        return declare(Op.Constant, type, value)

    def splat(self, id: int) -> int | None:
        """The bits of a constant whose lanes are all the same. Never of a specialization constant."""
        inst = self._declarations.by_id.get(id)
        if inst is None or inst.op not in CONSTANTS or inst.type not in self.shapes:
            return None
        if inst.op == Op.Constant:
            bits = self.shapes[inst.type].bits
            return inst.args[0] | inst.args[1] << 32 if bits == 64 else inst.args[0] & (1 << bits) - 1
        if inst.op == Op.ConstantComposite:
            values = {self.splat(part) for part in set(inst.args)}
            return values.pop() if len(values) == 1 else None
        return int(inst.op == Op.ConstantTrue)
