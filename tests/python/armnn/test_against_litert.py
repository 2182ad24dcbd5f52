"""The layers that came after Arm NN 20.08, and those that its CpuRef gets wrong or cannot run."""

import contextlib
import itertools
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ActivationFunctionType, LSTMKernelType, Padding

from tflite.runners import run_litert, stream_litert
from tflite.test_recurrent import BATCH, FEATURES, STEPS, UNITS, Draft, Lstm
from tflite.writer import Tensor, constant, feeds, make, one_operator, pack

from .layer import NCDHW, NCHW, NDHWC, NHWC, Layer, blank, factors, ints, like, noise

SHAPE = (2, 3, 4, 6)


def litert(operator, inputs, output, options=None):
    """Lists among the inputs are int32 constants."""
    inputs = [constant(t, np.int32) if isinstance(t, list) else t for t in inputs]
    return run_litert(pack(one_operator(operator, inputs, [output], options)), feeds(inputs))[0]


def twin(layer, operator, *more, options=None):
    """The layer, and what an operator gives for its inputs and then some more."""
    return layer, lambda: litert(operator, [*layer.inputs, *more], layer.outputs[0], options)


def transposed(tensor, *order):
    return replace(tensor, data=tensor.data.transpose(order).copy())


def either_kind(kind):
    x, other, y = noise(SHAPE, kind), noise((6,), kind, 0.5, 2, 1), blank(SHAPE, kind, 4)
    for operation, name in ((0, "ADD"), (4, "MUL"), (5, "SUB"), (6, "SQUARED_DIFFERENCE")):
        yield twin(Layer("ElementwiseBinary", (operation,), [x, other], [y]), name)
    for operation, name in ((2, "MAXIMUM"), (3, "MINIMUM")):
        yield twin(
            Layer(
                "ElementwiseBinary", (operation,), [x, replace(x, data=x.data[::-1].copy())], [x]
            ),
            name,
        )
    yield twin(Layer("Activation", (12, 0.0, 0.0), [x], [y]), "GELU")
    for operation, name in enumerate(("SUM", "REDUCE_MAX", "MEAN", "REDUCE_MIN")):
        reduced = like(x, (2, 4)) if operation % 2 else blank((2, 4), kind, 8)
        yield twin(Layer("Reduce", (operation, [1, 3], False), [x], [reduced]), name, [1, 3])
    for mode in (1, 2):
        margins = [(0, 0), (1, 2), (0, 1), (2, 0)]
        layer = Layer("Pad", (margins, 0.0, mode), [x], [like(x, (2, 6, 5, 8))], steps=0)
        yield twin(layer, "MIRROR_PAD", margins, options=make("MirrorPadOptions", mode=mode - 1))
    yield twin(Layer("Tile", ([2, 1, 3, 1],), [x], [like(x, (4, 3, 12, 6))]), "TILE", [2, 1, 3, 1])
    layer = Layer("BroadcastTo", ([2, 3, 6],), [other], [like(other, (2, 3, 6))])
    yield twin(layer, "BROADCAST_TO", [2, 3, 6])
    yield twin(Layer("ReverseV2", (), [x, ints([2])], [x]), "REVERSE_V2")
    yield twin(Layer("ReverseV2", (), [x], [x], [ints([1])]), "REVERSE_V2", [1])
    yield twin(
        Layer("GatherNd", (), [x, ints([[1, 2], [0, 1]])], [like(x, (2, 4, 6))]), "GATHER_ND"
    )
    layer = Layer("Gather", (2,), [x, ints([3, 0])], [like(x, (2, 3, 2, 6))])
    yield twin(layer, "GATHER", options=make("GatherOptions", axis=2))
    yield twin(
        Layer("Shape", (), [x], [ints(SHAPE)]), "SHAPE", options=make("ShapeOptions", outType=2)
    )
    for flip_a, flip_b in itertools.product((False, True), repeat=2):
        a, b = (
            noise((2, 5, 3) if flip_a else (2, 3, 5), kind),
            noise((4, 5) if flip_b else (5, 4), kind),
        )
        layer = Layer(
            "BatchMatMul", (flip_a, flip_b, 0, 0, NCHW, NCHW), [a, b], [blank((2, 3, 4), kind, 6)]
        )
        yield twin(
            layer, "BATCH_MATMUL", options=make("BatchMatMulOptions", adjX=flip_a, adjY=flip_b)
        )
    shuffled = Layer("ChannelShuffle", (2, 3), [x], [x], steps=0)
    yield (
        shuffled,
        lambda: litert("GATHER", [x, [0, 3, 1, 4, 2, 5]], x, make("GatherOptions", axis=3)),
    )


