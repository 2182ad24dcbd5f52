"""Bound buffers, shared arenas and memory planners."""

import arenas
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ulna
from tiny_models import SUB, binary, slow

X = np.arange(3 * 512, dtype=np.float32).reshape(3, 512)


def test_a_binding_reads_and_writes_in_place():
    b, a, y, echo = np.zeros((4, 2, 3), np.float32)
    session = ulna.load(binary(SUB, (2, 3))).session()
    for binding in (
        session.bind([b, a], [y, echo]),
        session.bind({"a": a, "b": b}, {"a": echo, "y": y}),
    ):
        b += 5
        a += 2
        outputs = binding.run()
        assert outputs["y"] is y and outputs["a"] is echo
        assert_array_equal(y, b - a)
        assert_array_equal(echo, a)


def test_a_roomy_buffer_gives_a_view_of_its_start():
    room = np.full((5, 512), -1, np.float32)
    y = ulna.load(slow()).session().bind([X], [room]).run()["y7"]
    assert y.base is room
    assert_array_equal(y, X, strict=True)
    assert (room[3:] == -1).all()


@pytest.mark.parametrize(
    ("inputs", "outputs", "words"),
    [
        ([X[:, ::-1]], [X.copy()], "input 'x' must be a NumPy array that is dense"),
        ([X.tolist()], [X.copy()], "input 'x' must be a NumPy array"),
        ([X.astype(">f4")], [X.copy()], "machine's byte order"),
        ([X], [np.frombuffer(X.tobytes(), np.float32)], "output 'y7' must be a writable"),
        ([X], [X[:2].copy()], r"float32\[3, 512\], so its buffer needs"),
        ([X], [X.astype(np.int32)], "but it is int32"),
        ([X], [X], 'overlaps input "x"'),
        ([X], {"y": X.copy()}, r"one array for each of \['y7'\]"),
        (X[:1], [X.copy()], "the inputs must be a list or a dict"),
    ],
)
def test_unfit_arrays_are_refused(inputs, outputs, words):
    with pytest.raises(ulna.Error, match=words):
        ulna.load(slow()).session().bind(inputs, outputs).run()


def test_models_share_an_arena():
    arena = ulna.Arena()
    first, second = (ulna.load(slow(), arena=arena) for _ in range(2))
    assert_array_equal(first.run(X)["y7"], X)
    assert_array_equal(second.run(X[:1])["y7"], X[:1])
    assert arena.bytes == first.plan(X.shape).arena_bytes > second.plan((1, 512)).arena_bytes


def without_reuse(blocks):
    return np.cumsum([0] + [-(-size // 64) * 64 for size, _, _ in blocks[:-1]]).tolist()


def test_a_planner_of_ones_own():
    model = ulna.load(slow(), threads=1, planner=without_reuse)
    assert_array_equal(model.run(X)["y7"], X)
    usual = ulna.load(slow(), threads=1)
    assert model.plan(X.shape).arena_bytes > 2 * usual.plan(X.shape).arena_bytes


@pytest.mark.parametrize(
    ("planner", "words"),
    [
        (lambda blocks: [0] * len(blocks), "overlap, and step"),
        (lambda blocks: [], "but 0 offsets"),
        (lambda blocks: [-64] * len(blocks), "none of them negative"),
        (lambda blocks: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_planner_is_refused(planner, words):
    with pytest.raises(ulna.Error, match=words):
        ulna.load(slow(), planner=planner).run(X)


def test_the_functions_on_blocks():
    blocks = [(100, 0, 1), (10, 1, 2), (64, 2, 2)]
    assert ulna.largest_live_set(blocks) == 192
    ulna.validate_layout(blocks, ulna.plan_arena(blocks))
    with pytest.raises(ulna.Error, match="step 1 needs both"):
        ulna.validate_layout(blocks, [0, 64, 0])


def test_the_default_planner_wastes_little_on_public_models(corpus):
    for path in sorted((corpus / "models").iterdir()):
        for threads in 1, 2:
            assert arenas.measure(path, threads)[1] <= 1.1, (path.name, threads)
