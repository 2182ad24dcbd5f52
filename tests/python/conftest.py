import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's models, fixtures and inputs."""
    folder = os.environ.get("ULNA_CORPUS")
    if not folder:
        pytest.skip("ULNA_CORPUS is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def build(pytestconfig):
    """The CMake build under test, which ULNA_BUILD names."""
    return pytestconfig.rootpath / os.environ.get("ULNA_BUILD", "build/release")


@pytest.fixture(scope="session")
def examples(pytestconfig):
    return pytestconfig.rootpath / "examples"


@pytest.fixture(scope="session")
def demo(examples, tmp_path_factory):
    """The folder with the demo's freshly trained model and its sample picture."""
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, examples / "train_shapes.py", folder], check=True)
    return folder
