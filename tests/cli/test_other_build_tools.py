"""ninja and CMake, driving the command line."""

import os
import shutil
import subprocess
import time

from support.projects import fragment, writes
from support.tools import ROOT, script, tool


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    time.sleep(0.02)  # these tools go by timestamps, so the next edit must be later
    return done.stdout


def test_ninja_reads_the_depfile_of_odd_paths(project):
    header = "my $headers #1/é value.glsl"
    project.write(
        {
            "src/a.frag": fragment("VALUE", '#include "é value.glsl"'),
            header: "#define VALUE 1.5",
            "build.ninja": f"rule spv\n  command = {script('spvbuild')} optimize $in -o $out --depfile $out.d"
            " -I 'my $$headers #1'\n  depfile = $out.d\nbuild out/a.spv: spv src/a.frag\n",
        }
    )
    for name, value in ((header, 1.5), (header, 2.5), ("src/é value.glsl", 3.5)):
        project.write({name: f"#define VALUE {value}"})
        run(tool("ninja"), cwd=project.root)
        assert writes(project.root / "out/a.spv", value)
        assert "no work to do" in run(tool("ninja"), cwd=project.root)


def test_the_cmake_example(tmp_path):
    source, build = tmp_path / "my game", tmp_path / "out"
    shutil.copytree(ROOT / "examples/cmake", source)
    programs = [f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}", f"-DSPVBUILD={script('spvbuild')}"]
    run(tool("cmake"), "-GNinja", "-S", source, "-B", build, *programs, cwd=tmp_path)
    palette = source / "shaders/palette.glsl"
    for value in (0.75, 0.875):
        palette.write_text(palette.read_text().replace("0.75", str(value)))
        run(tool("cmake"), "--build", build, cwd=tmp_path)
        assert writes(build / "splash.spv", value)
        assert (build / "splash.spv").read_bytes() == (
            build / "shaders/desktop/shaders/splash.frag.spv"
        ).read_bytes()
    assert "splash.spv" not in run(tool("cmake"), "--build", build, cwd=tmp_path)
    assert not (source / "build").exists()


def test_optimize_writes_through_a_link_and_into_a_pipe(project):
    project.write({"a.frag": fragment("1.5"), "real.spv": "old"})
    link, pipe = project.root / "link.spv", project.root / "pipe"
    link.symlink_to("real.spv")
    project.run("optimize", "a.frag", "-o", "link.spv")
    assert link.is_symlink() and writes(project.root / "real.spv", 1.5)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        project.run("optimize", "a.frag", "-o", "pipe")
        assert pipe.is_fifo() and reader.read() == link.read_bytes()
    assert "both" in project.run("optimize", "a.frag", "-o", "x", "--depfile", "x", status=2).stderr
