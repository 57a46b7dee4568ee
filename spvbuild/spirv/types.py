"""Questions about a module's types and global variables, answered without decoding a function.

Specialization constants count at their defaults.
"""

from typing import NamedTuple

from spvbuild._bundled.grammar import BuiltIn, Decoration, Dim, ExecutionMode, Op, StorageClass
from spvbuild.spirv.annotations import DecorationMap, Decorations
from spvbuild.spirv.constants import Constants
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import EntryPoint, Module

POINTERS = (Op.TypePointer, Op.TypeUntypedPointerKHR)
_ARRAYS = (Op.TypeArray, Op.TypeRuntimeArray)
_OPAQUE_DESCRIPTORS = {
    Op.TypeSampler: "sampler",
    Op.TypeAccelerationStructureKHR: "acceleration_structure",
    Op.TypeTensorARM: "tensor",
}


class Variable(NamedTuple):
    id: int
    storage: int
    type: int  # of what it holds; 0 for an untyped variable that does not say


class Resource(NamedTuple):
    variable: Variable
    set: int
    binding: int
    descriptor_type: str  # VkDescriptorType in lower case, without its prefix or vendor
    descriptor_count: int  # 0 for a runtime array
    element: int  # the type of one descriptor


class Layout(NamedTuple):
    size: int
    alignment: int


def round_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


def literal(decorations: DecorationMap, decoration: int, default: int = 0) -> int:
    return decorations[decoration][0] if decoration in decorations else default


