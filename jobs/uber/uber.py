"""Clusters pickups with k-means, and assigns held-out ones to their nearest centre."""

from collections.abc import Sequence
from functools import partial

import kmeans
import numpy as np
import pyarrow as pa
from centres import from_stages, to_stages
from sparkyard import JobError, progress
from yard import Array
from yard.mllib import load_pipeline, save_pipeline
from yard.run import names, session, whole
from yard.table.blocks import matrix
from yard.table.dataset import SPARK_DEFAULTS, Dataset, Input, table_flags
from yard.table.output import write_predictions
from yard.table.request import Column


def main(argv: Sequence[str] | None = None) -> None:
    parser = table_flags()
    parser.add_argument("--k", type=whole(2, 1000), default=16)
    parser.add_argument("--columns", type=names, default=["Lat", "Lon"])
    flags = parser.parse(argv)
    if not flags.columns:
        raise JobError("Parameter columns: name at least one column")

    spark = session(SPARK_DEFAULTS)
    columns, centres = flags.columns, None
    if flags.model:
        columns, centres = from_stages(flags.model, load_pipeline(flags.model))
    data = Input(spark, flags).read([Column(name) for name in columns])
    if centres is None:
        centres = train(data, flags.k, flags.seed)
    for index, centre in enumerate(centres):
        progress(f"centre {index}: {', '.join(f'{value:.6g}' for value in centre)}")
    save_pipeline(f"{flags.output}/model", to_stages(columns, centres))

    cost, *sizes = write_predictions(data.scored, partial(assign, columns, centres), flags)
    mean = cost / data.test_rows
    figures = {"centres": centres.tolist(), "clusterSizes": list(map(int, sizes)), "meanSquaredDistance": mean}
    data.write_metrics(spark, flags.output, {"columns": columns, **figures})
    progress(f"assigned {data.scored_rows:,} rows, mean squared distance {mean:.6g}")


def train(data: Dataset, k: int, seed: int) -> Array:
    sample = data.sample
    if len(sample.table) < k:
        raise JobError(f"k is {k}, but the training rows have only {len(sample.table)} distinct points; lower k")
    progress(f"fitting {k} centres to {sample.rows:,} rows")
    blocks = data.training()

    def exact(centres: Array) -> Array:
        return blocks.total(lambda block: kmeans.totals(matrix(block[0]), block[1], centres))

    return kmeans.fit(matrix(sample.table), sample.weights, k, seed, exact)


def assign(columns: Sequence[str], centres: Array, table: pa.Table) -> tuple[dict[str, pa.Array], Array]:
    labels, distances = kmeans.nearest(matrix(table.select(columns)), centres)
    sums = np.r_[distances.sum(), np.bincount(labels, minlength=len(centres))]
    return {name: table[name] for name in columns} | {"prediction": pa.array(labels, pa.int32())}, sums


if __name__ == "__main__":
    main()
