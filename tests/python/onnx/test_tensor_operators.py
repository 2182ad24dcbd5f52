"""The corners of the element-wise, layout and index operators that ONNX's own tests leave out."""

import itertools
import math

import numpy as np
import pytest

import ulna
from oracle import Fed, check, integers, noise, one_node

LARGEST = np.iinfo(np.int64).max


def run(operator, *inputs, **options):
    model, feed = one_node(operator, *inputs, **options)
    return ulna.load(model).run(feed)["y0"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("operator", "function"),
    {
        "Acos": np.arccos,
        "Acosh": np.arccosh,
        "Asin": np.arcsin,
        "Asinh": np.arcsinh,
        "Atan": np.arctan,
        "Atanh": np.arctanh,
        "Cosh": np.cosh,
        "Sinh": np.sinh,
        "Tan": np.tan,
        "Erf": np.vectorize(math.erf),
        "Softplus": lambda x: np.logaddexp(x, 0),
    }.items(),
)
def test_functions_over_their_whole_range(operator, function, dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 80, 500), np.linspace(0, 3, 301), [np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64))
    rtol = 1e-6 if dtype == np.float32 else 1e-12
    np.testing.assert_allclose(run(operator, Fed(x)), expected, rtol)


@pytest.mark.parametrize("step", [1, 2, -1, -3, LARGEST, -LARGEST - 1])
def test_slice(step):
    x = np.arange(5)
    for start, end in itertools.product(
        [0, 2, 5, -1, -5, LARGEST], [0, 3, -2, -6, LARGEST, -LARGEST - 1]
    ):
        assert (
            run("Slice", Fed(x), [start], [end], [0], [step]).tolist() == x[start:end:step].tolist()
        )


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize("pads", [(1, 0, 1, 2), (0, 7, 5, 9), (0, 0, 0, 0)])
def test_pad_however_far(mode, pads):
    x = noise(2, 3)
    expected = np.pad(x, list(zip(pads[:2], pads[2:], strict=True)), mode)
    np.testing.assert_array_equal(run("Pad", Fed(x), pads, mode=mode), expected)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_negative_pads_crop(mode):
    check("Pad", Fed(noise(4, 6)), [-1, 2, 1, -2], mode=mode)


@pytest.mark.parametrize("index", [-1, [-3, 2], [[0], [-1]]])
@pytest.mark.parametrize("fed", [False, True])
def test_gather_from_the_end(index, fed):
    check("Gather", Fed(noise(2, 3, 4)), Fed(index) if fed else index, axis=1)


@pytest.mark.parametrize("index", [3, -4])
def test_an_index_outside_its_axis(index):
    for operator in ("Gather", "GatherElements", "GatherND"):
        with pytest.raises(ulna.Error, match=f"index {index} is outside"):
            run(operator, Fed(noise(3)), Fed([index]))


@pytest.mark.parametrize("axis", range(3))
def test_elements_with_smaller_indices(axis):
    indices = Fed((integers(np.int32, 2, 3, 2) % 6 - 3).astype(np.int32))
    check("GatherElements", Fed(noise(3, 4, 5)), indices, axis=axis)
    check(
        "ScatterElements",
        Fed(noise(3, 4, 5)),
        indices,
        Fed(noise(2, 3, 2)),
        axis=axis,
        reduction="add",
    )


def test_gather_nd_with_two_batch_axes():
    check(
        "GatherND",
        Fed(noise(2, 3, 4, 5)),
        Fed(integers(np.int64, 2, 3, 6, 1) % 8 - 4),
        batch_dims=2,
    )


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_at_the_ends_of_int64(largest):
    check(
        "TopK", Fed([[LARGEST], [-LARGEST - 1], [0], [0]]), [3], axis=0, largest=largest, outputs=2
    )


def test_integers_keep_all_their_bits():
    big = np.array([2**60 + 1, -(2**60) - 1, 5])
    assert run("Clip", Fed(big), None, np.int64(2**60)).tolist() == [2**60, -(2**60) - 1, 5]
    assert run("Clip", Fed(big), np.int64(2**24 + 1)).tolist() == [2**60 + 1, 2**24 + 1, 2**24 + 1]
    assert run("Range", 2**60, 2**60 + 3, 2).tolist() == [2**60, 2**60 + 2]
    assert run("Mod", Fed(big), 7, fmod=1).tolist() == np.fmod(big, 7).tolist()


def test_shifts_past_the_width():
    x = Fed(np.uint8([255, 255, 255]))
    assert run("BitShift", x, np.uint8([7, 8, 200]), direction="LEFT").tolist() == [128, 0, 0]
    assert run("BitShift", x, np.uint8([7, 8, 200]), direction="RIGHT").tolist() == [1, 0, 0]


def test_log_sum_exp_of_large_and_infinite_values():
    x = np.float32([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0], [-np.inf, 3]])
    found = run("ReduceLogSumExp", Fed(x), [1], keepdims=0)
    np.testing.assert_allclose(found, np.logaddexp(x[:, 0], x[:, 1]), 1e-6)


def test_empty_tensors():
    check("Reshape", Fed(np.zeros((0, 4, 6), np.float32)), [-1, 24])
    assert run("Reshape", Fed(np.zeros((0, 4, 6))), [0, -1, 2]).shape == (0, 12, 2)
    check("Concat", Fed(np.zeros((2, 0), np.float32)), Fed(noise(2, 3)), axis=1)
    check("Expand", Fed(noise(1, 3)), [0, 1])


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_depth_to_space(mode):
    check("DepthToSpace", Fed(noise(2, 18, 4, 5)), blocksize=3, mode=mode)


def test_a_long_cumulative_sum():
    check("CumSum", Fed(integers(np.int32, 2, 700, 3) // 1000), 1, reverse=1, exclusive=1)


def test_attributes_of_old_opsets():
    x = Fed(noise(2, 1, 5))
    check("Slice", x, starts=[1], ends=[-1], axes=[2], opset=9)
    check("Pad", x, pads=[0, 1, 2, 0, 0, 1], value=3.0, opset=10)
    check("Clip", x, min=-0.5, opset=10)
    check("TopK", x, k=2, opset=9, outputs=2)
    check("Split", x, split=[2, 3], axis=2, opset=11, outputs=2)
    check("Squeeze", x, axes=[1], opset=11)
    check("Unsqueeze", x, axes=[-1, 0], opset=11)
    check("ReduceSum", x, axes=[0], opset=11)
