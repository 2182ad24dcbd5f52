import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from ..writer import constant, make
from .case import BOOL, FLOAT, INTEGERS, NUMBERS, Case, Real, fed, ints, moving

X = Real((2, 1, 5, 1, 3))
ANY = (*NUMBERS, "bool", "complex64")


def cases():
    yield moving("RESHAPE", ANY, [X, ints([3, -1, 2])])
    yield moving("RESHAPE", FLOAT, [X], make("ReshapeOptions", newShape=[-1, 15]))
    yield moving("RESHAPE", FLOAT, [X, ints([30])], make("ReshapeOptions", newShape=[15, 2]))
    yield moving("RESHAPE", FLOAT, [Real((1, 1))], make("ReshapeOptions", newShape=[0]))
    yield moving("RESHAPE", FLOAT, [Real((1, 1)), ints([])])
    for axis in (0, 2, -1):
        yield moving("EXPAND_DIMS", ANY, [X, ints(axis)])
    for axes in ([], [1], [-2, 1]):
        yield moving("SQUEEZE", ANY, [X], make("SqueezeOptions", squeezeDims=axes))

    for dtype in INTEGERS:
        options = make("ShapeOptions", outType=getattr(TensorType, dtype.upper()))
        yield moving("SHAPE", ANY, [X], options, outputs=[dtype])
        yield moving("BROADCAST_TO", ANY, [X, ints([2, 2, 4, 5, 2, 3], dtype)])
        yield Case("BROADCAST_ARGS", (dtype,), [ints([2, 1, 3], dtype), ints([4, 1], dtype)])
        yield moving("FILL", NUMBERS + BOOL, [ints([2, 3], dtype), Real(())])
    yield moving("RANK", ANY, [X], outputs=["int32"])
    yield Case("ZEROS_LIKE", FLOAT + INTEGERS, [X])

    for kinds, bounds in [
        (INTEGERS, (2, 11, 3)),
        (INTEGERS, (5, -4, -2)),
        (FLOAT, (0, 0.3, 0.1)),
        (FLOAT, (2.5, -1, -0.4)),
    ]:
        for kind in kinds:
            yield Case("RANGE", (kind,), [constant(bound, kind) for bound in bounds])

    words = fed(np.arange(8).reshape(2, 4) * 4099, np.int16)
    for to in ("uint16", "uint8", "int64"):
        yield Case("BITCAST", ("int16",), [words], outputs=[to], rounds=False)
