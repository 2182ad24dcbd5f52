"""Subgraphs, signatures, and shapes that data decides, against LiteRT."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import ulna

from .runners import assert_matches, assert_runs_as, run_litert, start_delegated, step_resized
from .writer import (
    Tensor,
    add_operator,
    add_tensor,
    constant,
    empty_model,
    feeds,
    make,
    one_operator,
    pack,
)

OPERATORS = {
    "IF",
    "NON_MAX_SUPPRESSION_V4",
    "NON_MAX_SUPPRESSION_V5",
    "STABLEHLO_COMPOSITE",
    "UNIQUE",
    "WHERE",
    "WHILE",
}

X = np.float32([0.5, -1.25, 2])
COUNT = np.zeros((), np.int32)
FLAG = np.zeros((), bool)


class Draft:
    """Writes a model's subgraphs, each callee before its caller and the main one last."""

    def __init__(self):
        self.model = empty_model()

    def inputs(self, *examples):
        graph = self.model.subgraphs[0]
        graph.inputs = [add_tensor(self.model, Tensor(example)) for example in examples]
        return graph.inputs

    def constant(self, values, dtype):
        return add_tensor(self.model, constant(values, dtype))

    def add(self, name, inputs, *examples, options=None):
        outputs = [add_tensor(self.model, Tensor(example)) for example in examples]
        add_operator(self.model, name, list(inputs), outputs, options)
        return outputs[0] if len(outputs) == 1 else outputs

    def callee(self, *outputs):
        graphs = self.model.subgraphs
        graphs[0].outputs = list(outputs)
        graphs.append(graphs[0])
        graphs[0] = empty_model().subgraphs[0]
        return len(graphs) - 1

    def finish(self, *outputs):
        self.model.subgraphs[0].outputs = list(outputs)
        return pack(self.model)

    def unary_callee(self, name):
        return self.callee(self.add(name, self.inputs(X), X))


def assert_follows_litert(contents, runs):
    """One loaded model serves all the runs, and then all of them again from its cache."""
    model = ulna.load(contents, threads=1)
    delegated = start_delegated(contents)
    for inputs in runs * 2:
        expected = run_litert(contents, inputs)
        assert_matches(list(model.run(*inputs).values()), expected)
        assert_matches(step_resized(delegated, inputs), expected)
    assert_runs_as(contents, runs[0], run_litert(contents, runs[0]))
    return model


def primitives(model):
    return [node.primitive for node in model.plan().nodes]


def counting_loop(step, passes=None):
    """Applies `step` to x, `passes` times or else as often as a second input says."""
    draft = Draft()
    i, n, _ = draft.inputs(COUNT, COUNT, X)
    test = draft.callee(draft.add("LESS", [i, n], FLAG))
    i, n, x = draft.inputs(COUNT, COUNT, X)
    body = draft.callee(
        draft.add("ADD", [i, draft.constant(1, np.int32)], COUNT), n, step(draft, i, x)
    )
    if passes is None:
        x, n = draft.inputs(X, COUNT)
    else:
        (x,), n = draft.inputs(X), draft.constant(passes, np.int32)
    options = make("WhileOptions", condSubgraphIndex=test, bodySubgraphIndex=body)
    i, _, y = draft.add(
        "WHILE", [draft.constant(0, np.int32), n, x], COUNT, COUNT, X, options=options
    )
    return draft.finish(i, y)


def wobble(draft, i, x):
    return draft.add("ADD", [draft.add("SIN", [x], X), draft.add("CAST", [i], np.float32(0))], X)


def grow(draft, _, x):
    parts = [x, draft.constant([7], np.float32)]
    return draft.add("CONCATENATION", parts, X, options=make("ConcatenationOptions"))


def test_if_takes_the_branch_of_each_run():
    draft = Draft()
    options = make(
        "IfOptions",
        thenSubgraphIndex=draft.unary_callee("ABS"),
        elseSubgraphIndex=draft.unary_callee("NEG"),
    )
    y = draft.add("IF", draft.inputs(FLAG, X), X, options=options)
    assert_follows_litert(draft.finish(y), [[np.array(flag), X] for flag in (True, False)])


def test_a_loop_that_data_ends_is_one_node():
    runs = [[X, np.array(n, np.int32)] for n in (3, 0, 1, 2, 500)]
    assert "Loop" in primitives(assert_follows_litert(counting_loop(wobble), runs))


@pytest.mark.parametrize(("passes", "rolled"), [(0, False), (5, False), (64, False), (65, True)])
def test_only_a_short_loop_is_unrolled(passes, rolled):
    model = assert_follows_litert(counting_loop(wobble, passes), [[X]])
    assert ("Loop" in primitives(model)) == rolled


def test_a_loop_whose_shapes_change():
    assert_follows_litert(counting_loop(grow), [[X, np.array(n, np.int32)] for n in (4, 0, 6, 2)])
    assert_follows_litert(counting_loop(grow, 100), [[X]])


def test_a_loop_that_goes_on_too_long_is_stopped():
    with pytest.raises(ulna.Error, match=r"WHILE #0.*not ended after 16384 passes"):
        ulna.load(counting_loop(grow, 2**31 - 1))
    model = ulna.load(counting_loop(lambda _draft, _i, x: x))
    with pytest.raises(ulna.Error, match=r"WHILE #0.*not ended after 4194304 passes"):
        model.run(X, np.array(2**31 - 1, np.int32))
    assert next(iter(model.run(X, np.array(9, np.int32)).values())) == 9


