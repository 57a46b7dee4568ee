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
        found |= groups.LOCALS | groups.PLAIN_LOCALS | groups.BRANCHES  # inlining makes these
    if found & groups.BRANCHES and any(
        words[2] & LoopControl.Unroll for words in module.possible_operands(Op.LoopMerge, 4)
    ):
        found |= groups.UNROLLS

    arrays: set[int] = set()  # array types, and pointers to them
    variable_types = set()
    for inst in module.globals:
        if inst.op == Op.TypeArray or (inst.op == Op.TypePointer and inst.args[1] in arrays):
            arrays.add(inst.id)
        elif inst.op == Op.Variable and inst.args[0] == StorageClass.Private:
            found |= groups.PRIVATES | groups.LOCALS
            variable_types.add(inst.type)
    if found & groups.LOCALS:
        variable_types.update(words[0] for words in module.possible_operands(Op.Variable, 4))
    if variable_types - arrays:
        found |= groups.PLAIN_LOCALS
    return found
