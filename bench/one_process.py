"""The work without Spark: Polars, then XGBoost or scikit-learn. Usage: one_process.py JOB FOLDER OUTPUT SEED [PARAM]"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

FEATURES = ["housing_median_age", "total_rooms", "total_bedrooms", "population", "households", "median_income"]
LABEL = "median_house_value"

job, source, output, seed, *params = sys.argv[1:]
random = np.random.default_rng(int(seed))


def read(columns: list[str], kind: type[pl.DataType]) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows = pl.scan_csv(f"{source}/*", schema_overrides=dict.fromkeys(columns, kind)).select(columns).drop_nulls()
    table = rows.collect(engine="streaming")
    is_test = pl.Series(random.random(len(table), np.float32) < 0.1)
    return table.filter(~is_test), table.filter(is_test)


def housing() -> tuple[pl.DataFrame, float]:
    import xgboost

    train, test = read([*FEATURES, LABEL], pl.Float32)
    matrix = xgboost.QuantileDMatrix(train.select(FEATURES).to_numpy(order="c"), train[LABEL].to_numpy(), max_bin=32)
    rounds, rate = (20, 0.3) if "algorithm=boosted" in params else (1, 1)
    model = xgboost.train({"max_depth": 5, "max_bin": 32, "eta": rate}, matrix, rounds)
    predictions = model.inplace_predict(test.select(FEATURES).to_numpy(order="c"))
    errors = test[LABEL].to_numpy() - predictions
    return test.select(LABEL, prediction=predictions), float(np.mean(errors**2, dtype=float) ** 0.5)


def uber() -> tuple[pl.DataFrame, float]:
    """Ten starts on a sample, and the best of them moved once by all the points."""
    from sklearn.cluster import KMeans

    train, test = read(["Lat", "Lon"], pl.Float64)
    points = train.to_numpy(order="c", writable=True)
    start = KMeans(16, n_init=10, random_state=int(seed)).fit(points[random.integers(len(points), size=100_000)])
    model = KMeans(16, init=start.cluster_centers_, max_iter=1, tol=0, copy_x=False).fit(points)
    labels = model.predict(held_out := test.to_numpy(order="c"))
    error = ((held_out - model.cluster_centers_[labels]) ** 2).sum() / len(labels)
    return test.with_columns(prediction=labels), float(error)


predicted, error = housing() if job == "housing" else uber()
Path(output).mkdir()
predicted.write_csv(Path(output, "part.csv"), include_header=False)
print(f"error: {error}")
