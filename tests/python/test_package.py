import ast
import gc
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ulna
from tflite_writer import TENSOR_TYPES, image_metadata, labels_metadata
from tiny_models import SUB, binary, passthrough, slow

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = A * A


@pytest.fixture(scope="module")
def subtract():
    return ulna.load(binary(SUB, (2, 3)))


@pytest.fixture(params=["model", "session"])
def run(request, subtract):
    return subtract.run if request.param == "model" else subtract.session().run


def test_inputs_go_by_order_or_by_name(run, tmp_path):
    np.savez(tmp_path / "inputs.npz", a=A, b=B)
    with np.load(tmp_path / "inputs.npz") as archive:
        for outputs in (run(B, A), run({"a": A, "b": B}), run(archive)):
            assert list(outputs) == ["y", "a"]
            assert_array_equal(outputs["y"], B - A, strict=True)


def test_outputs_are_fresh_and_outlive_the_model():
    model = ulna.load(binary(SUB, (2, 3)))
    first, second = model.run(B, A), model.run(A, B)
    del model
    gc.collect()
    assert not np.shares_memory(first["a"], A)
    first["y"] += 1
    assert_array_equal(first["y"], B - A + 1)
    assert_array_equal(second["y"], A - B)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(B),
        B[::-1, ::-1],
        np.repeat(B, 2, axis=1)[:, ::2],
        np.broadcast_to(np.float32(7), (2, 3)),
        B.astype(">f4"),
        unaligned(B),
        memoryview(B),
    ],
    ids=["fortran", "reversed", "sliced", "broadcast", "big-endian", "unaligned", "buffer"],
)
def test_any_memory_layout(run, array):
    assert_array_equal(run(array, A)["y"], np.asarray(array) - A)
    assert_array_equal(run({"a": array, "b": array})["a"], array)


@pytest.mark.parametrize("dtype", [*TENSOR_TYPES, np.longlong])
def test_every_dtype(dtype):
    x = np.arange(4).astype(dtype)
    assert_array_equal(ulna.load(passthrough((4,), dtype)).run(x)["x"], x, strict=True)


def test_scalars_and_empty_arrays():
    assert_array_equal(
        ulna.load(passthrough(())).run(np.float32(3))["x"], np.float32(3), strict=True
    )
    assert ulna.load(passthrough((-1, 3))).run(A[:0])["x"].shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((B.T, A), ["b", "[2, 3]", "[3, 2]"]),
        ((B, A.astype(np.float64)), ["a", "float32", "float64"]),
        ((B, A.astype(str)), ["'a'", "float32", "<U32"]),
        ((B, None), ["'a'", "float32", "object"]),
        ((B,), ["2 inputs", "'b' float32[2, 3], 'a' float32[2, 3]", "given 1"]),
        ((B, A, A), ["2 inputs", "given 3"]),
        (({"b": B},), ["'a' is missing"]),
        (({"b": B, "c": A},), ["no input 'c'", "'a' float32[2, 3]"]),
        ((B, np.zeros((1,) * 9, np.float32)), ["8 axes"]),
    ],
)
def test_a_mistake_is_explained_and_does_no_harm(run, arguments, words):
    with pytest.raises(ulna.Error) as caught:
        run(*arguments)
    assert [word for word in words if word not in str(caught.value)] == []
    assert_array_equal(run(B, A)["y"], B - A)


def test_runs_keep_no_references(run):
    x, name = A.copy(), next(iter(run(B, A)))
    counts = sys.getrefcount(x), sys.getrefcount(name)
    for _ in range(100):
        run(x[::-1], x)
        run({"a": x, "b": x})
        with pytest.raises(ulna.Error):
            run({"a": x, "c": x})
    assert (sys.getrefcount(x), sys.getrefcount(name)) == counts


