import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvbuild.errors import ShaderError
from spvbuild.passes.algebraic import apply_rule_file
from spvbuild.passes.rules.table import MAX_RULES, Table
from spvbuild.spirv.module import Module
from spvbuild.toolchain.validator import validate
from support.rewriting import counts, ssa


def kernel(expression, type="uint"):
    return ssa(
        f"""#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B {{ {type} x, y, result; }};
        void main() {{ {type} a = x, b = y; result = {type}({expression}); }}"""
    )


def applied(text, binary, inexact=False):
    module = Module(binary)
    apply_rule_file(module, "mine.rules", text, inexact)
    validate(module.encode(), "vulkan1.1")
    return module.encode()


@pytest.mark.parametrize(
    ("rule", "expression", "type", "matches"),
    [
        ("imul(a, 2) -> iadd(a, a)", "a * 2", "uint", True),
        ("imul(a, 2) -> iadd(a, a)", "2 * a", "int64_t", True),
        ("imul(a, 2) -> iadd(a, a)", "a * ivec3(2)", "ivec3", True),
        ("imul(a, 2) -> iadd(a, a)", "a * ivec3(2, 2, 3)", "ivec3", False),
        ("imul(a, 2) -> iadd(a, a)", "a * 3", "uint", False),
        ("imul(a@32, 2) -> iadd(a, a)", "a * 2", "int", True),
        ("imul(a@32, 2) -> iadd(a, a)", "a * 2", "int64_t", False),
        ("isub(a, 2) -> iadd(a, -2)", "2 - a", "int", False),
        ("ilt(a, 1) -> ige(0, a)", "1 > a", "int", True),
        ("iadd(a, a) -> ishl(a, 1)", "a + b", "uint", False),
        ("imul(a, C) -> ishl(a, [log2(C)]) if pow2(C)", "a * 64", "uint", True),
        ("imul(a, C) -> ishl(a, [log2(C)]) if pow2(C)", "a * 65", "uint", False),
        ("imul(a, C) -> ishl(a, [log2(C)]) if pow2(C)", "a * b", "uint", False),
        ("imul(a, C) -> iadd(a, [1 // (C - 3)])", "a * 3", "uint", False),
        ("imul(a, 3) -> iadd(ishl(a, 1), a)", "a * 3", "int", True),
        ("fneg(a@32) -> f2f(fneg(f2f@64(a)))", "-a", "float", False),  # the module has no doubles
        ("~ fmul(a, 2.0) -> fadd(a, a)", "a * 2", "float", False),
    ],
)
def test_what_a_rule_matches(rule, expression, type, matches):
    before = kernel(expression, type)
    assert (applied(rule, before) != before) == matches


def test_a_file_from_windows_reads_the_same():
    before, rule = kernel("a * 2.0", "float"), "~ fmul(a, 2.0) -> fadd(a, a)"
    messy = f"\ufeff# côté\r\n# old\r\t{rule}  # why\r\n"
    assert applied(messy, before, inexact=True) == applied(rule, before, inexact=True) != before


def test_rules_that_undo_each_other_stop():
    result = applied("imul(a, 2) -> iadd(a, a)\niadd(a, a) -> imul(a, 2)", kernel("a * 2"))
    assert counts(result)["IMul"] + counts(result)["IAdd"] == 1


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("fadd(a@32, b@16) -> a", "'b' in fadd has a size of 16, but must have 32"),
        ("f2i(i2f(a)) -> a", "the replacement needs a size that the pattern does not ensure"),
        ("fneg(a) -> i2f(f2i(a))", "nothing decides the size of 'f2i'; write f2i@32"),
        ("fneg(a@8) -> a", "cannot have 8 bits"),
        ("fneg(a@24) -> a", "expected a size of 8, 16, 32 or 64"),
        ("fadd(a, 0) -> a", "'0' in fadd is an integer, but must be a float"),
        ("flt(a, b) -> a", "the replacement is a float, but must be a boolean"),
        ("fadd(a) -> a", "fadd takes 2 operands, not 1"),
        ("fabz(a) -> a", "unknown operation 'fabz'.*fabs"),
        ("fabs(a) -> b", "'b' is not in the pattern"),
        ("a -> a", "a pattern must be an operation"),
        ("fabs(a)", "expected '->', but the rule ends"),
        ("iadd(a, b) -> a if b == 0", "'b' is not a constant"),
        ("iadd(a, C) -> a if C.real", "unexpected '.'"),
        ("iadd(a, C) -> [C ** C]", r"unexpected '\*'"),
        ("ineg(" * 13 + "a" + ")" * 13 + " -> a", "at most 12 operations"),
        ("ineg(a) -> a if " + "1 + " * 300 + "1", "at most 1000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_found_when_the_table_loads(rule, message):
    with pytest.raises(ShaderError, match=f"^mine.rules:3: .*{message}"):
        Table("mine.rules", f"# a comment\niadd(a, 0) -> a\n{rule}\n", inexact=False)


def test_a_formula_of_the_wrong_kind_names_its_line():
    with pytest.raises(ShaderError, match=r"mine.rules:1: .*1.5 where an integer is needed"):
        applied("imul(a, C) -> imul(a, [C / 2])", kernel("a * 3"))


def test_too_many_rules_are_refused():
    with pytest.raises(ShaderError, match=f"at most {MAX_RULES} rules"):
        Table("mine.rules", "ineg(a) -> a\n" * (MAX_RULES + 1), inexact=False)


def expressions(leaves):
    def grow(inner):
        unary = st.sampled_from(["ineg", "i2i@64", "u2u@32", "u2f@32", "f2u@32", "b2i", "i2b", "bitcast@32"])
        binary = st.sampled_from(["iadd", "udiv", "ishl", "ult", "umin"])
        return st.builds("{}({})".format, unary, inner) | st.builds("{}({}, {})".format, binary, inner, inner)

    return st.recursive(st.sampled_from(leaves), grow, max_leaves=3)


@given(expressions(["a", "C", "1", "-1", "[C + 1]", "0.5"]), st.sampled_from(["int", "uvec2", "uint64_t"]))
def test_a_rule_that_loads_builds_valid_code(replacement, type):
    try:
        table = Table("mine.rules", f"imul(a, C) -> {replacement}", inexact=False)
    except ShaderError as error:
        assert str(error).startswith("mine.rules:1: ")
    else:
        applied(table.entries[0].text, kernel(f"a * {type}(3)", type))
