"""Publishes what is made from a whole target: headers and packs."""

from functools import partial
from typing import Any

from spvbuild.cache.keys import make_key
from spvbuild.config.loader import Target
from spvbuild.engine.folder import TargetFolder
from spvbuild.files import digest
from spvbuild.outputs.derived import HEADER, HEADER_OPENING, derived_files, derived_paths
from spvbuild.outputs.shader import BuiltShader


def listed_shader(folder: TargetFolder, path: str, reflection: dict[str, Any] | None = None) -> BuiltShader:
    fields = folder.records[path].fields

    def reflect() -> dict[str, Any]:
        from spvbuild.spirv.module import Module
        from spvbuild.spirv.reflect import reflect

        return reflection or reflect(Module(folder.load(path)))

    described = (fields[key] for key in ("source", "stage", "entry", "defines", "sha256"))
    several = tuple((each["entry"], each["stage"]) for each in fields.get("entry_points", ()))
    return BuiltShader(path, *described, partial(folder.load, path), reflect, several)  # type: ignore[call-arg]


def publish_bundles(folder: TargetFolder, target: Target) -> list[str]:
    """Returns the paths written. Raises ShaderError where a listed shader is damaged."""
    kinds = [kind for kind in target.outputs if kind != "reflection"]
    if not kinds:
        return []
    if "header" in kinds:
        folder.refuse_if_foreign(HEADER, HEADER_OPENING)
    shaders = {path: record for path, record in sorted(folder.own().items()) if record.section == "shaders"}
    inputs = make_key("bundle", digest(b"".join(record.line for record in shaders.values())))
    if all(
        folder.is_intact(path) and folder.records[path].fields.get("inputs") == inputs
        for path in derived_paths(target.name, kinds, list(shaders))
    ):
        return []
    files = derived_files(target.name, kinds, [listed_shader(folder, path) for path in shaders])
    return [path for path, data in files if folder.publish("files", path, data, {"inputs": inputs})]
