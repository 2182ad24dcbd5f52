"""Dynamic shapes, stages and control flow, against ONNX Runtime."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import ulna

RNG = np.random.default_rng(0)


def reals(*shape):
    return RNG.standard_normal(shape, np.float32)


def parse(text):
    header = '<ir_version: 9, opset_import: ["" : 18]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


def assert_follows_runtime(text, runs):
    """Each loaded model serves all the runs, and then all of them again from its cache."""
    contents = parse(text)
    oracle = onnxruntime.InferenceSession(contents)
    for backends in (["reference"], None):
        model = ulna.load(contents, backends=backends, threads=1)
        for inputs in runs * 2:
            named = {i.name: np.asarray(x) for i, x in zip(model.inputs, inputs, strict=True)}
            for got, want in zip(model.run(named).values(), oracle.run(None, named), strict=True):
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, strict=True)
    return model


def primitives(model, *shapes):
    return [node.primitive for node in model.plan(*shapes).nodes]


SELF_SIMILARITY = """
    g (float[n, 16] x) => (float[n, 16] y) {
        t = Transpose(x)
        s = MatMul(x, t)
        p = Softmax(s)
        y = MatMul(p, x)
    }"""

POSITIVES = """
    g (float[n] x) => (float[m] y, float[n] t) <float zero = {0}> {
        e = Sin(x)
        t = Tanh(e)
        mask = Greater(t, zero)
        picked = Compress(t, mask)
        y = Neg(picked)
    }"""


def test_shapes_that_return_give_what_fresh_loads_do():
    contents = parse(SELF_SIMILARITY)
    model = ulna.load(contents)
    for length in (5, 40, 5, *range(1, 60), 40, 5):
        x = reals(length, 16)
        np.testing.assert_array_equal(model.run(x)["y"], ulna.load(contents).run(x)["y"])
    assert_follows_runtime(SELF_SIMILARITY, [[reals(n, 16)] for n in (3, 0, 70)])


@pytest.mark.parametrize("varies", ["shape", "answer"])
def test_memory_stops_growing(varies):
    def resident_after(counts):
        for count in counts:
            model.run(np.float32(np.arange(count if varies == "shape" else 6000) < count))
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    model = ulna.load(parse(POSITIVES), threads=1)
    settled = resident_after(range(6000, 5000, -1))
    # Keeping every plan would take over 20 MB.
    assert resident_after(range(5000, 0, -1)) - settled < 4 << 20


def test_a_value_that_both_stages_need_is_computed_once():
    model = assert_follows_runtime(
        POSITIVES, [[reals(9)], [reals(9)], [-np.ones(9, "f4")], [reals(0)]]
    )
    origins = [node.origin for node in model.plan((9,)).nodes]
    assert sum("Tanh" in origin for origin in origins) == 1
    with pytest.raises(ulna.Error, match="depends on the values of its inputs"):
        model.plan((10,))


def test_threads_share_a_model_whose_stages_keep_changing():
    model = ulna.load(parse(POSITIVES), threads=1)
    inputs = [reals(50 + i % 7) for i in range(400)]
    with ThreadPoolExecutor(4) as pool:
        for outputs in pool.map(model.run, inputs):
            np.testing.assert_array_equal(outputs["y"], -outputs["t"][outputs["t"] > 0])


def test_a_model_loads_though_its_default_lengths_are_too_short():
    text = """g (float[1, 1, n] x) => (float[1, 1, m] y) <float[1, 1, 3] w = {1, 2, 3}> {
        y = Conv(x, w)
    }"""
    model = assert_follows_runtime(text, [[reals(1, 1, 7)], [reals(1, 1, 3)]])
    assert model.outputs[0].shape == (1, 1, None)
    with pytest.raises(ulna.Error, match="Conv"):
        ulna.load(parse(text.replace("n]", "1]")))


def test_an_input_of_any_rank():
    text = "g (float[] x) => (float[] y) { y = Relu(x) }"
    model = assert_follows_runtime(text, [[reals(3)], [reals()], [reals(2, 1, 4)]])
    assert model.inputs[0].shape is None


def test_an_output_shape_is_only_a_hint():
    model = ulna.load(parse("g (float[n, 2] x) => (float[9, 2] y) { y = Relu(x) }"))
    assert model.outputs[0].shape == (None, 2)
    assert model.run(reals(4, 2))["y"].shape == (4, 2)


def test_branches_of_different_shapes():
    text = """g (float[4] x) => (float[n] y) <float zero = {0}> {
        total = ReduceSum(x)
        positive = Greater(total, zero)
        y = If(positive) <
            then_branch = a () => (float[n] p) { p = Concat<axis = 0>(x, total) },
            else_branch = b () => (float[n] q) { q = Neg(total) }>
    }"""
    assert_follows_runtime(text, [[reals(4)] for _ in range(6)])


def test_a_loop_swaps_values_and_keeps_what_is_fixed_outside():
    text = """g (int64 n, float[3] x, float[3] w) => (float[3] a, float[3] b) {
        a, b = Loop(n, "", x, x) <body = body (int64 i, bool go, float[3] p, float[3] q)
                                          => (bool more, float[3] r, float[3] s) {
            more = Identity(go)
            fixed = Cos(w)
            r = Identity(q)
            s = Add(p, fixed)
        }>
    }"""
    model = assert_follows_runtime(text, [[n, reals(3), reals(3)] for n in (0, 1, 2, 7, 100)])
    assert primitives(model) == ["Unary", "Loop", "Binary"]


@pytest.mark.parametrize("limit", [10, 1000, 2**63 - 1])
def test_a_loop_stacks_rows_until_data_ends_it(limit):
    text = f"""g (float x) => (float y, float[n] trail)
            <int64 n = {{{limit}}}, float one = {{1}}> {{
        start = Greater(x, one)
        y, trail = Loop(n, start, x) <body = body (int64 i, bool go, float p)
                                             => (bool more, float q, float row) {{
            q = Sub(p, one)
            more = Greater(q, one)
            row = Mul(q, x)
        }}>
    }}"""
    assert_follows_runtime(text, [[np.float32(x)] for x in (5.5, 0, 90.25, 2)])


def test_a_branch_inside_a_loop():
    text = """g (int64 x) => (int64 y, int64[n] trail) <int64 one = {1}, int64 two = {2}> {
        start = Greater(x, one)
        y, trail = Loop("", start, x) <body = body (int64 i, bool go, int64 p)
                                              => (bool more, int64 q, int64 row) {
            rest = Mod(p, two)
            odd = Equal(rest, one)
            q = If(odd) <
                then_branch = a () => (int64 up) { d = Mul(p, two) t = Add(d, p) up = Add(t, one) },
                else_branch = b () => (int64 down) { down = Div(p, two) }>
            more = Greater(q, one)
            row = Identity(p)
        }>
    }"""
    assert_follows_runtime(text, [[x] for x in (6, 27, 1, 12, 7)])


def test_nested_loops_are_two_nodes():
    text = """g (int64 n, float[2] x) => (float[2] y) {
        y = Loop(n, "", x) <body = outer (int64 i, bool go, float[2] p) => (bool more, float[2] q) {
            more = Identity(go)
            q = Loop(i, "", p) <body = inner (int64 j, bool on, float[2] r)
                                      => (bool still, float[2] s) {
                still = Identity(on)
                t = Sin(r)
                s = Add(t, x)
            }>
        }>
    }"""
    model = assert_follows_runtime(text, [[n, reals(2)] for n in (0, 1, 6)])
    assert primitives(model).count("Loop") == 2


def test_random_numbers_are_drawn_in_every_pass():
    text = """g () => (float[100, 1] rows) <int64 n = {100}> {
        rows = Loop(n, "") <body = body (int64 i, bool go) => (bool more, float[1] row) {
            more = Identity(go)
            row = RandomUniform<shape = [1]>()
        }>
    }"""
    model = ulna.load(parse(text))
    assert len(np.unique([model.run()["rows"], model.run()["rows"]])) > 190


@pytest.mark.parametrize("length", [5, 200])
def test_scan_along_other_axes_and_backward(length):
    text = """g (float[3] h, float[3, n] x, float[n, 3] z) => (float[3] last, float[3, n] all) {
        last, all = Scan(h, x, z) <num_scan_inputs = 2, scan_input_axes = [-1, 0],
            scan_input_directions = [1, 0], scan_output_axes = [1], scan_output_directions = [1],
            body = body (float[3] p, float[3] a, float[3] b) => (float[3] q, float[3] row) {
                s = Add(p, a)
                q = Tanh(s)
                row = Mul(q, b)
            }>
    }"""
    model = assert_follows_runtime(text, [[reals(3), reals(3, length), reals(length, 3)]])
    assert ("Loop" in primitives(model, (3,), (3, length), (length, 3))) == (length > 64)


@pytest.mark.parametrize("shape", [(7,), (2, 3, 4), (0, 3)])
def test_non_zero(shape):
    text = "g (float[] x) => (int64[] y) { y = NonZero(x) }"
    assert_follows_runtime(text, [[np.round(reals(*shape) * scale)] for scale in (1, 0, 99)])


@pytest.mark.parametrize(
    "attributes", ["", "<sorted = 0>", "<axis = 0>", "<axis = -1, sorted = 0>"]
)
def test_unique(attributes):
    text = f"""g (float[9, 2] x) => (float[] y, int64[] a, int64[] b, int64[] c) {{
        y, a, b, c = Unique{attributes}(x)
    }}"""
    assert_follows_runtime(text, [[np.float32(RNG.integers(0, n, (9, 2)))] for n in (1, 2, 5)])


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression(centred):
    """Whole-numbered boxes and scores in 32nds meet the thresholds exactly."""
    text = f"""g (float[2, 32, 4] boxes, float[2, 3, 32] scores,
                 int64 most, float overlap, float low) => (int64[n, 3] y) {{
        y = NonMaxSuppression<center_point_box = {centred}>(boxes, scores, most, overlap, low)
    }}"""
    boxes = np.float32(RNG.integers(1, 5, (2, 32, 4)))
    scores = np.float32(RNG.permuted(np.tile(np.arange(32) / 32, (2, 3, 1)), axis=2))
    settings = [(2**63 - 1, 0.25, 0.5), (3, 0.5, 0), (0, 0.5, 0), (5, 0, 2)]
    runs = [[boxes, scores, most, np.float32(a), np.float32(b)] for most, a, b in settings]
    assert_follows_runtime(text, runs)


def test_a_voice_detector_branches_on_its_sample_rate(corpus):
    path = corpus / "models/silero_vad.onnx"
    model, oracle = ulna.load(path), onnxruntime.InferenceSession(path)
    for rate, samples in ((16000, 576), (8000, 288), (16000, 576)):
        inputs = {"input": reals(1, samples), "state": reals(2, 1, 128), "sr": np.array(rate)}
        for got, want in zip(model.run(inputs).values(), oracle.run(None, inputs), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)
