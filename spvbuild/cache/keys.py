"""Cache keys. Each covers spvbuild's own code and the toolchain, and holds no absolute path."""

import os
from functools import cache

from spvbuild.files import Files, digest
from spvbuild.locations import BUNDLED, PACKAGE

# toolchain.json stands for the libraries; presets reach keys through the settings that they give.
_NOT_CODE = {"__pycache__", "lib", "licenses", "presets"}


@cache
def own_code() -> tuple[str, Files]:
    """The hash of this installation, and the record of its files."""
    files = Files()
    contents = []
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = sorted(set(subfolders) - _NOT_CODE)
        for name in sorted(names):
            if name.endswith((".py", ".json", ".rules", ".h")):
                path = os.path.join(folder, name)
                files.read(path)
                contents.append((path[len(PACKAGE) :].replace(os.sep, "/"), files.contents[path][1]))
    return digest(ascii(contents).encode()), files


def toolchain_digest() -> str:
    return own_code()[1].contents[os.path.join(BUNDLED, "toolchain.json")][1] or ""


def make_key(stage: str, *fields: object) -> str:
    """Fields are strings, numbers and tuples of them; their repr is tagged and delimited."""
    return digest(ascii((own_code()[0], stage, fields)).encode())
