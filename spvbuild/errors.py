"""The failures that reach users as a message. Anything else is a bug."""


class SpvbuildError(Exception):
    exit_status = 1


class UsageError(SpvbuildError):
    """Wrong arguments or configuration. The message names the file and the key."""

    exit_status = 2


class ShaderError(SpvbuildError):
    """One shader cannot be built. The caller knows which, and adds its name."""


def suggestion(word: str, known: list[str]) -> str:
    """The tail of a message about an unknown name."""
    import difflib

    nearest = difflib.get_close_matches(word, known, n=1, cutoff=0.5)
    if nearest:
        return f"; did you mean '{nearest[0]}'?"
    return f"; choose from {', '.join(known)}" if 0 < len(known) <= 16 else ""
