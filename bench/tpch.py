"""Runs the TPC-H queries, and saves their answers. It knows nothing of Sparkyard."""

import argparse
import json
from pathlib import Path

from pyspark.sql import SparkSession

parser = argparse.ArgumentParser()
for name in ("data", "output"):
    parser.add_argument(f"--{name}", type=lambda uri: Path(uri.split(":", 1)[-1]))
options = parser.parse_args()
spark = SparkSession.builder.getOrCreate()
for table in options.data.glob("*.parquet"):
    spark.read.parquet(str(table)).createTempView(table.stem)
answers = {
    query.stem: [[str(value) for value in row] for row in spark.sql(query.read_text()).collect()]
    for query in sorted(options.data.glob("queries/*.sql"))
}
options.output.mkdir(parents=True, exist_ok=True)
(options.output / "answers.json").write_text(json.dumps(answers))
