"""What a module may hold, found without decoding its functions. Groups skip the passes that need more."""

from spvbuild._bundled.grammar import LoopControl, Op, StorageClass
from spvbuild.passes import groups
from spvbuild.spirv.module import Module

_BY_OPCODE = {
    Op.FunctionCall: groups.CALLS,
    Op.Kill: groups.KILLS,
    Op.TerminateInvocation: groups.KILLS,
    Op.Branch: groups.BRANCHES,
    Op.BranchConditional: groups.BRANCHES,
    Op.Switch: groups.BRANCHES,
    Op.Variable: groups.LOCALS,
}
_BY_TYPE = {
    **dict.fromkeys((Op.TypeBool, Op.TypeInt, Op.TypeFloat), groups.DECLINED),
    **dict.fromkeys((Op.TypeStruct, Op.TypeVector, Op.TypeMatrix), groups.COMPOSITES),
}


def features(module: Module) -> int:
    found = 0
    for op in module.possible_opcodes().intersection(_BY_OPCODE):
        found |= _BY_OPCODE[op]
    if found & groups.CALLS:  # inlining makes variables and branches
        found |= groups.DECLINED | groups.LOCALS | groups.COMPOSITES | groups.BRANCHES
    if any(inst.op == Op.String for inst in module.debug):
        found |= groups.DECLINED
    if found & groups.BRANCHES and any(
        words[2] & LoopControl.Unroll for words in module.possible_operands(Op.LoopMerge, 4)
    ):
        found |= groups.UNROLLS

    kinds: dict[int, int] = {}  # by type, and by pointer to it
    for inst in module.globals:
        if inst.op in _BY_TYPE:
            kinds[inst.id] = _BY_TYPE[inst.op]
        elif inst.op == Op.TypePointer:
            kinds[inst.id] = kinds.get(inst.args[1], 0)
        elif inst.op == Op.Variable and inst.args[0] == StorageClass.Private:
            found |= groups.PRIVATES | groups.LOCALS | kinds[inst.type]
    if found & groups.LOCALS:
        for words in module.possible_operands(Op.Variable, 4):
            found |= kinds.get(words[0], 0)
    return found
