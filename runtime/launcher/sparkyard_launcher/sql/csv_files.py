"""CSV files as people save them. Spark parses the rows, once the layout of each file is known."""

import codecs
import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import islice
from operator import and_
from typing import NamedTuple

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as sql
from sparkyard import JobError
from yard.table.flaw import Flaw
from yard.table.layout import PADDING, sniff
from yard.table.numerals import decimal_mark, looks_numeric
from yard.table.request import Request

from .csv_types import is_doubtful, kind_of, typed
from .views import head_of, quoted

OWN_VIEW = (
    "To say how it is read, start the script with: "
    "CREATE TEMPORARY VIEW name USING csv OPTIONS (path {INPUT}, header true, ...)"
)
TOTAL = r"(?i)^(grand |sub)?(totals?|sum):?$"
MOST_ROWS_SAMPLED = 200


class Shape(NamedTuple):
    """What files must have in common to be read together."""

    delimiter: str
    names: tuple[str, ...]


class Start(NamedTuple):
    uri: str
    preamble: list[list[str]]
    """Any title, and the header."""
    rows: list[list[str]]


def read_csv(reader: Callable[[], DataFrameReader], uris: list[str], is_result: bool) -> DataFrame:
    """One pass over all rows checks them, and finds for each column the type that holds every value."""
    groups: dict[Shape, list[Start]] = defaultdict(list)
    with ThreadPoolExecutor(16) as pool:
        for shape, start in filter(None, pool.map(partial(_start_of, is_result=is_result), uris)):
            groups[shape].append(start)
    if not groups:
        raise JobError(f"{uris[0]} is empty")
    _refuse_unrelated(groups)
    rows = [row for starts in groups.values() for start in starts for row in start.rows]
    has_breaks = any("\n" in value for row in rows for value in row)
    names = {name.lower() for shape in groups for name in shape.names}
    # A file with line breaks in its values cannot be split among tasks, so that reading comes second.
    for multi_line in (True,) if has_breaks else (False, True):
        parts = [_texts(reader(), shape, starts, multi_line) for shape, starts in groups.items()]
        texts = reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), parts)
        own = [name for name in texts.columns if name.lower() in names]
        # One row for each value keeps the plan small however many columns there are.
        values = texts.select("_ragged", "_total", "_mark", sql.posexplode(sql.array(*map(quoted, own))))
        bits = sql.bit_or(kind_of(sql.col("col"), sql.col("_mark")))
        found = values.groupBy("pos").agg(bits, sql.min("_ragged"), sql.min("_total"), sql.count("_total")).collect()
        ragged, total, totals = found[0][2:] if found else (None, None, 0)
        if not ragged:
            break
    else:
        raise JobError(f"{ragged}; mend or remove that row. {OWN_VIEW}")
    if 0 < totals <= len(uris):
        raise JobError(f"{total}, which looks like a row of totals; remove it. {OWN_VIEW}")
    kinds = dict.fromkeys(own, 0) | {own[row[0]]: row[1] for row in found}
    if doubtful := next((name for name in own if is_doubtful(kinds[name])), None):
        raise JobError(f"{doubtful} could hold a decimal mark or thousands, as in 1.234. {OWN_VIEW}")
    # A separator at the end of each line leaves a column with neither a name nor a value.
    kept = [name for name in own if kinds[name] or is_result or not re.fullmatch(r"_c\d+", name)]
    partitions = [name for name in texts.columns if name not in (*own, "_ragged", "_total", "_mark")]
    columns = (typed(sql.col(quoted(name)), sql.col("_mark"), kinds[name]).alias(name) for name in kept)
    return texts.select(*columns, *map(quoted, partitions))


