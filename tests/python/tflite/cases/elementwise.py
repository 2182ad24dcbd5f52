import math

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Fused

from ..writer import Tensor, make, noise
from .case import (
    BOOL,
    BYTES,
    FLOAT,
    FLOATS,
    INTEGERS,
    NUMBERS,
    QUANTIZED,
    SIGNED,
    Case,
    Real,
    Weights,
    fed,
    grid,
    moving,
)

SHAPE = (2, 3, 5, 7)
X = Real(SHAPE)
WIDE = Real(SHAPE, -7, 8)
POSITIVE = Real(SHAPE, 0.3, 5)
PAIRS = [
    [X, Real(SHAPE, -1, 4)],
    [Real((2, 1, 5, 7)), Real((3, 1, 7), -1, 4, constant=True)],
    [Real((), 1, 2), X],
]


def gelu(x):
    return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def functions():
    halves = fed([-2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 0.49, -3.7], np.float32)
    for name in ("CEIL", "FLOOR", "ROUND"):
        yield Case(name, FLOAT if name == "CEIL" else FLOATS, [WIDE])
        yield Case(name, FLOAT, [halves])
    for name in ("COS", "SIN"):
        yield Case(name, FLOATS, [WIDE])
    yield Case("ABS", FLOAT + SIGNED + ("int32",), [X])
    yield moving("NEG", FLOATS + INTEGERS + ("int16",), [X])
    # LiteRT negates the stored values, which is right only around a zero point of zero.
    steps = Tensor(np.arange(-127, 128, dtype=np.int8), 0.1)
    yield moving("NEG", ("int8",), [steps], outputs=[steps])
    yield Case("SIGN", (*FLOAT, "int32"), [X])
    yield Case("SQUARE", FLOAT, [X])
    yield Case("LOGICAL_NOT", BOOL, [X])
    yield Case("EXP", FLOAT + SIGNED, [X], exact=np.exp)
    yield Case("LOG", FLOAT + SIGNED, [POSITIVE], exact=np.log)
    yield Case("SQRT", FLOAT + SIGNED, [POSITIVE], exact=np.sqrt)
    yield Case("RSQRT", FLOAT + SIGNED, [POSITIVE], exact=lambda x: x**-0.5)


def activations():
    for name in ("RELU", "RELU6"):
        yield Case(name, FLOAT + QUANTIZED, [WIDE])
    for name in ("RELU_0_TO_1", "RELU_N1_TO_1", "HARD_SWISH"):
        yield Case(name, FLOAT + BYTES, [Real(SHAPE, -3.5, 4)])
    yield Case("ELU", (*FLOAT, "int8"), [X])
    for alpha in (0.2, 1.5):
        yield Case("LEAKY_RELU", FLOAT + QUANTIZED, [X], make("LeakyReluOptions", alpha=alpha))
    for exact in (gelu, gelu_tanh):
        options = make("GeluOptions", approximate=exact is gelu_tanh)
        yield Case("GELU", FLOATS + QUANTIZED, [X], options, exact=exact)
    unit = {"uint8": (2**-8, 0), "int8": (2**-8, -128), "int16": (2**-15, 0)}
    yield Case(
        "LOGISTIC",
        FLOATS + QUANTIZED,
        [WIDE],
        output_grid=unit,
        exact=lambda x: 1 / (1 + np.exp(-x)),
    )
    signed_unit = {"uint8": (2**-7, 128), "int8": (2**-7, 0), "int16": (2**-15, 0)}
    yield Case("TANH", FLOATS + QUANTIZED, [X], output_grid=signed_unit, exact=np.tanh)
    yield Case("PRELU", FLOAT + BYTES, [X, Real((1, 5, 7), -0.5, 1, constant=True)])
    yield Case("PRELU", ("int16",), [X, Weights((1, 1, 7))])


def arithmetic():
    for pair, fused in zip(PAIRS, (Fused.NONE, Fused.RELU6, Fused.RELU_N1_TO_1), strict=True):
        for name in ("Add", "Sub", "Mul"):
            options = make(f"{name}Options", fusedActivationFunction=fused)
            kinds = FLOAT + QUANTIZED + INTEGERS if name == "Sub" else NUMBERS
            yield Case(name.upper(), kinds, pair, options)
        yield Case("SQUARED_DIFFERENCE", (*FLOAT, "int8", "int32"), pair)
        yield moving("MAXIMUM", NUMBERS, pair)
        yield moving("MINIMUM", NUMBERS, pair)
    for divisor in (Real(SHAPE, 0.5, 3), Real((5, 1), -3, -0.5)):
        options = make("DivOptions", fusedActivationFunction=Fused.RELU6)
        yield Case("DIV", FLOAT + QUANTIZED + ("int32",), [X, divisor], options)
        yield Case("FLOOR_DIV", (*FLOAT, "int32"), [X, divisor])
        yield Case("FLOOR_MOD", FLOAT + INTEGERS, [X, divisor])
    for name in ("FLOOR_DIV", "FLOOR_MOD"):
        for dtype in SIGNED:
            pair = [fed([7, -7, 7, -7, 0], dtype), fed([2, 2, -2, -2, 5], dtype)]
            yield Case(name, (dtype,), pair, outputs=[dtype], rounds=False)
    yield Case("POW", FLOAT, [POSITIVE, Real((7,))])
    yield Case("POW", ("int32",), [X, Real((7,), 0, 1)])
    yield Case("ADD_N", (*FLOAT, "int32"), [X, X, X])


