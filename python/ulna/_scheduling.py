"""Asynchronous runs."""

import atexit
import concurrent.futures
import os
from collections.abc import Callable, Generator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike, NDArray

from ulna import _core

_Outputs: TypeAlias = dict[str, NDArray[Any]]
_PRIORITIES = ("low", "normal", "high")


class RunTimes(NamedTuple):
    """Seconds on the clock of `time.monotonic`. A run that never started took no time."""

    submitted: float
    started: float
    finished: float


class Future(concurrent.futures.Future[_Outputs]):
    """A submitted run, which may be awaited. Its result is what `run` would return."""

    times: RunTimes | None = None
    """Set when the run ends, however it does."""

    _run: _core._Run

    def cancel(self) -> bool:
        """Ends a waiting run at once, and a running one after its current step.

        Returns whether the future is cancelled already.
        """
        self._run.cancel()
        return self.cancelled()

    def __await__(self) -> Generator[Any, None, _Outputs]:
        import asyncio  # It is slow to import, and whoever awaits has done so.

        return asyncio.wrap_future(self).__await__()

    def _finish(self, outputs: Callable[[], _Outputs] | None, *times: float) -> None:
        _unfinished.pop(self, None)
        self.times = RunTimes(*times)
        if outputs is None:
            super().cancel()
            self.set_running_or_notify_cancel()
            return
        try:
            result = outputs()
        except Exception as error:
            self.set_exception(error.with_traceback(None))
        else:
            self.set_result(result)


class Scheduler:
    """Runs any models on `workers` threads of its own; by default, one for each usable CPU."""

    def __init__(self, workers: int | None = None) -> None:
        self._workers = _core._Workers(workers or 0)

    def submit(
        self,
        target: _core.Model | _core.Session,
        /,
        *inputs: ArrayLike | Mapping[str, ArrayLike],
        priority: Literal["low", "normal", "high"] = "normal",
        timeout: float | None = None,
    ) -> Future:
        """Queues `target.run(*inputs)`, with a copy of the inputs. The timeout counts from now.

        Runs in one session, or of one model with state, go in the order of submission.
        """
        if priority not in _PRIORITIES:
            raise _core.Error(f"a priority is one of {_PRIORITIES}, but this is {priority!r}")
        if _exiting:
            raise _core.Error("no run can be submitted once Python has begun to exit")
        future = Future()
        _unfinished[future] = self
        try:
            level = _PRIORITIES.index(priority)
            future._run = self._workers.submit(target, inputs, level, timeout, future._finish)
        except BaseException:
            _unfinished.pop(future, None)
            raise
        if _exiting:  # It began meanwhile, and may have missed this run.
            future.cancel()
        return future


_exiting = False
# Each keeps its scheduler alive.
_unfinished: dict[Future, Scheduler] = {}
os.register_at_fork(after_in_child=_unfinished.clear)


@atexit.register
def _end_runs() -> None:
    global _exiting
    _exiting = True
    for future in _unfinished.copy():
        if hasattr(future, "_run"):  # Otherwise `submit` is under way, and cancels it.
            future.cancel()
    _core._wait_for_callbacks()
