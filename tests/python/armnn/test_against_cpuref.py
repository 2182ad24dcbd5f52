"""Each layer that Arm NN 20.08's CpuRef runs, and the files that both libraries write for it."""

import itertools
from dataclasses import replace

import pytest

from tflite.writer import Tensor

from .layer import (
    NCHW,
    NHWC,
    VARIANTS,
    Layer,
    blank,
    factors,
    float_weights,
    ints,
    like,
    lstm_weights,
    noise,
)

KINDS = ("float32", "uint8", "int8")
SHAPE = (2, 3, 4, 5)


def image(layout, batch, height, width, channels):
    return (batch, channels, height, width) if layout == NCHW else (batch, height, width, channels)


def elementwise(kind):
    x, positive, y = noise(SHAPE, kind), noise(SHAPE, kind, 0.3, 2, 2), blank(SHAPE, kind)
    for function in range(12):
        a, b = {4: (1.5, -0.5), 6: (0.2, 0)}.get(function, (0.8, 0.6))
        yield Layer("Activation", (function, a, b), [positive if function == 8 else x], [y])
    for operation in range(5):
        yield Layer("ElementwiseUnary", (operation,), [positive if operation in (2, 3) else x], [y])
    other = noise((1, 3, 1, 5), kind, 0.5, 2, 1)
    for name in (
        "Addition",
        "Subtraction",
        "Multiplication",
        "Division",
        "Maximum",
        "Minimum",
        "Prelu",
    ):
        yield Layer(name, (), [x, other], [blank(SHAPE, kind, 3)])
    partly_equal = replace(x, data=x.data[:, :1])
    for operation in range(6):
        yield Layer("Comparison", (operation,), [x, partly_equal], [blank(SHAPE, "bool")])
    for axis in (-1, 1):
        yield Layer("Softmax", (0.7, axis), [x], [blank(SHAPE, kind, 1)])
    for function, axis in ((0, 1), (1, -1)):
        yield Layer("ArgMinMax", (function, axis), [x], [ints(x.data.max(axis))])
    for axes, keep, shape in (
        ([1, 2], True, (2, 1, 1, 5)),
        ([0], False, SHAPE[1:]),
        ([], False, (1,)),
    ):
        yield Layer("Mean", (axes, keep), [x], [blank(shape, kind, 1)])
    if kind == "float32":
        yield Layer("Floor", (), [x], [y])
        yield Layer("LogSoftmax", (0.7, -1), [x], [y])
        yield Layer("LogSoftmax", (1.0, 1), [x], [y])
    else:
        yield Layer("Quantize", (), [noise(SHAPE, "float32")], [y])
        yield Layer("Quantize", (), [noise(SHAPE, "int16")], [y])
        yield Layer("Dequantize", (), [x], [blank(SHAPE, "float32")])


def moving(kind):
    x = noise(SHAPE, kind)

    def same(name, settings, *shapes, inputs=(x,)):
        return Layer(name, settings, list(inputs), [like(x, shape) for shape in shapes], steps=0)

    yield same("Reshape", ([6, 20],), (6, 20))
    yield same("Permute", ([0, 2, 3, 1],), (2, 5, 3, 4))
    yield same("Transpose", ([0, 2, 3, 1],), (2, 4, 5, 3))
    yield same("Slice", ([1, 0, 1, 2], [1, 2, 3, 2]), (1, 2, 3, 2))
    yield same("StridedSlice", ([0, 2, 1, -1], [2, 0, 4, 0], [1, -1, 2, -2], 0, 2, 0), (2, 3, 2, 2))
    yield same("StridedSlice", ([1, 0, 2, 1], [2, 3, 3, 4], [1, 1, 1, 1], 8, 0, 5), (3, 4))
    yield same("Pad", ([(0, 0), (1, 2), (0, 1), (2, 0)], 7.0, 0), (2, 6, 5, 7))
    yield same("Gather", (0,), (2, 2, 3, 4, 5), inputs=(x, ints([[1, 0], [1, 1]])))
    views = [[0, 0, 0, 0], [0, 0, 1, 0]], [[2, 3, 1, 5], [2, 3, 3, 5]]
    yield same("Splitter", (*views, 2), *views[1])
    parts = [noise(shape, kind, seed=seed) for seed, shape in enumerate(views[1])]
    yield Layer("Concat", (*views, 2), parts, [blank(SHAPE, kind)])
    rows = [noise((3, 4), kind), replace(noise((3, 4), kind), data=x.data[0, :, :, 0])]
    yield same("Stack", (1, 2, [3, 4]), (3, 2, 4), inputs=rows)
    yield Layer("Constant", (), [], [like(x, SHAPE)], [x])
    yield Layer("Rank", (), [x], [ints(0)])
    if kind == "float32":
        yield same("Fill", (1.5,), (2, 3), inputs=[ints([2, 3])])


