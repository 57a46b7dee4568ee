"""env.SpirvOptimize() and env.SpirvShaders()"""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import SCons.Node
import SCons.Node.FS
import SCons.Util

from spvbuild.cache.shared.settings import fills_shared_cache
from spvbuild.config.job import output_stem
from spvbuild.config.loader import DEFAULT_CONFIG, Config, load_config
from spvbuild.config.single import JobTemplate, with_overrides
from spvbuild.engine.project import Project, Selection
from spvbuild.errors import UsageError
from spvbuild.files import Files
from spvbuild.outputs.manifest import MANIFEST
from spvbuild.scons.builders import declare, one_line_errors
from spvbuild.scons.sources import NodeFiles, NodeTree
from spvbuild.scons.variables import PLACE, name_or_node, settings_of, with_variables
from spvbuild.scons.work import Binding, ManifestWork, Platform, ShaderWork

files = NodeFiles()
_trees: dict[str, NodeTree] = {}
_templates: dict[str, tuple[JobTemplate, Platform]] = {}


def _tree(root: str) -> NodeTree:
    if root not in _trees:
        _trees[root] = NodeTree(root, files)
    return _trees[root]


def _cluster(env: Any) -> str:
    return str(env.subst(str(env.get("SPIRV_CLUSTER") or "")))


def _original_path(node: Any) -> str:
    """Out of a variant folder, but not into a Repository: local files win there, and nothing may be written."""
    original = node.srcnode()
    is_mirrored = not node.has_builder() and (original.has_builder() or original.rexists())
    return str((original if is_mirrored else node).get_abspath())


def _in_variant_folder(config: Config, node: Any) -> Config:
    """An output folder beneath the config moves with it."""
    if not (config.output + os.sep).startswith(os.path.join(config.root, "")):
        return config
    output = os.path.join(node.dir.get_abspath(), os.path.relpath(config.output, config.root))
    return config._replace(output=os.path.normpath(output))


def _template(env: Any, folder: Any) -> tuple[JobTemplate, Platform]:
    settings = settings_of(env, folder)
    key = repr((settings, folder.get_abspath()))  # a node's repr is its identity
    if key not in _templates:
        config, target = settings.pop("config", None), settings.pop("target", None)
        template = JobTemplate(
            files,
            settings,
            place=PLACE,
            folder=folder.srcnode().get_abspath(),
            root=env.fs.Top.get_abspath(),
            config=_original_path(config) if config else None,
            target=target,
        )
        _templates[key] = template, Platform(template.target, files)
    return _templates[key]


def _bind(env: Any, folder: Any, source: Any) -> Binding:
    with one_line_errors():
        template, platform = _template(env, folder)
        tree = _tree(template.config.root)
        # Includes are looked up beside the node, where generated headers are; names come from the original.
        job = template.job(_original_path(source))._replace(path=source.get_abspath())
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
    nodes = env.arg2nodes([name_or_node(name) for name in SCons.Util.flatten(names)], env.fs.File)
    for node in nodes:
        if isinstance(node, SCons.Node.FS.Dir):
            raise UsageError(f"{node} is a folder")
        node.must_be_same(SCons.Node.FS.File)
    return list(nodes)


def spirv_optimize(env: Any, target: Any = None, source: Any = None, **variables: Any) -> Any:
    """`(target, source)`, `(sources)`, `(folder, sources)` or `(targets, sources)`; one output a source."""
    if source is None:
        target, source = None, target
    folder = env.fs.getcwd()
    with one_line_errors():
        env = with_variables(env, variables)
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


def _left_over(project: Project, target: str) -> list[str]:
    """Outputs that no job makes any more. Once -c has removed the manifest, nothing would know of them."""
    from spvbuild.engine.folder import TargetFolder

    path = os.path.join(project.config.output, target)
    folder = TargetFolder(path, project.config.path, Files(limited=False), {job.path for job in project.jobs})
    folder.refresh()
    unexpected = folder.own().keys() - project.expected_paths(target)
    return [folder.file(each) for each in sorted(unexpected) if folder.may_delete(each)]


def _declare_target(env: Any, project: Project, name: str) -> list[Any]:
    folder = os.path.join(project.config.output, name)
    platform = Platform(project.config.targets[name], project.files)
    cluster = _cluster(env)
    outputs, works = [], []
    for job in project.select(Selection([name])):
        outputs.append(env.fs.File(os.path.join(folder, job.output)))
        works.append(
            ShaderWork(
                outputs[-1].get_abspath(),
                partial(Binding, job, _tree(project.config.root), platform, cluster),
            )
        )
        declare(env, outputs[-1:], [env.fs.File(job.path)], works[-1], scan=job.language != "spv")
    derived = project.expected_paths(name)[len(outputs) :]
    described = [env.fs.File(os.path.join(folder, path)) for path in (MANIFEST, *derived)]
    declare(env, described, outputs, ManifestWork(project, name, works, cluster), scan=False)
    if env.GetOption("clean"):
        env.Clean(described[0], [env.fs.File(path) for path in _left_over(project, name)])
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
        env = with_variables(env, variables)
        settings = settings_of(
            env.Override({"SPIRV_CONFIG": config or env.get("SPIRV_CONFIG", DEFAULT_CONFIG)}), folder
        )
        node, target = settings.pop("config"), settings.pop("target", None)
        loaded = _in_variant_folder(load_config(_original_path(node), files, shaders), node)
        loaded = with_overrides(loaded, settings, folder.srcnode().get_abspath(), PLACE)
        project = Project(loaded, files, _tree(loaded.root))
        names = project.target_names(Selection(SCons.Util.flatten(target or [])))
        return SCons.Node.NodeList([node for name in names for node in _declare_target(env, project, name)])
