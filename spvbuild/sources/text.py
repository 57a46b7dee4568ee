"""Source text as people save it, made into what the compilers accept."""

import re

# In Shift-JIS the second byte of a character can be a backslash. At the end of a comment it would swallow
# the next line of code.
_COMMENT_ENDING_IN_HALF_A_CHARACTER = re.compile(r"(?m)^(?=.*\ufffd)(?=.*//)(.*[^\x00-\x7f])\\$")


def placeholder(content: bytes) -> str | None:
    """Why a file that should hold a shader holds none."""
    if content.startswith(b"version https://git-lfs."):
        return "the file is a Git LFS pointer; run `git lfs pull`"
    if not content.removeprefix(b"\xef\xbb\xbf").strip():
        return "the file is empty"
    return None


def unusable_text(content: bytes) -> str | None:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in content:
        return "the file is UTF-16 or binary; save it as UTF-8"
    return placeholder(content) if content.startswith(b"version ") else None


def normalize(content: bytes) -> bytes:
    """UTF-8 with LF line ends, so that every checkout of a file has one cache key."""
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    if "\ufffd" in text:
        text = _COMMENT_ENDING_IN_HALF_A_CHARACTER.sub(r"\1", text)
    return (text if text.endswith("\n") else text + "\n").encode()
