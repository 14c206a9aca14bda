"""The housing and uber programs, whole, on one shared Spark session."""

import gzip
import json
import os
from functools import partial
from itertools import count
from types import SimpleNamespace

import housing
import numpy as np
import pandas as pd
import pytest
import uber
from pyspark.ml import PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import DecisionTreeRegressor, GBTRegressor
from sparkyard import JobError
from test_reader import pickups
from yard.table import pieces
from yard.table.dataset import Dataset
from yard.table.passes import combined
from yard.transfer import Range, read_ranges, write_files


@pytest.fixture
def run(spark, tmp_path):
    numbers = count()

    def run(job, source, *flags, **params):
        output = tmp_path / f"run-{next(numbers)}"
        params |= {"input": f"file:{source}"} if source else {}
        job.main([f"--output=file:{output}", *flags, *(f"--{k}={v}" for k, v in params.items())])
        (output / "_run.json").write_text("{}")
        parts = [part for part in sorted(output.glob("data/part-*")) if part.stat().st_size]
        read_csv = partial(pd.read_csv, header=None, float_precision="round_trip")
        rows = pd.concat(map(pd.read_parquet if params.get("format") == "parquet" else read_csv, parts))
        metrics = json.loads((output / "metrics.json").read_text())
        return SimpleNamespace(rows=rows, metrics=metrics, uri=f"file:{output}", model=f"file:{output}/model")

    return run


def districts(size=3000):
    random = np.random.default_rng(1)
    table = pd.DataFrame({name: random.integers(1, 25, size) for name in housing.FEATURES})
    table["place"] = random.choice(["<1H OCEAN", "INLAND", "NEAR BAY"], size)
    table["median_house_value"] = (
        100 * table.median_income + 900 * (table.place == "INLAND") + random.normal(0, 99, size)
    )
    return table.round(2).assign(id=range(size))


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def stock_predictions(spark, model, table):
    return [row.prediction for row in PipelineModel.load(model).transform(spark.createDataFrame(table)).collect()]


def test_housing_on_the_census(run, shared_data):
    result = run(housing, shared_data / "real/housing")
    metrics, errors = result.metrics, result.rows[0] - result.rows[1]
    assert (metrics["rowsRead"], metrics["skipped"]) == (20_640, {"missing total_bedrooms": 207})
    assert metrics["trainRows"] + metrics["testRows"] + metrics["rowsSkipped"] == 20_640
    assert result.rows.shape == (metrics["testRows"], 2)
    assert metrics["rmse"] == pytest.approx((errors**2).mean() ** 0.5)
    assert metrics["mae"] == pytest.approx(errors.abs().mean())
    assert metrics["r2"] == pytest.approx(1 - (errors**2).mean() / result.rows[0].var(ddof=0))
    assert metrics["rmse"] < 83_000


def test_uber_on_the_pickups(run, shared_data):
    result = run(uber, shared_data / "real/uber")
    metrics, rows = result.metrics, result.rows
    distances = ((rows[[0, 1]].to_numpy() - np.array(metrics["centres"])[rows[2]]) ** 2).sum(axis=1)
    assert (metrics["rowsRead"], metrics["testRows"]) == (1_216_951, len(rows))
    assert metrics["clusterSizes"] == np.bincount(rows[2], minlength=16).tolist()
    assert metrics["meanSquaredDistance"] == pytest.approx(distances.mean())
    assert distances.mean() < 0.00038


@pytest.mark.parametrize(
    ("algorithm", "estimator"), [("tree", DecisionTreeRegressor), ("boosted", partial(GBTRegressor, maxIter=3))]
)
def test_the_trees_are_those_that_mllib_grows(run, spark, tmp_path, monkeypatch, algorithm, estimator):
    table = pd.concat([districts(), districts()[:500]]).assign(id=range(3500))
    settings = {"carry": "id", "algorithm": algorithm, "trees": 3, "depth": 5 if algorithm == "tree" else 2}
    source = saved(table, tmp_path / "a.csv")
    results = [run(housing, source, **settings)] if algorithm == "tree" else []
    monkeypatch.setattr(Dataset, "is_all_sampled", False)
    results.append(run(housing, source, **settings))

    assembler = VectorAssembler(inputCols=housing.FEATURES, outputCol="features")
    is_test = table.id.isin(results[0].rows[2])
    train, test = (assembler.transform(spark.createDataFrame(table[side])) for side in (~is_test, is_test))
    stock = estimator(labelCol="median_house_value", maxDepth=settings["depth"]).fit(train)
    expected = {row.id: row.prediction for row in stock.transform(test).collect()}
    if algorithm == "boosted":
        PipelineModel([assembler, stock]).save(f"file:{tmp_path}/stock")
        results.append(run(housing, saved(table[is_test], source), model=f"file:{tmp_path}/stock", carry="id"))
    for result in results:
        assert dict(zip(result.rows[2], result.rows[1], strict=True)) == pytest.approx(expected)
        assert list(result.metrics["featureImportances"].values()) == pytest.approx(list(stock.featureImportances))


