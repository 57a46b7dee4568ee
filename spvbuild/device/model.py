"""A device: what a profile states, completed by what its Vulkan version makes mandatory."""

from typing import NamedTuple

from spvbuild._bundled.registry_features import MANDATORY
from spvbuild.device.limits import LIMITS, Value, larger, smaller
from spvbuild.files import digest

Version = tuple[int, int]

# Plain Vulkan, unless a device with VK_KHR_portability_subset denies them.
PORTABILITY_FEATURES = frozenset(
    ("tessellationIsolines", "tessellationPointMode", "shaderSampleRateInterpolationFunctions")
)
DESCRIPTOR_INDEXING = ("descriptorIndexing", "VK_EXT_descriptor_indexing")
_BINDLESS_MINIMUMS = {limit.bindless: 500_000 for limit in LIMITS.values() if limit.bindless} | {
    "maxPerStageDescriptorUpdateAfterBindUniformBuffers": 12,
    "maxPerStageDescriptorUpdateAfterBindInputAttachments": 4,
}
LIMIT_NAMES = frozenset((*LIMITS, *_BINDLESS_MINIMUMS))

# The registry lists mandatory features, but these are only in the specification's text.
_VERSION_PROPERTIES = {
    (1, 1): (
        "subgroupSupportedStages=VK_SHADER_STAGE_COMPUTE_BIT",
        "subgroupSupportedOperations=VK_SUBGROUP_FEATURE_BASIC_BIT",
    ),
    (1, 4): ("shaderSignedZeroInfNanPreserveFloat16", "shaderSignedZeroInfNanPreserveFloat32"),
}
_LIMITS_SINCE_1_4: dict[str, Value] = {
    "maxPushConstantsSize": 256,
    "maxBoundDescriptorSets": 7,
    "maxPerStageDescriptorUniformBuffers": 15,
    "maxPerStageResources": 200,
    "maxFragmentCombinedOutputResources": 16,
    "maxComputeWorkGroupInvocations": 256,
    "maxComputeWorkGroupSize": [256, 256, 64],
}
_FOLLOWS = (
    *MANDATORY,
    (("cooperativeMatrix",), "cooperativeMatrixSupportedStages=VK_SHADER_STAGE_COMPUTE_BIT"),
)


class Facts(NamedTuple):
    """What is stated. A name is an extension, a feature, a boolean property or `property=ENUMERANT`."""

    version: Version
    has: frozenset[str]
    lacks: frozenset[str]  # stated to be false, or for a set of flags, to be empty
    limits: dict[str, Value]


class Device(NamedTuple):
    name: str
    label: str
    version: Version
    has: frozenset[str]  # as in Facts, and each VK_VERSION_1_n
    limits: dict[str, Value]  # none for a stage or feature that it lacks
    digest: str


def both(a: Facts, b: Facts) -> Facts:
    """What a device that meets both is sure to have."""
    limits = a.limits | b.limits
    limits |= {name: larger(name, a.limits[name], b.limits[name]) for name in a.limits.keys() & b.limits}
    has = a.has | b.has
    return Facts(max(a.version, b.version), has, (a.lacks | b.lacks) - has, limits)


def either(a: Facts, b: Facts) -> Facts:
    """What a device that meets one of the two is sure to have."""
    limits = {name: smaller(name, a.limits[name], b.limits[name]) for name in a.limits.keys() & b.limits}
    return Facts(min(a.version, b.version), a.has & b.has, a.lacks | b.lacks, limits)


def inherit(parent: Facts, child: Facts) -> Facts:
    if parent.version < child.version:  # what the newer version guarantees outranks the parent's word
        minimums = _minimum_limits(child.version)
        limits = {
            name: larger(name, value, minimums.get(name, value)) for name, value in parent.limits.items()
        }
        parent = parent._replace(lacks=frozenset(), limits=limits)
    return both(parent, child)


def _minimum_limits(version: Version) -> dict[str, Value]:
    minimums = {name: limit.minimum for name, limit in LIMITS.items()}
    return minimums | _LIMITS_SINCE_1_4 if version >= (1, 4) else minimums


def _implied(facts: Facts) -> set[str]:
    has = {*facts.has, *(f"VK_VERSION_1_{minor}" for minor in range(facts.version[1] + 1))}
    stated = facts.lacks | {name.partition("=")[0] for name in facts.has if "=" in name}
    for version, names in _VERSION_PROPERTIES.items():
        if facts.version >= version:
            has.update(name for name in names if name.partition("=")[0] not in stated)
    has |= PORTABILITY_FEATURES - facts.lacks
    while follows := {
        name
        for given, name in _FOLLOWS
        if name not in has and has.issuperset(given) and name.partition("=")[0] not in stated
    }:
        has |= follows
    return has


def complete(name: str, label: str, facts: Facts) -> Device:
    """A stated value always holds, even below Vulkan's minimum: a profile may be a budget."""
    has = _implied(facts)
    limits = {}
    for key, minimum in _minimum_limits(facts.version).items():
        feature = LIMITS[key].feature
        if not feature:
            limits[key] = facts.limits.get(key, minimum)
        elif feature in has:  # zero is what a profile without the feature states
            limits[key] = facts.limits.get(key) or minimum
    if not has.isdisjoint(DESCRIPTOR_INDEXING):
        limits |= {key: facts.limits.get(key) or minimum for key, minimum in _BINDLESS_MINIMUMS.items()}
    content = ascii((sorted(has), sorted(limits.items()))).encode()
    return Device(name, label, facts.version, frozenset(has), limits, digest(content))
