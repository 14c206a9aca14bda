"""The snapshots of a job's tables. They are asked of Iceberg itself, since only the program may start Spark."""

from functools import cache
from typing import Any

from py4j.java_gateway import JavaPackage
from py4j.protocol import Py4JJavaError
from sparkyard import JobError, files


def snapshots(tables: dict[str, str], writes: list[str], *, of_outputs: bool) -> dict[str, str | None]:
    """The current snapshot of each input table, or of each output table, by the table's name in its catalog.

    `tables` has the table of each input or output, and `writes` names the outputs.
    """
    written = [table for name, table in tables.items() if name in writes]
    found: dict[str, str | None] = {}
    for name, table in tables.items():
        if (name in writes) != of_outputs:
            continue
        loaded = _load(table)
        if loaded is None and table not in written:
            raise JobError(f"input {name}: the table {_plain(table)} does not exist; first run the job that writes it")
        snapshot = loaded and loaded.currentSnapshot()
        found[_plain(table)] = str(snapshot.snapshotId()) if snapshot else None
    return found


def _load(table: str) -> Any:
    catalog, _, name = table.partition(".")
    try:
        return _catalog(catalog).loadTable(files.jvm().org.apache.iceberg.catalog.TableIdentifier.parse(name))
    except Py4JJavaError as error:
        if error.java_exception.getClass().getSimpleName() == "NoSuchTableException":
            return None
        raise JobError(f"the table {name} cannot be opened: {error.java_exception.getMessage()}") from None


def _plain(table: str) -> str:
    return table.partition(".")[2]


@cache
def _catalog(name: str) -> Any:
    jvm = files.jvm()
    catalogs = jvm.org.apache.iceberg.CatalogUtil
    if isinstance(catalogs, JavaPackage):
        raise JobError("the job has tables, but its image has no Iceberg; build it from a config that has the job")
    conf = jvm.org.apache.spark.SparkConf()
    settings = {pair._1(): pair._2() for pair in conf.getAllWithPrefix(f"spark.sql.catalog.{name}.")}
    hadoop = jvm.org.apache.spark.deploy.SparkHadoopUtil.get().newConfiguration(conf)
    return catalogs.buildIcebergCatalog(name, settings, hadoop)
