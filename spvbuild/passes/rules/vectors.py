"""Shortens the chains of extracts, inserts, shuffles and constructs that only move lanes about."""

from spvbuild._bundled.grammar import Op
from spvbuild.spirv.editing import Editor, Handler
from spvbuild.spirv.instruction import Inst

# Where a lane comes from: a vector and an index, or a scalar and _WHOLE.
Lane = tuple[int, int]
_WHOLE = -1
_UNDEFINED = 0xFFFFFFFF


class Vectors:
    """Each rewrite turns one instruction into one, so that at worst nothing dies."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._lanes: dict[int, list[Lane]] = {}  # the first origin of each lane of a vector
        self._scalars: dict[int, Lane] = {}  # extracts
        self.handlers: dict[int, Handler] = {
            Op.CompositeExtract: self._extract,
            Op.CompositeConstruct: self._construct,
            Op.CompositeInsert: self._insert,
            Op.VectorShuffle: self._shuffle,
        }

    def _width(self, value: int) -> int:
        """0 for anything but a scalar or a vector."""
        shape = self._editor.shape(value)
        return shape.lanes if shape else 0

    def _own_lanes(self, value: int) -> list[Lane]:
        width = self._width(value)
        if width == 1:
            return [self._scalars.get(value) or (value, _WHOLE)]
        return [(value, index) for index in range(width)]

    def _extract(self, inst: Inst) -> None:
        editor = self._editor
        if len(inst.args) != 2 or inst.id in editor.pinned:
            return
        vector, index = inst.args
        if lanes := self._lanes.get(vector):
            vector, index = lanes[index]
            if index == _WHOLE:
                editor.replace(inst, vector)
                return
            editor.rewrite(inst, Op.CompositeExtract, [vector, index])
        if self._width(vector):
            self._scalars[inst.id] = vector, index

    def _construct(self, inst: Inst) -> None:
        self._rebuild(inst, [lane for part in inst.args for lane in self._own_lanes(part)])

    def _insert(self, inst: Inst) -> None:
        scalar, vector, index = inst.args[:3]
        lanes = self._own_lanes(vector)
        if lanes:
            lanes[index : index + 1] = self._own_lanes(scalar)
            self._rebuild(inst, lanes)

    def _shuffle(self, inst: Inst) -> None:
        first, second, *indices = inst.args
        if _UNDEFINED not in indices and self._width(first) and self._width(second):
            both = self._own_lanes(first) + self._own_lanes(second)
            self._rebuild(inst, [both[index] for index in indices])

    def _rebuild(self, inst: Inst, near: list[Lane]) -> None:
        shape = self._editor.shapes.get(inst.type)
        if not shape or shape.lanes != len(near) or inst.id in self._editor.pinned:
            return
        known = self._lanes
        far = [known[source][index] if source in known else (source, index) for source, index in near]
        known[inst.id] = far
        if not self._express(inst, far) and far != near:
            self._express(inst, near)

    def _express(self, inst: Inst, lanes: list[Lane]) -> bool:
        """Makes `inst` one instruction that takes these lanes straight from their sources, if one can."""
        editor = self._editor
        parts = self._whole_parts(lanes)
        if parts:
            if len(parts) == 1:
                editor.replace(inst, parts[0])
                return True
            return self._become(inst, Op.CompositeConstruct, parts)
        vectors = list(dict.fromkeys(source for source, index in lanes if index != _WHOLE))
        scalars = [(position, source) for position, (source, index) in enumerate(lanes) if index == _WHOLE]
        first, width = vectors[0], self._width(vectors[0])
        if not scalars and len(vectors) <= 2:
            indices = [index if source == first else width + index for source, index in lanes]
            return self._become(inst, Op.VectorShuffle, [first, vectors[-1], *indices])
        if len(vectors) > 1:
            return False
        in_place = all(index in (position, _WHOLE) for position, (_, index) in enumerate(lanes))
        if len(scalars) == 1 and in_place and width == len(lanes):
            return self._become(inst, Op.CompositeInsert, [scalars[0][1], first, scalars[0][0]])
        if all(id in editor.defs and editor.defs[id].op == Op.Constant for _, id in scalars):
            filler = dict(scalars)
            values = [filler.get(position, scalars[0][1]) for position in range(len(lanes))]
            constant = editor.declarations.declare(Op.ConstantComposite, inst.type, *values)
            indices = [width + at if index == _WHOLE else index for at, (_, index) in enumerate(lanes)]
            return self._become(inst, Op.VectorShuffle, [first, constant, *indices])
        return False

    def _whole_parts(self, lanes: list[Lane]) -> list[int]:
        """The scalars and whole vectors that make up these lanes, or none if some vector is cut."""
        parts, position = [], 0
        while position < len(lanes):
            source, index = lanes[position]
            if index > 0:
                return []
            whole = [(source, _WHOLE)] if index == _WHOLE else self._own_lanes(source)
            if lanes[position : position + len(whole)] != whole:
                return []
            parts.append(source)
            position += len(whole)
        return parts

    def _become(self, inst: Inst, op: int, args: list[int]) -> bool:
        if inst.op != op or inst.args != args:
            self._editor.rewrite(inst, op, args)
        return True

    def scale(self, inst: Inst) -> None:
        """Multiplying by a vector of one repeated scalar needs no such vector."""
        for vector, other in (inst.args, inst.args[::-1]):
            splat = self._editor.defs.get(other)
            if other in self._lanes and splat and splat.op == Op.CompositeConstruct:
                repeated = len(set(splat.args)) == 1 and self._width(splat.args[0]) == 1
                if repeated and inst.id not in self._editor.pinned:
                    self._editor.rewrite(inst, Op.VectorTimesScalar, [vector, splat.args[0]])
                    return
