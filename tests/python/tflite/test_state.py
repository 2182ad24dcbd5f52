"""Variables, which live in a session, and the models that have them."""

import threading

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import ulna

from .runners import (
    assert_matches,
    assert_runs_as,
    assert_same_integers,
    start_litert,
    step_litert,
    stream_litert,
    stream_ulna,
)
from .test_corpus import cut_out, read
from .writer import (
    Tensor,
    add_operator,
    add_tensor,
    constant,
    empty_model,
    make,
    noise,
    pack,
    unpack,
)

OPERATORS = {"ASSIGN_VARIABLE", "CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE"}
QUANTIZED_MODELS = [
    "models/dtln_int8",
    "models/keyword_scrambled_svdf",
    "models/microwakeword_okay_nabu_int8",
    "models/mnist_lstm_int8",
]
FLOAT_MODELS = ["models/mnist_lstm_f32", "fixtures/lstm_op", "fixtures/tosa/lstm_stateful_f32_v1_0"]
START, TABLE = np.float32([1, 2, 3]), np.float32([10, 20, 30, 40])


def add_handle(model, name):
    tensors = model.subgraphs[0].tensors
    tensors.append(make("Tensor", shape=[], type=schema.TensorType.RESOURCE))
    options = make("VarHandleOptions", container="", sharedName=name)
    add_operator(model, "VAR_HANDLE", [], [len(tensors) - 1], options)
    return len(tensors) - 1


def add(model, name, inputs, like, options=None):
    output = add_tensor(model, Tensor(like))
    add_operator(model, name, inputs, [output], options)
    return output


def accumulator(count=3):
    """total += table[indices], where both are variables. It gives the total before and after."""
    model = empty_model()
    for name, value in (("total", START), ("table", TABLE)):
        handle = add_handle(model, name)
        add_operator(model, "ASSIGN_VARIABLE", [handle, add_tensor(model, constant(value))], [])
    model.subgraphs.insert(0, empty_model().subgraphs[0])
    graph = model.subgraphs[0]
    graph.inputs = [add_tensor(model, Tensor(np.zeros(count, np.int32)))]
    add_operator(model, "CALL_ONCE", [], [], make("CallOnceOptions", initSubgraphIndex=1))
    total = add_handle(model, "total")
    before = add(model, "READ_VARIABLE", [total], START)
    table = add(model, "READ_VARIABLE", [add_handle(model, "table")], TABLE)
    picked = add(model, "GATHER", [table, graph.inputs[0]], START, make("GatherOptions"))
    added = add(model, "ADD", [before, picked], START, make("AddOptions"))
    add_operator(model, "ASSIGN_VARIABLE", [total, added], [])
    graph.outputs = [before, add(model, "READ_VARIABLE", [add_handle(model, "total")], START)]
    return model


def total_after(runner, *indices):
    return list(runner.run(np.int32(indices)).values())[1].tolist()


