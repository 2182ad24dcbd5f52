"""Products, normalisations, attention and transforms, beyond the backend suite."""

import numpy as np
import pytest

import ulna
from oracle import Fed, check, integers, noise, one_node

cases = pytest.mark.parametrize


@cases(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (2, 5, 4, 2)]),
        ("i,j->ji", [(3,), (4,)]),
        ("ab,bc,cd->da", [(2, 3), (3, 4), (4, 5)]),
        ("iij,jk->ki", [(3, 3, 4), (4, 1)]),
        ("ab,cb->c", [(2, 3), (4, 3)]),
        ("ba", [(2, 3)]),
        ("ii", [(4, 4)]),
    ],
)
@cases("dtype", [np.float32, np.int64])
def test_einsum(equation, shapes, dtype):
    operands = [Fed((noise(*shape) * 2).astype(dtype)) for shape in shapes]
    check("Einsum", *operands, equation=equation, atol=1e-4)


@cases("equation", ["ij->k", "ij->ii", "i", "i.j", "ij,jk", "i1->i", "ii"])
def test_a_bad_equation_is_refused(equation):
    model, feed = one_node("Einsum", Fed(noise(2, 3)), equation=equation)
    with pytest.raises(ulna.Error, match="Einsum"):
        ulna.load(model).run(feed)


def test_wide_integer_products():
    check("MatMul", Fed(integers(np.int16, 2, 3, 4).astype(np.int64) << 20), np.arange(4), atol=0)


def test_determinants():
    matrices = noise(4, 5, 5)
    matrices[0, :, 1] = 0
    matrices[1] = np.eye(5)[[3, 0, 4, 1, 2]]
    check("Det", Fed(matrices), atol=1e-4)


@cases("opset", [11, 13])
@cases("operator", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax_changed_its_axes_in_opset_13(operator, opset):
    check(operator, Fed(noise(2, 3, 4)), opset=opset)
    check(operator, Fed(noise(2, 3, 4)), axis=1, opset=opset)


def test_normalisations():
    x = Fed(noise(2, 6, 3, 5) + 4)
    scale, bias = noise(2, 6)
    check("InstanceNormalization", x, scale, bias)
    check("GroupNormalization", x, scale, bias, num_groups=3)
    check("BatchNormalization", Fed(noise(3, 6)), scale, bias, bias, scale**2)
    check("LayerNormalization", x, noise(3, 5), noise(5), axis=2, outputs=3)
    check("LayerNormalization", x, noise(6, 1, 5))
    check("SimplifiedLayerNormalization", x, noise(5))
    check("LRN", x, size=5, alpha=0.3)
    check("LpNormalization", Fed(noise(3, 4) * np.float32([0, 1, 1, 1])), axis=0, p=1)


def test_half_precision_is_computed_in_float32():
    """The squares of these overflow float16."""
    x = Fed((noise(3, 64) * 500).astype(np.float16))
    check("LayerNormalization", x, np.ones(64, np.float16), atol=4e-3)


@cases("operator", ["Gelu", "BiasGelu", "FastGelu", "QuickGelu"])
def test_fused_activations(operator):
    bias = [noise(8)] if operator in ("BiasGelu", "FastGelu") else []
    check(f"com.microsoft.{operator}", Fed(noise(2, 3, 8) * 2), *bias)


def test_fused_layers():
    x, skip = Fed(noise(2, 3, 8)), Fed(noise(1, 3, 8))
    scale, shift, bias = noise(3, 8)
    check("com.microsoft.SkipLayerNormalization", x, skip, scale, shift, bias)
    check("com.microsoft.SkipSimplifiedLayerNormalization", x, skip, scale, bias)
    check("com.microsoft.FusedMatMul", x, noise(5, 3), transA=1, transB=1, alpha=0.5)
    check("com.microsoft.FusedMatMul", x, Fed(noise(8, 3, 4)), transBatchA=1, transBatchB=1)


@cases(
    ("activation", "parameters"),
    [
        ("Relu", {}),
        ("Sigmoid", {}),
        ("Tanh", {}),
        ("LeakyRelu", {"activation_params": [0.1]}),
        ("Clip", {"activation_params": [-0.5, 1.0]}),
        ("HardSigmoid", {"activation_params": [0.2, 0.4]}),
    ],
)
def test_fused_convolution(activation, parameters):
    operands = Fed(noise(1, 3, 7, 6)), noise(4, 3, 3, 2), noise(4), Fed(noise(1, 4, 6, 5))
    check(
        "com.microsoft.FusedConv", *operands, pads=[1, 0, 0, 0], activation=activation, **parameters
    )


def heads():
    return Fed(noise(2, 4, 3, 8)), Fed(noise(2, 2, 6, 8)), Fed(noise(2, 2, 6, 5))


@cases("softcap", [0.0, 2.0])
def test_attention_masks(softcap):
    allowed = noise(2, 4, 3, 6) > 0
    allowed[0, 1, 2] = False
    check("Attention", *heads(), Fed(allowed), softcap=softcap, opset=23)
    check("Attention", *heads(), Fed(noise(2, 1, 3, 6)), is_causal=1, softcap=softcap, opset=23)


def test_attention_over_a_padded_cache():
    lengths = Fed(np.array([4, 6]))
    check("Attention", *heads(), None, None, None, lengths, is_causal=1, opset=24)
    window = {"left_window_size": 1, "right_window_size": 1}
    check("Attention", *heads(), None, None, None, lengths, opset=25, **window)


@cases("length", [1, 7, 12, 16])
@cases(("inverse", "onesided", "parts"), [(0, 0, 1), (0, 0, 2), (0, 1, 1), (1, 0, 2), (1, 1, 2)])
def test_fourier_transforms(length, inverse, onesided, parts):
    count = length // 2 + 1 if inverse and onesided else 10
    inputs = Fed(noise(2, count, 3, parts)), np.array(length), np.array(1)
    check("DFT", *inputs, inverse=inverse, onesided=onesided, atol=1e-4)


@cases("length", [20, 32])
def test_short_time_transforms(length):
    check("STFT", Fed(noise(2, 100, 1)), np.array(7), noise(length), np.array(length), atol=1e-3)


def test_the_mel_filter_bank():
    sizes = np.array(40), np.array(512), np.array(16000)
    check("MelWeightMatrix", *sizes, np.float32(20), np.float32(7600))
