"""Which instructions do nothing but give a result."""

from spvbuild._bundled.grammar import CLASSES, Glsl, Op

_VALUE_CLASSES = ("Arithmetic", "Bit", "Composite", "Conversion", "Relational_and_Logical")
# The result depends on the operands alone. Extensions' opcodes start at 4096: some of them work across lanes.
PURE = frozenset(op for op, name in CLASSES.items() if op < 4096 and name in _VALUE_CLASSES) | {
    Op.AccessChain,
    Op.InBoundsAccessChain,
}
# Those of GLSL.std.450 that take a pointer.
IMPURE_GLSL = frozenset(
    (Glsl.Modf, Glsl.Frexp, Glsl.InterpolateAtCentroid, Glsl.InterpolateAtSample, Glsl.InterpolateAtOffset)
)
# These cannot be moved or merged freely, but may go when nothing uses them.
READS = frozenset(
    (
        *(Op.Phi, Op.Undef, Op.SampledImage, Op.Image, Op.ArrayLength),
        *range(Op.ImageSampleImplicitLod, Op.ImageDrefGather + 1),
        *range(Op.ImageQuerySizeLod, Op.ImageQuerySamples + 1),
        *range(Op.DPdx, Op.FwidthCoarse + 1),
    )
)
