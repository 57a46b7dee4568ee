"""One build at a time in an output folder. The system frees the lock however its holder ends."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    os.makedirs(folder, exist_ok=True)
    if sys.platform == "win32":
        import msvcrt

        with open(os.path.join(folder, ".spvbuild-lock"), "ab") as file:
            file.seek(0)
            while True:
                with contextlib.suppress(PermissionError):
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                time.sleep(0.05)
            yield
    else:
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some network drives have no locks; writes are atomic anyway
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
