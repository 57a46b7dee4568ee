"""Arithmetic on the constants that a pattern matched: conditions, and the `[formula]` of a replacement."""

import math
import re
from types import CodeType
from typing import Any

from spvbuild.spirv.constants import signed
from spvbuild.spirv.numbers import FLOAT, INTEGER, SIZES, Shape, bits_to_float, float_to_bits

Number = bool | int | float


def _bit(position: int) -> int:
    if position > 128:
        raise OverflowError
    return 1 << position


def _log2(value: float) -> int:
    return value.bit_length() - 1 if isinstance(value, int) else math.frexp(value)[1] - 1


_FUNCTIONS: dict[str, Any] = {
    "abs": abs,
    "min": min,
    "max": max,
    "bit": _bit,
    "mask": lambda count: _bit(count) - 1,
    "pow2": lambda value: 0 < value < math.inf and 2 ** _log2(value) == value,
    "log2": _log2,
    "__builtins__": {},
}
_PROPERTY = re.compile(r"\b(bits|signed)\(\s*(\w+)\s*\)")
# With no dots, quotes, brackets, powers or left shifts, what Python then compiles is small arithmetic.
_TOKEN = re.compile(
    r"(0x[\da-fA-F]+|\d+(?:\.\d+)?(?:e[+-]?\d+)?|(?!\*\*|<<)[-+*/%&|^~<>=!(),\s])|(\w+|.)", re.ASCII
)
_OPERAND_THEN_CALL = re.compile(r"(\w+|\))\s*\(")
_KEYWORDS = ("and", "or", "not")


def is_constant(variable: str) -> bool:
    return variable[0].isupper()


def compile_formula(text: str, variables: set[str]) -> CodeType:
    """Raises ValueError."""
    constants = set(filter(is_constant, variables))
    known = {*constants, *(f"signed_{name}" for name in constants), *(f"bits_{name}" for name in variables)}
    source = _PROPERTY.sub(r"\1_\2", text).strip()
    for _, word in _TOKEN.findall(source):
        if word in variables - constants:
            raise ValueError(f"'{word}' is not a constant; a constant's name starts with a capital")
        if word and word not in known and word not in _KEYWORDS and (word not in _FUNCTIONS or "_" in word):
            raise ValueError(f"unexpected {word!r} in {text.strip()!r}")
    if any(name not in _FUNCTIONS and name not in _KEYWORDS for name in _OPERAND_THEN_CALL.findall(source)):
        raise ValueError(f"{text.strip()!r} calls something that is not a function")
    try:
        return compile(source, "<rule>", "eval")
    except (SyntaxError, MemoryError):
        raise ValueError(f"{text.strip()!r} is not a formula") from None


def bindings(name: str, shape: Shape, bits: int | None) -> dict[str, Number]:
    """What a formula may know of one variable. `bits` is its value, if it is a constant."""
    found: dict[str, Number] = {f"bits_{name}": shape.bits}
    if bits is not None:
        found[name] = bits_to_float(bits, shape.bits) if shape.kind == FLOAT else bits
        found[f"signed_{name}"] = signed(bits, shape.bits) if shape.kind == INTEGER else found[name]
    return found


def evaluate(formula: CodeType, names: dict[str, Number]) -> Number | None:
    """None where it has no value, as after a division by zero. Raises TypeError for a faulty formula."""
    try:
        value = eval(formula, _FUNCTIONS, names)
    except (ArithmeticError, ValueError):
        return None
    if not isinstance(value, Number):
        raise TypeError("it does not give a number")
    return value


def literal_bits(value: Number, kind: str, size: int) -> int | None:
    """None if the value does not fit. An integer may be given signed or unsigned."""
    if kind == FLOAT:
        try:
            return float_to_bits(float(value), size) if size in SIZES[FLOAT] else None
        except OverflowError:
            return None
    if isinstance(value, float):
        raise TypeError(f"it gives {value} where an integer is needed")
    return value & (1 << size) - 1 if -(1 << size - 1) <= value < 1 << size else None