def products(kind, layout):
    x = noise(image(layout, 2, 7, 6, 3), kind)
    for window, dilations, size in (
        ((1, 0, 2, 1, 2, 1), (1, 1), (3, 8)),
        ((2, 2, 0, 0, 1, 2), (2, 3), (7, 2)),
    ):
        y = blank(image(layout, 2, *size, 6), kind, 4)
        weights = factors(kind, x, image(layout, 6, 3, 2, 3), 6, 0)
        yield Layer("Convolution2d", (layout, *window, *dilations), [x], [y], weights)
        weights = factors(kind, x, (1, 3, 2, 6), 6, 3 if dilations == (1, 1) else None)
        yield Layer("DepthwiseConvolution2d", (layout, *window, *dilations), [x], [y], weights)
    # Arm NN 20.08 infers the wrong number of channels for a batch of two.
    first, y = replace(x, data=x.data[:1]), blank(image(layout, 1, 14, 15, 4), kind, 4)
    weights = factors(kind, x, image(layout, 4, 3, 2, 3), 4)
    yield Layer("TransposeConvolution2d", (layout, 1, 0, 1, 1, 2, 3), [first], [y], weights)
    transposed = layout == NHWC
    weights = factors(kind, x, (4, 126) if transposed else (126, 4), 4)
    yield Layer("FullyConnected", (transposed,), [x], [blank((2, 4), kind, 12)], weights)


def images(kind, layout):
    shape = image(layout, 2, 6, 8, 4)
    x, y = noise(shape, kind), blank(shape, kind)
    for algorithm, rounding, method in itertools.product(range(3), range(2), range(2)):
        settings = (layout, 1, 1, 0, 1, 2, 2, 3, 2, algorithm, rounding, method)
        yield Layer("Pooling2d", settings, [x], [blank(image(layout, 2, 3 + rounding, 4, 4), kind)])
    for algorithm in range(2):
        settings = (layout, 0, 0, 0, 0, 0, 0, 6, 8, algorithm, 0, 1)
        yield Layer("Pooling2d", settings, [x], [like(x, image(layout, 2, 1, 1, 4))])
        settings = (layout, 3, 0, 0, 0, 1, 2, 2, 2, algorithm, 0, 1)
        yield Layer("Pooling2d", settings, [x], [like(x, image(layout, 2, 8, 4, 4))])
    for method, (corners, centres) in itertools.product(range(2), ((0, 0), (1, 0), (0, 1))):
        resized = like(x, image(layout, 2, 10, 4, 4))
        yield Layer("Resize", (layout, method, 10, 4, corners, centres), [x], [resized])
    yield Layer("SpaceToDepth", (layout, 2), [x], [like(x, image(layout, 2, 3, 4, 16))])
    yield Layer("DepthToSpace", (layout, 2), [x], [like(x, image(layout, 2, 12, 16, 1))])
    spread = like(x, image(layout, 12, 4, 3, 4))
    yield Layer("SpaceToBatchNd", (layout, [2, 3], [(1, 1), (0, 1)]), [x], [spread])
    gathered = like(x, image(layout, 1, 11, 8, 4))
    yield Layer("BatchToSpaceNd", (layout, [2, 1], [(1, 0), (0, 0)]), [x], [gathered])
    vectors = [noise((4,), kind, 0.5, 2, seed) for seed in range(4)]
    yield Layer("BatchNormalization", (layout, 0.01), [x], [blank(shape, kind, 6)], vectors)
    yield Layer("L2Normalization", (layout, 3.0), [x], [blank(shape, kind, 1)])
    # CpuRef 20.08 writes this layer's output in its input's quantisation.
    yield Layer("Normalization", (layout, 0, 3, 0.4, 0.7, 1.2), [x], [x])
    if layout == NCHW:
        yield Layer("Normalization", (layout, 1, 3, 0.4, 0.7, 1.2), [x], [x])
    if kind == "float32":
        yield Layer("InstanceNormalization", (layout, 1.5, 0.25, 0.01), [x], [y])


