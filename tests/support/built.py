"""Built shaders for the tests of derived outputs, and a way to compile the C that reads them."""

import subprocess

from spvbuild.files import digest
from spvbuild.outputs.shader import BuiltShader
from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import reflect
from support.tools import TOOLS

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
ZSTD = ["-isystem", TOOLS / "include", TOOLS / "lib" / "libzstd.so", f"-Wl,-rpath,{TOOLS / 'lib'}"]


def built(binary, source, path=None, defines=None, stage=None, entry="main"):
    defines = {name: str(value) for name, value in (defines or {}).items()}
    path = path or ".".join([source, *(f"{name}{value}" for name, value in defines.items()), "spv"])
    stage = stage or source.rpartition(".")[2]
    return BuiltShader(
        path, source, stage, entry, defines, digest(binary), lambda: binary, lambda: reflect(Module(binary))
    )


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True)
    assert done.returncode == 0, (done.stdout[-2000:] + done.stderr).decode(errors="replace")
    return done.stdout
