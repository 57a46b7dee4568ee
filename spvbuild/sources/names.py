"""Names for files that hold on any machine."""

import os
import re

_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a byte of a name that is not UTF-8


def relative_name(path: str, root: str) -> str:
    """How a file is named in keys, manifests and debug info: from the project, with forward slashes."""
    path = os.path.normpath(path)
    if path.startswith(root) and path[len(root) : len(root) + 1] == os.sep:
        name = path[len(root) + 1 :]
    elif os.path.splitdrive(path)[0].lower() == os.path.splitdrive(root)[0].lower():
        name = os.path.relpath(path, root)
    else:
        name = path
    return name.replace(os.sep, "/")


def as_utf8(name: str) -> str:
    """Compilers and SPIR-V strings take only UTF-8."""
    return _STRAY_BYTE.sub(lambda match: f"%{ord(match[0]) & 0xFF:02X}", name)


def display_path(path: str) -> str:
    """How a file is named in messages, so that an editor started here can open it."""
    try:
        name = relative_name(path, os.getcwd())
    except FileNotFoundError:  # the current folder was removed under a watcher
        return os.path.normpath(path)
    return os.path.normpath(path) if name.startswith("../../") else name
