from ai_edge_litert.schema_py_generated import ActivationFunctionType as Fused
from ai_edge_litert.schema_py_generated import Padding

from ..writer import make
from .case import FLOAT, QUANTIZED, SIGNED, Bias, Case, Real, Weights, ints

STATIC = FLOAT + QUANTIZED
ALL = (*STATIC, "dynamic")


def window(table, padding, strides, dilations=None, fused=Fused.NONE):
    fields = {"padding": padding, "fusedActivationFunction": fused}
    axes = "DHW"[-len(strides) :]
    fields |= {f"stride{axis}": stride for axis, stride in zip(axes, strides, strict=True)}
    if dilations:
        fields |= {f"dilation{a}Factor": d for a, d in zip(axes, dilations, strict=True)}
    return make(table, **fields)


def convolutions():
    x = Real((2, 9, 8, 6))
    for kernel, *geometry in [
        ((3, 3), Padding.SAME, (1, 1), (1, 1), Fused.RELU6),
        ((2, 4), Padding.SAME, (2, 3), (1, 1), Fused.NONE),
        ((3, 2), Padding.VALID, (2, 1), (1, 3), Fused.RELU_N1_TO_1),
        ((3, 3), Padding.SAME, (1, 1), (5, 2), Fused.RELU),
        ((1, 1), Padding.VALID, (1, 1), (1, 1), Fused.NONE),
    ]:
        options = window("Conv2DOptions", *geometry)
        yield Case("CONV_2D", ALL, [x, Weights((7, *kernel, 6), 0), Bias(7)], options)
        for channels in (6, 18):
            options = window("DepthwiseConv2DOptions", *geometry)
            options.depthMultiplier = channels // 6
            weights = Weights((1, *kernel, channels), 3)
            yield Case("DEPTHWISE_CONV_2D", ALL, [x, weights, Bias(channels)], options)

    options = window("Conv2DOptions", Padding.SAME, (2, 1))
    yield Case("CONV_2D", ("int8", "dynamic"), [x, Weights((5, 3, 3, 6)), Bias(5)], options)
    yield Case("CONV_2D", ALL, [x, Weights((9, 3, 2, 2), 0), Bias(9)], options)
    yield Case("CONV_2D", ("int16",), [x, Weights((5, 3, 3, 6), 0), Bias(5, "int32")], options)
    yield Case("CONV_2D", FLOAT, [x, Real((5, 3, 3, 6)), Real((5,))], options)

    volume = Real((2, 5, 6, 7, 3))
    for padding, bias in ((Padding.SAME, Bias(4)), (Padding.VALID, None)):
        options = window("Conv3DOptions", padding, (2, 1, 3), (1, 2, 1), Fused.RELU)
        inputs = [volume, Weights((2, 3, 4, 3, 4))]
        yield Case("CONV_3D", FLOAT, [*inputs, bias] if bias else inputs, options)


def transposed_convolutions():
    x = Real((2, 4, 5, 3))
    for size, kernel, padding, strides, fused in [
        ((8, 10), (3, 3), Padding.SAME, (2, 2), Fused.NONE),
        ((7, 13), (4, 2), Padding.SAME, (2, 3), Fused.RELU),
        ((9, 7), (3, 3), Padding.VALID, (2, 1), Fused.NONE),
        ((13, 11), (2, 2), Padding.VALID, (3, 2), Fused.RELU6),
    ]:
        inputs = [ints([2, *size, 5]), Weights((5, *kernel, 3), 0), x, Bias(5)]
        options = window("TransposeConvOptions", padding, strides, fused=fused)
        yield Case("TRANSPOSE_CONV", STATIC, inputs, options)
    yield Case("TRANSPOSE_CONV", STATIC, inputs[:3], options)

    for size, padding in (((6, 4, 14), Padding.SAME), ((6, 8, 16), Padding.VALID)):
        inputs = [ints([1, *size, 4]), Weights((2, 3, 4, 4, 3)), Real((1, 3, 4, 5, 3)), Bias(4)]
        options = window("Conv3DOptions", padding, (2, 1, 3), (1, 2, 1))
        yield Case("CONV_3D_TRANSPOSE", FLOAT, inputs, options)


def products():
    def dense(kinds, inputs, **fields):
        return Case("FULLY_CONNECTED", kinds, inputs, make("FullyConnectedOptions", **fields))

    x, weights = Real((2, 3, 19)), Weights((11, 19))
    by_channel = Weights((11, 19), 0)
    yield dense(ALL, [x, weights, Bias(11)], fusedActivationFunction=Fused.RELU)
    yield dense(ALL, [x, weights, None], keepNumDims=True)
    yield dense(ALL, [x, Weights((5, 57)), Bias(5)])
    yield dense((*SIGNED, "dynamic"), [x, by_channel, Bias(11)])
    yield dense(("dynamic",), [x, weights, Bias(11)], asymmetricQuantizeInputs=True)
    yield dense(("dynamic",), [x, by_channel, None], asymmetricQuantizeInputs=True)
    yield dense((*FLOAT, "int8"), [x, Real((4, 19), -1, 1), None])

    for adj_x in (False, True):
        for adj_y in (False, True):
            a = Real((2, 1, 7, 5) if adj_x else (2, 1, 5, 7))
            b = (3, 4, 7) if adj_y else (3, 7, 4)
            options = make("BatchMatMulOptions", adjX=adj_x, adjY=adj_y)
            yield Case("BATCH_MATMUL", FLOAT + SIGNED, [a, Real(b, -1, 2)], options)
            options = make(
                "BatchMatMulOptions", adjX=adj_x, adjY=adj_y, asymmetricQuantizeInputs=not adj_x
            )
            yield Case("BATCH_MATMUL", ("dynamic",), [a, Weights(b[1:])], options)


def cases():
    return [*convolutions(), *transposed_convolutions(), *products()]
