"""The derived outputs and the pipeline check, through the command line and SCons."""

import json
import subprocess

import pytest

from spvbuild.outputs.pack_reader import Pack
from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import reflect
from support.built import STRICT, run
from support.projects import fragment
from support.tools import script

VERT = """#version 450
layout(binding = 0) uniform Scene { mat4 mvp; } scene;
#ifdef FOG
layout(location = 1) out float fog;
#endif
void main() { gl_Position = scene.mvp[0]; }
"""
FRAG = """#version 450
layout(binding = 1) uniform sampler2D albedo;
#ifdef FOG
layout(location = 1) in float fog;
#endif
layout(location = 0) out vec4 colour;
void main() { colour = texture(albedo, vec2(LIGHTS)); }
"""
CONFIG = """
output = "out"

[[shaders]]
sources = ["lit.vert", "lit.frag"]
defines = { LIGHTS = 8 }
variants = { FOG = [false, true] }

[pipelines]
lit = ["lit.vert", "lit.frag"]

[targets.phone]
passes = ["performance", "strip-debug", "compact-ids"]
devices = []
outputs = ["reflection", "header", "pack"]
"""
SCONSTRUCT = """
import spvbuild.scons
Environment(tools=[spvbuild.scons.generate]).SpirvShaders("spvbuild.toml")
"""
PROGRAM = """
#include <stdio.h>
#include "out/phone/shaders.h"
int main(void) {
    const char *fog = "FOG=1";
    const spvbuild_shader *found = spvbuild_find_variant(spvbuild_phone_shaders(), "lit.frag", NULL, &fog, 1);
    return !fwrite(found->code, found->code_size, 1, stdout);
}
"""
COMMANDS = {"cli": [script("spvbuild"), "build"], "scons": [script("scons"), "-Q"]}
both_fronts = pytest.mark.parametrize("front", COMMANDS)


class Project:
    def __init__(self, folder, front):
        self.folder, self.front, self.out = folder, front, folder / "out" / "phone"
        folder.mkdir(exist_ok=True)
        files = {"lit.vert": VERT, "lit.frag": FRAG, "spvbuild.toml": CONFIG, "SConstruct": SCONSTRUCT}
        for name, text in files.items():
            (folder / name).write_text(text)

    def build(self, passes=True):
        done = subprocess.run(COMMANDS[self.front], cwd=self.folder, capture_output=True, text=True)
        said = done.stdout + done.stderr
        assert "Traceback" not in said and (done.returncode == 0) == passes, said
        return said

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def listed(self):
        return json.loads((self.out / "manifest.json").read_bytes())["shaders"]

    def path(self, source, fog):
        return next(s["path"] for s in self.listed() if (s["source"], "FOG" in s["defines"]) == (source, fog))

    def reflection(self, source):
        return json.loads((self.out / f"{self.path(source, True)}.json").read_bytes())

    def files(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir() if path.name[0] != "."}

    def assert_pack_is_current(self):
        with Pack(self.out / "shaders.pack") as pack:
            packed = {path: pack.read(path) for path in pack.shaders}
        assert packed == {each["path"]: (self.out / each["path"]).read_bytes() for each in self.listed()}


def test_both_fronts_write_the_same_usable_files(tmp_path):
    project, other = (Project(tmp_path / front, front) for front in COMMANDS)
    project.build()
    other.build()
    assert project.files() == other.files()

    module = (project.out / project.path("lit.frag", fog=True)).read_bytes()
    assert b"albedo" not in module
    assert project.reflection("lit.frag")["bindings"][0]["name"] == "albedo"
    project.assert_pack_is_current()
    (project.folder / "main.c").write_text(PROGRAM)
    run("cc", *STRICT, "main.c", "-o", "main", cwd=project.folder)
    assert run(project.folder / "main") == module


