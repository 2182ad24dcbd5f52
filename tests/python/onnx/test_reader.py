"""What ONNX files may hold besides plain nodes, and what Ulna says about bad ones."""

import contextlib

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper, parser

import ulna
import ulna.onnx_backend
from oracle import compare, noise

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
LOCAL = '<domain: "local", opset_import: ["": 21, "local": 1]>'
X = np.array([1, -2, 3], np.float32)


def parse(text):
    return parser.parse_model(HEADER + text)


def run(model, *inputs):
    return list(ulna.load(model.SerializeToString()).run(*inputs).values())


def assert_refused(model, message):
    with pytest.raises(ulna.Error, match=message):
        ulna.load(model.SerializeToString())


def giving(tensor):
    """A model whose output is the initialiser, whether dense or sparse."""
    sparse = isinstance(tensor, onnx.SparseTensorProto)
    graph = helper.make_graph([], "g", [], [helper.make_empty_tensor_value_info("w")])
    (graph.sparse_initializer if sparse else graph.initializer).append(tensor)
    return helper.make_model(graph)


ALL_TYPES = sorted(helper.get_all_tensor_dtypes() - {TensorProto.STRING, TensorProto.COMPLEX128})


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("kind", ALL_TYPES, ids=TensorProto.DataType.Name)
def test_every_type_of_initialiser(kind, raw):
    dtype = helper.tensor_dtype_to_np_dtype(kind)
    values = np.array([1, 2, 4] if "e8m0" in dtype.name else [1, 0, -1]).astype(dtype)
    if raw:
        tensor = numpy_helper.from_array(values, "w")
    else:
        tensor = helper.make_tensor("w", kind, [3], values)
    (found,) = run(giving(tensor))
    assert (found.dtype, found.tobytes()) == (dtype, values.tobytes())


@pytest.mark.parametrize("count", [5, 50_000])
@pytest.mark.parametrize("shift", range(4))
def test_weights_at_any_alignment(count, shift):
    model = parse("g (float[N] x) => (y) { y = Add(x, w) }")
    model.producer_name = "p" * shift
    model.graph.initializer.append(numpy_helper.from_array(noise(count), "w"))
    np.testing.assert_array_equal(run(model, noise(count))[0], 2 * noise(count))


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initialiser(indices):
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    assert run(giving(sparse))[0].tolist() == [[0, 7, 0], [0, 0, 8]]


@pytest.mark.parametrize(
    "to",
    [kind for kind in ALL_TYPES if TensorProto.DataType.Name(kind)[:6] in ("BFLOAT", "FLOAT8")],
)
def test_casts_round_as_ml_dtypes_does(to):
    dtype = helper.tensor_dtype_to_np_dtype(to)
    # Every float16 is a value of each shorter type, a tie between two, or near one.
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    model = parse(f"""g (float[N] x) => (y, z) {{
        y = Cast<to = {to}, saturate = 0, round_mode = "nearest">(x)
        z = Cast<to = 1>(y) }}""")
    with np.errstate(all="ignore"):
        expected = x.astype(dtype).astype(np.float32)
    for found in run(model, x):
        np.testing.assert_array_equal(found.astype(np.float32), expected)


def test_initialisers_listed_as_inputs_are_constants():
    model = parse("g (float[3] x, float[1] w) => (y) <float[1] w = {2}> { y = Mul(x, w) }")
    assert [info.name for info in ulna.load(model.SerializeToString()).inputs] == ["x"]
    assert run(model, X)[0].tolist() == [2, -4, 6]


def test_stale_annotations_are_hints():
    model = parse("g (float[N] x) => (float[1, 7] y) <float[9] t> { t = Neg(x) y = Abs(t) }")
    assert run(model, X)[0].tolist() == [1, 2, 3]


def test_an_input_may_have_any_rank_or_a_length_of_minus_one():
    model = parse("g (float[] x, float[-1] y) => (z) { z = Add(x, y) }")
    assert run(model, np.ones((2, 1), np.float32), X)[0].shape == (2, 3)


