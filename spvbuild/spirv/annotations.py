"""Decorations and debug names, indexed by id."""

from spvbuild._bundled.grammar import FPFastMathMode, Op
from spvbuild.spirv.binary import decode_string
from spvbuild.spirv.module import Module

DecorationMap = dict[int, list[int]]  # decoration -> its operand words
_NONE: DecorationMap = {}

# An FPFastMathMode with all of these leaves folding free.
ANY_FOLD = (
    FPFastMathMode.NotNaN
    | FPFastMathMode.NotInf
    | FPFastMathMode.NSZ
    | FPFastMathMode.AllowRecip
    | FPFastMathMode.AllowContract
    | FPFastMathMode.AllowReassoc
)


class Decorations:
    """A snapshot, with decoration groups resolved. Do not change the maps that it returns."""

    def __init__(self, module: Module) -> None:
        self.by_id: dict[int, DecorationMap] = {}
        self.by_member: dict[tuple[int, int], DecorationMap] = {}
        for inst in module.annotations:
            op, args = inst.op, inst.args
            if op in (Op.Decorate, Op.DecorateId, Op.DecorateString):
                self.by_id.setdefault(args[0], {})[args[1]] = args[2:]
            elif op in (Op.MemberDecorate, Op.MemberDecorateIdEXT, Op.MemberDecorateString):
                self.by_member.setdefault((args[0], args[1]), {})[args[2]] = args[3:]
            elif op == Op.GroupDecorate:
                for target in args[1:]:
                    self.by_id.setdefault(target, {}).update(self.of(args[0]))
            elif op == Op.GroupMemberDecorate:
                for member in zip(args[1::2], args[2::2], strict=True):
                    self.by_member.setdefault(member, {}).update(self.of(args[0]))

    def of(self, id: int) -> DecorationMap:
        return self.by_id.get(id, _NONE)

    def of_member(self, struct: int, member: int) -> DecorationMap:
        return self.by_member.get((struct, member), _NONE)


def names(module: Module) -> dict[int, str]:
    return {inst.args[0]: decode_string(inst.args, 1) for inst in module.debug if inst.op == Op.Name}


def member_names(module: Module) -> dict[tuple[int, int], str]:
    return {
        (inst.args[0], inst.args[1]): decode_string(inst.args, 2)
        for inst in module.debug
        if inst.op == Op.MemberName
    }
