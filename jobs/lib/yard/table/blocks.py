"""The one pass over the input: a task's pieces become blocks of rows, as Spark caches them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from yard import Array
from yard.table.pieces import Piece
from yard.table.reader import Report, read_piece
from yard.table.request import Request

ROW_BITS = 38
"""A row's place is one number: that of its piece, and in these low bits its own within the piece."""

_BLOCK_BYTES = 8 * 2**20
# Arrays of this length still fit the processor's cache.
_BLOCK_ROWS = 100_000
PLACE = "(place)"

Tell = Callable[[dict[int, Report]], None]
"""Sends reports to the driver, by the numbers of their pieces."""


class Block:
    """Rows and their places. Numbers with few decimals are kept as small integers, with no loss."""

    def __init__(self, table: pa.Table) -> None:
        gaps = table[PLACE].to_numpy() - np.arange(len(table))
        starts = np.flatnonzero(np.diff(gaps, prepend=-1))
        self._runs = gaps[starts], np.diff(starts, append=len(table))
        self._columns = {name: _narrowed(pa.concat_arrays(table[name].chunks)) for name in table.column_names[:-1]}

    def places(self) -> Array:
        gaps = np.repeat(*self._runs)
        return np.asarray(gaps + np.arange(len(gaps)))

    def table(self, chosen: Array) -> pa.Table:
        """The rows for which `chosen` is true."""
        rows = np.flatnonzero(chosen)
        pairs = self._columns.items()
        return pa.table(
            {name: values.take(rows) / scale if scale else values.take(rows) for name, (values, scale) in pairs}
        )


def to_blocks(request: Request, tell: Tell, pieces: Sequence[Piece], contents: Iterator[bytes]) -> Iterator[Block]:
    def tables() -> Iterator[pa.Table]:
        for piece in pieces:
            report = Report(piece.file)
            for rows in read_piece(piece, islice(contents, len(piece.ranges)), request, report):
                first = (piece.number << ROW_BITS) + report.rows
                yield rows.table.append_column(PLACE, pa.array(first + np.flatnonzero(rows.kept)))
            tell({piece.number: report})
            if report.failure:
                return

    return packed(tables())


def packed(tables: Iterable[pa.Table]) -> Iterator[Block]:
    """Blocks of much the same size, whatever that of the tables."""
    return map(Block, _resized(tables))


def matrix(table: pa.Table) -> Array:
    """A table of numbers as an array with one row per column."""
    return np.stack([column.to_numpy() for column in table.columns])


def _resized(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting = None
    for table in filter(len, tables):
        if waiting and waiting.schema != table.schema:
            yield waiting
            waiting = None
        waiting = pa.concat_tables([waiting, table]) if waiting else table
        size = min(_BLOCK_ROWS, len(waiting) * _BLOCK_BYTES // waiting.nbytes + 1)
        while len(waiting) >= size:
            yield waiting.slice(0, size)
            waiting = waiting.slice(size)
    if waiting:
        yield waiting


def _narrowed(column: pa.Array) -> tuple[Array | pa.Array, int | None]:
    """Integers and the power of ten that divides them, or else the column as it is."""
    if column.type != pa.float64() or column.null_count:
        return column, None
    values = column.to_numpy()
    scale = next((10**decimals for decimals in range(8) if _times(values[:200], 10**decimals) is not None), None)
    if scale and (whole := _times(values, scale)) is not None and (largest := np.abs(whole).max()) < 2**31:
        return whole.astype(np.min_scalar_type(-int(largest) - 1)), scale
    return column, None


def _times(values: Array, scale: int) -> Array | None:
    """The values scaled to whole numbers, if dividing gives every one of them back exactly."""
    whole = np.rint(values * scale)
    return whole if np.array_equal(whole / scale, values) else None
