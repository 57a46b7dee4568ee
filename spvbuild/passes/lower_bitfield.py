"""Writes bitfield instructions as shifts and masks, for drivers that get them wrong."""

from spvbuild._bundled.grammar import Glsl, Op
from spvbuild.passes.arguments import BITFIELD_OPERATIONS, argument_words
from spvbuild.passes.rules.lowering import Arithmetic, Lowering, Operand, Value, lower
from spvbuild.spirv.module import Module

OPCODES = frozenset((Op.ExtInst, *range(Op.BitFieldInsert, Op.BitCount + 1)))


def run(module: Module, argument: str) -> bool:
    names = argument_words("lower-bitfield", argument) or BITFIELD_OPERATIONS
    return lower(module, {code: each for name in names for code, each in _LOWERINGS[name].items()})


def _field(do: Arithmetic, offset: Value, count: Value) -> tuple[Operand, Operand]:
    """The offset, and a mask of `count` ones. No shift reaches the full width, which would be undefined."""
    editor, bits = do.editor, do.shape.bits
    scalar = Arithmetic(editor, do.shape._replace(lanes=1))

    def resized(value: Value) -> Value:
        return value if do.of(value).shape.bits == bits else scalar("i2i", value)

    start, ones = editor.numbers.splat(offset.id), editor.numbers.splat(count.id)
    shift = do.splat(scalar("iand", resized(offset), bits - 1)) if start is None else start % bits
    if ones is not None:
        return shift, (1 << min(ones, bits)) - 1
    count = resized(count)
    half = scalar("ushr", count, 1)
    power = scalar("ishl", scalar("ishl", 1, half), scalar("isub", count, half))
    return shift, do.splat(scalar("isub", power, 1))


def _insert(do: Arithmetic, base: Value, insert: Value, offset: Value, count: Value) -> Value:
    shift, mask = _field(do, offset, count)
    placed = mask << shift if isinstance(mask, int) and isinstance(shift, int) else do("ishl", mask, shift)
    return do("ixor", base, do("iand", do("ixor", base, do("ishl", insert, shift)), placed))


def _extract_unsigned(do: Arithmetic, base: Value, offset: Value, count: Value) -> Value:
    shift, mask = _field(do, offset, count)
    return do("iand", do("ushr", base, shift), mask)


def _extract_signed(do: Arithmetic, base: Value, offset: Value, count: Value) -> Value:
    shift, mask = _field(do, offset, count)
    sign = mask ^ mask >> 1 if isinstance(mask, int) else do("ixor", mask, do("ushr", mask, 1))
    return do("isub", do("ixor", do("iand", do("ushr", base, shift), mask), sign), sign)


def _steps(do: Arithmetic) -> list[int]:
    return [1 << power for power in range(do.shape.bits.bit_length() - 1)]


def _stripes(do: Arithmetic, width: int) -> int:
    """`width` ones, then as many zeros, and so on: 0x5555..., 0x3333..., 0x0f0f..."""
    return ((1 << do.shape.bits) - 1) // ((1 << width) + 1)


def _reverse(do: Arithmetic, value: Value) -> Value:
    for step in _steps(do):
        mask = _stripes(do, step)
        value = do(
            "ior", do("iand", do("ushr", value, step), mask), do("ishl", do("iand", value, mask), step)
        )
    return value


def _ones(do: Arithmetic, value: Value) -> Value:
    """Counts in pairs, then nibbles, then bytes; a multiply adds the bytes up in the highest."""
    pairs, nibbles, bytes = (_stripes(do, width) for width in (1, 2, 4))
    value = do("isub", value, do("iand", do("ushr", value, 1), pairs))
    value = do("iadd", do("iand", value, nibbles), do("iand", do("ushr", value, 2), nibbles))
    value = do("iand", do("iadd", value, do("ushr", value, 4)), bytes)
    return do("ushr", do("imul", value, bytes // 15), do.shape.bits - 8)


def _count(do: Arithmetic, value: Value) -> Value:
    if do.of(value).shape.bits == do.shape.bits:
        return _ones(do, value)
    return do("i2i", _ones(do.of(value), value))


def _lowest(do: Arithmetic, value: Value) -> Value:
    below = do("iand", do("isub", value, 1), do("inot", value))
    return do("bcsel", do("ieq", value, 0), -1, _ones(do, below))


def _highest(do: Arithmetic, value: Value) -> Value:
    for step in _steps(do):
        value = do("ior", value, do("ushr", value, step))
    return do("isub", _ones(do, value), 1)


def _highest_signed(do: Arithmetic, value: Value) -> Value:
    return _highest(do, do("ixor", value, do("ishr", value, do.shape.bits - 1)))


_LOWERINGS: dict[str, dict[int, Lowering]] = {
    "bitfieldInsert": {Op.BitFieldInsert: _insert},
    "bitfieldExtract": {Op.BitFieldUExtract: _extract_unsigned, Op.BitFieldSExtract: _extract_signed},
    "bitfieldReverse": {Op.BitReverse: _reverse},
    "bitCount": {Op.BitCount: _count},
    "findLSB": {-Glsl.FindILsb: _lowest},
    "findMSB": {-Glsl.FindUMsb: _highest, -Glsl.FindSMsb: _highest_signed},
}
