"""Holds a target's shaders to its devices."""

import json
from typing import Any

from spvbuild.config.job import Job
from spvbuild.config.loader import DeviceName, Target
from spvbuild.device.check import check
from spvbuild.device.lookup import load_device
from spvbuild.device.model import Device
from spvbuild.device.vulkan.errors import BrokenDriver
from spvbuild.diagnostics import Diagnostic
from spvbuild.errors import SpvbuildError, UsageError
from spvbuild.files import Files


def _load(device: DeviceName, files: Files) -> Device:
    try:
        return load_device(device.name, device.folder, files)
    except UsageError as error:
        raise device.place.error(str(error)) from None


class DeviceCheck:
    def __init__(self, target: Target, files: Files) -> None:
        self.is_enforced = target.devices is not None
        self.devices = [_load(device, files) for device in target.devices or ()]
        self._why_none = ""
        if not self.is_enforced:
            try:
                self.devices.append(load_device("local", "", files))
            except (SpvbuildError, OSError) as error:
                self._why_none = (
                    f" ({error if isinstance(error, BrokenDriver) else 'no Vulkan driver found'})"
                )
        self._findings: dict[str, dict[str, list[Diagnostic]]] = {}

    def findings(self, needs: dict[str, Any]) -> dict[str, list[Diagnostic]]:
        """By device, for those that cannot run the module."""
        if not self.devices:
            return {}
        key = json.dumps(needs)
        if key not in self._findings:
            found = {device.name: check(needs, device) for device in self.devices}
            self._findings[key] = {name: findings for name, findings in found.items() if findings}
        return self._findings[key]

    def verdict(self, job: Job, needs: dict[str, Any]) -> list[Diagnostic]:
        """Errors for a named device, warnings for the local driver that nobody asked for."""
        if job.settings.optional or job.twin:
            return []
        findings = [finding for found in self.findings(needs).values() for finding in found]
        return (
            findings if self.is_enforced else [finding._replace(severity="warning") for finding in findings]
        )

    def describe(self) -> str:
        if not self.devices:
            return f"no device checked{self._why_none}"
        names = ", ".join(device.name for device in self.devices)
        return f"checked against {names}" + ("" if self.is_enforced else " (warnings only)")
