"""A case describes one use of an operator in real numbers, and becomes a model of each kind.

A kind is a dtype, where the 8- and 16-bit integers are quantised, or "dynamic" for float
activations with int8 weights.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from ai_edge_litert.interpreter import OpResolverType

from ..runners import run_litert
from ..writer import Tensor, add_callee, constant, feeds, one_operator, pack

FLOAT = ("float32",)
FLOATS = ("float32", "float16")
SIGNED = ("int8", "int16")
BYTES = ("int8", "uint8")
QUANTIZED = ("int8", "uint8", "int16")
INTEGERS = ("int32", "int64")
BOOL = ("bool",)
NUMBERS = FLOATS + QUANTIZED + INTEGERS

SHARED_RANGE = (-3.1, 3.7)


@dataclass
class Real:
    """Uniformly random numbers, stored as the kind says."""

    shape: tuple
    low: float = -2.3
    high: float = 3.1
    constant: bool = False

    def draw(self, rng):
        return rng.uniform(self.low, self.high, self.shape)


@dataclass
class Weights:
    """A constant, with a scale for each index of `axis` where the kind allows that."""

    shape: tuple
    axis: int | None = None

    def draw(self, rng):
        values = rng.uniform(-0.8, 1, self.shape)
        if self.axis is not None:
            np.moveaxis(values, self.axis, -1)[...] *= rng.uniform(0.3, 1, self.shape[self.axis])
        return values


@dataclass
class Bias:
    length: int
    dtype: str | None = None

    def draw(self, rng):
        return rng.uniform(-1, 1, self.length)


def ints(values, dtype=np.int32):
    return constant(values, dtype)


def fed(values, dtype=np.int32):
    return Tensor(np.asarray(values, dtype))


def grid(kind, low, high):
    """The scale and zero point that span a range. LiteRT wants int16 symmetric."""
    if kind == "int16":
        return np.float32(max(-low, high) / 32767), 0
    low, high = min(low, 0), max(high, 0)
    scale = np.float32((high - low) / 255)
    return scale, np.iinfo(kind).min - round(low / scale)


def quantize(values, dtype, scale, zero_point=0):
    limits = np.iinfo(dtype)
    return np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max).astype(dtype)


def dequantize(tensor):
    scale = np.float64(tensor.scale)
    if scale.ndim:
        scale = np.expand_dims(scale, [a for a in range(tensor.data.ndim) if a != tensor.axis])
    return (tensor.data.astype(np.float64) - tensor.zero_point) * scale


def store_real(values, kind, span):
    if kind in QUANTIZED:
        scale, zero_point = grid(kind, *span)
        return Tensor(quantize(values, kind, scale, zero_point), scale, zero_point)
    if kind in INTEGERS:
        return Tensor(np.rint(values * 4).astype(kind))
    if kind == "bool":
        return Tensor(np.asarray(values > 0))
    if kind == "complex64":
        return Tensor(np.asarray(values + 1j * np.cos(40 * values), kind))
    return Tensor(np.asarray(values, "float32" if kind == "dynamic" else kind))


def store_weights(values, kind, axis):
    if kind in FLOATS:
        return constant(values, kind)
    if kind == "uint8":
        scale, zero_point = grid(kind, values.min(), values.max())
        return Tensor(quantize(values, kind, scale, zero_point), scale, zero_point, constant=True)
    others = tuple(a for a in range(values.ndim) if a != axis)
    scale = (np.abs(values).max(others, keepdims=True) / 127).astype(np.float32)
    return Tensor(quantize(values, "int8", scale), scale.squeeze(), 0, axis or 0, constant=True)


def store_bias(values, kind, dtype, others):
    if kind not in QUANTIZED:
        return constant(values, "float16" if kind == "float16" else "float32")
    first, second = (np.float64(t.scale) for t in others if t and t.scale is not None)
    dtype = dtype or ("int64" if kind == "int16" else "int32")
    return Tensor(quantize(values, dtype, first * second), first * second, constant=True)


@dataclass
class Case:
    operator: str
    kinds: tuple
    inputs: list
    """Each is a Real, Weights, Bias, a Tensor to use as it is, or None."""
    options: object = None
    outputs: list = field(default_factory=lambda: [None])
    """Each is a dtype, a Tensor, or None for the kind's."""
    shared_scale: bool = False
    """Whether all the quantised tensors have one scale and zero point."""
    output_grid: dict | None = None
    """By kind, the scale and zero point that LiteRT insists on."""
    exact: Callable | None = None
    """The function in float64. It judges int16, where LiteRT's own arithmetic is coarse."""
    rounds: bool = True
    """Whether a quantised result may be one step from LiteRT's."""
    resolver: OpResolverType = OpResolverType.BUILTIN_REF
    callees: tuple = ()
    """The operators of subgraphs 1, 2 and so on. Each takes two inputs like the last one here."""

    def make_inputs(self, kind):
        rng = np.random.default_rng(7)
        tensors = []
        for given in self.inputs:
            if isinstance(given, Real):
                span = SHARED_RANGE if self.shared_scale else (given.low, given.high)
                tensors.append(store_real(given.draw(rng), kind, span))
                tensors[-1].constant = given.constant
            elif isinstance(given, Weights):
                tensors.append(store_weights(given.draw(rng), kind, given.axis))
            elif isinstance(given, Bias):
                tensors.append(store_bias(given.draw(rng), kind, given.dtype, tensors))
            else:
                tensors.append(given)
        return tensors

    def make_output(self, given, kind):
        if isinstance(given, Tensor):
            return given
        if given or kind not in QUANTIZED:
            return Tensor(np.zeros((), given or ("float32" if kind == "dynamic" else kind)))
        if self.output_grid:
            return Tensor(np.zeros((), kind), *self.output_grid[kind])
        if self.shared_scale:
            return Tensor(np.zeros((), kind), *grid(kind, *SHARED_RANGE))
        # A little too narrow for the float results, so that some saturate.
        real = self.in_float32(*feeds(self.make_inputs("float32")))
        return Tensor(
            np.zeros((), kind), *grid(kind, 0.9 * real.min() - 0.1, 0.9 * real.max() + 0.1)
        )

    def in_float32(self, *inputs):
        """What LiteRT's float kernel gives."""
        return run_litert(self.make("float32")[0], [x.astype(np.float32) for x in inputs])[0]

    def make(self, kind):
        """The model's bytes, and its operator's inputs and outputs."""
        inputs = self.make_inputs(kind)
        outputs = [self.make_output(given, kind) for given in self.outputs]
        model = one_operator(self.operator, inputs, outputs, self.options)
        for name in self.callees:
            add_callee(model, name, Tensor(inputs[-1].data))
        return pack(model), inputs, outputs


def moving(operator, kinds, inputs, options=None, **more):
    """A case whose operator only moves or picks elements."""
    return Case(operator, kinds, inputs, options, shared_scale=True, rounds=False, **more)
