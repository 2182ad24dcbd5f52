"""ONNX's own backend tests, against a list of known failures that can only shrink."""

from pathlib import Path

import onnx.backend.test
import pytest

import ulna
import ulna.onnx_backend

# They store 2e-7, NumPy's own rounding error, where the answer is zero, and allow only 1e-7.
INEXACT = {"dft_inverse", "dft_inverse_opset19"}

# The runner raises on any sequence that holds a scalar, as the stored answer does.
UNCOMPARABLE = "loop16_seq_none"

CASES = {
    name.removeprefix("test_").removesuffix("_cpu"): getattr(group(name), name)
    for group in onnx.backend.test.BackendTest(ulna.onnx_backend, __name__).test_cases.values()
    for name in vars(group)
    if name.endswith("_cpu")
}
LINES = Path(__file__).with_name("refused.txt").read_text().splitlines()
REFUSED = {line for line in LINES if line and not line.startswith("#")}
# They expect the very numbers that NumPy once drew. test_random.py checks the distribution.
RANDOM = {name for name in CASES if name.startswith("bernoulli")}
NOT_PASSING = REFUSED | RANDOM | INEXACT | {UNCOMPARABLE}


@pytest.fixture(scope="module", autouse=True)
def scratch_folder(tmp_path_factory):
    """The tests of whole networks write their inputs here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONNX_MODELS", str(tmp_path_factory.mktemp("models")))
        yield


@pytest.mark.parametrize("name", sorted(CASES.keys() - NOT_PASSING))
def test_passes(name):
    CASES[name]()


@pytest.mark.parametrize("name", sorted(REFUSED))
def test_is_refused(name):
    """When one of these starts to pass, take it off the list."""
    with pytest.raises(ulna.Error, match="Ulna does not "):
        CASES[name]()


@pytest.mark.parametrize("name", sorted(RANDOM))
def test_draws_other_numbers(name):
    """The runner compares values only after the shape and the type have matched."""
    try:
        CASES[name]()
    except AssertionError as error:
        assert "Not equal to tolerance" in str(error)


@pytest.mark.parametrize("name", sorted(INEXACT))
def test_is_within_the_stored_answers_own_error(name):
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        CASES[name]()
    CASES[name](atol=1e-6)


def test_a_sequence_that_holds_a_scalar(monkeypatch):
    def compare(expected, found, **tolerances):
        assert [y.tolist() for y in found[0]] == [y.tolist() for y in expected[0]]

    with pytest.raises(TypeError, match="Unable to compare"):
        CASES[UNCOMPARABLE]()
    monkeypatch.setattr(
        onnx.backend.test.BackendTest, "assert_similar_outputs", staticmethod(compare)
    )
    CASES[UNCOMPARABLE]()


def test_nine_in_ten_pass():
    assert len(CASES) == 1914
    assert len(NOT_PASSING) <= len(CASES) // 10
