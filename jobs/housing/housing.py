"""Predicts house values with a decision tree, a random forest or boosted trees."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from regressor import Regressor
from sparkyard import JobError, progress
from training import train
from yard import Array
from yard.mllib import load_pipeline, save_pipeline
from yard.run import names, session, whole
from yard.table.dataset import SPARK_DEFAULTS, Input, table_flags
from yard.table.output import write_predictions
from yard.table.request import Column

FEATURES = ["housing_median_age", "total_rooms", "total_bedrooms", "population", "households", "median_income"]


def parse_flags(argv: Sequence[str] | None) -> Namespace:
    parser = table_flags()
    parser.add_argument("--features", type=names, default=FEATURES)
    parser.add_argument("--categorical", type=names, default=[])
    parser.add_argument("--label", default="median_house_value")
    parser.add_argument("--algorithm", choices=["tree", "forest", "boosted"], default="tree")
    parser.add_argument("--depth", type=whole(1, 20), default=5)
    parser.add_argument("--trees", type=whole(1, 1000), default=20)
    flags = parser.parse(argv)
    if not flags.features:
        raise JobError("Parameter features: name at least one column")
    if stray := [name for name in flags.categorical if name not in flags.features]:
        raise JobError(f"Parameter categorical: {stray[0]} is not among the features")
    return flags


def main(argv: Sequence[str] | None = None) -> None:
    flags = parse_flags(argv)
    spark = session(SPARK_DEFAULTS)
    source = Input(spark, flags)
    stages = load_pipeline(flags.model) if flags.model else []
    used = saved_columns(Regressor(flags.model, stages)) if stages else training_columns(source, flags)
    data = source.read(used)
    stages = stages or train(data, flags)
    save_pipeline(f"{flags.output}/model", stages)

    model = Regressor(flags.output, stages)
    sums = write_predictions(data.scored, partial(predict, model), flags)
    figures = scores(*sums[1:])
    about = {"algorithm": model.algorithm, "featureImportances": model.importances, "unseenCategoryRows": int(sums[0])}
    data.write_metrics(spark, flags.output, figures | about)
    rmse = "" if figures["rmse"] is None else f", RMSE {figures['rmse']:,.6g}"
    progress(f"predicted {data.scored_rows:,} rows{rmse}")


def training_columns(source: Input, flags: Namespace) -> list[Column]:
    """A feature is categorical if the parameters say so or its values are words."""
    unknown = [name for name in flags.features if name not in FEATURES + flags.categorical]
    categorical = {*flags.categorical, *(source.text_columns(unknown) if unknown else [])}
    features = [Column(name, "category" if name in categorical else "number") for name in flags.features]
    return [*features, Column(flags.label)]


def saved_columns(model: Regressor) -> list[Column]:
    known = model.features
    features = [Column(name, "category" if name in known.categories else "number") for name in known.names]
    return [*features, Column(model.label, optional=True)]


def predict(model: Regressor, table: pa.Table) -> tuple[dict[str, pa.Array], Array]:
    """The output's columns; then the count of rows with an unseen category, followed by the arguments of `scores`."""
    features = model.features.matrix(table)
    predictions = model.predict(features)
    sizes = np.array(model.features.sizes)[:, None]
    unseen = ((sizes > 0) & (features == sizes - 1)).any(axis=0).sum()
    labels = table[model.label].to_numpy()
    known = ~np.isnan(labels)
    errors = (labels - predictions)[known]
    # Any fixed value near the labels keeps their variance from being lost to rounding.
    offsets = labels[known] - model.predict(np.zeros((len(features), 1)))
    sums = [unseen, len(errors), (errors**2).sum(), np.abs(errors).sum(), offsets.sum(), (offsets**2).sum()]
    actual = "actual" if model.label.lower() == "prediction" else model.label
    return {actual: table[model.label], "prediction": pa.array(predictions)}, np.array(sums)


def scores(count: float, squared: float, absolute: float, total: float, squares: float) -> dict[str, object]:
    """From sums of the errors and of the labels. None where there are no labels, or for r2 no variance in them."""
    if not count:
        return {"rmse": None, "mae": None, "r2": None}
    spread = squares - total**2 / count
    r2 = 1 - squared / spread if spread > 1e-12 * squares else None
    return {"rmse": (squared / count) ** 0.5, "mae": absolute / count, "r2": r2}


if __name__ == "__main__":
    main()
