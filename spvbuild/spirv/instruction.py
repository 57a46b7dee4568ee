"""Instructions, blocks and functions."""

from collections.abc import Iterator

from spvbuild._bundled.grammar import NAMES, RESULT_WORDS


class Inst:
    """`type` and `id` are 0 where the opcode has none; `args` are the remaining words.

    The grammar lags the tools. An instruction that it lacks has all its words in `args`,
    and a pass must neither move nor delete it, nor anything that one of those words could name.
    """

    __slots__ = ("args", "id", "op", "type")

    def __init__(self, op: int, type: int, id: int, args: list[int]) -> None:
        self.op = op
        self.type = type
        self.id = id
        self.args = args

    @property
    def known(self) -> bool:
        return self.op in RESULT_WORDS

    def __repr__(self) -> str:
        result = f"%{self.id} = " if self.id else ""
        result_type = f" %{self.type}" if self.type else ""
        return f"{result}Op{NAMES['Op'].get(self.op, self.op)}{result_type} {self.args}"


class Block:
    """`insts` run from the OpLabel to the terminator, and any OpLine that trails it."""

    __slots__ = ("insts",)

    def __init__(self, insts: list[Inst]) -> None:
        self.insts = insts

    @property
    def id(self) -> int:
        return self.insts[0].id


class Function:
    """`head` is the OpFunction and its parameters; `tail` is the OpFunctionEnd and what trails it."""

    __slots__ = ("blocks", "head", "tail")

    def __init__(self, head: list[Inst], blocks: list[Block], tail: list[Inst]) -> None:
        self.head = head
        self.blocks = blocks
        self.tail = tail

    @property
    def id(self) -> int:
        return self.head[0].id

    def instructions(self) -> Iterator[Inst]:
        yield from self.head
        for block in self.blocks:
            yield from block.insts
        yield from self.tail