def test_results_of_many_tasks_are_merged_before_they_reach_the_driver(spark):
    driver = os.getpid()

    def add(left, right):
        return left + right if os.getpid() != driver else None

    assert combined(spark.sparkContext.parallelize([1, 2, 4], 4), add, most=1) == 7


@pytest.mark.parametrize("algorithm", ["tree", "forest", "boosted"])
def test_a_saved_model_predicts_as_in_stock_mllib(run, spark, tmp_path, algorithm):
    settings = {"features": "median_income,place,households", "algorithm": algorithm, "trees": 3, "depth": 2}
    districts().to_parquet(tmp_path / "a.parquet")
    source = tmp_path / "a.parquet" if algorithm == "forest" else saved(districts(), tmp_path / "a.csv")
    trained = run(housing, source, **settings)
    importances = PipelineModel.load(trained.model).stages[-1].featureImportances
    assert list(trained.metrics["featureImportances"].values()) == pytest.approx(list(importances))
    assert trained.metrics["featureImportances"]["place"] > 0.1

    fresh = districts(50).drop(columns="median_house_value").replace("NEAR BAY", "ISLAND")
    result = run(housing, saved(fresh, tmp_path / "b.csv"), model=trained.model)
    assert result.rows[1].tolist() == pytest.approx(stock_predictions(spark, trained.model, fresh))
    assert (result.metrics["trainRows"], result.metrics["testRows"], result.metrics["rmse"]) == (0, 50, None)
    assert result.metrics["unseenCategoryRows"] == (fresh.place == "ISLAND").sum()


def test_saved_centres_assign_as_in_stock_mllib(run, spark, tmp_path):
    table = pickups(300).rename(columns={"Lat": "y", "Lon": "x"})
    source = saved(table, tmp_path / "a.csv")
    trained = run(uber, source, k=5, columns="y,x")
    result = run(uber, source, model=trained.model.removesuffix("/model"))
    assert result.metrics["centres"] == trained.metrics["centres"]
    assert result.rows[2].tolist() == stock_predictions(spark, trained.model, table)
    with pytest.raises(JobError, match="not a model of the housing job"):
        run(housing, source, model=trained.model)
    with pytest.raises(JobError, match="holds no saved model"):
        run(uber, source, model=f"file:{tmp_path}")


def test_a_chain_of_jobs_trains_on_a_result_and_scores_a_table(run, spark, tmp_path):
    trips = spark.range(400, numPartitions=2).selectExpr(
        "id + 9007199254740993 as id", "id % 20 * 1.5 as lat", "id % 7 as lon", "timestamp_seconds(id) as at"
    )
    trips.write.parquet(f"file:{tmp_path}/features/data")
    for name in ("_run.json", "metrics.json"):
        (tmp_path / "features" / name).write_text("{}")
    after = ["--features", f"file:{tmp_path}/features"]
    settings = {"k": 3, "carry": "id,at,lat", "format": "parquet"}
    held_out = run(uber, None, *after, inputFrom="features", **settings)
    trained = run(uber, None, *after, inputFrom="features", score="all", **settings)
    written = spark.read.parquet(f"{trained.uri}/data")
    assert written.schema.simpleString() == (
        "struct<Lat:double,Lon:double,prediction:int,id:bigint,at:timestamp,held_out:boolean>"
    )
    assert written.join(trips, ["id", "at", "lat"]).count() == 400
    assert trained.rows[trained.rows.held_out].id.tolist() == held_out.rows.id.tolist()
    assert trained.metrics | {"seconds": 0} == held_out.metrics | {"seconds": 0}

    # Iceberg adds the last two columns to each of its tables.
    trips.selectExpr("*", "'a.parquet' as _file", "id % 400 as _pos").write.saveAsTable("trips")
    table = {"input": "spark_catalog.default.trips", "modelFrom": "train", **settings}
    scored = run(uber, None, *after, "--train", trained.uri, where="lon = 3", **table)
    expected = trained.rows[trained.rows.Lon == 3].drop(columns="held_out")
    assert scored.rows.sort_values("id").values.tolist() == expected.values.tolist()
    assert scored.metrics["trainRows"] == 0
    with pytest.raises(JobError, match="no result of train; list that job in after"):
        run(uber, None, **table)
    with pytest.raises(JobError, match="trips where lon = 9 is empty"):
        run(uber, None, "--train", trained.uri, where="lon = 9", **table)


def test_a_carried_column_is_text_if_the_files_differ_in_its_type(run, tmp_path):
    (tmp_path / "in").mkdir()
    saved(districts(100)[:50], tmp_path / "in/a.csv")
    districts(100)[50:].to_parquet(tmp_path / "in/b.parquet")
    rows = run(housing, tmp_path / "in", carry="id", format="parquet", score="all", depth=1).rows
    assert list(rows) == ["median_house_value", "prediction", "id", "held_out"]
    assert rows.id.tolist() == list(map(str, range(100)))


