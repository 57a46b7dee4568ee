"""Runs the user's dxc or slangc on a copy of the snapshot, so that it reads nothing that the key lacks."""

import os
import posixpath
import re
import subprocess
import tempfile
from pathlib import Path

from spvbuild.compilers.arguments import dxc_arguments, slang_arguments
from spvbuild.compilers.debug_info import rename_files
from spvbuild.compilers.installed import Compiler, CompilerUnavailable
from spvbuild.compilers.request import Blobs, Options, text_or_error
from spvbuild.errors import ShaderError
from spvbuild.sources.references import COMPUTED_INCLUDE, IMPORT, INCLUDE, references_of
from spvbuild.sources.snapshot import Snapshot

_PARENT = "_parent_folder_"
_OUTPUT, _DEPFILE = ".spvbuild.spv", ".spvbuild.d"
_UNFOLLOWED = "a macro cannot name an included file; write each #include out, under #if:"
_DEPENDENCY = re.compile(r"(?:\\.|\S)+")


def _place(name: str) -> str:
    """Where a file's copy goes. Nothing leads out of the folder."""
    return "/".join(_PARENT if part == ".." else part.replace(":", "_") for part in name.split("/") if part)


def _redirected(name: str, snapshot: Snapshot, blobs: Blobs) -> bytes:
    """A file's text, with each lookup made to lead where it led in the project. Lines keep their numbers."""
    folder, links = posixpath.dirname(_place(name)), snapshot.files[name].links

    def redirect(match: re.Match[bytes]) -> bytes:
        for wanted in references_of(match):
            if linked := links.get(wanted):
                path = posixpath.relpath(f"/{_place(linked)}", f"/{folder}")
                return match[0] if wanted == f'"{path}' else _with_group(match, f'"{path}"'.encode())
        return match[0]

    text = IMPORT.sub(redirect, INCLUDE.sub(redirect, text_or_error(name, snapshot, blobs)))
    return COMPUTED_INCLUDE.sub(lambda match: _with_group(match, f"#error {_UNFOLLOWED}".encode()), text)


def _with_group(match: re.Match[bytes], replacement: bytes) -> bytes:
    before, after = match.string[match.start() : match.start(1)], match.string[match.end(1) : match.end()]
    return before + replacement + after + b"\n" * match[1].count(b"\n")


def _refuse_other_modules(folder: Path, compiler: Compiler) -> None:
    """A macro can hold an absolute path to import, which only slangc's own list shows."""
    installation = Path(compiler.path).resolve().parents[1]
    for written in _DEPENDENCY.findall((folder / _DEPFILE).read_text("utf-8", "replace"))[1:]:
        path = (folder / re.sub(r"\\(.)", r"\1", written).replace("$$", "$")).resolve()
        is_standard = path.is_relative_to(installation) and "slang-standard-module" in str(path)
        if not path.is_relative_to(folder) and not is_standard:
            raise ShaderError(
                f"slangc read {path}, which no import names outright; a macro cannot name a module"
            )


def run_program(compiler: Compiler, options: Options, snapshot: Snapshot, blobs: Blobs) -> tuple[bytes, str]:
    """The module, empty on failure, and the compiler's messages. Both name files as the snapshot does."""
    source = _place(snapshot.name)
    if compiler.kind == "dxc":
        arguments = [*dxc_arguments(options, source), "-Fo", _OUTPUT]
    else:
        arguments = [*slang_arguments(options, source), "-o", _OUTPUT, "-depfile", _DEPFILE]
    try:
        with tempfile.TemporaryDirectory(prefix="spvbuild-") as temporary:
            folder = Path(temporary).resolve()
            for name in snapshot.files:
                (folder / _place(name)).parent.mkdir(parents=True, exist_ok=True)
                (folder / _place(name)).write_bytes(_redirected(name, snapshot, blobs))
            done = subprocess.run([compiler.path, *arguments], cwd=folder, capture_output=True)
            binary = (folder / _OUTPUT).read_bytes() if done.returncode == 0 else b""
            if binary and compiler.kind == "slangc":
                _refuse_other_modules(folder, compiler)
    except OSError as error:
        raise CompilerUnavailable(f"cannot compile with {compiler.path}: {error}") from None

    def restore(text: str) -> str:
        text = text.replace(f'-I "{Path(compiler.path).resolve().parent}"', '-I "."')  # slangc's own folder
        return (
            text.replace(f"{folder}{os.sep}", "").replace(f"{folder.as_posix()}/", "").replace(_PARENT, "..")
        )

    log = restore((done.stderr + done.stdout).decode("utf-8", "replace"))
    # A crash, a missing library or a full disk says nothing of the shader.
    if done.returncode < 0 or (done.returncode and not re.search(r"[:(]\d+[:)]|error\[E", log)):
        raise CompilerUnavailable(
            f"{compiler.kind} failed with status {done.returncode}: {log.strip()[:2000]}"
        )
    return rename_files(binary, restore) if binary else b"", log
