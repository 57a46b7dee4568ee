"""Seeded scalars, in a few styles that between them reach most of a shader."""

import math
import struct
from collections.abc import Callable, Container
from random import Random
from typing import NamedTuple

FLOAT_CODES = {"float16": "e", "float32": "f", "float64": "d"}
_POOL = 1024
# Of B10G11R11_UFLOAT: without the top bit of each exponent, every channel is finite and below 2.
_SMALL_PACKED_FLOATS = ~(1 << 10 | 1 << 21 | 1 << 31)


def size_of(type: str) -> int:
    """Besides reflection's scalars there are texels: `norm8`, `norm16` and `packed32`."""
    return 1 if type.startswith("float8") else int(type.lstrip("abcdefghijklmnopqrstuvwxyz")) // 8


def _any_integer(random: Random, bits: int) -> int:
    edge = random.choice((0, 1 << random.randrange(bits), 1 << bits - 1)) + random.choice((-1, 0, 0, 1))
    return random.choice((edge, random.randrange(-40, 40), *[random.getrandbits(bits)] * 3))


def _below(limit: int, start: int = 0) -> Callable[[Random, int], int]:
    return lambda random, _: random.randrange(start, limit)


class Style(NamedTuple):
    """Integers in uniforms and push constants are mostly sizes and counts, so they have their own range."""

    real: Callable[[Random], float]
    data: Callable[[Random, int], int]
    parameter: Callable[[Random, int], int]
    has_specials: bool = False


_POSITIVE = Style(lambda random: random.uniform(0.05, 1), _below(8), _below(9, 1))
_SIGNED = Style(lambda random: random.uniform(-2, 2), _any_integer, _below(17))
_TIES = Style(lambda random: random.randint(-8, 8) / 4, _below(33), _below(33, 32), has_specials=True)
_SCALED = Style(lambda random: random.choice((-1, 1)) * 2 ** random.uniform(-8, 6), _any_integer, _below(2))
_FLAGS = Style(
    lambda random: random.uniform(0, 2), _below(2), lambda random, _: random.choice((0, 1, 1, 2, 256))
)
_LARGE = Style(
    lambda random: random.uniform(-0.25, 1), _any_integer, lambda random, _: random.choice((64, 256))
)
_ONES = Style(lambda random: random.uniform(0, 1), _below(256), _below(2, 1))


def styles(has_loops: bool) -> list[Style]:
    """The tamest come first. A parameter of any size would keep a loop going for hours."""
    last = _SIGNED._replace(parameter=_below(5) if has_loops else _any_integer)
    return [_POSITIVE, _ONES, _SIGNED, _TIES, _SCALED, _FLAGS, _LARGE, last]


class Values:
    """`exact_specials` are the float types for which the shader asks for signed zeros, infinities and NaN."""

    def __init__(self, style: Style, seed: str, exact_specials: Container[str]) -> None:
        self.style, self.random, self.exact_specials = style, Random(seed), exact_specials
        self._pools: dict[tuple[str, bool], list[bytes]] = {}

    def take(self, type: str, count: int, is_parameter: bool) -> list[bytes]:
        if count < _POOL:
            return [self._one(type, is_parameter) for _ in range(count)]
        if (type, is_parameter) not in self._pools:  # drawing from a pool is ten times as fast
            self._pools[type, is_parameter] = [self._one(type, is_parameter) for _ in range(_POOL)]
        return self.random.choices(self._pools[type, is_parameter], k=count)

    def _one(self, type: str, is_parameter: bool) -> bytes:
        random, style, size = self.random, self.style, size_of(type)
        if type in FLOAT_CODES:
            value = style.real(random)
            if style.has_specials and type in self.exact_specials and random.random() < 0.25:
                value = random.choice((-0.0, math.inf, -math.inf, math.nan))
            return struct.pack(FLOAT_CODES[type], value)
        if type == "bfloat16":
            return struct.pack("<f", style.real(random))[2:]
        if type.startswith(("int", "uint")):
            bits = (style.parameter if is_parameter else style.data)(random, 8 * size)
        else:
            bits = random.getrandbits(8 * size) & (_SMALL_PACKED_FLOATS if type == "packed32" else -1)
        return (bits % (1 << 8 * size)).to_bytes(size, "little")
