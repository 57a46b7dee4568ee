"""manifest.json: what a target's folder holds. Engines find variants through it."""

import json
from typing import Any, NamedTuple

from spvbuild.errors import UsageError

MANIFEST = "manifest.json"
VERSION = 1
SECTIONS = ("shaders", "files")


class Record(NamedTuple):
    """Kept as encoded text: a manifest of any size is then rewritten by one join."""

    section: str
    sha256: str
    config: str  # the config that wrote the file, relative to the manifest
    line: bytes

    @property
    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self.line)
        return fields


def make_record(section: str, fields: dict[str, Any]) -> Record:
    return Record(section, fields["sha256"], fields["config"], json.dumps(fields).encode())


def encode(records: dict[str, Record]) -> bytes:
    lines: dict[str, list[bytes]] = {section: [] for section in SECTIONS}
    for path in sorted(records):
        lines[records[path].section].append(records[path].line)
    parts = [b'{"version": %d' % VERSION]
    for section in SECTIONS:
        parts += (b',\n"%s": [\n' % section.encode(), b",\n".join(lines[section]), b"\n]")
    return b"".join((*parts, b"}\n"))


def decode(content: bytes, name: str) -> dict[str, Record]:
    """A damaged manifest lists nothing, so nothing is deleted on its word."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(document, dict) or (document and "shaders" not in document):
        raise UsageError(f"{name} was not written by spvbuild; move it, or choose another output folder")
    if isinstance(document.get("version"), int) and document["version"] > VERSION:
        raise UsageError(f"{name} has version {document['version']}; this spvbuild reads up to {VERSION}")
    return {
        fields["path"]: make_record(section, fields)
        for section in SECTIONS
        if isinstance(document.get(section), list)
        for fields in document[section]
        if isinstance(fields, dict)
        and all(isinstance(fields.get(key), str) for key in ("path", "sha256", "config"))
    }
