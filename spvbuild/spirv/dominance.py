"""Which blocks of a function lie on every path to another."""

from spvbuild._bundled.grammar import Op
from spvbuild.spirv.instruction import Block, Function


def _successors(block: Block, index: dict[int, int]) -> list[int]:
    last = next(inst for inst in reversed(block.insts) if inst.op != Op.Line and inst.op != Op.NoLine)
    # A switch's literal may pass for a label. The extra edge only makes fewer blocks dominate.
    words = last.args[1:3] if last.op == Op.BranchConditional else last.args
    return [index[word] for word in words if word in index]


class Dominance:
    """A snapshot. An unreachable block dominates itself alone, and nothing else dominates it."""

    def __init__(self, function: Function) -> None:
        blocks = function.blocks
        self._index = index = {block.insts[0].id: number for number, block in enumerate(blocks)}
        successors = [_successors(block, index) for block in blocks]
        order = _reverse_postorder(successors)
        parents = _immediate_dominators(order, successors)
        self._size = size = [1] * len(blocks)
        for number in reversed(order[1:]):
            size[parents[number]] += size[number]
        # Numbered in the tree's preorder, what a block dominates is one range.
        self._start = start = list(range(len(blocks), 2 * len(blocks)))
        start[0] = 0
        free = [1] * len(blocks)
        for number in order[1:]:
            parent = parents[number]
            start[number] = free[parent]
            free[parent] += size[number]
            free[number] = start[number] + 1

    def dominates(self, first: int, second: int) -> bool:
        """Blocks are given by their labels."""
        number = self._index[first]
        return 0 <= self._start[self._index[second]] - self._start[number] < self._size[number]


def _reverse_postorder(successors: list[list[int]]) -> list[int]:
    order, seen, stack = [], {0}, [(0, iter(successors[0]))]
    while stack:
        number, remaining = stack[-1]
        for successor in remaining:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, iter(successors[successor])))
                break
        else:
            order.append(number)
            stack.pop()
    return order[::-1]


def _immediate_dominators(order: list[int], successors: list[list[int]]) -> dict[int, int]:
    """Cooper, Harvey and Kennedy's iteration."""
    rank = {number: position for position, number in enumerate(order)}
    predecessors: dict[int, list[int]] = {number: [] for number in order}
    # Latest first: for a block with many ways in, each then starts near the last one's answer.
    for number in reversed(order):
        for successor in successors[number]:
            predecessors[successor].append(number)
    parents = {0: 0}
    changed = True
    while changed:
        changed = False
        for number in order[1:]:
            common = -1
            for other in predecessors[number]:
                if other in parents:
                    if common < 0:
                        common = other
                    while common != other:
                        if rank[common] > rank[other]:
                            common = parents[common]
                        else:
                            other = parents[other]
            if parents.get(number) != common:
                parents[number] = common
                changed = True
    return parents
