"""Ulna behind ONNX's standard backend interface. It needs the package `onnx`.

prepared = ulna.onnx_backend.prepare(onnx.load("net.onnx"))
outputs = prepared.run([x])
"""

import copy
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper
from onnx.backend import base

import ulna

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

# A list is a sequence, and None is an empty optional.
Item = ArrayLike | list[ArrayLike] | None
_EMPTY_OPTIONAL = -1


def _is_container(declared: onnx.TypeProto) -> bool:
    return declared.WhichOneof("value") in ("sequence_type", "optional_type")


def _is_sequence(declared: onnx.TypeProto) -> bool:
    contents = declared.optional_type.elem_type if declared.HasField("optional_type") else declared
    return bool(contents.HasField("sequence_type"))


def _pack(item: Any, declared: onnx.TypeProto, dtype: np.dtype[Any]) -> list[NDArray[Any]]:
    """A sequence or an optional as the two vectors that a model takes: elements and layout."""
    if item is None:
        return [np.empty(0, dtype), np.array([_EMPTY_OPTIONAL], np.int64)]
    arrays = [np.asarray(array) for array in (item if _is_sequence(declared) else [item])]
    layout = [number for array in arrays for number in (array.ndim, *array.shape)]
    elements = np.concatenate([array.ravel() for array in arrays] or [np.empty(0, dtype)])
    return [elements, np.array(layout, np.int64)]


def _unpack(elements: NDArray[Any], layout: NDArray[Any], declared: onnx.TypeProto) -> Any:
    numbers = iter(layout.tolist())
    arrays = []
    for rank in numbers:
        if rank == _EMPTY_OPTIONAL:
            return None
        shape = tuple(itertools.islice(numbers, rank))
        first, elements = np.split(elements, [math.prod(shape)])
        arrays.append(first.reshape(shape))
    return arrays if _is_sequence(declared) else arrays[0]


class PreparedModel(base.BackendRep):
    """A loaded model, which `model` holds."""

    def __init__(self, model: ulna.Model, graph: onnx.GraphProto) -> None:
        self.model = model
        weights = {tensor.name for tensor in graph.initializer}
        weights |= {tensor.values.name for tensor in graph.sparse_initializer}
        # Copies, so as not to keep the graph's weights alive.
        self._inputs = {v.name: copy.copy(v.type) for v in graph.input if v.name not in weights}
        self._outputs = [copy.copy(value.type) for value in graph.output]
        self._results = base.namedtupledict("Outputs", [value.name for value in graph.output])

    def run(
        self, inputs: Mapping[str, Item] | Sequence[Item] | NDArray[Any], **kwargs: Any
    ) -> tuple[Any, ...]:
        """Takes a list in the model's order, a dict by name or one array.

        The outputs can be indexed by position or by name.
        """
        arrays: list[Any] = []
        for item, declared in zip(self._in_order(inputs), self._inputs.values(), strict=True):
            dtype = self.model.inputs[len(arrays)].dtype
            arrays += _pack(item, declared, dtype) if _is_container(declared) else [item]
        ports = iter(self.model.run(*arrays).values())
        results = [
            _unpack(next(ports), next(ports), declared) if _is_container(declared) else next(ports)
            for declared in self._outputs
        ]
        return self._results(*results)

    def _in_order(self, inputs: Mapping[str, Item] | Sequence[Item] | NDArray[Any]) -> list[Item]:
        names = list(self._inputs)
        if isinstance(inputs, Mapping):
            if inputs.keys() != self._inputs.keys():
                raise ulna.Error(f"the model takes {names}, but it was given {list(inputs)}")
            return [inputs[name] for name in names]
        items: list[Item] = [inputs] if isinstance(inputs, np.ndarray) else list(inputs)
        if len(items) != len(names):
            raise ulna.Error(f"the model takes {names}, but it was given {len(items)} inputs")
        return items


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
        return PreparedModel(ulna.load(model.SerializeToString(), **options), model.graph)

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
