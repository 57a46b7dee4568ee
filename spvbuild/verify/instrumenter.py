"""Adds code to a module that is about to be run."""

from spvbuild._bundled.grammar import Decoration, Op, StorageClass
from spvbuild.spirv.declarations import Declarations
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.numbers import float_to_bits
from spvbuild.spirv.types import Types


class Instrumenter:
    """`emit` appends to `code`, which the caller points at the list that it is building."""

    def __init__(self, binary: bytes, entry_index: int) -> None:
        self.module = Module(binary)
        self.types = Types(self.module)
        self.declarations = Declarations(self.module)
        self.declare = self.declarations.declare
        self.entry = self.module.entries()[entry_index]
        self.entry_inst = self.module.entry_points[entry_index]
        self.type_of = {inst.id: inst.type for inst in (*self.module.globals, *self.module.code())}
        self.code: list[Inst] = []
        self.uint = self.declare(Op.TypeInt, 0, 32, 0)
        self.float = self.declare(Op.TypeFloat, 0, 32)
        self.bool = self.declare(Op.TypeBool, 0)

    def emit(self, op: int, type: int, *args: int) -> int:
        id = self.module.new_id() if type else 0
        self.code.append(Inst(op, type, id, list(args)))
        self.type_of[id] = type
        return id

    def add_global(self, op: int, type: int, *args: int) -> int:
        inst = Inst(op, type, self.module.new_id(), list(args))
        self.module.globals.append(inst)
        self.declarations.by_id[inst.id] = inst
        return inst.id

    def decorate(self, id: int, *words: int) -> None:
        self.module.annotations.append(Inst(Op.Decorate, 0, 0, [id, *words]))

    def shape(self, type: int) -> tuple[Inst, int]:
        """The component type and count of a vector; any other type is its own single component."""
        inst = self.declarations.by_id.get(type) or Inst(Op.Nop, 0, type, [])
        return (
            (self.declarations.by_id[inst.args[0]], inst.args[1]) if inst.op == Op.TypeVector else (inst, 1)
        )

    def vector_of(self, scalar: int, count: int) -> int:
        return self.declare(Op.TypeVector, 0, scalar, count) if count > 1 else scalar

    def splat(self, scalar_type: int, value: int, count: int) -> int:
        return (
            self.emit(Op.CompositeConstruct, self.vector_of(scalar_type, count), *[value] * count)
            if count > 1
            else value
        )

    def constant(self, type: int, value: float) -> int:
        """Of a number type or a vector of one."""
        scalar, count = self.shape(type)
        width = scalar.args[0]
        bits = float_to_bits(value, width) if scalar.op == Op.TypeFloat else int(value)
        id = self.declare(
            Op.Constant, scalar.id, *([bits & 0xFFFFFFFF, bits >> 32] if width == 64 else [bits])
        )
        if count > 1:
            id = self.declare(Op.ConstantComposite, type, *[id] * count)
        self.type_of[id] = type
        return id

    def pointer(self, storage: int, pointee: int, base: int, *indices: int) -> int:
        return self.emit(Op.AccessChain, self.declare(Op.TypePointer, 0, storage, pointee), base, *indices)


class WordBuffer:
    """A storage buffer of 32-bit words, added in set 0."""

    def __init__(self, editor: Instrumenter, binding: int, readonly: bool) -> None:
        self.editor, module = editor, editor.module
        is_old = module.version < (1, 3)
        self.storage = StorageClass.Uniform if is_old else StorageClass.StorageBuffer
        words = editor.add_global(Op.TypeRuntimeArray, 0, editor.uint)
        block = editor.add_global(Op.TypeStruct, 0, words)
        self.variable = editor.add_global(
            Op.Variable, editor.declare(Op.TypePointer, 0, self.storage, block), self.storage
        )
        editor.decorate(words, Decoration.ArrayStride, 4)
        editor.decorate(block, Decoration.BufferBlock if is_old else Decoration.Block)
        editor.decorate(self.variable, Decoration.DescriptorSet, 0)
        editor.decorate(self.variable, Decoration.Binding, binding)
        for decoration in [[Decoration.Offset, 0]] + [[Decoration.NonWritable]] * readonly:
            module.annotations.append(Inst(Op.MemberDecorate, 0, 0, [block, 0, *decoration]))
        if module.version >= (1, 4):
            for entry in module.entry_points:
                entry.args.append(self.variable)

    def word(self, index: int) -> int:
        """A pointer; `index` is an id."""
        editor = self.editor
        return editor.pointer(
            self.storage, editor.uint, self.variable, editor.constant(editor.uint, 0), index
        )
