"""The opencl backend as the command shows it. `make opencl` runs its conformance cases."""

import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture(autouse=True)
def plugin(build, monkeypatch):
    if not (build / "src/ulna-backends/libulna_backend_opencl.so").exists():
        pytest.skip("this build has no opencl backend")
    monkeypatch.setenv("XDG_CACHE_HOME", str(build / "cache"))


def test_lists_the_devices(cli):
    (entry,) = [b for b in cli.json("backends")["backends"] if b["name"] == "opencl"]
    assert entry["description"].startswith("device 0")
    assert entry["description"].count("(chosen)") == 1


def test_says_when_there_is_no_device(cli, demo, tmp_path):
    no_drivers = os.environ | {"OCL_ICD_VENDORS": str(tmp_path)}
    files = demo / "shapes.tflite", demo / "sample.png"
    assert "finds no device" in cli.refusal("run", *files, "--backends", "opencl", env=no_drivers)
    assert "finds no device" in cli("backends", env=no_drivers).stdout
    assert cli("run", *files, env=no_drivers).stdout.startswith("triangle")


def test_profiles_kernels(cli, demo):
    rows = cli("profile", demo / "shapes.tflite", "--backends", "opencl").stdout.splitlines()
    assert any(row.split()[4:6] == ["opencl", "product"] for row in rows)


def test_mobilenet_runs_whole_with_the_same_bits(cli, corpus):
    files = corpus / "models/mobilenet_v2_224_int8.tflite", corpus / "inputs/cats_and_dogs.jpg"
    expected = cli.output(*files, "--backends", "reference")
    assert len(np.unique(expected)) > 3
    assert_array_equal(cli.output(*files, "--backends", "opencl"), expected)
