import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = [str(ROOT / each) for each in ("runtime/launcher", "jobs/lib", "jobs/housing", "jobs/uber", "jobs/detect")]
sys.path[:0] = PROGRAMS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def frozen_modules():
    """Arrow walks all of Python's objects after each parse. As in a task, this spares it the modules."""
    gc.freeze()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession
    from yard.table.dataset import SPARK_DEFAULTS

    os.environ["PYTHONPATH"] = os.pathsep.join([*PROGRAMS, *filter(None, [os.environ.get("PYTHONPATH")])])
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    # The tests are too short for the optimising compiler to pay for itself.
    os.environ["SPARK_SUBMIT_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    local = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with SparkSession.builder.config(map=SPARK_DEFAULTS | local).getOrCreate() as started:
        yield started


@pytest.fixture(scope="session")
def shared_data():
    """The public test data, which lives beside the project. Tests skip without it, except under .ci/run."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.exists():
        (pytest.fail if os.environ.get("SPARKYARD_NO_SKIPS") else pytest.skip)(f"the public data is not in {folder}")
    return folder
