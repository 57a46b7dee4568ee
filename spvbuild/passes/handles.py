"""Keeps each image or sampler in the block that uses it.

SPIR-V asks for that, but the validator does not check, and inlining parts a load from its use: in
`texture(image, f(uv))` the image is loaded before the call. A descriptor never changes, so it is loaded again.
"""

from spvbuild._bundled.grammar import Op, StorageClass
from spvbuild.spirv.editing import Editor
from spvbuild.spirv.instruction import Block, Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.operands import id_positions

HANDLE_TYPES = (Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage)
_DERIVED = (Op.SampledImage, Op.Image, Op.CopyObject)
_NOT_CONSUMERS = (Op.Phi, Op.ExtInst)  # the latter is debug info


def reload_handles(module: Module) -> bool:
    """Returns whether anything changed."""
    types = {inst.id for inst in module.globals if inst.op in HANDLE_TYPES}
    if not types:
        return False
    blocks = [block for function in module.functions if function.blocks[1:] for block in function.blocks]
    homes = {inst.id: block for block in blocks for inst in block.insts if inst.type in types}
    unrelated = homes.keys().isdisjoint
    suspects = {
        inst.op
        for block in (blocks if homes else ())
        for inst in block.insts
        if not unrelated(inst.args)
        and inst.op not in _NOT_CONSUMERS
        and any(homes.get(inst.args[at], block) is not block for at in id_positions(inst, module))
    }
    if not suspects:
        return False
    editor = Editor(module)
    editor.walk(dict.fromkeys(suspects, _Reloader(editor, homes).localize), blocks)
    return editor.finish()


class _Reloader:
    def __init__(self, editor: Editor, homes: dict[int, Block]) -> None:
        self._editor = editor
        self._homes = homes
        self._originals: dict[int, int] = {}  # by copy

    def localize(self, inst: Inst) -> None:
        args = inst.args.copy()
        for at in id_positions(inst, self._editor.module):
            args[at] = self._here(args[at])
        if args != inst.args:
            self._editor.rewrite(inst, inst.op, args)

    def _here(self, value: int) -> int:
        """The same value, made in the current block if it is a handle that can be made again."""
        editor = self._editor
        if self._homes.get(value, editor.block) is editor.block:
            return value
        source = editor.defs[value]
        if source.op in _DERIVED:
            copy = editor.emit(source.op, source.type, *map(self._here, source.args))
        elif source.op == Op.Load and self._is_descriptor(source.args[0]):
            copy = editor.emit(Op.Load, source.type, *source.args)
        else:
            return value
        self._homes[copy] = editor.block
        original = self._originals[copy] = self._originals.get(value, value)
        for decoration, operands in editor.decorations.of(original).items():  # NonUniform above all
            editor.module.annotations.append(Inst(Op.Decorate, 0, 0, [copy, decoration, *operands]))
        return copy

    def _is_descriptor(self, pointer: int) -> bool:
        defs = self._editor.defs
        return pointer in defs and defs[defs[pointer].type].args[0] == StorageClass.UniformConstant
