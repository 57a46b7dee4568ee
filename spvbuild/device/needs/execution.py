"""Needs that follow from an entry point's stage and execution modes."""

import math

from spvbuild._bundled.grammar import NAMES, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from spvbuild.device.needs.collector import Collector
from spvbuild.spirv.capabilities.survey import Survey
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import EntryPoint
from spvbuild.spirv.types import round_up

_STAGE_FEATURES = {
    ExecutionModel.TaskEXT: "taskShader",
    ExecutionModel.MeshEXT: "meshShader",
    ExecutionModel.TaskNV: "VkPhysicalDeviceMeshShaderFeaturesNV.taskShader",
    ExecutionModel.MeshNV: "VkPhysicalDeviceMeshShaderFeaturesNV.meshShader",
}
_WORKGROUP_STAGES = {
    ExecutionModel.GLCompute: "Compute",
    ExecutionModel.TaskEXT: "Task",
    ExecutionModel.MeshEXT: "Mesh",
}
_MODE_FEATURES = {
    ExecutionMode.SubgroupUniformControlFlowKHR: "shaderSubgroupUniformControlFlow",
    ExecutionMode.MaximallyReconvergesKHR: "shaderMaximalReconvergence",
    ExecutionMode.EarlyAndLateFragmentTestsAMD: "shaderEarlyAndLateFragmentTests",
    ExecutionMode.LocalSizeId: "maintenance4",
    ExecutionMode.Isolines: "tessellationIsolines",
    ExecutionMode.PointMode: "tessellationPointMode",
}
_MODE_LIMITS = {
    (ExecutionModel.Geometry, ExecutionMode.OutputVertices): "maxGeometryOutputVertices",
    (ExecutionModel.Geometry, ExecutionMode.Invocations): "maxGeometryShaderInvocations",
    (ExecutionModel.TessellationControl, ExecutionMode.OutputVertices): "maxTessellationPatchSize",
    (ExecutionModel.TessellationEvaluation, ExecutionMode.OutputVertices): "maxTessellationPatchSize",
    (ExecutionModel.MeshEXT, ExecutionMode.OutputVertices): "maxMeshOutputVertices",
    (ExecutionModel.MeshEXT, ExecutionMode.OutputPrimitivesEXT): "maxMeshOutputPrimitives",
}
_INDEPENDENCE = {
    "denormBehaviorIndependence": (ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero),
    "roundingModeIndependence": (ExecutionMode.RoundingModeRTE, ExecutionMode.RoundingModeRTZ),
}
_FLOAT_CONTROLS = (ExecutionMode.SignedZeroInfNanPreserve, *sum(_INDEPENDENCE.values(), ()))
_NO_NAN_INF_OR_SIGNED_ZERO = 0b111


def modes_of(survey: Survey, entry: EntryPoint) -> list[list[int]]:
    """[mode, operands...] for each."""
    return [inst.args[1:] for inst in survey.module.execution_modes if inst.args[0] == entry.function]


def collect(needs: Collector, survey: Survey, entry: EntryPoint) -> None:
    if entry.model in _STAGE_FEATURES:
        needs.feature(_STAGE_FEATURES[entry.model])
    if entry.model in _WORKGROUP_STAGES:
        _workgroup(needs, survey, entry, _WORKGROUP_STAGES[entry.model])
    float_modes = []
    for mode, *operands in modes_of(survey, entry):
        if mode in _MODE_FEATURES:
            needs.feature(_MODE_FEATURES[mode])
        elif (entry.model, mode) in _MODE_LIMITS:
            needs.limit(_MODE_LIMITS[entry.model, mode], operands[0])
        elif mode in _FLOAT_CONTROLS:
            needs.feature(f"shader{NAMES['ExecutionMode'][mode]}Float{operands[0]}")
            float_modes.append((mode, operands[0]))
        elif mode == ExecutionMode.FPFastMathDefault:
            _fast_math(needs, survey.types[operands[0]], survey.types.constants.integer(operands[1]) or 0)
    for name, (one, other) in _INDEPENDENCE.items() if float_modes else ():
        pairs = [(a, b) for m, a in float_modes if m == one for n, b in float_modes if n == other]
        if pairs:
            level = "32_BIT_ONLY" if all(32 in pair for pair in pairs) else "ALL"
            needs.feature(f"{name}=VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_{level}")
    for id, decorations in survey.decorations.by_id.items():
        if Decoration.FPFastMathMode in decorations and (inst := survey.definitions.get(id)):
            _fast_math(needs, survey.scalar_of(inst.type), decorations[Decoration.FPFastMathMode][0], inst)


def _fast_math(needs: Collector, type: Inst, allowed: int, *witnesses: Inst) -> None:
    if type.op == Op.TypeFloat and allowed & _NO_NAN_INF_OR_SIGNED_ZERO != _NO_NAN_INF_OR_SIGNED_ZERO:
        needs.feature(f"shaderSignedZeroInfNanPreserveFloat{type.args[0]}", *witnesses)


def _workgroup(needs: Collector, survey: Survey, entry: EntryPoint, stage: str) -> None:
    if size := survey.types.workgroup_size(entry):
        needs.limit(f"max{stage}WorkGroupSize", list(size))
        needs.limit(f"max{stage}WorkGroupInvocations", math.prod(size))
    shared, variables = _memory(survey, StorageClass.Workgroup)
    needs.limit(f"max{stage}SharedMemorySize", shared, *variables[:1])
    for variable in variables:
        if variable.args[1:]:
            needs.feature("shaderZeroInitializeWorkgroupMemory", variable)
    if stage != "Compute":
        payload, carriers = _memory(survey, StorageClass.TaskPayloadWorkgroupEXT)
        if stage == "Task":
            needs.limit("maxTaskPayloadSize", payload, *carriers[:1])
        if payload:
            needs.limit(f"max{stage}PayloadAndSharedMemorySize", payload + shared)


def _memory(survey: Survey, storage: int) -> tuple[int, list[Inst]]:
    """The bytes that the used variables take, and those variables, largest first."""
    types = survey.types
    variables = [v for v in survey.variables if v.args[0] == storage and v.id in survey.used_variables]
    total, sizes = 0, {}
    for variable in variables:
        type = survey.pointee(variable).id
        if Decoration.Block in survey.decorations.of(type):  # explicit layout: all blocks overlap
            sizes[variable] = types.size(type)
            total = max(total, sizes[variable])
        else:
            sizes[variable], alignment = types.natural_layout(type)
            total = round_up(total, alignment) + sizes[variable]
    return total, sorted(variables, key=lambda variable: -sizes[variable])
