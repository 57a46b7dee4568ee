"""A module's needs in words: all of them, or those that other modules do not have."""

from collections.abc import Iterable, Iterator

from spvbuild.device.check import Needs
from spvbuild.device.findings import plain, show_value
from spvbuild.device.limits import LIMITS, larger
from spvbuild.device.needs.collector import exceeds_minimum

_NAMED = {"capabilities": "capability", "extensions": "extension", "features": "feature"}


def need_rows(needs: Needs) -> Iterator[tuple[str, str]]:
    yield "SPIR-V", needs["spirv"]
    for section in ("capabilities", "extensions"):
        for name, any_of in needs.get(section, {}).items():
            yield _NAMED[section], f"{name}: {' or '.join(map(plain, any_of)) or 'no device has it'}"
    yield from (("feature", name) for name in needs.get("features", ()))
    for name, value in needs.get("limits", {}).items():
        remark = " (more than Vulkan guarantees)" if exceeds_minimum(name, value) else ""
        yield "limit", f"{name} {show_value(value)}{remark}"


def combined(several: Iterable[Needs]) -> Needs:
    """What a device must have to run them all. Limits that every device meets are left out."""
    total: Needs = {"spirv": "1.0", "limits": {}, **{section: set() for section in _NAMED}}
    for needs in several:
        total["spirv"] = max(total["spirv"], needs["spirv"])
        for section in _NAMED:
            total[section].update(needs.get(section, ()))
        for name, value in needs.get("limits", {}).items():
            if name in LIMITS and exceeds_minimum(name, value):
                total["limits"][name] = larger(name, value, total["limits"].get(name, LIMITS[name].minimum))
    return total


def new_needs(old: Needs, new: Needs) -> list[str]:
    """`old` is from `combined`. A limit counts once it passes both its old value and what every device has."""
    found = [f"SPIR-V {new['spirv']}"] if new["spirv"] > old["spirv"] else []
    for section, kind in _NAMED.items():
        found += (f"{kind} {name}" for name in new.get(section, ()) if name not in old[section])
    for name, value in new.get("limits", {}).items():
        enough = old["limits"].get(name, LIMITS[name].minimum)
        if larger(name, enough, value) != enough:
            found.append(f"limit {name} {show_value(value)}")
    return found
