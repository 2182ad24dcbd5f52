"""Each operator against LiteRT's reference kernels."""

import re
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ActivationFunctionType, TensorType

import ulna

from . import test_control_flow, test_custom, test_format, test_random, test_recurrent, test_state
from .cases import CASES
from .cases.case import QUANTIZED, Bias, Case, Real, Weights, dequantize, ints, quantize
from .runners import assert_runs_as, run_litert
from .writer import Tensor, constant, feeds, make, one_operator, pack


@pytest.mark.parametrize(
    ("case", "kind"),
    [pytest.param(c, kind, id=f"{c.operator}-{kind}-") for c in CASES for kind in c.kinds],
)
def test_operator(case, kind):
    contents, inputs, outputs = case.make(kind)
    if kind == "int16" and case.exact:
        real = case.exact(*(dequantize(t) for t in inputs if t.scale is not None))
        expected = [quantize(real, kind, outputs[0].scale)]
    else:
        expected = run_litert(contents, feeds(inputs), case.resolver)
    rounds = case.rounds and (kind in QUANTIZED or outputs[0].scale is not None)
    assert_runs_as(contents, feeds(inputs), expected, steps=int(rounds))


def test_every_operator_has_a_case():
    page = (Path(__file__).parents[3] / "docs/operators.md").read_text()
    page = page.partition("\n## ONNX operators")[0]
    listed = set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE))
    tested = {case.operator for case in CASES} | test_custom.OPERATORS | test_format.OPERATORS
    tested |= test_recurrent.OPERATORS | test_state.OPERATORS | test_control_flow.OPERATORS
    assert listed == tested | set(test_random.OPERATORS)


@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_fused_tanh_is_applied(kind):
    """LiteRT's kernels skip it; the schema and Arm NN say that it follows the sum."""
    options = make("AddOptions", fusedActivationFunction=ActivationFunctionType.TANH)
    output = Tensor(np.zeros((), kind), 0.05 if kind == "int8" else None)
    contents, inputs, _ = Case("ADD", (kind,), [Real((40,))] * 2, options, [output]).make(kind)
    if kind == "int8":
        expected = quantize(np.tanh(sum(map(dequantize, inputs))), kind, output.scale)
    else:
        expected = np.tanh(sum(feeds(inputs)))
    assert_runs_as(contents, feeds(inputs), [expected], steps=1)


def test_dynamic_range_transpose_conv_computes_in_float():
    options = make("TransposeConvOptions", strideH=2, strideW=2)
    given = [ints([1, 8, 10, 5]), Weights((5, 3, 3, 3), 0), Real((1, 4, 5, 3)), Bias(5)]
    contents, inputs, outputs = Case("TRANSPOSE_CONV", (), given, options).make("dynamic")
    inputs[1] = constant(dequantize(inputs[1]), np.float32)
    twin = pack(one_operator("TRANSPOSE_CONV", inputs, outputs, options))
    assert_runs_as(contents, feeds(inputs), run_litert(twin, feeds(inputs)))


def test_dynamic_range_weights_declared_uint8_are_signed():
    options = make("FullyConnectedOptions")
    case = Case("FULLY_CONNECTED", (), [Real((3, 19)), Weights((11, 19)), Bias(11)], options)
    _, inputs, outputs = case.make("dynamic")
    inputs[1].data = inputs[1].data.view(np.uint8)
    contents = pack(one_operator(case.operator, inputs, outputs, options))
    assert_runs_as(contents, feeds(inputs), run_litert(contents, feeds(inputs)))


@pytest.mark.parametrize(
    ("name", "others"), [("RESHAPE", [ints([-1])]), ("SLICE", [ints([1, 0]), ints([2, 3])])]
)
def test_moving_operators_do_not_rescale(name, others):
    x = Tensor(np.arange(-6, 6, dtype=np.int8).reshape(3, 4), 0.5, 3)
    contents = pack(one_operator(name, [x, *others], [Tensor(np.int8(0), 0.125, -7)]))
    assert_runs_as(contents, [x.data], run_litert(contents, [x.data]))
    assert ulna.load(contents).outputs[0].quantization.scale == 0.125


def test_bfloat16_weights():
    values = np.float32([1.5, -2.25, 3e38, 0]).view(np.uint32)
    model = one_operator("CAST", [constant(values >> 16, np.uint16)], [Tensor(np.float32(0))])
    model.subgraphs[0].tensors[0].type = TensorType.BFLOAT16
    assert_runs_as(pack(model), [], run_litert(pack(model), []), tolerance=0)
