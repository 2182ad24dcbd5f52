"""The three styles of quantisation, and weights of four bits."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from onnxruntime import quantization

import ulna
from oracle import Fed, check, compare, integers, make_model, noise, one_node, products

cases = pytest.mark.parametrize
BYTES = [np.uint8, np.int8]


def steps(dtype, scale, offset=0):
    """A scale, and a zero point near the middle of the type."""
    return np.float32(scale), dtype((128 if dtype is np.uint8 else 0) + offset)


def tensor(dtype, *shape, scale=0.02):
    return Fed(integers(dtype, *shape)), *steps(dtype, scale, 5)


def scales(*shape):
    return np.abs(noise(*shape)) * 0.01 + 0.002


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    nodes = [
        make_node("Conv", ["x", "w1", "b1"], ["c1"], pads=[1, 1, 1, 1]),
        make_node("Relu", ["c1"], ["r1"]),
        make_node("MaxPool", ["r1"], ["p1"], kernel_shape=[2, 2], strides=[2, 2]),
        make_node("Conv", ["p1", "w2"], ["c2"], pads=[1, 1, 1, 1], group=8),
        make_node("Add", ["c2", "p1"], ["sum"]),
        make_node("GlobalAveragePool", ["sum"], ["mean"]),
        make_node("Flatten", ["mean"], ["flat"]),
        make_node("Gemm", ["flat", "w3", "b3"], ["hidden"], transB=1),
        make_node("MatMul", ["hidden", "w4"], ["y"]),
    ]
    shapes = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (12, 8), "b3": (12,)}
    weights = {name: noise(*shape) / 3 for name, shape in (shapes | {"w4": (12, 10)}).items()}
    data, feed = make_model(nodes, {"x": Fed(noise(2, 3, 10, 10))} | weights, ["y"])
    path = tmp_path_factory.mktemp("network") / "float.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(data), path)
    return path, feed


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, feed):
        self.feeds = iter([feed])

    def get_next(self):
        return next(self.feeds, None)


@cases("style", ["QDQ", "QOperator"])
@cases("activations", ["QUInt8", "QInt8"])
@cases("per_channel", [False, True])
def test_static_quantisation_runs_on_integers(network, tmp_path, style, activations, per_channel):
    source, feed = network
    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(
        source,
        path,
        Calibration(feed),
        quant_format=quantization.QuantFormat[style],
        activation_type=quantization.QuantType[activations],
        per_channel=per_channel,
    )
    (step,) = (x.float_data[0] for x in onnx.load(path).graph.initializer if x.name == "y_scale")
    model = compare(path, feed, atol=1.01 * step)
    assert products(model, feed) == [activations[1:].lower()] * 4


def test_dynamic_quantisation_runs_on_integers(network, tmp_path):
    source, feed = network
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
    assert products(compare(path, feed, atol=1e-4), feed) == ["uint8"] * 4


@cases("shift", [-9, 0, 9])
@cases("spread", [0, 1])
def test_dynamic_quantize_linear(shift, spread):
    check("DynamicQuantizeLinear", Fed(noise(5, 70) * spread + shift), outputs=3, atol=0)


@cases("a_zero", [None, np.uint8(9), Fed(np.uint8(201))])
@cases("b_zero", [None, np.uint8(3), integers(np.uint8, 7), Fed(integers(np.uint8, 7))])
def test_integer_products_are_exact(a_zero, b_zero):
    """The sums are too large for float32 to hold."""
    a = Fed(integers(np.uint8, 2, 3, 3000))
    check("MatMulInteger", a, integers(np.uint8, 3000, 7), a_zero, b_zero, atol=0)
    check("MatMulInteger", a, Fed(integers(np.uint8, 3000, 7)), a_zero, b_zero, atol=0)


@cases("zero", [np.uint8(9), Fed(np.uint8(201))])
def test_integer_convolutions_pad_with_the_zero_point(zero):
    inputs = Fed(integers(np.uint8, 2, 4, 5, 6)), integers(np.uint8, 6, 2, 3, 2), zero, np.uint8(7)
    check("ConvInteger", *inputs, pads=[1, 0, 2, 1], strides=[2, 1], group=2, atol=0)


def test_fused_dynamic_products():
    b, zeros = integers(np.uint8, 20, 7), integers(np.uint8, 7)
    check(
        "com.microsoft.DynamicQuantizeMatMul", Fed(noise(2, 3, 20)), b, scales(7), zeros, noise(7)
    )
    a, a_scale, a_zero = tensor(np.uint8, 3, 20)
    inputs = a, b, Fed(a_scale), scales(7), Fed(a_zero), zeros, noise(7)
    check("com.microsoft.MatMulIntegerToFloat", *inputs)


@cases("dtype", BYTES)
def test_microsoft_operators(dtype):
    def close(name, *inputs, **attributes):
        check(f"com.microsoft.{name}", *inputs, atol=1, **attributes)

    x, other = tensor(dtype, 2, 3, 5, 6), tensor(dtype, 2, 3, 5, 6, scale=0.01)
    result = steps(dtype, 0.03, -7)
    close("QLinearAdd", *x, *tensor(dtype, 3, 1, 6, scale=0.01), *result)
    close("QLinearMul", *x, *other, *result)
    close("QLinearSigmoid", *x, *steps(dtype, 1 / 256, -128))
    close("QLinearLeakyRelu", *x, *result, alpha=0.2)
    close("QLinearConcat", *result, *x, *other, axis=-3)
    close("QLinearWhere", Fed(noise(2, 3, 5, 6) > 0), *x, *other, *result)
    for opset in (11, 13):
        model = make_node(
            "QLinearSoftmax", [*"abcde"], ["y"], domain="com.microsoft", opset=opset, axis=2
        )
        inputs = dict(zip("abcde", [*x, *steps(dtype, 1 / 256, -128)], strict=True))
        compare(*make_model([model], inputs, ["y"]), atol=1)
    for last in (0, 1):
        close("QLinearGlobalAveragePool", *x, *steps(dtype, 0.004), channels_last=last)
        window = {"kernel_shape": [2, 3], "pads": [1, 1, 0, 1], "channels_last": last}
        close("QLinearAveragePool", *x, *steps(dtype, 0.005), **window)
        close("QLinearAveragePool", *x, *x[1:], count_include_pad=1, **window)
    weights = integers(np.int8, 7, 20) // 2, scales(7), np.zeros(7, np.int8)
    operands = *tensor(dtype, 20, 3), *weights, integers(np.int16, 7).astype(np.int32)
    close("QGemm", *operands, *result, transA=1, transB=1, alpha=0.5)
    check("com.microsoft.QGemm", *operands, transA=1, transB=1)


@cases("scale", [0.1, -0.1])
@cases("dtype", [np.int8, np.uint16])
def test_scales_of_either_sign(scale, dtype):
    parameters = np.float32([scale, 0.2, 0.001]), np.array([1, 2, 3], dtype)
    check("QuantizeLinear", Fed(noise(3, 40)), *parameters, axis=0, atol=0)
    check("DequantizeLinear", Fed(integers(dtype, 3, 40)), *parameters, axis=0)


@cases("bits", [2, 4, 8])
@cases(("depth", "block"), [(96, 32), (300, 16), (200, 256)])
@cases("zero_points", [False, True])
def test_matmul_n_bits(bits, depth, block, zero_points):
    count, blocks = 70, -(-depth // block)
    weights = integers(np.uint8, count, blocks, block * bits // 8)
    zeros = integers(np.uint8, count, -(-blocks * bits // 8)) if zero_points else None
    inputs = Fed(noise(2, 3, depth)), weights, scales(count, blocks), zeros, None, noise(count)
    sizes = {"K": depth, "N": count, "bits": bits, "block_size": block}
    check("com.microsoft.MatMulNBits", *inputs, atol=1e-4, **sizes)


def dequantized_product(dtype, shape, blocks, **options):
    nodes = [
        make_node("DequantizeLinear", ["q", "scales", "zeros"], ["w"], **options),
        make_node("MatMul", ["x", "w"], ["product"]),
        make_node("Mul", ["product", "factor"], ["y"]),
    ]
    inputs = {
        "x": Fed(noise(1, shape[0])),
        "q": integers(np.int8, *shape).astype(dtype),
        "scales": scales(*blocks),
        "zeros": integers(np.int8, *blocks).astype(dtype),
        "factor": np.float32(3),
    }
    return make_model(nodes, inputs, ["y"])


@cases("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
def test_dequantized_weights(dtype):
    compare(*dequantized_product(dtype, (100, 35), (4, 35), axis=0, block_size=32))
    compare(*dequantized_product(dtype, (100, 35), (100, 3), axis=1, block_size=16))
    compare(*dequantized_product(dtype, (100, 35), (35,), axis=1))


MEMORY_GROWTH = """
import re, sys, numpy, ulna
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = peak()
ulna.load(sys.argv[1], threads=1).run(numpy.ones((1, 4096), numpy.float32))
print(peak() - before)
"""


@cases("form", ["MatMulNBits", "DequantizeLinear"])
def test_weights_stay_packed(form, tmp_path):
    if form == "MatMulNBits":
        inputs = Fed(noise(1, 4096)), integers(np.uint8, 4096, 32, 64), scales(4096, 32)
        data, _ = one_node("com.microsoft.MatMulNBits", *inputs, K=4096, N=4096, block_size=128)
    else:
        options = {"axis": 0, "block_size": 128}
        data, _ = dequantized_product(ml_dtypes.int4, (4096, 4096), (32, 4096), **options)
    (tmp_path / "model.onnx").write_bytes(data)
    growth = subprocess.check_output([sys.executable, "-c", MEMORY_GROWTH, tmp_path / "model.onnx"])
    assert int(growth) < 2 * 4096 * 4096  # Half of what the weights take as float32.


def test_packed_weights_that_are_too_few_are_refused():
    inputs = Fed(noise(1, 64)), integers(np.uint8, 3, 2, 16), scales(4, 2)
    data, feed = one_node("com.microsoft.MatMulNBits", *inputs, K=64, N=4, block_size=32)
    with pytest.raises(ulna.Error, match="need 128 bytes"):
        ulna.load(data).run(feed)
