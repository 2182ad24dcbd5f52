"""Recurrent operators against LiteRT, over several frames, so that their state counts too."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation
from ai_edge_litert.schema_py_generated import LSTMKernelType

import ulna

from .runners import (
    BACKENDS,
    assert_matches,
    assert_runs_as,
    run_litert,
    start_wholly_delegated,
    stream_litert,
    stream_ulna,
)
from .writer import Tensor, add_tensor, constant, feeds, make, noise, one_operator, pack

OPERATORS = {"LSTM", "RNN", "SVDF"} | {
    f"{ways}DIRECTIONAL_SEQUENCE_{cell}" for ways in ("UNI", "BI") for cell in ("LSTM", "RNN")
}
BATCH, STEPS, FEATURES, UNITS, FRAMES = 3, 4, 7, 21, 4
REAL_KINDS = ["float", "symmetric", "asymmetric"]
# Where a value lies between two int8 steps, its last bit decides between them.
TOLERANCES = {"float": 2e-5, "symmetric": 0.02, "asymmetric": 0.02, "int8": 0}


def subsets(*names):
    counts = range(len(names) + 1)
    return ["+".join(some) for count in counts for some in itertools.combinations(names, count)]


class Variable(Tensor):
    pass


class Draft:
    """Random tensors in one arithmetic: floats, floats with int8 weights, or integers."""

    def __init__(self, kind):
        self.kind, self.is_integer = kind, kind == "int8"
        self.rng = np.random.default_rng(5)

    def activation(self, *shape, scale=0.02, zero_point=-9, dtype=np.int8, make=Tensor):
        if self.is_integer:
            return make(np.zeros(shape, dtype), scale, zero_point)
        return make(np.zeros(shape, np.float32))

    def weights(self, *shape, reach=0.5, dtype=np.int8):
        values = self.rng.uniform(-1, 1, shape)
        if self.kind == "float":
            return constant(values * reach, np.float32)
        dtype = dtype if self.is_integer else np.int8
        top = np.iinfo(dtype).max
        scale = reach * self.rng.uniform(0.7, 1.3) / top
        return Tensor(np.rint(values * top).astype(dtype), scale, constant=True)

    def vector(self, length, low=-0.5, high=0.5, scale=None, dtype=np.int32):
        values = self.rng.uniform(low, high, length)
        if self.is_integer:
            return Tensor(np.rint(values / scale).astype(dtype), scale, constant=True)
        return constant(values, np.float32)

    def options(self, table, **fields):
        return make(table, asymmetricQuantizeInputs=self.kind == "asymmetric", **fields)

    def write(self, name, inputs, outputs, options, intermediates=()):
        model = one_operator(name, inputs, outputs, options)
        graph = model.subgraphs[0]
        for index, tensor in zip(graph.operators[0].inputs, inputs, strict=True):
            if isinstance(tensor, Variable):
                graph.tensors[index].isVariable = True
                graph.inputs.remove(index)
        graph.operators[0].intermediates = [add_tensor(model, t) for t in intermediates]
        return pack(model)

    def check(self, name, inputs, outputs, options, intermediates=(), steps=0, oracle=None):
        contents = self.write(name, inputs, outputs, options, intermediates)
        fed = feeds(t for t in inputs if not isinstance(t, Variable))
        frames = [[noise(self.rng, x.shape, x.dtype) for x in fed] for _ in range(FRAMES)]
        expected = oracle(frames) if oracle else stream_litert(contents, frames)
        assert all(len(np.unique(output)) > 20 for output in expected)
        for backends in BACKENDS:
            outputs = stream_ulna(ulna.load(contents, backends=backends, threads=1), frames)
            assert_matches(outputs, expected, steps, TOLERANCES[self.kind])
        outputs = stream_litert(contents, frames, start_wholly_delegated)
        assert_matches(outputs, expected, steps, TOLERANCES[self.kind])


class Lstm:
    """The tensors of one direction."""

    def __init__(self, draft, features, cell_bits=12):
        def gates(make):
            return [None if "cifg" in features else make(), make(), make(), make()]

        # LiteRT's integer peephole stops at the width, and not at the number of units.
        narrows = "projection" in features and not (draft.is_integer and "peephole" in features)
        self.width = width = 10 if narrows else UNITS
        self.gates = gates
        matrices = gates(lambda: draft.weights(UNITS, FEATURES))
        recurrent_shape = (UNITS,) if "diagonal" in features else (UNITS, width)
        recurrent = Draft("float") if "diagonal" in features else draft
        peepholes = gates(lambda: draft.weights(UNITS, dtype=np.int16))[:3]
        self.norms = gates(lambda: draft.vector(UNITS, 0.5, 1.5, 2**-14 * 0.9, np.int16))
        bias_scale = 2**-24 * 0.9 if "norm" in features else 0.02 / 254
        if "norm" not in features:
            self.norms = [None] * 4
        self.weights = [
            *matrices,
            *gates(lambda: recurrent.weights(*recurrent_shape)),
            *(peepholes if "peephole" in features else [None] * 3),
            *gates(lambda: draft.vector(UNITS, scale=bias_scale)),
            draft.weights(width, UNITS) if "projection" in features else None,
            draft.vector(width, -0.1, 0.1, 3e-5) if "projection_bias" in features else None,
        ]
        self.hidden = {"scale": 0.007, "zero_point": 5}
        self.state = [
            draft.activation(BATCH, width, **self.hidden, make=Variable),
            draft.activation(
                BATCH, UNITS, scale=2.0**-cell_bits, zero_point=0, dtype=np.int16, make=Variable
            ),
        ]
        unprojected = (
            {"scale": 0.005, "zero_point": -20} if "projection" in features else self.hidden
        )
        self.intermediates = [
            *(draft.activation(0, scale=s, zero_point=0, dtype=np.int16) for s in [3e-4, 4e-4] * 2),
            draft.activation(0, **unprojected),
        ] * draft.is_integer
        self.clips = {"cellClip": 0.7, "projClip": 0.3} if "clip" in features else {}


def sequence_shape(features, length=FEATURES):
    return (STEPS, BATCH, length) if "time_major" in features else (BATCH, STEPS, length)


def check_lstm(name, kind, features, activation=Activation.TANH, cell_bits=12):
    draft = Draft(kind)
    one_step = name == "LSTM"
    x = draft.activation(*((BATCH, FEATURES) if one_step else sequence_shape(features)))
    lstm = Lstm(draft, features, cell_bits)
    fields = {"fusedActivationFunction": activation, **lstm.clips}
    if not one_step:
        fields |= {
            "timeMajor": "time_major" in features,
            "diagonalRecurrentTensors": "diagonal" in features,
        }
    table = "LSTMOptions" if one_step else "UnidirectionalSequenceLSTMOptions"
    inputs = [x, *lstm.weights, *lstm.state, *lstm.norms]
    output = draft.activation(*x.data.shape[:-1], lstm.width, **lstm.hidden)
    draft.check(name, inputs, [output], draft.options(table, **fields), lstm.intermediates)


def with_each_projection(combinations):
    extras = ["", "+projection", "+projection_bias"]
    return [features + extra for features in combinations for extra in extras]


@pytest.mark.parametrize("kind", [*REAL_KINDS, "int8"])
@pytest.mark.parametrize("name", ["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"])
def test_every_lstm(name, kind, subtests):
    layouts = [] if name == "LSTM" else ["time_major"]
    for features in with_each_projection(subsets("cifg", "peephole", "norm", "clip", *layouts)):
        with subtests.test(features):
            check_lstm(name, kind, features)


@pytest.mark.parametrize("activation", ["RELU", "RELU_N1_TO_1", "RELU6"])
def test_lstm_activation(activation):
    """With NONE, LiteRT reads a buffer that it has not written."""
    check_lstm("LSTM", "float", "", getattr(Activation, activation))


@pytest.mark.parametrize("bits", range(9, 16))
def test_integer_lstm_at_each_cell_scale(bits):
    check_lstm("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8", "peephole", cell_bits=bits)


@pytest.mark.parametrize("kind", REAL_KINDS)
def test_diagonal_recurrent_weights(kind):
    check_lstm("UNIDIRECTIONAL_SEQUENCE_LSTM", kind, "diagonal")


def two_way_layouts():
    seconds = ["", "+second", "+second+extra"]
    return [features + second for features in subsets("time_major", "merge") for second in seconds]


def check_two_ways(draft, name, table, features, inputs, **fields):
    """LiteRT misplaces batch-major rows as it merges, so its two outputs are merged here."""
    fields |= {"timeMajor": "time_major" in features, "fusedActivationFunction": Activation.TANH}
    outputs = [draft.activation(1), draft.activation(1)]
    apart = draft.options(table, **fields)
    if "merge" not in features:
        draft.check(name, inputs, outputs, apart)
        return

    def merge(frames):
        both = stream_litert(draft.write(name, inputs, outputs, apart), frames)
        return [np.concatenate(both, axis=-1)]

    merged = draft.options(table, mergeOutputs=True, **fields)
    draft.check(name, inputs, outputs[:1], merged, oracle=None if apart.timeMajor else merge)


def check_bidirectional_lstm(kind, features):
    draft = Draft(kind)
    x = draft.activation(*sequence_shape(features))
    forward, backward = Lstm(draft, features), Lstm(draft, features)
    inputs = [x, *forward.weights, *backward.weights, *forward.state, *backward.state]
    inputs.append(draft.activation(*x.data.shape) if "second" in features else None)
    for _ in range(2):
        extra = forward.gates(lambda: draft.weights(UNITS, FEATURES))
        inputs += extra if "extra" in features else [None] * 4
    name, table = "BIDIRECTIONAL_SEQUENCE_LSTM", "BidirectionalSequenceLSTMOptions"
    check_two_ways(draft, name, table, features, inputs, **forward.clips)


@pytest.mark.parametrize("kind", REAL_KINDS)
def test_every_bidirectional_lstm(kind, subtests):
    cells = with_each_projection(subsets("cifg", "peephole", "clip"))
    for cell, layout in itertools.product(cells, two_way_layouts()):
        with subtests.test(f"{cell}+{layout}"):
            check_bidirectional_lstm(kind, f"{cell}+{layout}")


@pytest.mark.parametrize("kind", ["float", "uint8"])
def test_basic_lstm(kind):
    rng = np.random.default_rng(8)

    def tensor(shape, dtype, scale, zero_point=0, **more):
        if kind == "float":
            return Tensor(noise(rng, shape, np.dtype(np.float32)), **more)
        return Tensor(noise(rng, shape, np.dtype(dtype)), scale, zero_point, **more)

    def byte(length):
        return tensor((BATCH, length), np.uint8, 1 / 128, 128)

    def cell():
        return tensor((BATCH, UNITS), np.int16, 2**-11)

    weights = tensor((4 * UNITS, FEATURES + UNITS), np.uint8, 0.005, 120, constant=True)
    bias = tensor(4 * UNITS, np.int32, 0.005 / 128, constant=True)
    if kind == "uint8":
        bias.data >>= 17
    inputs = [byte(FEATURES), byte(UNITS), weights, bias, cell()]
    sums = tensor((BATCH, 4 * UNITS), np.int16, 2**-12)
    outputs = [byte(UNITS), cell(), byte(FEATURES + UNITS), sums]
    options = make(
        "LSTMOptions", fusedActivationFunction=Activation.TANH, kernelType=LSTMKernelType.BASIC
    )
    model = one_operator("LSTM", inputs, outputs, options)
    for kept, steps in ((slice(None), 1), (slice(2), 0)):  # The state is exact.
        model.subgraphs[0].outputs = model.subgraphs[0].outputs[kept]
        expected = run_litert(pack(model), feeds(inputs))
        assert_runs_as(pack(model), feeds(inputs), expected, delegated=False, steps=steps)

    # The delegate takes it only if its state is in variables.
    graph = model.subgraphs[0]
    for index in graph.inputs[1:]:
        graph.tensors[index].isVariable = True
    del graph.inputs[1:]
    frames = [[byte(FEATURES).data] for _ in range(FRAMES)]
    outputs = stream_litert(pack(model), frames, start_wholly_delegated)
    assert_matches(outputs, stream_litert(pack(model), frames))


def rnn_tensors(draft):
    state = draft.activation(BATCH, UNITS, make=Variable)
    recurrent = draft.weights(UNITS, UNITS, reach=0.25)
    return [draft.weights(UNITS, FEATURES), recurrent, draft.vector(UNITS), state]


@pytest.mark.parametrize("kind", REAL_KINDS)
@pytest.mark.parametrize("activation", ["NONE", "RELU", "RELU6", "TANH"])
@pytest.mark.parametrize("layout", ["one_step", "time_major", "batch_major"])
def test_rnn(layout, activation, kind):
    draft = Draft(kind)
    fields = {"fusedActivationFunction": getattr(Activation, activation)}
    if layout == "one_step":
        name, shape, options = "RNN", (BATCH, FEATURES), draft.options("RNNOptions", **fields)
    else:
        name, shape = "UNIDIRECTIONAL_SEQUENCE_RNN", sequence_shape(layout)
        options = draft.options("SequenceRNNOptions", timeMajor=layout == "time_major", **fields)
    inputs = [draft.activation(*shape), *rnn_tensors(draft)]
    draft.check(name, inputs, [draft.activation(1)], options)


@pytest.mark.parametrize(
    ("features", "kind"),
    [(f, "float") for f in two_way_layouts() if "time_major" in f or not f.endswith("second")]
    + list(itertools.product(["", "merge"], REAL_KINDS[1:])),
)
def test_bidirectional_rnn(features, kind):
    """LiteRT has the rest wrong. Batch-major, it ignores the backward direction's own input. With
    int8 weights, it runs a time-major sequence once for each of its steps."""
    draft = Draft(kind)
    shape = sequence_shape(features)
    inputs = [draft.activation(*shape), *rnn_tensors(draft), *rnn_tensors(draft)]
    inputs.append(draft.activation(*shape) if "second" in features else None)
    inputs += [draft.weights(UNITS, FEATURES) if "extra" in features else None for _ in range(2)]
    name, table = "BIDIRECTIONAL_SEQUENCE_RNN", "BidirectionalSequenceRNNOptions"
    check_two_ways(draft, name, table, features, inputs)


@pytest.mark.parametrize("kind", [*REAL_KINDS, "int8"])
@pytest.mark.parametrize(
    ("rank", "memory", "has_bias"), [(1, 3, True), (2, 3, False), (3, 1, True)]
)
def test_svdf(rank, memory, has_bias, kind):
    draft = Draft(kind)
    filters = rank * UNITS
    state = {"scale": 1e-3, "zero_point": 0, "dtype": np.int16, "make": Variable}
    inputs = [
        draft.activation(BATCH, FEATURES),
        draft.weights(filters, FEATURES),
        draft.weights(filters, memory, dtype=np.int16),
        draft.vector(UNITS, scale=1.5e-8) if has_bias else None,
        draft.activation(BATCH, filters * memory, **state),
    ]
    options = draft.options("SVDFOptions", rank=rank, fusedActivationFunction=Activation.RELU)
    output = draft.activation(BATCH, UNITS, scale=0.01, zero_point=-128)
    draft.check("SVDF", inputs, [output], options, steps=1)


def test_a_cell_scale_that_is_no_power_of_two_is_refused():
    draft = Draft("int8")
    x = draft.activation(BATCH, FEATURES)
    lstm = Lstm(draft, "", cell_bits=11.5)
    model = one_operator("LSTM", [x, *lstm.weights, *lstm.state], [lstm.state[0]])
    with pytest.raises(ulna.Error, match=r"LSTM #0.*5 intermediate tensors, but this has .* and 0"):
        ulna.load(pack(model))
    operator = model.subgraphs[0].operators[0]
    operator.intermediates = [add_tensor(model, tensor) for tensor in lstm.intermediates]
    with pytest.raises(ulna.Error, match=r"LSTM #0.*cell state.*power of two"):
        ulna.load(pack(model))


@pytest.mark.parametrize("kind", ["float", "symmetric", "int8"])
def test_any_one_wrong_tensor_gives_an_error_or_runs(kind):
    draft = Draft(kind)
    lstm = Lstm(draft, "peephole+norm+projection_bias")
    inputs = [draft.activation(BATCH, STEPS, FEATURES), *lstm.weights, *lstm.state, *lstm.norms]
    name, outputs = "UNIDIRECTIONAL_SEQUENCE_LSTM", [draft.activation(1, **lstm.hidden)]
    refused = 0
    for index, tensor in enumerate(inputs):
        data = tensor.data
        shapes = [data[:0], data[:1], data[..., 1:], data[None], data.ravel(), data.flat[0]]
        others = [replace(tensor, data=np.array(array)) for array in shapes]
        others += [replace(tensor, data=data.astype(t)) for t in (np.uint8, np.int16, np.float32)]
        for other in (None, replace(tensor, scale=1e30), *others):
            changed = [*inputs[:index], other, *inputs[index + 1 :]]
            try:
                model = ulna.load(draft.write(name, changed, outputs, None, lstm.intermediates))
                model.run(*(np.zeros(info.shape, info.dtype) for info in model.inputs))
            except ulna.Error:
                refused += 1
    assert refused > 5 * len(inputs)
