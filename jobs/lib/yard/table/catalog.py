"""Reads an Iceberg table through Spark, which knows its snapshots, deletes and renamed columns."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import RDD, TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from sparkyard import JobError

from yard.table.blocks import PLACE, ROW_BITS, Block, Tell, packed
from yard.table.flaw import Flaw
from yard.table.reader import Report, typed_rows
from yard.table.request import Request


def is_table(source: str) -> bool:
    """A table reaches the program as `catalog.database.name`, and files as a URI."""
    return "/" not in source and source.count(".") == 2


def open_table(spark: SparkSession, name: str, where: str | None) -> DataFrame:
    try:
        return spark.table(name).where(where or "true")
    except AnalysisException as error:
        raise JobError(f"{name}{f' where {where}' if where else ''}: {error.getMessage()}") from None


def read_table(name: str, table: DataFrame, request: Request, tell: Tell) -> "RDD[Block]":
    """A row's place comes from its data file and its position there, so Spark's tasks make no difference to it."""
    try:
        names = [None if at is None else table.columns[at] for at in request.positions(table.columns)]
    except Flaw as flaw:
        raise JobError(f"{name}: {flaw}") from None
    place = sql.shiftleft(sql.pmod(sql.xxhash64("_file"), 2**24), ROW_BITS) + sql.col("_pos")
    wanted = (sql.col(f"`{each.replace('`', '``')}`") for each in set(filter(None, names)))

    def parse(batches: Iterable[Any]) -> Iterator[Any]:
        report = Report(0)

        def tables() -> Iterator[pa.Table]:
            try:
                for batch in batches:
                    rows = typed_rows([batch[each] if each else None for each in names], len(batch), request)
                    report.add(rows)
                    yield rows.table.append_column(PLACE, batch[PLACE].filter(rows.kept))
            except (Flaw, pa.ArrowNotImplementedError) as flaw:
                report.failure = f"{name}: {flaw}"

        for each in packed(tables()):
            yield pa.record_batch({"pickled": [pickle.dumps(each)]})
        task: Any = TaskContext.get()
        tell({task.partitionId(): report})

    parsed = table.select(*wanted, place.alias(PLACE)).mapInArrow(parse, "pickled binary")
    return parsed.rdd.map(lambda row: pickle.loads(row[0]))
