"""The devices that spvbuild knows by name. Each lists only what bears on shaders."""

from spvbuild.device.builtin import hardware, standards
from spvbuild.device.model import Facts, inherit

DEVICES = standards.DEVICES | hardware.DEVICES


def facts(name: str) -> Facts:
    definition = DEVICES[name]
    names = definition.has.split()
    has = frozenset(each for each in names if each[0] != "-")
    lacks = frozenset(each[1:] for each in names if each[0] == "-")
    own = Facts(definition.version, has, lacks, definition.limits)
    return inherit(facts(definition.parent), own) if definition.parent else own
