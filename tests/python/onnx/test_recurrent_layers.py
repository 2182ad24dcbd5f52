"""LSTM, GRU and RNN against ONNX Runtime, and state that ties carry."""

import itertools
import wave

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import detect_voice
import ulna

STEPS, BATCH, FEATURES, UNITS = 5, 4, 7, 19
GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
FLAGS = {"LSTM": ["peephole", "input_forget"], "GRU": ["linear_before_reset"], "RNN": []}
# Each with its alpha and beta.
FUNCTIONS = {
    "Relu": (),
    "Tanh": (),
    "Sigmoid": (),
    "Affine": (0.3, 0.1),
    "LeakyRelu": (0.2,),
    "ThresholdedRelu": (0.1,),
    "ScaledTanh": (0.9, 1.2),
    "HardSigmoid": (0.3, 0.4),
    "Elu": (0.7,),
    "Softsign": (),
    "Softplus": (),
}


def start_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options)


def layer(cell, direction="forward", features=(), dtype=np.float32, **attributes):
    """A model of one node, and its inputs."""
    rng = np.random.default_rng(3)
    ways, rows = 2 if direction == "bidirectional" else 1, GATES[cell] * UNITS

    def random(*shape, reach=0.3):
        return rng.uniform(-reach, reach, shape).astype(dtype)

    weights = {"W": random(ways, rows, FEATURES), "R": random(ways, rows, UNITS)}
    feeds = {"X": random(STEPS, BATCH, FEATURES, reach=1)}
    states = ["h", "c"] if cell == "LSTM" else ["h"]
    if "bias" in features:
        weights["B"] = random(ways, 2 * rows)
    if "peephole" in features:
        weights["P"] = random(ways, 3 * UNITS)
    if "state" in features:
        feeds |= {name: random(ways, BATCH, UNITS, reach=1) for name in states}
    if attributes.get("layout"):
        feeds = {name: array.swapaxes(0, 1) for name, array in feeds.items()}
    if "lengths" in features:
        feeds["lengths"] = np.int32([STEPS, 2, 0, 1])
    if "clip" in features:
        attributes["clip"] = 0.4
    attributes |= {flag: 1 for flag in ("input_forget", "linear_before_reset") if flag in features}
    order = ["X", "W", "R", "B", "lengths", "h"] + (["c", "P"] if cell == "LSTM" else [])
    inputs = [name if name in weights or name in feeds else "" for name in order]
    outputs = ["Y", *(f"last_{name}" for name in states)]
    node = helper.make_node(
        cell, inputs, outputs, hidden_size=UNITS, direction=direction, **attributes
    )

    def declare(name, dtype, shape):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)

    graph = helper.make_graph(
        [node],
        "layer",
        [declare(name, array.dtype, array.shape) for name, array in feeds.items()],
        [declare(name, np.dtype(dtype), None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return model.SerializeToString(), feeds


def assert_gives(contents, feeds, expected, tolerance=2e-5):
    for backends in (["reference"], None):
        outputs = ulna.load(contents, backends=backends, threads=1).run(feeds).values()
        for got, want in zip(outputs, expected, strict=True):
            atol = tolerance * np.abs(want).max()
            np.testing.assert_allclose(got, want, rtol=0, atol=atol, strict=True)


def check(contents, feeds):
    assert_gives(contents, feeds, start_onnxruntime(contents).run(None, feeds))


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("cell", GATES)
def test_every_combination(cell, direction, subtests):
    names = ["bias", "state", "lengths", "clip", *FLAGS[cell]]
    for count in range(len(names) + 1):
        for features in itertools.combinations(names, count):
            with subtests.test("+".join(features)):
                check(*layer(cell, direction, features))


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(("cell", "place"), [("LSTM", 1), ("LSTM", 2), ("GRU", 0), ("GRU", 3)])
def test_activation(cell, place, function):
    names = ["Sigmoid", "Tanh", "Tanh"][: 3 if cell == "LSTM" else 2] * 2
    names[place] = function
    parameters = zip(("activation_alpha", "activation_beta"), FUNCTIONS[function], strict=False)
    attributes = {name: [value] for name, value in parameters}
    check(*layer(cell, "bidirectional", ["bias", "state"], activations=names, **attributes))


@pytest.mark.parametrize("cell", GATES)
def test_batch_major_layout(cell):
    """ONNX Runtime runs only the other layout, of which this is a transposition."""
    given = (cell, "bidirectional", ["bias", "state", "lengths"])
    contents, feeds = layer(*given)
    sequence, *states = start_onnxruntime(contents).run(None, feeds)
    expected = [sequence.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    assert_gives(*layer(*given, layout=1), expected)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 3e-3), (np.float64, 2e-5)])
def test_other_floats(dtype, tolerance):
    contents, feeds = layer("LSTM", features=["bias"])
    expected = [y.astype(dtype) for y in start_onnxruntime(contents).run(None, feeds)]
    assert_gives(*layer("LSTM", features=["bias"], dtype=dtype), expected, tolerance)


@pytest.mark.parametrize("length", [-1, STEPS + 1])
@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_length_outside_the_sequence_is_an_error(backend, length):
    contents, feeds = layer("GRU", features=["lengths"])
    feeds["lengths"][1] = length
    with pytest.raises(ulna.Error, match=f"length of a sequence.*{length}"):
        ulna.load(contents, backends=[backend, "reference"]).run(feeds)


def test_a_tie_starts_from_zeros_or_from_the_value_given():
    contents, feeds = layer("LSTM", features=["state"])
    start = feeds["c"].copy()
    model = ulna.load(contents, ties={"last_h": "h", "last_c": ("c", start)})
    start[...] = 0  # The model has its own copy.
    assert [info.name for info in model.inputs] == ["X"]
    oracle = start_onnxruntime(contents)
    for _ in range(2):
        by_hand = feeds | {"h": np.zeros_like(feeds["h"])}
        for _ in range(3):
            y, by_hand["h"], by_hand["c"] = oracle.run(None, by_hand)
            np.testing.assert_allclose(model.run(feeds["X"])["Y"], y, atol=1e-5)
        model.reset()


@pytest.mark.parametrize(
    ("ties", "message"),
    [
        ({"last": "h"}, 'no output "last" to tie; the model has "Y", "last_h", "last_c"'),
        ({"last_h": "state"}, 'no input "state" to tie'),
        ({"last_h": "h", "last_c": "h"}, 'input "h" is tied twice'),
        ({"last_h": "lengths"}, 'output "last_h" is float32.*cannot be tied to input "lengths"'),
        ({"Y": "h"}, r'state "h" is float32\[1, 4, 19\], but its next value is float32\[5,'),
        ({"last_h": ("h", np.zeros((1, 4, 19)))}, "its initial value is float64"),
    ],
)
def test_a_tie_that_does_not_fit(ties, message):
    with pytest.raises(ulna.Error, match=message):
        ulna.load(layer("LSTM", features=["state", "lengths"])[0], ties=ties)


def read_speech(corpus):
    with wave.open(str(corpus / "inputs/speech.wav")) as recording:
        samples = np.frombuffer(recording.readframes(recording.getnframes()), "<i2")
    return samples.astype(np.float32) / 32768


def voice_frames(samples):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512]
    return [{"input": window[None], "sr": np.array(16000)} for window in windows]


