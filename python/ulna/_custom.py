"""Operators that are written in Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulna._records import Quantization, TensorType


@dataclass(frozen=True)
class CustomOperator:
    """Gives meaning to a TFLite custom code, or to an ONNX operator of some domain.

    Both functions take the inputs in order, with None for one that is omitted, and the attributes
    by keyword. They return one output, or a tuple of them.
    """

    name: str
    evaluate: Callable[..., Any]
    """Takes and returns arrays. The same inputs must give the same outputs."""
    infer: Callable[..., TensorType | tuple[TensorType, ...]] | None = None
    """Takes and returns TensorTypes. The default is to see what `evaluate` makes of zeros."""
    domain: str = ""


@dataclass(frozen=True)
class Call:
    """One use of an operator in a model, as the extension module calls it.

    The garbage collector cannot see its owner, so it must not hold the operator.
    """

    present: Sequence[bool]
    attributes: dict[str, Any]

    def evaluate(
        self, operator: CustomOperator, arrays: Sequence[NDArray[Any]]
    ) -> list[NDArray[Any]]:
        return [np.asarray(result) for result in self._apply(operator.evaluate, arrays)]

    def infer(
        self, operator: CustomOperator, types: Sequence[TensorType]
    ) -> list[tuple[list[int], str, Quantization | None]]:
        if operator.infer:
            results = self._apply(operator.infer, types)
        else:
            with np.errstate(all="ignore"):
                zeros = [np.zeros(given.shape, given.dtype) for given in types]
                arrays = self.evaluate(operator, zeros)
            results = tuple(TensorType(array.shape, array.dtype, None) for array in arrays)
        return [
            ([int(n) for n in result.shape], np.dtype(result.dtype).name, result.quantization)
            for result in results
        ]

    def _apply(self, function: Callable[..., Any], inputs: Sequence[object]) -> tuple[Any, ...]:
        remaining = iter(inputs)
        arguments = [next(remaining) if present else None for present in self.present]
        results = function(*arguments, **self.attributes)
        return results if isinstance(results, tuple) else (results,)
