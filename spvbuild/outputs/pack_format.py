"""The records of a pack. docs/pack-format.md is the reference, and include/spvbuild_pack.h must agree."""

from struct import Struct

MAGIC = b"SPVBPACK"
VERSION = 1
MAX_UNPACKED_BYTES = 256 << 20  # of the index, a block or a module

PREFIX = Struct("<8sII")  # magic, version, CRC-32 of COUNTS and the stored index
COUNTS = Struct("<5I")  # blocks, modules, shaders, the index's stored size and size
BLOCK = Struct("<3I")  # stored size, size, CRC-32 of the stored bytes
MODULE = Struct("<4I")  # block, offset in it, coded size, words
SHADER = Struct("<2I")  # module, variant_count
