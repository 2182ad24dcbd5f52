"""Ulna behind ONNX's standard backend interface. It needs the package `onnx`.

prepared = ulna.onnx_backend.prepare(onnx.load("net.onnx"))
outputs = prepared.run([x])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx.backend import base

import onnx
import ulna
from onnx import helper

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

Inputs = Mapping[str, ArrayLike] | Sequence[ArrayLike] | np.ndarray[Any, Any]


class PreparedModel(base.BackendRep):
    """A loaded model, which `model` holds."""

    def __init__(self, model: ulna.Model) -> None:
        self.model = model
        self._outputs = base.namedtupledict("Outputs", [info.name for info in model.outputs])

    def run(self, inputs: Inputs, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the model's order, a dict by name or one array.

        The outputs can be indexed by position or by name.
        """
        arguments = [inputs] if isinstance(inputs, Mapping | np.ndarray) else inputs
        return self._outputs(*self.model.run(*arguments).values())  # type: ignore[arg-type]


class Backend(base.Backend):
    """Raises `ulna.Error` for what Ulna does not run, so that a test suite never skips it."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """`threads`, `backends` and `optimize` go to `ulna.load`.

        Other keywords are ignored, since ONNX's test runner passes its tolerances here.
        """
        if not cls.supports_device(device):
            raise ulna.Error(f"the device must be 'CPU', but it is {device!r}")
        options = {key: kwargs[key] for key in ("threads", "backends", "optimize") if key in kwargs}
        return PreparedModel(ulna.load(model.SerializeToString(), **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Mapping[str, ArrayLike] | Sequence[ArrayLike],
        device: str = "CPU",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Takes an array for each input that the node names. `opset_version` picks the opset."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        graph = helper.make_graph([node], node.op_type, declared, outputs)
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
