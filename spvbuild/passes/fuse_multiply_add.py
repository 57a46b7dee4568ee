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
        # Phones compute RelaxedPrecision floats in 16 bits.
        and (16 if inst.id in editor.relaxed else shape.bits) in widths
        and (users := editor.users.get(inst.id))
        and all(user.op in sums for user in users)
    ]
    if products:
        fusion.choose(products, position_values(module))
        editor.walk(dict.fromkeys(_MULTIPLIES, fusion.prepare) | dict.fromkeys(sums, fusion.fuse))
    return editor.finish()


class _Fusion:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._modes = FloatModes(editor)
        self._product_of: dict[Inst, Inst] = {}  # by sum
        self._factors: dict[tuple[int, bool], tuple[int, int]] = {}  # by product, and whether it is negated

    def choose(self, products: list[Inst], kept: set[int]) -> None:
        """Each sum takes at most one product, and a product goes only if all its users take it."""
        for product in sorted(products, key=self._growth):
            users = self._editor.users[product.id]
            if all(user not in self._product_of and user.args[0] != user.args[1] for user in users) and all(
                inst.id not in kept and self._may_fuse(inst, product) for inst in (product, *users)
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
        differences = [user for user in self._editor.users[product.id] if user.op == Op.FSub]
        subtrahends = [user.args[1] for user in differences if user.args[1] != product.id]
        growth = sum(not self._is_constant(value) for value in subtrahends) - 1
        growth += len(subtrahends) < len(differences) and not any(map(self._is_constant, product.args))
        return growth + (product.op == Op.VectorTimesScalar and not self._is_constant(product.args[1]))

    def _is_constant(self, value: int) -> bool:
        return self._editor.numbers.splat(value) is not None

    def prepare(self, product: Inst) -> None:
        """Works out the factors once, where the multiply is."""
        editor = self._editor
        users = editor.users[product.id]
        if not users or self._product_of.get(users[0]) is not product:
            return
        first, second = product.args
        if product.op == Op.VectorTimesScalar:
            shape, bits = editor.shapes[product.type], editor.numbers.splat(second)
            if bits is None:
                second = self._emit(product, Op.CompositeConstruct, *[second] * shape.lanes)
            else:
                second = editor.numbers.constant(shape, bits)
        self._factors[product.id, False] = first, second
        if any(user.op == Op.FSub and user.args[1] == product.id for user in users):
            if self._is_constant(second):
                self._factors[product.id, True] = first, self._negated(second, product)
            else:
                self._factors[product.id, True] = self._negated(first, product), second

    def fuse(self, sum: Inst) -> None:
        product = self._product_of.get(sum)
        if product is None:
            return
        addend = sum.args[sum.args[0] == product.id]
        subtracted = sum.op == Op.FSub and sum.args[1] == product.id
        if sum.op == Op.FSub and not subtracted:
            addend = self._negated(addend, sum)
        factors = self._factors[product.id, subtracted]
        self._editor.replace(sum, self._editor.emit_glsl(Glsl.Fma, sum.type, *factors, addend))

    def _negated(self, value: int, like: Inst) -> int:
        shape, bits = self._editor.shapes[like.type], self._editor.numbers.splat(value)
        source = self._editor.defs.get(value)
        if source and source.op == Op.FNegate and value not in self._editor.pinned:
            return source.args[0]
        if bits is None:
            return self._emit(like, Op.FNegate, value)
        return self._editor.numbers.constant(shape, bits ^ 1 << shape.bits - 1)

    def _emit(self, like: Inst, op: int, *args: int) -> int:
        """An instruction with the type and decorations of another."""
        editor = self._editor
        value = editor.emit(op, like.type, *args)
        for decoration, operands in editor.decorations.of(like.id).items():
            if op == Op.FNegate or decoration == Decoration.RelaxedPrecision:
                editor.module.annotations.append(Inst(Op.Decorate, 0, 0, [value, decoration, *operands]))
        return value
