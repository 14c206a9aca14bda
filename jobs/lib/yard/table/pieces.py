"""Cuts the input's files into pieces on the driver, and deals them to tasks. No result depends on the cuts."""

import math
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from sparkyard.files import File

from yard.table.layout import HEAD_BYTES
from yard.table.request import Request
from yard.transfer import Range

TASK_BYTES = 512 * 2**20
PIECE_BYTES = 64 * 2**20
RANGE_BYTES = 8 * 2**20
LOOK_BACK_BYTES = 64 * 1024

# What opening a file costs, as a number of bytes.
_OPEN_BYTES = 256 * 1024
_LEAST_BYTES = 2 * 2**20
_SIGNATURES = {
    "parquet": rb"PAR1[\0-\x08\x0e-\x1f]",
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "zstd": rb"\(\xb5/\xfd",
}


class Piece(NamedTuple):
    number: int
    """Among the pieces of all files."""
    file: int
    ranges: list[Range]
    start: int = 0
    """Past 0, the first two ranges are the head of the CSV file and the bytes just before `start`."""
    is_last: bool = True
    row_groups: list[int] | None = None
    """Of a Parquet file. The ranges are then their requested columns, and the footer."""


def format_of(head: bytes) -> str:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head)), "csv")


def plan(
    files: Sequence[File], request: Request, cores: int, read: Callable[[Range], bytes], uncut: Sequence[int] = ()
) -> list[list[Piece]]:
    """The pieces of each task. Only the files that are larger than a piece are opened here, with `read`."""
    share = min(PIECE_BYTES, max(_LEAST_BYTES, sum(file.size + _OPEN_BYTES for file in files) // (4 * cores)))

    def cut(index: int) -> list[Piece]:
        uri, size = files[index]
        kind = format_of(read(Range(uri, 0, min(16, size)))) if size > share and index not in uncut else ""
        pieces = _csv(files[index], share) if kind == "csv" else []
        if kind == "parquet":
            pieces = _parquet(files[index], share, request, read)
        return [piece._replace(file=index) for piece in pieces] or [Piece(0, index, _ranges(uri, 0, size))]

    with ThreadPoolExecutor(16) as pool:
        pieces = [piece for some in pool.map(cut, range(len(files))) for piece in some]
    return _deal([piece._replace(number=number) for number, piece in enumerate(pieces)], cores)


def _deal(pieces: Sequence[Piece], cores: int) -> list[list[Piece]]:
    """Whole rounds of even tasks. They are few, since every later pass has as many, and pays for each."""
    weights = [sum(each.length for each in piece.ranges) + _OPEN_BYTES for piece in pieces]
    total = sum(weights)
    tasks = min(cores, math.ceil(total / _LEAST_BYTES)) * math.ceil(total / (cores * TASK_BYTES))
    ends = list(accumulate(weights))
    dealt = groupby(pieces, lambda piece: (ends[piece.number] - weights[piece.number] // 2) * tasks // total)
    return [list(some) for _, some in dealt]


def _ranges(uri: str, start: int, end: int) -> list[Range]:
    return [Range(uri, at, min(RANGE_BYTES, end - at)) for at in range(start, end, RANGE_BYTES)]


def _csv(file: File, share: int) -> list[Piece]:
    uri, size = file
    step = math.ceil(size / math.ceil(size / share))
    pieces = []
    for start, end in pairwise([0, *range(max(step, HEAD_BYTES), size, step), size]):
        before = [Range(uri, 0, HEAD_BYTES), Range(uri, start - LOOK_BACK_BYTES, LOOK_BACK_BYTES)] if start else []
        pieces.append(Piece(0, 0, before + _ranges(uri, start, end), start, end == size))
    return pieces


def _parquet(file: File, share: int, request: Request, read: Callable[[Range], bytes]) -> list[Piece]:
    """No pieces if the footer is damaged, which the task that then gets the whole file reports."""
    uri, size = file
    length = min(size, 8 + int.from_bytes(read(Range(uri, size - 8, 4)), "little"))
    footer = Range(uri, size - length, length)
    try:
        metadata = pq.read_metadata(pa.BufferReader(read(footer) if length < 2**28 else b""))
    except (pa.ArrowException, OSError):
        return []
    used = [at for at in range(metadata.num_columns) if request.matches([metadata.schema.column(at).path])]

    def span(group: int, column: int) -> list[int]:
        chunk = metadata.row_group(group).column(column)
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        return [start, start + chunk.total_compressed_size]

    pieces = []
    for _, some in groupby(range(metadata.num_row_groups), lambda group: span(group, 0)[0] // share):
        groups = list(some)
        spans: list[list[int]] = []
        for start, end in sorted(span(group, column) for group in groups for column in used):
            if not spans or start > spans[-1][1] + _OPEN_BYTES:
                spans.append([start, end])
            spans[-1][1] = end
        ranges = [part for start, end in spans for part in _ranges(uri, start, end)]
        pieces.append(Piece(0, 0, [*ranges, footer], row_groups=groups))
    return pieces
