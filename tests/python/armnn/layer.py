"""Describes a network of one layer to tests/cpp/armnn/one_layer.cpp, and runs that."""

import subprocess
from dataclasses import dataclass, field, replace

import numpy as np

from tflite.writer import Tensor

NCHW, NHWC, NDHWC, NCDHW = 1, 2, 3, 4
DATA_TYPES = ["float16", "float32", "uint8", "int32", "bool", "int16", "per-channel", "int8"]
ZERO_POINTS = {"uint8": 121, "int8": -9, "int16": 0}


def store(values, kind, span, shift=0):
    """Real values in a tensor of that kind, whose grid reaches about `span` on each side."""
    values = np.asarray(values)
    if kind not in ZERO_POINTS:
        return Tensor(values > 0 if kind == "bool" else values.astype(kind))
    limits = np.iinfo(kind)
    scale = np.float32(2.1 * span / (limits.max - limits.min))
    zero_point = ZERO_POINTS[kind] + (0 if kind == "int16" else shift)
    stored = np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max)
    return Tensor(stored.astype(kind), scale, zero_point)


def noise(shape, kind, low=-2.0, high=2.0, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(low, high, shape)
    return store(values, kind, max(-low, high), 3 * seed)


def blank(shape, kind, span=2.0):
    """An output, whose quantisation is not that of `noise`."""
    return store(np.zeros(shape), kind, 1.1 * span, -5)


def like(tensor, shape):
    return replace(tensor, data=np.zeros(shape, tensor.data.dtype))


def ints(values):
    return Tensor(np.asarray(values, np.int32))


def words(item):
    """A list starts with its length. A tuple is only its items."""
    if isinstance(item, list | tuple):
        return [*([len(item)] * isinstance(item, list)), *(w for x in item for w in words(x))]
    if item is None:
        return [-1]
    if isinstance(item, Tensor):
        scales = np.atleast_1d(0 if item.scale is None else item.scale).tolist()
        name = item.data.dtype.name
        is_symmetric = name == "int8" and (
            len(scales) > 1 or (item.constant and not item.zero_point)
        )
        kind = DATA_TYPES.index("per-channel" if is_symmetric else name)
        described = (kind, list(item.data.shape), scales, int(item.zero_point), item.axis)
        return [*words(described), item.data.tobytes().hex()]
    return [int(item) if isinstance(item, bool) else item]


@dataclass
class Layer:
    type: str
    settings: tuple
    inputs: list
    outputs: list
    weights: list = field(default_factory=list)
    steps: int = 1
    """How far a quantised output may be from the expected one."""

    def __str__(self):
        kinds = [t.data.dtype.name for t in (*self.inputs[:1], self.outputs[-1])]
        return "-".join([self.type, *kinds, ",".join(map(str, words(self.settings)[:12]))])

    def run(self, program, backend, verb="build", path="-"):
        text = " ".join(
            map(str, words((self.inputs, self.weights, self.outputs, self.type, self.settings)))
        )
        done = subprocess.run(
            [program, backend, verb, path], input=text, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return [
            np.frombuffer(bytes.fromhex(line), output.data.dtype).reshape(output.data.shape)
            for line, output in zip(done.stdout.split(), self.outputs, strict=True)
        ]

    def check(self, outputs, expected):
        for got, want, slot in zip(outputs, expected, self.outputs, strict=True):
            if want is None:
                continue
            assert (got.dtype, got.size) == (want.dtype, want.size)
            got, want = (x.astype(np.float64).ravel() for x in (got, want))
            if slot.data.dtype.kind == "f":
                tolerance = max(1e-5, 4 * np.finfo(slot.data.dtype).eps) * np.abs(want).max()
            else:
                tolerance = 0 if slot.scale is None else self.steps
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, equal_nan=False)


def factors(kind, x, shape, outputs, axis=None):
    """Weights and a bias that suit `x`. With an `axis`, int8 weights have a scale per channel."""
    if x.scale is None:
        return [noise(shape, kind, -0.5, 0.5, 1), noise((outputs,), kind, seed=2)]
    weights = noise(shape, kind, -0.5, 0.5, 1)
    if kind == "int8" and axis is not None:
        scales = np.linspace(0.002, 0.005, outputs, dtype=np.float32)
        weights = Tensor(np.maximum(weights.data, -127), scales, 0, axis)
    scale = weights.scale * x.scale
    return [
        weights,
        Tensor(np.rint(noise((outputs,), "float32").data / scale).astype(np.int32), scale),
    ]


def lstm_weights(variant, tensor, features=5, units=6):
    """In the order of TFLite's inputs. `tensor` makes one from its role, shape and a seed."""
    cifg, peephole, projection, norm = variant
    width = 4 if projection else units
    gates = [not cifg, True, True, True]
    roles = [
        *(("input", (units, features), used) for used in gates),
        *(("recurrent", (units, width), used) for used in gates),
        *(("peephole", (units,), peephole and used) for used in gates[:3]),
        *(("bias", (units,), used) for used in gates),
        ("projection", (width, units), projection),
        ("projection bias", (width,), projection),
        *(("norm", (units,), norm and used) for used in gates),
    ]
    return [tensor(role, shape, i) if used else None for i, (role, shape, used) in enumerate(roles)]


def float_weights(_role, shape, seed):
    return noise(shape, "float32", -0.6, 0.6, seed)


VARIANTS = [
    (False,) * 4,
    (True, True, False, False),
    (False, True, True, True),
    (True, False, True, True),
]
