"""Every built-in rule, at every size: its sides agree on edge values, and the pass builds valid code from it."""

import math
import random
from itertools import product

import pytest

from spvbuild._bundled.grammar import Capability, Op
from spvbuild.passes.rules.formulas import is_constant
from spvbuild.passes.rules.operations import OPERATIONS
from spvbuild.passes.rules.rewriter import Rewriter
from spvbuild.passes.rules.table import Table, builtin_table
from spvbuild.spirv.declarations import Declarations, require_capability, require_import
from spvbuild.spirv.editing import GLSL, Editor
from spvbuild.spirv.instruction import Block, Function, Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.numbers import Numbers, float_to_bits
from spvbuild.toolchain.validator import validate
from support.evaluation import Undefined, edge_values, evaluate, leaf_values, typings
from support.shaders import glsl

ENTRIES = builtin_table(True).entries
SAMPLES = 700  # of each rule at each size; two variables are covered in full


def ordinary_values(kind, bits):
    return {"f": [0.5, 1.25, 3.0], "i": [0, 1, 100], "b": [0, 1]}[kind]


def assignments(rule, shapes, values_of, constant):
    """Every choice of values for the rule's constants, or for its other variables."""
    variables = {node.name: shapes[node] for node in rule.pattern.nodes() if node.is_variable}
    choices = {}
    for name, shape in variables.items():
        if is_constant(name) == constant:
            values = values_of(shape.kind, shape.bits)
            if shape.lanes > 1 and not constant:
                values = list(zip(*((values * 4)[lane:] for lane in range(shape.lanes)), strict=False))
            choices[name] = values
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def applicable(rule, shapes, values_of):
    for constants in assignments(rule, shapes, values_of, constant=True):
        leaves = leaf_values(rule, shapes, constants)
        if leaves is not None:
            yield constants, leaves


def results(rule, values_of):
    """Both sides, wherever the left one is defined."""
    for shapes in typings(rule):
        constants = list(applicable(rule, shapes, values_of))
        others = assignments(rule, shapes, values_of, constant=False)
        total = len(constants) * len(others)
        for index in random.Random(0).sample(range(total), min(total, SAMPLES)):
            fixed, leaves = constants[index // len(others)]
            variables = fixed | others[index % len(others)]
            try:
                left = evaluate(rule.pattern, shapes, leaves, variables)
            except Undefined:
                continue
            try:
                yield variables, left, evaluate(rule.replacement, shapes, leaves, variables)
            except Undefined:
                yield variables, left, "undefined"


def counterexamples(rule):
    found = list(results(rule, edge_values))
    assert found
    return [case for case in found if repr(case[1]) != repr(case[2])]  # repr tells -0.0 from 0.0


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.text)
def test_both_sides_agree(entry):
    rule = entry.rule()
    assert sum(bool(node.args) for node in rule.replacement.nodes()) <= 1
    if rule.exact:
        assert not counterexamples(rule)
    else:
        found = list(results(rule, ordinary_values))
        assert found
        assert all(math.isclose(left, right, rel_tol=4e-3) for _, left, right in found)


@pytest.mark.parametrize(
    "text",
    [
        "fadd(a, 0.0) -> a",
        "fmul(a, 0.0) -> 0.0",
        "flt(0.0, fabs(a)) -> fne(a, 0.0)",
        "not(flt(a, b)) -> fge(a, b)",
        "f2u@32(u2f@32(a@32)) -> a",
        "idiv(a, C) -> ishr(a, [log2(C)]) if pow2(C)",
        "ishl(ishl(a, C), D) -> ishl(a, [C + D])",
        "pack_snorm_4x8(unpack_snorm_4x8(a)) -> a",
    ],
)
def test_a_plausible_but_wrong_rule_is_caught(text):
    assert counterexamples(Table("wrong.rules", text, inexact=False).entries[0].rule())


class Patterns:
    """A module with a function for each pattern added. Its parameters are the pattern's variables."""

    def __init__(self, empty):
        self.module = Module(empty)
        for name in ("Float16", "Float64", "Int8", "Int16", "Int64"):
            require_capability(self.module, getattr(Capability, name))
        self.declarations = Declarations(self.module)
        self.numbers = Numbers(self.declarations)

    def add(self, rule, shapes, constants, leaves, sign):
        new_id, parameters, body, built = self.module.new_id, {}, [], {}
        # Division and selects force their operands' signedness, so the whole of such a pattern has one.
        signatures = [OPERATIONS[node.name].signature for node in rule.pattern.nodes() if node.args]
        unsigned = any("u" in signature for signature in signatures)
        uniform = unsigned or any("=" in signature for signature in signatures)

        def build(node):
            signed = not unsigned and (sign if node.args or uniform else not sign)
            shape = shapes[node]._replace(signed=signed and shapes[node].kind == "i")
            type = self.numbers.type(shape)
            if node.args:
                code, args = OPERATIONS[node.name].code, list(map(build, node.args))
                if code < 0:
                    code, args = Op.ExtInst, [require_import(self.module, GLSL), -code, *args]
                body.append(Inst(code, type, new_id(), args))
                return body[-1].id
            if node in leaves or node.name in constants:
                value = leaves[node] if node in leaves else constants[node.name]
                value = value[0] if isinstance(value, tuple) else value
                return self.numbers.constant(
                    shape, float_to_bits(value, shape.bits) if shape.kind == "f" else value
                )
            if node.name not in built:
                built[node.name] = new_id()
                parameters[built[node.name]] = type
            return built[node.name]

        result, type = build(rule.pattern), body[-1].type
        signature = self.declarations.declare(Op.TypeFunction, 0, type, *parameters.values())
        head = [Inst(Op.Function, type, new_id(), [0, signature])]
        head += [Inst(Op.FunctionParameter, type, id, []) for id, type in parameters.items()]
        block = Block([Inst(Op.Label, 0, new_id(), []), *body, Inst(Op.ReturnValue, 0, 0, [result])])
        self.module.functions.append(Function(head, [block], [Inst(Op.FunctionEnd, 0, 0, [])]))


def bodies(module):
    return [repr(function.blocks[0].insts) for function in module.functions[1:]]


@pytest.mark.parametrize(("lanes", "sign"), [(1, False), (3, True)])
def test_every_rule_applies_and_gives_valid_code(lanes, sign):
    empty = glsl("void main() {}")
    for entry in ENTRIES:
        rule, patterns = entry.rule(), Patterns(empty)
        for shapes in typings(rule, lanes):
            for constants, leaves in applicable(rule, shapes, edge_values):
                patterns.add(rule, shapes, constants, leaves, sign)
                break
        module, before = patterns.module, bodies(patterns.module)
        editor, table = Editor(module), Table("one.rules", entry.text, inexact=True)
        editor.walk(dict.fromkeys(table.opcodes, Rewriter(editor, table).simplify))
        assert editor.finish(), entry.text
        assert not set(before) & set(bodies(module)), entry.text
        validate(module.encode(), "vulkan1.1")


def test_the_table_passes_the_checks_of_a_users_file():
    text = "\n".join(entry.text for entry in ENTRIES)
    assert len(Table("all.rules", text, inexact=True).entries) == len(ENTRIES) > 200
    assert [entry.text for entry in builtin_table(False).entries] == [
        e.text for e in ENTRIES if e.rule().exact
    ]
