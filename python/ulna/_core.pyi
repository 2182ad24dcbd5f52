from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, overload

from numpy.typing import ArrayLike, NDArray

from ulna._custom import CustomOperator
from ulna._records import NodeRun, Plan, Slice, TensorInfo

_Outputs: TypeAlias = dict[str, NDArray[Any]]
_Arrays: TypeAlias = Sequence[NDArray[Any]] | Mapping[str, NDArray[Any]]
_Block: TypeAlias = tuple[int, int, int]

__version__: str

class Error(Exception): ...
class TimedOut(Error, TimeoutError): ...

class Model:
    _recipe: dict[str, Any]
    def _file(self) -> bytes: ...
    @property
    def inputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def outputs(self) -> tuple[TensorInfo, ...]: ...
    @property
    def threads(self) -> int: ...
    @overload
    def run(
        self, inputs: Mapping[str, ArrayLike], /, *, timeout: float | None = None
    ) -> _Outputs: ...
    @overload
    def run(self, /, *inputs: ArrayLike, timeout: float | None = None) -> _Outputs: ...
    def reset(self) -> None: ...
    def session(self) -> Session: ...
    @overload
    def plan(self, shapes: Mapping[str, Sequence[int]], /) -> Plan: ...
    @overload
    def plan(self, /, *shapes: Sequence[int]) -> Plan: ...

class Session:
    @overload
    def run(
        self, inputs: Mapping[str, ArrayLike], /, *, timeout: float | None = None
    ) -> _Outputs: ...
    @overload
    def run(self, /, *inputs: ArrayLike, timeout: float | None = None) -> _Outputs: ...
    def reset(self) -> None: ...
    def bind(self, inputs: _Arrays, outputs: _Arrays) -> Binding: ...
    def profile(
        self, sink: Callable[[Slice], object], /, *inputs: ArrayLike | Mapping[str, ArrayLike]
    ) -> _Outputs: ...

class Binding:
    def run(self, *, timeout: float | None = None) -> _Outputs: ...

class Arena:
    @property
    def bytes(self) -> int: ...

class _Run:
    def cancel(self) -> None: ...

class _Workers:
    def __init__(self, count: int, /) -> None: ...
    def submit(
        self,
        target: Model | Session,
        inputs: tuple[object, ...],
        priority: int,
        timeout: float | None,
        on_finish: Callable[..., None],
    ) -> _Run: ...

def _wait_for_callbacks() -> None: ...
def plan_arena(blocks: Sequence[_Block]) -> list[int]: ...
def validate_layout(blocks: Sequence[_Block], offsets: Sequence[int]) -> None: ...
def largest_live_set(blocks: Sequence[_Block]) -> int: ...
def load(
    source: str | PathLike[str] | bytes | bytearray | memoryview,
    *,
    threads: int | None = None,
    backends: Sequence[str] | None = None,
    optimize: bool = True,
    ties: dict[str, str] | dict[str, str | tuple[str, ArrayLike]] | None = None,
    signature: str | None = None,
    arena: Arena | None = None,
    planner: Callable[[list[_Block]], Sequence[int]] | None = None,
    path: str | PathLike[str] | None = None,
    precision: Literal["float32", "bfloat16", "float16"] = "float32",
    backend_options: Mapping[str, Mapping[str, str]] | None = None,
    hints: Mapping[str, str] | None = None,
    custom_operators: Sequence[CustomOperator] | None = None,
    observer: Callable[[NodeRun], object] | None = None,
    stop_at_nan: bool = False,
) -> Model: ...
def set_log_sink(
    sink: Callable[[str, str], object] | None, level: Literal["debug", "info", "warning"] = "info"
) -> None: ...
def convert(
    source: str | PathLike[str],
    target: str | PathLike[str],
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> None: ...
def backends() -> dict[str, str]: ...
