"""Networks as exporters write them: what the rewrites leave, and ONNX Runtime's results."""

from collections import Counter

import numpy as np
import pytest
from onnx import helper

import ulna
from oracle import Fed, compare, in_onnxruntime, integers, make_model, noise, products


class Net:
    """Each operator is a method. Inputs that are not names become initialisers."""

    def __init__(self, **inputs):
        self.nodes = []
        self.inputs = {name: Fed(x) for name, x in inputs.items()}

    def name(self, x):
        if isinstance(x, str):
            return x
        name = f"c{len(self.inputs)}"
        self.inputs[name] = np.float32(x) if isinstance(x, float) else np.asarray(x)
        return name

    def __getattr__(self, operator):
        def add(*inputs, **attributes):
            output = f"v{len(self.nodes)}"
            names = [self.name(x) for x in inputs]
            self.nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return add

    def check(self, output, atol=1e-4):
        model, feed = make_model(self.nodes, self.inputs, [output], opset=17)
        return compare(model, feed, atol), feed


def primitives(model):
    return Counter(node.primitive for node in model.plan().nodes)


def test_nchw_network_keeps_no_inner_transposes():
    net = Net(x=noise(2, 3, 12, 10))

    def conv(x, inputs, outputs, size=1):
        weights = noise(outputs, inputs, size, size) / np.float32(size * inputs**0.5)
        y = net.Conv(x, weights, pads=[size // 2] * 4)
        return net.BatchNormalization(y, *noise(3, outputs), 1 + noise(outputs) ** 2)

    x = net.Relu(conv("x", 3, 8, 3))
    y = conv(x, 8, 8, 3)
    y = net.Mul(y, net.Sigmoid(y))
    gate = net.HardSigmoid(conv(net.Relu(conv(net.GlobalAveragePool(y), 8, 2)), 2, 8))
    y = net.Concat(net.Add(x, net.Mul(y, gate)), net.PRelu(x, noise(8, 1, 1)), axis=1)
    y = net.MaxPool(net.Pad(y, [0, 0, 1, 1, 0, 0, 1, 1], mode="reflect"), kernel_shape=[3, 3])
    y = net.Resize(y, "", np.float32([1, 1, 2, 2]))
    model, _ = net.check(net.Softmax(conv(y, 16, 5), axis=1))
    steps = [node.primitive for node in model.plan().nodes if node.primitive != "Reshape"]
    assert steps[0] == steps[-1] == "Copy"
    assert "Copy" not in steps[1:-1]
    # The shortcut, the gating and PRelu are all that stay: the batch norms are folded.
    assert steps.count("Binary") == 3


@pytest.mark.parametrize("length", [1, 7, 50])
def test_encoder_layer_becomes_its_composites(length):
    net = Net(x=noise(2, length, 24), mask=noise(2, 1, 1, length))

    def dense(x, inputs, outputs):
        weights = noise(len(net.nodes), inputs, outputs)[-1] / np.float32(inputs**0.5)
        return net.Add(noise(outputs), net.MatMul(x, weights))

    def heads(x, order):
        return net.Transpose(net.Reshape(dense(x, 24, 24), [2, length, 3, 8]), perm=order)

    centred = net.Sub("x", net.ReduceMean("x", axes=[-1]))
    variance = net.ReduceMean(net.Pow(centred, 2.0), axes=[-1])
    x = net.Div(centred, net.Sqrt(net.Add(variance, 1e-5)))
    x = net.Add(net.Mul(x, noise(24)), noise(1, 24)[0])
    scores = net.Div(net.MatMul(heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1])), 8**0.5)
    y = net.MatMul(net.Softmax(net.Add(scores, "mask")), heads(x, [0, 2, 1, 3]))
    y = dense(net.Reshape(net.Transpose(y, perm=[0, 2, 1, 3]), [2, length, 24]), 24, 40)
    y = net.Mul(net.Mul(y, net.Add(net.Erf(net.Div(y, 2**0.5)), 1.0)), 0.5)
    found = primitives(net.check(y)[0])
    del found["Copy"], found["Reshape"]
    assert found == {"Normalize": 1, "Attention": 1, "MatMul": 4, "Unary": 1}


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("queries", [1, 9])
@pytest.mark.parametrize("fill", [-np.inf, float(np.finfo(np.float32).min), -3.0])
def test_a_selecting_mask_hides_keys_that_are_not_finite(fill, queries, backend):
    keys = noise(2, 8, 21)
    keys[0, 0, 2], keys[1, 3, 17], keys[:, :, 20] = np.nan, np.inf, 3e38
    seen = noise(queries, 21) > -1
    seen[:, [2, 17]] = False
    net = Net(
        q=noise(2, queries, 8), k=keys, v=noise(2, 21, 5), seen=seen, padding=np.arange(21) > 18
    )
    scores = net.Add(net.Where("seen", net.MatMul("q", "k"), fill), noise(21))
    y = net.MatMul(net.Softmax(net.Where("padding", fill, net.Mul(scores, 0.5))), "v")
    contents, feed = make_model(net.nodes, net.inputs, [y])
    (expected,) = in_onnxruntime(contents, feed)
    assert np.isfinite(expected).all()
    model = ulna.load(contents, backends=[backend])
    assert primitives(model)["Attention"] == 1
    np.testing.assert_allclose(model.run(feed)[y], expected, atol=1e-5)


def test_qdq_network_runs_on_integers():
    net = Net(x=noise(1, 3, 9, 9))

    def rounded(x, scale, zero_point=128):
        pair = scale, np.uint8(zero_point)
        return net.DequantizeLinear(net.QuantizeLinear(x, *pair), *pair)

    def conv(x, scale, inputs, outputs):
        scales = np.linspace(0.001, 0.002, outputs, dtype=np.float32)
        weights = net.DequantizeLinear(integers(np.int8, outputs, inputs, 3, 3), scales, axis=0)
        stored = integers(np.int16, outputs).astype(np.int32) // 4
        bias = net.DequantizeLinear(stored, scales * np.float32(scale), axis=0)
        return net.Conv(x, weights, bias, pads=[1] * 4)

    x = rounded(net.Relu(conv(rounded("x", 0.03), 0.03, 3, 16)), 0.01, 0)
    y = rounded(net.Add(x, rounded(conv(x, 0.01, 16, 16), 0.02)), 0.03)
    y = rounded(net.MaxPool(y, kernel_shape=[2, 2]), 0.03)
    y = rounded(net.Flatten(rounded(net.GlobalAveragePool(y), 0.02)), 0.02)
    y = net.Gemm(y, net.DequantizeLinear(integers(np.int8, 5, 16), 0.002), noise(5), transB=1)
    model, feed = net.check(net.QuantizeLinear(y, 0.05, np.uint8(128)), atol=1)
    assert products(model, feed) == ["uint8"] * 3
    assert primitives(model)["Convert"] == 1


def test_converted_conformer_block(corpus):
    found = primitives(ulna.load(corpus / "fixtures/conformer_block.tflite"))
    assert (found["Attention"], found["Softmax"], found["Reduce"]) == (1, 0, 0)


def test_quantised_keyword_spotter(corpus):
    nodes = ulna.load(corpus / "models/micro_kws_qdq.onnx").plan().nodes
    assert [node.primitive for node in nodes].count("Convert") == 2
