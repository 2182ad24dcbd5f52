"""The corners of the file format."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import ulna

from .cases.case import Bias, Case, Real, Weights, ints
from .runners import assert_matches, assert_runs_as, run_litert
from .writer import (
    Tensor,
    add_buffer,
    add_operator,
    add_tensor,
    constant,
    empty_model,
    feeds,
    make,
    one_operator,
    pack,
    unpack,
)

OPERATORS = {"DENSIFY"}

X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(3, 4)
ADDEND = np.float32([10, 20, 30, 40])


def addition():
    """X + ADDEND, with no options table. The constant is tensor 1 and buffer 1."""
    return one_operator("ADD", [Tensor(X), constant(ADDEND)], [Tensor(X)])


def with_tail(model, place, data, misalignment=0):
    """The model's bytes and then `data`, whose offset `place` stores in the model."""
    place(2)
    offset = len(pack(model)) + 16 + misalignment
    place(offset)
    return pack(model).ljust(offset, b"\0") + data


def addition_with_offset_buffer(misalignment=0):
    model = addition()
    buffer = model.buffers[1] = make("Buffer", size=ADDEND.nbytes)
    return with_tail(
        model, lambda at: setattr(buffer, "offset", at), ADDEND.tobytes(), misalignment
    )


def test_missing_options_are_zero():
    assert_runs_as(pack(addition()), [X], [X + ADDEND])


@pytest.mark.parametrize("misalignment", [0, 1, 2])
def test_buffer_at_an_offset(misalignment):
    assert_runs_as(addition_with_offset_buffer(misalignment), [X], [X + ADDEND])


def test_custom_options_at_an_offset():
    options = np.int32([2, 1, 1]).tobytes()
    inputs = [Tensor(X.reshape(1, 3, 4, 1)), constant([[[[2]]]], "f4"), constant([1], "f4")]
    model = one_operator("Convolution2DTransposeBias", inputs, [Tensor(X)])
    operator = model.subgraphs[0].operators[0]
    operator.largeCustomOptionsSize = len(options)
    contents = with_tail(
        model, lambda at: setattr(operator, "largeCustomOptionsOffset", at), options
    )
    assert_runs_as(contents, feeds(inputs), [2 * inputs[0].data + 1])


def test_an_empty_buffer_is_not_a_constant():
    model = addition()
    model.buffers.append(make("Buffer", offset=1, size=1))
    model.subgraphs[0].tensors[0].buffer = model.subgraphs[0].tensors[2].buffer = 2
    assert_runs_as(pack(model), [X], [X + ADDEND])


@pytest.mark.parametrize("absent", ["builtinCode", "deprecatedBuiltinCode"])
def test_either_operator_code_is_enough(absent):
    model = one_operator("MUL", [Tensor(X), constant(ADDEND)], [Tensor(X)])
    setattr(model.operatorCodes[0], absent, 0)
    assert_runs_as(pack(model), [X], [X * ADDEND])


def test_an_unused_operator_code_or_subgraph_is_ignored():
    model = addition()
    model.operatorCodes.append(make("OperatorCode", builtinCode=schema.BuiltinOperator.SKIP_GRAM))
    model.subgraphs.append(make("SubGraph", operators=[make("Operator", opcodeIndex=1)]))
    assert_runs_as(pack(model), [X], [X + ADDEND], delegated=False)


def test_a_zip_archive_may_follow():
    file = io.BytesIO(pack(addition()))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    assert_runs_as(file.getvalue(), [X], [X + ADDEND])


def test_damaged_metadata_is_ignored():
    model = addition()
    buffer = add_buffer(model, b"\xf0\0\0\0M001 and no more")
    model.metadata = [make("Metadata", name="TFLITE_METADATA", buffer=buffer)]
    assert ulna.load(pack(model)).inputs[0].metadata.mean == ()


def test_missing_and_repeated_names_are_made_unique():
    model = one_operator("SUB", [Tensor(X), Tensor(X)], [Tensor(X)])
    graph = model.subgraphs[0]
    graph.tensors[0].name = graph.tensors[1].name = "twin"
    graph.tensors[2].name = None
    graph.outputs = [2, 0, 2]
    loaded = ulna.load(pack(model))
    assert len({info.name for info in loaded.inputs}) == 2
    assert_matches(list(loaded.run(X, 3 * X).values()), [-2 * X, X, -2 * X])


def test_the_signature_marks_dynamic_lengths():
    """Transposes x's shape, by arithmetic that must fold anew for each one."""
    model = empty_model()
    graph = model.subgraphs[0]
    x, y = (add_tensor(model, Tensor(X)) for _ in range(2))
    shape, turned = (add_tensor(model, Tensor(np.int32([0, 0]))) for _ in range(2))
    add_operator(
        model, "SHAPE", [x], [shape], make("ShapeOptions", outType=schema.TensorType.INT32)
    )
    add_operator(model, "REVERSE_V2", [shape, add_tensor(model, ints([0]))], [turned])
    add_operator(model, "RESHAPE", [x, turned], [y])
    graph.inputs, graph.outputs = [x], [y]
    graph.tensors[x].shapeSignature, graph.tensors[y].shapeSignature = [-1, 4], [4, -1]

    loaded = ulna.load(pack(model))
    assert (loaded.inputs[0].shape, loaded.inputs[0].default_shape) == ((None, 4), (3, 4))
    assert loaded.outputs[0].shape == (4, None)
    for rows in (3, 1, 2, 3):
        assert_matches(list(loaded.run(X[:rows]).values()), [X[:rows].reshape(4, rows)])


