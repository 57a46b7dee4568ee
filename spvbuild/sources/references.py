"""Finds the files that a text may ask for.

No preprocessor runs, so an include in a comment or a false `#if` counts too. That costs at most a rebuild.
"""

import re

# As written, with its opening mark: `"common.glsl` or `<lib/math.glsl`.
Reference = str

_GAP = rb"(?:[ \t\v\f]|/\*(?s:.{0,2000}?)\*/)*+"
_INCLUDE = re.compile(rb"#" + _GAP + rb"include" + _GAP + rb'(?:("[^"\n]{1,4096})"|(<[^>\n]{1,4096})>)')


def reference(requested: str, quoted: bool) -> Reference:
    return ('"' if quoted else "<") + requested


def find_references(text: bytes) -> list[Reference]:
    if b"\\\n" in text:
        text = text.replace(b"\\\n", b"")
    if b"include" not in text:
        return []
    return list(dict.fromkeys((quoted or angled).decode() for quoted, angled in _INCLUDE.findall(text)))


def candidates(wanted: Reference, own_folder: str, include: tuple[str, ...]) -> list[tuple[str, str]]:
    """(folder, relative path) to try, in order."""
    folders = (own_folder, *include) if wanted[0] == '"' else include
    return [(folder, wanted[1:].replace("\\", "/")) for folder in folders]
