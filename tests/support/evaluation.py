"""What each operation of the rule language computes, written from the SPIR-V and GLSL specifications.

An integer is held unsigned and a float as a Python float. A vector is a tuple.
"""

import math
import operator
import struct
from fractions import Fraction
from itertools import product

from spvbuild.passes.rules import formulas
from spvbuild.passes.rules.operations import NOT_FOR_DOUBLES
from spvbuild.spirv.constants import signed
from spvbuild.spirv.numbers import SIZES, Shape, bits_to_float, float_to_bits

_LIMITS = {16: (2.0**-24, 2.0**-14, 65504.0), 32: (2.0**-149, 2.0**-126, 3.4028234663852886e38)}
_LIMITS[64] = (5e-324, 2.2250738585072014e-308, 1.7976931348623157e308)


class Undefined(Exception):
    pass


def defined_if(condition, value=None):
    if not condition:
        raise Undefined
    return value


def rounded(value, bits):
    try:
        return bits_to_float(float_to_bits(float(value), bits), bits)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def edge_values(kind, bits):
    if kind == "b":
        return [0, 1]
    if kind == "i":
        top = 1 << bits - 1
        values = [
            0,
            1,
            2,
            3,
            4,
            7,
            8,
            bits - 1,
            bits,
            0xFF,
            top - 1,
            top,
            top + 1,
            -2,
            -1,
            0x8181818181818181,
        ]
        return sorted({value % (1 << bits) for value in values})
    sizes = [0.0, 0.1, 0.5, 1.0, 1.5, 2.0, 3.0, 255.5, *_LIMITS[bits], math.inf]
    return [math.nan, *(rounded(sign * size, bits) for size in sizes for sign in (1, -1))]


def _divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def _whole(function):
    return lambda a: math.copysign(function(a), a) if math.isfinite(a) else a


def _pick(choose):
    # Either operand may be the result for a NaN. Of two zeros GPUs take -0.0 as the lesser.
    return lambda a, b: defined_if(a == a and b == b, choose(a, b, key=lambda x: (x, math.copysign(1, x))))


def _clamp(a, low, high, least=min, most=max):
    return defined_if(low <= high, least(most(a, low), high))


def _fma(a, b, c):
    finite = all(map(math.isfinite, (a, b, c))) and a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) if finite else a * b + c


_FLOAT = {
    "fneg": operator.neg,
    "fabs": abs,
    "ffloor": _whole(math.floor),
    "fceil": _whole(math.ceil),
    "ftrunc": _whole(math.trunc),
    "ffract": lambda a: a - _whole(math.floor)(a),
    "fsqrt": math.sqrt,
    "frsq": lambda a: 1 / math.sqrt(a),
    "fexp": math.exp,
    "flog": math.log,
    "fexp2": math.exp2,
    "flog2": math.log2,
    "fpow": lambda a, b: defined_if(a > 0, a) ** b,
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "ffma": _fma,
    "fmin": _pick(min),
    "fmax": _pick(max),
    "fclamp": lambda a, low, high: _clamp(a, low, high, _pick(min), _pick(max)),
    "fmix": lambda a, b, t: a * (1 - t) + b * t,
    "feq": operator.eq,
    "fne": operator.ne,
    "fneo": lambda a, b: a < b or a > b,
    "flt": operator.lt,
    "fge": operator.ge,
    "fltu": lambda a, b: not a >= b,
    "fgeu": lambda a, b: not a < b,
    "f2f": float,
}
_UNSIGNED = {
    **{"iadd": operator.add, "isub": operator.sub, "imul": operator.mul, "ineg": operator.neg},
    **{"iand": operator.and_, "ior": operator.or_, "ixor": operator.xor, "inot": operator.invert},
    **{"udiv": operator.floordiv, "umod": operator.mod, "umin": min, "umax": max, "uclamp": _clamp},
    **{"ieq": operator.eq, "ine": operator.ne, "ult": operator.lt, "uge": operator.ge},
    **{
        "not": operator.not_,
        "and": operator.and_,
        "or": operator.or_,
        "beq": operator.eq,
        "bne": operator.ne,
    },
    **{"u2u": int, "sign_cast": int, "u2f": int, "bcsel": lambda test, a, b: a if test else b},
    "bitfield_reverse": lambda a: int(f"{a:032b}"[::-1], 2),
    "ubfe": lambda a, start, count: defined_if(start + count <= 32, a) >> start & (1 << count) - 1,
    "ibfe": lambda a, start, count: count and signed(_UNSIGNED["ubfe"](a, start, count), count),
}
_SIGNED = {
    **{"iabs": abs, "imin": min, "imax": max, "iclamp": _clamp, "ilt": operator.lt, "ige": operator.ge},
    **{"i2i": int, "i2f": int, "idiv": lambda a, b: math.trunc(Fraction(a, b))},
}
_SHIFTS = {"ishl": operator.lshift, "ushr": operator.rshift, "ishr": operator.rshift}


