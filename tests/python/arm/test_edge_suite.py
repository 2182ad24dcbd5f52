"""The edge suite gives the same results at each Arm level, under qemu, as it does on this machine.

ULNA_ARM_ROOT and ULNA_ARM_BUILD name the arm64 libraries and the cross build. With ULNA_TEST_SCALE
below 1, only the quick models run.
"""

import functools
import os
import subprocess
from pathlib import Path

import engines
import numpy as np
import pytest

import ulna

pytestmark = pytest.mark.skipif("ULNA_ARM_BUILD" not in os.environ, reason="needs a cross build")

LEVELS = {"cortex-a53": "neon", "neoverse-n1": "neon_dot", "max": "neon_i8mm"}
QUICK_INTEGER = [
    "arm_ds_cnn_s_int16x8.tflite",
    "micro_kws_qdq.onnx",
    "mlperf_resnet8_int8.tflite",
    "mlperf_vww_int8.tflite",
    "mnist_lstm_int8.tflite",
]
QUICK_FLOAT = ["mlperf_resnet8_f32.tflite", "mlperf_vww_f32.tflite", "mnist_lstm_f32.tflite"]
# Of an output's L2 norm.
ROUNDING = 1e-4


def model_names():
    if float(os.environ.get("ULNA_TEST_SCALE", 1)) < 1 or not os.environ.get("ULNA_CORPUS"):
        return QUICK_INTEGER + QUICK_FLOAT
    return sorted(os.listdir(Path(os.environ["ULNA_CORPUS"]) / "models"))


def run_on(cpu, *arguments):
    program = Path(os.environ["ULNA_ARM_BUILD"]) / "bin/ulna"
    command = ["qemu-aarch64", "-L", os.environ["ULNA_ARM_ROOT"], "-cpu", cpu, program, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def is_fully_integer(model, inputs):
    """Whether floats appear only where they are reshaped, quantised or dequantised."""

    def has_floats(types):
        return any(tensor.dtype.kind == "f" for tensor in types)

    try:
        nodes = model.plan(*(array.shape for array in inputs)).nodes
    except ulna.Error:  # Data decides the plan.
        return False
    return all(
        node.primitive == "Reshape" or not (has_floats(node.inputs) and has_floats(node.outputs))
        for node in nodes
    )


@functools.cache
def run_here(path):
    inputs = engines.sample_inputs(path)
    model = ulna.load(path, threads=1)
    return inputs, model.run(*inputs), is_fully_integer(model, inputs)


@pytest.mark.parametrize("cpu", LEVELS)
def test_each_cpu_selects_its_own_level(cpu):
    assert f"vector kernels for {LEVELS[cpu]}\n" in run_on(cpu, "backends")


@pytest.mark.parametrize("name", QUICK_INTEGER + QUICK_FLOAT)
def test_integer_models_are_told_from_the_others(corpus, name):
    assert run_here(corpus / "models" / name)[2] == (name in QUICK_INTEGER)


@pytest.mark.parametrize("cpu", LEVELS)
@pytest.mark.parametrize("name", model_names())
def test_results_are_the_same(corpus, tmp_path, name, cpu):
    path = corpus / "models" / name
    inputs, expected, is_exact = run_here(path)
    np.savez(tmp_path / "in.npz", *inputs)
    run_on(cpu, "run", path, tmp_path / "in.npz", "--threads", "2", "-o", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as outputs:
        for output, wanted in expected.items():
            if is_exact:
                np.testing.assert_array_equal(outputs[output], wanted, strict=True)
            else:
                error = np.linalg.norm(outputs[output].astype(np.float64) - wanted)
                assert error <= ROUNDING * np.linalg.norm(wanted), output