def floats():
    x, positive = noise(SHAPE, "float32"), noise(SHAPE, "float32", 0.5, 1.5, 1)
    for operation, name in ((6, "LOG"), (7, "SIN"), (8, "CEIL")):
        yield twin(Layer("ElementwiseUnary", (operation,), [positive], [x]), name)
    for operation, name in ((1, "DIV"), (7, "POW")):
        yield twin(Layer("ElementwiseBinary", (operation,), [positive, x], [x]), name)
    yield twin(Layer("Reduce", (4, [1], False), [x], [like(x, (2, 4, 6))]), "REDUCE_PROD", [1])
    p, q = noise(SHAPE, "bool"), noise((4, 1), "bool", seed=1)
    yield twin(Layer("ElementwiseUnary", (5,), [p], [p]), "LOGICAL_NOT")
    for operation, name in enumerate(("LOGICAL_AND", "LOGICAL_OR")):
        yield twin(Layer("LogicalBinary", (operation,), [p, q], [p]), name)
    for source, target in (("float32", "int32"), ("int32", "float32"), ("uint8", "float32")):
        yield twin(Layer("Cast", (), [noise(SHAPE, source, -9, 9)], [blank(SHAPE, target)]), "CAST")

    places, updates, grid = ints([[2], [0]]), noise((2, 5), "float32"), noise((4, 5), "float32")
    layer = Layer("ScatterNd", (0, False), [ints([4, 5]), places, updates], [grid])
    yield layer, lambda: litert("SCATTER_ND", [places, updates, [4, 5]], grid)
    for number, name in ((1, "ADD"), (2, "SUB"), (3, "MAXIMUM"), (4, "MINIMUM")):

        def scattered(name=name):
            result = grid.data.copy()
            result[[2, 0]] = litert(name, [Tensor(result[[2, 0]]), updates], updates)
            return result

        yield Layer("ScatterNd", (number, True), [grid, places, updates], [grid]), scattered

    a, b = noise((2, 3, 5, 4), "float32"), noise((2, 5, 6, 4), "float32")
    layer = Layer("BatchMatMul", (0, 0, 0, 0, NHWC, NHWC), [a, b], [like(a, (2, 3, 6, 4))])
    planes = [transposed(t, 0, 3, 1, 2) for t in (a, b)]
    yield (
        layer,
        lambda: litert("BATCH_MATMUL", planes, a, make("BatchMatMulOptions")).transpose(0, 2, 3, 1),
    )
    square, identity = noise((2, 4, 4), "float32"), Tensor(np.eye(4, dtype=np.float32))
    adjugate = np.linalg.inv(square.data) * np.linalg.det(square.data)[:, None, None]
    yield (
        Layer("BatchMatMul", (0, 0, 1, 0, NCHW, NCHW), [square, identity], [square]),
        lambda: adjugate,
    )


def volumes(layout):
    order = (0, 4, 1, 2, 3) if layout == NCDHW else range(5)
    x, y = noise((1, 5, 6, 7, 3), "float32"), blank((1, 2, 4, 6, 3), "float32")
    slots = [transposed(x, *order)], [transposed(y, *order)]
    options = make(
        "Conv3DOptions", padding=Padding.VALID, strideD=2, strideH=1, strideW=1, dilationHFactor=2
    )

    def convolved(weights):
        fixed = [replace(t, constant=True) for t in weights]
        return litert("CONV_3D", [x, *fixed], y, options).transpose(*order)

    weights = factors("float32", x, (3, 2, 2, 3, 3), 3)
    settings = (layout, 0, 0, 0, 0, 1, 1, 2, 1, 0, 0, 2, 1)
    yield Layer("Convolution3d", settings, *slots, weights), lambda: convolved(weights)
    # An average is a convolution with equal weights on each channel's own values.
    settings = (layout, 0, 0, 0, 0, 1, 1, 3, 2, 1, 0, 1, 0, 0, 2, 3)
    box = np.broadcast_to(np.eye(3, dtype=np.float32) / 18, (3, 3, 2, 3, 3)).copy()
    plain = make("Conv3DOptions", padding=Padding.VALID, strideD=2, strideH=1, strideW=1)
    yield (
        Layer("Pooling3d", settings, *slots),
        lambda: litert("CONV_3D", [x, constant(box), None], y, plain).transpose(*order),
    )


CASES = [*either_kind("float32"), *either_kind("int8"), *floats(), *volumes(NDHWC), *volumes(NCDHW)]


def run_and_reload(layer, program, folder):
    """A layer's outputs, which its saved file must give too."""
    if layer.type == "BroadcastTo":  # Files have no such layer.
        return layer.run(program, "CpuAcc")
    outputs = layer.run(program, "CpuAcc", "build", folder / "new.armnn")
    layer.check(layer.run(program, "CpuRef", "load", folder / "new.armnn"), outputs)
    return outputs


@pytest.mark.parametrize(("layer", "oracle"), CASES, ids=[str(layer) for layer, _ in CASES])
def test_layer(layer, oracle, ours, tmp_path):
    layer.check(run_and_reload(layer, ours, tmp_path), [oracle()])


