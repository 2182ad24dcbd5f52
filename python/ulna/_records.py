"""What a model says about itself. The extension module fills these in, field by field in order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Quantization:
    """A stored integer q means the real number (q - zero_point) * scale.

    There is one pair for the tensor, with `axis` None, or one for each index of `axis`.
    """

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None

    @property
    def scale(self) -> float:
        """The only scale. Raises ValueError if there is one for each channel."""
        (scale,) = self.scales
        return scale

    @property
    def zero_point(self) -> int:
        """The only zero point. Raises ValueError if there is one for each channel."""
        (zero_point,) = self.zero_points
        return zero_point


@dataclass(frozen=True)
class Metadata:
    """What the model file's metadata says about a tensor; empty or None where it says nothing."""

    mean: tuple[float, ...]
    """An image's real values are (pixel - mean) / stddev: one value each, or one per channel."""
    stddev: tuple[float, ...]
    sample_rate: int | None
    labels_file: str | None
    """A member of the zip archive that ends the model file, which `zipfile` opens."""
    labels_by_value: bool
    """Whether the tensor's values index the labels, where otherwise its last axis does."""


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a model."""

    name: str
    shape: tuple[int | None, ...] | None
    """None stands for a length that may vary, or for the whole shape if even its rank may."""
    default_shape: tuple[int, ...]
    """The shape that the model was saved with, with ones where it has no length."""
    dtype: np.dtype[Any]
    quantization: Quantization | None
    metadata: Metadata


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    quantization: Quantization | None = None


@dataclass(frozen=True)
class PlannedNode:
    """One node of a planned model, and where it runs."""

    primitive: str
    origin: str
    """Where in the source model it came from."""
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    backend: str
    fallback_reason: str | None
    """Why the backends before that one declined, if any did."""
    multiply_adds: int


@dataclass(frozen=True)
class Plan:
    """How a model runs for one set of input shapes."""

    nodes: tuple[PlannedNode, ...]
    outputs: tuple[TensorType, ...]
    arena_bytes: int
    """The memory that each session adds."""


@dataclass(frozen=True)
class NodeRun:
    """A node that has just run, with copies of its stored values."""

    primitive: str
    origin: str
    backend: str
    inputs: tuple[NDArray[Any], ...]
    """Constants included."""
    outputs: tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class Slice:
    """One thread's stretch of work on a step: a node, with what its backend fused into it."""

    primitive: str
    origin: str
    backend: str
    kernel: str
    output: TensorType
    multiply_adds: int
    """Of the whole step."""
    thread: int
    start: float
    """In seconds from the start of the run."""
    seconds: float
