"""Needs of a stage's inputs and outputs. Components are counted as the validation layer counts them."""

from collections.abc import Iterator
from typing import NamedTuple

from spvbuild._bundled.grammar import BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass
from spvbuild.device.needs.collector import Collector
from spvbuild.device.needs.execution import modes_of
from spvbuild.spirv.annotations import DecorationMap
from spvbuild.spirv.capabilities.survey import Survey
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import EntryPoint
from spvbuild.spirv.types import Types, Variable, literal

_IN, _OUT = StorageClass.Input, StorageClass.Output
# The limit on components, and whether built-ins count towards it.
_COMPONENT_LIMITS = {
    ("vert", _OUT): ("maxVertexOutputComponents", True),
    ("tesc", _IN): ("maxTessellationControlPerVertexInputComponents", False),
    ("tesc", _OUT): ("maxTessellationControlPerVertexOutputComponents", False),
    ("tese", _IN): ("maxTessellationEvaluationInputComponents", False),
    ("tese", _OUT): ("maxTessellationEvaluationOutputComponents", False),
    ("geom", _IN): ("maxGeometryInputComponents", True),
    ("geom", _OUT): ("maxGeometryOutputComponents", True),
    ("mesh", _OUT): ("maxMeshOutputComponents", False),
    ("frag", _IN): ("maxFragmentInputComponents", True),
}
_DISTANCES = {"Clip": BuiltIn.ClipDistance, "Cull": BuiltIn.CullDistance}


class Slot(NamedTuple):
    """A variable, or one member of a block whose members have their own location or built-in."""

    variable: Inst
    type: int
    decorations: DecorationMap
    is_member: bool


def _slots(survey: Survey, entry: EntryPoint) -> Iterator[Slot]:
    types = survey.types
    for id in entry.interface:
        variable = types[id]
        if variable.op != Op.Variable or variable.args[0] not in (_IN, _OUT):
            continue
        type, decorations = survey.pointee(variable).id, survey.decorations.of(id)
        if types.is_per_vertex(Variable(id, variable.args[0], type), entry.stage):
            type = types[type].args[0]
        first = survey.decorations.of_member(type, 0)
        if Decoration.BuiltIn in first or Decoration.Location in first:
            for index, member in enumerate(types[type].args):
                yield Slot(variable, member, decorations | survey.decorations.of_member(type, index), True)
        else:
            yield Slot(variable, type, first | decorations, False)


def _words(types: Types, type: int) -> int:
    """The components in the last location of a type."""
    inst = types[types.unwrap_arrays(type)[1]]
    if inst.op in (Op.TypeStruct, Op.TypeMatrix):
        return _words(types, inst.args[-1 if inst.op == Op.TypeStruct else 0]) if inst.args else 0
    count, scalar = (inst.args[1], inst.args[0]) if inst.op == Op.TypeVector else (1, inst.id)
    return (count * (2 if types.natural_layout(scalar).size == 8 else 1) - 1) % 4 + 1


def _end_location(types: Types, slot: Slot) -> int:
    return literal(slot.decorations, Decoration.Location) + types.location_count(slot.type)


def _end_component(types: Types, slot: Slot) -> int:
    last = literal(slot.decorations, Decoration.Component) + _words(types, slot.type)
    return 4 * (_end_location(types, slot) - 1) + last


def color_outputs(survey: Survey, entry: EntryPoint) -> int:
    spans = {
        (literal(slot.decorations, Decoration.Location), survey.types.location_count(slot.type))
        for slot in _slots(survey, entry)
        if slot.variable.args[0] == _OUT and Decoration.Location in slot.decorations
    }
    return sum(dict(sorted(spans)).values())


def collect(needs: Collector, survey: Survey, entry: EntryPoint) -> None:
    if entry.stage == "comp":
        return
    slots = list(_slots(survey, entry))
    for storage in (_IN, _OUT):
        own = [slot for slot in slots if slot.variable.args[0] == storage]
        builtins = [slot for slot in own if Decoration.BuiltIn in slot.decorations]
        located = [slot for slot in own if Decoration.Location in slot.decorations]
        _locations(needs, survey, entry, storage, located, builtins)
        _distances(needs, survey, builtins)
    if entry.stage in ("tesc", "tese", "geom"):
        for access in survey.builtin_accesses(BuiltIn.PointSize):
            needs.feature("shaderTessellationAndGeometryPointSize", access)


def _locations(
    needs: Collector,
    survey: Survey,
    entry: EntryPoint,
    storage: int,
    located: list[Slot],
    builtins: list[Slot],
) -> None:
    types, where = survey.types, (entry.stage, storage)
    name, with_builtins = _COMPONENT_LIMITS.get(where, ("", False))
    extra = sum(_words(types, slot.type) for slot in builtins) if with_builtins else 0
    for slot in located:
        if where == ("vert", _IN):
            needs.limit("maxVertexInputAttributes", _end_location(types, slot), slot.variable)
        elif where == ("frag", _OUT):
            needs.limit("maxFragmentOutputAttachments", _end_location(types, slot), slot.variable)
            if literal(slot.decorations, Decoration.Index):
                needs.feature("dualSrcBlend", slot.variable)
                needs.limit("maxFragmentDualSrcAttachments", _end_location(types, slot), slot.variable)
        elif where == ("tesc", _OUT) and Decoration.Patch in slot.decorations:
            patch = "maxTessellationControlPerPatchOutputComponents"
            needs.limit(patch, _end_component(types, slot), slot.variable)
        elif name:
            needs.limit(name, _end_component(types, slot) + extra, slot.variable)
    if where == ("geom", _OUT):
        vertices = sum(mode[1] for mode in modes_of(survey, entry) if mode[0] == ExecutionMode.OutputVertices)
        each = sum(types.location_count(slot.type) * _words(types, slot.type) for slot in located)
        position = (
            4 if any(slot.decorations[Decoration.BuiltIn] == [BuiltIn.Position] for slot in builtins) else 0
        )
        needs.limit("maxGeometryTotalOutputComponents", vertices * (each + position))


def _distances(needs: Collector, survey: Survey, builtins: list[Slot]) -> None:
    declared = {inst.args[0] for inst in survey.module.capabilities}
    lengths = []
    for slot in builtins:
        for kind, builtin in _DISTANCES.items():
            if slot.decorations[Decoration.BuiltIn] != [builtin]:
                continue
            length = survey.types.length(slot.type)
            if getattr(Capability, f"{kind}Distance") not in declared:
                # glslang declares the member in every shader, with length 1 where nothing uses it.
                placeholder = slot.is_member and length == 1
                if placeholder or not (access := next(survey.builtin_accesses(builtin), None)):
                    continue
                needs.feature(f"shader{kind}Distance", access)
            needs.limit(f"max{kind}Distances", length)
            lengths.append(length)
    if len(lengths) > 1:
        needs.limit("maxCombinedClipAndCullDistances", sum(lengths))
