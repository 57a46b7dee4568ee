"""Makes the pipeline that a `Program` describes."""

from contextlib import ExitStack
from typing import Any

from spvbuild.device.vulkan.driver.device import Device, open_device
from spvbuild.device.vulkan.errors import Unsupported
from spvbuild.device.vulkan.program import (
    ATTRIBUTE_BYTES,
    DEPTH_FORMAT,
    STAGES,
    Attachment,
    DeviceChoice,
    Program,
)

_UNUSED = 0xFFFFFFFF
_MAX_SETS = 256


def _check_limits(device: Device, program: Program, sets: int) -> None:
    """Past these the fault would be the caller's, whatever the driver did."""
    needs = {
        "maxBoundDescriptorSets": sets,
        "maxPushConstantsSize": program.push_size,
        "maxColorAttachments": len(program.targets),
        "maxVertexInputAttributes": max((location + 1 for location, _ in program.attributes), default=0),
    }
    for limit, need in needs.items():
        if need > device.limits[limit]:
            raise Unsupported(f"it needs a {limit} of {need}, and the device has {device.limits[limit]}")


class Pipeline:
    """Lives as long as `scope`."""

    def __init__(self, device: Device, program: Program, scope: ExitStack) -> None:
        self.device, self.program, self.scope = device, program, scope
        self.stage = STAGES[program.stage]
        sets = max((descriptor.set + 1 for descriptor in program.descriptors), default=0)
        if not device.validates or sets > _MAX_SETS:  # the layer stops such a call, and names the rule
            _check_limits(device, program, sets)
        self.set_layouts = [self._set_layout(set) for set in range(sets)]
        ranges = [{"stageFlags": self.stage, "size": program.push_size}] if program.push_size else []
        self.layout = device.create(
            scope, "PipelineLayout", pSetLayouts=self.set_layouts, pPushConstantRanges=ranges
        )
        shader = self._shader(program.binary, program.entry, self.stage)
        if program.stage == "comp":
            flags = "DISPATCH_BASE" if device.physical.usable_version >= [1, 1] else 0
            create, info = device.vk.CreateComputePipelines, {"flags": flags, "stage": shader}
        else:
            self.render_pass = self._render_pass()
            create, info = device.vk.CreateGraphicsPipelines, self._graphics_state(shader)
        self.handle = create(device.handle, 0, 1, info | {"layout": self.layout}, None)
        scope.callback(device.vk.DestroyPipeline, device.handle, self.handle, None)

    def _set_layout(self, set: int) -> Any:
        bindings = [
            {
                "binding": d.binding,
                "descriptorType": d.type.upper(),
                "descriptorCount": d.length,
                "stageFlags": self.stage,
            }
            for d in self.program.descriptors
            if d.set == set
        ]
        return self.device.create(self.scope, "DescriptorSetLayout", pBindings=bindings)

    def _shader(self, binary: bytes, entry: str, stage: str) -> dict[str, Any]:
        module = self.device.create(self.scope, "ShaderModule", codeSize=len(binary), pCode=binary)
        return {"stage": stage, "module": module, "pName": entry}

    def _render_pass(self) -> Any:
        descriptions: list[dict[str, Any]] = []

        def reference(attachment: Attachment | None) -> dict[str, Any]:
            if attachment is None:
                return {"attachment": _UNUSED}
            # Every image stays in the general layout, and is loaded and stored, which are the zero values.
            descriptions.append(
                {**attachment._asdict(), "initialLayout": "GENERAL", "finalLayout": "GENERAL"}
            )
            return {"attachment": len(descriptions) - 1, "layout": "GENERAL"}

        subpass = {
            "pColorAttachments": list(map(reference, self.program.targets)),
            "pInputAttachments": list(map(reference, self.program.input_attachments)),
            "pDepthStencilAttachment": reference(Attachment(DEPTH_FORMAT))
            if self.program.writes_depth
            else None,
        }
        return self.device.create(self.scope, "RenderPass", pAttachments=descriptions, pSubpasses=[subpass])

    def _graphics_state(self, shader: dict[str, Any]) -> dict[str, Any]:
        program, stages = self.program, [shader]
        if program.stage == "frag":
            from spvbuild.device.vulkan.driver.stand_in import vertex_shader

            stages.insert(0, self._shader(vertex_shader(program.varyings), "main", "VERTEX"))
        attributes = [
            {"location": location, "format": format, "offset": index * ATTRIBUTE_BYTES}
            for index, (location, format) in enumerate(program.attributes)
        ]
        bindings = [{"stride": len(attributes) * ATTRIBUTE_BYTES}] if attributes else []
        return {
            "pStages": stages,
            "pVertexInputState": {
                "pVertexBindingDescriptions": bindings,
                "pVertexAttributeDescriptions": attributes,
            },
            "pInputAssemblyState": {"topology": "TRIANGLE_LIST"},
            "pViewportState": {"viewportCount": 1, "scissorCount": 1},
            "pRasterizationState": {"rasterizerDiscardEnable": program.stage == "vert", "lineWidth": 1.0},
            "pMultisampleState": {"rasterizationSamples": 1},
            "pDepthStencilState": {
                "depthTestEnable": program.writes_depth,
                "depthWriteEnable": program.writes_depth,
                "depthCompareOp": "ALWAYS",
            },
            "pColorBlendState": {"pAttachments": [{"colorWriteMask": "R G B A"}] * len(program.targets)},
            "pDynamicState": {"pDynamicStates": ["VIEWPORT", "SCISSOR"]},
            "renderPass": self.render_pass,
        }


def create(choice: DeviceChoice, program: Program) -> None:
    with ExitStack() as scope:
        Pipeline(open_device(choice), program, scope)
