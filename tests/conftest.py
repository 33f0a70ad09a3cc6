import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_model") and os.environ.get("BELIGHTREC_TEST_MODELS") != "1":
        pytest.skip("set BELIGHTREC_TEST_MODELS=1 to download real encoders")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BELIGHTREC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def testdata():
    return Path(__file__).parent.parent / "testdata"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("BELIGHTREC_TEST_DATA"):
        pytest.skip("set BELIGHTREC_TEST_DATA to a folder of real data")
    return Path(os.environ["BELIGHTREC_TEST_DATA"])
