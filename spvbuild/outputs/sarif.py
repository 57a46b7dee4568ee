"""Diagnostics as SARIF 2.1.0, which code review tools and editors show beside the source."""

import json
import os
import urllib.parse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from spvbuild import __version__
from spvbuild.diagnostics import Diagnostic

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_BASE = "%SRCROOT%"
_CONTEXTS_SHOWN = 3


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces mark a placeholder and `[text](target)` is a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _location(diagnostic: Diagnostic) -> dict[str, Any]:
    path = Path(os.path.abspath(diagnostic.file))
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(Path.cwd()):
        relative = path.relative_to(Path.cwd()).as_posix()
        artifact = {"uri": urllib.parse.quote(os.fsencode(relative)), "uriBaseId": _BASE}
    # Review tools need a line to attach a finding to, so one about a whole shader goes on the first.
    region = {"startLine": max(diagnostic.line, 1)}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _result(diagnostic: Diagnostic, contexts: Sequence[str]) -> dict[str, Any]:
    text = diagnostic.message
    if contexts:
        more = f" and {len(contexts) - _CONTEXTS_SHOWN} more" if len(contexts) > _CONTEXTS_SHOWN else ""
        text += f"\nin: {', '.join(contexts[:_CONTEXTS_SHOWN])}{more}"
    if diagnostic.help:
        text += f"\nhelp: {diagnostic.help}"
    return {
        "ruleId": diagnostic.rule or "shader",
        "level": diagnostic.severity,
        "message": _message(text),
        "locations": [_location(diagnostic)],
        "properties": {"contexts": list(contexts)} | ({"vuid": diagnostic.vuid} if diagnostic.vuid else {}),
    }


def sarif_log(findings: Iterable[tuple[Diagnostic, Sequence[str]]]) -> bytes:
    """Each finding comes with the jobs that it holds for. One with no file is about the run itself."""
    results, notifications = [], []
    for diagnostic, contexts in findings:
        if diagnostic.file:
            results.append(_result(diagnostic, contexts))
        else:
            notifications.append({"level": diagnostic.severity, "message": _message(diagnostic.message)})
    rules = [{"id": rule} for rule in sorted({result["ruleId"] for result in results})]
    invocation = {
        "executionSuccessful": all(each["level"] != "error" for each in notifications),
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": {"name": "spvbuild", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "originalUriBaseIds": {_BASE: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1).encode()
