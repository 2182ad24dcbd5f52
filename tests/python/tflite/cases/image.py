from dataclasses import replace

from ai_edge_litert.schema_py_generated import ActivationFunctionType as Fused
from ai_edge_litert.schema_py_generated import Padding

from ..writer import make
from .case import FLOAT, QUANTIZED, Case, Real, ints, moving
from .linear import window

KINDS = FLOAT + QUANTIZED


def cases():
    x = Real((2, 9, 8, 5))
    for kernel, padding, strides, fused in [
        ((3, 3), Padding.SAME, (2, 2), Fused.NONE),
        ((2, 4), Padding.SAME, (1, 3), Fused.RELU_N1_TO_1),
        ((4, 3), Padding.VALID, (3, 2), Fused.RELU),
        ((9, 8), Padding.VALID, (1, 1), Fused.NONE),
        ((12, 1), Padding.SAME, (5, 1), Fused.NONE),
    ]:
        options = window("Pool2DOptions", padding, strides, fused=fused)
        options.filterHeight, options.filterWidth = kernel
        yield Case("AVERAGE_POOL_2D", KINDS, [x], options, shared_scale=True)
        yield moving("MAX_POOL_2D", KINDS, [x], options)
        yield Case("L2_POOL_2D", FLOAT, [x], options)

    x = Real((2, 5, 20, 3))
    for size in ([11, 6], [10, 40], [1, 1]):
        for corners, centres in ((False, False), (True, False), (False, True)):
            fields = {"alignCorners": corners, "halfPixelCenters": centres}
            options = make("ResizeBilinearOptions", **fields)
            bilinear = Case("RESIZE_BILINEAR", KINDS, [x, ints(size)], options, shared_scale=True)
            yield replace(bilinear, exact=bilinear.in_float32)
            options = make("ResizeNearestNeighborOptions", **fields)
            yield moving(
                "RESIZE_NEAREST_NEIGHBOR",
                (*KINDS, "float16", "int32", "bool"),
                [x, ints(size)],
                options,
            )
