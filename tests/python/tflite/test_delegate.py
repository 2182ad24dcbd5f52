"""libulna_delegate.so in LiteRT. `assert_runs_as` also sends each operator's tests through it."""

import gc
import re

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import ulna

from . import test_random
from .cases import CASES
from .runners import (
    assert_matches,
    delegate,
    run_litert,
    run_ulna,
    start_delegated,
    start_litert,
    start_wholly_delegated,
    step_litert,
    step_resized,
    stream_litert,
    stream_ulna,
)
from .test_control_flow import COUNT, Draft, X, add_composite, counting_loop, wobble
from .test_corpus import read
from .test_state import FLOAT_MODELS, QUANTIZED_MODELS, accumulator, frames_for
from .writer import feeds, make, noise, pack, unpack

SOURCE = np.random.default_rng(3)


def floats(*shape):
    return noise(SOURCE, shape, np.dtype(np.float32))


def shares(capfd, contents):
    """For each subgraph: the nodes that the delegate took, all the nodes, and the partitions."""
    start_delegated(contents, logging_severity="info")
    found = re.findall(r"took (\d+) of (\d+) nodes, in (\d+) partition", capfd.readouterr().err)
    return [tuple(map(int, counts)) for counts in found]


def add_foreign(draft, x):
    """Gives x again, by way of a node that the delegate leaves."""
    y = add_composite(draft, x, 1)
    tensors = draft.model.subgraphs[0].tensors
    tensors[y].shape = tensors[x].shape
    return y


def draft_with_foreign(like):
    draft = Draft()
    (x,) = draft.inputs(like)
    draft.callee(draft.add("MAXIMUM", [x, x], like))
    return draft


def test_every_operator_is_taken_in_some_case():
    taken = set()
    for case in CASES:
        contents, inputs, _ = case.make(case.kinds[0])
        if start_wholly_delegated(contents, [x.shape for x in feeds(inputs)]):
            taken.add(case.operator)
    assert {case.operator for case in CASES} - taken == {
        "STABLEHLO_CASE",
        "STABLEHLO_REDUCE_WINDOW",
    }


def flattening(split):
    """Reshapes to a shape that it computes, in the same partition or in the one before."""
    like = floats(2, 3, 4)
    draft = draft_with_foreign(like)
    (x,) = draft.inputs(like)
    shape = draft.add("SHAPE", [x], np.zeros(3, np.int32), options=make("ShapeOptions", outType=2))
    bounds = [draft.constant([n], np.int32) for n in (0, 1)]
    batch = draft.add("SLICE", [shape, *bounds], np.zeros(1, np.int32))
    parts = [batch, draft.constant([-1], np.int32)]
    shape = draft.add(
        "CONCATENATION", parts, np.zeros(2, np.int32), options=make("ConcatenationOptions")
    )
    y = draft.add("SIN", [x], like)
    y = draft.add("RESHAPE", [add_foreign(draft, y) if split else y, shape], floats(2, 12))
    return draft.finish(draft.add("NEG", [y], floats(2, 12)))


def assert_flattens(interpreter):
    for shape in [(2, 3, 4), (5, 3, 4), (1, 700, 9), (3, 2), (2, 3, 4)]:
        x = floats(*shape)
        assert_matches(step_resized(interpreter, [x]), [-np.sin(x).reshape(len(x), -1)])


@pytest.mark.parametrize(("split", "share"), [(False, (6, 6, 1)), (True, (6, 7, 2))])
def test_it_follows_resized_inputs(capfd, split, share):
    contents = flattening(split)
    assert shares(capfd, contents)[0] == share
    assert_flattens(start_delegated(contents))


