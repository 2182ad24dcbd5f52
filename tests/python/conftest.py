import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's models, fixtures and inputs."""
    folder = os.environ.get("ULNA_CORPUS")
    if not folder:
        pytest.skip("ULNA_CORPUS is not set")
    return Path(folder)
