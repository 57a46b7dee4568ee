"""Changes made alike to both modules, so that made-up inputs give each a defined result that can be read."""

from spvbuild._bundled.grammar import NAMES, Decoration, Op, StorageClass
from spvbuild.device.vulkan.program import RUNTIME_DESCRIPTORS
from spvbuild.spirv.instruction import Inst
from spvbuild.verify.instrumenter import Instrumenter

_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)


def start_at_zero(editor: Instrumenter, *storage: int) -> None:
    """Gives an initializer to the variables that have none."""
    module, globals = editor.module, []
    for inst in module.globals:
        if inst.op == Op.Variable and len(inst.args) == 1 and inst.args[0] in storage:
            globals.append(Inst(Op.ConstantNull, editor.types[inst.type].args[1], module.new_id(), []))
            inst.args.append(globals[-1].id)
        globals.append(inst)
    module.globals[:] = globals


def separate_dual_source(editor: Instrumenter) -> None:
    """The second source of a blend goes to an attachment of its own."""
    annotations = editor.module.annotations
    second = {i.args[0] for i in annotations if i.op == Op.Decorate and i.args[1:] == [Decoration.Index, 1]}
    for inst in annotations:
        if (
            inst.op == Op.Decorate
            and inst.args[0] in second
            and inst.args[1] in (Decoration.Index, Decoration.Location)
        ):
            inst.args[2] = int(inst.args[1] == Decoration.Location)


def wrap_indices(editor: Instrumenter) -> None:
    """Keeps each index into something of a known length within it. No device feature guards those."""
    descriptors = {resource.variable.id for resource in editor.types.resources()}
    for function in editor.module.functions:
        for block in function.blocks:
            editor.code = []
            for inst in block.insts:
                if inst.op in _CHAINS:
                    _wrap_chain(editor, inst, inst.args[0] in descriptors)
                elif inst.op in (Op.VectorExtractDynamic, Op.VectorInsertDynamic):
                    length = editor.types.length(editor.type_of.get(inst.args[0], 0))
                    inst.args[-1] = _wrapped(editor, inst.args[-1], length)
                editor.code.append(inst)
            block.insts = editor.code


def _wrap_chain(editor: Instrumenter, chain: Inst, is_descriptor: bool) -> None:
    types = editor.types
    pointer = types[editor.type_of.get(chain.args[0], 0)]
    if pointer.op != Op.TypePointer:
        return
    type = types[pointer.args[1]]
    for position, index in enumerate(chain.args[1:], 1):
        if type.op == Op.TypeStruct:
            type = types[type.args[types.constants.integer(index) or 0]]
        elif type.args:
            length = types.length(type.id) or RUNTIME_DESCRIPTORS * (is_descriptor and position == 1)
            # An array of one in a buffer is how code without runtime arrays spells one.
            if length > 1 or pointer.args[0] != StorageClass.PhysicalStorageBuffer:
                chain.args[position] = _wrapped(editor, index, length)
            type = types[type.args[0]]


def _wrapped(editor: Instrumenter, index: int, length: int) -> int:
    known, type = editor.types.constants.integer(index), editor.types[editor.type_of.get(index, 0)]
    if (
        not length
        or (known is not None and known < length)
        or type.op != Op.TypeInt
        or length >> type.args[0]
    ):
        return index
    unsigned = editor.declare(Op.TypeInt, 0, type.args[0], 0)
    value = index if unsigned == type.id else editor.emit(Op.Bitcast, unsigned, index)
    result = editor.emit(Op.UMod, unsigned, value, editor.constant(unsigned, length))
    if Decoration.NonUniform in editor.types.decorations.of(index):
        editor.decorate(result, Decoration.NonUniform)
    return result


def compared_bindings(editor: Instrumenter) -> set[tuple[int, int]]:
    """The set and binding of each image and sampler that reaches a depth comparison."""
    module = editor.module
    parameters = {f.id: [i.id for i in f.head if i.op == Op.FunctionParameter] for f in module.functions}
    sources: dict[int, list[int]] = {}
    pending = []
    for inst in module.code():
        if inst.op in (Op.Load, Op.CopyObject, Op.SampledImage, *_CHAINS):
            sources[inst.id] = inst.args[: 2 if inst.op == Op.SampledImage else 1]
        elif inst.op == Op.FunctionCall:
            for parameter, argument in zip(parameters[inst.args[0]], inst.args[1:], strict=True):
                sources.setdefault(parameter, []).append(argument)
        elif "Dref" in NAMES["Op"].get(inst.op, ""):
            pending.append(inst.args[0])
    reached = set()
    while pending:
        reached.add(id := pending.pop())
        pending += sources.pop(id, ())
    return {(r.set, r.binding) for r in editor.types.resources() if r.variable.id in reached}
