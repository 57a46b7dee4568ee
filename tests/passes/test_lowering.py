"""The lowered operations, run on a driver beside the native ones and beside the specification."""

import math
import random
import struct
from itertools import product

import pytest

from spvbuild._bundled.grammar import Capability, Decoration, ExecutionMode, Op
from spvbuild.device.vulkan.program import Descriptor, Program
from spvbuild.device.vulkan.workload import Bound, Buffer, Workload
from spvbuild.errors import UsageError
from spvbuild.passes.arguments import BITFIELD_OPERATIONS, PACK_OPERATIONS
from spvbuild.passes.catalog import normalize_pass
from spvbuild.passes.recipe import DEFAULT_PASSES, Recipe
from spvbuild.passes.runner import run_recipe
from spvbuild.spirv.constants import signed
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.numbers import bits_to_float, float_to_bits
from spvbuild.toolchain.assembler import assemble
from spvbuild.verify.comparison import compare
from support.evaluation import edge_values, pack, unpack
from support.rewriting import after, counts, decorated, ssa
from support.shaders import glsl

NATIVE = {
    **{name: {name[0].upper() + name[1:]} for name in PACK_OPERATIONS},
    "bitfieldInsert": {"BitFieldInsert"},
    "bitfieldExtract": {"BitFieldUExtract", "BitFieldSExtract"},
    "bitfieldReverse": {"BitReverse"},
    "bitCount": {"BitCount"},
    "findLSB": {"FindILsb"},
    "findMSB": {"FindUMsb", "FindSMsb"},
}
EVERY_NATIVE = set().union(*NATIVE.values())
LOWER = ("lower-pack", "lower-bitfield")
INTEGER_TYPES = ("uint", "int", "uvec2", "ivec2", "uvec3", "ivec3", "uvec4", "ivec4")
WORDS = [*edge_values("i", 32), *(1 << bit for bit in range(32)), 0x12345678, 0xFFFF0000, 0xDEADBEEF]
FIELDS = [(0, 0), (0, 32), (32, 0), (31, 1), (0, 1), (0, 31), (1, 31), (5, 0), (5, 10), (16, 16)]


def kernel(body, head=""):
    """Each invocation turns its own `a`, `b` and `field` into its `result`."""
    return f"""#version 460
        {head}
        struct Row {{ uvec4 a, b; ivec4 field; uvec4 result; }};
        layout(binding = 0) buffer Rows {{ Row rows[]; }};
        void main() {{
            uvec4 a = rows[gl_WorkGroupID.x].a, b = rows[gl_WorkGroupID.x].b, result = uvec4(0);
            int offset = rows[gl_WorkGroupID.x].field.x, count = rows[gl_WorkGroupID.x].field.y;
            {body};
            rows[gl_WorkGroupID.x].result = result;
        }}"""


def run(session, binary, rows):
    data = b"".join(struct.pack("<16I", *row, *[0] * (16 - len(row))) for row in rows)
    program = Program(binary, "main", "comp", (Descriptor(0, 0, "storage_buffer", 1),), 0)
    workload = Workload([Buffer(data)], {(0, 0): Bound((0,))}, Buffer(b""), (0,), (len(rows), 1, 1))
    (results,) = session.run(program, workload)
    return [list(row[12:]) for row in struct.iter_unpack("<16I", results)]


def native_and_lowered(body, head=""):
    native = ssa(kernel(body, head))
    lowered = after(native, *LOWER)
    assert EVERY_NATIVE & counts(native).keys()
    assert not EVERY_NATIVE & counts(lowered).keys()
    return native, lowered


def specified(name, is_signed, a, b, offset, count):
    mask = (1 << count) - 1
    if name == "bitfieldInsert":
        return a & ~(mask << offset) | (b & mask) << offset
    if name == "bitfieldExtract":
        field = a >> offset & mask
        return signed(field, count) if is_signed and count else field
    if name == "findMSB":
        return (a ^ 0xFFFFFFFF if is_signed and a >> 31 else a).bit_length() - 1
    others = {"bitfieldReverse": int(f"{a:032b}"[::-1], 2), "bitCount": a.bit_count()}
    return others.get(name, (a & -a).bit_length() - 1)


