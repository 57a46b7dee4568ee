"""Needs that follow from descriptors and push constants."""

from collections import Counter

from spvbuild._bundled.grammar import Decoration, ImageFormat, Op, StorageClass
from spvbuild.device.needs.collector import Collector, exceeds_minimum
from spvbuild.device.needs.stage_interface import color_outputs
from spvbuild.spirv.capabilities.survey import Survey
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import EntryPoint
from spvbuild.spirv.types import Resource, literal, round_up

_PER_STAGE = "maxPerStageDescriptor"
_ALL = "maxPerStageResources"
_COUNTS_TOWARDS = {
    "sampler": (_PER_STAGE + "Samplers",),
    "combined_image_sampler": (_PER_STAGE + "Samplers", _PER_STAGE + "SampledImages", _ALL),
    "sampled_image": (_PER_STAGE + "SampledImages", _ALL),
    "uniform_texel_buffer": (_PER_STAGE + "SampledImages", _ALL),
    "storage_image": (_PER_STAGE + "StorageImages", _ALL),
    "storage_texel_buffer": (_PER_STAGE + "StorageImages", _ALL),
    "uniform_buffer": (_PER_STAGE + "UniformBuffers", _ALL),
    "storage_buffer": (_PER_STAGE + "StorageBuffers", _ALL),
    "input_attachment": (_PER_STAGE + "InputAttachments", _ALL),
    "acceleration_structure": (_PER_STAGE + "AccelerationStructures",),
}
_INDEXED_AS = {
    **dict.fromkeys(("sampler", "combined_image_sampler", "sampled_image"), "SampledImage"),
    "storage_image": "StorageImage",
    "uniform_texel_buffer": "UniformTexelBuffer",
    "storage_texel_buffer": "StorageTexelBuffer",
    "uniform_buffer": "UniformBuffer",
    "storage_buffer": "StorageBuffer",
    "input_attachment": "InputAttachment",
}
_WRITABLE = ("storage_buffer", "storage_image", "storage_texel_buffer")
_STORE_FEATURES = {
    "frag": "fragmentStoresAndAtomics",
    **dict.fromkeys(("vert", "tesc", "tese", "geom"), "vertexPipelineStoresAndAtomics"),
}


def collect(needs: Collector, survey: Survey, entry: EntryPoint) -> None:
    resources = [resource for resource in survey.types.resources() if resource.variable.id in survey.by_id]
    colors = color_outputs(survey, entry) if entry.stage == "frag" else 0
    _layout_limits(needs, survey, resources, colors)
    for variable in survey.variables:
        if variable.args[0] == StorageClass.PushConstant:
            size = round_up(survey.types.size(survey.pointee(variable).id), 4)
            needs.limit("maxPushConstantsSize", size, variable)

    writable = [resource for resource in resources if resource.descriptor_type in _WRITABLE]
    _formatless_images(needs, survey, writable)
    if entry.stage in _STORE_FEATURES:
        writable = [resource for resource in writable if resource.variable.id in survey.used_variables]
        # The decoration decides, whether or not anything is written.
        for resource in writable:
            if not _is_read_only(survey, resource):
                needs.feature(_STORE_FEATURES[entry.stage], _variable(survey, resource))
    if entry.stage == "frag":
        _input_attachments(needs, survey, resources)
        bindings = {(resource.set, resource.binding) for resource in writable}
        needs.limit("maxFragmentCombinedOutputResources", colors + len(bindings))
    _indexing(needs, survey, resources)


def _variable(survey: Survey, resource: Resource) -> Inst:
    return survey.by_id[resource.variable.id]


def _totals(resources: list[Resource], colors: int) -> Counter[str]:
    """What a layout with these resources takes. Aliases of a binding count once, a runtime array as one."""
    bindings: dict[tuple[int, int, str], int] = {}
    for resource in resources:
        for name in _COUNTS_TOWARDS.get(resource.descriptor_type, ()):
            key = (resource.set, resource.binding, name)
            bindings[key] = max(bindings.get(key, 1), resource.descriptor_count)
    totals = Counter({_ALL: colors})
    for (_, _, name), count in bindings.items():
        totals[name] += count
    totals["maxBoundDescriptorSets"] = max((resource.set + 1 for resource in resources), default=0)
    return totals


def _layout_limits(needs: Collector, survey: Survey, resources: list[Resource], colors: int) -> None:
    """Unused resources count, since a layout made from reflection has them too."""
    for name, total in _totals(resources, colors).items():
        needs.limit(name, total)
        if needs.limits.get(name) != total or not exceeds_minimum(name, total):
            continue
        used = [resource for resource in resources if resource.variable.id in survey.used_variables]
        without_unused = _totals(used, colors)[name]
        share = {resource: _totals([resource], 0)[name] for resource in resources}
        if without_unused < total:
            floor = without_unused if name == "maxBoundDescriptorSets" else 0
            unused = [_variable(survey, r) for r in resources if r not in used and share[r] > floor]
            needs.causes[name] = {"unused": needs.finder.names(unused), "without_unused": without_unused}
        elif max(share.values(), default=0) > 1:
            needs.explain(name, [_variable(survey, max(share, key=share.__getitem__))])


def _input_attachments(needs: Collector, survey: Survey, resources: list[Resource]) -> None:
    """The subpass has an attachment for every index up to the highest, and the same limit holds for those."""
    for resource in resources:
        if resource.descriptor_type == "input_attachment" and resource.variable.id in survey.used_variables:
            first = literal(survey.decorations.of(resource.variable.id), Decoration.InputAttachmentIndex)
            end = first + (resource.descriptor_count or 1)
            needs.limit(_PER_STAGE + "InputAttachments", end, _variable(survey, resource))


def _is_read_only(survey: Survey, resource: Resource) -> bool:
    decorations, element = survey.decorations, survey.types[resource.element]
    return Decoration.NonWritable in decorations.of(resource.variable.id) or (
        element.op == Op.TypeStruct
        and all(
            Decoration.NonWritable in decorations.of_member(element.id, m) for m in range(len(element.args))
        )
    )


def _formatless_images(needs: Collector, survey: Survey, writable: list[Resource]) -> None:
    formatless = [
        _variable(survey, resource)
        for resource in writable
        if survey.types[resource.element].op == Op.TypeImage
        and survey.types[resource.element].args[6] == ImageFormat.Unknown
    ]
    for access, excuse in (("Read", Decoration.NonReadable), ("Write", Decoration.NonWritable)):
        if found := [variable for variable in formatless if excuse not in survey.decorations.of(variable.id)]:
            needs.feature(f"shaderStorageImage{access}WithoutFormat", *found)


def _indexing(needs: Collector, survey: Survey, resources: list[Resource]) -> None:
    """Compilers leave out the capabilities for this, and the validator does not notice."""
    kinds = {resource.variable.id: _INDEXED_AS.get(resource.descriptor_type) for resource in resources}
    for variable, access in survey.dynamic_indexings():
        if kind := kinds.get(variable.id):
            needs.feature(f"shader{kind}ArrayDynamicIndexing", variable, access)
            # On a longer chain NonUniform may be there for an index inside the buffer.
            marked = (access.args[1], access.id) if len(access.args) == 2 else (access.args[1],)
            if any(Decoration.NonUniform in survey.decorations.of(id) for id in marked):
                needs.feature(f"shader{kind}ArrayNonUniformIndexing", variable, access)
