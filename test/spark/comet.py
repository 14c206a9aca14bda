"""Runs each query on Comet and on the JVM, and saves both answers."""

import argparse
import json

import sparkyard
from pyspark import SparkContext
from pyspark.sql import SparkSession
from sparkyard_launcher.warm_up import kubernetes_steps, loading_sql, sql_steps

parser = argparse.ArgumentParser()
for name in ("rows", "totals", "output"):
    parser.add_argument(f"--{name}")
options = parser.parse_args()
spark = SparkSession.builder.getOrCreate()

spark.read.parquet(options.rows).createTempView("given")
spark.sql("SELECT id % 2 AS kind, sum(id) AS total FROM given GROUP BY 1").writeTo(options.totals).createOrReplace()
spark.sql(
    f"MERGE INTO {options.totals} t USING (SELECT min(id) % 2 AS kind FROM given) s ON t.kind = s.kind"
    " WHEN MATCHED THEN UPDATE SET total = 0"
)

QUERIES = {
    "a file": "SELECT sum(id) FROM given",
    "a table": f"SELECT kind, sum(total) FROM {options.totals} GROUP BY kind ORDER BY kind",
    "signed zeros": "SELECT count_if(odd = 0), count_if(odd < 0), count(DISTINCT odd) FROM given",
    "a fallback": "SELECT input_file_name() FROM given",
}
answers = {"region": spark.conf.get("spark.hadoop.fs.s3a.bucket.far.endpoint.region", None)}
for name, text in QUERIES.items():
    for engine in ("comet", "jvm"):
        spark.conf.set("spark.comet.enabled", engine == "comet")
        query = spark.sql(text)
        rows = [[str(value) for value in row] for row in query.collect()]
        plan = query._jdf.queryExecution().executedPlan().toString()
        answers.setdefault(name, {})[engine] = {"rows": rows, "plan": plan}
# A pod runs these under this lock, and would hide the failure of any.
with SparkContext._lock, loading_sql():
    pass
answers["warmUpSteps"] = len([*kubernetes_steps(spark._jvm), *sql_steps(spark._jvm)])
with sparkyard.open(f"{options.output}/answers.json", "w") as file:
    json.dump(answers, file)
