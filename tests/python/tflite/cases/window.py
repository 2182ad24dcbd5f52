from ai_edge_litert.schema_py_generated import ReduceWindowFunction

from ..writer import make
from .case import BOOL, FLOAT, INTEGERS, QUANTIZED, Case, Real, ints, moving

X = Real((4, 7, 6))
ONE = Real((), -1, 2)
PLAIN = (*FLOAT, "int32")


def cases():
    for steps in ([2, 1, 3], [1, 1, 1]):
        yield moving("DILATE", FLOAT + QUANTIZED + INTEGERS, [X, ints(steps), ONE])

    for low, high, interior in [
        ([1, 0, 2], [0, 3, 1], [0, 0, 0]),
        ([-1, 2, -3], [2, -2, -1], [1, 0, 2]),
    ]:
        options = make(
            "StablehloPadOptions",
            edgePaddingLow=low,
            edgePaddingHigh=high,
            interiorPadding=interior,
        )
        yield Case("STABLEHLO_PAD", PLAIN, [X, ONE], options)

    geometry = ([1, 3, 2], [2, 2, 1], [1, 1, 3])
    for function, body, kinds in [
        ("ADD", "STABLEHLO_ADD", PLAIN),
        ("MUL", "MUL", FLOAT),
        ("MINIMUM", "MINIMUM", PLAIN),
        ("MAXIMUM", "STABLEHLO_MAXIMUM", PLAIN),
        ("ALL", "LOGICAL_AND", BOOL),
        ("ANY", "LOGICAL_OR", BOOL),
    ]:
        # Each starting value leaves the result to the data.
        first = {"ALL": Real((), 1, 2), "ANY": Real((), -2, -1)}.get(function, ONE)
        options = make(
            "ReduceWindowOptions", reduceFunction=getattr(ReduceWindowFunction, function)
        )
        yield Case(
            "REDUCE_WINDOW", kinds, [X, first, *(ints(v, "int64") for v in geometry)], options
        )
        options = make(
            "StablehloReduceWindowOptions",
            windowDimensions=geometry[0],
            windowStrides=geometry[1],
            windowDilations=geometry[2],
            baseDilations=[1, 2, 1],
            padding=[0, 1, -1, 2, 1, -1],
            bodySubgraphIndex=1,
        )
        yield Case("STABLEHLO_REDUCE_WINDOW", kinds, [X, first], options, callees=(body,))
