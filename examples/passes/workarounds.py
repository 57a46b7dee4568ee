"""Passes for spvbuild.toml. Each takes a module and changes it in place."""

from spvbuild.passes.kit import Capability, Module, Op, require_capability

FINE = {Op.DPdx: Op.DPdxFine, Op.DPdy: Op.DPdyFine, Op.Fwidth: Op.FwidthFine}


def fine_derivatives(module: Module) -> None:
    """A driver may compute dFdx once for a 2x2 quad or once for each row of it. This asks for the latter."""
    for inst in module.code():
        if inst.op in FINE:
            inst.op = FINE[inst.op]
            require_capability(module, Capability.DerivativeControl)