def old_file_outputs(layer, ours, theirs, folder):
    """Arm NN 20.08 saves a network before it tries to run it."""
    with contextlib.suppress(AssertionError):
        layer.run(theirs, "CpuRef", "build", folder / "old.armnn")
    return layer.run(ours, "CpuAcc", "load", folder / "old.armnn")


@pytest.mark.parametrize(
    "features", ["", "cifg+peephole", "norm", "cifg+norm+projection+projection_bias"]
)
@pytest.mark.parametrize(
    ("type", "kind", "time_major"),
    [
        ("QLstm", "int8", True),
        *(("UnidirectionalSequenceLstm", k, t) for k in ("float", "int8") for t in (False, True)),
    ],
)
def test_lstm(type, kind, time_major, features, ours, theirs, tmp_path):
    """The second frame starts from the state that the first one gave."""
    features, draft = features.split("+"), Draft(kind)
    lstm = Lstm(draft, features)
    scales = (0.0,) * 6
    if draft.is_integer:
        hidden = lstm.intermediates[4]
        if "projection" in features:
            hidden.zero_point = 0  # LiteRT mirrors it, and Arm NN does not.
        scales = (*(t.scale for t in lstm.intermediates), hidden.zero_point)
    variant = tuple(name in features for name in ("cifg", "peephole", "projection", "norm"))
    clips = {
        "fusedActivationFunction": ActivationFunctionType.TANH,
        "cellClip": 1.5,
        "projClip": 0.0,
    }
    if type == "QLstm":
        lead, settings = (BATCH,), (*variant, 1.5, 0.0, *scales)
        operator, options = "LSTM", make("LSTMOptions", **clips)
    else:
        lead = (STEPS, BATCH) if time_major else (BATCH, STEPS)
        settings = (*variant, 4, 1.5, 0.0, time_major, *scales)
        operator = "UNIDIRECTIONAL_SEQUENCE_LSTM"
        options = make("UnidirectionalSequenceLSTMOptions", timeMajor=time_major, **clips)
    x, y = draft.activation(*lead, FEATURES), draft.activation(*lead, lstm.width, **lstm.hidden)
    frames = [noise(x.data.shape, x.data.dtype.name, seed=seed).data for seed in range(2)]
    operands = [x, *lstm.weights, *lstm.state, *lstm.norms]
    model = draft.write(operator, operands, [y], options, lstm.intermediates)
    (expected,) = stream_litert(model, [[frame] for frame in frames])

    state = [replace(t, data=t.data + t.zero_point) for t in lstm.state]
    for frame, wanted in zip(frames, expected, strict=True):
        inputs = [replace(x, data=frame), *state]
        layer = Layer(type, settings, inputs, [*state, y], [*lstm.weights, *lstm.norms], steps=0)
        is_savable = type == "QLstm" or not draft.is_integer
        outputs = run_and_reload(layer, ours, tmp_path) if is_savable else layer.run(ours, "CpuAcc")
        layer.check(outputs, [None, None, wanted])
        state = [replace(t, data=data) for t, data in zip(state, outputs, strict=False)]
    if type == "QLstm":
        layer.check(old_file_outputs(layer, ours, theirs, tmp_path), outputs)


def test_quantized_lstm(ours, theirs, tmp_path):
    def fixed(shape, seed):
        return Tensor(noise(shape, "uint8", seed=seed).data, 2**-7, 128)

    x, h = fixed((BATCH, FEATURES), 0), fixed((BATCH, UNITS), 1)
    c = Tensor(noise((BATCH, UNITS), "int16").data // 16, 2**-11)
    matrix = Tensor(noise((4 * UNITS, FEATURES + UNITS), "uint8").data, 0.004, 120, constant=True)
    bias = Tensor(noise((4 * UNITS,), "int32", -9000, 9000).data, 0.004 / 128, constant=True)
    temporaries = [
        fixed((BATCH, FEATURES + UNITS), 0),
        Tensor(np.zeros((BATCH, 4 * UNITS), np.int16), 2**-12),
    ]
    options = make(
        "LSTMOptions",
        kernelType=LSTMKernelType.BASIC,
        fusedActivationFunction=ActivationFunctionType.TANH,
    )
    model = pack(one_operator("LSTM", [x, h, matrix, bias, c], [h, c, *temporaries], options))
    next_h, next_c, *_ = run_litert(model, [x.data, h.data, c.data])

    def gates(tensor, columns):
        """LiteRT's second gate is the candidate, and Arm NN's is the forget gate."""
        return [
            replace(tensor, data=np.split(tensor.data, 4)[gate][..., columns])
            for gate in (0, 2, 1, 3)
        ]

    weights = [
        *gates(matrix, slice(FEATURES)),
        *gates(matrix, slice(FEATURES, None)),
        *[None] * 3,
        *gates(bias, slice(None)),
    ]
    layer = Layer("QuantizedLstm", (), [x, c, h], [c, h], weights, steps=0)
    layer.check(run_and_reload(layer, ours, tmp_path), [next_c, next_h])
    layer.check(old_file_outputs(layer, ours, theirs, tmp_path), [next_c, next_h])
