"""Reads one rule: `[~] pattern -> replacement [if condition]`."""

import re
from types import CodeType
from typing import NamedTuple

from spvbuild.errors import suggestion
from spvbuild.passes.rules.formulas import compile_formula
from spvbuild.passes.rules.operations import OPERATIONS, SHORTHAND, operation_named

MAX_LENGTH = 1000
MAX_OPERATIONS = 12  # on each side; a pattern has up to 2 to that power of operand orders
_TOKEN = re.compile(r"\[[^\]]*\]|->|-?\d(?:[eE][+-]|[\w.])*|\w+|\S", re.ASCII)
_IF = re.compile(r"\bif\b")


class Term:
    """A kind, a size or a number of lanes. `value` is None until something fixes it."""

    __slots__ = ("link", "matched", "value")

    def __init__(self, value: str | int | None = None) -> None:
        self.value = value
        self.link: Term | None = None
        self.matched = False  # whether the shader decides it


class Node:
    """An operation with `args`, a variable, a `literal` or a `formula`."""

    __slots__ = ("args", "formula", "literal", "name", "size", "type")

    def __init__(self, name: str) -> None:
        self.name = name
        self.args: list[Node] = []
        self.size = 0
        self.literal: bool | int | float | None = None
        self.formula: CodeType | None = None
        self.type: tuple[Term, ...] = ()  # kind, size, lanes

    @property
    def is_variable(self) -> bool:
        return not self.args and self.literal is None and self.formula is None

    def nodes(self) -> list["Node"]:
        return [self, *(node for arg in self.args for node in arg.nodes())]


class Rule(NamedTuple):
    pattern: Node
    replacement: Node
    condition: CodeType | None
    exact: bool


def parse_rule(line: str) -> Rule:
    """Raises ValueError. The rule's types are still to be worked out."""
    if len(line) > MAX_LENGTH:
        raise ValueError(f"a rule has at most {MAX_LENGTH} characters")
    body, *condition = _IF.split(line.removeprefix("~"), maxsplit=1)
    parser = _Parser(body)
    pattern = parser.side()
    if not pattern.args:
        raise ValueError("a pattern must be an operation, such as iadd(a, 0)")
    parser.bound = {node.name for node in pattern.nodes() if node.is_variable}
    parser.expect("->")
    replacement = parser.side()
    parser.expect("")
    test = compile_formula(condition[0], parser.bound) if condition else None
    return Rule(pattern, replacement, test, not line.startswith("~"))


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        self._operations = 0
        self.bound: set[str] = set()
        self._sides = 0

    def side(self) -> Node:
        self._operations = 0
        self._sides += 1
        return self._node()

    def expect(self, wanted: str) -> None:
        if not self._take(wanted):
            raise self._unexpected(f"'{wanted}'" if wanted else "the end of the rule")

    def _take(self, token: str) -> bool:
        return self._tokens[-1] == token and self._tokens.pop() == token

    def _unexpected(self, wanted: str) -> ValueError:
        found = self._tokens[-1]
        return ValueError(f"expected {wanted}, but " + (f"found {found!r}" if found else "the rule ends"))

    def _node(self) -> Node:
        token = self._tokens[-1]
        if token.startswith("[") and len(token) > 1:
            if self._sides == 1:
                raise ValueError("a pattern cannot have a [formula]; name a constant and test it with 'if'")
            node = Node(token)
            node.formula = compile_formula(token[1:-1], self.bound)
        elif token in ("true", "false") or token.lstrip("-")[:1].isdigit():
            node = _literal(token)
        elif token.isidentifier() and token.isascii():
            node = Node(token)
        else:
            raise self._unexpected("an operation, a variable or a number")
        self._tokens.pop()
        if self._take("@"):
            if self._tokens[-1] not in ("8", "16", "32", "64"):
                raise self._unexpected("a size of 8, 16, 32 or 64")
            node.size = int(self._tokens.pop())
        if node.is_variable and self._take("("):
            self._operands(node)
        elif node.is_variable and self._sides > 1 and token not in self.bound:
            raise ValueError(f"'{token}' is not in the pattern")
        return node

    def _operands(self, node: Node) -> None:
        written = node.name
        operation = operation_named(written)
        if operation is None:
            raise ValueError(f"unknown operation '{written}'{suggestion(written, [*OPERATIONS, *SHORTHAND])}")
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise ValueError(f"each side of a rule has at most {MAX_OPERATIONS} operations")
        node.args.append(self._node())
        while self._take(","):
            node.args.append(self._node())
        self.expect(")")
        node.name, *implied = SHORTHAND.get(written, (written,))
        wanted = operation.signature.removesuffix(" =").count(" ") - len(implied)
        if len(node.args) != wanted:
            raise ValueError(f"{written} takes {wanted} operand{'s' * (wanted > 1)}, not {len(node.args)}")
        node.args += map(_literal, implied)


def _literal(token: str) -> Node:
    node = Node(token)
    try:
        if token in ("true", "false"):
            node.literal = token == "true"
        else:
            node.literal = int(token, 0) if "x" in token or token.lstrip("-").isdigit() else float(token)
    except ValueError:
        raise ValueError(f"{token!r} is not a number") from None
    return node
