"""Runs trained neural networks on edge devices.

model = ulna.load("net.tflite")
outputs = model.run(x)
"""

from ulna._core import Error, Model, Session, __version__, backends, load
from ulna._records import Metadata, Plan, PlannedNode, Quantization, TensorInfo, TensorType

__all__ = [
    "Error",
    "Metadata",
    "Model",
    "Plan",
    "PlannedNode",
    "Quantization",
    "Session",
    "TensorInfo",
    "TensorType",
    "__version__",
    "backends",
    "load",
]
