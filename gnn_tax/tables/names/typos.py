"""Names one keystroke apart: how to find them among millions, and which of them are one enterprise.

Most are not. 鑫达 and 鑫远 are two brands, and 第1 and 第2 two branches. So a difference counts as a typo only
where it misspells a word for a trade or a place, and leaves something that is no such word.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gnn_tax.tables import cells as c
from gnn_tax.tables.words import words

PLACES, MISWRITTEN = frozenset(words("provinces", "cities")), frozenset(words("miswritten"))
WORDS = PLACES | frozenset(words("trades"))
SHORTEST, LONGEST = 4, 64
DISTINGUISHING = re.compile("[0-9a-z一二三四五六七八九十东南西北中分支总股]")
# A branch is told apart by its number, or else by the few characters before this ending.
NUMBERED_BRANCH = re.compile(r"第\d+.{1,3}$")
NAMED_BRANCH = re.compile(".{0,4}(分|分厂|分店|分行|支|支行|店|营业部|办事处)$")
WEIGHTS = np.random.default_rng(0).integers(0, 2**64, LONGEST, dtype=np.uint64)


def _by_length(keys: pa.Array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions in `keys` [n] and their code points [n, length], in batches of one length."""
    lengths = pc.utf8_length(keys).fill_null(0).to_numpy()
    for length in np.unique(lengths[(lengths >= SHORTEST) & (lengths <= LONGEST)]):
        positions = np.flatnonzero(lengths == length)
        for at in np.array_split(positions, len(positions) // 100_000 + 1):
            joined = "".join(keys.take(at).to_pylist()).encode("utf-32-le")
            yield at, np.frombuffer(joined, np.uint32).reshape(-1, length).astype(np.uint64)


def deletion_hashes(keys: pa.Array, among: pa.Array | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Hash each key, whole and with each character left out.

    Keys one edit apart share a hash, so blocking on these misses none and takes linear time.

    Args:
        keys: Names as `loose_key` gives them.
        among: The only hashes to keep, if not all.

    Returns:
        The hashes, and the position in `keys` of each.
    """
    hashes, owners = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for at, codes in _by_length(keys):
        length = codes.shape[1]
        before = np.cumsum(codes * WEIGHTS[:length], axis=1)
        after = np.cumsum((codes[:, 1:] * WEIGHTS[: length - 1])[:, ::-1], axis=1)[:, ::-1]
        found = np.zeros((len(at), length + 1), np.uint64)
        found[:, 1:] += before
        found[:, : length - 1] += after
        keep = np.ones(found.size, bool) if among is None else c.to_mask(pc.is_in(found.ravel(), among))
        hashes.append(found.ravel()[keep])
        owners.append(np.repeat(at, length + 1)[keep])
    return np.concatenate(hashes), np.concatenate(owners)


def is_typo(written: str, registered: str) -> bool:
    """Whether the key `written` is the key `registered` with a typo in a word for a trade or a place."""
    start = _shared_start(written, registered)
    tail = _shared_start(written[start:][::-1], registered[start:][::-1])
    wrong, right = written[start : len(written) - tail], registered[start : len(registered) - tail]
    one_edit = max(len(wrong), len(right)) == 1 or (len(wrong) == 2 and wrong == right[::-1])
    branch = NUMBERED_BRANCH.search(registered) or NAMED_BRANCH.search(registered)
    if not one_edit or len(registered) < 6 or DISTINGUISHING.search(wrong + right):
        return False
    if branch and start >= branch.start():
        return False
    end, growth = start + len(right), len(wrong) - len(right)
    # An added character must be inside the word, or double its last one.
    inside = not right and wrong != registered[start - 1 : start]
    for left, stop in words_around_the_brand(registered):
        if left < start + bool(right) and end + inside <= stop:
            misspelt = written[left : stop + growth]
            # Any other character may make another trade or town: 木业 and 铝业, 南京 and 南通.
            return misspelt in MISWRITTEN if len(wrong) == len(right) == 1 else misspelt not in WORDS
    return False


def words_around_the_brand(name: str) -> Iterator[tuple[int, int]]:
    """The spans in `name` of places from the left, then of trades from the right: 青家电器 holds 电器, and not 家电."""
    left, stop = 0, len(name)
    while size := next((n for n in (4, 3, 2) if name[left : left + n] in PLACES), 0):
        yield left, (left := left + size)
    while stop > left + 2:  # The brand has two characters at least, and may be any word.
        size = next((n for n in (3, 2) if stop - n >= left + 2 and name[stop - n : stop] in WORDS), 1)
        if size > 1:
            yield stop - size, stop
        stop -= size


def _shared_start(one: str, other: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
