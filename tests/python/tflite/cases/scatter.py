from ai_edge_litert.schema_py_generated import CombinerType

from ..writer import make
from .case import BOOL, BYTES, FLOAT, INTEGERS, Case, Real, fed, ints, moving

PLAIN = (*FLOAT, "int32")


def cases():
    for part, start in [
        ((2, 2, 5), fed([1, 1, 0])),
        ((2, 3, 2), fed([-4, 9, 2], "int64")),
        ((1, 4, 5), ints([2, 1, 1])),
        ((3, 4, 5), fed([1, 0, 0])),
    ]:
        inputs = [Real((3, 4, 5)), Real(part), start]
        yield moving("DYNAMIC_UPDATE_SLICE", (*FLOAT, "int8", *INTEGERS, *BOOL), inputs)

    for places, shape, values in [
        (fed(3), ints([5]), ()),
        (fed([1, 3, 4]), ints([6]), (3,)),
        (fed([[0, 1, 0], [2, 0, 3]], "int64"), ints([3, 2, 4], "int64"), (2,)),
        (fed([[0, 1], [2, 0]]), fed([3, 2]), ()),
    ]:
        inputs = [places, shape, Real(values), Real(())]
        yield moving("SPARSE_TO_DENSE", FLOAT + BYTES + INTEGERS, inputs)

    data = Real((5, 2, 3))
    for given in (ints, fed):
        yield Case("SEGMENT_SUM", PLAIN, [data, given([0, 0, 1, 2, 2])])
    for name in ("MAX", "MIN", "PROD", "SUM"):
        for ids in ([2, 0, -1, 2, 1], [[0, 1], [2, -3], [1, 1], [0, 2], [2, 2]]):
            yield Case(f"UNSORTED_SEGMENT_{name}", PLAIN, [data, fed(ids), ints([3])])
        yield Case(f"UNSORTED_SEGMENT_{name}", PLAIN, [Real((2,)), fed([-1, 1]), ints([3])])

    for combiner in (CombinerType.SUM, CombinerType.MEAN, CombinerType.SQRTN):
        options = make("EmbeddingLookupSparseOptions", combiner=combiner)
        for places, shape in [
            ([[0, 0], [0, 1], [2, 0], [2, 3]], [4, 4]),
            ([[0, 1, 0], [1, 0, 0], [1, 0, 1], [1, 2, 0]], [2, 3, 2]),
        ]:
            inputs = [fed([1, 3, 0, 1]), fed(places), ints(shape), Real((4,), 0.5, 2), data]
            yield Case("EMBEDDING_LOOKUP_SPARSE", FLOAT, inputs, options)
