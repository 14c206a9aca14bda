"""Records the S3 and Glue requests that jobs make, so that they can be checked against the IAM policy."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from werkzeug.wrappers import Request


def signing_scope(request: Request) -> tuple[str, str]:
    """The access key and the service that a request was signed for."""
    found = re.search(r"Credential=([^/]+)/\d+/[^/]+/([^/]+)/", request.headers.get("Authorization", ""))
    return (found[1], found[2]) if found else ("", "")


def _body(request: Request) -> bytes:
    """Leaves it there for moto to read."""
    body: bytes = request.get_data()
    request.environ["wsgi.input"] = io.BytesIO(body)
    return body


class S3Log:
    def __init__(self, file: Path) -> None:
        self._file = file

    def record(self, request: Request) -> None:
        bucket, _, key = request.path.lstrip("/").partition("/")
        deleted = []
        if "delete" in request.args:
            deleted = [element.text for element in ElementTree.fromstring(_body(request)).findall(".//{*}Key")]
        entry = {
            "method": request.method,
            "bucket": bucket,
            "key": key,
            "query": request.args.to_dict(),
            "copySource": unquote(request.headers.get("x-amz-copy-source", "")).lstrip("/"),
            "deleted": deleted,
        }
        self._append(entry)

    def record_glue(self, request: Request) -> None:
        asked = json.loads(_body(request))
        is_of_table = "DatabaseName" in asked
        self._append(
            {
                "glue": request.headers["X-Amz-Target"].rpartition(".")[2],
                "database": asked["DatabaseName"] if is_of_table else asked.get("Name"),
                "table": asked.get("TableInput", asked).get("Name") if is_of_table else None,
            }
        )

    def _append(self, entry: Mapping[str, object]) -> None:
        with self._file.open("a") as log:
            log.write(json.dumps(entry) + "\n")
