import importlib.util
import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from plotrec.spark.files import Location
from plotrec.spark.session import start_session
from plotrec.spark.workspace import Workspace
from support import DEMO, publish

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    folder, environment = tmp_path_factory.mktemp("spark"), dict(os.environ)
    given = {"spark.master": "local[2]", "spark.sql.warehouse.dir": str(folder / "warehouse")}
    nlp = any(test.get_closest_marker("nlp") for test in request.session.items)
    session = start_session(given, None, folder / "spark.log", nlp=nlp)
    os.environ.clear()  # so that commands under test have to find Java and the jars themselves
    os.environ.update(environment)
    yield session
    session.stop()


@pytest.fixture
def workspace(spark, tmp_path):
    return Workspace(spark, Location.of(spark, str(tmp_path / uuid.uuid4().hex)))


@pytest.fixture(scope="session")
def data():
    if not Path(os.environ.get("PLOTREC_DATA", "unset")).is_dir():
        pytest.skip("set PLOTREC_DATA to the folder of real data")
    return Path(os.environ["PLOTREC_DATA"]).resolve()


@pytest.fixture(scope="session")
def yardstick(data):
    """Splits and scores that come with the real data, and share no code with plotrec."""
    spec = importlib.util.spec_from_file_location("yardstick", data.parent / "yardstick.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def demo(spark, tmp_path_factory):
    """The demo's output folder. Tests must not change it."""
    out = tmp_path_factory.mktemp("demo") / "out"
    publish(spark, out, **DEMO, summary=out.parent / "summary.json")
    return out