def test_descriptions():
    file = passthrough(
        (-1, 4, 4, 3),
        np.int8,
        (0.5, -3),
        about_input=image_metadata([1, 2, 3], [4]),
        about_output=labels_metadata("names.txt"),
    )
    model = ulna.load(file, threads=2)
    quantization = ulna.Quantization((0.5,), (-3,), None)
    metadata = ulna.Metadata((1, 2, 3), (4,), None, None, False)
    assert model.inputs == (
        ulna.TensorInfo("x", (None, 4, 4, 3), (1, 4, 4, 3), np.int8, quantization, metadata),
    )
    assert (quantization.scale, quantization.zero_point) == (0.5, -3)
    assert model.outputs[0].metadata.labels_file == "names.txt"
    assert model.threads == 2


def test_a_name_that_is_not_utf8_is_escaped():
    model = ulna.load(passthrough((2, 3), name="é\udcff"))
    assert list(model.run({"é\\xff": A})) == ["é\\xff"]
    with pytest.raises(ulna.Error, match=re.escape("é\\xff")):
        model.run(A.T)


def test_plan():
    model = ulna.load(binary(SUB, (-1, 3)), backends=["reference"])
    plan = model.plan((5, 3), (1, 3))
    (node,) = plan.nodes
    assert (node.primitive, node.backend, node.fallback_reason) == ("Binary", "reference", None)
    assert node.outputs == (ulna.TensorType((5, 3), np.float32, None),)
    assert model.plan({"b": (5, 3)}) == plan
    assert model.plan().outputs[0].shape == (1, 3)
    with pytest.raises(ulna.Error, match="integers"):
        model.plan({"b": (None, 3)})


def test_load_takes_paths_and_bytes(tmp_path):
    file, path = passthrough((2, 3)), tmp_path / "мо дель.tflite"
    path.write_bytes(file)
    for source in (path, str(path), file, bytearray(file), memoryview(file)):
        assert_array_equal(ulna.load(source, optimize=False).run(A)["x"], A)
    with pytest.raises(ulna.Error, match=r"missing\.tflite.*No such file"):
        ulna.load(tmp_path / "missing.tflite")
    with pytest.raises(ulna.Error, match=f"gpu.*{', '.join(ulna.backends())}"):
        ulna.load(file, backends=["gpu"])
    with pytest.raises(TypeError, match="path or bytes"):
        ulna.load(3)


def test_threads_share_a_model(subtract):
    def is_right(k):
        return np.array_equal(subtract.run(B * k, A)["y"], B * k - A)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(2000)))


def test_two_threads_in_one_session_is_an_error():
    """They can only meet there if a run releases the GIL."""
    session = ulna.load(slow(), threads=1).session()
    x, met, errors = np.ones((64, 512), np.float32), threading.Event(), []

    def work():
        for _ in range(1000):
            try:
                session.run(x)
            except ulna.Error as error:
                errors.append(str(error))
                met.set()
            if met.is_set():
                return

    with ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(work), pool.submit(work)]:
            future.result()
    assert "another thread" in errors[0]
    session.reset()
    assert_array_equal(session.run(x)["y7"], x)


def test_the_stub_matches_the_module():
    def compare(definitions, namespace):
        names = {node.name for node in definitions if getattr(node, "name", "_")[0] != "_"}
        assert names == {name for name in vars(namespace) if not name.startswith("_")}
        for node in definitions:
            if getattr(node, "name", None) not in names:
                continue
            if isinstance(node, ast.ClassDef):
                compare(node.body, getattr(namespace, node.name))
            elif isinstance(node, ast.FunctionDef) and namespace is ulna._core:
                signature = getattr(namespace, node.name).__doc__.splitlines()[0]
                real = ast.parse(f"def {signature}: ...").body[0]
                assert parameters(node) == parameters(real)

    def parameters(function):
        arguments = function.args
        defaults = [ast.unparse(default) for default in arguments.defaults + arguments.kw_defaults]
        return [a.arg for a in arguments.args], [a.arg for a in arguments.kwonlyargs], defaults

    package = Path(ulna.__file__).parent
    assert (package / "py.typed").exists()
    compare(ast.parse((package / "_core.pyi").read_text()).body, ulna._core)
