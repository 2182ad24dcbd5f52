from ai_edge_litert.schema_py_generated import MirrorPadMode

from ..writer import make
from .case import BOOL, BYTES, FLOAT, FLOATS, INTEGERS, NUMBERS, QUANTIZED, Case, Real, ints, moving

X = Real((2, 4, 6, 5))
ANY = NUMBERS + BOOL
COMMON = FLOAT + QUANTIZED + INTEGERS


def joins():
    parts = [Real((2, 3, 5), -1, 1), Real((2, 1, 5), constant=True), Real((2, 4, 5), 0, 3)]
    options = make("ConcatenationOptions", axis=-2)
    yield moving("CONCATENATION", ANY, parts, options)
    yield Case("CONCATENATION", ("uint8",), parts, options)
    yield moving("CONCATENATION", FLOAT, [X, Real((2, 4, 0, 5))], options)
    for axis in (0, 2, -1):
        yield moving("PACK", COMMON, [X] * 3, make("PackOptions", valuesCount=3, axis=axis))
        count = X.shape[axis]
        options = make("UnpackOptions", num=count, axis=axis)
        yield moving(
            "UNPACK", (*FLOATS, *QUANTIZED, "int32", "bool"), [X], options, outputs=[None] * count
        )
    yield moving("PACK", FLOAT, [Real(())] * 2, make("PackOptions", valuesCount=2))
    three = [None] * 3
    options = make("SplitOptions", numSplits=3)
    yield moving("SPLIT", COMMON, [ints(-2), X], options, outputs=three)
    options = make("SplitVOptions", numSplits=3)
    for lengths in ([1, 3, 1], [2, -1, 0]):
        yield moving("SPLIT_V", COMMON, [X, ints(lengths), ints(3)], options, outputs=three)


def slices():
    for dtype in INTEGERS:
        yield moving("SLICE", ANY, [X, ints([1, 0, 2, 1], dtype), ints([1, -1, 3, -1], dtype)])

    def strided(kinds, begin, end, step, **fields):
        inputs = [X, ints(begin), ints(end), ints(step)]
        return moving("STRIDED_SLICE", kinds, inputs, make("StridedSliceOptions", **fields))

    yield strided(ANY, [0, 1, -1, -9], [2, 99, 0, 4], [1, 2, -2, 3])
    yield strided(FLOAT, [1, 9, 2], [0, -9, 3], [1, -1, -1], beginMask=0b001, endMask=0b101)
    yield strided(FLOAT, [-1, 1, 2], [0, 3, 0], [1, 1, 1], shrinkAxisMask=0b101)
    yield strided(FLOAT, [1, 1, 2, 3], [2, 2, 3, 4], [1] * 4, shrinkAxisMask=0b1111)
    yield strided(FLOAT, [1, 0, 1], [2, 0, 4], [1, 1, 2], ellipsisMask=0b010)
    yield strided(FLOAT, [0, 1, 0], [0, 2, 0], [1, 1, 1], newAxisMask=0b101)
    yield strided(
        FLOAT, [0, 2, 0], [0, 3, 0], [1] * 3, ellipsisMask=1, shrinkAxisMask=2, newAxisMask=4
    )
    yield strided(FLOAT, [0, 1, -4, 3], [1, 2, 3, 2], [1] * 4, offset=True)
    yield strided(FLOAT, [0, 3], [2, 1], [1, 1])


def pads():
    margins = [[0, 1], [2, 0], [3, 1], [1, 4]]
    for dtype in INTEGERS:
        yield moving("PAD", ANY, [X, ints(margins, dtype)])
        for mode in (MirrorPadMode.REFLECT, MirrorPadMode.SYMMETRIC):
            options = make("MirrorPadOptions", mode=mode)
            yield moving("MIRROR_PAD", ANY, [X, ints(margins, dtype)], options)
    yield moving("PADV2", ANY, [X, ints(margins), Real(())])
    yield moving("PADV2", FLOAT, [Real((3,)), ints([[1, 2]]), Real((1,), constant=True)])


def shuffles():
    yield moving("TRANSPOSE", ANY, [X, ints([2, 0, -1, 1])])
    yield moving("TRANSPOSE", FLOAT, [Real((2, 3, 1, 4, 2, 3)), ints([5, 0, 3, 2, 1, 4])])
    for axes in ([-1], [1, 2]):
        yield moving("REVERSE_V2", ANY, [X, ints(axes)])
    for dtype in INTEGERS:
        yield moving("TILE", ANY, [X, ints([2, 1, 3, 2], dtype)])
    yield moving("TILE", FLOAT, [Real((2, 1, 2, 3, 2)), ints([2] * 5)])

    kinds = FLOAT + BYTES + INTEGERS
    yield moving("SPACE_TO_DEPTH", kinds, [X], make("SpaceToDepthOptions", blockSize=2))
    options = make("DepthToSpaceOptions", blockSize=3)
    yield moving("DEPTH_TO_SPACE", kinds, [Real((2, 3, 2, 18))], options)
    yield moving("SPACE_TO_BATCH_ND", ANY, [X, ints([3, 2]), ints([[2, 0], [1, 3]])])
    yield moving("SPACE_TO_BATCH_ND", FLOAT, [Real((2, 7, 3)), ints([4]), ints([[1, 0]])])
    batches = Real((12, 2, 3, 5))
    yield moving("BATCH_TO_SPACE_ND", ANY, [batches, ints([3, 2]), ints([[2, 0], [1, 3]])])
    yield moving("BATCH_TO_SPACE_ND", FLOAT, [Real((8, 2, 3)), ints([4]), ints([[1, 2]])])


def cases():
    return [*joins(), *slices(), *pads(), *shuffles()]
