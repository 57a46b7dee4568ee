"""Compares spvbuild's reflection with `spirv-cross --reflect` on the distinct .spv files under each folder.

    python benchmarks/reflection.py FOLDER...

spirv-cross must be on PATH (Debian and the Vulkan SDK have it). Exits with 1 if any module differs.
"""

import argparse
import json
import re
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import reflect

Json = dict[str, Any]
Fact = tuple[Any, ...]
_SCALARS = {"float32": "float", "float64": "double", "int32": "int", "uint32": "uint", "bool": "bool"}
_PREFIXES = {"float32": "", "float64": "d", "int32": "i", "uint32": "u", "bool": "b"}
_DIMS = {"Cube": "Cube", "Buffer": "Buffer", "Rect": "2DRect"}
_LISTS = {
    "uniform_buffer": "ubos",
    "storage_buffer": "ssbos",
    "combined_image_sampler": "textures",
    "sampled_image": "separate_images",
    "sampler": "separate_samplers",
    "storage_image": "images",
    "storage_texel_buffer": "images",
    "input_attachment": "subpass_inputs",
    "acceleration_structure": "acceleration_structures",
}
_UNNAMED_STAGE = "???"  # what spirv-cross calls the task and mesh stages
_PER_VERTEX = {"inputs": ("tesc", "tese", "geom"), "outputs": ("tesc", _UNNAMED_STAGE)}
_MEMBER_KEYS = ("offset", "matrix_stride", "row_major")


def glsl_type(item: Json) -> str:
    scalar = item["type"]
    prefix = _PREFIXES.get(scalar, scalar[0] + re.sub(r"\D", "", scalar))
    if "columns" in item:
        return f"{prefix}mat{item['columns']}" + (
            f"x{item['vector']}" if item["vector"] != item["columns"] else ""
        )
    return f"{prefix}vec{item['vector']}" if "vector" in item else _SCALARS.get(scalar, f"{scalar}_t")


def our_type(item: Json, path: Fact) -> Iterator[Fact]:
    if "members" in item:
        for index, member in enumerate(item["members"]):
            place = (*path, index)
            yield *place, "name", member["name"] or f"_m{index}"
            yield from ((*place, key, member[key]) for key in _MEMBER_KEYS if key in member)
            if member["type"] != "pointer":
                yield *place, "array", tuple(member.get("array", ())), member.get("array_strides", [None])[0]
            yield from our_type(member, place)
    else:
        yield *path, "type", "pointer" if item["type"] == "pointer" else glsl_type(item)


def our_facts(reflection: Json) -> Iterator[Fact]:
    for entry in reflection["entry_points"]:
        yield "entry", entry["name"], _UNNAMED_STAGE if entry["stage"] in ("task", "mesh") else entry["stage"]
        if entry["stage"] == "comp":
            sizes = zip(entry["workgroup_size"], entry["workgroup_size_spec_ids"], strict=True)
            yield "workgroup", *(size if id is None else f"id {id}" for size, id in sizes)
    for key in ("inputs", "outputs"):
        for item in reflection["entry_points"][0][key]:
            path = (key, item["location"])
            yield *path, "array", (*(["per vertex"] if "per_vertex" in item else []), *item.get("array", ()))
            if "members" not in item:
                yield *path, "name", item["name"]
            yield from our_type(item, path)
    for item in reflection["bindings"]:
        path, kind = (item["set"], item["binding"]), item["descriptor_type"]
        yield *path, _LISTS.get(kind, "texel buffer"), tuple(item.get("array", ()))
        yield *path, "input attachment", item.get("input_attachment_index")
        if "members" in item:
            yield *path, "size", item["size"]
            if kind == "storage_buffer":
                yield *path, "access", "readonly" in item, "writeonly" in item
            yield from our_type(item, path)
        else:
            yield *path, "name", item["name"]
        if (image := item.get("image")) and kind != "input_attachment":
            shape = (
                _DIMS.get(image["dim"], image["dim"])
                + "MS" * image["multisampled"]
                + "Array" * image["arrayed"]
            )
            yield *path, "image", _PREFIXES.get(image["type"], ""), shape
    for item in reflection["push_constants"]:
        yield from our_type(item, ("push",))
    for item in reflection["specialization_constants"]:
        yield "constant", item["id"], glsl_type(item), single(item["default"])


def single(value: Any) -> Any:
    return struct.pack("f", value) if isinstance(value, float) else value


