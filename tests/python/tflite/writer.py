"""Writes small TFLite models through LiteRT's own schema."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


@dataclass
class Tensor:
    """An input of the model unless it is constant. An output takes only its type from `data`."""

    data: np.ndarray
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    constant: bool = False


def constant(values, dtype=None):
    return Tensor(np.asarray(values, dtype), constant=True)


def noise(rng, shape, dtype):
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def make(table, **fields):
    """One of the schema's tables, with the given fields set."""
    made = getattr(schema, table + "T")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


def operator_code(name):
    code = getattr(schema.BuiltinOperator, name, None)
    more = {"version": 2} if name == "BROADCAST_TO" else {}  # It has no version 1.
    if code is None:
        code, more = schema.BuiltinOperator.CUSTOM, {"customCode": name}
    return make("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), **more)


def empty_model():
    graph = make("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
    return make("Model", version=3, operatorCodes=[], subgraphs=[graph], buffers=[make("Buffer")])


def add_buffer(model, data):
    model.buffers.append(make("Buffer", data=np.frombuffer(data, np.uint8)))
    return len(model.buffers) - 1


def add_tensor(model, tensor):
    tensors = model.subgraphs[0].tensors
    made = make(
        "Tensor",
        name=f"t{len(tensors)}",
        shape=list(tensor.data.shape),
        type=getattr(schema.TensorType, tensor.data.dtype.name.upper()),
        buffer=add_buffer(model, tensor.data.tobytes()) if tensor.constant else 0,
    )
    if tensor.scale is not None:
        scales = np.atleast_1d(tensor.scale).astype(np.float32)
        made.quantization = make(
            "QuantizationParameters",
            scale=scales,
            zeroPoint=np.full(scales.shape, tensor.zero_point, np.int64),
            quantizedDimension=tensor.axis,
        )
    tensors.append(made)
    return len(tensors) - 1


def add_operator(model, name, inputs, outputs, options=None):
    """Takes tensors by index. The options are a table, or a custom operator's bytes."""
    operator = make(
        "Operator", opcodeIndex=len(model.operatorCodes), inputs=inputs, outputs=outputs
    )
    table = type(options).__name__[:-1]
    if isinstance(options, bytes):
        operator.customOptions = np.frombuffer(options, np.uint8)
    elif hasattr(schema.BuiltinOptions2, table):
        operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, table)
        operator.builtinOptions2 = options
    elif options is not None:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        operator.builtinOptions = options
    model.operatorCodes.append(operator_code(name))
    model.subgraphs[0].operators.append(operator)


def one_operator(name, inputs, outputs, options=None):
    """A model with one operator. An input may be None, to omit it."""
    model = empty_model()
    graph = model.subgraphs[0]
    indices = [-1 if tensor is None else add_tensor(model, tensor) for tensor in inputs]
    graph.inputs = [i for i, t in zip(indices, inputs, strict=True) if t and not t.constant]
    graph.outputs = [add_tensor(model, tensor) for tensor in outputs]
    add_operator(model, name, indices, list(graph.outputs), options)
    return model


def add_callee(model, name, tensor):
    """Adds a subgraph that applies one operator to two inputs like `tensor`."""
    callee = one_operator(name, [tensor, tensor], [tensor])
    callee.subgraphs[0].operators[0].opcodeIndex = len(model.operatorCodes)
    model.operatorCodes += callee.operatorCodes
    model.subgraphs += callee.subgraphs


def feeds(inputs):
    """The arrays that a model from `one_operator` takes."""
    return [tensor.data for tensor in inputs if tensor and not tensor.constant]


def pack(model):
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def unpack(contents):
    return schema.ModelT.InitFromPackedBuf(contents, 0)
