"""The arguments of spvbuild's own passes: words joined by `+`. The parent process imports this."""

from spvbuild.errors import UsageError, suggestion

FLOAT_WIDTHS = ("16", "32", "64")
PACK_OPERATIONS = tuple(
    direction + format
    for direction in ("pack", "unpack")
    for format in ("Half2x16", "Snorm2x16", "Snorm4x8", "Unorm2x16", "Unorm4x8")
)
BITFIELD_OPERATIONS = (
    "bitfieldInsert",
    "bitfieldExtract",
    "bitfieldReverse",
    "bitCount",
    "findLSB",
    "findMSB",
)
_WORDS = {
    "fuse-multiply-add": (*FLOAT_WIDTHS, "no-subtract"),
    "lower-bitfield": BITFIELD_OPERATIONS,
    "lower-pack": PACK_OPERATIONS,
}


def argument_words(name: str, argument: str) -> list[str]:
    words = argument.split("+") if argument else []
    if words and name not in _WORDS:
        raise UsageError(f"pass '{name}' takes no argument, but has '{argument}'")
    for word in words:
        if word not in _WORDS[name]:
            raise UsageError(f"pass '{name}' has no option '{word}'{suggestion(word, list(_WORDS[name]))}")
    return words
