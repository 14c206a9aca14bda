"""What `sparkyard run` asks of Hadoop besides the job itself.

Each line of standard input is a request, `[function, ...arguments]`, and gets a line on descriptor 3 as its answer.
"""

import json
import secrets
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext
from sparkyard import JobError, files

UNUSED_DAYS = 30


def start(settings: dict[str, str]) -> None:
    SparkContext._ensure_initialized(conf=SparkConf().setAll(list(settings.items())))


def uploads_folder() -> str:
    """The user's private folder on the cluster, rid of what no run has used for long."""
    jvm = files.jvm()
    hadoop = jvm.org.apache.hadoop
    home = hadoop.fs.FileSystem.get(files.hadoop_conf()).getHomeDirectory()
    staging = jvm.java.lang.System.getProperty("spark.yarn.stagingDir")
    if not staging and home.toUri().getScheme() == "file":
        raise JobError("core-site.xml in HADOOP_CONF_DIR names no shared file system in fs.defaultFS")
    root = files.qualified(f"{staging}/{home.getName()}/.sparkyard" if staging else f"{home.toString()}/.sparkyard")
    fs, path = files.file_system(root)
    fs.mkdirs(path)
    fs.setPermission(path, hadoop.fs.permission.FsPermission("700"))
    for status in fs.listStatus(path):
        if status.getModificationTime() / 1000 < time.time() - UNUSED_DAYS * 86400:
            fs.delete(status.getPath(), True)
    return root


def upload(title: str, source: str, names: list[str], folder: str) -> None:
    """Copies local files unless the folder exists. It appears whole or not at all."""
    if not files.exists(folder):
        print(f"Uploading {title}", flush=True)
        draft = f"{folder.rpartition('/')[0]}/_unfinished-{secrets.token_hex(8)}"
        try:
            for name in names:
                files.copy(f"file:{source}/{name}", f"{draft}/{name}")
            # Another run may upload the same meanwhile. At worst the draft lands inside it, hidden by its `_`.
            if not files.exists(folder):
                files.move(draft, folder)
        finally:
            files.delete(draft)
    # The folder's time marks its last use. A file's must stay, since nodes know their cached copy by it.
    fs, path = files.file_system(folder)
    fs.setTimes(path, int(time.time() * 1000), -1)


def kill(application: str) -> None:
    yarn = files.jvm().org.apache.hadoop.yarn
    client = yarn.client.api.YarnClient.createYarnClient()
    client.init(yarn.conf.YarnConfiguration(files.hadoop_conf()))
    client.start()
    try:
        client.killApplication(yarn.api.records.ApplicationId.fromString(application))
    except Py4JJavaError as error:
        # An application has its id a moment before YARN has the application.
        if error.java_exception.getClass().getSimpleName() != "ApplicationNotFoundException":
            raise


def read_text(uri: str) -> str | None:
    return files.read(uri).decode(errors="replace") if files.exists(uri) else None


def kind(uri: str) -> str | None:
    fs, path = files.file_system(uri)
    return ("file" if fs.isFile(path) else "folder") if fs.exists(path) else None


FUNCTIONS: list[Callable[..., Any]] = [
    *(start, uploads_folder, upload, kill, read_text, kind),
    *(files.qualified, files.matches, files.children, files.write, files.move, files.delete),
]


def main() -> None:
    functions = {function.__name__: function for function in FUNCTIONS}
    with open(3, "w") as answers:
        for line in sys.stdin.buffer:
            name, *arguments = json.loads(line)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                answer = {"result": functions[name](*arguments)}
            except JobError as error:
                answer = {"error": str(error)}
            except Py4JJavaError as error:
                answer = {"error": error.java_exception.toString().splitlines()[0]}
            # Ctrl-C during the job is for spark-submit, and this process is needed to tidy up after it.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
