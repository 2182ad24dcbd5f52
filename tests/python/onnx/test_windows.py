"""Convolutions, pools and resampling, in geometries that the backend suite does not reach."""

import itertools

import numpy as np
import pytest

import ulna
from oracle import Fed, check, integers, noise, one_node

cases = pytest.mark.parametrize


def floats(*values):
    return np.array(values, np.float32)


@cases("auto_pad", ["VALID", "SAME_UPPER", "SAME_LOWER"])
@cases(("kernel", "strides"), [((2, 3), (1, 2)), ((4, 4), (3, 2)), ((4,), (2,)), ((2, 2, 3), None)])
def test_automatic_padding(auto_pad, kernel, strides):
    x = Fed(noise(2, 4, *(7, 6, 5)[: len(kernel)]))
    window = {"auto_pad": auto_pad, "strides": strides}
    check("Conv", x, noise(6, 2, *kernel), noise(6), group=2, **window)
    check("ConvTranspose", x, noise(4, 3, *kernel), noise(6), group=2, **window)
    check("MaxPool", x, kernel_shape=kernel, **window)
    check("AveragePool", x, kernel_shape=kernel, count_include_pad=1, **window)


@cases(
    "window",
    [
        {"pads": [2, 0, 1, 3], "dilations": [2, 1]},
        {"pads": [1, 1, 0, 0], "output_padding": [1, 2]},
        {"output_shape": [10, 13]},
        {"output_shape": [10, 13], "auto_pad": "SAME_UPPER"},
        {"output_shape": [12, 17]},
    ],
)
def test_transposed_convolution(window):
    check("ConvTranspose", Fed(noise(1, 3, 5, 5)), noise(3, 2, 3, 4), strides=[2, 3], **window)


@cases("opset", [11, 19])
@cases("ceil_mode", [0, 1])
def test_every_small_pool(opset, ceil_mode):
    for length, kernel, stride in itertools.product([4, 5], [2, 3], [1, 2, 3]):
        for pads in itertools.product(range(kernel), repeat=2):
            x = Fed(noise(1, 2, length) - 3)
            window = {"kernel_shape": [kernel], "strides": [stride], "pads": pads}
            window |= {"ceil_mode": ceil_mode, "opset": opset}
            check("MaxPool", x, outputs=2, **window)
            check("AveragePool", x, **window)
            check("AveragePool", x, count_include_pad=1, **window)


@cases("storage_order", [0, 1])
def test_indices_of_maxima(storage_order):
    window = {"kernel_shape": [2, 3], "dilations": [2, 1], "pads": [1, 1, 0, 2], "ceil_mode": 1}
    ties = Fed(integers(np.int8, 2, 3, 6, 7) // 64)
    check("MaxPool", ties, outputs=2, storage_order=storage_order, strides=[2, 2], **window)


@cases("p", [1, 2, 3])
def test_lp_pools(p):
    x = Fed(noise(2, 3, 6, 7))
    check("GlobalLpPool", x, p=p)
    check("LpPool", x, p=p, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1)


MAPPINGS = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]


@cases("mapping", MAPPINGS)
@cases("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_nearest_resizing(mapping, rounding):
    options = {"coordinate_transformation_mode": mapping, "nearest_mode": rounding}
    x = Fed(noise(1, 2, 8, 6))
    check("Resize", x, None, floats(1, 1, 2, 3), **options)
    check("Resize", x, None, floats(1, 1, 0.5, 1.5), **options)
    check("Resize", x, None, None, np.array([1, 2, 1, 12]), **options)


@cases(("rounding", "picked"), [("floor", [1, 4, 8, 11, 14, 18]), ("ceil", [1, 5, 8, 11, 15, 18])])
def test_exact_ties(rounding, picked):
    """From 20 to 6, the second and the fifth sample lie at 4.5 and 14.5."""
    x = Fed(np.arange(20, dtype=np.float32))
    mode = f"round_prefer_{rounding}"
    model, feed = one_node("Resize", x, None, None, np.array([6]), nearest_mode=mode)
    assert ulna.load(model).run(feed)["y0"].tolist() == picked


@cases("mapping", MAPPINGS)
@cases("mode", ["linear", "cubic"])
@cases("antialias", [0, 1])
def test_interpolation(mapping, mode, antialias):
    options = {"coordinate_transformation_mode": mapping, "mode": mode, "antialias": antialias}
    check("Resize", Fed(noise(2, 3, 9, 5)), None, None, np.array([2, 3, 4, 11]), **options)


@cases(
    ("scales", "options"),
    [
        ((1, 1, 2, 2), {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}),
        ((1, 1, 2, 2), {}),
        ((1, 1, 3, 2), {"mode": "linear"}),
        ((1, 3, 2, 1), {"mode": "linear", "coordinate_transformation_mode": "align_corners"}),
    ],
)
def test_common_resizing_is_one_primitive(scales, options):
    model = check("Resize", Fed(noise(1, 3, 40, 50)), None, floats(*scales), atol=1e-4, **options)
    assert "Resize" in [node.primitive for node in model.plan().nodes]


@cases("mode", ["nearest", "linear"])
def test_old_resizing(mode):
    x = Fed(noise(1, 2, 5, 10))
    check("Upsample", x, scales=[1.0, 1.0, 2.0, 2.5], mode=mode, opset=7)
    check("Resize", x, floats(1, 1, 0.6, 0.7), mode=mode, opset=10)


@cases("mode", ["linear", "nearest", "cubic"])
@cases("padding_mode", ["zeros", "border", "reflection"])
@cases("align_corners", [0, 1])
def test_grid_sample(mode, padding_mode, align_corners):
    options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    check("GridSample", Fed(noise(2, 3, 4, 5)), Fed(noise(2, 6, 7, 2) * 2), atol=1e-4, **options)


@cases("mode", ["avg", "max"])
@cases("mapping", ["half_pixel", "output_half_pixel"])
@cases("sampling_ratio", [0, 1])
def test_roi_align(mode, mapping, sampling_ratio):
    regions = floats([1, 2, 15.2, 9], [-6, -5, 30, 25.3], [3, 3, 3.2, 3.1])
    inputs = Fed(noise(2, 3, 8, 10)), Fed(regions), Fed(np.array([1, 0, 1]))
    options = {"coordinate_transformation_mode": mapping, "sampling_ratio": sampling_ratio}
    sizes = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    check("RoiAlign", *inputs, mode=mode, **options, **sizes)


@cases(("right", "image", "message"), [(1, 2, "image"), (np.nan, 0, "finite"), (1e9, 0, "samples")])
def test_a_bad_region_is_an_error(right, image, message):
    inputs = Fed(noise(2, 1, 4, 4)), Fed(floats([0, 0, right, 1])), Fed(np.array([image]))
    model, feed = one_node("RoiAlign", *inputs)
    with pytest.raises(ulna.Error, match=message):
        ulna.load(model).run(feed)


def test_deformable_convolution():
    offsets, mask = Fed(noise(2, 24, 3, 5) * 2), Fed(noise(2, 12, 3, 5))
    inputs = Fed(noise(2, 6, 6, 7)), noise(3, 2, 3, 2), offsets, noise(3), mask
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 0]}
    check("DeformConv", *inputs, group=3, offset_group=2, **window)


def test_col2im():
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 0]}
    check("Col2Im", Fed(noise(2, 18, 15)), np.array([6, 7]), np.array([3, 2]), **window)
