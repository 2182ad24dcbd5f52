"""Files that Ulna must refuse, and what it says."""

import contextlib

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import ulna

from .cases.case import ints
from .test_custom import detector
from .test_format import X, addition, addition_with_offset_buffer, convolution, sparse_model
from .writer import Tensor, add_operator, constant, make, one_operator, pack


def refusal(model):
    with pytest.raises(ulna.Error) as caught:
        ulna.load(model if isinstance(model, bytes) else pack(model))
    return str(caught.value)


def test_every_unsupported_operator_is_named_at_once():
    model = addition()
    for name in (
        "CALL",
        "FlexErf",
        "CALL",
        "Mine\x1b[2J",
        "STABLEHLO_SORT",
        "SKIP_GRAM",
    ):
        add_operator(model, name, [0], [2])
    inside_the_loop = model.subgraphs[0].operators.pop()
    model.subgraphs.append(make("SubGraph", operators=[inside_the_loop]))
    add_operator(model, "ADD", [0], [2])
    model.operatorCodes[-1].builtinCode = 9999
    assert (
        ': CALL (2), SKIP_GRAM (1), STABLEHLO_SORT (1), TensorFlow\'s "FlexErf" (1), '
        'built-in 9999 (1), custom "Mine\\x1b[2J" (1);'
    ) in refusal(model)


def test_a_custom_operator_is_not_the_built_in_of_its_name():
    model = addition()
    model.operatorCodes = [make("OperatorCode", deprecatedBuiltinCode=32, customCode="ADD")]
    assert 'custom "ADD" (1)' in refusal(model)


def test_empty_and_foreign_files():
    assert "is empty" in refusal(b"")
    assert "not a model in a format that Ulna reads" in refusal(b"\x89PNG\r\n\x1a\n" + bytes(99))


def test_every_truncation_says_so():
    contents = addition_with_offset_buffer()
    for length in range(1, len(contents)):
        assert "truncated" in refusal(contents[:length])


def tensor(model, index):
    return model.subgraphs[0].tensors[index]


def operator(model):
    return model.subgraphs[0].operators[0]


def scales(model):
    return tensor(model, 1).quantization


DAMAGE = [
    (lambda m: m, "version", 2, "schema version 2"),
    (lambda m: m, "subgraphs", [], "refers to subgraph 0, but has only 0"),
    (lambda m: m.subgraphs[0], "inputs", [4], "refers to tensor 4, but has only 4"),
    (
        lambda m: m.subgraphs[0],
        "inputs",
        [],
        'tensor 0 "t0": the file is damaged: it is read before',
    ),
    (lambda m: m.subgraphs[0], "outputs", [-1], "refers to tensor -1"),
    (lambda m: m.subgraphs[0], "operators", [], 'tensor 3 "t3": the file is damaged: it is read'),
    (operator, "opcodeIndex", 1, "refers to operator code 1, but has only 1"),
    (
        operator,
        "inputs",
        [0, -2, 2],
        'CONV_2D #0 "t3": the file is damaged: it refers to tensor -2',
    ),
    (operator, "inputs", [3, 1, 2], "it is read before anything gives it a value"),
    (operator, "inputs", [0, -1, 2], 'CONV_2D #0 "t3": input 1 is missing'),
    (operator, "inputs", [0, 2, 1], "must have rank 4, but has the shape [5]"),
    (operator, "outputs", [0], "it is given a value twice"),
    (operator, "builtinOptions", None, "its options give the strides []"),
    (lambda m: operator(m).builtinOptions, "strideW", 0, "strides must be positive"),
    (lambda m: operator(m).builtinOptions, "dilationHFactor", -1, "they are 3 and -1"),
    (lambda m: operator(m).builtinOptions, "padding", 7, "SAME or VALID, but is 7"),
    (lambda m: operator(m).builtinOptions, "fusedActivationFunction", 5, "fused activation 5"),
    (lambda m: tensor(m, 0), "shape", [1, -4, 5, 3], "negative length"),
    (lambda m: tensor(m, 0), "shape", [2**31 - 1] * 4, "elements that Ulna allows"),
    (lambda m: tensor(m, 0), "shape", [1] * 9, "more than the 8 axes"),
    (lambda m: tensor(m, 0), "type", schema.TensorType.STRING, "its type, STRING"),
    (lambda m: tensor(m, 0), "type", schema.TensorType.INT4, "INT4 only in constants"),
    (lambda m: tensor(m, 1), "buffer", 99, "refers to buffer 99"),
    (lambda m: tensor(m, 1), "shape", [5, 3, 3, 4], "needs 180 bytes, but its buffer has 135"),
    (lambda m: tensor(m, 1), "externalBuffer", 1, "in another file"),
    (lambda m: tensor(m, 1), "isVariable", True, "it is a variable"),
    (scales, "quantizedDimension", 4, "the scales do not match the length of their axis"),
    (scales, "scale", [1, 1, float("nan"), 1, 1], "positive and finite"),
    (scales, "zeroPoint", [0, 0], "as many zero points as scales"),
    (scales, "zeroPoint", [2**40], "zero point 1099511627776 is out of range"),
    (scales, "detailsType", 2, "BlockwiseQuantization"),
]


