"""Runs statements that only read, and prints their rows as a table, as CSV or as JSON."""

import csv
import re
import sys
from collections.abc import Callable, Iterator

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, DataType, NumericType, StringType
from sparkyard import JobError

from .runner import QUERY_STARTS, Names, Runner
from .script import Script, Statement, Token
from .views import quoted

TABLE_ROWS = 1000
SHOWS = ("SHOW", "DESCRIBE", "DESC", "EXPLAIN")
# These change nothing but the session.
HARMLESS = re.compile(r"(USE|SET|RESET|DECLARE|REFRESH|(UN)?CACHE|CREATE (OR REPLACE )?TEMP(ORARY)? (VIEW|FUNCTION))\b")
# What a spreadsheet would run. It takes a signed number for a number.
FORMULA = r"^(?![+-][0-9.,]*([eE][+-]?[0-9]+)?$)(?=[=+@\t\r-])"
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Console:
    def __init__(self, spark: SparkSession, names: Names, tables: dict[str, str], format: str) -> None:
        """`tables` has this environment's copy of each table that it has one of, both as `database.name`."""
        self._spark = spark
        self._runner = Runner(spark, names)
        self._tables = tables
        self._print = PRINTERS[format]

    def is_complete(self, text: str) -> bool:
        try:
            tokens = Script(self._spark, "", text).tokens()
        except JobError:
            return False
        # A quote that stands alone has opened a string.
        return not tokens or (tokens[-1].text == ";" and not {each.text for each in tokens} & set("'\"`"))

    def run(self, text: str) -> None:
        """As in a program, the rows are those of the last statement."""
        statements = list(Script(self._spark, "query", text).statements())
        for statement in statements:
            self._runner.check(statement)
            self._refuse_writing(statement)
            frame = self._runner.run(statement, self._copies(statement))
            if statement is not statements[-1]:
                self._runner.finish(statement, frame)
            elif frame.columns:
                with self._runner.blaming(statement):
                    self._print(frame)
                    sys.stdout.flush()

    def _refuse_writing(self, statement: Statement) -> None:
        words = statement.words
        if words[0] in SHOWS or HARMLESS.match(" ".join(words)):
            return
        if words[0] in QUERY_STARTS and words[0] != "EXECUTE":
            # WITH and FROM can also lead to an INSERT, which this refuses.
            text = statement.text({each: "`name`" for each in statement.tokens if each.placeholder})
            with self._runner.blaming(statement):
                if statement.script.is_query(self._runner.expand(text, statement)):
                    return
        raise statement.error("sparkyard sql only reads, and this is not a query. To write, make it a job's program")

    def _copies(self, statement: Statement) -> dict[Token, str]:
        found, tokens = {}, statement.tokens
        for database, dot, table in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if copy := self._tables.get(f"{database.text}{dot.text}{table.text}".lower().replace("`", "")):
                found[database] = quoted(copy.partition(".")[0])
        return found


def print_table(frame: DataFrame) -> None:
    rows = _columns(frame, _text).limit(TABLE_ROWS + 1).collect()
    lines = [
        ["NULL" if cell is None else CONTROL.sub(lambda found: repr(found[0])[1:-1], cell) for cell in row]
        for row in [frame.columns, *rows[:TABLE_ROWS]]
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.rjust if isinstance(field.dataType, NumericType) else str.ljust for field in frame.schema]
    for line in (lines[0], ["-" * min(width, 80) for width in widths], *lines[1:]):
        print("  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip())
    if len(rows) > TABLE_ROWS:
        print(f"These are the first {TABLE_ROWS:,} rows; --csv and --json give all.", file=sys.stderr)


def print_csv(frame: DataFrame) -> None:
    def inert(column: Column, kind: DataType) -> Column:
        return sql.regexp_replace(column, FORMULA, "'") if isinstance(kind, StringType) else _text(column, kind)

    options = {"escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
    lines = _streamed(_columns(frame, inert).select(sql.to_csv(sql.struct("*"), options)))
    # A query that fails at once prints nothing.
    first = next(lines, None)
    csv.writer(sys.stdout, lineterminator="\n").writerow(re.sub(FORMULA, "'", name) for name in frame.columns)
    if first is not None:
        print(first)
        sys.stdout.writelines(f"{line}\n" for line in lines)


def print_json(frame: DataFrame) -> None:
    if twice := next((name for name in frame.columns if frame.columns.count(name) > 1), None):
        raise JobError(f"two columns are named {twice}, and JSON would keep one; rename one with AS")
    lead = "[\n"
    for line in _streamed(frame.select(sql.to_json(sql.struct("*"), {"ignoreNullFields": "false"}))):
        sys.stdout.write(lead + line)
        lead = ",\n"
    print("[]" if lead == "[\n" else "\n]")


PRINTERS = {"table": print_table, "csv": print_csv, "json": print_json}


def _columns(frame: DataFrame, change: Callable[[Column, DataType], Column]) -> DataFrame:
    """By position, since two columns may have one name."""
    kinds = {f"c{at}": field.dataType for at, field in enumerate(frame.schema)}
    return frame.toDF(*kinds).select(*(change(sql.col(name), kind).alias(name) for name, kind in kinds.items()))


def _text(column: Column, kind: DataType) -> Column:
    return sql.hex(column) if isinstance(kind, BinaryType) else column.cast("string")


def _streamed(frame: DataFrame) -> Iterator[str]:
    """One partition at a time, while Spark works on the next."""
    return (row[0] for row in frame.toLocalIterator(prefetchPartitions=True))