def denoiser_frames(samples):
    windows = np.lib.stride_tricks.sliding_window_view(samples, 512)[::256]
    spectra = np.fft.rfft(windows * np.hanning(512) ** 0.5).astype(np.complex64)
    return [{"mix": row.view(np.float32).reshape(1, 257, 1, 2)} for row in spectra]


STREAMS = {
    "silero_vad": (voice_frames, {"stateN": "state"}),
    "gtcrn_stream": (
        denoiser_frames,
        {f"{name}_cache_out": f"{name}_cache" for name in ("conv", "tra", "inter")},
    ),
}


def stream_by_hand(path, frames, ties):
    """The first output for each frame, from ONNX Runtime."""
    oracle = start_onnxruntime(str(path))
    names = [output.name for output in oracle.get_outputs()]
    state = {
        info.name: np.zeros([n if isinstance(n, int) else 1 for n in info.shape], np.float32)
        for info in oracle.get_inputs()
        if info.name in ties.values()
    }
    results = []
    for frame in frames:
        outputs = dict(zip(names, oracle.run(None, frame | state), strict=True))
        state = {target: outputs[source] for source, target in ties.items()}
        results.append(outputs[names[0]])
    return np.stack(results)


@pytest.mark.parametrize("name", STREAMS)
def test_two_interleaved_streams_of_200_frames(corpus, name):
    make_frames, ties = STREAMS[name]
    path = corpus / f"models/{name}.onnx"
    samples = np.resize(read_speech(corpus), 201 * 512)
    streams = [make_frames(samples)[:200], make_frames(np.roll(samples, 9000) / 2)[:200]]
    model = ulna.load(path, threads=1, ties=ties)
    sessions, results = [model.session(), model.session()], [[], []]
    for index, stream in itertools.product(range(200), range(2)):
        results[stream].append(sessions[stream].run(streams[stream][index])[model.outputs[0].name])
    for frames, got in zip(streams, results, strict=True):
        want = stream_by_hand(path, frames, ties)
        assert np.linalg.norm(got - want) < 2e-3 * np.linalg.norm(want - want.mean(axis=0))


def test_the_voice_detector_example(corpus):
    path, recording = corpus / "models/silero_vad.onnx", corpus / "inputs/speech.wav"
    found = list(detect_voice.probabilities(str(path), str(recording)))
    expected = stream_by_hand(path, voice_frames(read_speech(corpus)), {"stateN": "state"})
    np.testing.assert_allclose(found, expected.ravel(), atol=1e-4)
    assert sum(last - first for first, last in detect_voice.speech(found)) > 1


def test_speech_lasts_through_a_dip_and_to_the_end():
    stretches = list(detect_voice.speech([0.4, 0.6, 0.4, 0.3, 0.1, 0.9]))
    np.testing.assert_allclose(stretches, np.array([(1, 3), (5, 6)]) * 0.032)
