"""Names the variable or line behind a need."""

import re
from collections.abc import Iterable
from functools import cached_property

from spvbuild._bundled.grammar import NAMES, Decoration, Op
from spvbuild.spirv.annotations import Decorations, names
from spvbuild.spirv.binary import decode_string
from spvbuild.spirv.capabilities.survey import Survey
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.types import literal

Cause = dict[str, str | int | list[str]]
MAX_NAMES = 4


def _lines(module: Module) -> dict[Inst, str]:
    """`file:line` for each instruction, with the file's name alone: needs hold no paths."""
    files = {
        inst.id: re.split(r"[/\\]", decode_string(inst.args))[-1]
        for inst in module.debug
        if inst.op == Op.String
    }
    found, place = {}, ""
    for inst in module.code() if files else ():
        if inst.op == Op.Line:
            place = f"{files[inst.args[0]]}:{inst.args[1]}"
        elif inst.op in (Op.NoLine, Op.Label):
            place = ""
        elif place:
            found[inst] = place
    return found


class Causes:
    def __init__(self, survey: Survey, source: bytes) -> None:
        self.survey = survey
        self.source = source

    @cached_property
    def _named(self) -> Module:
        """The module itself; if it was stripped, the one from before the recipe."""
        survey = self.survey
        if not self.source or any(inst.op == Op.Name for inst in survey.module.debug):
            return survey.module
        # Passes keep ids, unless one renumbers them: then the decorations no longer match.
        source = Module(self.source)
        before = Decorations(source)
        variables = {(inst.id, inst.args[0]) for inst in source.globals if inst.op == Op.Variable}
        same = all(
            (inst.id, inst.args[0]) in variables
            and before.of(inst.id).get(key) == survey.decorations.of(inst.id).get(key)
            for inst in survey.variables
            for key in (Decoration.DescriptorSet, Decoration.Binding, Decoration.Location)
        )
        return source if same else survey.module

    @cached_property
    def _names(self) -> dict[int, str]:
        return names(self._named)

    @cached_property
    def _places(self) -> dict[Inst, str]:
        places = _lines(self._named)
        if not places or self._named is self.survey.module:
            return places
        before = {(inst.id, inst.op): place for inst, place in places.items() if inst.id}
        return {i: before[i.id, i.op] for i in self.survey.code if (i.id, i.op) in before}

    def name(self, inst: Inst) -> str:
        """A block without an instance name goes by its type's; without names, by its place."""
        survey = self.survey
        is_variable = inst.op == Op.Variable
        block = survey.without_arrays(survey.pointee(inst)).id if is_variable else 0
        if found := self._names.get(inst.id) or self._names.get(block):
            return found
        decorations = survey.decorations.of(inst.id)
        if Decoration.Binding in decorations:
            set = literal(decorations, Decoration.DescriptorSet)
            return f"set {set} binding {decorations[Decoration.Binding][0]}"
        if Decoration.Location in decorations:
            return f"location {decorations[Decoration.Location][0]}"
        if Decoration.SpecId in decorations:
            return f"constant_id {decorations[Decoration.SpecId][0]}"
        if Decoration.BuiltIn in decorations:
            return NAMES["BuiltIn"].get(decorations[Decoration.BuiltIn][0], "")
        return ""

    def names(self, variables: list[Inst]) -> list[str]:
        return list(filter(None, map(self.name, variables[:MAX_NAMES])))

    def describe(self, witnesses: Iterable[Inst], may_be_dead: bool) -> Cause:
        """With `may_be_dead`, having no witness means that nothing has the need."""
        survey = self.survey
        variables, code, others = [], [], False
        for inst in witnesses:
            if inst.id not in survey.by_id:
                code.append(inst)
                if not self._places or inst in self._places:
                    break
            elif inst.op == Op.Variable:
                variables.append(inst)
            elif survey.types.spec_id(inst.id) is not None:
                variables.append(inst)
                others = True
        cause: Cause = {}
        if variables:
            used = [inst for inst in variables if inst.id in survey.used_variables or inst.op != Op.Variable]
            if not (used or code or others):
                return {"unused": self.names(variables)}
            if found := self.names(used[:1]):
                cause["variable"] = found[0]
        if code and (place := self._places.get(code[-1])):
            cause["line"] = place
        return {"unused": []} if may_be_dead and not (variables or code) else cause