def convolution():
    """An int8 model, whose weights are tensor 1 and whose bias is tensor 2."""
    options = make("Conv2DOptions", strideH=1, strideW=1)
    case = Case("CONV_2D", (), [Real((1, 4, 5, 3)), Weights((5, 3, 3, 3), 0), Bias(5)], options)
    contents, inputs, _ = case.make("int8")
    return unpack(contents), inputs


def test_an_old_converters_bias_axis_is_ignored():
    model, inputs = convolution()
    expected = run_litert(pack(model), feeds(inputs))
    model.subgraphs[0].tensors[2].quantization.quantizedDimension = 3
    assert_runs_as(pack(model), feeds(inputs), expected, steps=1, delegated=False)


def test_one_zero_point_serves_every_channel():
    model, inputs = convolution()
    expected = run_litert(pack(model), feeds(inputs))
    model.subgraphs[0].tensors[1].quantization.zeroPoint = [0]
    assert_runs_as(pack(model), feeds(inputs), expected, steps=1, delegated=False)


def test_a_channel_may_have_a_scale_of_zero():
    model, inputs = convolution()
    quantization = model.subgraphs[0].tensors[1].quantization
    quantization.scale = quantization.scale * np.float32([1, 0, 1, 1, 1])
    assert_runs_as(pack(model), feeds(inputs), run_litert(pack(model), feeds(inputs)), steps=1)


@pytest.mark.parametrize("name", ["INT4", "INT2"])
def test_packed_weights(name):
    case = Case("FULLY_CONNECTED", (), [Real((3, 8)), Weights((5, 8)), None])
    case.options = make("FullyConnectedOptions")
    contents, inputs, _ = case.make("int8")
    model = unpack(contents)
    bits = int(name[-1])
    weights = model.subgraphs[0].tensors[1]
    weights.type = getattr(schema.TensorType, name)
    weights.quantization.scale = weights.quantization.scale * 2 ** (7 - bits)
    weights.buffer = add_buffer(model, np.random.default_rng(1).bytes(5 * bits))
    assert_runs_as(pack(model), feeds(inputs), run_litert(pack(model), feeds(inputs)), steps=1)


def sparse_model(dense, order, sparse_levels, blocks=(), index_type="Int32"):
    """DENSIFY of `dense`, where `blocks` holds an (axis, length) for each axis that is cut."""
    blocked = dense
    for axis, length in blocks:
        split = blocked.reshape(*blocked.shape[:axis], -1, length, *blocked.shape[axis + 1 :])
        blocked = np.moveaxis(split, axis + 1, -1)
    nodes, levels = [blocked.transpose(order)], []
    for level, length in enumerate(nodes[0].shape):
        sparse = level in sparse_levels
        kept = [[i for i in range(length) if not sparse or node[i].any()] for node in nodes]
        nodes = [node[i] for node, indices in zip(nodes, kept, strict=True) for i in indices]
        if not sparse:
            levels.append(make("DimensionMetadata", denseSize=length))
            continue
        table = f"{index_type}Vector"
        segments = np.cumsum([0, *map(len, kept)]).tolist()
        levels.append(
            make(
                "DimensionMetadata",
                format=schema.DimensionType.SPARSE_CSR,
                arraySegmentsType=getattr(schema.SparseIndexVector, table),
                arraySegments=make(table, values=segments),
                arrayIndicesType=getattr(schema.SparseIndexVector, table),
                arrayIndices=make(table, values=[i for indices in kept for i in indices]),
            )
        )
    model = one_operator("DENSIFY", [constant(nodes, dense.dtype)], [Tensor(dense)])
    tensor = model.subgraphs[0].tensors[0]
    tensor.shape = list(dense.shape)
    tensor.sparsity = make(
        "SparsityParameters",
        traversalOrder=order,
        blockMap=[axis for axis, _ in blocks],
        dimMetadata=levels,
    )
    return model


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize(
    "layout",
    [
        ([0, 1, 2], {2}),
        ([2, 0, 1], {0, 1, 2}, [], "Uint8"),
        ([0, 1, 2, 3], {2}, [(2, 4)], "Uint16"),
        ([0, 1, 2, 3, 4], {1, 2}, [(0, 2), (2, 4)]),
    ],
    ids=str,
)
def test_sparse_constants(layout, dtype):
    rng = np.random.default_rng(3)
    dense = (rng.integers(1, 99, (6, 3, 8)) * (rng.random((6, 3, 8)) < 0.1)).astype(dtype)
    contents = pack(sparse_model(dense, *layout))
    assert_matches(run_litert(contents, []), [dense], tolerance=0)
    assert_runs_as(contents, [], [dense], tolerance=0)
