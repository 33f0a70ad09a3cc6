import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="package")
def version(recommender, tmp_path_factory):
    return recommender.export(tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="package")
def serve():
    """Sends REST bodies to an export in a C++ session of another process."""

    def replies(version, bodies, python=sys.executable):
        command = [python, Path(__file__).with_name("c_api.py"), version]
        done = subprocess.run(command, input=json.dumps(bodies), text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return replies
