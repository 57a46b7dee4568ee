"""A worker process: batches of tasks come in on stdin, and one result a task goes out on stdout."""

import gc
import os
import pickle
import signal
import threading
from queue import SimpleQueue
from typing import Any, BinaryIO


def _receive(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    """The pipe closes however the parent dies. A thread sees that even while native code is busy."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # glslang prints to stdout, and so may a user's pass.
    silence = os.open(os.devnull, os.O_RDWR)
    os.dup2(silence, 0)
    os.dup2(silence, 1)

    gc.disable()
    from spvbuild.engine.tasks import perform

    gc.freeze()
    gc.set_threshold(50_000)  # decoding makes many objects and no cycles
    gc.enable()

    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(requests, inbox), daemon=True).start()
    blobs: dict[str, bytes] = {}
    while True:
        forget_blobs, new_blobs, batch = inbox.get()
        if forget_blobs:
            blobs.clear()
        blobs.update(new_blobs)
        for function, arguments in batch:
            try:
                results.write(pickle.dumps(perform(function, arguments, blobs), pickle.HIGHEST_PROTOCOL))
                results.flush()
            except OSError:
                os._exit(0)
