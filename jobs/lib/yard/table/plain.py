"""A short cut for plain CSV, as programs write it, in half the time that the full parser takes.

It declines whatever needs judgement, and otherwise gives what the full parser would.
"""

from collections.abc import Sequence
from itertools import product
from string import ascii_letters

import numpy as np
import pyarrow as pa

from yard import Array
from yard.table.layout import Layout
from yard.table.request import Request

# The arrays of so much text stay in the processor's cache.
_CHUNK_BYTES = 2**20
_MOST_WORDS = 3
# A number is read backwards from its end, a word at a time.
_MARGIN = bytes(8 * _MOST_WORDS)
_QUOTE, _NEWLINE, _RETURN, _MINUS = b'"\n\r-'
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)
_POWERS = 10.0 ** np.arange(8 * _MOST_WORDS)


class _NotPlain(Exception):
    pass


def plain_columns(data: bytes, layout: Layout, request: Request, words: Sequence[str]) -> list[Array | pa.Array] | None:
    """The requested columns: doubles with NaN for an empty field, or text with null.

    The data starts with a line break. Rows that start with one of the lower-case `words` need judgement.
    """
    start, last = data.find(b"\n"), len(data) - data.endswith(b"\n")
    if None in layout.positions or not data.startswith((b"\n", b"\r\n")) or start >= last:
        return None
    chunks, openings = [], _openings(words)
    try:
        while start < last:
            end = found if (found := data.find(b"\n", start + _CHUNK_BYTES)) >= 0 else last
            chunks.append(_columns(b"".join([_MARGIN, memoryview(data)[start:end], b"\n"]), layout, request, openings))
            start = end
    except _NotPlain:
        return None
    columns = zip(*chunks, strict=True)
    return [pa.concat_arrays(each) if isinstance(each[0], pa.Array) else np.concatenate(each) for each in columns]


def _require(condition: object) -> None:
    if not condition:
        raise _NotPlain


def _openings(words: Sequence[str]) -> Array:
    """By a row's first two bytes, whether it is sure to be neither blank nor one that starts with one of the words."""
    sure = np.zeros((256, 256), bool)
    sure[list(ascii_letters.encode()), :128] = True
    for word in words:
        for spelling in product(*({byte, byte ^ 32} for byte in word.encode()[:2])):
            sure[spelling] = False
    sure[list(b"-.0123456789")] = True
    return sure


def _columns(data: bytes, layout: Layout, request: Request, openings: Array) -> list[Array | pa.Array]:
    """Of whole lines. Each must have all its fields, and a column be quoted throughout or nowhere."""
    text = np.frombuffer(data, np.uint8, offset=len(_MARGIN))
    breaks = text == _NEWLINE
    lines, width = int(np.count_nonzero(breaks)) - 1, layout.width
    edges = np.flatnonzero(breaks | (text == ord(layout.delimiter)))
    _require(len(edges) == lines * width + 1 and breaks.take(edges[::width]).all())
    returns = b"\r" in data
    if returns:
        _require(np.count_nonzero(text == _RETURN) == lines and (text.take(edges[width::width] - 1) == _RETURN).all())
    quoted = [at for at in range(width) if text[edges[at] + 1] == _QUOTE]

    def bounds(at: int, inset: int) -> tuple[Array, Array]:
        return edges[at:-1:width] + (1 + inset), edges[at + 1 :: width] - (inset + (returns and at == width - 1))

    if b'"' in data:
        _require(np.count_nonzero(text == _QUOTE) == 2 * lines * len(quoted))
    for starts, ends in (bounds(at, 0) for at in quoted):
        ends -= 1
        _require(((text.take(starts) == _QUOTE) & (text.take(ends) == _QUOTE) & (starts < ends)).all())
    first = edges[:-1:width] + (1 + (0 in quoted))
    _require(openings.take(text.take(first) * np.uint16(256) + text.take(first + 1, mode="clip")).all())

    words: Array = np.ndarray((len(text), _MOST_WORDS), "V8", data, len(_MARGIN) - 8, (1, -8))
    columns = []
    for at, column, notation in zip(layout.positions, request.columns, layout.notations, strict=True):
        starts, ends = bounds(at or 0, at in quoted)
        is_number = column.kind == "number"
        columns.append(_numbers(text, words, starts, ends, notation.mark) if is_number else _texts(text, starts, ends))
    return columns


def _texts(text: Array, starts: Array, ends: Array) -> pa.Array:
    offsets = np.column_stack([starts, ends]).astype(np.int32)
    with_gaps = pa.StringArray.from_buffers(offsets.size - 1, pa.py_buffer(offsets), pa.py_buffer(text))
    return with_gaps.take(pa.array(np.arange(0, offsets.size, 2), mask=starts == ends))


def _numbers(text: Array, words: Array, starts: Array, ends: Array, mark: str | None) -> Array:
    """Digits with at most a minus and a decimal mark, eight characters at a time. An empty field gives NaN.

    The digits make a whole number that a double holds exactly, so one division rounds as any exact parser does.
    """
    negative = text.take(starts) == _MINUS
    lengths = ends - starts - negative
    longest = int(lengths.max())
    _require(longest < 8 * _MOST_WORDS)
    whole: Array = np.zeros(())
    decimals: Array = np.zeros((), np.uint8)
    marks: Array = np.zeros(len(ends), np.uint8)
    for word in range(0, max(1, longest), 8):
        digits = words[:, word // 8][ends].view("<u8")
        digits ^= np.uint64(0x3030303030303030)
        digits &= _LAST_BYTES.take(lengths - word if word else lengths, mode="clip")
        weight = _POWERS.take(word - marks) if word else None
        others = digits.view(np.uint8) > 9
        if count := np.count_nonzero(others):
            code = ord(mark or "0") ^ 0x30
            _require(mark and np.count_nonzero(digits.view(np.uint8) == code) == count)
            spot = others.view("<u8")
            has_mark = spot != 0
            marks += has_mark
            _require(np.count_nonzero(has_mark) == count and marks.max() == 1)
            # The digits before the mark move up into its place.
            before = spot - has_mark
            digits += (digits & before) * np.uint64(255) - spot * np.uint64(code)
            decimals = decimals + has_mark * (word + 7 - (np.bitwise_count(before) >> 3))
        value = _value(digits).astype(np.float64)
        whole = value if weight is None else whole + value * weight
    _require(longest <= 8 or whole.max() < 2**53)
    if decimals.ndim:
        whole /= _POWERS.take(decimals)
    if negative.any():
        whole *= 1 - 2 * negative.view(np.int8)
    if lengths.min() <= 1 and len(empty := np.flatnonzero(lengths == marks)):
        _require((starts[empty] == ends[empty]).all())
        whole[empty] = np.nan
    return whole


def _value(digits: Array) -> Array:
    """Eight digits, one a byte, as a number: neighbours join into pairs, those into fours, and those into one."""
    for lane, bits, factor in (("<u2", 8, 10), ("<u4", 16, 100), ("<u8", 32, 10_000)):
        lanes = digits.view(lane)
        lanes *= (factor << bits) + 1
        lanes >>= bits
    return digits.view("<i8")
