"""Needs that only the instructions show. Each part first looks at the opcodes, which is cheap."""

from collections.abc import Iterator

from spvbuild._bundled.grammar import CLASSES, NAMES, Capability, ImageOperands, Op, Scope, StorageClass
from spvbuild.device.needs.collector import Collector
from spvbuild.spirv.capabilities.survey import Atomic, Survey
from spvbuild.spirv.constants import Value, signed
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import EntryPoint
from spvbuild.spirv.operands import operand_kinds

_STAGE_BITS = {
    "vert": "VERTEX_BIT",
    "tesc": "TESSELLATION_CONTROL_BIT",
    "tese": "TESSELLATION_EVALUATION_BIT",
    "geom": "GEOMETRY_BIT",
    "frag": "FRAGMENT_BIT",
    "comp": "COMPUTE_BIT",
    "task": "TASK_BIT_EXT",
    "mesh": "MESH_BIT_EXT",
    "rgen": "RAYGEN_BIT_KHR",
    "rint": "INTERSECTION_BIT_KHR",
    "rahit": "ANY_HIT_BIT_KHR",
    "rchit": "CLOSEST_HIT_BIT_KHR",
    "rmiss": "MISS_BIT_KHR",
    "rcall": "CALLABLE_BIT_KHR",
}
_GROUP_OPS = frozenset(op for op, name in NAMES["Op"].items() if name.startswith("GroupNonUniform"))
_QUAD_OPS = (Op.GroupNonUniformQuadBroadcast, Op.GroupNonUniformQuadSwap)
_EXTENDED_TYPES = ((Op.TypeInt, 8), (Op.TypeInt, 16), (Op.TypeInt, 64), (Op.TypeFloat, 16))
_ATOMIC_PLACES = {StorageClass.Workgroup: "Shared", StorageClass.Image: "Image"}
_ATOMIC_KINDS = {
    Op.AtomicFAddEXT: "AtomicAdd",
    Op.AtomicFMinEXT: "AtomicMinMax",
    Op.AtomicFMaxEXT: "AtomicMinMax",
}
_IMAGE_OPS = {op: NAMES["Op"][op] for op, kind in CLASSES.items() if kind == "Image"}
_GATHERS = frozenset(op for op, name in _IMAGE_OPS.items() if name.endswith("Gather"))
_OFFSET_OPS = _GATHERS | {op for op, name in _IMAGE_OPS.items() if "Sample" in name or "Fetch" in name}
_OFFSET_OPS -= {Op.SampledImage, Op.ImageQuerySamples}


def collect(needs: Collector, survey: Survey, entry: EntryPoint) -> None:
    declared = {inst.args[0] for inst in survey.module.capabilities}
    stage = f"VK_SHADER_STAGE_{_STAGE_BITS.get(entry.stage, entry.stage)}"
    for inst in survey.with_opcode(_GROUP_OPS):
        _group_operation(needs, survey, inst, entry.stage, stage)
    for inst in survey.with_opcode([Op.CooperativeMatrixMulAddKHR, Op.CooperativeMatrixLoadKHR])[:1]:
        needs.feature(f"cooperativeMatrixSupportedStages={stage}", inst)
    for atomic in survey.atomics:
        if feature := _atomic_feature(survey, atomic):
            needs.feature(feature, atomic.inst)
    for inst in survey.with_opcode([Op.ReadClockKHR]):
        per_device = survey.types.constants.integer(inst.args[0]) == Scope.Device
        needs.feature("shaderDeviceClock" if per_device else "shaderSubgroupClock", inst)
    for inst in survey.with_opcode([Op.FmaKHR]):
        needs.feature(f"shaderFmaFloat{survey.scalar_of(inst.type).args[0]}", inst)
    if Capability.InterpolationFunction in declared:
        needs.feature("shaderSampleRateInterpolationFunctions")
    for inst in survey.with_opcode(_OFFSET_OPS):
        kind = "TexelGatherOffset" if inst.op in _GATHERS else "TexelOffset"
        for offset in _constant_offsets(survey, inst):
            needs.limit(("min" if offset < 0 else "max") + kind, offset, inst)


def _group_operation(needs: Collector, survey: Survey, inst: Inst, stage: str, stage_bit: str) -> None:
    needs.feature(f"subgroupSupportedStages={stage_bit}", inst)
    if inst.op in _QUAD_OPS and stage not in ("frag", "comp"):
        needs.feature("subgroupQuadOperationsInAllStages", inst)
    if inst.op == Op.GroupNonUniformRotateKHR and len(inst.args) > 3:
        needs.feature("shaderSubgroupRotateClustered", inst)
    type = survey.definitions[inst.args[1]].type if inst.op == Op.GroupNonUniformAllEqual else inst.type
    scalar = survey.scalar_of(type)
    if (scalar.op, *scalar.args[:1]) in _EXTENDED_TYPES:
        needs.feature("shaderSubgroupExtendedTypes", inst)


def _atomic_feature(survey: Survey, atomic: Atomic) -> str:
    place = _ATOMIC_PLACES.get(atomic.storage, "Buffer")
    if not atomic.is_float:
        return f"shader{place}Int64Atomics" if atomic.width == 64 else ""
    if survey.types[atomic.inst.type].op == Op.TypeVector:
        return ""  # its capability says it all
    return f"shader{place}Float{atomic.width}{_ATOMIC_KINDS.get(atomic.inst.op, 'Atomics')}"


def _constant_offsets(survey: Survey, inst: Inst) -> Iterator[int]:
    if len(inst.args) < 4:
        return
    position = next((position for position, kind in operand_kinds(inst) if kind == "ImageOperands"), 0)
    mask = inst.args[position] if position else 0
    # Sampling with a plain Offset is not limited in this way; gathering is.
    offsets = ImageOperands.ConstOffset | ImageOperands.ConstOffsets
    if mask & (offsets | ImageOperands.Offset if inst.op in _GATHERS else offsets):
        before = (mask & (ImageOperands.Bias | ImageOperands.Lod)).bit_count()
        before += 2 if mask & ImageOperands.Grad else 0
        id = inst.args[position + 1 + before]
        if id in survey.by_id:
            element = survey.without_arrays(survey.types[survey.by_id[id].type])
            width = survey.scalar_of(element.id).args[0]
            yield from (signed(bits, width) for bits in _scalars(survey.types.constants.value(id)))


def _scalars(value: Value) -> Iterator[int]:
    if isinstance(value, list):
        for part in value:
            yield from _scalars(part)
    elif value is not None:
        yield value
