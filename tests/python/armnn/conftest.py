import subprocess

import pytest


@pytest.fixture(scope="session")
def ours(build):
    """tests/cpp/armnn/one_layer.cpp, built against Ulna."""
    return build / "tests/ulna_one_layer"


@pytest.fixture(scope="session")
def theirs(pytestconfig, tmp_path_factory):
    """The same program, built against Debian's Arm NN 20.08."""
    program = tmp_path_factory.mktemp("armnn") / "one_layer"
    source = pytestconfig.rootpath / "tests/cpp/armnn/one_layer.cpp"
    flags = ["-std=c++20", "-w", "-fpermissive", "-larmnn", "-larmnnSerializer"]
    subprocess.run(["g++", source, "-o", program, *flags], check=True)
    return program
