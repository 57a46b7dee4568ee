"""spvbuild init"""

import argparse
import json
import os

from spvbuild.config import globs
from spvbuild.config.loader import DEFAULT_CONFIG, preset_names
from spvbuild.files import Files, write_atomically
from spvbuild.sources.languages import identify
from spvbuild.sources.names import relative_name

_CONFIG = """\
output = "build/shaders"    # files land in <output>/<target>/

[[shaders]]
sources = [{sources}]
# variants = {{ SHADOWS = [0, 1, 2], SKINNED = [false, true] }}

[targets.default]
# extends = "desktop"       # presets: {presets}
# devices = ["roadmap-2022"]
"""
_FIRST_SHADER = """\
#version 450
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(uv, 0.0, 1.0);
}
"""
_SITE_TOOL = '''\
"""Lets an SConstruct say `Environment(tools=["default", "spirv"])`."""

from spvbuild.scons import exists, generate

__all__ = ["exists", "generate"]
'''
_SCONSTRUCT = f"""\
env = Environment(tools=["default", "spirv"])
env.SpirvShaders("{DEFAULT_CONFIG}")
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", help="default: the working folder")
    parser.add_argument(
        "--scons", action="store_true", help="also write the SCons site tool and an SConstruct"
    )


def _source_patterns(root: str) -> list[str]:
    """A glob for each kind of shader under each top folder."""
    patterns = set()
    for path in globs.find("**", root, Files(), [os.path.join(root, "build")]):
        name = os.path.basename(path).lower()
        language, stage = identify(name)
        if stage and language in ("glsl", "hlsl", "slang"):
            top, slash, _ = relative_name(path, root).partition("/")
            patterns.add(f"{top}/**/" * bool(slash) + "*" + name[name.rindex(f".{stage}") :])
    return sorted(patterns)


def run(options: argparse.Namespace) -> int:
    root = os.path.abspath(options.folder)
    contents = {}
    patterns = _source_patterns(root)
    if not patterns and not os.path.lexists(os.path.join(root, DEFAULT_CONFIG)):
        contents["shaders/gradient.frag"] = _FIRST_SHADER
        patterns = ["shaders/**/*.frag"]
    sources = ", ".join(json.dumps(pattern, ensure_ascii=False) for pattern in patterns)
    contents[DEFAULT_CONFIG] = _CONFIG.format(sources=sources, presets=", ".join(preset_names()))
    if options.scons:
        contents |= {"site_scons/site_tools/spirv.py": _SITE_TOOL, "SConstruct": _SCONSTRUCT}
    for name, content in contents.items():
        if os.path.lexists(os.path.join(root, name)):
            print(f"kept {name}, which exists")
        else:
            write_atomically(os.path.join(root, name), content.encode())
            print(f"wrote {name}")
    return 0
