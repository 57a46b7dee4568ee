"""Makefile-style dependency files, as ninja, CMake and make read them."""

import re
from collections.abc import Iterable

from spvbuild.errors import UsageError


def _escape(path: str) -> str:
    if "\n" in path or "\r" in path:
        raise UsageError(f"{path!r} holds a line break, which a depfile cannot express")
    # Backslashes are doubled only before a space; the colon of a drive letter stays as it is.
    path = re.sub(r"(\\*)([ \t])", r"\1\1\\\2", path)
    return re.sub(r"#|:(?!/)", r"\\\g<0>", path).replace("$", "$$")


def depfile(output: str, inputs: Iterable[str]) -> bytes:
    text = " \\\n  ".join([f"{_escape(output)}:", *map(_escape, inputs)]) + "\n"
    return text.encode("utf-8", "surrogateescape")
