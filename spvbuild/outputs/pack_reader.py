"""Reads a pack, a shader at a time. Trusts nothing in the file."""

import os
from collections.abc import Mapping
from io import BytesIO
from typing import BinaryIO, NamedTuple, Self
from zlib import crc32

import zstandard

from spvbuild.errors import SpvbuildError
from spvbuild.outputs import pack_format as layout
from spvbuild.outputs.word_coding import decode


class PackError(SpvbuildError):
    pass


class PackedShader(NamedTuple):
    path: str
    source: str
    stage: str
    entry: str
    defines: dict[str, str]
    variant: tuple[str, ...]  # the names in `defines` that tell this source's variants apart
    module: int


class Pack:
    """A pack from a path or from bytes. Use it in a `with` block, from one thread at a time."""

    def __init__(
        self, file: str | os.PathLike[str] | bytes, max_unpacked: int = layout.MAX_UNPACKED_BYTES
    ) -> None:
        self._name = "pack" if isinstance(file, bytes) else os.fspath(file)
        self._limit = max_unpacked
        self._unpacked: tuple[int, bytes] = (-1, b"")
        self._by_source: dict[str, list[PackedShader]] = {}
        self.shaders: dict[str, PackedShader] = {}  # by path
        try:
            self._file: BinaryIO = BytesIO(file) if isinstance(file, bytes) else open(file, "rb")  # noqa: SIM115
        except OSError as error:
            raise self._error(f"cannot be read: {error.strerror}") from None
        try:
            self._read_index()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def find_variant(
        self, source: str, defines: Mapping[str, object] | None = None, entry: str | None = None
    ) -> PackedShader | None:
        """The one shader of `source` with these defines; those that all its variants share may be left out.

        As in the configuration, True stands for 1, and False for a name that is not defined.
        """
        wanted = {
            name: None if value is False else "1" if value is True else str(value)
            for name, value in (defines or {}).items()
        }
        found = [
            shader
            for shader in self._by_source.get(source, ())
            if entry in (None, shader.entry)
            and all(shader.defines.get(name) == value for name, value in wanted.items())
            and all(name in wanted for name in shader.variant)
        ]
        return found[0] if len(found) == 1 else None

    def read(self, shader: PackedShader | str) -> bytes:
        """The module of a shader, or of a path."""
        if isinstance(shader, str):
            if shader not in self.shaders:
                raise self._error(f"has no shader {shader!r}")
            shader = self.shaders[shader]
        block, offset, coded_size, word_count = self._modules[shader.module]
        if self._unpacked[0] != block:
            stored_size, size, checksum = self._blocks[block]
            stored = self._bytes_at(self._block_starts[block], stored_size)
            if crc32(stored) != checksum:
                raise self._error(f"is damaged: the checksum of the block with {shader.path} is wrong")
            self._unpacked = block, self._decompress(stored, size)
        try:
            return decode(self._unpacked[1][offset : offset + coded_size], word_count)
        except ValueError as error:
            raise self._error(f"is damaged: {error}") from None

    def _error(self, what: str) -> PackError:
        return PackError(f"{self._name} {what}")

    def _bytes_at(self, start: int, size: int) -> bytes:
        data = b""
        try:
            if start + size <= self._file.seek(0, os.SEEK_END):  # before room is made for a size that lies
                self._file.seek(start)
                data = self._file.read(size)
        except OSError as error:
            raise self._error(f"cannot be read: {error}") from None
        if len(data) != size:
            raise self._error("is cut short")
        return data

    def _check_limit(self, size: int) -> None:
        if size > self._limit:
            raise self._error(f"has a part of {size:,} bytes, past the limit of {self._limit:,}")

    def _decompress(self, stored: bytes, size: int) -> bytes:
        try:
            # The frame's own size decides how much is allocated.
            if zstandard.frame_content_size(stored) == size:
                data = zstandard.ZstdDecompressor().decompress(stored, allow_extra_data=False)
                if len(data) == size:
                    return data
        except zstandard.ZstdError:
            pass
        raise self._error("is damaged: a part does not unpack to its stated size")

    def _read_index(self) -> None:
        magic, version, checksum = layout.PREFIX.unpack(self._bytes_at(0, layout.PREFIX.size))
        if magic != layout.MAGIC:
            raise self._error("is not a shader pack")
        if version != layout.VERSION:
            raise self._error(f"has format version {version}; this spvbuild reads version {layout.VERSION}")
        counts = self._bytes_at(layout.PREFIX.size, layout.COUNTS.size)
        block_count, module_count, shader_count, stored_size, size = layout.COUNTS.unpack(counts)
        position = layout.PREFIX.size + layout.COUNTS.size
        stored = self._bytes_at(position, stored_size)
        if crc32(stored, crc32(counts)) != checksum:
            raise self._error("is damaged: the checksum of its index is wrong")
        self._check_limit(size)
        index = self._decompress(stored, size)

        modules_at = block_count * layout.BLOCK.size
        shaders_at = modules_at + module_count * layout.MODULE.size
        text_at = shaders_at + shader_count * layout.SHADER.size
        if text_at > size:
            raise self._error("is damaged: its index is too small for its counts")
        self._blocks = list(layout.BLOCK.iter_unpack(index[:modules_at]))
        self._modules = list(layout.MODULE.iter_unpack(index[modules_at:shaders_at]))
        self._locate_blocks(position + stored_size)
        for block, offset, coded_size, word_count in self._modules:
            self._check_limit(4 * word_count)
            if block >= block_count or offset + coded_size > self._blocks[block][1]:
                raise self._error("is damaged: a module lies outside its block")
        self._read_shaders(index[shaders_at:text_at], index[text_at:])

    def _locate_blocks(self, position: int) -> None:
        self._block_starts = []
        for stored_size, size, _ in self._blocks:
            self._check_limit(size)
            self._block_starts.append(position)
            position += stored_size
        extra = self._file.seek(0, os.SEEK_END) - position
        if extra:
            raise self._error("is cut short" if extra < 0 else "is damaged: it has bytes after its end")

    def _read_shaders(self, records: bytes, text: bytes) -> None:
        strings = iter(text.decode("utf-8", "surrogateescape").split("\0")[:-1])
        for module, variant_count in layout.SHADER.iter_unpack(records):
            try:
                path, source, stage, entry = [next(strings) for _ in range(4)]
                defines = {}
                while define := next(strings):
                    name, _, defines[name] = define.partition("=")
            except StopIteration:
                raise self._error("is damaged: its index lacks a shader's text") from None
            if module >= len(self._modules):
                raise self._error("is damaged: a shader names a module that it lacks")
            shader = PackedShader(path, source, stage, entry, defines, (*defines,)[:variant_count], module)
            self.shaders[path] = shader
            self._by_source.setdefault(source, []).append(shader)
