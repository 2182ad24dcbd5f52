"""The C API, called as another language would call it."""

import ctypes
import threading
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int32, c_int64, c_size_t, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tiny_models import passthrough, slow

OK, FAILED, MISUSE, CANCELLED = range(4)
X = np.arange(3 * 512, dtype=np.float32).reshape(3, 512)


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Options = struct(threads=c_int, backends=POINTER(c_char_p), signature=c_char_p)
Shape = struct(rank=c_int, lengths=c_int64 * 8)
Tensor = struct(data=c_void_p, bytes=c_size_t, shape=Shape)
Info = struct(
    name=c_char_p,
    dtype=c_char_p,
    element_bytes=c_size_t,
    shape=Shape,
    default_shape=Shape,
    default_bytes=c_size_t,
    scale_count=c_size_t,
    scales=POINTER(c_float),
    zero_points=POINTER(c_int32),
    quantized_axis=c_int,
)
FIRST = c_size_t(0)


def lengths(shape):
    return tuple(shape.lengths[: shape.rank])


def memory(array):
    return c_void_p(array.ctypes.data), c_size_t(array.nbytes)


@pytest.fixture(scope="module")
def c(build):
    library = ctypes.CDLL(build / "src/libulna.so")
    library.ulna_last_error.restype = c_char_p
    return library


def load(c, file, options=None):
    model = c_void_p()
    assert c.ulna_load_bytes(file, c_size_t(len(file)), options, byref(model)) == OK
    return model


def session_of(c, model):
    session = c_void_p()
    assert c.ulna_session_new(model, byref(session)) == OK
    c.ulna_model_free(model)
    return session


@pytest.fixture
def session(c):
    """Of a model that gives back its input, which is bound to X."""
    session = session_of(c, load(c, slow()))
    assert c.ulna_bind_input(session, FIRST, *memory(X), byref(Shape(2, X.shape))) == OK
    yield session
    c.ulna_session_free(session)


def test_inspecting(c):
    options = Options(2, (c_char_p * 2)(b"reference", None))
    model, info = load(c, passthrough((2, 3), np.int16, (0.5, 0)), byref(options)), Info()
    assert (c.ulna_input_count(model), c.ulna_output_count(model)) == (1, 1)
    assert c.ulna_output_info(model, FIRST, byref(info)) == OK
    assert (info.name, info.dtype, info.element_bytes, info.default_bytes) == (
        b"x",
        b"int16",
        2,
        12,
    )
    assert (info.scale_count, info.scales[0], info.zero_points[0]) == (1, 0.5, 0)
    assert c.ulna_input_info(model, c_size_t(1), byref(info)) == MISUSE
    assert c.ulna_last_error() == b"there is no input 1; the model has 1"
    c.ulna_model_free(model)

    model = load(c, slow())
    assert c.ulna_input_info(model, FIRST, byref(info)) == OK
    assert (lengths(info.shape), lengths(info.default_shape)) == ((-1, 512), (1, 512))
    assert info.scale_count == 0
    c.ulna_model_free(model)


def test_outputs_are_fresh_or_bound(c, session):
    output, room = Tensor(), np.zeros((4, 512), np.float32)
    assert c.ulna_run(session) == c.ulna_get_output(session, FIRST, byref(output)) == OK
    assert ctypes.string_at(output.data, output.bytes) == X.tobytes()
    assert c.ulna_bind_output(session, FIRST, *memory(room)) == c.ulna_reset(session) == OK
    assert c.ulna_get_output(session, FIRST, byref(output)) == MISUSE
    assert c.ulna_run(session) == c.ulna_get_output(session, FIRST, byref(output)) == OK
    assert (output.data, lengths(output.shape)) == (room.ctypes.data, X.shape)
    assert_array_equal(room[:3], X)


def test_cancelling(c, session):
    cancelled = ctypes.CFUNCTYPE(c_int, c_void_p)(lambda context: context == 7)
    assert c.ulna_run_until(session, cancelled, c_void_p(7)) == CANCELLED
    assert c.ulna_run_until(session, cancelled, None) == OK


def test_a_session_refuses_calls_while_it_is_in_one(c, session):
    statuses, room = set(), np.empty_like(X)

    def intrude():
        statuses.add(c.ulna_run(session))
        statuses.add(c.ulna_reset(session))
        statuses.add(c.ulna_bind_input(session, FIRST, *memory(X), byref(Shape(2, X.shape))))
        statuses.add(c.ulna_bind_output(session, FIRST, *memory(room)))
        statuses.add(c.ulna_get_output(session, FIRST, byref(Tensor())))
        statuses.add(c.ulna_last_error().split(b";")[0])

    @ctypes.CFUNCTYPE(c_int, c_void_p)
    def cancelled(context):
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()
        return 0

    assert c.ulna_run_until(session, cancelled, None) == OK
    assert statuses == {MISUSE, b"another call is using this session"}
    assert c.ulna_get_output(session, FIRST, byref(Tensor())) == OK


def test_each_mistake_has_a_status_and_a_message(c, session):
    def check(status, expected, words):
        assert status == expected
        assert words in c.ulna_last_error().decode()

    model = c_void_p(1)
    check(c.ulna_load_file(b"absent.onnx", None, byref(model)), FAILED, "absent.onnx: cannot read")
    assert model.value is None
    check(c.ulna_load_file(None, None, byref(model)), MISUSE, "`path` is null")
    check(c.ulna_run(None), MISUSE, "`session` is null")
    check(c.ulna_bind_input(session, FIRST, *memory(X), None), MISUSE, "its buffer has 6144")
    check(c.ulna_bind_input(session, FIRST, *memory(X), byref(Shape(9))), MISUSE, "this one is 9")
    check(c.ulna_bind_output(session, FIRST, c_void_p(2), c_size_t(8)), MISUSE, "aligned to 4")
    small = X[:1].copy()
    assert c.ulna_bind_output(session, FIRST, *memory(small)) == OK
    check(c.ulna_run(session), FAILED, "at least as many elements")
    unbound = session_of(c, load(c, slow()))
    check(c.ulna_run(unbound), MISUSE, 'input 0, "x", has no buffer; call ulna_bind_input')
    c.ulna_session_free(unbound)