def logic():
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        yield moving(name, NUMBERS, PAIRS[1], outputs=["bool"])
        # Equal real numbers whose stored values differ.
        steps = np.arange(-9, 9, dtype=np.int8)
        pair = [Tensor(steps.reshape(-1, 1), 0.5, 3), Tensor(steps, 0.25, -2)]
        yield Case(name, ("int8",), pair, outputs=["bool"], rounds=False)
    for name in ("EQUAL", "NOT_EQUAL", "LOGICAL_AND", "LOGICAL_OR"):
        yield Case(name, BOOL, PAIRS[1])

    def condition(*shape):
        return Tensor(np.arange(math.prod(shape)).reshape(shape) % 3 == 0)

    yield moving("SELECT", NUMBERS + BOOL, [condition(*SHAPE), X, X])
    yield moving("SELECT", FLOAT, [condition(2), Real((2, 3, 2)), Real((2, 3, 2))])
    yield moving("SELECT_V2", NUMBERS + BOOL, [condition(5, 1), *PAIRS[1]])


def angles():
    yield Case("ATAN2", (*FLOAT, "float64"), [X, WIDE])
    edges = np.float32([0, -0.0, 1, -1, 1e-40, -1e-40, 3e38, np.inf, -np.inf, np.nan])
    yield Case("ATAN2", FLOAT, [Tensor(plane) for plane in np.meshgrid(edges, edges)])


def bits():
    for dtype in ("int8", "uint8", "int16", "uint16", "int32", "uint32"):
        words = Tensor(noise(np.random.default_rng(3), (5, 1), np.dtype(dtype)))
        others = Tensor(np.array([0, 1, 7, 8, 31, 40, -1]).astype(dtype))
        for name in ("BITWISE_XOR", "RIGHT_SHIFT"):
            yield Case(name, (dtype,), [words, others], outputs=[dtype], rounds=False)


def stablehlo():
    for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
        yield Case(f"STABLEHLO_{name}", (*FLOAT, "int32"), [X, WIDE])
    yield Case("STABLEHLO_AND", ("bool", "int32"), [X, WIDE])
    yield Case("STABLEHLO_SHIFT_LEFT", ("int32",), [X, POSITIVE])
    options = make("StablehloCaseOptions", branchSubgraphIndices=[2, 1, 3])
    for index in (0, 1, 3, -1):
        inputs = [fed([index]), X, WIDE]
        yield Case("STABLEHLO_CASE", FLOAT, inputs, options, callees=("ADD", "MUL", "MAXIMUM"))


def conversions():
    for low, high, width in ((-1.9, 2.2, 8), (0.5, 2, 3), (-2, -1, 16)):
        options = make("FakeQuantOptions", min=low, max=high, numBits=width)
        yield Case("FAKE_QUANT", FLOAT, [X], options)

    plain = (*FLOATS, *INTEGERS, *QUANTIZED, "bool", "complex64")
    for to in plain:
        sources = [kind for kind in plain if {kind, to} != {"float16", "complex64"}]
        yield Case("CAST", sources, [Real((3, 11), 0, 9)], outputs=[to], rounds=False)
    yield Case("CAST", FLOAT + SIGNED + INTEGERS, [WIDE], outputs=["int32"], rounds=False)

    for to in QUANTIZED:
        output = Tensor(np.zeros((), to), *grid(to, -1.9, 2.2))
        sources = [kind for kind in FLOATS + QUANTIZED if (kind, to) != ("int16", "uint8")]
        yield Case("QUANTIZE", sources, [X], outputs=[output])
    yield Case("QUANTIZE", ("int16",), [X], outputs=[Tensor(np.zeros((), np.int32), 1e-4)])
    by_channel = Tensor(np.zeros(SHAPE, np.int8), [0.01, 0.02, 0.05], [3, -4, 0], axis=1)
    yield Case("QUANTIZE", FLOAT, [X], outputs=[by_channel])
    yield Case("DEQUANTIZE", (*QUANTIZED, "float16"), [X], outputs=["float32"])
    yield Case("DEQUANTIZE", ("int8", "float16"), [Weights((9, 8, 7), 1)], outputs=["float32"])


def cases():
    groups = (functions, activations, arithmetic, logic, angles, bits, stablehlo, conversions)
    return [case for group in groups for case in group()]
