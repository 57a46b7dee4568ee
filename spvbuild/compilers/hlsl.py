"""HLSL and Slang, through Slang's library or the user's own dxc or slangc."""

import re

from spvbuild.compilers.arguments import DEAD_CODE_PASSES, slang_arguments
from spvbuild.compilers.debug_info import embed_sources
from spvbuild.compilers.installed import CompilerUnavailable, find_compiler, identity
from spvbuild.compilers.messages import NAME_ENTRIES, parse_messages
from spvbuild.compilers.request import Blobs, Options, text_or_error
from spvbuild.diagnostics import Diagnostic, has_errors
from spvbuild.files import Files
from spvbuild.sources.references import reference
from spvbuild.sources.snapshot import Snapshot
from spvbuild.spirv.environments import DEFAULT_ENV
from spvbuild.spirv.module import EntryPoint, Module
from spvbuild.toolchain.optimizer import optimize

_MAIN = re.compile(rb"\bmain\s*\(")


class _Sources:
    """Answers the library's lookups from a snapshot."""

    def __init__(self, snapshot: Snapshot, blobs: Blobs) -> None:
        self._snapshot, self._blobs = snapshot, blobs
        self._missed = False

    def find(self, requested: str, includer: str | None) -> str | None:
        files = self._snapshot.files
        if includer is not None:
            file = files.get(includer.removeprefix("./"))
            found = file.links.get(reference(requested, True)) if file else None
            self._missed = found is None
            return found
        if self._missed:  # its link covered the include folders too
            self._missed = False
            return None
        # An angled include leads to one place, whichever file it is in.
        wanted = reference(requested, False)
        return next((file.links[wanted] for file in files.values() if wanted in file.links), None)

    def read(self, name: str) -> bytes | None:
        name = name.removeprefix("./")
        return text_or_error(name, self._snapshot, self._blobs) if name in self._snapshot.files else None


def _only(entry: EntryPoint, module: Module, options: Options) -> bytes:
    module.entry_points = [inst for inst in module.entry_points if inst.args[1] == entry.function]
    module.execution_modes = [inst for inst in module.execution_modes if inst.args[0] == entry.function]
    return optimize(module.encode(), options.env or DEFAULT_ENV, DEAD_CODE_PASSES, preserve=False)


def compile_source(
    options: Options, snapshot: Snapshot, blobs: Blobs, program: str
) -> tuple[bytes, list[Diagnostic]]:
    compiler = find_compiler(options.language, program, Files())
    assert compiler
    if identity(compiler) != options.compiler:
        raise CompilerUnavailable(f"{compiler.path} is not the compiler that this build started with")
    texts = (blobs[file.digest] for file in snapshot.files.values())
    if options.stage and not options.entry and any(map(_MAIN.search, texts)):
        options = options._replace(entry="main")
    if compiler.kind == "library":
        from spvbuild.toolchain.slang import compile_slang

        arguments = slang_arguments(options, snapshot.name)
        binary, log = compile_slang(compiler.path, arguments, _Sources(snapshot, blobs))
    else:
        from spvbuild.compilers.program import run_program

        binary, log = run_program(compiler, options, snapshot, blobs)
    diagnostics = parse_messages(log, snapshot, failed=not binary)
    if has_errors(diagnostics):
        return b"", diagnostics
    module = Module(binary)
    entries = module.entries()
    if options.entry and compiler.kind == "dxc":  # for a library profile it gives them all
        entries = [entry for entry in entries if entry.name == options.entry]
    if not entries:
        problem = f"no entry point {options.entry}".strip() + " has a [shader(...)] attribute"
        return b"", [Diagnostic("error", problem, help=NAME_ENTRIES)]
    for entry in entries:
        if options.stage not in ("", entry.stage):
            problem = f"the stage is {options.stage}, but {entry.name} is a {entry.stage} shader"
            return b"", [Diagnostic("error", problem, help=NAME_ENTRIES)]
    if len(entries) < len(module.entries()):
        binary = _only(entries[0], module, options)
    return embed_sources(binary, snapshot, blobs) if options.debug else binary, diagnostics