def _start_of(uri: str, is_result: bool) -> tuple[Shape, Start] | None:
    head = head_of(uri)
    try:
        layout = sniff(head, Request(()))
        text = codecs.getincrementaldecoder("utf-8")().decode(head[layout.start :] if layout else b"")
    except UnicodeDecodeError:
        raise JobError(f"{uri} is not UTF-8 text; save it as that. {OWN_VIEW}") from None
    except Flaw as flaw:
        if row := re.match(r"there is no header .*; the table starts with (.*)\. Add a header", str(flaw)):
            if is_result:
                # Spark, too, writes CSV with no header unless it is asked for one.
                rows = _sample(head.decode(errors="replace"), ",")
                return Shape(",", tuple(f"_c{at}" for at in range(len(rows[0])))), Start(uri, [], rows)
            raise JobError(f"{uri} starts with {row[1]}, which is no header; add one. {OWN_VIEW}") from None
        raise JobError(f"{uri}: {flaw}") from None
    if not layout:
        return None
    preamble, rows = _past_titles(layout.preamble, _sample(text, layout.delimiter))
    header = [*preamble[-1], *[""] * layout.width][: layout.width]
    if "\ufffd" in "".join(header):
        raise JobError(f"{uri} is not UTF-8 text; save it as that. {OWN_VIEW}")
    names = [name or f"_c{at}" for at, name in enumerate(header)]
    lowered = [name.lower() for name in names]
    if twice := next((name for name in names if lowered.count(name.lower()) > 1), None):
        raise JobError(f"{uri} has two columns named {twice}; rename one. {OWN_VIEW}")
    return Shape(layout.delimiter, tuple(names)), Start(uri, preamble, rows)


def _past_titles(preamble: list[list[str]], rows: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """A spreadsheet pads a title to the table's width, so it shows only by being mostly empty above a fuller header."""
    title = preamble[-1]
    trimmed = [[value.strip(PADDING) for value in row] for row in rows]
    for at, row in enumerate(trimmed if title[0] and 2 * sum(map(bool, title)) <= len(title) else []):
        if 2 * sum(map(bool, row)) > len(title):
            is_header = not any(map(looks_numeric, row))
            return ([*preamble, *trimmed[: at + 1]], rows[at + 1 :]) if is_header else (preamble, rows)
    return preamble, rows


def _sample(text: str, delimiter: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), MOST_ROWS_SAMPLED))


def _refuse_unrelated(groups: dict[Shape, list[Start]]) -> None:
    """A column may be added over time, but one that is renamed would be half empty under each name."""
    columns = {starts[0].uri: {name.lower() for name in shape.names} for shape, starts in groups.items()}
    widest = max(columns, key=lambda uri: len(columns[uri]))
    for uri, names in columns.items():
        if more := names - columns[widest]:
            lacked = min(columns[widest] - names)
            raise JobError(f"{uri} has the column {min(more)}, and {widest} has {lacked}; give them the same header")


def _texts(reader: DataFrameReader, shape: Shape, starts: list[Start], multi_line: bool) -> DataFrame:
    """The rows as text, with each file's decimal mark, and a description of those that are ragged or totals."""
    schema = ", ".join(f"{quoted(name)} STRING" for name in (*shape.names, "_ragged"))
    frame = reader.options(ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True).csv(
        [start.uri for start in starts],
        schema=schema,
        sep=shape.delimiter,
        escape='"',
        multiLine=multi_line,
        columnNameOfCorruptRecord="_ragged",
    )
    cells = [sql.col(quoted(name)) for name in shape.names]
    bare = [sql.btrim(sql.coalesce(cell, sql.lit("")), sql.lit(PADDING)) for cell in cells]
    above = {"\0".join([*row, *[""] * len(cells)][: len(cells)]) for start in starts for row in start.preamble}
    blank = "\0" * (len(cells) - 1)
    firsts = {row.partition("\0")[0] for row in (*above, blank)}
    is_no_row = reduce(and_, [bare[0].isin(*firsts), sql.concat_ws("\0", *bare).isin(*above, blank)])
    file = sql.col("_metadata.file_path")
    row = sql.left(sql.concat_ws(shape.delimiter, *cells), sql.lit(120))
    ragged = sql.format_string(f"%s has {len(cells)} columns, but not in the row that starts with '%s'", file, row)
    # Semicolons and tabs are what people use where 1.234 is over a thousand.
    mark = decimal_mark(row for start in starts for row in start.rows) or ("." if shape.delimiter == "," else "")
    return frame.where(~is_no_row).withColumns(
        {
            "_ragged": sql.when(sql.col("_ragged").isNotNull(), ragged),
            "_total": sql.when(bare[0].rlike(TOTAL), sql.format_string("%s has the row '%s'", file, row)),
            "_mark": sql.lit(mark),
        }
    )
