"""Copies global declarations from one module into another."""

from spvbuild._bundled.grammar import CLASSES, Op
from spvbuild.spirv.annotations import Decorations
from spvbuild.spirv.declarations import Declarations
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import id_positions, used_ids

# Equal ones may be declared twice, and decorations tell them apart. Other types must be unique.
_DISTINCT_TYPES = (Op.TypeStruct, Op.TypeArray, Op.TypeRuntimeArray, Op.TypePointer)
_SHARED = {op for op, kind in CLASSES.items() if kind == "Type-Declaration" and op not in _DISTINCT_TYPES}
_SHARED |= {Op.Constant, Op.ConstantTrue, Op.ConstantFalse}
_MEMBER_NOTES = (Op.MemberDecorate, Op.MemberDecorateString, Op.MemberDecorateIdEXT)
_NOTES = (Op.Decorate, Op.DecorateString, Op.DecorateId, *_MEMBER_NOTES)


def graft(source: Module, target: Module, ids: list[int], counterpart: dict[int, int]) -> dict[int, int]:
    """Copies `ids` with their types, names and decorations.

    `counterpart` maps the source's ids to those that the target already has; the result adds the copies.
    """
    by_id = {inst.id: inst for inst in source.globals if inst.id}
    needed: set[int] = set()
    pending = list(ids)
    while pending:
        id = pending.pop()
        if id in by_id and id not in needed and id not in counterpart:
            needed.add(id)
            pending += (by_id[id].type, *used_ids(by_id[id], source))

    mapping = {0: 0, **counterpart}

    def copy(inst: Inst) -> Inst:
        args = inst.args.copy()
        for position in id_positions(inst, source):
            args[position] = mapping[args[position]]
        return Inst(inst.op, mapping[inst.type], mapping.get(inst.id, 0), args)

    declarations = Declarations(target)
    copied = set()
    for inst in source.globals:
        id = inst.args[0] if inst.op == Op.TypeForwardPointer else inst.id
        if id not in needed:
            continue
        if inst.id and inst.op in _SHARED:
            mapping[id] = declarations.declare(inst.op, mapping[inst.type], *copy(inst).args)
        else:
            if id not in mapping:
                mapping[id] = target.new_id()
            copied.add(id)
            target.globals.append(copy(inst))

    for inst in source.annotations:
        if inst.op in _NOTES and inst.args[0] in copied:
            if all(id in mapping for id in used_ids(inst, source)):
                target.annotations.append(copy(inst))
        elif inst.op == Op.GroupDecorate:
            for decoration, words in Decorations(source).of(inst.args[0]).items():
                for id in sorted(copied.intersection(inst.args[1:])):
                    target.annotations.append(Inst(Op.Decorate, 0, 0, [mapping[id], decoration, *words]))
    names = [
        copy(inst) for inst in source.debug if inst.op in (Op.Name, Op.MemberName) and inst.args[0] in copied
    ]
    end = sum(inst.op != Op.ModuleProcessed for inst in target.debug)  # these come after all names
    target.debug[end:end] = names
    return mapping
