"""Makes a vertex shader copy its outputs to a buffer, which works on devices without transform feedback."""

from collections.abc import Iterator
from typing import NamedTuple

from spvbuild._bundled.grammar import NAMES, BuiltIn, Decoration, Op, StorageClass
from spvbuild.device.vulkan.errors import Unsupported
from spvbuild.device.vulkan.workload import Buffer
from spvbuild.spirv.annotations import DecorationMap, member_names, names
from spvbuild.spirv.instruction import Block, Function, Inst
from spvbuild.spirv.types import literal
from spvbuild.verify.instrumenter import Instrumenter, WordBuffer
from spvbuild.verify.regions import Region, Scalar

_SLOT_WORDS = 2  # room for a double
_MAX_OUTPUTS = 1024


class Output(NamedTuple):
    """One scalar. `key` finds it in the other module too, whose ids and names differ."""

    key: tuple[object, ...]
    name: str
    type: str
    variable: int
    path: tuple[int, ...]
    scalar: Inst


def _identity(decorations: DecorationMap) -> tuple[object, ...]:
    if Decoration.BuiltIn in decorations:
        return (NAMES["BuiltIn"].get(decorations[Decoration.BuiltIn][0]),)
    if Decoration.Location in decorations:
        return (decorations[Decoration.Location][0], literal(decorations, Decoration.Component))
    return ()


def vertex_outputs(editor: Instrumenter) -> list[Output]:
    types, members = editor.types, member_names(editor.module)
    found: list[Output] = []

    def visit(variable: int, type: Inst, key: tuple[object, ...], name: str, path: tuple[int, ...]) -> None:
        if len(found) > _MAX_OUTPUTS:
            raise Unsupported(f"it has more than {_MAX_OUTPUTS} output components")
        if type.op in (Op.TypeInt, Op.TypeFloat):
            kind = "float" if type.op == Op.TypeFloat else "int" if type.args[1] else "uint"
            found.append(
                Output(key, name.lstrip("."), f"{kind}{max(32, type.args[0])}", variable, path, type)
            )
        elif type.op == Op.TypeStruct:
            for index, member in enumerate(type.args):
                own_key = _identity(types.decorations.of_member(type.id, index)) or (*key, index)
                visit(
                    variable,
                    types[member],
                    own_key,
                    f"{name}.{members.get((type.id, index), index)}",
                    (*path, index),
                )
        else:
            for index in range(types.length(type.id)):
                visit(variable, types[type.args[0]], (*key, index), f"{name}[{index}]", (*path, index))

    named = names(editor.module)
    for variable in types.variables(StorageClass.Output):
        if variable.id in editor.entry.interface:
            key = _identity(types.decorations.of(variable.id))
            visit(
                variable.id,
                types[variable.type],
                key,
                named.get(variable.id, f"output {key[0] if key else 'block'}"),
                (),
            )
    return found


def capture_region(outputs: list[Output], vertices: int) -> Region:
    places = ((vertex, output) for vertex in range(vertices) for output in outputs)
    scalars = [
        Scalar(4 * _SLOT_WORDS * slot, output.type, f"{output.name} of vertex {vertex}")
        for slot, (vertex, output) in enumerate(places)
    ]
    return Region("", Buffer(bytes(4 * _SLOT_WORDS * max(1, len(scalars)))), scalars, "blank")


def capture_outputs(editor: Instrumenter, layout: list[Output], binding: int) -> None:
    """Wraps the entry point in a function that stores the outputs in the order of `layout`."""
    module, emit, uint = editor.module, editor.emit, editor.uint
    buffer, own = WordBuffer(editor, binding, readonly=False), {o.key: o for o in vertex_outputs(editor)}
    main = next(function.head[0] for function in module.functions if function.id == editor.entry.function)
    editor.code = [Inst(Op.Label, 0, module.new_id(), [])]
    emit(Op.FunctionCall, main.type, main.id)
    start = emit(Op.IMul, uint, _vertex_index(editor), editor.constant(uint, _SLOT_WORDS * len(layout)))
    for slot, wanted in enumerate(layout):
        if output := own.get(wanted.key):
            for offset, word in enumerate(_words(editor, output), _SLOT_WORDS * slot):
                emit(
                    Op.Store, 0, buffer.word(emit(Op.IAdd, uint, start, editor.constant(uint, offset))), word
                )
    emit(Op.Return, 0)
    wrapper = Inst(Op.Function, main.type, module.new_id(), [0, main.args[1]])
    module.functions.append(Function([wrapper], [Block(editor.code)], [Inst(Op.FunctionEnd, 0, 0, [])]))
    editor.entry_inst.args[1] = wrapper.id
    for mode in module.execution_modes:
        if mode.args[0] == main.id:
            mode.args[0] = wrapper.id


def _vertex_index(editor: Instrumenter) -> int:
    for variable in editor.types.variables(StorageClass.Input):
        if variable.id in editor.entry.interface and _identity(editor.types.decorations.of(variable.id)) == (
            "VertexIndex",
        ):
            return editor.emit(Op.Load, variable.type, variable.id)
    pointer = editor.declare(Op.TypePointer, 0, StorageClass.Input, editor.uint)
    added = editor.add_global(Op.Variable, pointer, StorageClass.Input)
    editor.decorate(added, Decoration.BuiltIn, BuiltIn.VertexIndex)
    editor.entry_inst.args.append(added)
    return editor.emit(Op.Load, editor.uint, added)


def _words(editor: Instrumenter, output: Output) -> Iterator[int]:
    emit, uint, scalar = editor.emit, editor.uint, output.scalar
    indices = (editor.constant(uint, index) for index in output.path)
    value = emit(
        Op.Load, scalar.id, editor.pointer(StorageClass.Output, scalar.id, output.variable, *indices)
    )
    if scalar.args[0] == 64:
        pair = emit(Op.Bitcast, editor.vector_of(uint, 2), value)
        yield from (emit(Op.CompositeExtract, uint, pair, half) for half in (0, 1))
    elif scalar.args[0] == 32:
        yield value if scalar.id == uint else emit(Op.Bitcast, uint, value)
    elif scalar.op == Op.TypeFloat:
        yield emit(Op.Bitcast, uint, emit(Op.FConvert, editor.float, value))
    else:
        yield emit(Op.SConvert if scalar.args[1] else Op.UConvert, uint, value)
