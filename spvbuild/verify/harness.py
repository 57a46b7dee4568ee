"""Sets up one entry point so that any version of its module can be run on the same inputs."""

from spvbuild._bundled.grammar import Op, StorageClass
from spvbuild.device.vulkan.errors import Unsupported
from spvbuild.device.vulkan.program import Descriptor, Program, plan_program
from spvbuild.device.vulkan.workload import Bound, Buffer, Workload
from spvbuild.spirv.module import Module
from spvbuild.spirv.reflect import reflect
from spvbuild.verify.capture import capture_outputs, capture_region, vertex_outputs
from spvbuild.verify.instrumenter import Instrumenter
from spvbuild.verify.probes import Probe, exact_specials
from spvbuild.verify.scene import VERTICES, Scene
from spvbuild.verify.taming import compared_bindings, separate_dual_source, start_at_zero, wrap_indices
from spvbuild.verify.values import Values, styles


class Harness:
    """`features` are those enabled on the device. Raises `Unsupported` for a shader that it cannot run."""

    def __init__(self, original: bytes, entry_index: int, features: set[str], seed: int) -> None:
        editor = Instrumenter(original, entry_index)
        separate_dual_source(editor)
        reflection = reflect(editor.module)
        entry = reflection["entry_points"][entry_index]
        self._entry, self._features = (editor.entry.name, editor.entry.model), features
        self._program = plan_program(original, reflection, entry)
        self._resources = _resources(editor)
        self.scene = Scene(self._program, reflection, entry, compared_bindings(editor))
        self.exact_specials = exact_specials(editor.module)

        free = 1 + max((d.binding for d in self._program.descriptors if d.set == 0), default=-1)
        self._capture_binding, self._controls_binding = free, free + 1
        if self._program.stage == "vert":
            if "vertexPipelineStoresAndAtomics" not in features:
                raise Unsupported("reading vertex outputs needs vertexPipelineStoresAndAtomics")
            self._outputs = vertex_outputs(editor)
            captured = self.scene.add(capture_region(self._outputs, VERTICES), True)
            self.scene.bound[0, self._capture_binding] = Bound((captured,))
            self._program = _with_buffer(self._program, self._capture_binding)

        has_loops = Op.LoopMerge in editor.module.code_opcodes()
        self.workloads = [
            self.scene.workload(Values(style, f"{seed} {index}", self.exact_specials))
            for index, style in enumerate(styles(has_loops))
        ]

    def program(self, binary: bytes, probe: type[Probe] | None = None) -> Program:
        entries = [(entry.name, entry.model) for entry in Module(binary).entries()]
        if self._entry not in entries:
            raise Unsupported(f"the recipe removed or renamed entry point {self._entry[0]}")
        editor = Instrumenter(binary, entries.index(self._entry))
        if not _resources(editor) <= self._resources:
            raise Unsupported("the recipe changed its bindings")
        separate_dual_source(editor)
        wrap_indices(editor)
        program = self._program
        if probe:
            probe(editor, self._controls_binding).apply()
            program = _with_buffer(program, self._controls_binding)
        if program.stage == "vert":
            capture_outputs(editor, self._outputs, self._capture_binding)
        can_clear_shared = "shaderZeroInitializeWorkgroupMemory" in self._features
        start_at_zero(editor, StorageClass.Output, *[StorageClass.Workgroup] * can_clear_shared)
        return program._replace(binary=editor.module.encode())

    def with_controls(self, workload: Workload, controls: bytes) -> Workload:
        bound = workload.bound | {(0, self._controls_binding): Bound((len(workload.resources),))}
        return workload._replace(resources=[*workload.resources, Buffer(controls)], bound=bound)


def _resources(editor: Instrumenter) -> set[tuple[int, int, str]]:
    return {
        (resource.set, resource.binding, resource.descriptor_type) for resource in editor.types.resources()
    }


def _with_buffer(program: Program, binding: int) -> Program:
    return program._replace(descriptors=(*program.descriptors, Descriptor(0, binding, "storage_buffer", 1)))
