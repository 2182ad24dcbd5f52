"""Other people's models against LiteRT."""

import copy
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from PIL import Image

import ulna

from .cases.case import dequantize, quantize
from .cases.reduction import softmax
from .runners import (
    assert_matches,
    assert_runs_as,
    invoke_litert,
    run_litert,
    run_ulna,
)
from .writer import Tensor, add_buffer, empty_model, pack, unpack

FLOAT_MODELS = [
    "models/basic_pitch_f32",
    "models/deeplab_v3_257_f32",
    "models/esrgan_distilled",
    "models/mediapipe_face_detect_f16",
    "models/mediapipe_face_detect_sparse_f16",
    "models/mediapipe_pose_landmark_f16",
    "models/mediapipe_selfie_seg_f16",
    "models/mlperf_anomaly_f32",
    "models/mlperf_resnet8_f32",
    "models/mlperf_vww_f32",
    "models/mobilenet_v1_025_224_f32",
    "models/text_movie_review_f32",
    "fixtures/conformer_block",
    "fixtures/hello_world_f32",
]
QUANTIZED_MODELS = [
    "models/arm_ds_cnn_s_int16x8",
    "models/arm_kws_lstm_unrolled_int8",
    "models/micro_speech_int8",
    "models/mlperf_anomaly_int8",
    "models/mlperf_kws_dynrange",
    "models/mlperf_kws_int8",
    "models/mlperf_resnet8_int8",
    "models/mlperf_vww_int8",
    "models/mobilenet_v2_224_int8",
    "models/mobilenet_v2_224_uint8",
    "models/movenet_lightning_int8",
    "models/ssd_mobilenet_v1_uint8",
    "models/yamnet",
    "fixtures/hello_world_int8",
    "fixtures/seanet_conv_int16x8",
    "fixtures/seanet_leaky_relu_int16",
]
# Their float sums or exponentials may round differently on each backend.
PARTLY_FLOAT_MODELS = [
    "models/mlperf_kws_dynrange",
    "models/ssd_mobilenet_v1_uint8",
    "models/yamnet",
]


def read(corpus, name):
    return (corpus / f"{name}.tflite").read_bytes()


def sample_inputs(corpus, contents):
    """A photograph where the shape is an image's, and noise elsewhere."""
    rng = np.random.default_rng(11)
    inputs = []
    for info in ulna.load(contents, backends=["reference"]).inputs:
        shape = info.default_shape
        unit = rng.random(shape)
        if len(shape) == 4 and shape[3] == 3:
            photo = Image.open(corpus / "inputs/grace_hopper.bmp").resize((shape[2], shape[1]))
            unit = np.asarray(photo)[None] / 256
        if info.dtype.kind in "iu" and info.dtype.itemsize <= 2:
            values = np.floor(unit * 2 ** (8 * info.dtype.itemsize)) + np.iinfo(info.dtype).min
        else:
            values = {"f": 2 * unit - 1, "b": unit < 0.2, "i": 100 * unit}[info.dtype.kind]
        inputs.append(values.astype(info.dtype))
    return inputs


def relative_errors(outputs, expected):
    """For each output, the norm of the error over the norm of the expected values' spread."""
    assert [(a.dtype, a.shape) for a in outputs] == [(a.dtype, a.shape) for a in expected]
    errors = []
    for got, want in zip(outputs, expected, strict=True):
        step = want.dtype.kind in "iu"
        want = want.astype(np.float64)
        spread = np.linalg.norm(want - want.mean() if want.size > 1 else want)
        errors.append(np.linalg.norm(np.maximum(np.abs(got - want) - step, 0)) / spread)
    return np.array(errors)


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_float_model(corpus, name):
    contents = read(corpus, name)
    inputs = sample_inputs(corpus, contents)
    needs_xnnpack = b"Convolution2DTransposeBias" in contents
    resolver = OpResolverType.AUTO if needs_xnnpack else OpResolverType.BUILTIN_REF
    expected = run_litert(contents, inputs, resolver)
    assert relative_errors(run_ulna(contents, inputs), expected).max() < 1e-3


@pytest.mark.parametrize("name", QUANTIZED_MODELS)
def test_quantized_model(corpus, name):
    """Rounding differences grow through a network, so LiteRT's own two answers set the limit."""
    contents = read(corpus, name)
    inputs = sample_inputs(corpus, contents)
    expected = run_litert(contents, inputs)
    own_gap = relative_errors(run_litert(contents, inputs, OpResolverType.AUTO), expected)
    limits = np.maximum(2.5 * own_gap, 0.1)
    if limits.min() >= 1:
        pytest.skip("LiteRT's own kernels differ too much on this model to judge it as a whole")
    assert (relative_errors(run_ulna(contents, inputs), expected) <= limits).all()


@pytest.mark.parametrize("name", [n for n in QUANTIZED_MODELS if n not in PARTLY_FLOAT_MODELS])
def test_backends_give_the_same_bits(corpus, name):
    contents = read(corpus, name)
    inputs = sample_inputs(corpus, contents)
    np.testing.assert_equal(run_ulna(contents, inputs), run_ulna(contents, inputs, ["reference"]))


