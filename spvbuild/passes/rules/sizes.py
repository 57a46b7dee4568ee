"""Works out the type of every part of a rule, and rejects a rule that could build an invalid instruction."""

from spvbuild.passes.rules.operations import OPERATIONS
from spvbuild.passes.rules.syntax import Node, Rule, Term
from spvbuild.spirv.numbers import BOOLEAN, FLOAT, INTEGER, SIZES

_KINDS = {FLOAT: "a float", INTEGER: "an integer", BOOLEAN: "a boolean"}
_LITERAL_KINDS = {bool: BOOLEAN, int: INTEGER, float: FLOAT}
_ASPECTS = ("kind", "size", "number of lanes")


def infer_types(rule: Rule) -> None:
    """Sets each node's `type`. Raises ValueError."""
    variables: dict[str, tuple[Term, ...]] = {}
    _infer(rule.pattern, variables)
    for node in rule.pattern.nodes():
        for term in node.type:
            _root(term).matched = True
    _infer(rule.replacement, variables)
    _unify(rule.pattern.type, rule.replacement.type, "the replacement")
    for node in (*rule.pattern.nodes(), *rule.replacement.nodes()):
        node.type = kind, size, lanes = tuple(map(_root, node.type))
        if not node.args and not size.matched and size.value is None:
            size.value = 32  # a shift's count, whose size makes no difference
        for aspect, term in zip(_ASPECTS, (kind, size, lanes), strict=True):
            if term.value is None and not term.matched:
                hint = f"; write {node.name}@32" if term is size else ""
                raise ValueError(f"nothing decides the {aspect} of '{node.name}'{hint}")
        if isinstance(kind.value, str) and size.value and size.value not in SIZES[kind.value]:
            raise ValueError(f"'{node.name}' is {_KINDS[kind.value]}, which cannot have {size.value} bits")


def _root(term: Term) -> Term:
    while term.link:
        term = term.link
    return term


def _infer(node: Node, variables: dict[str, tuple[Term, ...]]) -> None:
    kind = _LITERAL_KINDS.get(type(node.literal))
    node.type = (Term(kind), Term(1 if kind == BOOLEAN else None), Term())
    if node.is_variable:
        node.type = variables.setdefault(node.name, node.type)
    elif node.args:
        shared = {key: Term() for key in ("t", "s", "", "m", "lanes")}
        *operands, node.type = (
            _signature_type(word, shared) for word in OPERATIONS[node.name].signature.rstrip(" =").split()
        )
        for arg, wanted in zip(node.args, operands, strict=True):
            _infer(arg, variables)
            _unify(wanted, arg.type, f"'{arg.name}' in {node.name}")
    if node.size:
        _unify((Term(), Term(node.size), Term()), node.type, f"'{node.name}'")


def _signature_type(word: str, shared: dict[str, Term]) -> tuple[Term, ...]:
    size, _, lanes = word[1:].partition("x")
    if word[0] == BOOLEAN:
        size = "1"
    return (
        shared.get(word[0]) or Term(word[0].replace("u", INTEGER)),
        shared.get(size) or Term(int(size)),
        Term(int(lanes)) if lanes else shared["lanes"],
    )


def _unify(wanted: tuple[Term, ...], found: tuple[Term, ...], what: str) -> None:
    for aspect, first, second in zip(_ASPECTS, map(_root, wanted), map(_root, found), strict=True):
        if first is second:
            continue
        if first.value is None and not first.matched:
            first.link = second
        elif second.value is None and not second.matched:
            second.link = first
        elif first.value is None or second.value is None:
            raise ValueError(f"{what} needs a {aspect} that the pattern does not ensure")
        elif isinstance(first.value, str) and first.value != second.value:
            raise ValueError(f"{what} is {_KINDS[str(second.value)]}, but must be {_KINDS[first.value]}")
        elif first.value != second.value:
            raise ValueError(f"{what} has a {aspect} of {second.value}, but must have {first.value}")
