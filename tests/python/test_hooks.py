"""Python functions that the engine calls: custom operators, the observer and the sinks."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
from flatbuffers import flexbuffers
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

import ulna
from tflite.writer import Tensor, one_operator, pack
from tiny_models import SUB, binary, slow

X = np.array([[3, 1, 2], [0, 5, 4]], np.float32)


def onnx_model(*nodes, outputs=("y",)):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ("rows", 3))
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("my", 1)]
    graph = helper.make_graph(nodes, "case", [x], results)
    return helper.make_model(graph, opset_imports=opsets).SerializeToString()


NEGATE = onnx_model(helper.make_node("Neg", ["x"], ["y"]))
HOOKS = {"observer": id, "planner": ulna.plan_arena, "custom_operators": np.negative}


def custom(evaluate, infer=None, **attributes):
    model = onnx_model(helper.make_node("Op", ["x"], ["y"], domain="my", **attributes))
    return ulna.load(model, custom_operators=[ulna.CustomOperator("Op", evaluate, infer, "my")])


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_an_onnx_operator_among_others_with_changing_shapes(backend):
    def sort(x, omitted, *, axis):
        assert omitted is None
        return np.sort(x, axis), np.argsort(x, axis)

    model = onnx_model(
        helper.make_node("Neg", ["x"], ["negated"]),
        helper.make_node("Sort", ["negated", ""], ["sorted", "order"], domain="my", axis=1),
        helper.make_node("Neg", ["sorted"], ["y"]),
        outputs=["y", "order"],
    )
    operators = [ulna.CustomOperator("Sort", sort, domain="my")]
    loaded = ulna.load(model, custom_operators=operators, backends=[backend])
    for rows in (2, 1):
        y, order = loaded.run(X[:rows]).values()
        assert y.tolist() == [[3, 2, 1], [5, 4, 0]][:rows]
        assert order.tolist() == [[0, 2, 1], [1, 2, 0]][:rows]
    with pytest.raises(ulna.Error, match=r'"my\.Sort".*custom-operators'):
        ulna.load(model, custom_operators=[ulna.CustomOperator("Sort", sort, domain="other")])
    with pytest.raises(ulna.Error, match="twice"):
        ulna.load(model, custom_operators=operators * 2)


def test_a_model_is_pickled_with_its_operators():
    assert_array_equal(pickle.loads(pickle.dumps(custom(np.negative))).run(X)["y"], -X)


def test_onnx_attributes():
    given = {"i": -3, "f": 0.5, "s": "text", "ints": [1, 2], "floats": [0.25], "texts": ["a", "b"]}
    seen = {}
    custom(
        lambda x, **attributes: seen.update(attributes) or x, t=numpy_helper.from_array(X), **given
    )
    assert_array_equal(seen.pop("t"), X)
    assert seen == given


def test_infer_takes_the_place_of_a_run_on_zeros():
    def evaluate(x):
        assert x.any()
        return x.sum(1).astype(np.int16)

    model = custom(evaluate, lambda x: ulna.TensorType(x.shape[:1], np.dtype(np.int16)))
    assert model.run(X)["y"].tolist() == [6, 9]


@pytest.mark.parametrize(
    ("evaluate", "words"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: x.T, r"should be float32\[2, 3\], but it is float32\[3, 2\]"),
        (lambda x: x.astype(float), "but it is float64"),
        (lambda x: (x, x), "gave 2 outputs, but should give 1"),
        (lambda x: None, "object"),
    ],
)
def test_a_faulty_operator_is_named(evaluate, words):
    with pytest.raises(ulna.Error, match=f'(?s)Op "y".*{words}'):
        custom(evaluate, lambda x: x).run(X)


MAP = {"n": -7, "on": True, "f": 0.5, "s": "text", "ints": [1, 2], "mixed": [1, 0.5], "t": ["a"]}
NESTED = bytes(flexbuffers.Dumps({"n": 1, "inner": {"m": 2}}))


@pytest.mark.parametrize(
    ("options", "attributes"),
    [
        (None, {}),
        (bytes(flexbuffers.Dumps(MAP)), MAP),
        (NESTED, {"n": 1, "raw_options": NESTED}),
        (b"\xff" * 5000, {"raw_options": b"\xff" * 5000}),
    ],
    ids=["none", "map", "nested", "raw"],
)
def test_a_tflite_operator_and_its_options(options, attributes):
    def evaluate(x, **given):
        assert given == attributes
        return x[::-1]

    x = Tensor(X.astype(np.int8), 0.5, 3)
    contents = pack(one_operator("Flip", [x], [x], options))
    model = ulna.load(contents, custom_operators=[ulna.CustomOperator("Flip", evaluate)])
    assert model.outputs[0].quantization.zero_point == 3
    assert_array_equal(*model.run(x.data).values(), x.data[::-1])


def test_the_observer_sees_every_tensor_and_may_stop_the_run():
    model = onnx_model(
        helper.make_node("Neg", ["x"], ["negated"]), helper.make_node("Sqrt", ["negated"], ["y"])
    )
    seen = []
    ulna.load(model, observer=seen.append).run(-X)
    assert [(run.origin, run.backend) for run in seen] == [
        ('Neg "negated"', "cpu"),
        ('Sqrt "y"', "cpu"),
    ]
    assert_array_equal(seen[1].inputs[0], X)
    assert_allclose(seen[1].outputs[0], np.sqrt(X), 1e-6)
    with pytest.raises(ZeroDivisionError):
        ulna.load(model, observer=lambda run: 1 / 0).run(X)
    with pytest.raises(ulna.Error, match='Sqrt "y" on cpu gave the first NaN'):
        ulna.load(model, stop_at_nan=True).run(X)


def test_the_profile_goes_to_a_sink():
    slices = []
    x = np.ones((4, 512), np.float32)
    (y,) = ulna.load(slow(), threads=1).session().profile(slices.append, x).values()
    assert_array_equal(y, x)
    assert len({one.origin for one in slices}) == 8
    assert {(one.backend, one.multiply_adds) for one in slices} == {("cpu", 4 * 512 * 512)}
    assert all(one.start >= 0 and one.seconds > 0 for one in slices)


def test_the_log_goes_to_a_sink_and_nowhere_else(capfd):
    model = binary(SUB, (3,), np.float64)
    messages = []
    ulna.set_log_sink(lambda level, text: messages.append((level, text)))
    try:
        ulna.load(model)
    finally:
        ulna.set_log_sink(None)
    ulna.load(model)
    assert [level for level, text in messages if "runs on reference" in text] == ["info"]
    assert capfd.readouterr() == ("", "")
    with pytest.raises(ulna.Error, match="level"):
        ulna.set_log_sink(print, "loud")


def test_plug_ins_options_and_hints(build):
    model = binary(SUB, (3,))

    def backend(**options):
        backends = [str(build / "examples/libulna_backend_example.so"), "cpu"]
        return ulna.load(model, backends=backends, **options).plan().nodes[0].backend

    assert backend(precision="bfloat16") == "example"
    assert backend(backend_options={"example": {"min_bytes": "100"}}) == "cpu"
    assert backend(hints={"SUB *": "cpu"}) == "cpu"
    with pytest.raises(ulna.Error, match="precision"):
        backend(precision="half")


def test_a_hint_that_matches_no_node_is_a_warning():
    messages = []
    ulna.set_log_sink(lambda level, text: messages.append(text), "warning")
    try:
        ulna.load(NEGATE, hints={"Unary": "cpu", "Neg *": "cpu", "Nope": "cpu"}).run(X)
    finally:
        ulna.set_log_sink(None)
    assert [text.split(";")[0] for text in messages] == [
        'the hint "Nope" matches no node of the plan'
    ]


@pytest.mark.parametrize("domain", ["", "ai.onnx"])
def test_operators_of_onnxs_own_domain_from_an_iterator(domain):
    operators = iter([ulna.CustomOperator("Neg", np.square, domain=domain)])
    model = ulna.load(NEGATE, custom_operators=operators)
    assert_array_equal(model.run(X)["y"], X * X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).run(X)["y"], X * X)


def options_with(hook, function):
    if hook == "custom_operators":
        return {hook: [ulna.CustomOperator("Neg", function)]}
    return {hook: function}


@pytest.mark.parametrize("hook", HOOKS)
def test_a_hook_that_refers_to_its_model_lives_as_long_as_it_can_be_called(hook):
    class Owner:
        def __init__(self):
            self.model = ulna.load(NEGATE, **options_with(hook, self.call))
            self.binding = self.model.session().bind([X], [np.empty_like(X)])

        def call(self, given):
            return HOOKS[hook](given)

    owner = Owner()
    session, alive = owner.model.session(), weakref.ref(owner)
    del owner
    gc.collect()
    assert alive()
    assert_array_equal(session.run(X)["y"], -X)
    del session
    gc.collect()
    assert not alive()


def test_a_waiting_run_keeps_its_hooks():
    scheduler, gate, seen = ulna.Scheduler(1), threading.Event(), []
    scheduler.submit(ulna.load(NEGATE, observer=lambda run: gate.wait()), X)
    future = scheduler.submit(ulna.load(NEGATE, observer=lambda run: seen.append(run.origin)), X)
    gc.collect()
    gate.set()
    future.result()
    assert seen == ['Neg "y"']


def interrupt(*arguments):
    raise KeyboardInterrupt


@pytest.mark.parametrize("hook", HOOKS)
def test_ctrl_c_passes_through_a_hook(hook):
    with pytest.raises(KeyboardInterrupt):
        ulna.load(NEGATE, **options_with(hook, interrupt)).run(X)


def test_ctrl_c_passes_through_the_log_sink():
    ulna.set_log_sink(interrupt, "debug")
    try:
        with pytest.raises(KeyboardInterrupt):
            ulna.load(slow())
    finally:
        ulna.set_log_sink(None)
