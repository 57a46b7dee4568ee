"""Shaders to measure with: any folder of them, or seeded ones where there is none."""

import random
import shutil
from pathlib import Path

from spvbuild.sources.languages import identify

_COMMON = """\
layout(set = 0, binding = 0) uniform Frame { mat4 transform; vec4 lights[4]; float time; } frame;
float wave(float x) { return 0.5 + 0.5 * sin(x + frame.time); }
"""
_STATEMENTS = (
    "c.rgb += wave(uv.x * {a}) * texture(image, uv * {b}).rgb;",
    "c = mix(c, frame.transform * c, clamp(uv.y * {a}, 0.0, 1.0));",
    "for (int i = 0; i < 4; ++i) c.rgb += max(dot(normalize(frame.lights[i].xyz), normal), 0.0) * {a};",
    "if (c.a > {b}) c.rgb = pow(abs(c.rgb), vec3({a}));",
    "c.rgb *= smoothstep({a}, {a} + {b}, length(reflect(normal, normalize(c.rgb))));",
)


def generate(folder: Path, count: int, seed: int = 0) -> list[Path]:
    """Distinct small fragment shaders, 100 to a folder, that share the header `common.glsl`."""
    generator = random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "common.glsl").write_text(_COMMON)
    paths = []
    for number in range(count):
        body = "\n    ".join(
            generator.choice(_STATEMENTS).format(a=f"{generator.random():.5f}", b=f"{generator.random():.5f}")
            for _ in range(generator.randint(2, 6))
        )
        paths.append(folder / f"set{number // 100}" / f"shader{number}.frag")
        paths[-1].parent.mkdir(exist_ok=True)
        paths[-1].write_text(
            '#version 450\n#include "../common.glsl"\n'
            "layout(set = 1, binding = 0) uniform sampler2D image;\n"
            "layout(location = 0) in vec2 uv;\nlayout(location = 1) in vec3 normal;\n"
            "layout(location = 0) out vec4 colour;\n"
            f"void main() {{\n    vec4 c = vec4(uv, {number}.0, 1.0);\n    {body}\n    colour = c;\n}}\n"
        )
    return paths


def copy_tree(source: Path, folder: Path, language: str) -> list[Path]:
    """Copies a shader folder, and returns its shaders of one language."""
    shutil.copytree(source, folder)
    kinds = {path: identify(path.name) for path in sorted(folder.rglob("*")) if path.is_file()}
    return [
        path for path, (found, stage) in kinds.items() if found == language and (stage or language != "glsl")
    ]
