import numpy as np
from ai_edge_litert.interpreter import OpResolverType
from ai_edge_litert.schema_py_generated import TensorType

from ..writer import make
from .case import BOOL, BYTES, FLOAT, FLOATS, INTEGERS, QUANTIZED, SIGNED, Case, Real, ints, moving

X = Real((2, 3, 5, 7))


def softmax(beta):
    def exact(x):
        weights = np.exp(beta * x)
        return weights / weights.sum(-1, keepdims=True)

    return exact


def reductions():
    for axes, keep in (([1, 2], True), ([-1], False), ([2, 0, -2], False), ([0, 1, 2, 3], False)):
        options = make("ReducerOptions", keepDims=keep)
        for name in ("MEAN", "SUM"):
            yield Case(name, FLOAT + QUANTIZED + INTEGERS, [X, ints(axes)], options)
        for name in ("REDUCE_MAX", "REDUCE_MIN"):
            yield moving(name, FLOAT + QUANTIZED + INTEGERS + BOOL, [X, ints(axes)], options)
        yield Case("REDUCE_ALL", BOOL, [Real(X.shape, -1, 9), ints(axes)], options)
        yield Case("REDUCE_ANY", BOOL, [Real(X.shape, -9, 1), ints(axes)], options)
    options = make("ReducerOptions")
    yield Case("SUM", FLOAT, [X, ints([])], options)
    yield Case("SUM", FLOAT, [Real(()), ints(0)], options)
    yield Case("REDUCE_PROD", FLOAT + INTEGERS, [Real(X.shape, 0.5, 1.4), ints([1, 0])], options)
    yield Case("REDUCE_PROD", SIGNED, [X, ints([0])], options)

    for axis, exclusive, reverse in (
        (1, False, False),
        (-1, True, False),
        (0, False, True),
        (2, True, True),
    ):
        options = make("CumsumOptions", exclusive=exclusive, reverse=reverse)
        yield Case("CUMSUM", FLOAT + INTEGERS, [X, ints(axis)], options)

    for name, table in (("ARG_MAX", "ArgMaxOptions"), ("ARG_MIN", "ArgMinOptions")):
        for axis, dtype in ((-1, "int32"), (1, "int64")):
            options = make(table, outputType=getattr(TensorType, dtype.upper()))
            kinds = (*FLOAT, *BYTES, "int32", "bool")
            yield moving(name, kinds, [X, ints([axis], dtype)], options, outputs=[dtype])


def normalizations():
    unit = {"uint8": (2**-8, 0), "int8": (2**-8, -128), "int16": (2**-15, 0)}
    for shape, beta in (((2, 3, 11), 1.0), ((5,), 2.5), ((3, 1), 1.0)):
        options = make("SoftmaxOptions", beta=beta)
        yield Case(
            "SOFTMAX",
            FLOATS + QUANTIZED,
            [Real(shape)],
            options,
            output_grid=unit,
            exact=softmax(beta),
        )
    logarithm = {"uint8": (1 / 16, 255), "int8": (1 / 16, 127)}
    yield Case("LOG_SOFTMAX", FLOAT + BYTES, [X], output_grid=logarithm)

    signed_unit = {"uint8": (2**-7, 128), "int8": (2**-7, 0)}
    for x in (X, Real((2, 301)), Real((2, 3), -1e-8, 1e-8)):
        options = make("L2NormOptions")
        yield Case("L2_NORMALIZATION", FLOAT + BYTES, [x], options, output_grid=signed_unit)
    for radius in (0, 2, 20):
        fields = {"radius": radius, "bias": 1.5, "alpha": 0.3, "beta": 0.75}
        options = make("LocalResponseNormalizationOptions", **fields)
        # The reference kernel leaves out the window's last channel, unlike TensorFlow and the
        # kernel that LiteRT really uses.
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        yield Case("LOCAL_RESPONSE_NORMALIZATION", FLOAT, [X], options, resolver=resolver)


def cases():
    return [*reductions(), *normalizations()]