@pytest.mark.parametrize("split", [False, True])
def test_it_can_join_an_interpreter_that_has_allocated(split):
    """As C++ programs do. By then, LiteRT has worked out the shapes and marked them as known."""
    interpreter = start_litert(flattening(split), OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    late = delegate()
    interpreter._interpreter.ModifyGraphWithDelegate(late._get_native_delegate_pointer())
    assert_flattens(interpreter)
    assert "DELEGATE" in [node["op_name"] for node in interpreter._get_ops_details()]
    del interpreter


def test_xnnpack_may_take_what_is_left():
    contents = flattening(True)
    interpreter = start_litert(contents, OpResolverType.AUTO, experimental_delegates=[delegate()])
    assert_flattens(interpreter)


def test_a_shape_that_does_not_fit_is_an_error_and_can_be_mended():
    draft = Draft()
    contents = draft.finish(draft.add("ADD", draft.inputs(X, X), X))
    interpreter = start_wholly_delegated(contents)
    with pytest.raises(RuntimeError, match=r"Ulna delegate: ADD #0.*\[3\].*\[4\]"):
        step_resized(interpreter, [X, floats(4)])
    assert_matches(step_resized(interpreter, [X, X]), [X + X])


def test_a_failed_run_is_an_error():
    draft = Draft()
    inputs = draft.inputs(X, np.int32([0]))
    contents = draft.finish(draft.add("GATHER", inputs, X[:1], options=make("GatherOptions")))
    interpreter = start_wholly_delegated(contents)
    with pytest.raises(RuntimeError, match=r"Ulna delegate: .*GATHER #0"):
        step_litert(interpreter, [X, np.int32([3])])
    assert_matches(step_litert(interpreter, [X, np.int32([2])]), [X[2:]])


def test_it_takes_what_follows_a_shape_that_data_decides(capfd):
    draft = Draft()
    found = draft.add("WHERE", draft.inputs(X > 0), np.zeros((1, 1), np.int64))
    contents = draft.finish(draft.add("CAST", [found], floats(1, 1)))
    assert shares(capfd, contents) == [(1, 2, 1)]
    interpreter = start_delegated(contents)
    for flags in ([1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0]):
        inputs = [np.array(flags, bool)]
        assert_matches(step_litert(interpreter, inputs), run_litert(contents, inputs))


@pytest.mark.parametrize("reader", ["ulna", "litert", "application"])
def test_what_is_made_of_constants_reaches_each_reader(capfd, reader):
    draft = draft_with_foreign(X)
    (x,) = draft.inputs(X)
    weights = draft.add("DEQUANTIZE", [draft.constant([1, 2, 3], np.float16)], X)
    outputs = [draft.add("MUL", [add_foreign(draft, draft.add("NEG", [x], X)), weights], X)]
    if reader != "ulna":
        outputs.append(add_foreign(draft, weights) if reader == "litert" else weights)
    contents = draft.finish(*outputs)
    assert shares(capfd, contents)[0][::2] == (3, 2)
    assert_matches(step_litert(start_delegated(contents), [X]), run_litert(contents, [X]))


def test_it_takes_the_body_of_a_loop(capfd):
    assert shares(capfd, counting_loop(wobble)) == [(0, 1, 0), (1, 1, 1), (4, 4, 1)]


def test_it_leaves_random_numbers_to_the_interpreter():
    contents = test_random.model("RANDOM_UNIFORM", seed=1)[0]
    frames = [[]] * 2
    assert_matches(
        stream_litert(contents, frames, start_delegated),
        stream_litert(contents, frames),
        tolerance=0,
    )


def test_it_leaves_what_ulna_refuses_and_says_why(capfd):
    draft = Draft()
    boxes, scores = draft.inputs(floats(3, 4), X)
    limits = [draft.constant(2, np.int32), *(draft.constant(v, np.float32) for v in (0.5, 0, 0.3))]
    kept = draft.add(
        "NON_MAX_SUPPRESSION_V5",
        [boxes, draft.add("ABS", [scores], X), *limits],
        np.int32([0, 0]),
        X[:2],
        COUNT,
    )
    contents, inputs = draft.finish(*kept), [floats(3, 4), X]
    outputs = step_litert(start_delegated(contents, logging_severity="Info"), inputs)
    assert_matches(outputs, run_litert(contents, inputs))
    reason = r"NON_MAX_SUPPRESSION_V5 #1 .*sigma must be 0"
    assert re.search(f"left {reason}.*\n.*took 1 of 2", capfd.readouterr().err)
    with pytest.raises(RuntimeError, match=f"cannot take 1 of the nodes; the first is {reason}"):
        start_delegated(contents, disable_tflite_runtime_fallback=1)


def test_resource_variables_keep_their_order(capfd):
    contents = pack(accumulator())
    assert shares(capfd, contents)[0][0] == 2
    frames = [[np.int32([i % 4, 3, i // 2])] for i in range(6)]
    assert_matches(
        stream_litert(contents, frames, start_delegated), stream_litert(contents, frames)
    )


def recurrent(twice=False):
    draft = Draft()
    x, state = draft.inputs(floats(1, 3), floats(1, 3))
    draft.model.subgraphs[0].tensors[state].isVariable = True
    draft.model.subgraphs[0].inputs = [x]
    weights = [draft.constant(floats(*shape), np.float32) for shape in ((3, 3), (3, 3), (3,))]
    for _ in range(1 + twice):
        options = make("RNNOptions", fusedActivationFunction=4)
        x = draft.add("RNN", [x, *weights, state], floats(1, 3), options=options)
    return draft.finish(x), state


@pytest.mark.parametrize("shared", [False, True])
def test_the_interpreter_reads_sets_and_resets_the_state(capfd, shared):
    contents, state = recurrent(shared)
    assert shares(capfd, contents) == [(0, 2, 0) if shared else (1, 1, 1)]
    x, given = floats(1, 3), floats(1, 3)

    def history(interpreter):
        seen = step_litert(interpreter, [x]) + step_litert(interpreter, [x])
        seen.append(interpreter.get_tensor(state))
        interpreter.set_tensor(state, given)
        seen += step_litert(interpreter, [x])
        interpreter.reset_all_variables()
        return seen + step_litert(interpreter, [x])

    assert_matches(history(start_delegated(contents)), history(start_litert(contents)))


def test_one_delegate_serves_several_interpreters():
    contents, _ = recurrent()
    shared = [delegate()]
    first, second = (start_litert(contents, experimental_delegates=shared) for _ in range(2))
    x = floats(1, 3)
    expected = stream_litert(contents, [[x]] * 2)
    for interpreter in (first, second):
        assert_matches(step_litert(interpreter, [x]), [expected[0][0]])
    del first, shared
    gc.collect()
    assert_matches(step_litert(second, [x]), [expected[0][1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colour": "red"}, 'there is no option "colour"'),
        (
            {"backends": "EthosNAcc"},
            r"none of the preferred backends \[EthosNAcc\].*CpuAcc, CpuRef",
        ),
        ({"number_of_threads": 65}, 'number-of-threads must be .* 0 to 64, but is "65"'),
        ({"logging_severity": "loud"}, "logging-severity must be trace"),
        ({"disable_tflite_runtime_fallback": "maybe"}, "must be true or false"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        delegate(**options)


INERT_KEYS = """
    allow-expanded-dims cached-network-filepath counter-capture-period debug-data
    dynamic-backends-path enable-external-profiling enable-internal-profiling
    file-only-external-profiling gpu-enable-profiling gpu-kernel-profiling-enabled
    gpu-mlgo-tuning-file gpu-tuning-file gpu-tuning-level incoming-capture-file infer-output-shape
    internal-profiling-detail memory-import outgoing-capture-file profiling-file-format
    save-cached-network serialize-to-dot timeline-profiling
"""


def test_a_key_with_no_effect_says_so_unless_told_to_be_quiet(capfd):
    keys = dict.fromkeys(INERT_KEYS.split(), 1)
    delegate(**keys)
    assert re.findall(r"warning: (\S+) has no effect: \w", capfd.readouterr().err) == list(keys)
    delegate(**keys, logging_severity="error")
    assert capfd.readouterr().err == ""


def test_an_unavailable_backend_is_passed_over(capfd):
    draft = Draft()
    contents = draft.finish(draft.add("EXP", draft.inputs(floats(99)), floats(99)))
    x = floats(99)
    for ids, backend in (("EthosNAcc,CpuRef,CpuAcc", "reference"), ("EthosNAcc, CpuAcc", "cpu")):
        outputs = step_litert(start_delegated(contents, backends=ids), [x])
        np.testing.assert_array_equal(outputs, run_ulna(contents, [x], [backend]))
        assert '"EthosNAcc" is unavailable' in capfd.readouterr().err


@pytest.mark.parametrize(
    "name",
    [
        "mobilenet_v2_224_int8",
        "ssd_mobilenet_v1_uint8",
        "mediapipe_face_detect_sparse_f16",
        "yamnet",
    ],
)
def test_a_model_is_taken_whole_and_gives_what_ulna_does(corpus, capfd, name):
    contents = read(corpus, f"models/{name}")
    count = len(unpack(contents).subgraphs[0].operators)
    assert shares(capfd, contents) == [(count, count, 1)]
    interpreter = Interpreter(model_content=contents, experimental_delegates=[delegate()])
    interpreter.allocate_tensors()
    inputs = [noise(SOURCE, i.default_shape, i.dtype) for i in ulna.load(contents).inputs]
    np.testing.assert_equal(step_litert(interpreter, inputs), run_ulna(contents, inputs))


@pytest.mark.parametrize("name", QUANTIZED_MODELS + FLOAT_MODELS)
def test_a_model_with_state_streams_as_in_ulna(corpus, name):
    contents = read(corpus, name)
    model = ulna.load(contents, threads=1)
    frames = frames_for(model, 40)
    outputs, expected = stream_litert(contents, frames, start_delegated), stream_ulna(model, frames)
    assert_matches(outputs, expected)
