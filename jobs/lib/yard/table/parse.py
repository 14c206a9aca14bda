"""Parses whole CSV records. Arrow splits them into fields, and only then is each judged, by itself."""

from collections.abc import Container, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from yard.table.flaw import Flaw
from yard.table.layout import PADDING, Layout
from yard.table.numerals import looks_numeric, trimmed
from yard.table.plain import plain_columns
from yard.table.quotes import check_closed
from yard.table.request import Request
from yard.table.rows import Rows, usable

_TOTALS = [f"{kind}total{end}" for kind in ("", "grand ", "sub") for end in ("", "s", ":", "s:")]
_NAME = r"^[\pL_][\pL\pN_ ().-]*$"


def parse_records(data: bytes, layout: Layout, request: Request, at_top: bool) -> Rows:
    """`at_top` says that the data comes straight after the header."""
    # Arrow would drop a byte-order mark at the very start, and refuses to read no bytes.
    data = data if data.startswith((b"\r", b"\n")) else b"\n" + data
    data = data if data.isascii() else data.decode(errors="replace").encode()
    ignored = [[], *map(_gist, layout.preamble)]
    totals = [] if request.totals == "keep" else _TOTALS
    words = [*totals, *(gist[0] for gist in ignored[1:])]
    if plain := plain_columns(data, layout, request, words):
        return usable(plain, len(plain[0]), request, layout.notations)
    table, ragged = _fields(data, layout, {0, 1, *layout.positions})
    check_closed(data, layout.delimiter, records=len(table) + len(ragged))

    suspects = _starting_with(table, words)
    whole = _fields(data, layout, range(layout.width))[0].take(suspects) if suspects else table[:0]
    gists = {index: _gist(row.values()) for index, row in zip(suspects, whole.to_pylist(), strict=True)}
    dropped = {index: gist for index, gist in gists.items() if gist in ignored or gist[0] in totals}
    table = table.take(np.delete(np.arange(len(table)), list(dropped))) if dropped else table

    columns = [None if at is None else table[str(at)].combine_chunks() for at in layout.positions]
    rows = usable(columns, len(table), request, layout.notations)
    for row in ragged:
        gist = _gist(row.text.split(layout.delimiter))
        if gist in ignored:
            continue
        if row.actual_columns > layout.width:
            cause = f"{row.actual_columns} fields under a {layout.width}-column header: {row.text[:200]!r}"
            raise Flaw(f"{cause}. Put quotes around any value that contains {layout.delimiter!r}", row.text)
        rows.skipped["a row of totals" if gist[0] in totals else "too few fields"] += 1
    for count, (index, gist) in enumerate(dropped.items()):
        if gist not in ignored:
            rows.skipped["a row of totals"] += 1
            if gist[0] == "total" and not request.totals and 0 not in request.numeric(layout.positions):
                rows.totals.append(index - count)
    _refuse_second_header(table, rows, layout, request, at_top)
    return rows


def _fields(data: bytes, layout: Layout, wanted: Container[int | None]) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """Some columns as text, with null for an empty field, and the records that have another number of fields."""
    ragged: list[csv.InvalidRow] = []

    def note(row: csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = list(map(str, range(layout.width)))
    types = {name: pa.string() for at, name in enumerate(names) if at in wanted}
    read = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
    parse = csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=note)
    convert = csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""])
    convert.strings_can_be_null, convert.check_utf8 = True, False
    return csv.read_csv(pa.py_buffer(data), read, parse, convert), ragged


def _gist(fields: Iterable[str | None]) -> list[str]:
    """A record without its case, its padding and its empty fields."""
    return [text for field in fields if field and (text := field.strip(PADDING).lower())]


def _starting_with(table: pa.Table, words: list[str]) -> list[int]:
    """The few rows that may be blank or have a gist that starts with one of the words. Most start with a digit."""
    first = pc.coalesce(*table.columns[:2], "").combine_chunks()
    some = pc.indices_nonzero(pc.or_(pc.less(first, "-"), pc.greater(first, ":")))
    plain = pc.utf8_lower(pc.utf8_trim(first.take(some), PADDING))
    return list(some.filter(pc.is_in(plain, pa.array(["", *words]))).to_pylist())


def _refuse_second_header(table: pa.Table, rows: Rows, layout: Layout, request: Request, at_top: bool) -> None:
    """Under another header the columns may be in another order. One row of words under the first is their units."""
    skipped = np.flatnonzero(~rows.kept)
    cells = [trimmed(table[str(at)].take(skipped)) for at in request.numeric(layout.positions) if len(skipped)]
    names = [pc.if_else(pc.match_substring_regex(each, _NAME), each, None) for each in cells]
    for index in np.flatnonzero(np.any([np.asarray(each.is_valid()) for each in names], axis=0)):
        words = [each[index].as_py() for each in names if each[index].is_valid]
        is_excused = looks_numeric(table["0"][skipped[index]].as_py() or "") or (at_top and skipped[index] == 0)
        if request.matches(words) or (len(set(words)) == len(names) > 1 and not is_excused):
            cause = f"{', '.join(map(repr, words[:3]))} where numbers belong, as in a second, different header"
            raise Flaw(f"{cause}; give each table its own file, or remove the line", max(words, key=len))
