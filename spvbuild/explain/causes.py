"""Why an output was made again: how its inputs differ from those of the time before."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any

from spvbuild.engine.history import Build, Inputs, Pairs

_TOOLS = {
    "spvbuild": "spvbuild itself changed",
    "toolchain": "SPIRV-Tools, glslang or shaderc changed",
    "compiler": "the HLSL or Slang compiler changed",
}


def show_setting(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        parts = (" ".join(map(str, each)) if isinstance(each, tuple | list) else str(each) for each in value)
        return ", ".join(parts) or "none"
    return str(value or "none")


def _differing(old: Pairs, new: Pairs) -> Iterator[tuple[str, Any, Any]]:
    before, after = dict(old), dict(new)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield name, before.get(name), after.get(name)


def _files(old: Inputs, new: Inputs) -> Iterator[str]:
    if old.source != new.source:
        yield f"its source is {new.source}, and was {old.source}"
    elif old.content != new.content:
        yield f"{new.source} changed"
    for name, before, after in _differing(old.includes, new.includes):
        state = (
            "is now included" if before is None else "is no longer included" if after is None else "changed"
        )
        yield f"{name} {state}"


def _defines(old: Inputs, new: Inputs) -> Iterator[str]:
    read = dict(old.defines + new.defines)
    for name, before, after in _differing(
        old.defines + old.ignored_defines, new.defines + new.ignored_defines
    ):
        if name not in read:
            continue
        if before is None:
            yield f"define {name}={after} was added"
        elif after is None:
            yield f"define {name} was removed"
        else:
            yield f"define {name} changed from {before} to {after}"


def _passes(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    added: list[str] = []
    removed: list[str] = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            removed += before[start:end]
            added += after[new_start:new_end]
    yield from (f"pass {name} was {'moved' if name in removed else 'added'}" for name in added)
    yield from (f"pass {name} was removed" for name in removed if name not in added)


def _settings(old: Inputs, new: Inputs) -> Iterator[str]:
    for name, before, after in _differing(old.compile_options + old.recipe, new.compile_options + new.recipe):
        if name != "env" and None in (before, after):
            continue  # only one of two versions of spvbuild knows the setting
        if name == "passes":
            yield from _passes(before, after)
        elif name == "skip_passes":
            yield from (f"pass {each} is now skipped" for each in after if each not in before)
            yield from (f"pass {each} is no longer skipped" for each in before if each not in after)
        elif name == "user_files":
            yield from (
                f"the pass file {file} changed" for file, a, b in _differing(before, after) if a and b
            )
        elif name != "legalize":  # it follows from the language
            yield f"{name} changed from {show_setting(before)} to {show_setting(after)}"


def changes(old: Inputs, new: Inputs) -> list[str]:
    if bool(old.content) != bool(new.content):
        return [f"{new.source}, or its compiler, {'is back' if new.content else 'cannot be read'}"]
    tools = [_TOOLS.get(name, f"{name} changed") for name, _, _ in _differing(old.tools, new.tools)]
    return [*_files(old, new), *_defines(old, new), *_settings(old, new), *tools]


def last_build(output: str, builds: Sequence[Build]) -> dict[str, Any]:
    """`builds` are the last that made the output, oldest first."""
    last = builds[-1].records[output]
    before = builds[-2].records[output] if builds[1:] else None
    if before is None:
        causes = ["this is the first build of it on record"]
    elif not (causes := changes(before.inputs, last.inputs)):
        if before.status == "failed":
            causes = ["it had failed before; none of its inputs changed"]
        elif last.status == "failed":
            causes = ["none of its inputs changed, but a device or the output folder did"]
        elif last.status == "built":
            causes = ["none of its inputs changed, but the cache no longer held it"]
        else:
            causes = ["none of its inputs changed; the file was missing or altered, or its devices changed"]
    return {
        "output": output,
        "time": builds[-1].time,
        "front": builds[-1].front,
        "status": last.status,
        "causes": causes,
        "same_bytes": bool(before and last.sha256 and before.sha256 == last.sha256),
    }
