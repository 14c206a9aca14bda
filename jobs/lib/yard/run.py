"""What every job does first and last: flags, the Spark session and metrics.json."""

import argparse
import gc
import math
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NoReturn, TypeVar
from zipimport import zipimporter

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession
from sparkyard import JobError, files

RECORD = "_run.json"
"""The file that marks a folder as a job's result."""

_STARTED = time.monotonic()
_Number = TypeVar("_Number", int, float)


class Flags(argparse.ArgumentParser):
    """An argument parser that already has `--input` and `--output`, and whose complaints are JobErrors."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        self.add_argument("--input")
        self.add_argument("--output", required=True)

    def parse(self, argv: Sequence[str] | None = None) -> argparse.Namespace:
        """A parameter `inputFrom` or `modelFrom` names the job in `after` whose result is the input or the model."""
        words, earlier = _without_results(sys.argv[1:] if argv is None else argv)
        flags, unknown = self.parse_known_args(words)
        if unknown:
            known = ", ".join(sorted(vars(flags).keys() - {"input", "output"}))
            raise JobError(f"There is no parameter {unknown[0].lstrip('-').split('=')[0]}; this job takes {known}")
        for name, remedy in (("input", "set the job's inputs to {}"), ("model", "give only one of them")):
            if not (job := getattr(flags, f"{name}From", None)):
                continue
            if job not in earlier:
                raise JobError(f"Parameter {name}From: there is no result of {job}; list that job in after")
            if getattr(flags, name):
                raise JobError(f"Parameter {name}From: the job also has the {name} {getattr(flags, name)}; {remedy}")
            setattr(flags, name, earlier[job])
        if not flags.input:
            raise JobError("The job has no input; give it one named input")
        return flags

    def error(self, message: str) -> NoReturn:
        raise JobError(message.replace("argument --", "Parameter ", 1))


def _without_results(argv: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Sets aside the flags that hold the results of the jobs in `after`, one of which may well be named `features`."""
    words, results = list(argv), {}
    for at in reversed(range(len(words) - 1)):
        flag, value = argv[at : at + 2]
        is_other = re.fullmatch(r"--(?!(input|output|model)$)[a-z][a-z\d-]*", flag)
        if is_other and re.match(r"\w+:/", value) and files.exists(f"{value}/{RECORD}"):
            results[flag[2:]] = value
            del words[at : at + 2]
    return words, results


def whole(least: int, most: float = math.inf) -> Callable[[str], int]:
    """A flag's type: a whole number within bounds."""
    return _bounded(int, "a whole number", least, most)


def number(least: float, most: float) -> Callable[[str], float]:
    """A flag's type: a number within bounds."""
    return _bounded(float, "a number", least, most)


def boolean(text: str) -> bool:
    """A flag's type: `true` or `false`."""
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() == "true"


def names(text: str) -> list[str]:
    """A flag's type: a list, joined with commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def _bounded(kind: Callable[[str], _Number], noun: str, least: float, most: float) -> Callable[[str], _Number]:
    def convert(text: str) -> _Number:
        try:
            if least <= kind(text) <= most:
                return kind(text)
        except ValueError:
            pass
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise argparse.ArgumentTypeError(f"{text!r} is not {noun} {bounds}")

    return convert


def session(defaults: Mapping[str, str] | None = None) -> SparkSession:
    """The Spark session, with `defaults` for whatever the job's `sparkConf` leaves unset."""
    SparkContext._ensure_initialized()
    submitted = SparkConf()
    unset: dict[str, Any] = {key: value for key, value in (defaults or {}).items() if not submitted.contains(key)}
    return SparkSession.builder.config(map=unset).getOrCreate()


@cache
def lighten_tasks() -> None:
    """Spares a Python worker two chores that take longer than a short task."""
    # Spark walks all of Python's objects after each task, the modules included.
    gc.freeze()
    # Before each task it has Python read the index of every zip and jar on its path again. Ours never change.
    zipimporter.invalidate_caches = lambda self: None  # type: ignore[method-assign]


def task_slots(context: SparkContext) -> int:
    """How many tasks can run at once, counting executors that have yet to start."""

    def setting(name: str) -> int:
        return int(context.getConf().get(f"spark.{name}") or 1)

    executors = max(setting("executor.instances"), setting("dynamicAllocation.maxExecutors"))
    planned = 0 if str(context.master).startswith("local") else executors * setting("executor.cores")
    return max(1, max(context.defaultParallelism, planned) // setting("task.cpus"))


def write_metrics(
    spark: SparkSession, output: str, rows_read: int, skipped: Mapping[str, int], figures: Mapping[str, object]
) -> None:
    """Writes the result's metrics.json. `rows_read` includes the rows skipped, which `skipped` counts by reason."""
    metrics = {
        "rowsRead": rows_read,
        "rowsSkipped": sum(skipped.values()),
        "skipped": dict(sorted(skipped.items())),
        **figures,
        "seconds": round(time.monotonic() - _STARTED, 2),
    }
    files.write_json(f"{output}/metrics.json", metrics)
