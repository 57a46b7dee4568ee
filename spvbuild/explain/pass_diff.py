"""What one pass did to a module, as a diff of its assembly."""

import difflib
import re
from collections.abc import Iterator, Sequence

from spvbuild.engine.inspection import PassStep, disassemble
from spvbuild.engine.scheduler import Scheduler
from spvbuild.errors import UsageError, suggestion
from spvbuild.passes.catalog import normalize_pass

_RESULT = re.compile(r"^ *(%\S+) = ", re.MULTILINE)
_STRING_OR_ID = re.compile(r'"(?:[^"\\]|\\.)*"|%\d+', re.DOTALL)


def _positions(wanted: str, steps: Sequence[PassStep]) -> list[int]:
    if wanted.isdecimal():
        if len(wanted) > 9 or not 0 < int(wanted) <= len(steps):
            raise UsageError(f"--diff {wanted}: this shader's recipe has {len(steps)} steps")
        return [int(wanted) - 1]
    known = list(dict.fromkeys(name for step in steps for name in step.passes))
    name = wanted if wanted in known else normalize_pass(wanted, skipping=True)
    found = [
        position
        for position, step in enumerate(steps)
        if any(name in (each, each.partition("=")[0]) for each in step.passes)
    ]
    if not found:
        raise UsageError(f"--diff {wanted}: no step of this shader has that name{suggestion(name, known)}")
    return found


def _listings(scheduler: Scheduler, before: bytes, after: bytes) -> list[list[str]]:
    """Both sides name an id alike. On its own, each would lose or renumber names that the pass never touched."""
    texts = [disassemble(scheduler, binary, friendly_names=False) for binary in (before, after)]
    names: dict[str, str] = {}
    for binary, text in zip((before, after), texts, strict=True):
        taken = set(names.values())
        friendly = _RESULT.findall(disassemble(scheduler, binary, friendly_names=True))
        for number, name in zip(_RESULT.findall(text), friendly, strict=True):
            names.setdefault(number, f"{name}.{number[1:]}" if name in taken else name)
    renamed = (_STRING_OR_ID.sub(lambda match: names.get(match[0], match[0]), text) for text in texts)
    return [[line.lstrip() for line in text.splitlines()] for text in renamed]


def _hunks(before: list[str], after: list[str]) -> Iterator[str]:
    functions, current = [], ""
    for line in before:
        current = line.partition(" ")[0] if " = OpFunction " in line else current
        functions.append(current)
    for line in list(difflib.unified_diff(before, after, lineterm=""))[2:]:
        start = re.match(r"@@ -(\d+)", line)
        yield f"{line} {functions[max(int(start[1]) - 1, 0)]}".rstrip() if start else line


def pass_diff(scheduler: Scheduler, compiled: bytes, steps: Sequence[PassStep], wanted: str) -> Iterator[str]:
    """`wanted` is the number of a step, or a pass, each run of which is shown."""
    for position in _positions(wanted, steps):
        before, step = steps[position - 1].binary if position else compiled, steps[position]
        title = f"{step.name} (step {position + 1})"
        if before == step.binary:
            yield f"{title} changed nothing"
        elif lines := list(_hunks(*_listings(scheduler, before, step.binary))):
            yield from (f"--- before {title}", f"+++ after {title}", *lines)
        else:
            yield f"{title} changed only the module's header"
