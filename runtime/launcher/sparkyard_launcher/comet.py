"""Keeps Comet's own Parquet reader to what it reads as Spark's does."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from py4j.java_gateway import JavaPackage
from py4j.protocol import Py4JJavaError
from sparkyard import JobError, files, progress

from .bundle import Bundle
from .session import mentions, submit, submitted

NATIVE_READER = "spark.comet.scan.enabled"
MOST_FILES = 10_000
TAIL_BYTES = 16_384
MAY_BE_PARQUET = re.compile(r"\.(parq|pq)[^/]*$|/[^/.]*$", re.IGNORECASE)
# The keys by which Spark knows that a file's dates and timestamps are in the Julian calendar, as a footer holds them.
OLD_CALENDAR = re.compile(rb"org\.apache\.spark\.(legacy(DateTime|INT96)|version..([12]|3\.0)\.)", re.DOTALL)
# With these a program may read files that the job does not name, or choose a calendar itself.
UNSEEN_FILES = (b"s3://", b"s3a://", b"hdfs:/", b"file:/", b"rebasemode")


def prepare_comet(bundle: Bundle, values: Iterable[str]) -> None:
    """`values` are what the program is given. The URIs among them are what it may read."""
    if submitted("spark.sparkyard.engine") != "comet":
        return
    if isinstance(files.jvm().org.apache.spark.CometPlugin, JavaPackage):
        raise JobError('the image has no Comet; add its jar to the image of image.uri, or set the engine to "jvm"')
    uris = {found[0] for value in values if (found := re.search(r"\b(s3a?|hdfs|viewfs|file):/.*", value))}
    for bucket in {found[1] for uri in uris if (found := re.match(r"s3a?://([^/]+)", uri))}:
        _locate(bucket)
    if not submitted(NATIVE_READER) and (doubt := _doubt(bundle, uris)):
        progress(f"Spark's reader feeds Comet, whose own would shift dates of old Parquet files: {doubt}")
        submit(NATIVE_READER, "false")
        submit("spark.comet.convert.parquet.enabled", "true")


def _locate(bucket: str) -> None:
    """S3A follows a bucket to another region. Comet does not, so it is told where S3A found it."""
    setting = f"spark.hadoop.fs.s3a.bucket.{bucket}.endpoint.region"
    # A bucket that cannot be reached is reported by whatever reads it.
    with suppress(Py4JJavaError):
        fs, _ = files.file_system(f"s3a://{bucket}/")
        if region := submitted(setting) or fs.getS3AInternals().getBucketMetadata().bucketRegion():
            submit(setting, region)


def _doubt(bundle: Bundle, uris: Iterable[str]) -> str | None:
    """Why the job may read Parquet in the old calendar, if it may."""
    if "RebaseMode" in files.jvm().org.apache.spark.SparkConf().toDebugString():
        return "the job sets a rebase mode"
    if word := next((word for word in UNSEEN_FILES if mentions(bundle, word)), None):
        return f"the program mentions {word.decode()}"
    found: set[files.File] = set()
    for uri in uris:
        with suppress(JobError, Py4JJavaError):
            found.update(file for file in files.list_files(uri) if MAY_BE_PARQUET.search(file.uri))
    if len(found) > MOST_FILES:
        return f"{len(found)} files are too many to check"
    with ThreadPoolExecutor(32) as pool:
        return next(filter(None, pool.map(_doubt_about, sorted(found))), None)


def _doubt_about(file: files.File) -> str | None:
    try:
        tail = files.read(file.uri, max(0, file.size - TAIL_BYTES))
        if not tail.endswith(b"PAR1"):
            return None
        length = int.from_bytes(tail[-8:-4], "little") + 8
        footer = tail[-length:] if length <= len(tail) else files.read(file.uri, file.size - length)
    except Py4JJavaError:
        return f"{file.uri} could not be checked"
    return f"{file.uri} is one" if OLD_CALENDAR.search(footer) else None
