"""The values of constants, with every specialization constant at its default."""

import operator
from collections.abc import Callable

from spvbuild._bundled.grammar import Op
from spvbuild.spirv.instruction import Inst

# A scalar is its bits, unsigned. None is a value that only the driver knows, or an undefined one.
Value = int | list["Value"] | None


def signed(bits: int, width: int) -> int:
    return bits - (bits >> (width - 1) << width)


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_UNSIGNED: dict[int, Callable[..., int]] = {
    Op.UConvert: int,
    Op.Not: operator.invert,
    Op.IAdd: operator.add,
    Op.ISub: operator.sub,
    Op.IMul: operator.mul,
    Op.UDiv: operator.floordiv,
    Op.UMod: operator.mod,
    Op.ShiftRightLogical: operator.rshift,
    Op.ShiftLeftLogical: lambda a, b: a << min(b, 64),
    Op.BitwiseOr: operator.or_,
    Op.BitwiseXor: operator.xor,
    Op.BitwiseAnd: operator.and_,
    Op.LogicalOr: operator.or_,
    Op.LogicalAnd: operator.and_,
    Op.LogicalNot: operator.not_,
    Op.LogicalEqual: operator.eq,
    Op.LogicalNotEqual: operator.ne,
    Op.IEqual: operator.eq,
    Op.INotEqual: operator.ne,
    Op.ULessThan: operator.lt,
    Op.UGreaterThan: operator.gt,
    Op.ULessThanEqual: operator.le,
    Op.UGreaterThanEqual: operator.ge,
}
_SIGNED: dict[int, Callable[..., int]] = {
    Op.SConvert: int,
    Op.SNegate: operator.neg,
    Op.SDiv: _quotient,
    Op.SRem: lambda a, b: a - b * _quotient(a, b),
    Op.SMod: operator.mod,
    Op.ShiftRightArithmetic: lambda a, b: a >> abs(b),
    Op.SLessThan: operator.lt,
    Op.SGreaterThan: operator.gt,
    Op.SLessThanEqual: operator.le,
    Op.SGreaterThanEqual: operator.ge,
}


def _element(value: Value, index: int) -> Value:
    """A scalar stands for a composite that repeats it, which is how a null constant is held."""
    if isinstance(value, list):
        return value[index] if index < len(value) else None
    return value


class Constants:
    def __init__(self, by_id: dict[int, Inst]) -> None:
        self._by_id = by_id
        self._computed: dict[int, Value] | None = None

    def integer(self, id: int) -> int | None:
        value = self.value(id)
        return value if isinstance(value, int) else None

    def value(self, id: int) -> Value:
        inst = self._by_id.get(id)
        if inst is None:
            return None
        op = inst.op
        if op in (Op.Constant, Op.SpecConstant):
            bits = sum(word << 32 * index for index, word in enumerate(inst.args))
            return bits & (1 << self._width(inst.type)) - 1
        if op in (Op.ConstantTrue, Op.SpecConstantTrue):
            return 1
        if op in (Op.ConstantFalse, Op.SpecConstantFalse, Op.ConstantNull):
            return 0
        if op in (Op.ConstantComposite, Op.SpecConstantComposite):
            return [self.value(part) for part in inst.args]
        if op in (Op.ConstantCompositeReplicateEXT, Op.SpecConstantCompositeReplicateEXT):
            part = self.value(inst.args[0])
            return None if isinstance(part, list) else part
        if op != Op.SpecConstantOp:
            return None
        if self._computed is None:
            # In the module's order, so that a long chain of operations needs no recursion.
            self._computed = {}
            for each in self._by_id.values():
                if each.op == Op.SpecConstantOp:
                    self._computed[each.id] = self._compute(each)
        return self._computed.get(id)

    def _width(self, type: int) -> int:
        inst = self._by_id[type]
        if inst.op == Op.TypeVector:
            inst = self._by_id[inst.args[0]]
        return inst.args[0] if inst.op in (Op.TypeInt, Op.TypeFloat) else 1

    def _lanes(self, id: int) -> list[Value] | None:
        """A vector's components. None for anything else."""
        type = self._by_id.get(self._by_id[id].type) if id in self._by_id else None
        if type is None or type.op != Op.TypeVector:
            return None
        value = self.value(id)
        return [_element(value, lane) for lane in range(type.args[1])]

    def _compute(self, inst: Inst) -> Value:
        op, *args = inst.args
        if op == Op.CompositeExtract:
            value = self.value(args[0])
            for index in args[1:]:
                value = _element(value, index)
            return value
        if op == Op.CompositeInsert:
            return _inserted(self._lanes(args[1]) or self.value(args[1]), args[2:], self.value(args[0]))
        if op == Op.VectorShuffle:
            both = (self._lanes(args[0]) or []) + (self._lanes(args[1]) or [])
            return [_element(both, index) for index in args[2:]]
        operands = [self.value(id) for id in args]
        result = self._by_id[inst.type]
        if result.op != Op.TypeVector:
            return self._scalar(inst, operands)
        return [
            self._scalar(inst, [_element(operand, lane) for operand in operands])
            for lane in range(result.args[1])
        ]

    def _scalar(self, inst: Inst, operands: list[Value]) -> Value:
        op, *args = inst.args
        if op == Op.Select:
            return None if operands[0] is None else operands[1 if operands[0] else 2]
        function = _SIGNED.get(op) or _UNSIGNED.get(op)
        numbers = [operand for operand in operands if isinstance(operand, int)]
        if function is None or len(numbers) < len(operands):
            return None
        if op in _SIGNED:
            widths = (self._width(self._by_id[id].type) for id in args)
            numbers = list(map(signed, numbers, widths))
        try:
            return function(*numbers) & (1 << self._width(inst.type)) - 1
        except ZeroDivisionError:
            return None


def _inserted(composite: Value, indices: list[int], part: Value) -> Value:
    if not indices:
        return part
    if not isinstance(composite, list):
        return None
    return [
        _inserted(old, indices[1:], part) if index == indices[0] else old
        for index, old in enumerate(composite)
    ]
