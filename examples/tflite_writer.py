"""Writes a .tflite file with metadata. The field numbers are those of TFLite's two schemas."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from flatbuffer import Table, serialize

TENSOR_TYPES = {
    "float32": 0,
    "float16": 1,
    "int32": 2,
    "uint8": 3,
    "int64": 4,
    "bool": 6,
    "int16": 7,
    "complex64": 8,
    "int8": 9,
    "float64": 10,
}


@dataclass(frozen=True)
class Operator:
    code: int
    options_type: int
    options: Table


def conv_relu(stride: int) -> Operator:
    valid_padding, relu = np.int8(1), np.int8(1)
    return Operator(3, 1, {0: valid_padding, 1: np.int32(stride), 2: np.int32(stride), 3: relu})


def max_pool(size: int) -> Operator:
    return Operator(17, 5, {0: np.int8(1)} | {field: np.int32(size) for field in (1, 2, 3, 4)})


FULLY_CONNECTED = Operator(9, 8, {})
SOFTMAX = Operator(25, 9, {0: np.float32(1)})


def image_metadata(mean: Sequence[float], std: Sequence[float]) -> Table:
    normalization = {0: np.array(mean, np.float32), 1: np.array(std, np.float32)}
    return {3: {0: np.uint8(2), 1: {}}, 4: [{0: np.uint8(1), 1: normalization}]}


def labels_metadata(file: str, *, by_value: bool = False) -> Table:
    return {6: [{0: file, 2: np.int8(3 if by_value else 2)}]}


class Writer:
    """Collects the tensors and operators of one subgraph. Tensors go by their indices."""

    def __init__(self) -> None:
        self._tensors: list[Table] = []
        self._operators: list[Table] = []
        self._codes: list[Table] = []
        self._buffers: list[Table] = [{}]  # Buffer 0 stands for "no data".

    def tensor(
        self,
        name: str,
        dtype: DTypeLike,
        shape: Sequence[int],
        scale: ArrayLike | None = None,
        zero_point: int = 0,
    ) -> int:
        """A length of -1 may vary. Several scales go along the first axis."""
        lengths = np.array(shape, np.int32)
        tensor_type = np.int8(TENSOR_TYPES[np.dtype(dtype).name])
        tensor: Table = {0: np.abs(lengths), 1: tensor_type, 3: name, 7: lengths}
        if scale is not None:
            scales = np.array(scale, np.float32, ndmin=1)
            tensor[4] = {2: scales, 3: np.full(scales.shape, zero_point, np.int64)}
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def constant(self, name: str, values: np.ndarray, scale: ArrayLike | None = None) -> int:
        index = self.tensor(name, values.dtype, values.shape, scale)
        self._tensors[index][2] = self._add_buffer(values.tobytes())
        return index

    def add(self, operator: Operator, inputs: Sequence[int], output: int) -> int:
        self._operators.append(
            {
                0: np.uint32(len(self._codes)),
                1: np.array(inputs, np.int32),
                2: np.array([output], np.int32),
                3: np.uint8(operator.options_type),
                4: operator.options,
            }
        )
        self._codes.append({0: np.int8(min(operator.code, 127)), 3: np.int32(operator.code)})
        return output

    def finish(
        self, inputs: dict[int, Table], outputs: dict[int, Table], files: dict[str, str]
    ) -> bytes:
        """Takes each input and output with its metadata, and the files to pack after the model."""
        metadata = {3: [{2: list(inputs.values()), 3: list(outputs.values())}]}
        metadata_buffer = self._add_buffer(serialize(metadata, b"M001"))
        subgraph = {
            0: self._tensors,
            1: np.array(list(inputs), np.int32),
            2: np.array(list(outputs), np.int32),
            3: self._operators,
        }
        model = {
            0: np.uint32(3),
            1: self._codes,
            2: [subgraph],
            4: self._buffers,
            6: [{0: "TFLITE_METADATA", 1: metadata_buffer}],
        }
        file = io.BytesIO(serialize(model, b"TFL3"))
        with zipfile.ZipFile(file, "a") as archive:
            for name, text in files.items():
                archive.writestr(zipfile.ZipInfo(name), text)
        return file.getvalue()

    def _add_buffer(self, data: bytes) -> np.uint32:
        self._buffers.append({0: np.frombuffer(data, np.uint8)})
        return np.uint32(len(self._buffers) - 1)
