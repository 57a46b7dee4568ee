"""A reversible coding of a module's words that makes its variants look alike to a compressor.

One added instruction renumbers every later id, so the raw words of two variants share few long runs.
Here an id is named by where it is defined, which a renumbering leaves alone.
Decoding needs no grammar: a literal that is mistaken for an id costs a few bits and comes back the same.
"""

from array import array

from spvbuild._bundled.grammar import RESULT_WORDS, Op
from spvbuild.spirv.binary import HEADER_WORDS

# The low two bits of a token.
_LITERAL, _GLOBAL, _NEAR, _FAR = range(4)
_NEAR_DISTANCE = 32
_SMALLEST_ID = 8  # a smaller word is more often an index or a flag
_LONGEST_NUMBER_BITS = 35


class _Varints(dict[int, bytes]):
    def __missing__(self, number: int) -> bytes:
        coded = bytes([number]) if number < 128 else bytes([number & 127 | 128]) + self[number >> 7]
        self[number] = coded
        return coded


def _zigzag(number: int) -> int:
    return 2 * number if number >= 0 else -2 * number - 1


def _unzigzag(number: int) -> int:
    return number >> 1 ^ -(number & 1)


def _defined_ids(words: list[int]) -> tuple[dict[int, int], int]:
    """Each result id's rank in the order of definition, and how many come before the first function."""
    ranks: dict[int, int] = {}
    global_count = 0
    position, size, result_words = HEADER_WORDS, len(words), RESULT_WORDS.get
    while position < size:
        first = words[position]
        op = first & 0xFFFF
        results = result_words(op)
        if results and position + results < size:
            if op == Op.Function and not global_count:
                global_count = len(ranks)
            id = words[position + results]
            if id >= _SMALLEST_ID and id not in ranks:
                ranks[id] = len(ranks)
        position += first >> 16 or 1
    return ranks, global_count


def encode(module: bytes) -> bytes:
    words = array("I", module).tolist()
    ranks, global_count = _defined_ids(words)
    numbers = [len(ranks)]
    numbers += (_zigzag(id - previous) for previous, id in zip([0, *ranks], ranks, strict=False))
    append = numbers.append
    cursor = far = 0
    for word, rank in zip(words, map(ranks.get, words), strict=True):
        if rank is None:
            append(word << 2)
        elif rank == cursor:
            append(_NEAR)
            cursor += 1
        elif rank < global_count <= cursor:
            append(rank << 2 | _GLOBAL)
        elif 0 < cursor - rank < _NEAR_DISTANCE:
            append((cursor - rank) << 2 | _NEAR)
        else:
            append(_zigzag(rank - far) << 2 | _FAR)
            far = rank
    return b"".join(map(_Varints().__getitem__, numbers))


def _numbers(coded: bytes) -> list[int]:
    numbers = []
    number = shift = 0
    for byte in coded:
        if byte < 128:
            numbers.append(number | byte << shift)
            number = shift = 0
        else:
            number |= (byte & 127) << shift
            shift += 7
            if shift == _LONGEST_NUMBER_BITS:
                break
    if shift or not numbers:
        raise ValueError("a number does not end")
    return numbers


def decode(coded: bytes, word_count: int) -> bytes:
    """Raises ValueError unless `coded` is the coding of exactly `word_count` words."""
    numbers = _numbers(coded)
    id_count = numbers[0]
    if id_count > word_count or len(numbers) != 1 + id_count + word_count:
        raise ValueError("a module has the wrong length")
    ids, id = [], 0
    for step in numbers[1 : 1 + id_count]:
        id = id + _unzigzag(step) & 0xFFFFFFFF
        ids.append(id)
    words = array("I")
    cursor = far = 0
    for token in numbers[1 + id_count :]:
        kind, value = token & 3, token >> 2
        if kind == _LITERAL:
            words.append(value & 0xFFFFFFFF)
            continue
        if kind == _GLOBAL:
            rank = value
        elif kind == _NEAR:
            rank = cursor - value
            cursor += not value
        else:
            rank = far = far + _unzigzag(value)
        if not 0 <= rank < id_count:
            raise ValueError("a module names an id that it lacks")
        words.append(ids[rank])
    return words.tobytes()