@both_fronts
def test_outputs_follow_edits(tmp_path, front):
    project = Project(tmp_path, front)
    project.build()
    header = project.files()["shaders.h"]

    project.edit("lit.frag", "albedo", "diffuse")  # the stripped module stays as it is
    project.build()
    assert project.reflection("lit.frag")["bindings"][0]["name"] == "diffuse"
    assert project.files()["shaders.h"] == header

    project.edit("lit.frag", "vec2(LIGHTS)", "vec2(0.25)")
    project.build()
    project.assert_pack_is_current()
    assert project.files()["shaders.h"] != header

    before = project.files()
    for name in ("shaders.pack", "spvbuild_pack.h", project.path("lit.vert", fog=False) + ".json"):
        (project.out / name).unlink()
    project.build()
    assert project.files() == before

    project.edit("spvbuild.toml", "[false, true]", "[true]")
    project.build()
    assert len(project.listed()) == 2
    project.assert_pack_is_current()


@both_fronts
def test_a_mismatch_fails_every_build_until_it_is_mended(tmp_path, front):
    project = Project(tmp_path, front)
    project.build()
    project.edit("lit.vert", "out float fog", "out int fog")
    for _ in range(2):
        said = project.build(passes=False)
        assert "lit.frag" in said and "lit.vert (FOG=1) has output int32 'fog'" in said
    project.edit("lit.frag", "in float fog", "flat in int fog")
    project.build()


@both_fronts
def test_a_pipeline_added_to_a_finished_build_is_checked(tmp_path, front):
    project = Project(tmp_path, front)
    project.edit("lit.frag", "binding = 1", "binding = 0")
    project.edit("spvbuild.toml", "lit = ", "# lit = ")
    project.build()
    project.edit("spvbuild.toml", "# lit = ", "lit = ")
    assert "set 0, binding 0" in project.build(passes=False)


def test_outputs_that_are_no_longer_asked_for_are_removed(tmp_path):
    project = Project(tmp_path, "cli")
    project.build()
    project.edit("spvbuild.toml", '"reflection", "header", "pack"', '"header"')
    project.build()
    assert {name for name in project.files() if not name.endswith(".spv")} == {"manifest.json", "shaders.h"}


def test_the_stages_of_one_module_are_compared(project):
    text = """[shader("vertex")] float4 v(out float2 uv) : SV_Position { uv = 0; return 1; }
[shader("fragment")] float4 f(int2 uv) : SV_Target { return uv.x; }"""
    config = '[[shaders]]\nsources = ["a.slang"]\n[pipelines]\nall = ["a.slang"]'
    project.write({"a.slang": text, "spvbuild.toml": config})
    assert "has input int32x2" in project.run("build", status=1).stderr
    project.write({"a.slang": text.replace("int2", "float2")}).build()


@both_fronts
def test_debug_twins_keep_names_and_source_and_stay_out_of_the_rest(tmp_path, front):
    project = Project(tmp_path, front)
    project.build()
    plain = project.files()
    project.edit("spvbuild.toml", "devices = []", "devices = []\ndebug_twins = true")
    project.build()
    added = {name: data for name, data in project.files().items() if plain.get(name) != data}
    twins = {each["path"].removesuffix(".spv") + ".debug.spv": each for each in project.listed()}
    assert len(twins) == 4 and added.keys() == {*twins, "manifest.json"}
    for name, shader in twins.items():
        assert (project.folder / shader["source"]).read_bytes() in added[name]
        assert str(tmp_path).encode() not in added[name]
        assert reflect(Module(added[name])) == json.loads(plain[shader["path"] + ".json"])

    project.edit("lit.frag", "void main", "// a remark\nvoid main")
    project.build()
    changed = {name for name, data in project.files().items() if (plain | added)[name] != data}
    assert changed == {"manifest.json", *(name for name in twins if "frag" in name)}

    project.edit("spvbuild.toml", '"strip-debug", ', "")  # the shaders are their own twins
    project.build()
    assert project.files().keys() == plain.keys()


def test_the_header_replaces_only_its_own_kind(project):
    config = '[[shaders]]\nsources = ["a.frag"]\n[targets.default]\noutputs = ["header"]\n'
    header = project.output("shaders.h")
    project.write({"spvbuild.toml": config, "a.frag": fragment(), header: "// mine\n"})
    assert "shaders.h was not written by spvbuild" in project.run("build", status=2).stderr
    assert header.read_text() == "// mine\n"
    header.unlink()
    project.build()
    before = header.read_text()
    project.output("manifest.json").unlink()
    project.write({"a.frag": fragment("2.5")}).build()
    assert header.read_text() != before
