"""Twenty rounds of boosting with xgboost.spark. The CSV is read once, with a schema. Usage: as for recipe.py."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from xgboost.spark import SparkXGBRegressor

FEATURES = ["housing_median_age", "total_rooms", "total_bedrooms", "population", "households", "median_income"]
LABEL = "median_house_value"
SCHEMA = ", ".join(f"{name} float" for name in ["longitude", "latitude", *FEATURES, LABEL]) + ", place string"

source, output, seed = sys.argv[2:5]
spark = SparkSession.builder.getOrCreate()
rows = spark.read.csv(source, SCHEMA, header=True).select(*FEATURES, LABEL).dropna()
rows = rows.withColumn("is_test", F.rand(int(seed)) < 0.1).cache()
train, test = (rows.where(side).select(F.array(*FEATURES).alias("features"), LABEL) for side in ("!is_test", "is_test"))
workers = spark.sparkContext.defaultParallelism
model = SparkXGBRegressor(label_col=LABEL, num_workers=workers, n_estimators=20, max_depth=5, max_bin=32).fit(train)
predicted = model.transform(test).select(LABEL, "prediction").cache()
predicted.write.csv(f"{output}/data")
print(f"error: {predicted.select(F.sqrt(F.avg((F.col(LABEL) - F.col('prediction')) ** 2))).collect()[0][0]}")