class Types:
    """A snapshot of the module. `type` arguments are ids."""

    def __init__(self, module: Module, decorations: Decorations | None = None) -> None:
        self.module = module
        self.decorations = decorations or Decorations(module)
        self.by_id = {inst.id: inst for inst in module.globals if inst.id}
        self.constants = Constants(self.by_id)
        # Structs may share their members' types, so that walking them afresh is exponential.
        self._sizes: dict[int, int] = {}
        self._layouts: dict[int, Layout] = {}
        self._locations: dict[int, int] = {}

    def __getitem__(self, id: int) -> Inst:
        """An instruction that the grammar lacks reads as OpNop."""
        return self.by_id.get(id) or Inst(Op.Nop, 0, id, [])

    def variables(self, *storage: int) -> list[Variable]:
        """The global variables of these storage classes, in the module's order."""
        found = []
        for inst in self.module.globals:
            if inst.op == Op.Variable and inst.args[0] in storage:
                found.append(Variable(inst.id, inst.args[0], self[inst.type].args[1]))
            elif inst.op == Op.UntypedVariableKHR and inst.args[0] in storage:
                found.append(Variable(inst.id, inst.args[0], inst.args[1] if len(inst.args) > 1 else 0))
        return found

    def spec_id(self, constant: int) -> int | None:
        operands = self.decorations.of(constant).get(Decoration.SpecId)
        return operands[0] if operands else None

    def length(self, type: int) -> int:
        """Of an array, vector or matrix. 0 for a runtime array, and where only the driver can tell."""
        inst = self[type]
        if inst.op in (Op.TypeVector, Op.TypeMatrix):
            return inst.args[1]
        if inst.op in (Op.TypeArray, Op.TypeVectorIdEXT):
            return self.constants.integer(inst.args[1]) or 0
        return 0

    def unwrap_arrays(self, type: int) -> tuple[list[int], int]:
        """The array types round a type, outermost first, and what is inside them."""
        arrays = []
        while self[type].op in _ARRAYS:
            arrays.append(type)
            type = self[type].args[0]
        return arrays, type

    def element_count(self, type: int) -> tuple[int, int]:
        """How many elements an array has over all its dimensions (1 for no array), and their type."""
        arrays, element = self.unwrap_arrays(type)
        count = 1
        for array in arrays:
            count *= self.length(array)
        return count, element

    def size(self, type: int, member: DecorationMap | None = None) -> int:
        """Bytes under the explicit layout. `member` has a matrix's stride and order.

        A struct ends with its last member, without padding. A runtime array counts as empty.
        """
        inst = self[type]
        if inst.op in _ARRAYS:
            stride = literal(self.decorations.of(type), Decoration.ArrayStride)
            return self.length(type) * stride if stride else self.natural_layout(type).size
        if inst.op == Op.TypeMatrix and member and Decoration.MatrixStride in member:
            vectors = self.length(inst.args[0] if Decoration.RowMajor in member else type)
            return vectors * member[Decoration.MatrixStride][0]
        if inst.op != Op.TypeStruct:
            return self.natural_layout(type).size
        if type not in self._sizes:
            self._sizes[type] = max((end for _, end in self.member_ranges(type)), default=0)
        return self._sizes[type]

    def member_ranges(self, struct: int) -> list[tuple[int, int]]:
        """Where each member of an explicitly laid out struct starts and ends."""
        ranges = []
        for index, type in enumerate(self[struct].args):
            member = self.decorations.of_member(struct, index)
            offset = literal(member, Decoration.Offset)
            ranges.append((offset, offset + self.size(type, member)))
        return ranges

    def natural_layout(self, type: int) -> Layout:
        """By std430's rules with 32-bit booleans, which is how Vulkan bounds Workgroup memory."""
        if type not in self._layouts:
            self._layouts[type] = self._natural_layout(self[type])
        return self._layouts[type]

    def _natural_layout(self, inst: Inst) -> Layout:
        if inst.op in (Op.TypeInt, Op.TypeFloat):
            size = round_up(inst.args[0], 8) // 8
            return Layout(size, size)
        if inst.op == Op.TypeBool:
            return Layout(4, 4)
        if inst.op in POINTERS:
            return Layout(8, 8)
        if inst.op in (Op.TypeVector, Op.TypeVectorIdEXT):
            size, count = self.natural_layout(inst.args[0]).size, self.length(inst.id)
            return Layout(size * count, max(1, size * (2 if count == 2 else 4)))
        if inst.op == Op.TypeMatrix:
            size, alignment = self.natural_layout(inst.args[0])
            return Layout(round_up(size, alignment) * inst.args[1], alignment)
        if inst.op in _ARRAYS:
            count, element = self.element_count(inst.id)
            size, alignment = self.natural_layout(element)
            return Layout(round_up(size, alignment) * count, alignment)
        end, largest = 0, 1
        for member in inst.args if inst.op == Op.TypeStruct else ():
            size, alignment = self.natural_layout(member)
            end, largest = round_up(end, alignment) + size, max(largest, alignment)
        return Layout(round_up(end, largest), largest)

    def location_count(self, type: int) -> int:
        """The locations that an input or output of this type takes. Remove a per-vertex array first."""
        count, element = self.element_count(type)
        inst = self[element]
        if inst.op == Op.TypeStruct:
            if element not in self._locations:
                self._locations[element] = sum(map(self.location_count, inst.args))
            return count * self._locations[element]
        if inst.op == Op.TypeMatrix:
            return count * inst.args[1] * self.location_count(inst.args[0])
        return count * (2 if self.natural_layout(element).size > 16 else 1)

    def is_per_vertex(self, variable: Variable, stage: str) -> bool:
        """Whether an input's or output's outermost array runs over vertices or primitives."""
        decorations = self.decorations.of(variable.id)
        arrays, element = self.unwrap_arrays(variable.type)
        if not arrays or Decoration.Patch in decorations:
            return False
        if Decoration.Patch in self.decorations.of_member(element, 0):
            return False
        if variable.storage == StorageClass.Output:
            return stage in ("tesc", "mesh")
        return stage in ("tesc", "tese", "geom") or Decoration.PerVertexKHR in decorations

    def resources(self) -> list[Resource]:
        """Every variable with a binding, in the module's order. Several may share one."""
        found = []
        for variable in self.variables(
            StorageClass.UniformConstant, StorageClass.Uniform, StorageClass.StorageBuffer
        ):
            decorations = self.decorations.of(variable.id)
            if Decoration.Binding in decorations:
                count, element = self.element_count(variable.type)
                set = literal(decorations, Decoration.DescriptorSet)
                kind = self._descriptor_type(variable.storage, self[element])
                found.append(
                    Resource(variable, set, literal(decorations, Decoration.Binding), kind, count, element)
                )
        return found

    def _descriptor_type(self, storage: int, inst: Inst) -> str:
        if storage == StorageClass.StorageBuffer or Decoration.BufferBlock in self.decorations.of(inst.id):
            return "storage_buffer"
        if storage == StorageClass.Uniform:
            return "uniform_buffer"
        combined = inst.op == Op.TypeSampledImage
        image = self[inst.args[0]] if combined else inst
        if image.op != Op.TypeImage:
            return _OPAQUE_DESCRIPTORS.get(inst.op, "unknown")
        dim, is_storage = image.args[1], image.args[5] == 2
        if dim == Dim.SubpassData:
            return "input_attachment"
        if dim == Dim.Buffer:
            return "storage_texel_buffer" if is_storage else "uniform_texel_buffer"
        if combined:
            return "combined_image_sampler"
        return "storage_image" if is_storage else "sampled_image"

    def workgroup_size(self, entry: EntryPoint) -> list[int] | None:
        """x, y and z, with 0 for one that only the driver can tell. None for a stage without workgroups."""
        return self._workgroup(entry)[0]

    def workgroup_spec_ids(self, entry: EntryPoint) -> list[int | None]:
        """For x, y and z, the specialization constant that sets it."""
        return [self.spec_id(id) for id in self._workgroup(entry)[1]] or [None] * 3

    def _workgroup(self, entry: EntryPoint) -> tuple[list[int] | None, list[int]]:
        if entry.stage not in ("comp", "task", "mesh"):
            return None, []
        # A constant decorated WorkgroupSize overrides the execution modes.
        for id, decorations in self.decorations.by_id.items():
            if decorations.get(Decoration.BuiltIn) == [BuiltIn.WorkgroupSize]:
                value = self.constants.value(id)
                if isinstance(value, list):
                    parts = self[id].args if self[id].op == Op.SpecConstantComposite else []
                    return [part if isinstance(part, int) else 0 for part in value], parts
        for inst in self.module.execution_modes:
            if inst.args[:2] == [entry.function, ExecutionMode.LocalSize]:
                return inst.args[2:], []
            if inst.args[:2] == [entry.function, ExecutionMode.LocalSizeId]:
                return [self.constants.integer(id) or 0 for id in inst.args[2:]], inst.args[2:]
        return None, []
