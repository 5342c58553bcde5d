import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def outside_data():
    if "THERMASK_DATA" not in os.environ:
        pytest.skip("THERMASK_DATA is not set")
    return Path(os.environ["THERMASK_DATA"])


@pytest.fixture(scope="session")
def command():
    """Run `thermask` as a real process."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "thermask", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, check=False, **options)

    return run
