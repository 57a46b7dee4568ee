"""One message about a shader: where, what, and the way out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]


class Diagnostic(NamedTuple):
    """Flat, so that it crosses processes and the cache as a JSON list."""

    severity: Severity
    message: str
    file: str = ""  # empty means the shader's own source
    line: int = 0
    rule: str = ""  # the feature, limit or check at fault
    vuid: str = ""
    help: str = ""

    def format(self, context: str = "") -> str:
        """`context` names the targets and variants that the message holds for."""
        context = f" [{context}]" if context else ""
        # Editors match `file:line: error:`, so with a line the context moves to the end.
        if self.line:
            first, newline, rest = self.message.partition("\n")
            lines = [f"{self.file}:{self.line}: {self.severity}: {first}{context}{newline}{rest}"]
        else:
            lines = [f"{self.file or 'spvbuild'}{context}: {self.severity}: {self.message}"]
        if self.rule or self.vuid:
            lines.append("  " + ", ".join(filter(None, (self.rule, self.vuid))))
        if self.help:
            lines.append(f"  help: {self.help}")
        return "\n".join(lines)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)
