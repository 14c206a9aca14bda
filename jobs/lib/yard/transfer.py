"""Moves bytes between files and Python on the executors, never through the driver.

Spark's own readers deliver lines or whole files, and a task's Python cannot call the executor's JVM. So for anything
but local files, each executor starts a small JVM with Hadoop's client, which has the driver's Hadoop settings.
"""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import NamedTemporaryFile, gettempdir
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from py4j.java_gateway import GatewayParameters, JavaGateway
from pyspark import RDD, SparkContext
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
    storage = _Storage.as_on_driver()

    def run(items: Sequence[_Item]) -> Iterable[_T]:
        lighten_tasks()
        return work(items, (storage.read(*each) for item in items for each in ranges(item)))

    return context.parallelize(tasks, len(tasks)).flatMap(run)


def write_files(contents: "RDD[tuple[str, bytes]]") -> None:
    """Writes each content to its URI, whole or not at all. A task that is retried must give the same files again."""
    storage = _Storage.as_on_driver()
    contents.foreach(lambda file: storage.write(*file))


def scratch_folder() -> str:
    return os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or gettempdir()


@dataclass(frozen=True)
class _Storage:
    java_home: str
    class_path: str
    settings: bytes

    @staticmethod
    def as_on_driver() -> "_Storage":
        java = files.jvm().java
        files.hadoop_conf().writeXml(xml := java.io.ByteArrayOutputStream())
        home, class_path = map(java.lang.System.getProperty, ("java.home", "java.class.path"))
        return _Storage(home, class_path, bytes(xml.toByteArray()))

    def read(self, uri: str, start: int, length: int) -> bytes:
        if uri.startswith("file:"):
            with open(uri.removeprefix("file:"), "rb") as file:
                file.seek(start)
                content = file.read(length)
        else:
            jvm, fs, path = self._find(uri)
            # Otherwise S3A asks for the rest of the file, and drops the connection when we stop short.
            opening = fs.openFile(path).opt("fs.option.openfile.read.policy", "random")
            opening = opening.opt("fs.s3a.readahead.range", str(length)).build()
            with NamedTemporaryFile(dir=scratch_folder()) as copy, closing(opening.get()) as stream:
                stream.seek(start)
                with closing(jvm.java.io.FileOutputStream(copy.name)) as sink:
                    jvm.org.apache.commons.io.IOUtils.copyLarge(stream, sink, 0, length)
                content = copy.read()
        if len(content) < length:
            raise OSError(f"{uri} has become shorter since the job began")
        return content

    def write(self, uri: str, content: bytes) -> None:
        draft = uri if uri.startswith("s3") else f"{uri.rpartition('/')[0]}/.{uuid4()}"
        if uri.startswith("file:"):
            local = Path(draft.removeprefix("file:"))
            local.parent.mkdir(parents=True, exist_ok=True)
            local.write_bytes(content)
            local.replace(uri.removeprefix("file:"))
            return
        jvm, fs, path = self._find(draft)
        with NamedTemporaryFile(dir=scratch_folder()) as copy:
            Path(copy.name).write_bytes(content)
            with closing(jvm.java.io.FileInputStream(copy.name)) as source:
                source.transferTo(stream := fs.create(path, True))
            stream.close()
        target = jvm.org.apache.hadoop.fs.Path(uri)
        # HDFS refuses to replace the copy that an earlier attempt of the task wrote.
        if draft != uri and not fs.rename(path, target) and not (fs.isFile(target) and fs.delete(path, False)):
            raise OSError(f"cannot write {uri}")

    def _find(self, uri: str) -> tuple[Any, Any, Any]:
        gateway, conf = _hadoop_client(self)
        path = gateway.jvm.org.apache.hadoop.fs.Path(uri)
        return gateway.jvm, path.getFileSystem(conf), path


@cache
def _hadoop_client(storage: _Storage) -> tuple[Any, Any]:
    """The Python workers of an executor share a parent, and so one JVM. It ends with that parent's process group."""
    note = os.open(Path(scratch_folder(), f"hadoop-client-{os.getppid()}"), os.O_RDWR | os.O_CREAT, 0o600)
    with open(note, "rb+") as address:
        fcntl.flock(address, fcntl.LOCK_EX)
        if not (port_and_token := address.read()):
            # On YARN these variables say where this container has them; elsewhere they are where the driver has them.
            java = os.environ.get("JAVA_HOME", storage.java_home).replace("{{PWD}}", os.getcwd()) + "/bin/java"
            class_path = os.pathsep.join(filter(None, [os.environ.get("CLASSPATH"), storage.class_path]))
            options = ["-Xmx256m", "-XX:+UseSerialGC", "-Xlog:disable", "-cp", class_path]
            server = Popen([java, *options, "py4j.GatewayServer", "--enable-auth", "0"], stdin=DEVNULL, stdout=PIPE)
            assert server.stdout
            address.write(port_and_token := server.stdout.readline() + server.stdout.readline())
    port, token = port_and_token.decode().split()
    gateway = JavaGateway(gateway_parameters=GatewayParameters(port=int(port), auth_token=token))
    conf = gateway.jvm.org.apache.hadoop.conf.Configuration(False)
    conf.addResource(gateway.jvm.java.io.ByteArrayInputStream(storage.settings))
    gateway.jvm.org.apache.hadoop.security.UserGroupInformation.setConfiguration(conf)
    return gateway, conf
