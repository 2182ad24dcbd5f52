from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike, NDArray

from ulna._records import Plan, TensorInfo

_Outputs: TypeAlias = dict[str, NDArray[Any]]

__version__: str

class Error(Exception): ...

class Model:
    @property
    def inputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def outputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def threads(self) -> int: ...
    @overload
    def run(self, inputs: Mapping[str, ArrayLike], /) -> _Outputs: ...
    @overload
    def run(self, /, *inputs: ArrayLike) -> _Outputs: ...
    def reset(self) -> None: ...
    def session(self) -> Session: ...
    @overload
    def plan(self, shapes: Mapping[str, Sequence[int]], /) -> Plan: ...
    @overload
    def plan(self, /, *shapes: Sequence[int]) -> Plan: ...

class Session:
    @overload
    def run(self, inputs: Mapping[str, ArrayLike], /) -> _Outputs: ...
    @overload
    def run(self, /, *inputs: ArrayLike) -> _Outputs: ...
    def reset(self) -> None: ...

def load(
    source: str | PathLike[str] | bytes | bytearray | memoryview,
    *,
    threads: int | None = None,
    backends: Sequence[str] | None = None,
    optimize: bool = True,
    ties: dict[str, str] | dict[str, str | tuple[str, ArrayLike]] | None = None,
    signature: str | None = None,
    precision: Literal["float32", "bfloat16", "float16"] = "float32",
    backend_options: Mapping[str, Mapping[str, str]] | None = None,
) -> Model: ...
def backends() -> dict[str, str]: ...
