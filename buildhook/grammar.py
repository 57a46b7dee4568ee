"""Turns the SPIR-V grammar into a Python module that imports in about a millisecond."""

import json
import keyword
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ID_KINDS = {"IdRef", "IdScope", "IdMemorySemantics"}


def _identifier(kind: str, name: str) -> str:
    if name[0].isdigit():
        return kind + name
    return name + "_" if keyword.iskeyword(name) else name


def _operands(operands: list[dict[str, Any]]) -> tuple[tuple[str, str], ...]:
    return tuple(
        ("Id" if operand["kind"] in _ID_KINDS else operand["kind"], operand.get("quantifier", ""))
        for operand in operands
        if operand["kind"] not in ("IdResultType", "IdResult")
    )


def _number(value: int | str) -> int:
    return int(value, 0) if isinstance(value, str) else value


def _constants(kind: str, members: list[tuple[list[str], int]]) -> Iterator[str]:
    # Plain ints: comparing or hashing an IntEnum costs several times as much.
    yield f"class {kind}:"
    for names, value in members:
        yield from (f"    {_identifier(kind, name)}: Final = {value}" for name in names)


def _lines(core: dict[str, Any], glsl: dict[str, Any]) -> Iterator[str]:
    instructions = core["instructions"]
    kinds = [kind for kind in core["operand_kinds"] if "enumerants" in kind]
    enums = {
        "Op": [
            ([name[2:] for name in [i["opname"], *i.get("aliases", [])]], i["opcode"]) for i in instructions
        ],
        "Glsl": [([i["opname"]], i["opcode"]) for i in glsl["instructions"]],
    }
    for kind in kinds:
        enums[kind["kind"]] = [
            ([member["enumerant"], *member.get("aliases", [])], _number(member["value"]))
            for member in kind["enumerants"]
        ]
    yield '"""Generated from the SPIR-V grammar; see buildhook/grammar.py."""'
    yield "from typing import Final"
    for name, members in enums.items():
        yield from _constants(name, members)

    def table(name: str, annotation: str, value: object) -> str:
        return f"{name}: {annotation} = {value!r}"

    def result_words(instruction: dict[str, Any]) -> int:
        return sum(o["kind"] in ("IdResultType", "IdResult") for o in instruction.get("operands", []))

    operands = "tuple[tuple[str, str], ...]"
    names = {kind: {value: names[0] for names, value in members} for kind, members in enums.items()}
    yield table("NAMES", "dict[str, dict[int, str]]", names)
    yield table("CLASSES", "dict[int, str]", {i["opcode"]: i["class"] for i in instructions})
    yield table("RESULT_WORDS", "dict[int, int]", {i["opcode"]: result_words(i) for i in instructions})
    yield table(
        "OPERANDS",
        f"dict[int, {operands}]",
        {i["opcode"]: _operands(i.get("operands", [])) for i in instructions},
    )
    parameters = {
        kind["kind"]: {
            _number(m["value"]): _operands(m["parameters"]) for m in kind["enumerants"] if "parameters" in m
        }
        for kind in kinds
    }
    yield table("PARAMETERS", f"dict[str, dict[int, {operands}]]", {k: v for k, v in parameters.items() if v})
    yield table("BIT_ENUMS", "tuple[str, ...]", tuple(k["kind"] for k in kinds if k["category"] == "BitEnum"))

    # What enables an opcode or enumerant: any one of the listed capabilities or extensions.
    enabled = {
        "Op": {i["opcode"]: i for i in instructions},
        "Glsl": {i["opcode"]: i for i in glsl["instructions"]},
    }
    enabled |= {kind["kind"]: {_number(m["value"]): m for m in kind["enumerants"]} for kind in kinds}
    for field in ("capabilities", "extensions"):
        rules = {
            kind: {value: tuple(member[field]) for value, member in members.items() if member.get(field)}
            for kind, members in enabled.items()
        }
        yield table(field.upper(), "dict[str, dict[int, tuple[str, ...]]]", rules)


def write_grammar(prefix: Path, bundled: Path) -> None:
    folder = next(prefix.glob("**/include/spirv/unified1"))
    core, glsl = (
        json.loads((folder / name).read_bytes())
        for name in ("spirv.core.grammar.json", "extinst.glsl.std.450.grammar.json")
    )
    (bundled / "grammar.py").write_text("\n".join(_lines(core, glsl)) + "\n", encoding="utf-8")
