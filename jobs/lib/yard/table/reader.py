"""Reads one piece of a file on an executor, and checks on the driver that the pieces of a file add up."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sparkyard import JobError

from yard.table.flaw import Flaw
from yard.table.layout import sniff
from yard.table.numerals import Notation
from yard.table.parse import parse_records
from yard.table.pieces import RANGE_BYTES, Piece, format_of
from yard.table.quotes import last_break
from yard.table.request import Column, Request
from yard.table.rows import Rows, usable
from yard.transfer import scratch_folder

_LONGEST_RECORD = 64 * 2**20
_FOOTER_ROWS = 3
_INSTANT = pa.timestamp("us", "UTC")


@dataclass
class Report:
    """How reading a piece went."""

    file: int
    rows: int = 0
    """Usable or not. Blank lines, headers, totals and fragments are no rows of the table."""
    usable: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    totals: list[int] = field(default_factory=list)
    taken_over: int = 0
    """The bytes of an unfinished record that the piece took from the one before it, by a guess."""
    handed_on: int = 0
    """Those that it left to the next."""
    failure: str = ""
    """It travels as data, since Spark would retry a task that raised it."""
    types: tuple[pa.DataType, ...] = ()
    """Of the requested columns, if any row is usable."""

    def add(self, rows: Rows) -> None:
        self.totals = [*self.totals, *(self.rows + before for before in rows.totals)][:2]
        self.rows += len(rows.kept)
        self.usable += len(rows.table)
        self.skipped += rows.skipped
        if rows.table:
            self.types = tuple(rows.table.schema.types)


def read_piece(piece: Piece, contents: Iterator[bytes], request: Request, report: Report) -> Iterator[Rows]:
    """Takes the content of the piece's ranges. `report` counts each stretch of rows after it has been yielded."""
    uri = piece.ranges[0].uri
    pa.enable_signal_handlers(False)
    try:
        for rows in _stretches(piece, contents, request.for_file(uri), report):
            yield rows
            report.add(rows)
    except Flaw as flaw:
        report.failure = f"{uri}{flaw.place}: {flaw}"


def fit_together(uri: str, reports: Sequence[Report]) -> bool:
    """Whether the pieces of a file were cut between records. If so, a fault in the file is a JobError."""
    handed_on = rows = 0
    totals: list[int] = []
    for report in reports:
        if report.taken_over != handed_on:
            return False
        if report.failure:
            raise JobError(report.failure)
        totals += (rows + before for before in report.totals)
        handed_on, rows = report.handed_on, rows + report.rows
    if len(totals) > 1 or any(0 < before < rows - _FOOTER_ROWS for before in totals):
        raise JobError(
            f"{uri}: rows that start with Total lie among the others. If they add those up, set the parameter "
            "totals=skip; if Total is a value like any other, set totals=keep"
        )
    return True


def _stretches(piece: Piece, contents: Iterator[bytes], request: Request, report: Report) -> Iterator[Rows]:
    head = next(contents)
    kind = "parquet" if piece.row_groups else format_of(head)
    if kind == "csv":
        yield from _csv(piece, head, contents, request, report)
        return
    # Of a Parquet file only some ranges may come, so the copy has holes.
    with TemporaryFile(dir=scratch_folder()) as copy:
        for each, content in zip(piece.ranges, chain([head], contents), strict=True):
            copy.seek(each.start)
            copy.write(content)
        copy.seek(0)
        try:
            if kind == "parquet":
                yield from _parquet(copy, piece.row_groups, request)
            else:
                unpacked = iter(partial(pa.CompressedInputStream(copy, kind).read, RANGE_BYTES), b"")
                yield from _csv(piece, next(unpacked, b""), unpacked, request, report)
        except (pa.ArrowException, OSError) as error:
            raise Flaw(f"cannot be read as {kind}: {error}") from None


def _csv(piece: Piece, head: bytes, contents: Iterator[bytes], request: Request, report: Report) -> Iterator[Rows]:
    if not (layout := sniff(head, request)):
        return
    if piece.start:
        # The guess is that the first line break in these bytes lies outside quotes, unless a later quote tells.
        before = next(contents)
        before = before[len(before.splitlines()[0]) :]
        pending = before[last_break(before, layout.delimiter) :]
        report.taken_over, offset, skip = len(pending), piece.start - len(pending), 0
    else:
        pending, offset, skip, contents = b"", 0, layout.start, chain([head], contents)
    content: bytes | None = next(contents)
    while content is not None:
        data, content = pending + content, next(contents, None)
        end = len(data) if content is None and piece.is_last else skip + last_break(data[skip:], layout.delimiter)
        pending = data[end:]
        try:
            if len(pending) > _LONGEST_RECORD:
                cause = f"a quote is never closed, or a record is longer than {_LONGEST_RECORD >> 20} MiB"
                raise Flaw(cause, pending[:200].decode(errors="replace"))
            yield parse_records(data[skip:end], layout, request, at_top=not piece.start and not report.rows)
        except Flaw as flaw:
            flaw.locate(data, offset, skip)
            raise
        offset, skip = offset + end, 0
    report.handed_on = len(pending)


def _parquet(file: IO[bytes], row_groups: list[int] | None, request: Request) -> Iterator[Rows]:
    source = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
    names = source.schema_arrow.names
    wanted = [None if at is None else names[at] for at in request.positions(names)]
    # This is how Spark writes an instant, and Arrow takes it for a time with no zone.
    instants = {each.path for each in source.schema if each.physical_type == "INT96"}
    size = RANGE_BYTES // (8 * len(wanted)) + 1
    for batch in source.iter_batches(size, row_groups, list(set(filter(None, wanted))), use_threads=False):
        zoned = {name: batch[name].cast(_INSTANT) for name in instants.intersection(wanted)}
        yield typed_rows([zoned.get(name, batch[name]) if name else None for name in wanted], len(batch), request)


def typed_rows(arrays: Sequence[pa.Array | None], count: int, request: Request) -> Rows:
    """Takes the requested columns of a Parquet file or a table."""
    pairs = zip(arrays, request.columns, strict=True)
    columns = [None if array is None else _converted(array, column, request.typed) for array, column in pairs]
    return usable(columns, count, request, [Notation(request.decimal or ".", bool(request.decimal))] * len(columns))


def _converted(values: pa.Array, column: Column, typed: bool) -> pa.Array:
    """As doubles, or as text in Spark's spelling, which is what the categories of a saved model have."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if column.kind == "number" and (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return values.cast(pa.float64(), safe=False)
    if getattr(values.type, "tz", None):
        values = values.cast(_INSTANT, safe=False)
    if column.kind == "carried" and typed and values.type != pa.large_string():
        return values
    texts = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        return pc.replace_substring_regex(texts, r"^-?\d+$", r"\0.0")
    return pc.replace_substring_regex(texts, r"(\.0+)?Z?$", "") if pa.types.is_timestamp(values.type) else texts
