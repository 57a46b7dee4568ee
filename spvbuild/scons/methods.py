"""env.SpirvOptimize() and env.SpirvShaders()"""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import SCons.Node
import SCons.Node.FS
import SCons.Util

from spvbuild.cache.shared.settings import fills_shared_cache
from spvbuild.config import schema
from spvbuild.config.job import output_stem
from spvbuild.config.loader import DEFAULT_CONFIG, load_config
from spvbuild.config.shapes import Place
from spvbuild.config.single import JobTemplate, with_overrides
from spvbuild.engine.project import Project, Selection
from spvbuild.errors import UsageError, suggestion
from spvbuild.outputs.manifest import MANIFEST
from spvbuild.scons.builders import declare, one_line_errors
from spvbuild.scons.sources import NodeFiles, NodeTree, content_path
from spvbuild.scons.work import Binding, ManifestWork, Platform, ShaderWork

_VARIABLES = {f"SPIRV_{key.upper()}": key for key in (*schema.OVERRIDES, "config", "target")}
_LISTS = ("passes", "skip_passes", "allow_extensions", "devices")
_PLACE = Place("SPIRV_* variables")
files = NodeFiles()
_trees: dict[str, NodeTree] = {}
_templates: dict[str, tuple[JobTemplate, Platform]] = {}


def _tree(root: str) -> NodeTree:
    if root not in _trees:
        _trees[root] = NodeTree(root, files)
    return _trees[root]


def _with_variables(env: Any, variables: Mapping[str, Any]) -> Any:
    known = [*_VARIABLES, "SPIRV_CLUSTER"]
    for name in variables:
        if name.startswith("SPIRV_") and name not in known:
            raise UsageError(f"unknown variable '{name}'{suggestion(name, known)}")
    return env.Override(variables)


def _defines(value: Any) -> Any:
    """A table, or a list in the manner of CPPDEFINES: "A", "A=1" or ("A", 1)."""
    if isinstance(value, Mapping):
        return {name: 1 if text is None else text for name, text in value.items()}
    items = [value] if isinstance(value, str) else value
    pairs = (item.split("=", 1) if isinstance(item, str) else item for item in items)
    return {pair[0]: pair[1] if len(pair) > 1 else 1 for pair in pairs}


def _settings(env: Any, folder: Any) -> dict[str, Any]:
    """The construction variables as TOML keys. Paths start from `folder`, the SConscript's."""

    def expanded(value: Any) -> Any:
        return env.subst(value) if isinstance(value, str) and "$" in value else value

    found = {key: expanded(value) for name, key in _VARIABLES.items() if (value := env.get(name)) is not None}
    for key in found.keys() & _LISTS:
        value = found[key]
        found[key] = [name for name in value.split(",") if name] if isinstance(value, str) else list(value)
    if "defines" in found:
        found["defines"] = _defines(found["defines"])
    if "compiler" in found:
        program = found["compiler"]
        found["compiler"] = program.get_abspath() if isinstance(program, SCons.Node.FS.Base) else str(program)
        if found["compiler"].startswith("#"):
            found["compiler"] = env.fs.File(program).get_abspath()
    if "compiler_flags" in found:
        found["compiler_flags"] = [expanded(flag) for flag in SCons.Util.CLVar(found["compiler_flags"])]
    if "include" in found:
        paths = map(expanded, SCons.Util.flatten(found["include"]))
        found["include"] = [env.fs.Dir(_name_or_node(path), folder).get_abspath() for path in paths]
    if "config" in found:
        found["config"] = content_path(env.fs.File(_name_or_node(found["config"]), folder))
    return found


def _cluster(env: Any) -> str:
    return str(env.subst(str(env.get("SPIRV_CLUSTER") or "")))


def _name_or_node(path: Any) -> Any:
    return (
        os.fspath(path) if isinstance(path, os.PathLike) and not isinstance(path, SCons.Node.Node) else path
    )


def _template(env: Any, folder: Any) -> tuple[JobTemplate, Platform]:
    settings = _settings(env, folder)
    key = repr((settings, folder.get_abspath()))
    if key not in _templates:
        config, target = settings.pop("config", None), settings.pop("target", None)
        template = JobTemplate(
            files,
            settings,
            place=_PLACE,
            folder=folder.srcnode().get_abspath(),
            root=env.fs.Top.get_abspath(),
            config=config,
            target=target,
        )
        _templates[key] = template, Platform(template.target, files)
    return _templates[key]


