"""How a child process hears from its parent, and ends with it."""

import os
import pickle
import threading
from queue import SimpleQueue
from typing import Any, BinaryIO


def open_inbox(requests: BinaryIO) -> SimpleQueue[Any]:
    """The pipe closes however the parent dies. A thread sees that even while native code is busy or hangs."""
    inbox: SimpleQueue[Any] = SimpleQueue()

    def receive() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=receive, daemon=True).start()
    return inbox