def test_nodes_in_any_order():
    model = parse("g (float[3] x) => (y) { y = Add(b, a) b = Abs(a) a = Neg(x) }")
    compare(model.SerializeToString(), {"x": X})


def test_functions_with_references_defaults_and_omitted_inputs():
    model = parse(f"""
        g (float[3] x) => (a, b, c) {{
            a = local.Twice<slope = 0.5>(x)
            b = local.Twice(x)
            one = Constant<value_float = 1.0>()
            c = local.Limit(x, one)
        }}
        {LOCAL} Twice <slope: float = 0.25> (x) => (y) {{
            t = local.Leak<a: float = @slope>(x)
            y = local.Leak<a: float = @slope>(t)
        }}
        {LOCAL} Leak <a> (x) => (y) {{ y = LeakyRelu<alpha: float = @a>(x) }}
        {LOCAL} Limit (x, low, high) => (y) {{ y = Clip(x, low, high) }}""")
    assert [y.tolist() for y in run(model, X)] == [[1, -0.5, 3], [1, -0.125, 3], [1, 1, 3]]


def test_overloads_of_a_function():
    model = parse(f"""g (float[3] x) => (a, b) {{ a = local.F(x) b = local.F(x) }}
        {LOCAL} F (x) => (y) {{ y = Neg(x) }} {LOCAL} F (x) => (y) {{ y = Abs(x) }}""")
    model.functions[1].overload = model.graph.node[1].overload = "abs"
    assert [y.tolist() for y in run(model, X)] == [[-1, 2, -3], [1, 2, 3]]


def test_nested_graphs_read_outer_values_and_weights():
    model = parse("""g (float[3] x) => (y) <float w = {10}> {
        n = Neg(x)
        s = SequenceConstruct(x, n)
        m = SequenceMap<body = outer (a) => (b) {
            t = SequenceMap<body = inner (c) => (d) {
                e = Mul(c, w) f = Add(e, a) d = Add(f, n)
            }>(s)
            b = ConcatFromSequence<axis = 0>(t)
        }>(s)
        y = ConcatFromSequence<axis = 0>(m) }""")
    expected = [c * 10 + a - X for a in (X, -X) for c in (X, -X)]
    np.testing.assert_array_equal(run(model, X)[0], np.concatenate(expected))


def test_a_graph_given_to_a_function_reads_the_callers_names():
    model = parse(f"""g (float[3] x) => (y) {{
            k = Abs(x)
            y = local.Apply<f = add (a) => (b) {{ b = Add(a, k) }}>(x)
        }}
        {LOCAL} Apply <f> (x) => (y) {{
            k = SequenceConstruct(x)
            m = SequenceMap<body: graph = @f>(k)
            y = ConcatFromSequence<axis = 0>(m)
        }}""")
    assert run(model, X)[0].tolist() == [2, 0, 6]


def test_a_sequence_crosses_the_boundary_as_elements_and_layout():
    model = parse("g (seq(float) s, float[3] x) => (seq(float) t) { t = SequenceInsert(s, x) }")
    loaded = ulna.load(model.SerializeToString())
    assert [info.name for info in loaded.inputs] == ["s", "s.layout", "x"]
    found = loaded.run(np.float32([5, 6, 7]), np.array([0, 2, 1, 2]), X)
    assert found["t"].tolist() == [5, 6, 7, 1, -2, 3]
    assert found["t.layout"].tolist() == [0, 2, 1, 2, 1, 3]
    for layout in ([3, 1], [1, 4], [1, -3], [-1]):
        with pytest.raises(ulna.Error, match='input "s"'):
            loaded.run(X, np.array(layout), X)


