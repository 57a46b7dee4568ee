"""GLSL, with #include and #pragma once."""

import re

from spvbuild.compilers.messages import conclude
from spvbuild.compilers.request import Blobs, Options, text_of
from spvbuild.diagnostics import Diagnostic, Severity
from spvbuild.errors import ShaderError
from spvbuild.sources.references import reference
from spvbuild.sources.snapshot import Snapshot
from spvbuild.spirv.environments import DEFAULT_ENV
from spvbuild.toolchain.shaderc import Compiled, compile_glsl

# glslang does not know the pragma. An include in its place tells us when the line is really reached,
# and keeps the line numbers.
_PRAGMA_ONCE = re.compile(rb"(?m)^[ \t]*#[ \t]*pragma[ \t]+once\b")
_ONCE = "#pragma once"
_MESSAGE = re.compile(r"(?P<file>.*?)(?::(?P<line>-?\d+))?: (?P<severity>error|warning): (?P<text>.*)")
_COUNTS = re.compile(r"\d+ (errors?|warnings?).* generated\.|.*compilation terminated\s*")


class _Includes:
    def __init__(self, snapshot: Snapshot, blobs: Blobs) -> None:
        self._snapshot, self._blobs = snapshot, blobs
        self._once: set[object] = set()

    def text(self, name: str) -> bytes:
        text = text_of(name, self._snapshot, self._blobs)
        return _PRAGMA_ONCE.sub(f'#include "{_ONCE}"'.encode(), text) if b"once" in text else text

    def _identity(self, name: str) -> object:
        """By content, so that a header reached through a link is still the same header."""
        files = self._snapshot.files
        return files[name].digest, *(linked and files[linked].digest for linked in files[name].links.values())

    def resolve(self, requested: str, quoted: bool, includer: str) -> tuple[str, bytes]:
        if requested == _ONCE:
            self._once.add(self._identity(includer))
            return includer, b"\n"
        name = self._snapshot.files[includer].links.get(reference(requested, quoted))
        if name is None:
            raise ShaderError("file not found; add its folder to `include`")
        return name, b"\n" if self._identity(name) in self._once else self.text(name)


def _run(options: Options, snapshot: Snapshot, blobs: Blobs, *, preprocess_only: bool) -> Compiled:
    includes = _Includes(snapshot, blobs)
    return compile_glsl(
        includes.text(snapshot.name),
        snapshot.name,
        options.stage,
        options.env or DEFAULT_ENV,
        defines=options.defines,
        resolve=includes.resolve,
        entry=options.entry or "main",
        debug=options.debug,
        preprocess_only=preprocess_only,
    )


def _diagnostics(log: str, snapshot: Snapshot) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    for line in log.splitlines():
        if not line.strip() or _COUNTS.fullmatch(line):
            continue
        if match := _MESSAGE.fullmatch(line):
            severity: Severity = "error" if match["severity"] == "error" else "warning"
            text = match["text"].removeprefix("'' : ").strip()
            if "#pragma shader_stage required" in text or "stage could not be determined" in text:
                text = "the file name gives no stage; set `stage`, or add #pragma shader_stage(...)"
            number = max(int(match["line"] or 0), 0)
            file = match["file"] if number or match["file"] in snapshot.files else ""
            found.append(Diagnostic(severity, text, file, number))
        elif found:
            found[-1] = found[-1]._replace(message=f"{found[-1].message}\n{line}"[:2000])
    return found


def preprocess(options: Options, snapshot: Snapshot, blobs: Blobs) -> bytes | None:
    """The text with any warnings, for telling variants apart. None on an error."""
    output, log = _run(options, snapshot, blobs, preprocess_only=True)
    return None if output is None else output + b"\0" + log.encode()


def compile_source(options: Options, snapshot: Snapshot, blobs: Blobs) -> tuple[bytes, list[Diagnostic]]:
    output, log = _run(options, snapshot, blobs, preprocess_only=False)
    return output or b"", conclude(_diagnostics(log, snapshot), log, failed=not output)