def cut_out(model, operator, value_of, known):
    """A model of one operator, and its inputs. The tensors in `known` become constants."""
    part = empty_model()
    graph = part.subgraphs[0]
    places, inputs = {-1: -1}, []
    for index in (*operator.inputs, *operator.outputs):
        if index in places:
            continue
        places[index] = len(graph.tensors)
        tensor = copy.copy(model.subgraphs[0].tensors[index])
        graph.tensors.append(tensor)
        value = value_of(index)
        tensor.shape, tensor.shapeSignature, tensor.buffer = value.shape, None, 0
        if index in operator.outputs:
            graph.outputs.append(places[index])
        elif index in known:
            tensor.buffer = add_buffer(part, value.tobytes())
        else:
            graph.inputs.append(places[index])
            inputs.append(value)
    operator = copy.copy(operator)
    operator.inputs = [places[index] for index in operator.inputs]
    operator.outputs = graph.outputs
    intermediates = [] if operator.intermediates is None else operator.intermediates
    operator.intermediates = [len(graph.tensors) + i for i in range(len(intermediates))]
    graph.tensors += [copy.copy(model.subgraphs[0].tensors[index]) for index in intermediates]
    for index in operator.intermediates:
        graph.tensors[index].buffer = 0
    part.operatorCodes, graph.operators = [model.operatorCodes[operator.opcodeIndex]], [operator]
    operator.opcodeIndex = 0
    return part, inputs


def exact_softmax(part, x):
    graph = part.subgraphs[0]
    before, after = (tensor.quantization.scale[0] for tensor in graph.tensors)
    function = softmax(graph.operators[0].builtinOptions.beta)
    return quantize(function(dequantize(Tensor(x, before))), x.dtype, after)


@pytest.mark.parametrize("name", QUANTIZED_MODELS)
def test_each_operator_on_litert_inputs(corpus, name):
    contents = read(corpus, name)
    model = unpack(contents)
    graph = model.subgraphs[0]
    litert = invoke_litert(
        contents, sample_inputs(corpus, contents), experimental_preserve_all_tensors=True
    )
    known = {-1} | {
        i for i, t in enumerate(graph.tensors) if model.buffers[t.buffer].data is not None
    }
    for position, operator in enumerate(graph.operators):
        part, inputs = cut_out(model, operator, litert.get_tensor, known)
        code = max(part.operatorCodes[0].builtinCode, part.operatorCodes[0].deprecatedBuiltinCode)
        expected = [litert.get_tensor(index) for index in operator.outputs]
        if code == schema.BuiltinOperator.SOFTMAX and expected[0].dtype == np.int16:
            expected = [exact_softmax(part, *inputs)]
        try:
            assert_runs_as(pack(part), inputs, expected, steps=int(expected[0].itemsize <= 2))
        except AssertionError as error:
            raise AssertionError(f"operator {position} differs") from error
        if code == schema.BuiltinOperator.SHAPE or known.issuperset(operator.inputs):
            known.update(operator.outputs)


def test_transposed_convolution_whose_shape_is_an_input(corpus):
    contents = read(corpus, "fixtures/seanet_transpose_conv_int16x8")
    shape = np.int32([1, 3, 12, 64])
    x = np.random.default_rng(2).integers(-9000, 9000, (1, 1, 5, 64), np.int16)
    assert_runs_as(contents, [shape, x], run_litert(contents, [shape, x]), steps=1)


def test_arms_keyword_model_gives_its_published_output(corpus):
    x = np.load(corpus / "inputs/arm_ds_cnn_s_int16x8_input.npy")
    expected = np.load(corpus / "inputs/arm_ds_cnn_s_int16x8_expected.npy")
    outputs = run_ulna(read(corpus, "models/arm_ds_cnn_s_int16x8"), [x])
    # It comes from LiteRT's int16 softmax, which is up to 24 steps from exact.
    assert_matches(outputs, [expected], steps=24)


@pytest.mark.parametrize(("picture", "label"), [("person", 1), ("no_person", 0)])
def test_person_detector_from_an_old_converter(corpus, picture, label):
    # The files hold int8 values.
    pixels = np.asarray(Image.open(corpus / f"inputs/{picture}.bmp")).view(np.int8)
    (scores,) = run_ulna(read(corpus, "fixtures/person_detect_int8"), [pixels[None, :, :, None]])
    assert scores.argmax() == label


def test_a_model_compiled_by_vela_is_refused(corpus):
    with pytest.raises(ulna.Error, match=r"Ethos-U NPU.*file that was given to Vela"):
        ulna.load(corpus / "fixtures/person_detect_vela.tflite")


def test_metadata(corpus):
    path = corpus / "models/mobilenet_v2_224_uint8.tflite"
    classifier = ulna.load(path)
    image, scores = classifier.inputs[0].metadata, classifier.outputs[0].metadata
    assert (image.mean, image.stddev, scores.labels_by_value) == ((127.5,), (127.5,), False)
    assert "cheeseburger" in zipfile.Path(path, scores.labels_file).read_text()

    boxes, classes, *_ = ulna.load(corpus / "models/ssd_mobilenet_v1_uint8.tflite").outputs
    assert (boxes.metadata.labels_file, classes.metadata.labels_by_value) == (None, True)
    assert ulna.load(corpus / "models/yamnet.tflite").inputs[0].metadata.sample_rate == 16000
