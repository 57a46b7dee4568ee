"""Measures a pack of the .spv files under each folder against zstd on each distinct module.

    python benchmarks/pack.py FOLDER...

A folder with a manifest.json is packed with its sources and defines, as a build would pack it.
"""

import argparse
import json
import time
from pathlib import Path

from zstandard import ZstdCompressor

from spvbuild.files import digest
from spvbuild.outputs.catalog import catalog
from spvbuild.outputs.pack import LEVEL, pack
from spvbuild.outputs.pack_reader import Pack
from spvbuild.outputs.shader import BuiltShader


def shaders_in(folder: Path) -> list[BuiltShader]:
    if (folder / "manifest.json").exists():
        listed = json.loads((folder / "manifest.json").read_bytes())["shaders"]
    else:
        paths = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.spv"))
        listed = [{"path": path, "source": path, "stage": "", "entry": "", "defines": {}} for path in paths]
    shaders = []
    for item in listed:
        load = (folder / item["path"]).read_bytes
        fields = {key: item[key] for key in ("path", "source", "stage", "entry", "defines")}
        shaders.append(BuiltShader(**fields, sha256=digest(load()), load=load, reflection=dict))
    return shaders


def measure(folder: Path) -> None:
    shaders = shaders_in(folder)
    if not shaders:
        raise SystemExit(f"{folder} has no .spv files")
    start = time.process_time()
    table = catalog(shaders)
    packed = pack(table)
    seconds = time.process_time() - start
    modules = [shader.load() for shader in table.modules]
    with Pack(packed) as reader:
        if [reader.read(shader.path) for shader in table.modules] != modules:
            raise SystemExit(f"{folder}: the pack does not give back its modules")
    print(f"{folder}: {len(shaders):,} shaders, {len(modules):,} distinct, {sum(map(len, modules)):,} bytes")
    print(f"  pack, with its index  {len(packed):>12,} bytes in {seconds:.2f} s of CPU")
    for level in (3, LEVEL, 19):
        compressor = ZstdCompressor(level=level)
        size = sum(len(compressor.compress(module)) for module in modules)
        print(f"  zstd -{level:<2} on each      {size:>12,} bytes, {size / len(packed):.2f}x the pack")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    for each in parser.parse_args().folders:
        measure(each)