def _bind(env: Any, folder: Any, source: Any) -> Binding:
    with one_line_errors():
        template, platform = _template(env, folder)
        tree = _tree(template.config.root)
        # Includes are looked up beside the node, where generated headers are; names come from the original.
        job = template.job(content_path(source))._replace(path=source.get_abspath())
    tree.known[job.path] = source
    return Binding(job, tree, platform, _cluster(env))


def _default_target(env: Any, folder: Any, source: Any) -> Any:
    """Beside the source, as for any builder; in the config's layout where there is one, or the name is taken."""
    name = f"{output_stem(source.name)}.spv"
    in_variant_folder = source.srcnode() is not source
    if name.lower() != source.name.lower() and (in_variant_folder or not env.get("SPIRV_CONFIG")):
        return source.dir.File(f"./{name}")
    template, _ = _template(env, folder)
    job = template.job(source.get_abspath())
    return env.fs.File(os.path.join(template.config.output, job.target, job.output))


def _nodes(env: Any, names: Any) -> list[Any]:
    nodes = env.arg2nodes([_name_or_node(name) for name in SCons.Util.flatten(names)], env.fs.File)
    for node in nodes:
        node.must_be_same(SCons.Node.FS.File)
    return list(nodes)


def spirv_optimize(env: Any, target: Any = None, source: Any = None, **variables: Any) -> Any:
    """`(target, source)`, `(sources)`, `(folder, sources)` or `(targets, sources)`; one output a source."""
    if source is None:
        target, source = None, target
    folder = env.fs.getcwd()
    with one_line_errors():
        env = _with_variables(env, variables)
        sources = _nodes(env, source)
        if target is None:
            targets = [_default_target(env, folder, node) for node in sources]
        elif isinstance(target, SCons.Node.FS.Dir) or (isinstance(target, str) and target.endswith("/")):
            targets = [env.Dir(target).File(f"./{output_stem(node.name)}.spv") for node in sources]
        else:
            targets = _nodes(env, target)
        if len(targets) != len(sources):
            raise UsageError(f"SpirvOptimize has {len(targets)} targets for {len(sources)} sources")
        for output, node in zip(targets, sources, strict=True):
            if output is node:
                raise UsageError(f"the output {output} is also an input")
            work = ShaderWork(output.get_abspath(), partial(_bind, env, folder, node))
            declare(env, [output], [node], work, scan=not node.name.lower().endswith(".spv"))
    return SCons.Node.NodeList(targets)


def _declare_target(env: Any, project: Project, name: str) -> list[Any]:
    folder = os.path.join(project.config.output, name)
    platform = Platform(project.config.targets[name], project.files)
    cluster = _cluster(env)
    outputs, works = [], []
    for job in project.select(Selection([name])):
        outputs.append(env.fs.File(os.path.join(folder, job.output)))
        works.append(
            ShaderWork(outputs[-1].get_abspath(), partial(Binding, job, project.tree, platform, cluster))
        )
        declare(env, outputs[-1:], [env.fs.File(job.path)], works[-1], scan=job.language != "spv")
    derived = project.expected_paths(name)[len(outputs) :]
    described = [env.fs.File(os.path.join(folder, path)) for path in (MANIFEST, *derived)]
    declare(env, described, outputs, ManifestWork(project, name, works, cluster), scan=False)
    if fills_shared_cache():  # its action looks every job up, and so uploads those that are up to date
        env.AlwaysBuild(described)
    if os.path.exists(described[0].get_abspath()):
        env.NoCache(
            described
        )  # the action must run, to remove what the old manifest lists and the new one does not
    return outputs + described


def spirv_shaders(
    env: Any, config: Any = None, shaders: Sequence[Mapping[str, Any]] = (), **variables: Any
) -> Any:
    """Every job of a config, and each target's manifest. `shaders` adds blocks."""
    folder = env.fs.getcwd()
    with one_line_errors():
        env = _with_variables(env, variables)
        settings = _settings(
            env.Override({"SPIRV_CONFIG": config or env.get("SPIRV_CONFIG", DEFAULT_CONFIG)}), folder
        )
        path, target = settings.pop("config"), settings.pop("target", None)
        loaded = with_overrides(
            load_config(path, files, shaders), settings, folder.srcnode().get_abspath(), _PLACE
        )
        project = Project(loaded, files, _tree(loaded.root))
        names = project.target_names(Selection(SCons.Util.flatten(target or [])))
        return SCons.Node.NodeList([node for name in names for node in _declare_target(env, project, name)])
