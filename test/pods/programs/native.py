"""Writes Parquet and a table, reads both back on Comet, and reports their total."""

import argparse

import sparkyard
from pyspark.sql import SparkSession

parser = argparse.ArgumentParser()
for name in ("totals", "output"):
    parser.add_argument(f"--{name}")
options = parser.parse_args()
spark = SparkSession.builder.getOrCreate()

spark.range(1000).write.parquet(f"{options.output}/data")
totals = spark.read.parquet(f"{options.output}/data").selectExpr("id % 4 AS kind", "id").groupBy("kind").sum("id")
totals.toDF("kind", "total").writeTo(options.totals).createOrReplace()
total = spark.sql(f"SELECT sum(total) FROM {options.totals}")
plans = [frame._jdf.queryExecution().executedPlan().toString() for frame in (totals, total)]
native = {"nativeScan": "CometNativeScan" in plans[0], "nativeSum": "CometHashAggregate" in plans[1]}
if not all(native.values()):
    raise sparkyard.JobError(f"Comet did not run these plans: {native}")
sparkyard.metrics(total=total.collect()[0][0])
