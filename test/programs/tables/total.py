"""Keeps a table of totals up to date, and counts the exported rows."""

import sys

import sparkyard
from pyspark.sql import SparkSession

visits, export, totals = sys.argv[1:4]
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()

spark.sql(f"create table if not exists {totals} (zone string, n bigint)")
spark.sql(f"""
    merge into {totals} old using (select zone, sum(n) n from {visits} group by zone) new on old.zone = new.zone
    when matched then update set * when not matched then insert *""")
sparkyard.metrics(exported=spark.read.csv(export).count(), **dict(spark.table(totals).collect()))
