"""Compares models of one node with ONNX Runtime."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import ulna


class Fed:
    """An input that the model is given at run time. Bare arrays become initialisers."""

    def __init__(self, array):
        self.array = np.asarray(array)


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, True)


def make_model(nodes, inputs, outputs, opset=21):
    """The bytes of a model, and its feed. `inputs` maps names to arrays, Fed ones or tensors."""
    feed = {name: x.array for name, x in inputs.items() if isinstance(x, Fed)}
    graph = helper.make_graph(
        nodes,
        "case",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(x), n) for n, x in inputs.items() if n not in feed],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString(), feed


def one_node(operator, *inputs, outputs=1, opset=21, **attributes):
    """`operator` may start with a domain and a dot. None stands for an omitted input."""
    domain, _, name = operator.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(name, names, results, domain=domain, **attributes)
    given = {name: x for name, x in zip(names, inputs, strict=True) if name}
    return make_model([node], given, results, opset)


def in_onnxruntime(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Without VNNI, its 8-bit products otherwise saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options).run(None, feed)


def compare(model, feed, atol=1e-5):
    """Returns the loaded model. For integers, `atol` is in steps."""
    loaded = ulna.load(model, threads=2)
    for ours, theirs in zip(loaded.run(feed).values(), in_onnxruntime(model, feed), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        rtol = 1e-5 if ours.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol, atol)
    return loaded


def check(operator, *inputs, atol=1e-5, **options):
    return compare(*one_node(operator, *inputs, **options), atol)


def products(model, feed):
    """The dtype that each sum of products takes, all of which must run on the cpu backend."""
    nodes = model.plan({name: x.shape for name, x in feed.items()}).nodes
    found = [node for node in nodes if node.primitive in ("Conv", "ConvTranspose", "MatMul")]
    assert {node.backend for node in found} == {"cpu"}
    return [np.dtype(node.inputs[0].dtype).name for node in found]
