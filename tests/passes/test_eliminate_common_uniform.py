import pytest

from spvbuild._bundled.grammar import Decoration, MemoryAccess, Op
from spvbuild.passes.recipe import DEFAULT_PASSES, Recipe
from spvbuild.passes.runner import run_recipe
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.verify.comparison import compare
from support.rewriting import after, counts, decorated, handles_stay_in_their_blocks, ssa, stock
from support.shaders import glsl

SHARE = "eliminate-common-uniform"
UNIFORM = "layout(binding = 0) uniform U { vec4 value; vec4 table[8]; };"


def fragment(declaration, body, **options):
    """Reads its one input once."""
    return ssa(
        f"""{declaration}
        layout(location = 0) flat in int pick; layout(location = 0) out vec4 colour;
        void main() {{ int i = pick; vec4 o = vec4(0); {body}; colour = o + i; }}""",
        "frag",
        **options,
    )


def loads(binary):
    return counts(binary)["Load"] - 1


@pytest.mark.parametrize("declaration", [UNIFORM, UNIFORM.replace("binding = 0", "push_constant")])
@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("o = value * value", 1),
        ("o = value; if (i > 2) o += value; else o *= value", 1),
        ("o = value; for (int n = 0; n < (i & 3); n++) o += value", 1),
        ("i &= 3; o = table[i] + table[i] + table[1]", 2),
        ("if (i > 2) o = value; o += value", 2),
        ("if (i > 2) o = value; else o = -value", 2),
        ("if (i > 2) o = value * value; else o = value + value", 2),
    ],
)
def test_a_load_gives_way_to_one_that_always_runs_first(session, declaration, body, left):
    before = fragment(declaration, body)
    shared = after(before, SHARE)
    assert loads(shared) == left
    assert compare(before, shared, session).outcome == "identical"


def test_a_guarded_load_stays_behind_its_branch():
    shared = after(
        fragment(UNIFORM, "if (i < 8) o = table[i] + value; if (i < 4) o += table[i] * value"), SHARE
    )
    (function,) = Module(shared).functions
    per_block = [sum(inst.op == Op.Load for inst in block.insts) for block in function.blocks]
    assert per_block == [1, 2, 0, 2, 0]


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.1"], ids=["BufferBlock", "StorageBuffer"])
@pytest.mark.parametrize("qualifier", ["", "readonly", "volatile readonly"])
def test_a_storage_buffer_is_never_shared(env, qualifier):
    before = fragment(
        f"layout(binding = 0) {qualifier} buffer B {{ vec4 value; }};", "o = value * value", env=env
    )
    assert after(before, SHARE) == before


@pytest.mark.parametrize("where", ["member", "variable", "access"])
def test_a_volatile_uniform_is_never_shared(where):
    module = Module(fragment(UNIFORM, "o = value * value"))
    for inst in list(module.annotations):
        if where == "member" and inst.op == Op.MemberDecorate and inst.args[1] == 0:
            module.annotations.append(Inst(inst.op, 0, 0, [*inst.args[:2], Decoration.Volatile]))
        if where == "variable" and inst.op == Op.Decorate and inst.args[1] == Decoration.Binding:
            module.annotations.append(Inst(inst.op, 0, 0, [inst.args[0], Decoration.Volatile]))
    for inst in module.code():
        if where == "access" and inst.op == Op.Load:
            inst.args.append(MemoryAccess.Volatile)
    assert loads(after(module.encode(), SHARE)) == 2


def test_texels_are_never_shared():
    before = fragment(
        "layout(binding = 0, rgba8) uniform image2D image;",
        "o = imageLoad(image, ivec2(0)); imageStore(image, ivec2(i), o * 2); o += imageLoad(image, ivec2(0))",
    )
    shared = after(before, SHARE)
    assert (loads(before), loads(shared), counts(shared)["ImageRead"]) == (3, 1, 2)


@pytest.mark.parametrize(
    ("declaration", "handle", "left"),
    [
        ("layout(binding = 0) uniform sampler2D map;", "map", 2),
        ("layout(binding = 0) uniform sampler2D maps[4];", "maps[2]", 2),
        (
            "layout(binding = 0) uniform texture2D t; layout(binding = 1) uniform sampler s;",
            "sampler2D(t, s)",
            4,
        ),
    ],
)
def test_images_and_samplers_are_shared_only_within_a_block(declaration, handle, left):
    twice = f"o += textureLod({handle}, o.xy, 0); o += textureLod({handle}, o.zw, 0);"
    before = fragment(declaration, f"{twice} if (i > 0) {{ {twice} }}")
    shared = after(before, SHARE)
    assert (loads(before), loads(shared)) == (2 * left, left)
    assert handles_stay_in_their_blocks(shared)
    assert handles_stay_in_their_blocks(run_recipe(before, Recipe()).binary)


def test_an_image_is_not_shared_across_a_call_that_may_be_inlined():
    before = glsl(
        """layout(binding = 0, rgba8) uniform image2D image; layout(location = 0) out vec4 o;
        void bend() { if (o.x > 0) o = o.yzwx; }
        void main() { o = imageLoad(image, ivec2(0)); bend(); o += imageLoad(image, ivec2(1)); }""",
        "frag",
    )
    assert handles_stay_in_their_blocks(stock(after(before, SHARE), "inline-entry-points-exhaustive"))


@pytest.mark.parametrize("passes", [(SHARE,), (*DEFAULT_PASSES, "algebraic-inexact", "fuse-multiply-add")])
def test_nonuniform_stays_on_each_access(passes):
    before = fragment(
        """#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D maps[];
        layout(binding = 1) buffer B { vec4 v; } buffers[];
        layout(binding = 2) uniform U { vec4 v; } blocks[];""",
        """o = blocks[i].v + textureLod(maps[i], o.xy, 0);
        o += blocks[nonuniformEXT(i + 0)].v + buffers[nonuniformEXT(i)].v;
        o += textureLod(maps[nonuniformEXT(i)], o.xy, 0)""",
        env="vulkan1.2",
    )
    was, now = (
        decorated(binary, Decoration.NonUniform)
        for binary in (before, run_recipe(before, Recipe(passes=passes)).binary)
    )
    assert now["AccessChain"] == was["AccessChain"] == 3
    assert now["Load"] == was["Load"]
