"""Loads one day of visits into a table and a folder. Loading a day again replaces it."""

import argparse

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

parser = argparse.ArgumentParser()
for name in ("raw", "visits", "export", "day", "output"):
    parser.add_argument(f"--{name}")
args = parser.parse_args()
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()

rows = spark.read.csv(args.raw, schema="zone string, n int").withColumn("day", F.lit(args.day))
if not spark.catalog.tableExists(args.visits):
    rows.limit(0).writeTo(args.visits).partitionedBy("day").create()
rows.writeTo(args.visits).overwrite(F.col("day") == args.day)
rows.write.partitionBy("day").option("partitionOverwriteMode", "dynamic").mode("overwrite").csv(args.export)
