"""Writes a job's predictions, as headerless CSV or as Parquet."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv
from pyspark import RDD

from yard import Array
from yard.table.request import Column
from yard.transfer import write_files

Predict = Callable[[pa.Table], tuple[dict[str, pa.Array], Array]]
"""From a block of rows to the output's first columns, and sums from which the metrics follow."""

HELD_OUT = "held_out"
"""The output's last column, when it has the training rows too."""

_FILE_BYTES = 32 * 2**20


def write_predictions(tables: "RDD[tuple[pa.Table, Array | None]]", predict: Predict, flags: Namespace) -> Array:
    """Writes `data/part-*` and returns the test rows' sums, in one pass. Spark counts each task's sums once.

    A table comes with which of its rows are test rows, or None for all.
    """
    sums: Any = tables.context.accumulator(0)

    def predicted(table: pa.Table, is_test: Array | None) -> pa.Table:
        own, partial = predict(table)
        sums.add(partial if is_test is None else predict(table.filter(is_test))[1])
        # Parquet cannot have a name twice, and Spark ignores the case of names.
        taken = {name.lower() for name in own} if flags.format == "parquet" else set()
        carried = [(name, table[Column(name, "carried").key]) for name in flags.carry if name.lower() not in taken]
        columns = [*own.items(), *carried, *([] if is_test is None else [(HELD_OUT, is_test)])]
        return pa.table([values for _, values in columns], [name for name, _ in columns])

    def files(task: int, some: Iterable[tuple[pa.Table, Array | None]]) -> Iterator[tuple[str, bytes]]:
        names = (f"{flags.output}/data/part-{task:05}-{number:04}.{flags.format}" for number in count())
        for table in _gathered(predicted(*each) for each in some):
            yield next(names), _parquet(table) if flags.format == "parquet" else csv_lines(table.columns)

    write_files(tables.mapPartitionsWithIndex(files))
    total: Array = sums.value
    return total


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        if (size := size + table.nbytes) >= _FILE_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # Spark cannot read nanoseconds.
    pq.write_table(table, sink, coerce_timestamps="us", allow_truncated_timestamps=True)
    return bytes(sink.getvalue())


def csv_lines(columns: list[pa.Array]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = pa.table({str(place): _inert(column) for place, column in enumerate(columns)})
    sink = pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(include_header=False))
    return bytes(sink.getvalue())


def _inert(column: pa.Array) -> pa.Array:
    if column.type != pa.string():
        return column
    is_number = pc.match_substring_regex(column, r"^[+-][\d.,]*([eE][+-]?\d+)?$")
    return pc.if_else(is_number, column, pc.replace_substring_regex(column, r"^([=+@\t\r-])", r"'\1"))
