"""Writes a target's shaders as one file.

Variants are neighbours in a small block that is compressed whole. That beat a trained dictionary,
which has to be stored too and is slow to make, and a reader still unpacks only the block that it needs.
"""

from collections.abc import Iterator
from zlib import crc32

from zstandard import ZstdCompressor

from spvbuild.errors import SpvbuildError
from spvbuild.outputs import pack_format as layout
from spvbuild.outputs.catalog import Catalog
from spvbuild.outputs.word_coding import encode

# These bound the work of reading one shader.
BLOCK_BYTES = 256 << 10
BLOCK_MODULES = 64
LEVEL = 9
MEMO_BYTES = 64 << 20

# A module's hash -> its coding, and its number of words.
Memo = dict[str, tuple[bytes, int]]


def _coded_modules(catalog: Catalog, memo: Memo) -> Iterator[tuple[bytes, int]]:
    for gone in memo.keys() - {shader.sha256 for shader in catalog.modules}:
        memo.pop(gone, None)
    total = 0
    for shader in catalog.modules:
        found = memo.get(shader.sha256)
        if found is None:
            module = shader.load()
            found = encode(module), len(module) // 4
            _check_size(shader.path, max(len(module), len(found[0])))
        total += len(found[0])
        if total <= MEMO_BYTES:
            memo[shader.sha256] = found
        else:
            memo.pop(shader.sha256, None)
        yield found


def pack(catalog: Catalog, memo: Memo | None = None) -> bytes:
    """Coding is most of the work, so `memo` carries it from one pack of a target to the next."""
    compressor = ZstdCompressor(level=LEVEL)
    blocks: list[bytes] = []
    block_records, module_records, block = bytearray(), bytearray(), bytearray()
    in_block = 0

    def close_block() -> None:
        blocks.append(compressor.compress(block))
        block_records.extend(layout.BLOCK.pack(len(blocks[-1]), len(block), crc32(blocks[-1])))
        block.clear()

    for coded, word_count in _coded_modules(catalog, {} if memo is None else memo):
        if block and (len(block) + len(coded) > BLOCK_BYTES or in_block == BLOCK_MODULES):
            close_block()
            in_block = 0
        module_records += layout.MODULE.pack(len(blocks), len(block), len(coded), word_count)
        block += coded
        in_block += 1
    if block:
        close_block()

    index = block_records + module_records
    for entry in catalog.entries:
        index += layout.SHADER.pack(entry.module, entry.variant_count)
    for entry in catalog.entries:
        index += b"\0".join((entry.path, entry.source, entry.stage, entry.entry, *entry.defines, b"\0"))
    _check_size("the list of paths and defines", len(index))
    stored = compressor.compress(index)
    counts = len(blocks), len(catalog.modules), len(catalog.entries), len(stored), len(index)
    checked = layout.COUNTS.pack(*counts) + stored
    return b"".join((layout.PREFIX.pack(layout.MAGIC, layout.VERSION, crc32(checked)), checked, *blocks))


def _check_size(what: str, size: int) -> None:
    if size > layout.MAX_UNPACKED_BYTES:
        raise SpvbuildError(f"{what} is larger than a pack's limit of {layout.MAX_UNPACKED_BYTES >> 20} MiB")
