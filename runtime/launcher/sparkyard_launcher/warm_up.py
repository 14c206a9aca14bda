"""Loads, while a driver's pod waits for other things, the classes that it would otherwise load one after the other."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sparkyard import files


def kubernetes_steps(jvm: Any) -> Iterator[Any]:
    json = jvm.io.fabric8.kubernetes.client.utils.KubernetesSerialization()
    yield json.asJson(json.unmarshal('{"apiVersion": "v1", "kind": "Pod", "metadata": {}, "spec": {}}'))


def sql_steps(jvm: Any) -> Iterator[Any]:
    sql = jvm.org.apache.spark.sql
    yield sql.internal.SQLConf.get()
    yield sql.catalyst.analysis.FunctionRegistry.builtin()
    yield getattr(getattr(sql.catalyst, "ScalaReflection$"), "MODULE$").mirror()
    yield sql.execution.SparkSqlParser().parsePlan("SELECT a, sum(b) FROM t WHERE c > 1 GROUP BY a")
    yield sql.catalyst.expressions.UnsafeProjection.create(sql.types.StructType.fromDDL("a long"))


def load_kubernetes_client() -> None:
    """Spark needs it to ask for executors, and it shares nothing with the rest of Spark's start."""
    threading.Thread(target=_take, args=(kubernetes_steps(files.jvm()), threading.Event()), daemon=True).start()


@contextmanager
def loading_sql() -> Iterator[None]:
    """For while a context starts. Two threads that initialise Spark SQL can deadlock, so this ends with that start."""
    # The thread cannot ask for the JVM itself: that takes a lock, which PySpark holds while a context starts.
    jvm, started = files.jvm(), threading.Event()

    def once_executors_are_asked_for() -> Iterator[Any]:
        while not ((env := jvm.org.apache.spark.SparkEnv.get()) and env.blockManager().blockManagerId()):
            yield started.wait(0.2)
        yield from sql_steps(jvm)

    thread = threading.Thread(target=_take, args=(once_executors_are_asked_for(), started), daemon=True)
    thread.start()
    try:
        yield
    finally:
        started.set()
        thread.join()


def _take(steps: Iterator[Any], stop: threading.Event) -> None:
    # Whatever is not loaded here is loaded when it is needed.
    with suppress(Exception):
        for _ in steps:
            if stop.is_set():
                return
