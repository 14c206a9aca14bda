"""Loads one day's pickups in New York City into a table. Running a day again replaces it."""

import argparse

import sparkyard
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

parser = argparse.ArgumentParser()
for name in ("raw", "day", "trips", "output"):
    parser.add_argument(f"--{name}", required=True)
args = parser.parse_args()
spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()

raw = spark.read.csv(args.raw, header=True, schema="at string, lat double, lon double, base string", mode="FAILFAST")
is_the_day = F.col("day") == F.lit(args.day).cast("date")
number = F.row_number().over(Window.partitionBy("day").orderBy("at", "lat", "lon", "base"))
trips = (
    raw.withColumn("at", F.to_timestamp_ntz("at", F.lit("M/d/yyyy H:mm[:ss]")))
    .withColumn("day", F.to_date("at"))
    .where(is_the_day & F.col("lat").between(40.49, 40.92) & F.col("lon").between(-74.27, -73.68))
    .withColumn("trip_id", F.concat_ws("-", "day", number))
)

if not spark.catalog.tableExists(args.trips):
    trips.limit(0).writeTo(args.trips).partitionedBy(F.col("day")).create()
trips.writeTo(args.trips).overwrite(is_the_day)
sparkyard.metrics(trips=spark.table(args.trips).where(is_the_day).count())
