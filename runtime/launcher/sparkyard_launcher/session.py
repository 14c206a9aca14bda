"""Makes the program's Spark sessions those of the job: its bundle on executors, its sizes, its warehouse."""

import itertools
import threading
import time
from contextlib import nullcontext, suppress
from typing import Any
from zipfile import ZipFile

from pyspark import SparkContext
from pyspark.logger import PySparkLogger
from sparkyard import files, progress

from .bundle import Bundle
from .measuring import mark_lines
from .warm_up import load_kubernetes_client, loading_sql

SIZES = ("cores", "memory", "memoryOverhead")
SCALING = ("enabled", "minExecutors", "maxExecutors", "initialExecutors")
# What the submission decides, and where a job sets it. The plan has counted on these.
SUBMITTED = {
    **{f"spark.{name}": "the submission chooses it" for name in ("master", "submit.deployMode")},
    **{f"spark.driver.{name}": "set the job's driver" for name in SIZES},
    **{f"spark.executor.{name}": "set the job's executors" for name in (*SIZES, "instances")},
    **{f"spark.dynamicAllocation.{name}": "set the job's executors" for name in SCALING},
    "spark.jars.packages": "list jars in the config's image.jars",
}
# These name a context's event log and its executors' pods, which a second context must not reuse.
UNIQUE = ("spark.app.id", "spark.test.appId", "spark.kubernetes.executor.podNamePrefix")

_stop_context = SparkContext.stop


def submitted(setting: str) -> str:
    return files.jvm().java.lang.System.getProperty(setting) or ""


def submit(setting: str, value: str) -> None:
    """Sets what every SparkConf starts from."""
    files.jvm().java.lang.System.setProperty(setting, value)


def prepare(bundle: Bundle, warehouse: str, *, is_python: bool) -> None:
    if submitted("spark.master").startswith("k8s:"):
        load_kubernetes_client()
    shipped = bundle.link_files()
    if is_python:
        # An archive, unlike a zip on the import path, is a folder on executors as it is here.
        shipped["spark.archives"].append(f"{bundle.root.as_uri()}.zip#{bundle.root.name}")
    else:
        shipped["spark.jars"] = [bundle.program.as_uri()]
    for setting, uris in shipped.items():
        submit(setting, _joined(submitted(setting), uris))
    defaults = {"spark.sql.warehouse.dir": warehouse}
    # Spark's committer for S3 refuses dynamic overwrite, and is chosen before the program says how it will write.
    if submitted("spark.sql.sources.partitionOverwriteMode") or mentions(bundle, b"partitionoverwritemode"):
        defaults["spark.hadoop.fs.s3a.committer.magic.enabled"] = "false"
    for setting, value in defaults.items():
        submit(setting, submitted(setting) or value)
    if is_python:
        _adapt_pyspark(bundle, shipped)
        mark_lines(lambda path: (bundle.users_file(path) or [None])[0])
    else:
        threading.Thread(target=tell_of_own_master, daemon=True).start()


def mentions(bundle: Bundle, word: bytes) -> bool:
    """Whether the user's Python or SQL, or a class of their jar, holds a lower-case word in any letter case."""
    if bundle.program.suffix != ".jar":
        sources = [file for kind in ("py", "sql") for file in bundle.root.glob(f"project/**/*.{kind}")]
        return any(word in file.read_bytes().lower() for file in sources)
    with ZipFile(bundle.program) as jar:
        return any(word in jar.read(name).lower() for name in jar.namelist() if not name.startswith("org/apache/"))


def _joined(listed: str, more: list[str]) -> str:
    return ",".join(dict.fromkeys(filter(None, [*listed.split(","), *more])))


def _adapt_pyspark(bundle: Bundle, shipped: dict[str, list[str]]) -> None:
    start, contexts = SparkContext._initialize_context, itertools.count(1)
    initialize = SparkContext._do_init

    def start_as_submitted(context: SparkContext, conf: Any) -> Any:
        _undo_submission_settings(conf)
        context.master = conf.get("spark.master")
        for setting, uris in shipped.items():
            conf.set(setting, _joined(conf.get(setting, ""), uris))
        if (number := next(contexts)) > 1:
            for setting in filter(submitted, UNIQUE):
                conf.set(setting, f"{submitted(setting)}-{number}")
        with loading_sql() if number == 1 and context.master.startswith("k8s:") else nullcontext():
            return start(context, conf)

    def initialize_with_bundle(context: Any, *arguments: Any, **named: Any) -> None:
        initialize(context, *arguments, **named)
        # A worker puts each before those that came earlier.
        context._python_includes += [f"{bundle.root.name}/{folder}" for folder in reversed(bundle.import_path)]

    adapted: Any = SparkContext
    adapted._initialize_context, adapted._do_init = start_as_submitted, initialize_with_bundle
    if submitted("spark.master") == "yarn":
        # An application on YARN can start only one context, so a later session gets the first one's.
        adapted.stop = lambda context: None
    # These print each error a second time, as JSON with the JVM's whole stack.
    for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True


def _undo_submission_settings(conf: Any) -> None:
    for setting, remedy in SUBMITTED.items():
        wanted, given = submitted(setting), conf.get(setting, "")
        if given and given != wanted:
            progress(f"the program sets {setting} to {given}, which is ignored; {remedy}")
        if wanted:
            conf.set(setting, wanted)
        else:
            conf.remove(setting)


def _active_context() -> Any:
    """Scala's `SparkContext.getActive`, which has no static form."""
    return getattr(getattr(files.jvm().org.apache.spark, "SparkContext$"), "MODULE$").getActive()


def tell_of_own_master() -> None:
    """Nothing can come between a jar and its context, so a master that it sets can only be pointed out."""
    with suppress(Exception):
        while not (active := _active_context()).isDefined():
            time.sleep(1)
        if (master := active.get().master()) != submitted("spark.master"):
            progress(f"the jar sets its master to {master}, so the job's executors are not used; remove that call")


def application_id() -> str | None:
    """Known while Spark runs, and afterwards on Kubernetes and YARN."""
    active = _active_context()
    return str(active.get().applicationId()) if active.isDefined() else submitted("spark.app.id") or None


def stop() -> None:
    """Closes the event log and releases the executors, which a program need not do."""
    if SparkContext._active_spark_context:
        _stop_context(SparkContext._active_spark_context)
    elif (active := _active_context()).isDefined():
        active.get().stop()