def composites():
    for variant, activation in zip(VARIANTS, (4, 6, 4, 3), strict=True):
        x, h, c = (noise((2, n), "float32", seed=n) for n in (5, 4 if variant[2] else 6, 6))
        scratch = blank((2, 18 if variant[0] else 24), "float32")
        weights = lstm_weights(variant, float_weights)
        yield Layer(
            "Lstm", (*variant, activation, 1.5, 0.9), [x, h, c], [scratch, h, c, h], weights
        )
    anchors = noise((12, 4), "float32", 0.3, 0.9)
    found = [blank(shape, "float32") for shape in ((1, 4, 4), (1, 4), (1, 4), (1,))]
    for regular in (False, True):
        inputs = [noise((1, 12, 4), "float32"), noise((1, 12, 4), "float32", 0, 1, 1)]
        settings = (4, 3, 3, regular, 0.2, 0.6, 10.0, 9.0, 5.0, 4.0)
        yield Layer("DetectionPostProcess", settings, inputs, found, [anchors])
    for kind in ("float16", "int16"):
        x = noise(SHAPE, kind)
        yield Layer("Addition", (), [x, noise(SHAPE, kind, seed=1)], [blank(SHAPE, kind, 4)])
        yield Layer("Activation", (0, 0.0, 0.0), [x], [blank(SHAPE, kind, 1)])


LAYERS = [
    *(layer for kind in KINDS for layer in (*elementwise(kind), *moving(kind))),
    *(
        layer
        for kind, layout in itertools.product(KINDS, (NCHW, NHWC))
        for layer in (*products(kind, layout), *images(kind, layout))
    ),
    *composites(),
]


def for_old_api(layer):
    """Arm NN 20.08 takes depthwise weights as [multiplier, channels, height, width]."""
    if layer.type != "DepthwiseConvolution2d":
        return layer
    weights, bias = layer.weights
    moved = weights.data.reshape(3, 2, 3, 2).transpose(3, 2, 0, 1)
    return replace(layer, weights=[Tensor(moved, weights.scale, weights.zero_point), bias])


def old_serializer_fails(layer):
    """It drops Softmax's axis, writes SoftReLu as Sigmoid, and crashes on the plainest LSTM."""
    return (
        (layer.type == "Softmax" and layer.settings[1] != -1)
        or (layer.type == "Activation" and layer.settings[0] == 5)
        or (layer.type == "Lstm" and not any(layer.settings[:4]))
    )


def old_deserializer_fails(layer):
    """It lacks weights as inputs, ElementwiseUnary, Fill's value and L2 pooling."""
    products = ("Convolution2d", "DepthwiseConvolution2d", "FullyConnected")
    is_l2_pooling = layer.type == "Pooling2d" and layer.settings[9] == 2
    return layer.type in (*products, "ElementwiseUnary", "Fill") or is_l2_pooling


@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_layer(layer, ours, theirs, tmp_path):
    old, new = "-" if old_serializer_fails(layer) else tmp_path / "old", tmp_path / "new"
    expected = for_old_api(layer).run(theirs, "CpuRef", "build", old)
    if layer.type == "Lstm":
        expected[0] = None  # It is scratch memory.
    layer.check(layer.run(ours, "CpuAcc", "build", new), expected)
    layer.check(layer.run(ours, "CpuRef", "load", new), expected)
    if old != "-":
        layer.check(layer.run(ours, "CpuAcc", "load", old), expected)
        if not old_deserializer_fails(layer):
            layer.check(layer.run(theirs, "CpuRef", "load", new), expected)