def test_the_result_depends_on_neither_the_formats_of_the_files_nor_the_tasks(run, tmp_path, monkeypatch):
    table = pickups(40_000)
    parts = [table[:20_000], table[20_000:21_000], table[21_000:22_000], table[22_000:]]
    for folder in ("clean", "mixed [1] 100%/day=1"):
        (tmp_path / folder).mkdir(parents=True)
    for number, part in enumerate(parts):
        saved(part, tmp_path / f"clean/{number}.csv")
    clean = run(uber, tmp_path / "clean", k=4)

    folder = tmp_path / "mixed [1] 100%"
    # The first cut falls inside the long note, where every line looks like a row.
    notes = ["1;2;3;4\r\n" * 30_000 if index == 10 else "ring twice\r\n" for index in range(20_000)]
    text = parts[0].assign(note=notes).to_csv(sep=";", decimal=",", lineterminator="\r\n")
    (folder / "a {2,3} é.csv").write_text(f"\ufeffPickups\r\n\r\n{text}", encoding="utf-8")
    (folder / "b.csv.gz").write_bytes(gzip.compress(parts[1].to_csv().encode()))
    unusable = pd.DataFrame({"Lat": [np.inf, None], "Lon": [1.0, 1.0]})
    pd.concat([parts[2], unusable]).rename(columns=str.lower).to_parquet(folder / "c")
    saved(parts[3][["Lon", "Lat"]], folder / "day=1/d.csv")
    (folder / "README.md").write_text("Pickups")
    (folder / "0-empty.csv").touch()
    monkeypatch.setattr(pieces, "PIECE_BYTES", 250_000)
    monkeypatch.setattr(pieces, "TASK_BYTES", 250_000)
    mixed = run(uber, folder, k=4)

    assert mixed.metrics["rowsRead"] == len(table) + 2
    assert mixed.metrics["skipped"] == {"Lat is infinite or too large": 1, "missing Lat": 1}
    assert mixed.rows.values.tolist() == clean.rows.values.tolist()
    assert np.array(mixed.metrics["centres"]) == pytest.approx(np.array(clean.metrics["centres"]))


def test_few_distinct_rows_are_both_learnt_and_tested(run, tmp_path):
    random = np.random.default_rng(1)
    table = pd.DataFrame({"a": random.integers(0, 5, 20_000), "b": random.choice(["north", "south"], 20_000)})
    table["y"] = (random.random(20_000) < np.where(table.b == "north", 0.1, 0.5 + table.a / 10)).astype(int)
    (tmp_path / "in").mkdir()
    # The first task finds no rows, so a later one has to show that b holds words.
    (tmp_path / "in/0.csv").write_text("a,b,y\n" + "\n" * 2**21)
    saved(table, tmp_path / "in/1.csv")
    metrics = run(housing, tmp_path / "in", features="a,b", label="y").metrics
    best = table.groupby(["a", "b"]).y.var().mean() ** 0.5
    assert (metrics["testRows"], metrics["rmse"]) == (pytest.approx(2000, abs=130), pytest.approx(best, abs=0.02))


@pytest.mark.parametrize(
    ("scheme", "name"),
    [("file:", "_DSC 12:30 [1] é%20.jpg"), ("", "_DSC [1] é%20.jpg")],
    ids=["local", "through Hadoop"],
)
def test_executors_read_ranges_and_write_files_of_any_name(spark, tmp_path, scheme, name):
    (tmp_path / name).write_bytes(b"0123456789")
    (tmp_path / "empty").touch()
    tasks = [[Range(f"{scheme}{tmp_path}/{name}", 2, 3)], [Range(f"{scheme}{tmp_path}/empty", 0, 0)]]

    def copy(ranges, contents):
        return [(each.uri.replace(str(tmp_path), f"{tmp_path}/out"), next(contents)) for each in ranges]

    for _ in range(2):
        write_files(read_ranges(spark.sparkContext, tasks, lambda each: [each], copy))
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir() if path.suffix != ".crc"}
    assert written == {name: b"234", "empty": b""}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Lat,Lon\n", "is empty"),
        ("Lat,Lng\n1,2\n", r"a\.csv: column Lon is missing"),
        ("Lat,Lon\n1,2\n", "too few rows"),
        ("Lat,Lon\n" + "1,2\n" * 8 + "NA,2\n" * 2, r"2 of 10 rows would be skipped \(missing Lat: 2\).*maxSkipped"),
        ("Lat,Lon\n" + "".join(f"{n},0\n" for n in range(60)), r"k is 100, but .* only \d+ distinct points"),
    ],
    ids=["no bytes", "no rows", "no column", "one row", "many skipped", "few points"],
)
def test_refuses_input_that_cannot_give_a_result(run, tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(JobError, match=message):
        run(uber, tmp_path / "a.csv", k=100)
    assert not list(tmp_path.glob("run-*"))
