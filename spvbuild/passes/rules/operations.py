"""The operations that rules are written in.

A signature lists the operands' types, then the result's. A type is a kind, a size and a number of lanes:

    f float   i integer   u integer of an unsigned type   b boolean   t any kind   s any other kind
    no size: the operation's own   m: a second size   32: that size
    no lanes: the operation's own   x2: that many

A signature that ends in `=` needs operands of the result's own signedness.
"""

from typing import NamedTuple

from spvbuild._bundled.grammar import Glsl, Op


class Operation(NamedTuple):
    code: int  # an opcode, or minus the number of a GLSL.std.450 instruction
    signature: str
    swapped: int = 0  # the code that gives the same result with the first two operands exchanged


def _group(signature: str, commutative: bool = False, **codes: int) -> dict[str, Operation]:
    return {name: Operation(code, signature, code if commutative else 0) for name, code in codes.items()}


OPERATIONS = {
    **_group("f f", fneg=Op.FNegate, fabs=-Glsl.FAbs, fsign=-Glsl.FSign, ffract=-Glsl.Fract),
    **_group("f f", ffloor=-Glsl.Floor, fceil=-Glsl.Ceil, ftrunc=-Glsl.Trunc, fround_even=-Glsl.RoundEven),
    **_group("f f", fsqrt=-Glsl.Sqrt, frsq=-Glsl.InverseSqrt, fsin=-Glsl.Sin, fcos=-Glsl.Cos),
    **_group("f f", fexp=-Glsl.Exp, flog=-Glsl.Log, fexp2=-Glsl.Exp2, flog2=-Glsl.Log2),
    **_group("f f f", True, fadd=Op.FAdd, fmul=Op.FMul, fmin=-Glsl.FMin, fmax=-Glsl.FMax),
    **_group("f f f", fsub=Op.FSub, fdiv=Op.FDiv, fpow=-Glsl.Pow),
    **_group("f f f f", True, ffma=-Glsl.Fma),
    **_group("f f f f", fclamp=-Glsl.FClamp, fmix=-Glsl.FMix),
    **_group("i i", ineg=Op.SNegate, inot=Op.Not, iabs=-Glsl.SAbs, isign=-Glsl.SSign),
    **_group("i i i", True, iadd=Op.IAdd, imul=Op.IMul),
    **_group("i i i", True, iand=Op.BitwiseAnd, ior=Op.BitwiseOr, ixor=Op.BitwiseXor),
    **_group("i i i", True, imin=-Glsl.SMin, imax=-Glsl.SMax, umin=-Glsl.UMin, umax=-Glsl.UMax),
    **_group("i i i", isub=Op.ISub, idiv=Op.SDiv),
    **_group("u u u", udiv=Op.UDiv, umod=Op.UMod),
    **_group("i i i i", iclamp=-Glsl.SClamp, uclamp=-Glsl.UClamp),
    **_group("i im i", ishl=Op.ShiftLeftLogical, ishr=Op.ShiftRightArithmetic, ushr=Op.ShiftRightLogical),
    **_group("i32 i32 =", bitfield_reverse=Op.BitReverse),
    **_group("i32 i32x1 i32x1 i32 =", ubfe=Op.BitFieldUExtract, ibfe=Op.BitFieldSExtract),
    "not": Operation(Op.LogicalNot, "b b"),
    **_group("b b b", True, **{"and": Op.LogicalAnd, "or": Op.LogicalOr}),
    **_group("b b b", True, beq=Op.LogicalEqual, bne=Op.LogicalNotEqual),
    **_group("b t t t =", bcsel=Op.Select),
    **_group("i i b", True, ieq=Op.IEqual, ine=Op.INotEqual),
    "ilt": Operation(Op.SLessThan, "i i b", Op.SGreaterThan),
    "ige": Operation(Op.SGreaterThanEqual, "i i b", Op.SLessThanEqual),
    "ult": Operation(Op.ULessThan, "i i b", Op.UGreaterThan),
    "uge": Operation(Op.UGreaterThanEqual, "i i b", Op.ULessThanEqual),
    # As in GLSL, only `fne` is true of a NaN. A final `u` or `o` gives the unordered or ordered form.
    **_group("f f b", True, feq=Op.FOrdEqual, fne=Op.FUnordNotEqual),
    **_group("f f b", True, fequ=Op.FUnordEqual, fneo=Op.FOrdNotEqual),
    "flt": Operation(Op.FOrdLessThan, "f f b", Op.FOrdGreaterThan),
    "fge": Operation(Op.FOrdGreaterThanEqual, "f f b", Op.FOrdLessThanEqual),
    "fltu": Operation(Op.FUnordLessThan, "f f b", Op.FUnordGreaterThan),
    "fgeu": Operation(Op.FUnordGreaterThanEqual, "f f b", Op.FUnordLessThanEqual),
    **_group("fm f", f2f=Op.FConvert),
    **_group("fm i", f2i=Op.ConvertFToS),
    **_group("fm u", f2u=Op.ConvertFToU),
    **_group("im f", i2f=Op.ConvertSToF, u2f=Op.ConvertUToF),
    **_group("im i", i2i=Op.SConvert),
    **_group("im u", u2u=Op.UConvert),
    **_group("s t", bitcast=Op.Bitcast),
    **_group("i i", sign_cast=Op.Bitcast),
    **_group("i32x2 i64x1", pack_64_2x32=Op.Bitcast),
    **_group("i64x1 i32x2", unpack_64_2x32=Op.Bitcast),
    **_group("i16x2 i32x1", pack_32_2x16=Op.Bitcast),
    **_group("i32x1 i16x2", unpack_32_2x16=Op.Bitcast),
    **_group("i8x4 i32x1", pack_32_4x8=Op.Bitcast),
    **_group("i32x1 i8x4", unpack_32_4x8=Op.Bitcast),
    **_group("i32x2 f64x1", pack_double_2x32=-Glsl.PackDouble2x32),
    **_group("f64x1 i32x2", unpack_double_2x32=-Glsl.UnpackDouble2x32),
    **_group("f32x2 i32x1", pack_half_2x16=-Glsl.PackHalf2x16),
    **_group("i32x1 f32x2", unpack_half_2x16=-Glsl.UnpackHalf2x16),
    **_group("f32x2 i32x1", pack_unorm_2x16=-Glsl.PackUnorm2x16, pack_snorm_2x16=-Glsl.PackSnorm2x16),
    **_group("i32x1 f32x2", unpack_unorm_2x16=-Glsl.UnpackUnorm2x16, unpack_snorm_2x16=-Glsl.UnpackSnorm2x16),
    **_group("f32x4 i32x1", pack_unorm_4x8=-Glsl.PackUnorm4x8, pack_snorm_4x8=-Glsl.PackSnorm4x8),
    **_group("i32x1 f32x4", unpack_unorm_4x8=-Glsl.UnpackUnorm4x8, unpack_snorm_4x8=-Glsl.UnpackSnorm4x8),
}
# Shorthand: the operation, and the literals that follow its one operand.
SHORTHAND = {
    "b2i": ("bcsel", "1", "0"),
    "b2f": ("bcsel", "1.0", "0.0"),
    "i2b": ("ine", "0"),
    "fsat": ("fclamp", "0.0", "1.0"),
}
NOT_FOR_DOUBLES = frozenset(("fsin", "fcos", "fexp", "flog", "fexp2", "flog2", "fpow"))
# SPIR-V has no conversion from a size to itself.
RESIZING = frozenset((Op.FConvert, Op.SConvert, Op.UConvert, Op.Bitcast))


def operation_named(name: str) -> Operation | None:
    return OPERATIONS.get(SHORTHAND[name][0] if name in SHORTHAND else name)
