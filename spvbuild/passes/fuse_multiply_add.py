"""Turns a multiply that only adds and subtracts use into GLSL.std.450 Fma."""

from spvbuild._bundled.grammar import Decoration, FPFastMathMode, Glsl, Op
from spvbuild.passes.arguments import FLOAT_WIDTHS, argument_words
from spvbuild.spirv.editing import Editor
from spvbuild.spirv.float_modes import FloatModes
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.slicing import position_values

OPCODES = frozenset((Op.FAdd, Op.FSub))
_MULTIPLIES = (Op.FMul, Op.VectorTimesScalar)


def run(module: Module, argument: str) -> bool:
    words = argument_words("fuse-multiply-add", argument)
    widths = {int(word) for word in words if word in FLOAT_WIDTHS} or set(map(int, FLOAT_WIDTHS))
    sums = (Op.FAdd,) if "no-subtract" in words else (Op.FAdd, Op.FSub)
    editor = Editor(module)
    fusion = _Fusion(editor)
    products = [
        inst
        for inst in editor.defs.values()
        if inst.op in _MULTIPLIES
        and (shape := editor.shapes.get(inst.type))
        and shape.bits in widths
        and (users := editor.users.get(inst.id))
        and all(user.op in sums for user in users)
    ]
    if products:
        fusion.choose(products, position_values(module))
        editor.walk(dict.fromkeys(sums, fusion.fuse))
    return editor.finish()


class _Fusion:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._modes = FloatModes(editor)
        self._product_of: dict[Inst, Inst] = {}  # by sum

    def choose(self, products: list[Inst], kept: set[int]) -> None:
        """Each sum takes at most one product, and a product goes only if all its users take it."""
        for product in sorted(products, key=self._growth):
            users = self._editor.users[product.id]
            if (
                self._growth(product) <= 0
                and all(user not in self._product_of and user.args[0] != user.args[1] for user in users)
                and all(inst.id not in kept and self._may_fuse(inst, product) for inst in (product, *users))
            ):
                self._product_of.update(dict.fromkeys(users, product))

    def _may_fuse(self, inst: Inst, product: Inst) -> bool:
        editor = self._editor
        decorations, bits = editor.decorations.of(inst.id), editor.shapes[inst.type].bits
        # One instruction has one precision and one fast-math mode.
        if inst.id in editor.opaque or decorations != editor.decorations.of(product.id):
            return False
        if not decorations.keys() <= {Decoration.RelaxedPrecision, Decoration.FPFastMathMode}:
            return False
        (flags,) = decorations.get(Decoration.FPFastMathMode, [self._modes.fast_math[bits]])
        return bits not in self._modes.controlled and bool(flags & FPFastMathMode.AllowContract)

    def _growth(self, product: Inst) -> int:
        """How many instructions fusing adds: negations and a splat, less the multiply."""
        growth = -1
        for user in self._editor.users[product.id]:
            growth += product.op == Op.VectorTimesScalar and not self._is_constant(product.args[1])
            if user.op == Op.FSub:
                negated = product.args if user.args[1] == product.id else user.args[1:]
                growth += not any(map(self._is_constant, negated))
        return growth

    def _is_constant(self, value: int) -> bool:
        return self._editor.numbers.splat(value) is not None

    def fuse(self, sum: Inst) -> None:
        product = self._product_of.get(sum)
        if product is None:
            return
        editor = self._editor
        first, second = product.args
        subtracted = sum.op == Op.FSub and sum.args[1] == product.id
        addend = sum.args[sum.args[0] == product.id]
        if subtracted and self._is_constant(first) and not self._is_constant(second):
            first = self._negated(first, product.type, sum)
        elif subtracted:
            scalar = editor.defs[product.type].args[0]
            second = self._negated(second, product.type if product.op == Op.FMul else scalar, sum)
        elif sum.op == Op.FSub:
            addend = self._negated(addend, sum.type, sum)
        if product.op == Op.VectorTimesScalar:
            shape, bits = editor.shapes[sum.type], editor.numbers.splat(second)
            if bits is None:
                second = self._emit(sum, Op.CompositeConstruct, sum.type, *[second] * shape.lanes)
            else:
                second = editor.numbers.constant(shape, bits)
        editor.replace(sum, editor.emit_glsl(Glsl.Fma, sum.type, first, second, addend))

    def _negated(self, value: int, type: int, sum: Inst) -> int:
        shape, bits = self._editor.shapes[type], self._editor.numbers.splat(value)
        if bits is None:
            return self._emit(sum, Op.FNegate, type, value)
        return self._editor.numbers.constant(shape, bits ^ 1 << shape.bits - 1)

    def _emit(self, sum: Inst, op: int, type: int, *args: int) -> int:
        value = self._editor.emit(op, type, *args)
        for decoration, operands in self._editor.decorations.of(sum.id).items():
            if op == Op.FNegate or decoration == Decoration.RelaxedPrecision:
                self._editor.module.annotations.append(
                    Inst(Op.Decorate, 0, 0, [value, decoration, *operands])
                )
        return value
