"""`sparkyard sql`: a Spark driver on this machine that prints what queries return. Its argument is a JSON file."""

import json
import logging
import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession
from sparkyard import JobError
from sparkyard_launcher.sql.console import Console
from sparkyard_launcher.sql.runner import Names


def start(conf: dict[str, str], log: str | None) -> SparkSession:
    """The JVM inherits standard error, so its log is kept off the terminal by what that is when it starts."""
    terminal = os.dup(2)
    if log:
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 2)
    try:
        return SparkSession.builder.config(map=dict(conf)).getOrCreate()
    except Exception as error:
        raise JobError(f"Spark did not start: {error}\n{Path(log).read_text()[-2000:] if log else ''}") from None
    finally:
        os.dup2(terminal, 2)


def prompt(spark: SparkSession, console: Console) -> None:
    import readline  # noqa: F401  It gives `input` line editing and a history.

    print("End each statement with ; and leave with Ctrl-D.", file=sys.stderr)
    text = ""
    while True:
        try:
            text += input("...> " if text else "sql> ") + "\n"
            if re.fullmatch(r"\s*(exit|quit|\\q)\s*;?\s*", text, re.IGNORECASE):
                return
            if console.is_complete(text):
                text, whole = "", text
                console.run(whole)
        except JobError as error:
            print(f"error: {error}", file=sys.stderr)
        except KeyboardInterrupt:
            spark.sparkContext.cancelAllJobs()
            text = ""
            print(file=sys.stderr)
        except EOFError:
            return print(file=sys.stderr)


def main(request: dict[str, Any]) -> int:
    try:
        spark = start(request["conf"], request.get("log"))
        # PySpark's own handler calls the JVM, on the connection that it has just interrupted.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # Py4J would log a trace for each Ctrl-C.
        logging.disable()
        console = Console(spark, Names(inputs=request["results"]), request["tables"], request["format"])
        if "query" in request:
            console.run(request["query"])
        elif sys.stdin.isatty():
            prompt(spark, console)
        else:
            console.run(sys.stdin.buffer.read().decode("utf-8-sig"))
    except JobError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        pass  # The reader, such as `head`, has all that it wants.
    return 0


if __name__ == "__main__":
    status = main(json.loads(Path(sys.argv[1]).read_bytes()))
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    # All that the JVM has written goes with the command's folder, and an orderly end would wait for running tasks.
    gateway: Any = SparkContext._gateway
    if gateway:
        gateway.proc.kill()
        gateway.proc.wait()
    os._exit(status)