def test_the_backend_takes_names_and_single_nodes():
    prepared = ulna.onnx_backend.prepare(parse("g (float[3] x) => (y) { y = Neg(x) }"), threads=1)
    assert prepared.run({"x": X})["y"].tolist() == prepared.run(X)[0].tolist() == [-1, 2, -3]
    with pytest.raises(ulna.Error, match=r"takes \['x'\], but it was given 2 inputs"):
        prepared.run([X, X])
    node = helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert ulna.onnx_backend.run_node(node, [X, np.float32(2)])[0].tolist() == [1, -2, 2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("t = local.Foo(x) u = Bar(t) y = Bar(u)", 'does not run: "Bar", "local.Foo";'),
        ("y = Neg(z)", 'Neg "y": .* "z" is read before'),
        ("y = Neg(t) t = Neg(y)", "is read before"),
        ("y = Neg(x) y = Abs(x)", '"y" is given a value twice'),
        ("y = Add(x)", 'Add "y": input 1 must be a tensor, but it is missing'),
        ("y, z = Neg(x)", "it gives 1 outputs, but the model lists 2"),
        ("y = Concat(x, x)", "the attribute axis is missing"),
        ("y = Elu<alpha = 1>(x)", "the attribute alpha cannot be an integer"),
        ('y = Gelu<approximate = "fast">(x)', 'one of none, tanh, but it is "fast"'),
        ("y = Cast<to = 8>(x)", "does not run tensors of strings"),
        ("y = Cast<to = 99>(x)", "no ONNX element type 99"),
        ("y = SequenceConstruct(x)", 'output "y" is a sequence'),
    ],
)
def test_bad_graphs(body, message):
    assert_refused(parse(f"g (float[3] x) => (y) {{ {body} }}"), message)


def test_a_later_opset():
    model = parse("g (float[3] x) => (y) { y = Neg(x) }")
    model.opset_import[0].version = 29
    assert_refused(model, "opsets 1 to 28, but the model has 29")


def test_names_are_escaped_in_messages():
    model = parse("g (float[3] x) => (y) { y = Neg(z) }")
    model.graph.node[0].name = model.graph.node[0].op_type = "\x1b[2J"
    assert_refused(model, r'^\\x1b\[2J "\\x1b\[2J": ')


@pytest.mark.parametrize(
    ("dims", "message"),
    [([4], "needs 16 bytes, but has 12"), ([-3], "negative length"), ([1 << 40], "more than")],
)
def test_bad_tensors(dims, message):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=X.tobytes())
    assert_refused(giving(tensor), f'tensor "w": .*{message}')


def test_recursion():
    model = parse(
        f"g (float[3] x) => (y) {{ y = local.F(x) }} {LOCAL} F (x) => (y) {{ y = local.F(x) }}"
    )
    assert_refused(model, "may nest 64 deep")


def test_functions_that_multiply():
    text = f"g (float[3] x) => (y) {{ y = local.F40(x) }} {LOCAL} F0 (x) => (y) {{ y = Neg(x) }}"
    for n in range(40):
        text += f"{LOCAL} F{n + 1} (x) => (y) {{ t = local.F{n}(x) y = local.F{n}(t) }}"
    assert_refused(parse(text), "more than the 1048576 nodes")


SAMPLE = parse(f"""g (float[2, 3] x) => (y) <int64[2] s = {{3, 2}}, int64[2] i = {{1, -1}}> {{
    r = Reshape(x, s) t = Transpose<perm = [1, 0]>(r)
    u = Gather<axis = 1>(t, i) y = local.F<a = 0.5>(u)
    }} {LOCAL} F <a> (x) => (y) {{ y = Elu<alpha: float = @a>(x) }}""").SerializeToString()


def test_every_truncation_is_refused():
    ulna.load(SAMPLE)
    for length in range(len(SAMPLE)):
        with pytest.raises(ulna.Error):
            ulna.load(SAMPLE[:length])


def test_a_tensor_file_is_not_a_model():
    with pytest.raises(ulna.Error, match="not an ONNX model"):
        ulna.load(numpy_helper.from_array(X, "x").SerializeToString())


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255), max_size=3))
def test_damage_raises_only_ulna_error(changes):
    damaged = bytes(changes.get(place, byte) for place, byte in enumerate(SAMPLE))
    with contextlib.suppress(ulna.Error):
        ulna.load(damaged).run(noise(2, 3))