def bitfield_call(name, type, field=("offset", "count")):
    operands = {"bitfieldInsert": (f"{type}(b)", *field), "bitfieldExtract": field}.get(name, ())
    return f"{name}({', '.join(map(str, (f'{type}(a)', *operands)))})"


def check_bitfield(session, name, type, fields, field=("offset", "count")):
    lanes = int(type[-1]) if "vec" in type else 1
    store = f"result.{'xyzw'[:lanes]} = {f'uvec{lanes}' if lanes > 1 else 'uint'}"
    native, lowered = native_and_lowered(f"{store}({bitfield_call(name, type, field)})")
    rows = [[*(WORDS * 2)[at : at + 8], *field] for at, field in product(range(len(WORDS)), fields)]
    wanted = [
        [
            specified(name, type[0] == "i", row[n], row[4 + n], *row[8:]) % 2**32 * (n < lanes)
            for n in range(4)
        ]
        for row in rows
    ]
    assert run(session, lowered, rows) == wanted
    assert run(session, native, rows) == wanted


@pytest.mark.parametrize("type", ["uint", "int", "uvec2", "ivec4"])
@pytest.mark.parametrize("name", BITFIELD_OPERATIONS)
def test_a_bitfield_operation_gives_the_native_result(session, name, type):
    check_bitfield(session, name, type, FIELDS)


@pytest.mark.parametrize("field", [(0, 0), (0, 32), (32, 0), (5, 10), (31, 1)], ids=str)
@pytest.mark.parametrize(("name", "type"), [("bitfieldInsert", "uvec3"), ("bitfieldExtract", "ivec3")])
def test_a_constant_field(session, name, type, field):
    check_bitfield(session, name, type, [field], field)


@pytest.mark.parametrize("field", [(8, "count"), ("offset", 4)], ids=str)
def test_a_field_that_is_half_constant(session, field):
    fields = [(8, 0), (8, 24)] if field[0] == 8 else [(0, 4), (28, 4)]
    check_bitfield(session, "bitfieldInsert", "ivec2", fields, field)
    check_bitfield(session, "bitfieldExtract", "int", fields, field)


@pytest.mark.parametrize("bits", [8, 16, 64])
def test_an_offset_and_a_count_of_another_width(session, bits):
    binary = assemble(
        f"""OpCapability Shader
        OpCapability Int{bits}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %array ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %other = OpTypeInt {bits} 0
        {" ".join(f"%n{n} = OpConstant %uint {n}" for n in (0, 1, 2, 12))}
        %array = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %array
        %block_pointer = OpTypePointer StorageBuffer %block
        %pointer = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %block_pointer StorageBuffer
        %main = OpFunction %void None %function
        %entry = OpLabel
        {" ".join(f"%p{n} = OpAccessChain %pointer %buffer %n0 %n{n}" for n in (0, 1, 2, 12))}
        {" ".join(f"%v{n} = OpLoad %uint %p{n}" for n in (0, 1, 2))}
        %offset = OpUConvert %other %v1
        %count = OpUConvert %other %v2
        %field = OpBitFieldSExtract %uint %v0 %offset %count
        OpStore %p12 %field
        OpReturn
        OpFunctionEnd""",
        "vulkan1.1",
    )
    lowered = after(binary, "lower-bitfield")
    assert "BitFieldSExtract" not in counts(lowered)
    for field in ((0, 32), (4, 12), (32, 0)):
        wanted = specified("bitfieldExtract", True, 0x9234F678, 0, *field) % 2**32
        assert run(session, lowered, [[0x9234F678, *field]])[0][0] == wanted


