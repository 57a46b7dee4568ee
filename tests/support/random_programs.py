"""Seeded random GLSL programs: arithmetic, branches, loops, calls, arrays and structs."""

from random import Random

# By result type. `{f}`, `{u}` and so on are operands; a capital is one operand used twice.
# Each is defined for all finite inputs, so that nothing excuses a difference in an integer.
_FORMS = {
    "f": "{f} + {f}; {f} - {f}; {f} * {f}; {f} * {f} + {f}; {f} - {f} * {f}; -{f}; abs({f}); abs(-{f});"
    "{f} / (1 + abs({f})); min({f}, {f}); max({F}, min({F}, {f})); clamp({f}, 0., 1.); min(max({f}, 0.), 1.);"
    "mix({f}, {f}, .25); sqrt(abs({f})); float({i} & 63); float({b}); {b} ? {f} : {f}; dot({v}, {v}); {v}.y;"
    "{v}[{u} & 3]; floats[{u} % 3]; pair.f; blend({f}, {f}, {b}); {F} + {F}",
    "u": "{u} + {u}; {u} - {u}; {u} * {u}; {u} & {u}; {u} | {u}; {u} ^ {u}; ~{u}; {u} / 8; {u} % 16; {u} / 7;"
    "{u} << ({u} & 31); {u} >> 3 << 3; ({u} & 0xFF00) >> 8; {u} << 5 >> 5; min({u}, {u}); uint({i}); uint({b});"
    "{b} ? {u} : {u}; {U} ^ {U} & {u}; bitfieldExtract({u}, 4, 9); bitfieldInsert({u}, {u}, 7, 11);"
    "bitfieldReverse({u}); words[{u} & 3]; pair.u; search({u}); parameter[{u} & 3]",
    "i": "{i} + {i}; {i} - {i}; {i} * {i}; -{i}; abs({i}); {i} / 4; {i} >> 2; max({i}, {i}); clamp({i}, -3, 90);"
    "int({u}); sign({i}); bitCount({u}); findMSB({i}); findLSB({u}); {b} ? {i} : {i}; {I} < 0 ? -{I} : {I}",
    "b": "{u} < {u}; {i} >= {i}; {u} == {u}; ({u} & 1) != 0; {i} - {i} == 0; !{b}; {b} && {b}; {b} || {b};"
    "{b} != {b}; source.x < source.y; !(source.z <= source.w); {b} ? {b} : false",
    "v": "{v} + {v}; {v} * {f} + {v}; {v} * {v} - {v}; {v}.wzyx; vec4({f}); vec4({v}.xy, {f}, {f}); -{v};"
    "max({v}, {v}); {b} ? {v} : {v}; turn * {v}; unpackUnorm4x8({u})",
}
_CONSTANTS = {
    "f": "0. 1. -1. 2. .5 .3",
    "u": "0u 1u 2u 31u 255u 0x80000000u 0xFFFFFFFFu",
    "i": "0 1 -1 7 -100",
    "b": "true false",
    "v": "vec4(0) vec4(1) vec4(1,2,3,4)",
}
_PROGRAM = """#version 450
layout(binding = 0) uniform U { mat4 turn; uvec4 parameter; };
%s
struct Pair { float f; uint u; };
float blend(float x, float y, bool early) { if (early) return x; x *= .5; return x + y; }
uint search(uint x) { for (uint n = 0; n < 5; n++) { if ((x >> n & 3) == 1) return n; } return x; }
void bump(inout uint x, out float y, float z) { x += 3; if ((x & 4) == 0) { y = z; return; } y = -z; }
void main() {
    %s
    float f0 = source.x, f1 = source.y, floats[3] = float[](source.z, source.w, 1);
    uint u0 = bits.x, u1 = bits.y, words[4] = uint[](bits.w, bits.z, 5, bits.x);
    int i0 = int(bits.z), i1 = int(bits.w);
    bool b0 = u0 < u1, b1 = (i0 & 1) == 0;
    vec4 v0 = source, v1 = source.yzwx;
    Pair pair = Pair(f1, u1);
    %s
    reals = vec4(f0, f1, pair.f + floats[0], floats[1] + floats[2]) + v0 - v1;
    wholes = uvec4(u0 ^ pair.u, u1 + words[0] + 3 * words[1] + 5 * words[2] + 7 * words[3], i0, i1 * 4);
    wholes.w += uint(b0) + 2 * uint(b1);
}
"""
_VARYINGS = """layout(location = 0) in vec4 source; layout(location = 1) %s in uvec4 bits;
layout(location = 0) out vec4 reals; layout(location = 1) out uvec4 wholes;"""
_STAGES = {
    "comp": (
        """layout(local_size_x = 16) in;
struct Item { vec4 source; uvec4 bits; vec4 reals; uvec4 wholes; };
layout(binding = 1) buffer B { Item items[]; };
#define reals items[gl_GlobalInvocationID.x].reals
#define wholes items[gl_GlobalInvocationID.x].wholes""",
        "vec4 source = items[gl_GlobalInvocationID.x].source; uvec4 bits = items[gl_GlobalInvocationID.x].bits;",
    ),
    "vert": (_VARYINGS % "", "gl_Position = turn * source;"),
    "frag": (_VARYINGS % "flat", ""),
}


class _Operands(dict):
    def __init__(self, random, depth):
        self.random, self.depth = random, depth

    def __missing__(self, type):
        text = _expression(self.random, type.lower(), self.depth)
        return self.setdefault(type, text) if type.isupper() else text


def _expression(random, type, depth):
    if depth and random.random() < 0.85:
        return f"({random.choice(_FORMS[type].split(';')).format_map(_Operands(random, depth - 1))})"
    if random.random() < 0.2:
        return f"({random.choice(_CONSTANTS[type].split())})"
    return f"{type}{random.randrange(2)}"


def _statement(random, depth, in_loop):
    def block(looping=in_loop):
        return (
            "{\n" + "".join(_statement(random, depth - 1, looping) for _ in range(random.randint(1, 3))) + "}"
        )

    n, operands = random.randrange(2), _Operands(random, 2)
    kind = random.randrange(12 if depth else 7)
    if kind < 7:
        forms = ["f{n} = {f}", "u{n} += {u}", "u{n} ^= {u}", "i{n} -= {i}", "b{n} = {b}", "v{n} = {v}"]
        forms += ["v{n}.z = {f}", "words[u{n} & 3] = {u}", "floats[{n}] = {f}", "pair = Pair({f}, {u})"]
        forms += ["bump(u{n}, pair.f, {f})", *["if ({b}) break", "if ({b}) continue"] * in_loop]
        return random.choice(forms).replace("{n}", str(n)).format_map(operands) + ";\n"
    if kind < 9:
        return f"if ({operands['b']}) {block()}" + (f" else {block()}\n" if n else "\n")
    if kind < 11:
        count = random.choice(("2u", f"(parameter[{n}] & 3)"))
        return f"for (uint n{depth} = 0; n{depth} < {count}; n{depth}++) {block(True)}\n"
    return (
        f"switch ({operands['u']} & 3) {{ case 0: {block()} case 1: {block()} break; default: {block()} }}\n"
    )


def random_program(seed, stage="comp"):
    random = Random(seed)
    return _PROGRAM % (*_STAGES[stage], "".join(_statement(random, 2, False) for _ in range(8)))
