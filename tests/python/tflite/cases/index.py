import numpy as np

from ..writer import make
from .case import (
    BOOL,
    BYTES,
    FLOAT,
    INTEGERS,
    NUMBERS,
    QUANTIZED,
    Case,
    Real,
    Weights,
    fed,
    ints,
    moving,
)

X = Real((2, 4, 6, 5))
COMMON = FLOAT + QUANTIZED + INTEGERS


def cases():
    picks = [[3, 0, 3], [1, 2, 0]]
    for dtype, axis, batch in (("int32", 1, 0), ("int64", -1, 1), ("int16", 2, -1)):
        options = make("GatherOptions", axis=axis, batchDims=batch)
        yield moving("GATHER", NUMBERS + BOOL, [X, fed(picks, dtype)], options)
        yield moving("GATHER_ND", NUMBERS + BOOL, [X, fed([[[1, 3]], [[0, 2]]], dtype)])
    yield moving("GATHER", FLOAT, [X, ints(1)], make("GatherOptions"))
    yield moving("GATHER_ND", FLOAT, [X, fed([1, 3, 5, 4])])

    ids = fed([4, 0, 4, 8])
    yield Case("EMBEDDING_LOOKUP", (*FLOAT, "float16", "dynamic"), [ids, Weights((9, 3, 5))])
    yield Case("EMBEDDING_LOOKUP", ("dynamic",), [ids, Weights((9, 7), 0)])
    yield moving("EMBEDDING_LOOKUP", BYTES, [ids, Real((9, 7), constant=True)])

    places = fed([[2, 1], [0, 0], [2, 1], [1, 3]])
    kinds = FLOAT + BYTES + INTEGERS + BOOL
    yield moving("SCATTER_ND", kinds, [places, Real((4, 5)), ints([3, 4, 5])])

    for dtype, axis in (("int32", -1), ("int64", 0), ("int32", 1)):
        inputs = [fed([[0, 3, -1], [2, 9, 1]], dtype), ints(4), Real((), 1, 2), Real((), -2, -1)]
        yield moving("ONE_HOT", kinds, inputs, make("OneHotOptions", axis=axis))

    for k, dtype in ((1, "int32"), (4, "int32"), (5, "int16")):
        yield moving("TOPK_V2", COMMON, [X, ints(k)], outputs=[None, dtype])

    for dtype, time, batch, lengths in (("int32", 2, 0, [6, 3]), ("int64", 1, 3, [4, 1, 2, 3, 4])):
        options = make("ReverseSequenceOptions", seqDim=time, batchDim=batch)
        inputs = [X, fed(lengths, dtype)]
        yield moving("REVERSE_SEQUENCE", (*FLOAT, "uint8", "int16", *INTEGERS), inputs, options)

    yield moving("MATRIX_DIAG", COMMON, [Real((2, 3, 4))])
    for matrix in ((3, 3), (3, 5), (5, 3)):
        yield moving("MATRIX_SET_DIAG", COMMON, [Real((2, *matrix)), Real((2, 3))])

    for boundaries in ([0], [-1, 0, 2], [-4, -1, 0, 0, 0.5, 2, 3, 8]):
        options = make("BucketizeOptions", boundaries=boundaries)
        yield Case("BUCKETIZE", (*FLOAT, "float64", *INTEGERS), [X], options, ["int32"])
        edges = fed([np.nan, np.inf, -np.inf, *boundaries], np.float32)
        yield Case("BUCKETIZE", FLOAT, [edges], options, ["int32"])
