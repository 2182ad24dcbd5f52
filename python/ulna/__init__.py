"""Runs trained neural networks on edge devices.

model = ulna.load("net.tflite")
outputs = model.run(x)
"""

from ulna._core import (
    Arena,
    Binding,
    Error,
    Model,
    Session,
    TimedOut,
    __version__,
    backends,
    convert,
    largest_live_set,
    plan_arena,
    set_log_sink,
    validate_layout,
)
from ulna._custom import CustomOperator
from ulna._delegate import delegate_path
from ulna._pickling import load
from ulna._records import (
    Metadata,
    NodeRun,
    Plan,
    PlannedNode,
    Quantization,
    Slice,
    TensorInfo,
    TensorType,
)
from ulna._scheduling import Future, RunTimes, Scheduler

__all__ = [
    "Arena",
    "Binding",
    "CustomOperator",
    "Error",
    "Future",
    "Metadata",
    "Model",
    "NodeRun",
    "Plan",
    "PlannedNode",
    "Quantization",
    "RunTimes",
    "Scheduler",
    "Session",
    "Slice",
    "TensorInfo",
    "TensorType",
    "TimedOut",
    "__version__",
    "backends",
    "convert",
    "delegate_path",
    "largest_live_set",
    "load",
    "plan_arena",
    "set_log_sink",
    "validate_layout",
]
