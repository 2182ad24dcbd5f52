import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tflite_writer import TENSOR_TYPES
from tiny_models import SUB, binary, passthrough

X = np.float32([[1.5, -2, 300], [0.25, 5, -6.125]])
MODEL = passthrough((2, 3))
QUANTIZED = passthrough((3,), np.int8, (0.5, -3))


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize("dtype", TENSOR_TYPES)
def test_npy_in_either_order_of_bytes_and_axes(cli, dtype):
    x = (np.arange(24).reshape(2, 3, 4) * 5 % 7).astype(dtype)
    for saved in (x, np.asfortranarray(x.astype(x.dtype.newbyteorder()))):
        file = cli.write("да нет.npy", npy(saved))
        assert_array_equal(cli.output(passthrough(x.shape, dtype), file), x, strict=True)


@pytest.mark.parametrize(
    "file", [npy(X, (2, 0)), npy(X, (3, 0)), npy(X.astype(np.float64)), npy(X[None, :, None])]
)
def test_npy_that_can_mean_only_one_thing(cli, file):
    assert_array_equal(cli.output(MODEL, cli.write("x.npy", file)), X, strict=True)


def test_npy_sets_dynamic_lengths_and_may_be_a_scalar_or_empty(cli):
    for shape, x in [((-1, 3), X), ((-1, 3), X[:0]), ((), np.array(X[0, 0]))]:
        assert_array_equal(
            cli.output(passthrough(shape), cli.write("x.npy", npy(x))), x, strict=True
        )


@pytest.mark.parametrize(
    ("model", "file", "words"),
    [
        (MODEL, npy(X.T), "shape [2, 3], but the array's is [3, 2]"),
        (MODEL, npy(X.astype(np.uint8)), "must be float32, but the array is uint8"),
        (MODEL, npy(X.astype(object)), "dtype is 'O'"),
        (MODEL, npy(np.zeros(2, "i4,f4")), "records"),
        (MODEL, npy(X)[:-1], "truncated"),
        (MODEL, npy(X)[:30], "truncated"),
        (MODEL, npy(X).replace(b"(2, 3)", b"(2,-3)"), "negative"),
        (MODEL, npy(X).replace(b"shape", b"sheep"), "no 'shape'"),
        (MODEL, b"", "empty"),
        (MODEL, X.tobytes(), "raw bytes .raw"),
        (QUANTIZED, npy(X[0]), "add --quantize"),
        (passthrough((1,), np.int32), npy(np.int64([2**31])), "int32 cannot hold"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npy_refusals(cli, model, file, words):
    message = cli.refusal("run", model, cli.write("x.npy", file))
    assert message.startswith("ulna: x.npy: ")
    assert words in message


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_by_name_or_by_order(cli, save):
    save("named.npz", a=X, unused=X.T, b=X * X)
    save("ordered.npz", X * X, X)
    save("only.npz", anything=X * X)
    np.save("a.npy", X)
    for files in (["named.npz"], ["ordered.npz"], ["only.npz", "a.npy"]):
        outputs = cli.outputs(binary(SUB, (2, 3)), *files)
        assert list(outputs) == ["y", "a"]
        assert_array_equal(outputs["y"], X * X - X)


def test_npz_refusals(cli):
    model = binary(SUB, (2, 3))
    np.savez("x.npz", b=X, c=X)
    assert "no array for input 'a'; the archive holds [b.npy, c.npy]" in cli.refusal(
        "run", model, "x.npz"
    )
    whole = Path("x.npz").read_bytes()
    assert "truncated" in cli.refusal("run", model, cli.write("x.npz", whole[:-30]))
    damaged = whole.replace(X.tobytes(), (-X).tobytes())
    assert "damaged" in cli.refusal("run", model, cli.write("x.npz", damaged))
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.npy", bytes(1 << 20))
    assert "unpacks to 1048576 bytes" in cli.refusal("run", model, "x.npz")


def test_raw(cli):
    cli.write("x.RAW", X.tobytes())
    assert_array_equal(cli.output(MODEL, "x.RAW"), X)
    dynamic = passthrough((-1, 3))
    assert_array_equal(cli.output(dynamic, "--shape", "x=2x3", "x.RAW"), X)
    assert "12 bytes, but the file has 24; choose another shape with --shape" in cli.refusal(
        "run", dynamic, "x.RAW"
    )


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,300\n0.25,5,-6.125\n",
        "\ufeff1.5;-2;300\r\n0.25;5;-6.125\r\n\r\n",
        "# a title, 1 2\n  1.5e0\t-2   +3E2 # why\r.25 5. -6.125",
        "[[1.5, -2, 300],\n [0.25, 5, -6.125]]",
        "[[1.5,-2,300], [0.25,5,-6.125]]",
        '"1.5","-2","300",\n"0.25","5","-6.125",\n',
    ],
)
def test_text(cli, text):
    assert_array_equal(cli.output(MODEL, cli.write("x.csv", text)), X, strict=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1;2;3\n0,25;5", "line 2: '0,25' may be one number or two"),
        ("1,5 2,5 3,5", "line 1: '1,5' may be one number or two"),
        ("1,5\n" * 6, "needs 6 values, but the file has 12; commas divide values"),
        ("a,b,c\n1,2,3\n4,5,6", "line 1: 'a' is not a number"),
        ("1,2,3,4,5,(6)", "'(6)' is not a number"),
        ("1,2,3,4,5,#N/A", "'#N/A' is not a number"),
        ("1 2 3 4 5 6kg", "'6kg' is not a number"),
        ("1 2 3 4 5 1e39", "value 6 is 1e+39, which float32 cannot hold"),
        ("1 2 3 4 5 6".encode("utf-16"), "save it as UTF-8"),
        ("", "the file has 0"),
    ],
)
def test_text_refusals(cli, text, words):
    assert words in cli.refusal("run", MODEL, cli.write("x.txt", text))


def test_files_hold_stored_values_unless_told_otherwise(cli):
    assert cli.output(QUANTIZED, cli.write("x.txt", "1 -2 1e2")).tolist() == [1, -2, 100]
    assert cli.output(QUANTIZED, "x.txt", "--quantize").tolist() == [-1, -7, 127]
    np.save("x.npy", X[0])
    assert cli.output(QUANTIZED, "x.npy", "--quantize").tolist() == [0, -7, 127]
    for text in ("1 2 2.5", "1 2 128"):
        assert "add --quantize" in cli.refusal("run", QUANTIZED, cli.write("x.txt", text))


def test_text_never_rounds_a_large_integer(cli):
    file = cli.write("x.txt", str(2**53 + 1))
    assert "too large" in cli.refusal("run", passthrough((1,), np.int64), file)
