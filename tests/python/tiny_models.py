"""Models that do next to nothing, for testing what surrounds the engine."""

import numpy as np

from tflite_writer import FULLY_CONNECTED, Operator, Writer

SUB = Operator(41, 28, {})


def passthrough(
    shape, dtype=np.float32, quantization=(), *, name="x", about_input=(), about_output=(), files=()
):
    """Gives back its input, and so shows what a caller made of a file or an array."""
    writer = Writer()
    x = writer.tensor(name, dtype, shape, *quantization)
    return writer.finish({x: dict(about_input)}, {x: dict(about_output)}, dict(files))


def binary(operator, shape, dtype=np.float32):
    """Takes `b` and `a`, in that order. Gives `y`, which is `b` with `a`, then `a` itself."""
    writer = Writer()
    a, b, y = (writer.tensor(name, dtype, shape) for name in "aby")
    writer.add(operator, [b, a], y)
    return writer.finish({b: {}, a: {}}, {y: {}, a: {}}, {})


def slow():
    """Takes float32 [n, 512], and does 2^21 multiply-adds for each of the n rows."""
    writer = Writer()
    x = first = writer.tensor("x", np.float32, (-1, 512))
    weights = writer.constant("weights", np.eye(512, dtype=np.float32))
    for layer in range(8):
        y = writer.tensor(f"y{layer}", np.float32, (-1, 512))
        x = writer.add(FULLY_CONNECTED, [x, weights, -1], y)
    return writer.finish({first: {}}, {x: {}}, {})