class Theirs:
    def __init__(self, reflection: Json) -> None:
        self.reflection = reflection
        constants = reflection.get("specialization_constants", ())
        self.defaults = {item["variable_id"]: item["default_value"] for item in constants}

    def array(self, item: Json) -> tuple[Any, ...]:
        """Outermost first. For a length that is an expression it gives an id, and no value."""
        sizes = zip(item.get("array", ()), item.get("array_size_is_literal", ()), strict=True)
        return tuple(size if literal else self.defaults.get(size, Ellipsis) for size, literal in sizes)[::-1]

    def type(self, item: Json, path: Fact) -> Iterator[Fact]:
        members = self.reflection.get("types", {}).get(item["type"], {}).get("members")
        if item.get("physical_pointer") or members is None:
            yield *path, "type", "pointer" if item.get("physical_pointer") else item["type"]
            return
        for index, member in enumerate(members):
            place = (*path, index)
            yield *place, "name", member["name"]
            yield from ((*place, key, member[key]) for key in _MEMBER_KEYS if key in member)
            if not member.get("physical_pointer"):
                yield *place, "array", self.array(member), member.get("array_stride")
            yield from self.type(member, place)

    def facts(self) -> Iterator[Fact]:
        for entry in self.reflection["entryPoints"]:
            yield "entry", entry["name"], entry["mode"]
            if entry["mode"] == "comp":
                sizes = zip(entry["workgroup_size"], entry["workgroup_size_is_spec_constant_id"], strict=True)
                yield "workgroup", *(f"id {size}" if is_id else size for size, is_id in sizes)
        for key in ("inputs", "outputs"):
            for item in self.reflection.get(key, ()):
                path = (key, item.get("location", 0))
                array = self.array(item)
                is_per_vertex = array and self.reflection["entryPoints"][0]["mode"] in _PER_VERTEX[key]
                yield *path, "array", ("per vertex", *array[1:]) if is_per_vertex else array
                if not item["type"].startswith("_"):
                    yield *path, "name", item["name"]
                yield from self.type(item, path)
        for kind in set(_LISTS.values()):
            for item in self.reflection.get(kind, ()):
                yield from self.binding(kind, item)
        for item in self.reflection.get("push_constants", ()):
            yield from self.type(item, ("push",))
        for item in self.reflection.get("specialization_constants", ()):
            default = float(item["default_value"]) if item["type"] == "float" else item["default_value"]
            yield "constant", item["id"], item["type"], single(default)

    def binding(self, kind: str, item: Json) -> Iterator[Fact]:
        path = (item.get("set", 0), item.get("binding", 0))
        is_texels = kind != "images" and item["type"].endswith("Buffer")
        yield *path, "texel buffer" if is_texels else kind, self.array(item)
        yield *path, "input attachment", item.get("input_attachment_index")
        if "block_size" in item:
            yield *path, "size", item["block_size"]
            if kind == "ssbos":
                yield *path, "access", "readonly" in item, "writeonly" in item
            yield from self.type(item, path)
        else:
            yield *path, "name", item["name"]
        if image := re.fullmatch(r"([iu]?)(?:sampler|texture|image)(\w+?)(?:Shadow)?", item["type"]):
            yield *path, "image", *image.groups()


def compare(folder: Path) -> bool:
    modules = {path.read_bytes(): path for path in sorted(folder.rglob("*.spv"))}
    counts: Counter[str] = Counter()
    for binary, path in modules.items():
        if len(Module(binary).entry_points) > 1:  # spirv-cross leaves out what the first one does not use
            counts["skipped for having several entry points"] += 1
            continue
        done = subprocess.run(["spirv-cross", path, "--reflect"], capture_output=True)
        if done.returncode:
            counts[f"refused by spirv-cross ({done.stderr.decode().strip().rpartition(': ')[2][:60]})"] += 1
            continue
        ours, theirs = set(our_facts(reflect(Module(binary)))), set(Theirs(json.loads(done.stdout)).facts())
        unknown = {fact[:-2] for fact in theirs if isinstance(fact[-2], tuple) and Ellipsis in fact[-2]}
        ours, theirs = ({fact for fact in facts if fact[:-2] not in unknown} for facts in (ours, theirs))
        counts["facts compared"] += len(ours | theirs)
        counts["agree" if ours == theirs else "differ"] += 1
        if ours != theirs:
            print(f"{path}\n  spvbuild    {sorted(ours - theirs, key=str)[:4]}")
            print(f"  spirv-cross {sorted(theirs - ours, key=str)[:4]}")
    print(f"{folder}: {len(modules):,} modules;", ", ".join(f"{n:,} {what}" for what, n in counts.items()))
    return bool(counts["agree"]) and not counts["differ"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    agreed = [compare(each) for each in parser.parse_args().folders]
    sys.exit(not all(agreed))
