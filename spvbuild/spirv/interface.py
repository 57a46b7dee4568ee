"""What an engine relies on in a module, compared before and after a pass by structure, not by id."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import chain

from spvbuild._bundled.grammar import NAMES, Decoration, Op, StorageClass
from spvbuild.errors import ShaderError
from spvbuild.spirv.annotations import DecorationMap, Decorations, names
from spvbuild.spirv.binary import string_end
from spvbuild.spirv.graft import graft
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import id_positions

Rows = set[tuple[int, ...]]
_INTERNAL = (StorageClass.Private, StorageClass.Function, StorageClass.Workgroup)
_VARIABLES = (Op.Variable, Op.UntypedVariableKHR)
_DECORATIONS = frozenset(
    (
        *(Decoration.DescriptorSet, Decoration.Binding, Decoration.InputAttachmentIndex, Decoration.SpecId),
        *(Decoration.Location, Decoration.Component, Decoration.Index, Decoration.BuiltIn, Decoration.Patch),
        *(Decoration.Flat, Decoration.NoPerspective, Decoration.Centroid, Decoration.Sample),
        *(Decoration.Invariant, Decoration.XfbBuffer, Decoration.XfbStride, Decoration.Stream),
        *(Decoration.Block, Decoration.BufferBlock, Decoration.Offset, Decoration.ArrayStride),
        *(Decoration.MatrixStride, Decoration.RowMajor, Decoration.ColMajor),
        *(Decoration.PerPrimitiveEXT, Decoration.PerVertexKHR),
    )
)


class InterfaceChanged(ShaderError):
    pass


def declaration_rows(module: Module) -> Rows:
    """A snapshot for `surely_unchanged`."""
    rows = {(inst.op, inst.id, inst.type, *inst.args) for inst in chain(module.annotations, module.globals)}
    internal = {inst.id for inst in module.globals if inst.op == Op.Variable and inst.args[0] in _INTERNAL}
    for inst in module.entry_points:
        start = string_end(inst.args, 2)
        rows.add((inst.op, 0, 0, *inst.args[:start], *sorted(set(inst.args[start:]) - internal)))
    return rows


def surely_unchanged(before: Rows, after: Rows) -> bool:
    """The usual case, seen cheaply: ids kept their meaning, and only internal declarations came or went."""
    seen = set()
    for row in before ^ after:
        op, id = row[0], row[1]
        if op == Op.Decorate or op == Op.MemberDecorate:
            if row[4 if op == Op.Decorate else 5] in _DECORATIONS:
                return False
        elif not id or id in seen or (op in _VARIABLES and row[3] not in _INTERNAL):
            return False
        seen.add(id)
    return True


def restore_interface(before: Module, after: Module, *, drop_unused: bool = False) -> bool:
    """Puts back what `after` has lost, and says if there was any. Raises where a part was changed instead."""
    old, new = _Signatures(before), _Signatures(after)
    unclaimed: dict[Hashable, list[int]] = defaultdict(list)
    for inst in new.parts:
        unclaimed[new.of(inst.id)].append(inst.id)
    counterpart: dict[int, int] = {}
    # Among equal parts, one that kept its id is its own counterpart.
    for inst in sorted(old.parts, key=lambda inst: inst.id not in unclaimed[old.of(inst.id)]):
        if equals := unclaimed[old.of(inst.id)]:
            counterpart[inst.id] = equals.pop(equals.index(inst.id) if inst.id in equals else 0)

    lost = [inst.id for inst in old.parts if inst.id not in counterpart]
    newcomers = [id for ids in unclaimed.values() for id in ids]
    if lost and newcomers:
        slots = {new.slot(id) for id in newcomers}
        changed = next((id for id in lost if id in newcomers or old.slot(id) in slots), lost[0])
        raise InterfaceChanged(f"changed {old.describe(changed)}")
    entry_points = {(entry.model, entry.name): n for n, entry in enumerate(after.entries())}
    for entry in before.entries():
        if (entry.model, entry.name) not in entry_points:
            raise InterfaceChanged(f"removed the entry point '{entry.name}'")
    if drop_unused:
        return False

    counterpart = graft(before, after, lost, counterpart) if lost else counterpart
    restored = bool(lost)
    parts, entries = {inst.id for inst in old.parts}, after.entries()
    for entry in before.entries():
        index = entry_points[entry.model, entry.name]
        wanted = [counterpart[id] for id in entry.interface if id in parts]
        unlisted = [id for id in wanted if id not in entries[index].interface]
        after.entry_points[index].args += unlisted
        restored |= bool(unlisted)
    return restored


class _Signatures:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.decorations = Decorations(module)
        self.by_id = {inst.id: inst for inst in module.globals}
        self.parts = [inst for inst in module.globals if self._is_part(inst)]
        self._known: dict[int, Hashable] = {}
        # Only a pointer declared ahead can close a cycle; behind it, its own members are compared.
        self._forward = {inst.args[0] for inst in module.globals if inst.op == Op.TypeForwardPointer}
        self._shallow: dict[int, Hashable] = {}

    def _is_part(self, inst: Inst) -> bool:
        if inst.op in _VARIABLES:
            return inst.args[0] not in _INTERNAL
        found = self.decorations.of(inst.id)
        return Decoration.SpecId in found or Decoration.BuiltIn in found  # the latter is gl_WorkGroupSize

    def of(self, id: int, shallow: bool = False) -> Hashable:
        known = self._shallow if shallow else self._known
        if id not in known:
            known[id] = self._signature(self.by_id[id], shallow)
        return known[id]

    def _signature(self, inst: Inst, shallow: bool) -> Hashable:
        if inst.id in self._forward:
            return Op.TypePointer, None if shallow else self.of(inst.args[1], True)
        if inst.op == Op.TypeArray and Decoration.ArrayStride not in self.decorations.of(inst.id):
            # Legalizing makes one array of an array of arrays of descriptors.
            count, element = 1, inst
            while element.op == Op.TypeArray and self.by_id[element.args[1]].op == Op.Constant:
                count *= self.by_id[element.args[1]].args[0]
                element = self.by_id[element.args[0]]
            if element is not inst:
                return Op.TypeArray, count, self.of(element.id, shallow)
        operands: list[Hashable] = list(inst.args[:1] if inst.op == Op.Variable else inst.args)
        for position in id_positions(inst, self.module):
            if position < len(operands) and inst.args[position] in self.by_id:
                operands[position] = self.of(inst.args[position], shallow)
        if inst.op == Op.TypeStruct:
            operands += (_visible(self.decorations.of_member(inst.id, n)) for n in range(len(inst.args)))
        type = self.of(inst.type, shallow) if inst.type else None
        return inst.op, type, _visible(self.decorations.of(inst.id)), *operands

    def slot(self, id: int) -> Hashable:
        return _visible(self.decorations.of(id))

    def describe(self, id: int) -> str:
        inst, found, known = self.by_id[id], self.decorations.of(id), names(self.module)
        kind, name = "specialization constant", known.get(id)
        if inst.op in _VARIABLES:
            kind = f"{NAMES['StorageClass'].get(inst.args[0], 'interface')} variable"
            name = name or known.get(self.by_id[inst.type].args[-1])
        places = (Decoration.DescriptorSet, Decoration.Binding, Decoration.Location, Decoration.SpecId)
        where = ", ".join(f"{NAMES['Decoration'][key]} {found[key][0]}" for key in places if key in found)
        return f"the {kind}" + (f" '{name}'" if name else "") + (f" ({where})" if where else "")


def _visible(found: DecorationMap) -> Hashable:
    return frozenset((key, *words) for key, words in found.items() if key in _DECORATIONS)
