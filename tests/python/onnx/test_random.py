"""Random operators, whose numbers are Ulna's own, against the distributions that ONNX names."""

import math

import numpy as np
import pytest
from onnx import helper

import ulna
from oracle import Fed, make_model, one_node

COUNT = 100_000
# Kolmogorov and Smirnov's bound for one false alarm in a million. The seeds are fixed anyway.
BOUND = 2.7 / math.sqrt(COUNT)


def draw(operator, *inputs, **attributes):
    model, feed = one_node(operator, *inputs, seed=1.0, **attributes)
    return ulna.load(model).run(feed)["y0"]


def assert_uniform(shares):
    assert np.abs(np.sort(shares) - np.linspace(0, 1, COUNT)).max() < BOUND
    assert abs(np.corrcoef(shares[1:], shares[:-1])[0, 1]) < 2 * BOUND


@pytest.mark.parametrize("like", [False, True])
def test_uniform_and_normal(like):
    def sample(operator, **attributes):
        if like:
            return draw(f"{operator}Like", Fed(np.zeros(COUNT, np.float32)), **attributes)
        return draw(operator, shape=[COUNT], **attributes)

    assert_uniform((sample("RandomUniform", low=-1.0, high=3.0) + 1) / 4)
    scores = (sample("RandomNormal", mean=5.0, scale=2.0) - 5) / 2
    assert_uniform(np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in scores]))


def test_bernoulli():
    hits = draw("Bernoulli", np.tile(np.float32([0, 0.3, 1]), (COUNT, 1)))
    assert hits.dtype == np.float32
    np.testing.assert_allclose(hits.mean(axis=0), [0, 0.3, 1], atol=BOUND)


def test_multinomial():
    logits = np.float32([[0, -np.inf, math.log(3)], [-np.inf, 5, 5]])
    classes = draw("Multinomial", Fed(logits), sample_size=COUNT)
    shares = [np.bincount(row, minlength=3) / COUNT for row in classes]
    np.testing.assert_allclose(shares, [[0.25, 0, 0.75], [0, 0.5, 0.5]], atol=BOUND)


def test_each_node_run_and_load_draws_afresh():
    nodes = [helper.make_node("RandomNormal", [], [name], shape=[8]) for name in "ab"]
    model, _ = make_model(nodes, {}, ["a", "b"])
    first, second = ulna.load(model), ulna.load(model)
    drawn = [y.tobytes() for loaded in (first, first, second) for y in loaded.run().values()]
    assert len(set(drawn)) == 6


def test_a_seed_repeats():
    assert draw("RandomNormal", shape=[8]).tolist() == draw("RandomNormal", shape=[8]).tolist()


def test_numbers_that_decide_a_shape_are_drawn_once():
    nodes = [
        helper.make_node("RandomNormal", [], ["noise"], shape=[64]),
        helper.make_node("Greater", ["noise", "zero"], ["positive"]),
        helper.make_node("Compress", ["noise", "positive"], ["kept"]),
    ]
    model = ulna.load(make_model(nodes, {"zero": np.float32(0)}, ["noise", "kept"])[0])
    for _ in range(20):
        noise, kept = model.run().values()
        assert kept.tolist() == noise[noise > 0].tolist()
