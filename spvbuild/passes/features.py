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


def features(module: Module) -> int:
    found = 0
    for op in module.possible_opcodes().intersection(_BY_OPCODE):
        found |= _BY_OPCODE[op]
    if found & groups.CALLS:
        found |= groups.LOCALS | groups.BRANCHES  # inlining makes both
    if any(words[2] & LoopControl.Unroll for words in module.possible_operands(Op.LoopMerge, 4)):
        found |= groups.UNROLLS
    for inst in module.globals:
        if inst.op == Op.Variable and inst.args[0] == StorageClass.Private:
            found |= groups.PRIVATES | groups.LOCALS
    return found