def float_rows(values):
    words = [float_to_bits(value, 32) for value in values]
    return [(words * 2)[at : at + 4] for at in range(len(words))]


def half_edges():
    """Halves, the points midway between neighbours, and the floats on either side of those."""
    values = [value for value in edge_values("f", 32) if not math.isnan(value)] + [65519.0, 65520.0, 2.0**-26]
    for half in (0, 1, 2, 0x3FE, 0x3FF, 0x400, 0x401, 0x7BFE, *random.Random(0).sample(range(0x7BFF), 200)):
        low, high = bits_to_float(half, 16), bits_to_float(half + 1, 16)
        middle = float_to_bits((low + high) / 2, 32)
        values += [low, *(sign * bits_to_float(middle + step, 32) for step in (-1, 0, 1) for sign in (1, -1))]
    return values


def pack_call(name):
    lanes = int(name.partition("x")[0][-1])
    if name.startswith("pack"):
        return lanes, f"result.x ^= {name}(vec{lanes}(uintBitsToFloat(a)))"
    return lanes, f"result.{'xyzw'[:lanes]} ^= floatBitsToUint({name}(a.x))"


def format_of(name):
    return next(format for format in ("half", "snorm", "unorm") if format in name.lower())


@pytest.mark.parametrize("name", [name for name in PACK_OPERATIONS if name.startswith("pack")])
def test_packing_gives_the_native_result(session, name):
    lanes, call = pack_call(name)
    native, lowered = native_and_lowered(call)
    rows = float_rows(half_edges() + [step / 1021 for step in range(-1100, 1100, 7)])
    wanted = [pack(format_of(name), [bits_to_float(word, 32) for word in row[:lanes]]) for row in rows]
    assert [row[0] for row in run(session, lowered, rows)] == wanted
    assert [row[0] for row in run(session, native, rows)] == wanted


@pytest.mark.parametrize("name", [name for name in PACK_OPERATIONS if name.startswith("unpack")])
def test_unpacking_gives_the_native_result(session, name):
    lanes, call = pack_call(name)
    halves = [0, 1, 0x3FF, 0x400, 0x7BFF, 0x7C00, 0x7C01, 0x7E00, 0x7FFF, 0x8000, 0x8001, 0xFC00, 0xFFFF]
    words = [*WORDS, *(a << 16 | b for a, b in product(halves, repeat=2))]
    words += [byte * 0x01010101 for byte in range(256)]
    wanted = [value for word in words for value in unpack(format_of(name), word, lanes)]
    for binary in native_and_lowered(call):
        rows = run(session, binary, [[word] for word in words])
        found = [bits_to_float(word, 32) for row in rows for word in row[:lanes]]
        if "Half" in name:
            assert list(map(repr, found)) == list(map(repr, wanted))
        else:  # a driver may divide by multiplying
            assert found == pytest.approx(wanted, rel=2**-22, abs=0)


def halves(session, name, rows, mode=None):
    """`mode` is a capability and an execution mode, for 16 bits."""
    head = """#extension GL_EXT_spirv_intrinsics : require
        spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [%d], %d, 16);"""
    _, lowered = native_and_lowered(pack_call(name)[1], head % mode if mode else "")
    module = Module(lowered)  # lavapipe lacks the mode, which only the lowering needs to see
    del module.capabilities[1:]
    module.execution_modes = [i for i in module.execution_modes if i.args[1] == ExecutionMode.LocalSize]
    return [row[0] for row in run(session, module.encode(), rows)]


def test_a_nan_packs_to_a_nan(session):
    _, lowered = native_and_lowered(pack_call("packHalf2x16")[1])
    ((word, *_),) = run(session, lowered, [[0x7F800001, 0xFFC00000]])
    assert all(map(math.isnan, unpack("half", word, 2)))


