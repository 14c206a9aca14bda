"""Centres as the stages of a saved MLlib pipeline."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from yard import Array
from yard.mllib import ASSEMBLER, Stage, assembler, wrong_model

_KMEANS = "clustering.KMeansModel"
_DENSE = 1
_VECTOR = pa.struct(
    [
        pa.field("type", pa.int8(), nullable=False),
        ("size", pa.int32()),
        ("indices", pa.list_(pa.int32())),
        ("values", pa.list_(pa.float64())),
    ]
)


def to_stages(columns: Sequence[str], centres: Array) -> list[Stage]:
    # Spark takes the struct for a vector only if the file's metadata says so. pyspark.ml is slow to import.
    vector = {"type": "udt", "class": "org.apache.spark.ml.linalg.VectorUDT", "pyClass": None, "sqlType": None}
    types = {"clusterIdx": "integer", "clusterCenter": vector}
    fields = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in types.items()]
    table = pa.table(
        {
            "clusterIdx": pa.array(range(len(centres)), pa.int32()),
            "clusterCenter": pa.array([{"type": _DENSE, "values": centre} for centre in centres.tolist()], _VECTOR),
        },
        metadata={"org.apache.spark.sql.parquet.row.metadata": json.dumps({"type": "struct", "fields": fields})},
    )
    return [assembler(columns), Stage(_KMEANS, {"k": len(centres)}, {"data": table})]


def from_stages(uri: str, stages: Sequence[Stage]) -> tuple[list[str], Array]:
    kinds = [stage.kind for stage in stages]
    if kinds != [ASSEMBLER, _KMEANS] or stages[1].params.get("distanceMeasure", "euclidean") != "euclidean":
        raise wrong_model(uri, stages, "uber")
    vectors = stages[1].tables["data"].sort_by("clusterIdx")["clusterCenter"].to_pylist()
    return stages[0].params["inputCols"], np.array([vector["values"] for vector in vectors])
