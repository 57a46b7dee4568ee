"""A target's float controls, as execution modes. They come before any folding, which reads them."""

from collections.abc import Iterable

from spvbuild._bundled.grammar import NAMES, Capability, ExecutionMode, Op
from spvbuild.diagnostics import Diagnostic
from spvbuild.spirv.declarations import require_capability, require_extension
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module

# setting -> value -> the name of both the execution mode and its capability
_MODES = {
    "denormals": {"preserve": "DenormPreserve", "flush": "DenormFlushToZero"},
    "rounding": {"rte": "RoundingModeRTE", "rtz": "RoundingModeRTZ"},
    "signed_zero_inf_nan": {"preserve": "SignedZeroInfNanPreserve"},
}


def apply_float_controls(module: Module, controls: Iterable[tuple[int, str, str]]) -> list[Diagnostic]:
    """Skips the widths that the module does not use: a mode for one would only narrow the devices."""
    widths = {inst.args[0] for inst in module.globals if inst.op == Op.TypeFloat and len(inst.args) == 1}
    warnings = []
    for width, setting, value in controls:
        if width not in widths:
            continue
        name = _MODES[setting][value]
        mode = getattr(ExecutionMode, name)
        for function in dict.fromkeys(entry.function for entry in module.entries()):
            own = _own_mode(module, function, setting, width)
            if own is None:
                module.execution_modes.append(Inst(Op.ExecutionMode, 0, 0, [function, mode, width]))
                require_capability(module, getattr(Capability, name))
                if module.version < (1, 4):
                    require_extension(module, "SPV_KHR_float_controls")
            elif own != mode:
                message = (
                    f"the shader's own {NAMES['ExecutionMode'][own]} is kept; "
                    f'the target asks for {setting} = "{value}" at {width} bits'
                )
                warnings.append(Diagnostic("warning", message, rule="float_controls"))
    return warnings


def _own_mode(module: Module, function: int, setting: str, width: int) -> int | None:
    rivals = [getattr(ExecutionMode, name) for name in _MODES[setting].values()]
    for inst in module.execution_modes:
        target, mode, *operands = inst.args
        excludes = mode == ExecutionMode.FPFastMathDefault and setting == "signed_zero_inf_nan"
        if target == function and (excludes or (mode in rivals and operands == [width])):
            return mode
    return None