def _to_bytes(value, shape):
    lanes = value if shape.lanes > 1 else (value,)
    words = [float_to_bits(lane, shape.bits) if shape.kind == "f" else lane for lane in lanes]
    return b"".join(word.to_bytes(shape.bits // 8, "little") for word in words)


def _from_bytes(data, shape):
    size = shape.bits // 8
    words = [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]
    lanes = [bits_to_float(word, shape.bits) if shape.kind == "f" else word for word in words]
    return tuple(lanes) if shape.lanes > 1 else lanes[0]


def pack(format, vector):
    """`format` is half, unorm or snorm."""
    width = 32 // len(vector)
    if format == "half":
        return int.from_bytes(struct.pack("<2e", *(rounded(lane, 16) for lane in vector)), "little")
    low, scale = (-1.0, (1 << width - 1) - 1) if format == "snorm" else (0.0, (1 << width) - 1)
    fields = [round(rounded(_FLOAT["fclamp"](lane, low, 1.0) * scale, 32)) for lane in vector]
    return sum(field % (1 << width) << width * index for index, field in enumerate(fields))


def unpack(format, word, lanes):
    width = 32 // lanes
    fields = [word >> width * index & (1 << width) - 1 for index in range(lanes)]
    if format == "half":
        return tuple(bits_to_float(field, 16) for field in fields)
    if format == "snorm":
        return tuple(max(-1.0, rounded(signed(f, width) / ((1 << width - 1) - 1), 32)) for f in fields)
    return tuple(rounded(field / ((1 << width) - 1), 32) for field in fields)


def _compute(name, args, source, result):
    """`source` is the shape of the first operand."""
    direction, _, format = name.partition("_")
    format = format.partition("_")[0]
    if format in ("half", "unorm", "snorm"):
        return pack(format, *args) if direction == "pack" else unpack(format, *args, result.lanes)
    if direction in ("pack", "unpack", "bitcast"):
        value = _from_bytes(_to_bytes(*args, source), result)
        return defined_if(value == value, value)  # a NaN's bits are not modelled
    if result.lanes > 1:
        lane = result._replace(lanes=1)
        return tuple(_compute(name, each, source, lane) for each in zip(*args, strict=True))
    try:
        if name in ("f2i", "f2u"):
            low = -(1 << result.bits - 1) if name == "f2i" else 0
            value = math.trunc(args[0])
            defined_if(low <= value < low + (1 << result.bits))
        elif name in _SHIFTS:
            defined_if(args[1] < result.bits)
            value = _SHIFTS[name](signed(args[0], result.bits) if name == "ishr" else args[0], args[1])
        elif name in _SIGNED:
            value = _SIGNED[name](*(signed(arg, source.bits) for arg in args))
        else:
            value = (_FLOAT.get(name) or _UNSIGNED[name])(*args)
    except (ArithmeticError, ValueError):
        raise Undefined from None
    return rounded(value, result.bits) if result.kind == "f" else value % (1 << result.bits)


def typings(rule, lanes=1):
    """Each way to give the rule's open kinds and sizes a value, as a shape for each node."""
    nodes = [*rule.pattern.nodes(), *rule.replacement.nodes()]
    choices = (("f", "i", "b"), (1, 8, 16, 32, 64), (lanes,))
    open = {
        term: options
        for node in nodes
        for term, options in zip(node.type, choices, strict=True)
        if not term.value
    }
    for values in product(*open.values()):
        chosen = dict(zip(open, values, strict=True))
        shapes = {node: Shape(*(term.value or chosen[term] for term in node.type)) for node in nodes}
        if all(shape.bits in SIZES[shape.kind] for shape in shapes.values()) and all(
            _exists(node, shapes) for node in rule.pattern.nodes()
        ):
            yield shapes


def _exists(node, shapes):
    if node.name in NOT_FOR_DOUBLES:
        return shapes[node].bits < 64
    if node.name == "bitcast" and shapes[node].kind == "b":
        return False
    return node.name not in ("f2f", "i2i", "u2u") or shapes[node] != shapes[node.args[0]]


def leaf_values(rule, shapes, constants):
    """The value of each literal and formula, or None where the rule does not apply to these constants."""
    names = {}
    for node in rule.pattern.nodes():
        if node.is_variable:
            shape, value = shapes[node], constants.get(node.name)
            bits = float_to_bits(value, shape.bits) if isinstance(value, float) else value
            names |= formulas.bindings(node.name, shape, bits)
    if rule.condition and not formulas.evaluate(rule.condition, names):
        return None
    leaves = {}
    for node, shape in shapes.items():
        if not node.args and not node.is_variable:
            value = formulas.evaluate(node.formula, names) if node.formula else node.literal
            bits = None if value is None else formulas.literal_bits(value, shape.kind, shape.bits)
            if bits is None:
                return None
            value = bits_to_float(bits, shape.bits) if shape.kind == "f" else bits
            leaves[node] = (value,) * shape.lanes if shape.lanes > 1 else value
    return leaves


def evaluate(node, shapes, leaves, variables):
    if not node.args:
        return leaves[node] if node in leaves else variables[node.name]
    args = [evaluate(arg, shapes, leaves, variables) for arg in node.args]
    return _compute(node.name, args, shapes[node.args[0]], shapes[node])
