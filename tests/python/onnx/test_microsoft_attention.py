"""ONNX Runtime's own attention operators, against it."""

import numpy as np
import pytest

import ulna
from oracle import Fed, check, in_onnxruntime, noise, one_node

cases = pytest.mark.parametrize
GROUPED = "com.microsoft.GroupQueryAttention"
HEADS, GROUPS, SIZE = 6, 2, 32


def tables(pairs):
    return np.cos(noise(40, pairs)), np.sin(noise(40, pairs))


@cases("interleaved", [0, 1])
@cases("positions", [[7], [[3, 9, 0], [39, 1, 2]]], ids=["offset", "each"])
@cases(
    ("shape", "pairs", "more"),
    [
        ((2, 3, 32), 4, {}),
        ((2, 4, 3, 8), 4, {}),
        ((2, 3, 32), 3, {"num_heads": 2, "rotary_embedding_dim": 6}),
        ((2, 4, 3, 8), 2, {"num_heads": 4, "rotary_embedding_dim": 4}),
    ],
)
def test_rotary_embedding(shape, pairs, more, positions, interleaved):
    inputs = Fed(noise(*shape)), Fed(np.int64(positions)), *tables(pairs)
    check("com.microsoft.RotaryEmbedding", *inputs, interleaved=interleaved, **more)


@cases("causal", [0, 1])
@cases("past", [0, 4])
@cases("length", [1, 5])
@cases("mask", [None, "lengths", "keys", "pairs"])
def test_multi_head_attention(mask, length, past, causal):
    keys, width = past + length, 8 if past else 5
    flags = (noise(2, length, keys) > -0.5).astype(np.int32)
    masks = {"lengths": np.int32([keys, max(keys - 2, 1)]), "keys": flags[:, 0], "pairs": flags}
    q, k, v = (
        Fed(noise(2, length, 24)),
        Fed(noise(2, length, 24, 1)[..., 0]),
        Fed(noise(2, length, 3 * width)),
    )
    inputs = [
        q,
        k,
        v,
        noise(48 + 3 * width),
        mask and Fed(masks[mask]),
        Fed(noise(1, 3, length, keys)),
    ]
    if past:
        inputs += [Fed(noise(2, 3, past, 8)), Fed(np.sin(noise(2, 3, past, 8)))]
    options = {"num_heads": 3, "unidirectional": causal, "mask_filter_value": -4.0}
    check("com.microsoft.MultiHeadAttention", *inputs, outputs=3 if past else 1, **options)


@cases("keys", [(2, 7, 24), (2, 3, 7, 8)])
def test_cross_attention(keys):
    inputs = Fed(noise(2, 4, 24)), Fed(noise(*keys)), Fed(np.sin(noise(*keys)))
    bias = np.pad(noise(24), (0, 48))
    check("com.microsoft.MultiHeadAttention", *inputs, bias, num_heads=3, scale=0.2)


def grouped_inputs(length, cached, rows, packed=False, dtype=np.float32):
    """`cached` has each sequence's tokens so far, in a past of `rows` rows."""
    batch = len(cached)
    qkv = noise(batch, length, (HEADS + 2 * GROUPS) * SIZE).astype(dtype)
    parts = np.split(qkv, [HEADS * SIZE, (HEADS + GROUPS) * SIZE], axis=2)
    fresh = [Fed(qkv), None, None] if packed else [Fed(part.copy()) for part in parts]
    past = [Fed(x) for x in noise(2, batch, GROUPS, rows, SIZE).astype(dtype)]
    lengths = Fed(np.int32(cached) + length - 1), Fed(np.int32(max(cached) + length))
    return [*fresh, *past, *lengths]


def check_grouped(inputs, cached, atol=1e-5, **options):
    """The cache's rows beyond each sequence are unspecified."""
    model, feed = one_node(
        GROUPED, *inputs, outputs=3, num_heads=HEADS, kv_num_heads=GROUPS, **options
    )
    ours, theirs = list(ulna.load(model).run(feed).values()), in_onnxruntime(model, feed)
    assert [(x.dtype, x.shape) for x in ours] == [(x.dtype, x.shape) for x in theirs]
    np.testing.assert_allclose(ours[0], theirs[0], atol=atol)
    for got, want in zip(ours[1:], theirs[1:], strict=True):
        for item, count in enumerate(cached):
            used = np.s_[item, :, : count + ours[0].shape[1]]
            np.testing.assert_allclose(got[used], want[used], atol=atol)


STEPS = {
    "prompt": (5, [0, 0], 0),
    "prompt into a buffer": (5, [0], 12),
    "token": (1, [6, 6], 6),
    "token into a buffer": (1, [6], 12),
    "ragged tokens": (1, [6, 2, 0], 6),
    "chunk": (4, [6], 6),
}


@cases("step", STEPS)
@cases("packed", [False, True])
@cases(
    "options",
    [
        {},
        {"local_window_size": 3, "scale": 0.3},
        {"softcap": 1.5},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1},
    ],
    ids=str,
)
def test_group_query_attention(step, packed, options):
    inputs = grouped_inputs(*STEPS[step], packed)
    if "do_rotary" in options:
        inputs += tables(8 if "rotary_interleaved" in options else 16)
    check_grouped(inputs, STEPS[step][1], **options)


@cases("step", STEPS)
def test_grouped_attention_with_positions_and_a_bias(step):
    length, cached, _ = STEPS[step]
    positions = np.arange(len(cached) * length).reshape(-1, length) * 3 + 2
    bias = noise(1, HEADS, length, max(cached) + length)
    inputs = [*grouped_inputs(*STEPS[step]), *tables(16), Fed(positions), Fed(bias)]
    check_grouped(inputs, cached, do_rotary=1)


def test_grouped_attention_in_float16():
    check_grouped(grouped_inputs(1, [6], 6, dtype=np.float16), [6], atol=2e-3)


@cases(
    ("change", "options", "message"),
    [
        (lambda x: x.__setitem__(5, Fed(np.int32([9]))), {}, "seqlens_k .* 9"),
        (lambda x: x.extend([None] * 4 + [noise(HEADS)]), {}, "does not take input 11"),
        (lambda x: None, {"smooth_softmax": 1}, "smooth_softmax"),
    ],
)
def test_grouped_refusal(change, options, message):
    inputs = grouped_inputs(1, [6], 6)
    change(inputs)
    model, feed = one_node(GROUPED, *inputs, num_heads=HEADS, kv_num_heads=GROUPS, **options)
    with pytest.raises(ulna.Error, match=message):
        ulna.load(model).run(feed)
