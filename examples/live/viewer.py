"""Draws a fragment shader on the local Vulkan driver, again after each save.

spvbuild watch --listen      # in one terminal
python viewer.py             # in another; then edit shaders/rings.frag or shaders/palette.glsl
"""

import argparse
import contextlib
import json
import struct
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from spvbuild import ShaderError, SpvbuildError
from spvbuild.device.vulkan.render import render_fragment
from spvbuild.device.vulkan.session import Session
from spvbuild.files import write_atomically

FRAME_SECONDS = 1 / 60


def png(rgba: bytes, size: int) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + rgba[start : start + 4 * size] for start in range(0, len(rgba), 4 * size))
    header = b"IHDR" + struct.pack(">IIBBBBB", size, size, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")


def open_window(title: str) -> Callable[[bytes | None], None] | None:
    """A function to call each frame, with a new PNG if there is one. None where there is no display."""
    try:
        import tkinter
    except ImportError:
        return None
    try:
        window = tkinter.Tk()
    except tkinter.TclError:
        return None
    window.title(title)
    closed = tkinter.BooleanVar()
    window.protocol("WM_DELETE_WINDOW", lambda: closed.set(True))
    image = tkinter.PhotoImage()
    tkinter.Label(window, image=image, borderwidth=0).pack()

    def update(picture: bytes | None) -> None:
        if picture:
            image.configure(data=picture)
        window.update()
        if closed.get():
            sys.exit()

    return update


def redraw(message: dict, session: Session, options: argparse.Namespace) -> bytes | None:
    file = next((file for file in message["files"] if file["name"] == options.shader), None)
    if file is None:
        if message["type"] == "snapshot":
            print(f"waiting for {options.shader} to be built", flush=True)
        return None
    try:
        rgba = render_fragment(session, Path(file["path"]).read_bytes(), options.size, options.size)
    except (ShaderError, FileNotFoundError) as error:
        print(f"{options.shader}: {error}", file=sys.stderr)
        return None
    picture = png(rgba, options.size)
    write_atomically(options.output, picture)
    needed = "a new layout and pipeline" if file["interface_changed"] else "only a new pipeline"
    print(f"round {message['generation']}: wrote {options.output} ({needed})", flush=True)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "shader", nargs="?", default="default/shaders/rings.frag.spv", help="an output's name"
    )
    parser.add_argument("--url", default="ws://127.0.0.1:7755/")
    parser.add_argument("--output", default="build/picture.png")
    parser.add_argument("--size", type=int, default=512)
    options = parser.parse_args()
    try:
        with connect(options.url, proxy=None, max_size=None) as stream, Session() as session:
            window = open_window(options.shader)
            while True:
                picture = None
                with contextlib.suppress(TimeoutError):
                    message = json.loads(stream.recv(FRAME_SECONDS if window else None))
                    picture = redraw(message, session, options)
                if window:
                    window(picture)
    except ConnectionRefusedError:
        sys.exit(f"nothing listens at {options.url}; run `spvbuild watch --listen` first")
    except (SpvbuildError, OSError) as error:
        sys.exit(f"viewer: {error}")
    except (ConnectionClosed, KeyboardInterrupt):
        pass


if __name__ == "__main__":
    main()
