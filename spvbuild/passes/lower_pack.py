"""Writes the pack and unpack instructions as plain arithmetic, for drivers that get them wrong."""

from functools import partial

from spvbuild._bundled.grammar import Glsl, Op
from spvbuild.passes.arguments import PACK_OPERATIONS, argument_words
from spvbuild.passes.rules.lowering import Arithmetic, Lowering, Value, lower
from spvbuild.spirv.float_modes import FloatModes
from spvbuild.spirv.module import Module
from spvbuild.spirv.numbers import FLOAT, INTEGER

OPCODES = frozenset((Op.ExtInst,))
_REBIAS = (127 - 15) << 23  # between the exponents of a float and a half
_INFINITY, _HALF_INFINITY, _HALF_NAN, _HALF_SMALLEST_NORMAL = 0x7F800000, 0x7C00, 0x7E00, 0x0400


def run(module: Module, argument: str) -> bool:
    names = argument_words("lower-pack", argument) or PACK_OPERATIONS
    return lower(module, {-getattr(Glsl, name[0].upper() + name[1:]): _lowering(name) for name in names})


def _lowering(name: str) -> Lowering:
    if "Half" in name:
        return _pack_half if name.startswith("pack") else _unpack_half
    return partial(
        _pack_normalized if name.startswith("pack") else _unpack_normalized, signed="Snorm" in name
    )


def _offsets(do: Arithmetic) -> list[int]:
    return list(range(0, 32, 32 // do.shape.lanes))


def _join(result: Arithmetic, do: Arithmetic, fields: Value) -> Value:
    placed = do("ishl", fields, _offsets(do))
    word = do.lane(placed, 0)
    for index in range(1, do.shape.lanes):
        word = result("ior", word, do.lane(placed, index))
    return word


def _spread(result: Arithmetic, word: Value) -> Value:
    """The word in every lane."""
    return result.like(INTEGER, result.of(word).shape.signed).splat(word)


def _pack_normalized(result: Arithmetic, vector: Value, signed: bool) -> Value:
    do = result.of(vector).like(INTEGER)
    floats, width = do.like(FLOAT), 32 // do.shape.lanes
    scaled = floats("fmul", floats("fclamp", vector, -1.0 if signed else 0.0, 1.0), (1 << width - signed) - 1)
    rounded = floats("fround_even", scaled)
    if signed:
        return _join(result, do, do("iand", do.like(INTEGER, True)("f2i", rounded), (1 << width) - 1))
    return _join(result, do, do("f2u", rounded))


def _unpack_normalized(result: Arithmetic, word: Value, signed: bool) -> Value:
    do, width = result.like(INTEGER, signed), 32 // result.shape.lanes
    highest = do("ishl", _spread(result, word), _offsets(do)[::-1])
    fields = do("ishr" if signed else "ushr", highest, 32 - width)
    value = result("fdiv", result("i2f" if signed else "u2f", fields), (1 << width - signed) - 1)
    return result("fmax", value, -1.0) if signed else value


def _pack_half(result: Arithmetic, vector: Value) -> Value:
    """In integers alone, so that the driver's own rounding and flushing have no say."""
    do, modes = result.of(vector).like(INTEGER), FloatModes(result.editor)
    bits = do("bitcast", vector)
    size = do("iand", bits, 0x7FFFFFFF)
    normal = do("uge", size, _REBIAS + (1 << 23))
    significand = do("ior", do("iand", size, 0x7FFFFF), 0x800000)
    wide = do("bcsel", normal, do("isub", size, _REBIAS), significand)
    shift = do("bcsel", normal, 13, do("umin", do("isub", 126, do("ushr", size, 23)), 25))
    half = do("ushr", wide, shift)
    if 16 in modes.toward_zero:
        half = do("bcsel", do("ieq", size, _INFINITY), _HALF_INFINITY, do("umin", half, _HALF_INFINITY - 1))
    else:  # to nearest: add just under half a step, and one more if that makes a tie go to even
        nudge = do("iadd", do("ushr", 0x7FFFFFFF, do("isub", 32, shift)), do("iand", half, 1))
        half = do("umin", do("ushr", do("iadd", wide, nudge), shift), _HALF_INFINITY)
    if 16 in modes.flushed:
        half = do("bcsel", do("ult", half, _HALF_SMALLEST_NORMAL), 0, half)
    half = do("bcsel", do("ult", _INFINITY, size), _HALF_NAN, half)
    return _join(result, do, do("ior", half, do("iand", do("ushr", bits, 16), 0x8000)))


def _unpack_half(result: Arithmetic, word: Value) -> Value:
    do = result.like(INTEGER)
    halves = do("ushr", _spread(result, word), _offsets(do))
    size = do("iand", halves, 0x7FFF)
    exponent = do("bcsel", do("uge", size, _HALF_INFINITY), 2 * _REBIAS, _REBIAS)
    large = do("iadd", do("ishl", size, 13), exponent)
    flushed = 16 in FloatModes(result.editor).flushed
    small = 0 if flushed else do("bitcast", result("fmul", result("u2f", size), 2.0**-24))
    bits = do("bcsel", do("ult", size, _HALF_SMALLEST_NORMAL), small, large)
    return result("bitcast", do("ior", bits, do("ishl", do("iand", halves, 0x8000), 16)))