@pytest.mark.parametrize(("part", "field", "value", "message"), DAMAGE, ids=[d[1] for d in DAMAGE])
def test_damaged_field(part, field, value, message):
    model, _ = convolution()
    setattr(part(model), field, value)
    assert message in refusal(model)


def test_an_offset_buffer_may_not_wrap_around():
    model = addition()
    model.buffers[1] = make("Buffer", offset=64, size=2**64 - 8)
    assert "truncated or damaged" in refusal(model)


def sparse():
    return sparse_model(np.eye(4, dtype=np.float32), [0, 1, 2], {1}, [(1, 2)])


@pytest.mark.parametrize(
    ("part", "field", "value", "message"),
    [
        (lambda t: t, "shape", [2**15, 2**15], "may fill at most"),
        (lambda t: t, "buffer", 0, "must hold every value"),
        (lambda t: t.sparsity, "traversalOrder", [0, 0, 2], "each axis once"),
        (lambda t: t.sparsity, "traversalOrder", [2, 0, 1], "each axis once"),
        (lambda t: t.sparsity, "blockMap", [2], "along an axis"),
        (lambda t: t.sparsity.dimMetadata[2], "denseSize", 3, "must divide their axis"),
        (lambda t: t.sparsity.dimMetadata[1].arraySegments, "values", [0, 1], "segments"),
        (lambda t: t.sparsity.dimMetadata[1].arraySegments, "values", [0, 3, 2, 3, 4], "segments"),
        (lambda t: t.sparsity.dimMetadata[1].arraySegments, "values", [0, 1, 2, 3, 5], "segments"),
        (lambda t: t.sparsity.dimMetadata[1].arrayIndices, "values", [0, 0, 1, 2], "within its"),
    ],
)
def test_damaged_sparse_tensor(part, field, value, message):
    model = sparse()
    setattr(part(tensor(model, 0)), field, value)
    assert message in refusal(model)


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("RESHAPE", [ints([5, -1])], "cannot reshape [3, 4] to [5, -1]"),
        ("RESHAPE", [constant([4, 3], "f4")], "the new shape must be int32 or int64"),
        ("SUM", [ints([2])], "a tensor of rank 2 has no axis 2"),
        ("SLICE", [ints([2, 0]), ints([2, 4])], "do not fit axis 0 of [3, 4]"),
        ("STRIDED_SLICE", [ints([0]), ints([2]), ints([0])], "step must not be zero"),
        ("PAD", [ints([1, 1])], "the padding must be a matrix"),
        ("TILE", [ints([2**40, 1], "i8")], "must fit int32"),
        ("TRANSPOSE", [ints([1, 1])], "must name each axis"),
        ("EQUAL", [Tensor(X)], "output 0 comes out as bool[3, 4], but the model declares float32"),
        ("DILATE", [ints([2]), constant(0, "f4")], "a value for each axis of [3, 4]"),
        ("DILATE", [ints([1, 0]), constant(0, "f4")], "must be positive"),
        ("DYNAMIC_UPDATE_SLICE", [Tensor(X.T), ints([0, 0])], "[4, 3] must fit in the input"),
        ("FAKE_QUANT", [], "it needs 1 to 24 bits"),
        ("MATRIX_SET_DIAG", [Tensor(X[0])], "must have the shape [3], but has [4]"),
        ("REDUCE_WINDOW", [constant(0, "f4"), *[ints([1, 1])] * 3], "its function must be"),
        ("UNSORTED_SEGMENT_SUM", [ints([0, 1]), ints(2)], "must start with that of the ids [2]"),
        ("TOPK_V2", [ints(1)], "it gives 2 outputs, but the model lists 1"),
        ("SELECT", [constant(np.uint8([2]).view(bool))], "a boolean is neither 0 nor 1"),
    ],
)
def test_a_bad_operand_names_its_operator(name, inputs, message):
    said = refusal(one_operator(name, [Tensor(X), *inputs], [Tensor(X)]))
    assert said.startswith(f'{name} #0 "t{len(inputs) + 1}": ')
    assert message in said


@pytest.mark.parametrize(
    "write", [lambda: pack(convolution()[0]), lambda: pack(sparse()), lambda: detector()[0]]
)
def test_changing_any_byte_gives_a_model_or_an_error(write):
    contents = write()
    rng = np.random.default_rng(5)
    loaded = 0
    for position, flips in enumerate(rng.integers(1, 256, len(contents))):
        changed = bytearray(contents)
        changed[position] ^= flips
        with contextlib.suppress(ulna.Error):
            ulna.load(changed, backends=["reference"], threads=1)
            loaded += 1
    assert 0 < loaded < len(contents)
