"""Looks up and adds a module's types, constants, capabilities, extensions and imports."""

from spvbuild._bundled.grammar import Op
from spvbuild.spirv.binary import decode_string, encode_string
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module


class Declarations:
    """Stays right as long as globals are added only through it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.by_id = {inst.id: inst for inst in module.globals if inst.id}
        self._by_content: dict[tuple[int, ...], int] | None = None

    def declare(self, op: int, type: int, *args: int) -> int:
        """The id of an equal type or constant, added if there is none.

        Not for structs, arrays or specialization constants: their decorations tell equal ones apart.
        """
        if self._by_content is None:
            self._by_content = {(i.op, i.type, *i.args): i.id for i in reversed(self.module.globals)}
        id = self._by_content.get((op, type, *args))
        if id is None:
            id = self._by_content[op, type, *args] = self.module.new_id()
            self.by_id[id] = Inst(op, type, id, list(args))
            self.module.globals.append(self.by_id[id])
        return id


def require_capability(module: Module, capability: int) -> None:
    if all(inst.args[0] != capability for inst in module.capabilities):
        module.capabilities.append(Inst(Op.Capability, 0, 0, [capability]))


def require_extension(module: Module, name: str) -> None:
    if name not in module.extension_names():
        module.extensions.append(Inst(Op.Extension, 0, 0, encode_string(name)))


def find_import(module: Module, name: str) -> int:
    """The id of an extended instruction set, or 0."""
    return next((inst.id for inst in module.imports if decode_string(inst.args) == name), 0)


def require_import(module: Module, name: str) -> int:
    id = find_import(module, name)
    if not id:
        id = module.new_id()
        module.imports.append(Inst(Op.ExtInstImport, 0, id, encode_string(name)))
    return id
