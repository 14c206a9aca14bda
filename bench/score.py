"""Scores the recipe's saved models on the rows that our job holds out, and prints the scores as JSON."""

import json
import sys
from functools import partial

import housing
import numpy as np
import uber
from centres import from_stages
from regressor import Regressor
from yard.mllib import load_pipeline
from yard.run import session
from yard.table.dataset import SPARK_DEFAULTS, Input
from yard.table.passes import combined
from yard.table.request import Column

job, source, *models = sys.argv[1:]
spark = session(SPARK_DEFAULTS)
flags = housing.parse_flags([f"--input={source}", "--output=unused"])
columns = [*flags.features, flags.label] if job == "housing" else ["Lat", "Lon"]
data = Input(spark, flags).read([Column(name) for name in columns])


def score(uri: str) -> object:
    stages = load_pipeline(uri)
    if job == "housing":
        predict = partial(housing.predict, Regressor(uri, stages))
    else:
        predict = partial(uber.assign, *from_stages(uri, stages))
    sums = combined(data.scored.map(lambda each: predict(each[0])[1]), np.add)
    return housing.scores(*sums[1:])["rmse"] if job == "housing" else sums[0] / data.test_rows


print(f"scores: {json.dumps([score(uri) for uri in models])}")
