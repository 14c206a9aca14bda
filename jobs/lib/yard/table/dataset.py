"""A job's input, parsed once, kept on the executors as blocks of columns, and split."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
from pyspark import RDD, AccumulatorParam, StorageLevel
from pyspark.sql import SparkSession
from sparkyard import JobError, files, progress
from sparkyard.files import File

from yard import Array
from yard.run import RECORD, Flags, names, number, task_slots, whole, write_metrics
from yard.table.blocks import Block, Tell, to_blocks
from yard.table.catalog import is_table, open_table, read_table
from yard.table.numerals import looks_numeric, trimmed
from yard.table.output import HELD_OUT
from yard.table.passes import Blocks, combined
from yard.table.pieces import plan
from yard.table.reader import Report, fit_together
from yard.table.request import Column, Request, renames
from yard.table.split import Sample, Split
from yard.transfer import read_ranges

SPARK_DEFAULTS = {
    # Otherwise Spark would cache 16 blocks between checks of free memory, and hold on to 100 while it spills them.
    "spark.storage.unrollMemoryCheckPeriod": "1",
    "spark.serializer.objectStreamReset": "1",
    # Otherwise glibc returns each large array to the kernel, which has to clear it again for the next.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}

_NOT_DATA = re.compile(r"(?i)/((readme|licen[cs]e)(\.\w+)?|[^/]*\.md|thumbs\.db|desktop\.ini|(~\$|[._])[^/]*)$")


def table_flags() -> Flags:
    """The parameters that all jobs on tables take."""
    flags = Flags()
    flags.add_argument("--seed", type=whole(0, 2**31 - 1), default=42)
    flags.add_argument("--model")
    flags.add_argument("--inputFrom")
    flags.add_argument("--modelFrom")
    flags.add_argument("--where")
    flags.add_argument("--carry", type=names, default=[])
    flags.add_argument("--score", choices=["test", "all"], default="test")
    flags.add_argument("--format", choices=["csv", "parquet"], default="csv")
    flags.add_argument("--rename", type=renames, default={})
    flags.add_argument("--header", type=names, default=[])
    flags.add_argument("--decimal", choices=["point", "comma"])
    flags.add_argument("--totals", choices=["skip", "keep"])
    flags.add_argument("--maxSkipped", type=number(0, 1), default=0.1)
    return flags


@dataclass(frozen=True)
class Dataset:
    train: "RDD[pa.Table]"
    scored: "RDD[tuple[pa.Table, Array | None]]"
    """The rows to predict, in tables that come with which of their rows are test rows, or None for all."""
    sample: Sample
    """Of the training rows."""
    test_rows: int
    scored_rows: int
    skipped: Counter[str]

    @property
    def is_all_sampled(self) -> bool:
        return bool(self.sample.weights.sum() == self.sample.rows)

    def training(self) -> Blocks[tuple[pa.Table, Array | None]]:
        """Every training row, in tables that come with how often each of their rows occurs, or None for once."""
        if self.is_all_sampled:
            return Blocks((self.sample.table, self.sample.weights))
        return Blocks(self.train.map(lambda table: (table, None)))

    def write_metrics(self, spark: SparkSession, output: str, figures: Mapping[str, object]) -> None:
        counts = {"trainRows": self.sample.rows, "testRows": self.test_rows}
        write_metrics(spark, output, sum(counts.values()) + self.skipped.total(), self.skipped, counts | dict(figures))


class Input:
    def __init__(self, spark: SparkSession, flags: Namespace) -> None:
        self._context, self._flags = spark.sparkContext, flags
        self._table = open_table(spark, flags.input, flags.where) if is_table(flags.input) else None
        if flags.where and self._table is None:
            raise JobError(f"Parameter where needs a table, and {flags.input} is none; choose files with a glob")
        self._files = _data_files(flags.input) if self._table is None else []
        self._name = flags.input + (f" where {flags.where}" if flags.where else "")
        added = {"prediction", HELD_OUT} if flags.score == "all" else {"prediction"}
        if flags.format == "parquet" and (taken := [name for name in flags.carry if name.lower() in added]):
            raise JobError(
                f"Parameter carry: the job writes its own {taken[0]}; set rename={taken[0]}=OTHER to carry it"
            )

    def text_columns(self, wanted: Sequence[str]) -> set[str]:
        """Which of these columns hold words, not numbers, in the first rows."""
        columns = [Column(name, "carried") for name in wanted]
        if not (first := self._parse(self._files[:16], self._request(columns), lambda _: None).take(1)):
            return set()
        table = first[0].table(np.arange(len(first[0].places())) < 1000)
        found = {each.name: trimmed(table[each.key]).drop_null().to_pylist() for each in columns}
        return {name for name, texts in found.items() if 2 * sum(map(looks_numeric, texts)) < len(texts)}

    def read(self, columns: Sequence[Column]) -> Dataset:
        """When the flags name a saved model, there is nothing to train and all rows are test rows."""
        flags = self._flags
        request = self._request([*columns, *(Column(name, "carried") for name in flags.carry)])
        size = f"{len(self._files):,} file(s), {sum(file.size for file in self._files) / 1e6:,.1f} MB"
        progress(f"reading {size if self._files else self._name}")
        blocks, reports = self._cache(replace(request, typed=flags.format == "parquet"))
        count, skipped = sum(each.usable for each in reports), sum((each.skipped for each in reports), Counter[str]())
        _check(self._name, count, skipped, flags.maxSkipped)
        split = Split(flags.seed, reports if self._files else [])
        used = [column.key for column in columns]
        train = blocks.map(lambda block: block.table(~split.held_out(block.places())).select(used))

        def scored(block: Block) -> tuple[pa.Table, Array | None]:
            is_test = split.held_out(block.places())
            if flags.model or flags.score == "all":
                return block.table(np.ones_like(is_test)), None if flags.model else is_test
            return block.table(is_test), None

        sample = Sample(pa.table({}))
        if not flags.model:
            sample = combined(train.mapPartitions(partial(Sample.of, flags.seed)), Sample.merge, most=4)
            if sample.rows in (0, count):
                raise JobError(f"{self._name} has too few rows to hold out a tenth: only {count:,} can be used")
        to_score = blocks.map(scored).filter(lambda each: len(each[0]) > 0)
        tests = count - sample.rows
        return Dataset(train.filter(bool), to_score, sample, tests, count if flags.score == "all" else tests, skipped)

    def _request(self, columns: Iterable[Column]) -> Request:
        flags = self._flags
        mark = {"point": ".", "comma": ","}.get(flags.decimal)
        request = Request(tuple(columns), flags.rename, tuple(flags.header), mark, flags.totals)
        keys = Counter(request.canonical(column.key) for column in request.columns)
        if twice := next((each for each in request.columns if keys[request.canonical(each.key)] > 1), None):
            raise JobError(f"The parameters name the column {twice.name} twice")
        return request

    def _parse(self, some: Sequence[File], request: Request, tell: Tell, uncut: Sequence[int] = ()) -> "RDD[Block]":
        if self._table is not None:
            return read_table(self._name, self._table, request, tell)
        tasks = plan(some, request, task_slots(self._context), lambda each: files.read(*each), uncut)
        return read_ranges(self._context, tasks, lambda piece: piece.ranges, partial(to_blocks, request, tell))

    def _cache(self, request: Request, uncut: Sequence[int] = ()) -> tuple["RDD[Block]", list[Report]]:
        """A file that turns out to have been cut inside a quoted value is read again, by one task.

        So is an input whose files differ in the type of a carried column, which then becomes text.
        """
        told = self._context.accumulator(dict[int, Report](), _ByNumber())
        parsed = self._parse(self._files, request, told.add, uncut).persist(StorageLevel.MEMORY_AND_DISK_DESER)
        # Counting in Python would send every block back to it.
        parsed._jrdd.count()
        reports = [report for _, report in sorted(told.value.items())]
        uris = [file.uri for file in self._files] or [self._name]
        by_file = groupby(reports, lambda report: report.file)
        miscut = [file for file, some in by_file if not fit_together(uris[file], list(some))]
        is_mixed = len({report.types for report in reports if report.usable}) > 1
        if miscut or (is_mixed and request.typed):
            parsed.unpersist()
            return self._cache(replace(request, typed=request.typed and not is_mixed), [*uncut, *miscut])
        return parsed, reports


def _data_files(uri: str) -> list[File]:
    """Of a job's result, only `data/` if it has that folder, and never its metrics."""
    is_result = files.exists(f"{uri}/{RECORD}")
    found = files.list_files(f"{uri}/data" if is_result and files.exists(f"{uri}/data") else uri)
    metrics = f"{files.qualified(uri)}/metrics.json" if is_result else None
    if not (found := [file for file in found if file.size and not _NOT_DATA.search(file.uri) and file.uri != metrics]):
        left_out = "READMEs, licences and names that start with . or _"
        raise JobError(f"{uri} is empty: it holds no CSV or Parquet data ({left_out} do not count)")
    return found


class _ByNumber(AccumulatorParam[dict[int, Report]]):
    """A piece that is read twice is reported once."""

    def zero(self, value: dict[int, Report]) -> dict[int, Report]:
        return {}

    def addInPlace(self, value1: dict[int, Report], value2: dict[int, Report]) -> dict[int, Report]:
        value1.update(value2)
        return value1


def _check(name: str, usable: int, skipped: Counter[str], most_skipped: float) -> None:
    total = usable + skipped.total()
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common())
    if not total:
        raise JobError(f"{name} is empty: it has no rows")
    if not usable:
        raise JobError(f"{name}: none of the {total:,} rows can be used ({reasons})")
    if skipped.total() > most_skipped * total:
        raise JobError(
            f"{name}: {skipped.total():,} of {total:,} rows would be skipped ({reasons}), which is more than "
            f"{most_skipped * 100:g}%. Mend the rows, or raise the parameter maxSkipped"
        )
    progress(f"read {total:,} rows" + (f", skipped {skipped.total():,} ({reasons})" if skipped else ""))
