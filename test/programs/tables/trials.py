"""Writes a table and a folder in every usual way, and reports what a reader sees each time."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sparkyard
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

parser = argparse.ArgumentParser()
for name in ("days", "saved", "shared", "export", "output"):
    parser.add_argument(f"--{name}")
args = parser.parse_args()
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()
seen = {}


def day(name, *numbers):
    return spark.range(0, 1, 1, 1).select(F.explode(F.lit(list(numbers))).alias("n"), F.lit(name).alias("day"))


def rows(frame):
    return sorted(f"{row.day}{row.n}" for row in frame.collect())


day("mon", 1, 2).writeTo(args.days).partitionedBy("day").create()
for _ in range(2):
    day("tue", 3).writeTo(args.days).overwrite(F.col("day") == "tue")
    day("wed", 4).writeTo(args.days).overwritePartitions()
    spark.sql(f"""merge into {args.days} old using (select 5 n, 'thu' day) new on old.n = new.n
        when not matched then insert *""")
for mode in ("overwrite", "append", "overwrite"):
    day("mon", 1).write.mode(mode).saveAsTable(args.saved)
seen["saved"] = rows(spark.table(args.saved))


def append(writer):
    """A session of its own has a catalog of its own, as another job would."""
    session = spark.newSession()
    for n in range(8):
        session.sql(f"insert into {args.shared} values ('{writer}', {n})")


spark.sql(f"create table {args.shared} (day string, n int) tblproperties ('commit.retry.num-retries' = 20)")
with ThreadPoolExecutor() as pool:
    list(pool.map(append, "ab"))


def exported():
    return rows(spark.read.schema("n int, day string").csv(args.export))


def overwrite(frame):
    frame.write.partitionBy("day").option("partitionOverwriteMode", "dynamic").mode("overwrite").csv(args.export)


overwrite(day("mon", 1).union(day("tue", 2)))
overwrite(day("tue", 3))
seen["overwritten"] = exported()

# One task writes its file. The other waits while the folder is read, and then fails.
gate = Path(tempfile.mkdtemp())


@F.udf("int")
def stall(_):
    (gate / "reached").touch()
    while not (gate / "open").exists():
        time.sleep(0.1)
    raise ValueError("bad row")


def interrupted(write):
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write, day("tue", 7).union(day("tue", 8).withColumn("n", stall("n"))))
        while not (gate / "reached").exists():
            time.sleep(0.1)
        during = exported()
        (gate / "open").touch()
        assert "bad row" in str(writing.exception())
    for file in gate.iterdir():
        file.unlink()
    return {"during": during, "after": exported()}


seen["dynamic"] = interrupted(overwrite)
seen["append"] = interrupted(lambda frame: frame.write.partitionBy("day").mode("append").csv(args.export))
seen["whole"] = interrupted(lambda frame: frame.write.partitionBy("day").mode("overwrite").csv(args.export))
sparkyard.metrics(**seen)
