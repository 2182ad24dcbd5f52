"""Custom operators."""

import struct

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers

import ulna

from .cases.case import Bias, Case, Real, Weights, quantize
from .runners import assert_runs_as, run_litert
from .writer import Tensor, feeds, one_operator, pack

DETECTION = "TFLite_Detection_PostProcess"
TRANSPOSED = "Convolution2DTransposeBias"
OPERATORS = {DETECTION, TRANSPOSED, "AveragePool3D", "MaxPool3D"}

DETECTION_OPTIONS = {
    "num_classes": 3,
    "max_detections": 10,
    "max_classes_per_detection": 1,
    "nms_score_threshold": 0.3,
    "nms_iou_threshold": 0.4,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def detector(kind="float32", columns=4, options=None, **changes):
    spans = [Real((1, 60, 6), -3, 3), Real((1, 60, columns), 0, 1), Real((60, 4), 0.2, 0.7, True)]
    if options is None:
        options = bytes(flexbuffers.Dumps(DETECTION_OPTIONS | changes))
    contents, inputs, _ = Case(DETECTION, (), spans, options, ["float32"] * 4).make(kind)
    return contents, feeds(inputs)


@pytest.mark.parametrize("kind", ["float32", "uint8"])
@pytest.mark.parametrize("columns", [3, 4])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"max_detections": 80},
        {"max_classes_per_detection": 2, "nms_score_threshold": 0.9},
        {"nms_score_threshold": 2.0},
        {"use_regular_nms": True},
        {"use_regular_nms": True, "detections_per_class": 2},
        {"use_regular_nms": True, "max_detections": 80, "nms_score_threshold": 0.8},
    ],
    ids=str,
)
def test_detection(kind, columns, changes):
    contents, inputs = detector(kind, columns, **changes)
    expected = run_litert(contents, inputs)
    # LiteRT may leave the rows past the count unset.
    used = int(expected[3][0]) * changes.get("max_classes_per_detection", 1)
    assert (used > 0) == (changes.get("nms_score_threshold", 0) < 1)
    for output in expected[:3]:
        output[:, used:] = 0
    assert_runs_as(contents, inputs, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": b"not a map"}, "9 bytes of options are not a FlexBuffers map"),
        ({"options": b""}, "0 bytes of options are not a FlexBuffers map"),
        ({"options": bytes(flexbuffers.Dumps({}))}, "num_classes must be an int32"),
        ({"y_scale": "ten"}, "y_scale must be a number"),
        ({"num_classes": 9}, "must have the 9 classes"),
        ({"max_detections": 2**30}, "there must be 1 to 1048576 detections"),
    ],
)
def test_bad_detection_options(arguments, message):
    with pytest.raises(ulna.Error, match=f"{DETECTION} #0.*{message}"):
        ulna.load(detector(**arguments)[0])


@pytest.mark.parametrize(
    ("padding", "strides", "kernel", "size"),
    [
        ("same", (2, 2), (2, 2), (8, 12)),
        ("same", (2, 2), (4, 4), (8, 12)),
        ("valid", (3, 2), (3, 4), (12, 14)),
    ],
)
def test_transposed_convolution_with_bias(padding, strides, kernel, size):
    options = struct.pack("<3i", {"same": 1, "valid": 2}[padding], strides[1], strides[0])
    given = [Real((1, 4, 6, 3)), Weights((5, *kernel, 3)), Bias(5)]
    output = Tensor(np.zeros((1, *size, 5), np.float32))
    contents, inputs, _ = Case(TRANSPOSED, (), given, options, [output]).make("float32")
    # Of LiteRT's kernels, only XNNPACK's run it.
    expected = run_litert(contents, feeds(inputs), OpResolverType.AUTO)
    assert_runs_as(contents, feeds(inputs), expected)


def pool_3d(x, kernel, strides, padding, function):
    """TensorFlow's pooling, in which padding takes no part."""
    for axis, (length, stride) in enumerate(zip(kernel, strides, strict=True)):
        size = x.shape[axis]
        count = -(-size // stride) if padding == "SAME" else (size - length) // stride + 1
        before = max((count - 1) * stride + length - size, 0) // 2
        starts = np.arange(count) * stride - before
        windows = [x.take(range(max(s, 0), min(s + length, size)), axis) for s in starts]
        x = np.stack([function(window, axis) for window in windows], axis)
    return x


@pytest.mark.parametrize("kind", ["float32", "int8", "int16"])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(("name", "function"), [("AveragePool3D", np.mean), ("MaxPool3D", np.max)])
def test_pool_3d(name, function, padding, kind):
    """LiteRT's Python package does not register these, so NumPy judges them."""
    kernel, strides = [1, 2, 3, 4, 1], [1, 2, 1, 3, 1]
    options = flexbuffers.Builder()
    with options.Map():
        options.String("data_format", "NDHWC")
        options.String("padding", padding)
        options.TypedVectorFromElements("ksize", kernel)
        options.TypedVectorFromElements("strides", strides)
    (x,) = Case(name, (), [Real((2, 5, 6, 8, 3))]).make_inputs(kind)
    contents = pack(one_operator(name, [x], [x], bytes(options.Finish())))
    pooled = pool_3d(x.data.astype(np.float64), kernel, strides, padding, function)
    expected = pooled.astype(kind) if kind == "float32" else quantize(pooled, kind, 1)
    assert_runs_as(contents, [x.data], [expected], steps=int(function is np.mean))
