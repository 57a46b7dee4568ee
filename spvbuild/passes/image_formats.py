"""Gives formats to storage images that have none, for devices without typeless reads or writes.

The format is part of an image's type, so every value that the image flows into changes type with it.
"""

from collections import defaultdict
from collections.abc import Iterable

from spvbuild._bundled.grammar import CAPABILITIES, Capability, Decoration, Dim, ImageFormat, Op, StorageClass
from spvbuild.errors import ShaderError
from spvbuild.passes.catalog import IMAGE_FORMATS
from spvbuild.spirv.annotations import Decorations, names
from spvbuild.spirv.declarations import Declarations, require_capability
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import used_ids
from spvbuild.spirv.unused import remove_unused_globals

_INNER = {Op.TypeArray: 0, Op.TypeRuntimeArray: 0, Op.TypePointer: 1}  # where the wrapped type is in `args`
_DIM, _SAMPLED, _FORMAT = 1, 5, 6
_WITHOUT_FORMAT = {
    Op.ImageRead: Capability.StorageImageReadWithoutFormat,
    Op.ImageSparseRead: Capability.StorageImageReadWithoutFormat,
    Op.ImageWrite: Capability.StorageImageWriteWithoutFormat,
}


def apply_image_formats(module: Module, formats: Iterable[tuple[str, str]]) -> None:
    images = _typeless_images(module)
    chosen = _choose(module, dict(formats), images) if images else {}
    if not chosen:
        return
    values = {inst.id: inst for inst in (*module.globals, *module.code()) if inst.type in images}
    format_of = _spread(module, chosen, values)
    declarations = Declarations(module)

    def retype(type: int, format: str) -> int:
        inst = declarations.by_id[type]
        args = inst.args.copy()
        if inst.op == Op.TypeImage:
            args[_FORMAT] = number = IMAGE_FORMATS.index(format) + 1
            for capability in CAPABILITIES["ImageFormat"][number]:
                require_capability(module, getattr(Capability, capability))
        else:
            args[_INNER[inst.op]] = retype(args[_INNER[inst.op]], format)
        return declarations.declare(inst.op, 0, *args)

    for id, format in format_of.items():
        values[id].type = retype(values[id].type, format)
    replaced = list(images)
    for function in module.functions:
        head = [inst for inst in function.head if inst.op in (Op.Function, Op.FunctionParameter)]
        if any(inst.id in format_of for inst in head):
            replaced.append(head[0].args[1])
            head[0].args[1] = declarations.declare(Op.TypeFunction, 0, *(inst.type for inst in head))
    # The new types came last, so the variables, and the debug info that names them, move behind them.
    module.globals.sort(
        key=lambda inst: inst.id in format_of or inst.op in (Op.ExtInst, Op.ExtInstWithForwardRefsKHR)
    )
    remove_unused_globals(module, replaced)

    typeless = values.keys() - format_of
    needed = {
        _WITHOUT_FORMAT[i.op] for i in module.code() if i.op in _WITHOUT_FORMAT and i.args[0] in typeless
    }
    unneeded = set(_WITHOUT_FORMAT.values()) - needed
    module.capabilities = [inst for inst in module.capabilities if inst.args[0] not in unneeded]


def _typeless_images(module: Module) -> dict[int, Inst]:
    """Each storage image type without a format, and each array of one or pointer to one: the image type."""
    images = {}
    for inst in module.globals:
        args = inst.args
        if inst.op == Op.TypeImage:
            if args[_SAMPLED] == 2 and args[_FORMAT] == ImageFormat.Unknown and args[_DIM] != Dim.SubpassData:
                images[inst.id] = inst
        elif inst.op in _INNER and args[_INNER[inst.op]] in images:
            images[inst.id] = images[args[_INNER[inst.op]]]
    return images


def _choose(module: Module, formats: dict[str, str], images: dict[int, Inst]) -> dict[int, tuple[str, str]]:
    """By variable: what to call it, and its format, or "" where it stays typeless."""
    decorations, name_of = Decorations(module), names(module)
    types = {inst.id: inst for inst in module.globals}
    chosen = {}
    for inst in module.globals:
        if inst.op != Op.Variable or inst.type not in images or inst.args[0] != StorageClass.UniformConstant:
            continue
        found = decorations.of(inst.id)
        slot = ".".join(str(found.get(key, [0])[0]) for key in (Decoration.DescriptorSet, Decoration.Binding))
        name = name_of.get(inst.id) or slot
        texels = _texels(types[images[inst.type].args[0]])
        format = formats.get(name) or formats.get(slot, "")
        if format and _format_texels(format) != texels:
            raise ShaderError(
                f"image_formats gives '{name}' the format {format}, which holds "
                f"{_format_texels(format)}; the shader reads and writes it as {texels}"
            )
        if not format and "*" in formats and _format_texels(formats["*"]) == texels:
            format = formats["*"]
        chosen[inst.id] = (name, format)
    return chosen if any(format for _, format in chosen.values()) else {}


def _texels(type: Inst) -> str:
    if type.op != Op.TypeInt:
        return "floats"
    return f"{'signed' if type.args[1] else 'unsigned'} {'64-bit ' * (type.args[0] == 64)}integers"


def _format_texels(format: str) -> str:
    if not format.endswith("i"):
        return "floats"
    return f"{'unsigned' if format.endswith('ui') else 'signed'} {'64-bit ' * ('64' in format)}integers"


def _spread(module: Module, chosen: dict[int, tuple[str, str]], values: dict[int, Inst]) -> dict[int, str]:
    """The format of each value that must have the same image type as a chosen variable."""
    neighbours: dict[int, list[int]] = defaultdict(list)

    def join(*ids: int) -> None:
        linked = [id for id in ids if id in values]
        for id in linked:
            neighbours[id] += linked

    heads = {function.id: function.head for function in module.functions}
    for function in module.functions:
        for inst in function.instructions():
            if inst.op == Op.FunctionCall:
                signature = [i.id for i in heads[inst.args[0]] if i.op in (Op.Function, Op.FunctionParameter)]
                for pair in zip(signature, (inst.id, *inst.args[1:]), strict=True):
                    join(*pair)
            elif inst.op == Op.ReturnValue:
                join(function.id, inst.args[0])
            elif inst.id in values or inst.op in (Op.Store, Op.CopyMemory):
                join(inst.id, *used_ids(inst, module))

    format_of: dict[int, str] = {}
    for variable, (name, format) in chosen.items():
        pending = [variable] if format else []
        while pending:
            id = pending.pop()
            if id in chosen and chosen[id][1] != format:
                raise ShaderError(
                    f"image_formats cannot give '{name}' another format than '{chosen[id][0]}': "
                    "one function takes both images, and its parameter has one type"
                )
            if id not in format_of:
                format_of[id] = format
                pending += neighbours[id]
    return format_of
