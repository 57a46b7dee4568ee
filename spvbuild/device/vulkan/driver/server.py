"""The other end of `DriverProcess`."""

import importlib
import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from spvbuild.errors import SpvbuildError


def _receive(requests: SimpleQueue[Any]) -> None:
    """Has a thread to itself, so that the process ends with its parent even while the driver hangs."""
    try:
        with open(0, "rb") as source:
            while True:
                requests.put(pickle.load(source))
    finally:
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers and layers print to standard output
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests,), daemon=True).start()
    while True:
        function, arguments = requests.get()
        module, _, name = function.partition(".")
        try:
            reply = getattr(importlib.import_module(f"{__package__}.{module}"), name)(*arguments)
        except SpvbuildError as error:
            reply = error
        pickle.dump(reply, replies)
        replies.flush()