def add_composite(draft, x, callee):
    y = draft.add("STABLEHLO_COMPOSITE", [x], X)
    operator = draft.model.subgraphs[0].operators[-1]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    operator.builtinOptions2 = make(
        "StableHLOCompositeOptions",
        name="test.magnitude",
        decompositionSubgraphIndex=callee,
        compositeAttributes=[0],
    )
    return y


def test_a_composite_runs_as_its_decomposition():
    draft = Draft()
    callee = draft.unary_callee("ABS")
    assert_follows_litert(draft.finish(add_composite(draft, draft.inputs(X)[0], callee)), [[X]])


@pytest.mark.parametrize(
    ("levels", "calls", "first", "message"),
    [
        (2, 1, 2, "subgraph 2 calls itself"),
        (2, 1, 0, "calls itself"),
        (1, 1, 9, "subgraph 9"),
        (40, 1, None, "at most 32 deep"),
        (25, 2, None, "expand to more than"),
    ],
)
def test_runaway_calls_are_refused(levels, calls, first, message):
    draft = Draft()
    callee = draft.unary_callee("ABS") if first is None else first
    for _ in range(levels):
        (x,) = draft.inputs(X)
        for _ in range(calls):
            x = add_composite(draft, x, callee)
        callee = draft.callee(x)
    with pytest.raises(ulna.Error, match=message):
        ulna.load(draft.finish(add_composite(draft, draft.inputs(X)[0], callee)))


def test_a_signature_picks_a_subgraph_and_names_its_tensors():
    draft = Draft()
    a, b = draft.inputs(X, X)
    y = draft.add("SUB", [a, b], X)
    signature = make(
        "SignatureDef",
        signatureKey="difference",
        subgraphIndex=draft.callee(y),
        inputs=[make("TensorMap", name=name, tensorIndex=i) for name, i in (("b", b), ("a", a))],
        outputs=[make("TensorMap", name="y", tensorIndex=y)],
    )
    draft.model.signatureDefs = [signature]
    contents = draft.finish(draft.add("NEG", draft.inputs(X), X))

    inputs = {"a": X, "b": X * X}
    expected = Interpreter(model_content=contents).get_signature_runner("difference")(**inputs)
    np.testing.assert_equal(ulna.load(contents, signature="difference").run(inputs), expected)
    assert len(ulna.load(contents).inputs) == 1
    with pytest.raises(ulna.Error, match='no signature "sum"; the model has "difference"'):
        ulna.load(contents, signature="sum")


def test_a_shape_that_is_an_input():
    contents = pack(
        one_operator("RESHAPE", [Tensor(np.tile(X, 4)), Tensor(np.int32([0, 0]))], [Tensor(X)])
    )
    shapes = ([4, 3], [-1, 6], [12, 1])
    model = assert_follows_litert(contents, [[np.tile(X, 4), np.int32(s)] for s in shapes])
    with pytest.raises(ulna.Error, match=r"RESHAPE #0.*cannot reshape"):
        model.run(np.tile(X, 4), np.int32([5, -1]))
    assert next(iter(model.run(np.tile(X, 4), np.int32([2, 6])).values())).shape == (2, 6)


@pytest.mark.parametrize("dtype", ["bool", "float32", "int8", "int32"])
def test_where(dtype):
    rng = np.random.default_rng(0)
    runs = [[(rng.random((3, 4, 5)) < share).astype(dtype)] for share in (0.3, 1, 0.6)]
    model = one_operator("WHERE", [Tensor(*runs[0])], [Tensor(np.zeros((0, 3), np.int64))])
    loaded = assert_follows_litert(pack(model), runs)
    assert loaded.run(np.zeros((3, 4, 5), dtype))["t1"].shape == (0, 3)


@pytest.mark.parametrize(("dtype", "index"), [("float32", "int32"), ("int16", "int64")])
def test_unique(dtype, index):
    rng = np.random.default_rng(0)
    runs = [[rng.integers(-high, high, 20).astype(dtype)] for high in (4, 1, 1000)]
    options = make("UniqueOptions", idxOutType=getattr(schema.TensorType, index.upper()))
    outputs = [Tensor(*runs[0]), Tensor(np.zeros(20, index))]
    assert_follows_litert(pack(one_operator("UNIQUE", [Tensor(*runs[0])], outputs, options)), runs)


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize(("most", "overlap", "score"), [(50, 0.25, 0.5), (4, 0.5, 0), (9, 0, 0)])
def test_suppression(version, most, overlap, score):
    """Whole-numbered corners and scores in 32nds meet the thresholds exactly."""
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 4, (32, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 3, (32, 2))]).astype(np.float32)
    inputs = [Tensor(boxes), Tensor(np.float32(rng.permutation(32) / 32)), constant(most, "i4")]
    inputs += [Tensor(np.array(v, np.float32)) for v in (overlap, score, 0)[: version - 2]]
    outputs = [COUNT, X, COUNT] if version == 5 else [COUNT, COUNT]
    model = one_operator(f"NON_MAX_SUPPRESSION_V{version}", inputs, [Tensor(x) for x in outputs])
    assert_follows_litert(pack(model), [feeds(inputs)])


def test_nested_loops(corpus):
    contents = (corpus / "fixtures/nested_while.tflite").read_bytes()
    (info,) = ulna.load(contents).inputs
    assert_follows_litert(contents, [[np.full(info.shape, x, info.dtype)] for x in (1, 3, -2)])


def test_a_recurrence_in_a_loop(corpus):
    contents = (corpus / "models/precise_gru_while_f32.tflite").read_bytes()
    x = np.random.default_rng(0).standard_normal((1, 29, 13), np.float32)
    assert_follows_litert(contents, [[x], [-x]])
