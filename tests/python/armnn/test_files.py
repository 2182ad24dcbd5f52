"""Loading .armnn files, and converting other models to them."""

import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import ulna
from tflite.cases import CASES
from tflite.runners import assert_matches, run_litert, run_ulna
from tflite.writer import Tensor, feeds, noise, one_operator, pack


def inputs_for(model):
    rng = np.random.default_rng(3)
    return [noise(rng, i.default_shape, np.dtype(i.dtype)) for i in model.inputs]


@pytest.mark.parametrize("name", ["mlperf_kws_int8", "mlperf_resnet8_f32"])
def test_files_from_arm_nn(name, corpus, tmp_path):
    """They have no identifier, and keep their weights inside the layers."""
    old = corpus / f"fixtures/{name}_armnn2008.armnn"
    inputs = inputs_for(ulna.load(old))
    expected = run_litert((corpus / f"models/{name}.tflite").read_bytes(), inputs)
    ulna.convert(old, tmp_path / "new.armnn")
    assert (tmp_path / "new.armnn").read_bytes()[4:8] == b"ARMN" != old.read_bytes()[4:8]
    for source in (old, old.read_bytes(), tmp_path / "new.armnn"):
        assert_matches(run_ulna(source, inputs), expected, steps=1)


@pytest.mark.parametrize(
    "name",
    [
        "arm_ds_cnn_s_int16x8.tflite",
        "deeplab_v3_257_f32.tflite",
        "mediapipe_face_detect_f16.tflite",
        "mediapipe_selfie_seg_f16.tflite",
        "micro_kws_qdq.onnx",
        "mnist.onnx",
        "mobilenet_v2_224_int8.tflite",
        "mobilenet_v2_224_uint8.tflite",
        "movenet_lightning_int8.tflite",
        "yunet_n_320.onnx",
    ],
)
def test_converted_models_give_the_same(name, corpus, tmp_path):
    original = ulna.load(corpus / "models" / name, threads=1)
    ulna.convert(corpus / "models" / name, tmp_path / "net.armnn")
    converted = ulna.load(tmp_path / "net.armnn", threads=1)
    inputs = inputs_for(original)
    expected, outputs = original.run(*inputs), converted.run(*inputs)
    assert list(outputs) == list(expected)
    assert_matches(list(outputs.values()), list(expected.values()))


def test_each_operator_converts_or_is_named(tmp_path):
    source, target = tmp_path / "net.tflite", tmp_path / "net.armnn"
    converted = set()
    for case in CASES:
        for kind in {"float32", "int8", "int32"} & set(case.kinds):
            contents, inputs, _ = case.make(kind)
            source.write_bytes(contents)
            try:
                ulna.convert(source, target)
            except ulna.Error as error:
                assert case.operator in str(error) or "Arm NN" in str(error), case.operator
                continue
            converted.add(case.operator)
            fed = feeds(inputs)
            assert_matches(run_ulna(target, fed), run_ulna(contents, fed), steps=0)
    # What Arm NN's own TFLite parser takes, where a case here has at most five axes.
    expected = """
    ABS ADD ARG_MAX ARG_MIN AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND CAST CEIL CONCATENATION
    CONV_2D CONV_3D DEPTH_TO_SPACE DEPTHWISE_CONV_2D DEQUANTIZE DIV ELU EQUAL EXP FLOOR_DIV
    FULLY_CONNECTED GATHER GATHER_ND GELU GREATER GREATER_EQUAL HARD_SWISH L2_NORMALIZATION
    LEAKY_RELU LESS LESS_EQUAL LOCAL_RESPONSE_NORMALIZATION LOG LOG_SOFTMAX LOGISTIC MAX_POOL_2D
    MAXIMUM MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PADV2 POW PRELU QUANTIZE REDUCE_MAX
    REDUCE_MIN REDUCE_PROD RELU RELU6 RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2
    RSQRT SCATTER_ND SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT
    SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM TANH TILE TRANSPOSE TRANSPOSE_CONV
    UNPACK
    """
    assert set(expected.split()) - converted == set()


@pytest.fixture
def convert(build, tmp_path):
    def run(operator, target, *flags):
        x = Tensor(np.zeros((1, 3), np.float32))
        model = one_operator(operator, [x], [x])
        model.subgraphs[0].tensors[0].shapeSignature = [-1, 3]
        (tmp_path / "net.tflite").write_bytes(pack(model))
        words = [build / "bin/ulna", "convert", "net.tflite", target, *flags]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_the_command_takes_shapes(convert, tmp_path):
    assert convert("TANH", "net.armnn", "--shape", "5x3").returncode == 0
    x = np.linspace(-2, 2, 15, dtype=np.float32).reshape(5, 3)
    assert_matches(run_ulna(tmp_path / "net.armnn", [x]), [np.tanh(x)])


@pytest.mark.parametrize(
    ("operator", "words", "message"),
    [
        ("ROUND", ["old.armnn"], "ROUND #0"),
        ("TANH", ["old.bin"], "(.armnn"),
        ("TANH", ["old.armnn", "--shape", "5x4"], "must have the shape [any, 3]"),
        ("TANH", ["old.armnn", "--shape", "y=5x3"], 'the model has "t0"'),
    ],
)
def test_a_refusal_leaves_the_old_file(operator, words, message, convert, tmp_path):
    (tmp_path / words[0]).write_text("old")
    done = convert(operator, *words)
    assert (done.returncode, (tmp_path / words[0]).read_text()) == (1, "old")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("node", "constants", "message"),
    [
        ("DequantizeLinear", [np.float32(0.5)], "scale on int32"),
        ("Pad", [np.int64([1, 0]), np.int32(2**24 + 1)], "cannot hold its fill"),
    ],
)
def test_what_would_lose_precision_is_refused(node, constants, message, tmp_path):
    names = [f"c{index}" for index in range(len(constants))]
    graph = helper.make_graph(
        [helper.make_node(node, ["x", *names], ["y"])],
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.INT32, [3])],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(np.array(c), n) for c, n in zip(constants, names, strict=True)],
    )
    (tmp_path / "net.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    with pytest.raises(ulna.Error, match=message):
        ulna.convert(tmp_path / "net.onnx", tmp_path / "net.armnn")


def test_damaged_files_load_or_are_refused(tmp_path):
    rng = np.random.default_rng(11)
    refusals = 0
    for operator in ("CONCATENATION", "CONV_2D", "AVERAGE_POOL_2D", "STRIDED_SLICE", "PAD"):
        case = next(case for case in CASES if case.operator == operator)
        (tmp_path / "net.tflite").write_bytes(case.make("int8")[0])
        ulna.convert(tmp_path / "net.tflite", tmp_path / "net.armnn")
        whole = np.fromfile(tmp_path / "net.armnn", np.uint8)
        for trial in range(400):
            damaged = whole[: rng.integers(len(whole)) if trial % 8 == 0 else None].copy()
            if len(damaged):
                damaged[rng.integers(len(damaged), size=2)] = rng.choice([0, 1, 5, 128, 255], 2)
            try:
                ulna.load(damaged.tobytes(), threads=1, backends=["reference"])
            except ulna.Error:
                refusals += 1
    assert refusals > 500


@pytest.mark.parametrize(
    ("example", "printed"), [("dense", "sum 8, difference 2\n"), ("threads", "squares 4 9 16\n")]
)
def test_examples(example, printed, build):
    assert subprocess.check_output(build / f"examples/armnn_{example}", text=True) == printed
