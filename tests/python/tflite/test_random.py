"""Ulna draws its own numbers, so only their distribution can match LiteRT's."""

import numpy as np
import pytest

import ulna

from .cases.case import fed, ints
from .runners import run_litert, run_ulna
from .writer import Tensor, feeds, make, one_operator, pack

SAMPLES = 20_000
OPERATORS = {
    "MULTINOMIAL": ([fed([[0, 1, -1, 2], [3, 0, 3, 1]], np.float32), ints(SAMPLES)], np.int64),
    "RANDOM_STANDARD_NORMAL": ([ints([2, SAMPLES])], np.float32),
    "RANDOM_UNIFORM": ([ints([2, SAMPLES])], np.float32),
}


def model(name, **seeds):
    inputs, dtype = OPERATORS[name]
    options = make("RandomOptions", **seeds)
    return pack(one_operator(name, inputs, [Tensor(dtype(0))], options)), feeds(inputs)


@pytest.mark.parametrize("name", OPERATORS)
def test_distribution(name):
    (ours,), (theirs,) = (run(*model(name, seed=1, seed2=2)) for run in (run_ulna, run_litert))
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    for mark in np.quantile(theirs, np.linspace(0, 1, 21)):
        np.testing.assert_allclose((ours <= mark).mean(1), (theirs <= mark).mean(1), atol=0.02)


@pytest.mark.parametrize("name", OPERATORS)
def test_only_a_seed_repeats_the_numbers(name):
    def first_run(**seeds):
        return run_ulna(*model(name, **seeds))[0]

    assert np.array_equal(first_run(seed2=5), first_run(seed2=5))
    assert not np.array_equal(first_run(seed2=5), first_run(seed=5))
    assert not np.array_equal(first_run(), first_run())


def test_each_run_draws_afresh():
    loaded = ulna.load(model("RANDOM_UNIFORM", seed=1)[0])
    first, second = (next(iter(loaded.run().values())).copy() for _ in range(2))
    assert not np.array_equal(first, second)
