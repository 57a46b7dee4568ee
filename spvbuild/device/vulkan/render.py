"""Draws a fragment shader over the whole of an image."""

import struct

from spvbuild.device.vulkan.errors import Unsupported
from spvbuild.device.vulkan.program import ATTRIBUTE_BYTES, Attachment, plan_program
from spvbuild.device.vulkan.session import Session
from spvbuild.device.vulkan.workload import Buffer, Image, Workload
from spvbuild.spirv.binary import native_order
from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import reflect

_FORMAT = "R8G8B8A8_UNORM"


def render_fragment(
    session: Session, binary: bytes, width: int, height: int, push_constants: bytes = b""
) -> bytes:
    """RGBA bytes of location 0, top row first. Each input gets (u, v, 0, 1), with u and v from 0 to 1.

    The shader may have push constants, but no descriptors.
    """
    reflection = reflect(Module(binary))
    entry = next((entry for entry in reflection["entry_points"] if entry["stage"] == "frag"), None)
    if entry is None or reflection["bindings"]:
        raise Unsupported("only a fragment shader without descriptors can be rendered")
    program = plan_program(native_order(binary), reflection, entry)
    program = program._replace(targets=(Attachment(_FORMAT),), writes_depth=False)
    vertices = b"".join(
        struct.pack("4f", *((u, v) if location else (2 * u - 1, 2 * v - 1)), 0, 1).ljust(
            ATTRIBUTE_BYTES, b"\0"
        )
        for u, v in ((0, 0), (2, 0), (0, 2))
        for location, _ in program.attributes
    )
    extent = (width, height, 1)
    target = Image(bytes(4 * width * height), _FORMAT, 4, extent)
    workload = Workload([target], {}, Buffer(push_constants), (0,), extent, vertices, 3, attachments=(0,))
    return session.run(program, workload)[0]
