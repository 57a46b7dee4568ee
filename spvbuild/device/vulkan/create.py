"""Asks the local driver to build a pipeline for each shader."""

from collections.abc import Iterable, Iterator

from spvbuild.device.vulkan.errors import DriverDied, DriverRefused, Unsupported
from spvbuild.device.vulkan.program import NEWEST_VERSION, DeviceChoice, Program, plan_program
from spvbuild.device.vulkan.session import Session
from spvbuild.diagnostics import Diagnostic, has_errors
from spvbuild.errors import ShaderError
from spvbuild.spirv.binary import native_order
from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import reflect

RULE = "pipeline creation"


def create_pipelines(
    binaries: list[bytes],
    selector: str = "",
    *,
    features: Iterable[str] | None = None,
    extensions: Iterable[str] | None = None,
    version: tuple[int, int] = NEWEST_VERSION,
    validate: bool = False,
    seconds: float = 60,
) -> list[list[Diagnostic]]:
    """For each valid module: nothing if its pipelines were built, errors if not, a note for one not tried.

    `features` (by member name) and `extensions` enable only those; `None` enables all that shaders need.
    `version` is the Vulkan version asked for. `validate` adds the validation layer's errors and VUIDs.
    `seconds` limits each pipeline. Raises `NoDriver`, also when the layer or something asked for is missing.
    """
    features, extensions = (None if names is None else frozenset(names) for names in (features, extensions))
    with Session(DeviceChoice(selector, features, extensions, validate, version), seconds) as session:
        return [list(_create_all(session, native_order(binary))) for binary in binaries]


def _create_all(session: Session, binary: bytes) -> Iterator[Diagnostic]:
    try:
        reflection = reflect(Module(binary))
    except ShaderError as error:
        yield Diagnostic("note", f"no pipeline was tried: {error}", rule=RULE)
        return
    for entry in reflection["entry_points"]:
        which = f" for entry point {entry['name']}" if len(reflection["entry_points"]) > 1 else ""
        try:
            yield from _create(session, plan_program(binary, reflection, entry), which)
        except Unsupported as error:
            yield Diagnostic("note", f"no pipeline was tried{which}: {error}", rule=RULE)


def _create(session: Session, program: Program, which: str) -> list[Diagnostic]:
    failure = None
    try:
        session.create(program)
    except (DriverRefused, DriverDied) as error:
        failure = error
    found = [
        Diagnostic("error", text, rule="validation layer", vuid=id) for id, text in session.take_errors()
    ]
    if failure and not has_errors(found):
        message = f"{session.name} built no pipeline{which}: {failure}"
        help = "if the unoptimized shader builds, name the pass that upsets this driver in skip_passes"
        found.append(Diagnostic("error", message, rule=RULE, help=help))
    return found
