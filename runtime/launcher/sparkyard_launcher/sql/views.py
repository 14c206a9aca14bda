"""The rows of a file, folder, glob or result, in the format that its files have."""

import json
import re
from contextlib import closing, suppress

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from sparkyard import JobError, files

HEAD_BYTES = 128 * 1024
RECORDS = ("_run.json", "run.json")
EXTENSIONS = {
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("csv", "tsv", "psv", "tab"), "csv"),
    "orc": "orc",
}
COMPRESSED = r"\.(gz|bz2|zst|snappy|lz4|deflate)$"
TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def read(spark: SparkSession, uri: str) -> DataFrame:
    uri, is_result = _rows_of(files.qualified(uri))
    left_out = [f"{uri}/run.json", f"{uri}/metrics.json"] if is_result else []
    listed = files.list_files(uri)
    is_glob = not files.exists(uri)
    root = re.split(r"/[^/]*[*?\[{]", uri)[0] if is_glob else uri
    # A glob also matches the hidden files that a folder's listing leaves out.
    visible = [file for file in listed if not re.search(r"/[._]", file.uri[len(root) :])]
    found = [file.uri for file in visible if file.size and file.uri not in left_out]
    if not found:
        raise JobError(f"{uri} holds no file with rows")
    kind = _format_of(found)

    def reader() -> DataFrameReader:
        options = {"__globPaths__": "false", "ignoreInvalidPartitionPaths": "true"}
        return spark.read.options(**options, **({} if found == [uri] else {"basePath": root}))

    # Spark lists a folder far faster than it looks at each file, but passes over folders that are not partitions.
    is_plain = all("=" in folder for file in found for folder in file[len(root) + 1 :].split("/")[:-1])
    paths = [uri] if is_plain and not is_glob and len(found) == len(listed) else found
    if kind == "csv":
        # It needs PyArrow, which an image of the user's own may lack.
        from .csv_files import read_csv

        return read_csv(reader, found, is_result)
    if kind == "json":
        # Read as one document, a file of many would silently give only its first. The other way round is an error.
        multi_line = _is_one_document(found[0])
        if multi_line and (other := next((file for file in found if _is_one_document(file) is False), None)):
            raise JobError(f"{found[0]} is one JSON document, and {other} has one on each line; make them alike")
        return reader().json(paths, mode="FAILFAST", multiLine=bool(multi_line))
    return reader().option("mergeSchema", "true").format(kind).load(paths)


def head_of(uri: str) -> bytes:
    """The start of a file's content, also if it is compressed."""
    fs, path = files.file_system(uri)
    hadoop = files.jvm().org.apache.hadoop
    if not re.search(COMPRESSED, uri):
        return files.read(uri, 0, HEAD_BYTES)
    codec = hadoop.io.compress.CompressionCodecFactory(files.hadoop_conf()).getCodec(path)
    with closing(codec.createInputStream(fs.open(path))) as stream:
        return bytes(stream.readNBytes(HEAD_BYTES))


def _rows_of(uri: str) -> tuple[str, bool]:
    """For a job's output, its latest result, and for a result, its `data/`; and whether it is either."""
    if uri.endswith("/latest.json"):
        output = uri.rpartition("/")[0]
        if not files.exists(uri):
            raise JobError(f"there is no result under {output}")
        if folder := _record(uri).get("folder"):
            return _rows_of(f"{output}/{folder}")
    entries = files.children(uri)
    for name in TABLE_LOGS.keys() & entries.keys():
        raise JobError(f"{uri} is a {TABLE_LOGS[name]} table, whose files also hold rows that were deleted")
    if "latest.json" in entries and not uri.endswith("/latest.json") and _record(f"{uri}/latest.json"):
        return _rows_of(f"{uri}/latest.json")
    if not any(name in entries and _record(f"{uri}/{name}") for name in RECORDS):
        return uri, False
    return f"{uri}/data" if entries.get("data") else uri, True


def _record(uri: str) -> dict[str, str]:
    with suppress(ValueError):
        if isinstance(found := json.loads(head_of(uri)), dict) and {"format", "job"} <= found.keys():
            return found
    return {}


def _format_of(uris: list[str]) -> str:
    """By the names' endings or, as for the files that Athena and Firehose write, by the first one's content."""
    kinds: dict[str, str] = {}
    by_content: dict[str, str] = {}
    for uri in uris:
        ending = "".join(re.findall(r"\.([a-z]\w*)$", re.sub(COMPRESSED, "", uri.lower())))
        if ending not in EXTENSIONS and ending not in by_content:
            by_content[ending] = _format_in(head_of(uri)) if ending in ("", "txt", "dat") or len(uris) == 1 else ending
        kinds.setdefault(EXTENSIONS.get(ending) or by_content[ending], uri)
    if len(kinds) > 1:
        one, other, *_ = kinds.values()
        raise JobError(
            f"{one} and {other} are of different kinds; name only the data, with a glob such as FOLDER/*.csv"
        )
    [(kind, uri)] = kinds.items()
    if kind not in EXTENSIONS.values():
        raise JobError(f"{uri} is not Parquet, CSV, JSON or ORC")
    return kind


def _format_in(head: bytes) -> str:
    starts = {rb"PAR1": "parquet", rb"ORC[^ -~]": "orc", rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "json"}
    return next((kind for start, kind in starts.items() if re.match(start, head)), "csv")


def _is_one_document(uri: str) -> bool | None:
    """As opposed to one record on each line. A file of one line is both."""
    text = head_of(uri).decode("utf-8-sig", "replace").strip()
    try:
        _, end = json.JSONDecoder().raw_decode(text)
    except ValueError:
        return "\n" in text or None
    if "\n" in text[:end] and text[end:]:
        raise JobError(f"{uri} holds several JSON documents of several lines; put each on one line, or all in a list")
    return "\n" in text[:end] if "\n" in text else None