def test_halves_follow_the_shaders_rounding_mode(session):
    mode = Capability.RoundingModeRTZ, ExecutionMode.RoundingModeRTZ
    rows = [[float_to_bits(value, 32)] for value in (1.0009, -1.0009, 1e9, math.inf)]
    assert halves(session, "packHalf2x16", rows) == [0x3C01, 0xBC01, 0x7C00, 0x7C00]
    assert halves(session, "packHalf2x16", rows, mode) == [0x3C00, 0xBC00, 0x7BFF, 0x7C00]


def test_halves_follow_the_shaders_denormal_mode(session):
    mode = Capability.DenormFlushToZero, ExecutionMode.DenormFlushToZero
    tiny, normal = float_to_bits(-(2.0**-15), 32), float_to_bits(2.0**-14, 32)
    assert halves(session, "packHalf2x16", [[tiny], [normal]], mode) == [0x8000, 0x0400]
    assert halves(session, "unpackHalf2x16", [[0x8200], [0x0400]], mode) == [0x80000000, normal]


@pytest.fixture(scope="module")
def every_operation():
    """All ten pack operations, and each bitfield one on each integer type. Every result is stored."""
    lines = [
        f"results[{index}].{'xyzw'[: int(type[-1]) if 'vec' in type else 1]} = "
        f"{type.replace('ivec', 'uvec')}({bitfield_call(name, type, (5, 10))});"
        for index, (name, type) in enumerate(product(BITFIELD_OPERATIONS, INTEGER_TYPES))
    ]
    for index, name in enumerate(PACK_OPERATIONS):
        lanes, _ = pack_call(name)
        packs = f"packed[{index}] = {name}(vec{lanes}(v));"
        lines.append(packs if name[0] == "p" else f"unpacked[{index}].{'xyzw'[:lanes]} = {name}(a.x);")
    return glsl(
        """layout(binding = 0) readonly buffer I { uvec4 a, b; vec4 v; };
        layout(binding = 1) buffer O { uvec4 results[48]; vec4 unpacked[10]; uint packed[10]; };
        void main() { %s }"""  # noqa: UP031
        % "\n".join(lines)
    )


@pytest.mark.parametrize(
    "passes", [DEFAULT_PASSES, LOWER, (*LOWER, *DEFAULT_PASSES), (*DEFAULT_PASSES, *LOWER)], ids=",".join
)
def test_verify_finds_no_difference(session, every_operation, passes):
    result = run_recipe(every_operation, Recipe(passes=passes)).binary
    assert EVERY_NATIVE & counts(result).keys() == (set() if "lower-pack" in passes else EVERY_NATIVE)
    verdict = compare(every_operation, result, session)
    assert verdict.passed, verdict


@pytest.mark.parametrize("name", NATIVE)
def test_each_operation_can_be_chosen_alone(every_operation, name):
    entry = normalize_pass(f"{LOWER[name in BITFIELD_OPERATIONS]}={name}")
    assert EVERY_NATIVE - counts(after(every_operation, entry)).keys() == NATIVE[name]


def test_a_misspelt_operation_is_refused():
    with pytest.raises(UsageError, match=r"no option 'packHalf2x8'.*packHalf2x16"):
        normalize_pass("lower-pack=unpackHalf2x16+packHalf2x8")


def test_only_the_result_keeps_relaxed_precision():
    module = Module(ssa(kernel(pack_call("unpackHalf2x16")[1])))
    (unpacked,) = (inst.id for inst in module.code() if inst.op == Op.ExtInst)
    module.annotations.append(Inst(Op.Decorate, 0, 0, [unpacked, Decoration.RelaxedPrecision]))
    assert decorated(after(module.encode(), "lower-pack"), Decoration.RelaxedPrecision) == {"CopyObject": 1}


def test_what_feeds_an_invariant_output_is_lowered_too():
    binary = ssa(
        """layout(location = 0) in uint word; invariant gl_Position;
        void main() { gl_Position = unpackSnorm4x8(bitfieldReverse(word)); }""",
        "vert",
    )
    assert not EVERY_NATIVE & counts(after(binary, *LOWER)).keys()
