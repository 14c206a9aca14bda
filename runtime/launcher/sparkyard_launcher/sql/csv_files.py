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

from pyspark.sql import Column, DataFrame, DataFrameReader
from pyspark.sql import functions as sql
from sparkyard import JobError
from yard.table.flaw import Flaw
from yard.table.layout import PADDING, sniff
from yard.table.numerals import decimal_mark
from yard.table.request import Request

from .views import head_of, quoted

OWN_VIEW = (
    "To say how it is read, start the script with: "
    "CREATE TEMPORARY VIEW name USING csv OPTIONS (path {INPUT}, header true, ...)"
)
TOTAL = r"(?i)^(grand |sub)?(totals?|sum):?$"
MOST_ROWS_SAMPLED = 200

# What a value looks like, as a bit. The first that fits counts. 00501 and +15550100 are codes, not numbers.
MISSING, WHOLE, NUMBER, DOUBTFUL, DATE, TIMESTAMP, BOOLEAN, TEXT = (2**bit for bit in range(8))
SIGN = r"(?!\+\d{7,}$)[+-]?"
DAY = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
TYPES = {WHOLE: "bigint", WHOLE | NUMBER: "double", DATE: "date", DATE | TIMESTAMP: "timestamp", BOOLEAN: "boolean"}
NO_VALUE = ["NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "?", "."]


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
    names = list({name.lower(): name for shape in reversed(groups) for name in shape.names}.values())
    # A file with line breaks in its values cannot be split among tasks, so that reading comes second.
    for multi_line in (True,) if has_breaks else (False, True):
        parts = [_texts(reader(), shape, starts, multi_line) for shape, starts in groups.items()]
        texts = reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), parts)
        own = [name for name in texts.columns if name.lower() in map(str.lower, names)]
        found = texts.agg(
            sql.min("_ragged").alias("ragged"),
            sql.min("_total").alias("total"),
            sql.count("_total").alias("totals"),
            sql.array(*(sql.bit_or(_kind(sql.col(quoted(name)), sql.col("_mark"))) for name in own)).alias("kinds"),
        ).collect()[0]
        if not found.ragged:
            break
    else:
        raise JobError(f"{found.ragged}; mend or remove that row. {OWN_VIEW}")
    if 0 < found.totals <= len(uris):
        raise JobError(f"{found.total}, which looks like a row of totals; remove it. {OWN_VIEW}")
    kinds = dict(zip(own, found.kinds, strict=True))
    partitions = [name for name in texts.columns if name not in (*own, "_ragged", "_total", "_mark")]
    return texts.select(*(_typed(name, kinds[name] or 0).alias(name) for name in own), *map(quoted, partitions))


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
    header = [*layout.preamble[-1], ""][: layout.width]
    if "\ufffd" in "".join(header):
        raise JobError(f"{uri} is not UTF-8 text; save it as that. {OWN_VIEW}")
    names = [name or f"_c{at}" for at, name in enumerate(header)]
    lowered = [name.lower() for name in names]
    if twice := next((name for name in names if lowered.count(name.lower()) > 1), None):
        raise JobError(f"{uri} has two columns named {twice}; rename one. {OWN_VIEW}")
    return Shape(layout.delimiter, tuple(names)), Start(uri, layout.preamble, _sample(text, layout.delimiter))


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


def _kind(value: Column, mark: Column) -> Column:
    def number(point: str, group: str) -> Column:
        whole = rf"0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{group}]\d{{3}})+"
        return value.rlike(rf"^{SIGN}(({whole})([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?$")

    return (
        sql.when(value.isNull() | value.isin(NO_VALUE), MISSING)
        .when(value.rlike(rf"^{SIGN}(0|[1-9]\d{{0,17}})$"), WHOLE)
        .when((mark == "") & value.rlike(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"), DOUBTFUL)
        .when(sql.when(mark == ",", number(",", ".")).otherwise(number(".", ",")), NUMBER)
        .when(value.rlike(f"^{DAY}$"), DATE)
        .when(value.rlike(rf"^{DAY}[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?$"), TIMESTAMP)
        .when(sql.lower(value).isin("true", "false"), BOOLEAN)
        .otherwise(TEXT)
    )


def _typed(name: str, kinds: int) -> Column:
    value, kinds = sql.col(quoted(name)), kinds & ~MISSING
    if kinds & DOUBTFUL and not kinds & ~(WHOLE | NUMBER | DOUBTFUL):
        raise JobError(f"in numbers such as 1.234, {name} could hold a decimal mark or set off thousands. {OWN_VIEW}")
    to = next((to for allowed, to in TYPES.items() if kinds and not kinds & ~allowed), None)
    if not to:
        return value
    present = sql.when(~value.isin(NO_VALUE), value)
    if to == "double":
        present = sql.when(sql.col("_mark") == ",", sql.translate(present, ",.", ".")).otherwise(
            sql.translate(present, ",", "")
        )
    return present.cast(to)