def test_resource_variables():
    contents = pack(accumulator())
    frames = [[np.int32([i % 4, 3, i // 2])] for i in range(6)]
    assert_matches(stream_ulna(ulna.load(contents), frames), stream_litert(contents, frames))


def test_state_is_hidden_from_the_interface():
    model = ulna.load(pack(accumulator()))
    assert (len(model.inputs), len(model.outputs), len(model.plan().outputs)) == (1, 2, 2)


def test_a_model_and_each_session_have_their_own_state():
    model = ulna.load(pack(accumulator()))
    session = model.session()
    assert total_after(model, 0, 0, 0) == [11, 12, 13]
    assert total_after(session, 1, 1, 1) == [21, 22, 23]
    assert total_after(model, 0, 1, 2) == [21, 32, 43]
    assert total_after(model.session(), 3, 3, 3) == [41, 42, 43]
    model.reset()
    assert total_after(model, 0, 0, 0) == [11, 12, 13]
    assert total_after(session, 1, 1, 1) == [41, 42, 43]
    session.reset()
    assert total_after(session, 1, 1, 1) == [21, 22, 23]


def test_a_failed_run_leaves_the_state():
    model = ulna.load(pack(accumulator()))
    total_after(model, 0, 0, 0)
    for indices in ((0, 1, 4), (0, 1)):
        with pytest.raises(ulna.Error):
            total_after(model, *indices)
    assert total_after(model, 0, 0, 0) == [21, 22, 23]


def test_threads_that_share_a_state_lose_no_update():
    model = ulna.load(pack(accumulator()), threads=1)
    runs, errors = [], []

    def work():
        for _ in range(2000):
            try:
                runs.append(total_after(model, 0, 0, 0)[0])
            except ulna.Error as error:
                errors.append(str(error))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(runs) == [11 + 10 * count for count in range(6000 - len(errors))]
    assert all("give each thread a session" in message for message in errors)


def operator(model, position):
    return model.subgraphs[0].operators[position]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m.subgraphs[0].operators.pop(0), 'variable "total" is read before'),
        (lambda m: setattr(operator(m, 0).builtinOptions, "initSubgraphIndex", 0), "main subgraph"),
        (lambda m: setattr(operator(m, 0).builtinOptions, "initSubgraphIndex", 5), "subgraph 5"),
        (lambda m: setattr(operator(m, 2), "inputs", [0]), "must come from a VAR_HANDLE"),
        (
            lambda m: operator(m, 7).inputs.__setitem__(1, operator(m, 4).outputs[0]),
            r'state "total" is float32\[3\], but its next value is float32\[4\]',
        ),
    ],
)
def test_refusal(damage, message):
    model = accumulator()
    damage(model)
    with pytest.raises(ulna.Error, match=message):
        ulna.load(pack(model))


def frames_for(model, count, seed=0):
    """Noise whose level changes every few frames, as a recording's does."""
    rng = np.random.default_rng(seed)
    (info,) = model.inputs
    lowest = 0 if info.dtype.kind == "f" else np.iinfo(info.dtype).min
    levels = np.repeat(rng.random(count) ** 2, 5)[:count]
    frames = [noise(rng, info.default_shape, info.dtype).astype(float) - lowest for _ in levels]
    return [[(x * a + lowest).astype(info.dtype)] for x, a in zip(frames, levels, strict=True)]


def drift(outputs, expected):
    """The norm of the error beyond one step, over that of the output's own variation."""
    ((got,), (want,)) = outputs, expected
    step = want.dtype.kind in "iu"
    want = want.astype(np.float64)
    size = max(np.linalg.norm(want - want.mean(axis=0)), 1e-3)
    return np.linalg.norm(np.maximum(np.abs(got - want) - step, 0)) / size


@pytest.mark.parametrize("name", QUANTIZED_MODELS + FLOAT_MODELS)
def test_two_interleaved_streams_of_200_frames(corpus, name):
    contents = read(corpus, name)
    model = ulna.load(contents, threads=1)
    streams = [frames_for(model, 200, seed) for seed in range(2)]
    sessions = [model.session(), model.session()]
    interleaved = [
        [stream_ulna(session, [frame]) for session, frame in zip(sessions, pair, strict=True)]
        for pair in zip(*streams, strict=True)
    ]
    for index, frames in enumerate(streams):
        model.reset()
        alone = stream_ulna(model, frames)
        np.testing.assert_array_equal(np.concatenate([p[index][0] for p in interleaved]), alone[0])
        limit = 0.1 if name in QUANTIZED_MODELS else 2e-3
        assert drift(alone, stream_litert(contents, frames)) < limit
    reference = ulna.load(contents, backends=["reference"])
    assert_same_integers(stream_ulna(reference, frames), alone)


@pytest.mark.parametrize("name", QUANTIZED_MODELS)
def test_each_operator_on_litert_inputs_and_state(corpus, name):
    contents = read(corpus, name)
    model = unpack(contents)
    graph = model.subgraphs[0]
    litert = start_litert(contents, experimental_preserve_all_tensors=True)
    for frame in frames_for(ulna.load(contents), 30):
        state = {i: litert.get_tensor(i) for i, t in enumerate(graph.tensors) if t.isVariable}
        step_litert(litert, frame)
    known = {i for i, t in enumerate(graph.tensors) if model.buffers[t.buffer].data is not None}

    def value_of(index):
        return state[index] if index in state else litert.get_tensor(index)

    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    for step in graph.operators:
        code = model.operatorCodes[step.opcodeIndex]
        kind = names[max(code.builtinCode, code.deprecatedBuiltinCode)]
        if kind in OPERATORS:
            continue
        part, inputs = cut_out(model, step, value_of, known)
        expected = [litert.get_tensor(index) for index in step.outputs]
        assert_runs_as(pack(part), inputs, expected, steps=0 if "LSTM" in kind else 1)
