"""What Comet's own S3 client needs beyond the job's settings."""

import re
from collections.abc import Iterable
from contextlib import suppress

from py4j.protocol import Py4JJavaError
from sparkyard import files

from .session import submit, submitted


def locate_buckets(values: Iterable[str]) -> None:
    """S3A follows a bucket to another region. Comet does not, so it is told where S3A found each."""
    if submitted("spark.sparkyard.engine") != "comet":
        return
    for bucket in {found[1] for value in values if (found := re.match(r"s3a?://([^/]+)", value))}:
        setting = f"spark.hadoop.fs.s3a.bucket.{bucket}.endpoint.region"
        # A bucket that cannot be reached is reported by whatever reads it.
        with suppress(Py4JJavaError):
            fs, _ = files.file_system(f"s3a://{bucket}/")
            if region := submitted(setting) or fs.getS3AInternals().getBucketMetadata().bucketRegion():
                submit(setting, region)
