"""Moves bytes between files and Python on the executors, never through the driver.

Spark's own readers deliver lines or whole files, and a task's Python cannot call the executor's JVM. So for anything
but local files, a few lines of Java run in that JVM, before and after Python, with Hadoop's client and credentials.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4
from zipfile import ZipFile

from pyspark import RDD, SparkContext, SparkFiles
from pyspark.serializers import NoOpSerializer
from sparkyard import files

from yard.run import lighten_tasks

_Item = TypeVar("_Item")
_T = TypeVar("_T")


class Range(NamedTuple):
    uri: str
    start: int
    length: int


def read_ranges(
    context: SparkContext,
    tasks: Sequence[Sequence[_Item]],
    ranges: Callable[[_Item], Iterable[Range]],
    work: Callable[[Sequence[_Item], Iterator[bytes]], Iterable[_T]],
) -> "RDD[_T]":
    """One partition for each task, in which `work` gets the task's items and the content of their ranges, in order."""

    def run(items: Sequence[_Item], contents: Iterable[bytes]) -> Iterable[_T]:
        lighten_tasks()
        return work(items, iter(contents))

    def wanted(items: Sequence[_Item]) -> Iterator[Range]:
        return chain.from_iterable(map(ranges, items))

    if all(each.uri.startswith("file:") for items in tasks for each in wanted(items)):
        return context.parallelize(tasks, len(tasks)).flatMap(lambda items: run(items, map(_read, wanted(items))))
    lists = ["\0".join(str(field) for each in wanted(items) for field in each) for items in tasks]
    fetched = context._jsc.parallelize(lists, len(lists)).flatMap(_in_java(context, "ReadRanges"))
    contents: RDD[bytes] = RDD(fetched, context, NoOpSerializer())
    return contents.mapPartitionsWithIndex(lambda task, each: run(tasks[task], each))


def write_files(contents: "RDD[tuple[str, bytes]]", folder: str) -> None:
    """Writes each content to its URI in `folder`, whole or not at all. A retried task must give the same files."""
    if folder.startswith("file:"):
        contents.foreach(lambda file: _write(*file))
        return
    frames: Any = contents.flatMap(lambda file: (file[0].encode(), file[1]))
    frames._bypass_serializer = True
    frames._jrdd.foreachPartition(_in_java(contents.context, "WriteFiles"))


def scratch_folder() -> str:
    return os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or gettempdir()


def _read(wanted: Range) -> bytes:
    with open(wanted.uri.removeprefix("file:"), "rb") as file:
        file.seek(wanted.start)
        content = file.read(wanted.length)
    if len(content) < wanted.length:
        raise OSError(f"{wanted.uri} has become shorter since the job began")
    return content


def _write(uri: str, content: bytes) -> None:
    target = Path(uri.removeprefix("file:"))
    target.parent.mkdir(parents=True, exist_ok=True)
    (draft := target.with_name(f".{uuid4()}")).write_bytes(content)
    draft.replace(target)


def _in_java(context: SparkContext, name: str) -> Any:
    settings = files.jvm().org.apache.spark.util.SerializableConfiguration(files.hadoop_conf())
    return _classes(context).loadClass(name).newInstance().using(context._jsc.broadcast(settings))


@cache
def _classes(context: SparkContext) -> Any:
    """Janino, the compiler that comes with Spark, spares us a jar to build and ship."""
    compiler = files.jvm().org.codehaus.janino.SimpleCompiler()
    compiler.cook(Path(__file__).with_name("Transfer.java").read_text())
    jar = Path(SparkFiles.getRootDirectory(), "classes", "sparkyard-transfer.jar")
    jar.parent.mkdir()
    with ZipFile(jar, "w") as archive:
        for name, code in compiler.getBytecodes().items():
            archive.writestr(f"{name}.class", bytes(code))
    context._jsc.addJar(jar.as_uri())
    return compiler.getClassLoader()
