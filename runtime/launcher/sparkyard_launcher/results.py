"""An output that gains a folder per try, with `latest.json` naming the newest result."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date, datetime, timedelta, timezone
from typing import Any

from sparkyard import JobError, files

# Spark reads no file whose name starts with `_`.
RECORD = "_run.json"
FIRST_RELEASES_RECORD = "run.json"
READERS = "_readers"
STAMP = "%Y%m%dT%H%M%SZ"
FOLDER = r"\d{8}T\d{6}Z-[0-9a-f]{8}"
ABANDONED_AFTER = timedelta(days=7)
# As long as a backfill that has failed can be resumed.
HELD_FOR = timedelta(days=7)


def _stamped(offset: timedelta = timedelta()) -> str:
    """A new name that sorts by time."""
    return f"{datetime.now(timezone.utc) + offset:{STAMP}}-{secrets.token_hex(4)}"


def _record(uri: str) -> dict[str, Any] | None:
    """What a file holds, if Sparkyard wrote it."""
    with suppress(ValueError):
        found = files.read_json(uri) if files.exists(uri) else None
        if isinstance(found, dict) and {"format", "job", "finishedAt"} <= found.keys():
            return found
    return None


class Output:
    """With a `day`, the results lie in a folder of that name, where no other day's run removes them."""

    def __init__(self, root: str, keep: int, longest_run: timedelta, day: date | None = None) -> None:
        self._root = files.qualified(root)
        self._date = str(day) if day else ""
        self._results = f"{self._root}/{day}" if day else self._root
        self._keep = keep
        self._abandoned_after = max(longest_run, ABANDONED_AFTER)
        self._folder = _stamped()
        self.result = f"{self._results}/{self._folder}"
        self._refuse_foreign_latest()

    def publish(self, record: dict[str, Any], next_jobs: Iterable[str] = ()) -> None:
        """The output's own `latest.json` names the newest date, so a backfill leaves it alone."""
        self._refuse_foreign_latest()
        # The next jobs of a pipeline may start after newer results have come, so each has a lease from now on.
        for job in next_jobs:
            files.write(f"{self._results}/{READERS}/{self._folder}.{_stamped(HELD_FOR)}.{job}", b"")
        files.write_json(f"{self._results}/latest.json", {**record, "folder": self._folder})
        if self._date and (_record(f"{self._root}/latest.json") or {}).get("date", "") <= self._date:
            files.write_json(f"{self._root}/latest.json", {**record, "folder": f"{self._date}/{self._folder}"})
        try:
            self._prune()
        except Exception as error:
            print(f"progress: the result is complete, but old ones were not removed: {str(error)[:200]}", flush=True)

    def last_good(self) -> str | None:
        record = _record(f"{self._root}/latest.json")
        return f"{self._root}/{record['folder']}" if record else None

    def _refuse_foreign_latest(self) -> None:
        for uri in {f"{self._root}/latest.json", f"{self._results}/latest.json"}:
            if files.exists(uri) and not _record(uri):
                raise JobError(f"{uri} is not Sparkyard's, and would be overwritten; give the job another output")

    def _prune(self) -> None:
        """Keeps the newest results, those that a job is reading, and tries that could still be running."""
        root = self._results
        ours = (name for name in files.children(root) if re.fullmatch(rf"{FOLDER}(\.warehouse)?", name))
        others = sorted(set(ours) - {self._folder}, reverse=True)
        results = [name for name in others if _is_result(f"{root}/{name}")]
        cutoff = _stamped(-self._abandoned_after)
        expired = results[self._keep - 1 :] + [name for name in others if name not in results and name < cutoff]
        if not expired:
            return
        needed = {files.read_json(f"{root}/latest.json")["folder"]}
        for lease in files.children(f"{root}/{READERS}"):
            folder, _, until = lease.partition(".")
            if until < _stamped():
                files.delete(f"{root}/{READERS}/{lease}")
            else:
                needed.add(folder)
        for name in set(expired) - needed:
            # The record goes first, so that a folder that is half removed never passes for a result.
            for part in (f"/{RECORD}", f"/{FIRST_RELEASES_RECORD}", ""):
                files.delete(f"{root}/{name}{part}")


def _is_result(folder: str) -> bool:
    return files.exists(f"{folder}/{RECORD}") or bool(_record(f"{folder}/{FIRST_RELEASES_RECORD}"))


@contextmanager
def _lease(result: str, longest_run: timedelta) -> Iterator[None]:
    """Keeps a result from being pruned. A killed reader's lease ends at its deadline."""
    root, _, folder = result.rpartition("/")
    lease = f"{root}/{READERS}/{folder}.{_stamped(longest_run)}"
    # The role may be allowed only to read there, as in another environment's bucket.
    with suppress(Exception):
        files.write(lease, b"")
    try:
        yield
    finally:
        with suppress(Exception):
            files.delete(lease)


@contextmanager
def latest_result(job: str, output: str, longest_run: timedelta) -> Iterator[str]:
    """A job's latest result, leased. A result that is still the latest once it is leased cannot have been pruned."""

    def latest() -> str:
        if not (record := _record(f"{output}/latest.json")):
            raise JobError(f"{job} has no result under {output}")
        return files.qualified(f"{output}/{record['folder']}")

    while True:
        with _lease(result := latest(), longest_run):
            if latest() == result:
                yield result
                return


def result_of(job: str, output: str, run: str | None, longest_run: timedelta) -> AbstractContextManager[str]:
    """The result that a run of a job wrote or, with no run named, the job's latest. It is leased."""
    return _result_of_run(job, output, run, longest_run) if run else latest_result(job, output, longest_run)


@contextmanager
def _result_of_run(job: str, output: str, run: str, longest_run: timedelta) -> Iterator[str]:
    for name in sorted((name for name in files.children(output) if re.fullmatch(FOLDER, name)), reverse=True):
        if (_record(f"{output}/{name}/{RECORD}") or {}).get("application") == run:
            with _lease(result := files.qualified(f"{output}/{name}"), longest_run):
                yield result
            return
    raise JobError(f"the run {run} of {job} left no result under {output}, or its result has been deleted")


def release(read: Iterable[str], job: str) -> None:
    """Ends the leases that `publish` took for a job, now that it has its own result."""
    for root, _, folder in (result.rpartition("/") for result in read):
        with suppress(Exception):
            for lease in files.children(f"{root}/{READERS}"):
                if lease.startswith(f"{folder}.") and lease.endswith(f".{job}"):
                    files.delete(f"{root}/{READERS}/{lease}")


def named_results(values: list[str], longest_run: timedelta) -> list[AbstractContextManager[None]]:
    """A lease for each result that an input or a parameter names, or names a part of."""
    found = (re.match(rf"(\w+:/[^*?\[{{]*/{FOLDER})(/|$)", value) for value in values)
    return [_lease(match[1], longest_run) for match in found if match]


def holds_file(folder: str) -> bool:
    found = files.children(folder)
    return not all(found.values()) or any(holds_file(f"{folder}/{name}") for name in found)


def write_metrics(result: str, metrics: dict[str, Any]) -> None:
    """Merges into what the program wrote. Beside rows the file is `_metrics.json`, so that Spark reads no row in it."""
    names, plain = files.children(result), f"{result}/metrics.json"
    if metrics:
        written = files.read_json(plain) if "metrics.json" in names else {}
        files.write_json(plain, {**written, **metrics})
    has_rows = any(name in ("_SUCCESS", "_spark_metadata") or name.startswith("part-") for name in names)
    if has_rows and files.exists(plain):
        files.move(plain, f"{result}/_metrics.json")
