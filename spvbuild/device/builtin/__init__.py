"""The devices that spvbuild knows by name. Each lists only what bears on shaders."""

from spvbuild.device.builtin import hardware, standards
from spvbuild.device.model import Facts, inherit

DEVICES = standards.DEVICES | hardware.DEVICES


def facts(name: str) -> Facts:
    definition = DEVICES[name]
    own = definition.own_facts()
    return inherit(facts(definition.parent), own) if definition.parent else own
