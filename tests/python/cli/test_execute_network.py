"""ExecuteNetwork. The layout of its lines and files is that of Arm NN 24.05's source."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

from tflite.runners import run_litert
from tflite.writer import Tensor, add_operator, add_tensor, empty_model, make, one_operator, pack

RESNET = "models/mlperf_resnet8_f32.tflite"
X, Y = np.float32([[1.5, -2, 0.1]]), np.float32([[0.25, 4, 1e-8]])


def two_by_two():
    """Gives z = x - y and then a = x * y."""
    model = empty_model()
    graph = model.subgraphs[0]
    graph.inputs = [add_tensor(model, Tensor(X)) for _ in range(2)]
    graph.outputs = [add_tensor(model, Tensor(X)) for _ in range(2)]
    for tensor, name in zip(graph.tensors, "xyza", strict=True):
        tensor.name, tensor.shapeSignature = name, [-1, 3]
    add_operator(model, "SUB", graph.inputs, graph.outputs[:1])
    add_operator(model, "MUL", graph.inputs, graph.outputs[1:])
    return pack(model)


def quantized():
    x = Tensor(np.zeros(4, np.int8), 0.5, -3)
    return pack(one_operator("RELU", [x], [x]))


def line(name, values):
    return f"{name}: " + "".join(f"{value:f} " for value in np.ravel(values))


def outputs(printed):
    return re.findall(r"^(?:a|z|t1): .*", printed, re.MULTILINE)


@pytest.fixture
def execute(build, cli):
    cli.write("x.txt", "1.5 -2\n0.1")
    cli.write("y.txt", "0.25,4:\t1e-8,\n")

    def run(flags, model=None, status=0, compute="-c CpuAcc"):
        path = (
            model
            if isinstance(model, os.PathLike)
            else cli.write("m.tflite", model or two_by_two())
        )
        result = subprocess.run(
            [build / "bin/ExecuteNetwork", "-m", path, *compute.split(), *flags.split()],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {"TMPDIR": str(cli.folder)},
        )
        assert (result.returncode, result.stderr) == (status, ""), result.stdout
        return result.stdout

    return run


def test_it_prints_as_arm_nn_does(execute):
    printed = execute("-d x.txt,y.txt")
    assert (
        "===== Network Info =====\nInputs in order:\nx, [1,3], Float32\ny, [1,3], Float32\n"
        "Outputs in order:\na, [1,3], Float32\nz, [1,3], Float32\n\n"
    ) in printed
    assert outputs(printed) == [
        "a: 0.375000 -8.000000 0.000000 ",
        "z: 1.250000 -6.000000 0.100000 ",
    ]
    assert re.search(r"^Info: Inference time: \d+\.\d\d ms$", printed, re.MULTILINE)
    assert "Warning" not in printed


def test_names_set_the_order(execute):
    printed = execute("-d x.txt,y.txt --input-name=y,x -o z,a")
    assert outputs(printed) == [line("z", Y - X), line("a", X * Y)]
    assert [text[0] for text in outputs(execute("-T delegate"))] == ["z", "a"]


def test_inputs_are_zeros_without_files(execute):
    printed = execute("-s 2,3:1,3 -o z")
    assert "Warning: without --input-tensor-data" in printed
    assert "z, [2,3], Float32" in printed
    assert outputs(printed) == [line("z", np.zeros(6))]


@pytest.mark.parametrize("pool", ["", "-n", "-P 2"])
def test_sets_of_files_take_turns(execute, tmp_path, pool):
    np.save("y.npy", Y)
    printed = execute(f"-o z -d x.txt,y.txt,y.npy,x.txt -I 7 -w first,second {pool}")
    assert outputs(printed) == ([line("z", X - Y), line("z", Y - X)] * 4)[:7]
    assert (tmp_path / "first").read_text() == "z, Float32 : 1.25 -6 0.099999994 "
    assert (tmp_path / "second").read_text().startswith("z, Float32 : -1.25 6 ")
    assert ("Overall Inference time" in printed) == bool(pool)


def test_quantized_values(execute, cli, tmp_path):
    cli.write("stored.txt", "-128 -3 4 127")
    cli.write("real.txt", "-1 0.2 3.5 1000")
    printed = execute("-d stored.txt", quantized())
    assert "t0, [4], QAsymmS8 Quantization Offset: -3 Quantization scale: 0.5\n" in printed
    assert (
        outputs(printed) == outputs(execute("-d real.txt -q", quantized())) == ["t1: -3 -3 4 127 "]
    )
    assert outputs(execute("-d stored.txt -l", quantized())) == [line("t1", [0, 0, 3.5, 65])]
    assert outputs(execute("-d stored.txt -N -w out", quantized())) == []
    assert (tmp_path / "out").read_text() == "t1, QAsymmS8 : -3 -3 4 127 "
    assert "add --quantize-input" in execute("-d real.txt", quantized(), status=1)


def errors(printed):
    return [float(n) for n in re.findall(r"Byte level root mean square error: (.*)", printed)]


def test_comparing_with_files(execute):
    execute("-d x.txt,y.txt -w a,z")
    assert errors(execute("-d x.txt,y.txt -C a,z")) == [0, 0]
    gaps = (X - Y).view(np.uint8).astype(float) - (Y - X).view(np.uint8)
    assert errors(execute("-d y.txt,x.txt -C a,z")) == pytest.approx(
        [0, np.sqrt(np.mean(gaps**2))], 1e-5
    )


def test_comparing_with_a_backend(execute):
    printed = execute("-d x.txt,y.txt -B CpuRef -e --output-network-details-only")
    assert errors(printed) == [0, 0]
    assert re.findall(r'"Backend": "(\w+)"', printed) == ["CpuAcc"] * 2 + ["CpuRef"] * 2
    assert "inference_measurements" not in printed


def test_the_profile(execute):
    printed = execute(
        "-N -e -I 3 --output-network-details", compute="-c EthosNAcc -c CpuRef,CpuAcc"
    )
    assert 'Warning: the backend "EthosNAcc" is unavailable' in printed
    profile = json.loads(printed[printed.index("{") :])["ArmNN"]
    assert [layer["Output 0"]["Shape"] for layer in profile["layer_details"]] == ["[1,3]"] * 2
    run = profile["inference_measurements_#1"]["Execute_#2"]
    (_, kind), (_, whole), *steps = run.items()
    assert (kind, whole["type"], whole["unit"]) == ("Event", "Measurement", "us")
    assert [re.sub(r" .* (SUB|MUL) .*_#", r" \1 ", key.replace("(", " ")) for key, _ in steps] == [
        "CpuRef SUB 3",
        "CpuRef MUL 4",
    ]
    times = np.array([step[f"Wall clock time_#{n}"]["raw"] for n, (_, step) in enumerate(steps, 3)])
    assert times.shape == (2, 3)
    assert (times > 0).all() and (times.sum(axis=0) <= whole["raw"]).all()


def test_intermediate_layers(execute, tmp_path):
    printed = execute("-d x.txt,y.txt -p -F")
    records = [json.loads(text) for text in printed.splitlines() if text.startswith("{")]
    for record, name, values in zip(records, ("SUB", "MUL"), (X - Y, X * Y), strict=True):
        assert name in record["layerName"]
        assert (record["shape"], record["min"], record["max"]) == (
            [1, 3],
            values.min(),
            values.max(),
        )
        assert record["data"] == values.tolist()
    files = sorted((tmp_path / "ArmNNIntermediateLayerOutputs").iterdir())
    assert [json.loads(file.read_text()) for file in files] == records


def test_the_drawing(execute, cli, tmp_path):
    execute("-v")
    cli("inspect", "m.tflite", "--dot", "inspected.dot")
    assert (tmp_path / "m.dot").read_text() == (tmp_path / "inspected.dot").read_text()


def test_it_writes_and_runs_armnn_files(execute, tmp_path):
    printed = execute("--serialize-to-armnn")
    assert outputs(printed) == []
    model, drawing = sorted((tmp_path / "ArmNNSerializeNetwork").iterdir())
    assert re.findall("Wrote (.*)", printed) == [str(model), str(drawing)]
    assert drawing.read_text().startswith("digraph")
    assert outputs(execute("-d x.txt,y.txt", model)) == [line("a", X * Y), line("z", X - Y)]


def test_the_threshold(execute):
    assert "Threshold time: 1000000.00 ms" in execute("-r 1e6")
    assert execute("-r 1e-9", status=1).endswith("longer than --threshold-time\n")


def test_a_shape_that_data_decides(execute, cli):
    model = pack(one_operator("WHERE", [Tensor(X[0] > 0)], [Tensor(np.zeros((1, 1), np.int64))]))
    cli.write("flags.txt", "1 0 1")
    assert outputs(execute("-d flags.txt", model)) == ["t1: 0 2 "]


def test_names_stay_text(execute):
    model = one_operator("ADD", [Tensor(X)] * 2, [Tensor(X)], make("AddOptions"))
    model.subgraphs[0].tensors[2].name = b'\x1b[2J"\xff\n'
    printed = execute("-e -p", pack(model))
    assert "\x1b" not in printed
    assert json.loads(printed[printed.index("{\n") :])


INERT = """
    --infer-output-shape --allow-expanded-dims -b=x --save-cached-network --tuning-path=x
    --cached-network-filepath=x --tuning-level=1 --MLGOTuningFilePath=x --parse-unsupported -R -a -g
    --import-inputs-if-aligned --timeline-profiling -jx -kx -u150 --file-format=binary
    -ftflite-binary -yfloat -zfloat --bf16-turbo-mode stray
"""


def test_each_flag_with_no_effect_says_so(execute):
    printed = execute(f"-d x.txt,y.txt {INERT} --number-of-threads 1 --enable-fast-math=false")
    assert len(re.findall("^Warning: .* has no effect", printed, re.MULTILINE)) == len(
        INERT.split()
    )
    assert len(outputs(printed)) == 2


def test_help(execute):
    assert "-c, --compute LIST" in execute("--help", compute="")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--colour", "there is no flag --colour"),
        ("-N -Z", "there is no flag -Z"),
        ("-d", "-d needs a value"),
        ("-I 0", "--iterations must be at least 1"),
        ("-I many", '--iterations must be a whole number .* "many"'),
        ("--number-of-threads 65", "--number-of-threads must be .* 0 to 64"),
        ("-r soon", "--threshold-time must be a number"),
        ("-T tflite", "no TFLite interpreter"),
        ("-A", "no TFLite interpreter"),
        ("-T other", "must be parser, delegate or opaquedelegate"),
        ("-x 1", "only subgraph 0"),
        ("-B EthosNAcc", "none of the preferred backends"),
        ("--output-network-details", "add -e"),
        ("-e -P 2", "leave out --thread-pool-size"),
        ("-i x", "must name all 2 inputs"),
        ("-i x,x", 'the input "x" is named twice'),
        ("-o b", 'the model has no output "b"; it has "z", "a"'),
        ("-d x.txt", "each of the 2 inputs, but there are 1"),
        ("-w a", "each of the 2 outputs, but there are 1"),
        ("-d x.txt,absent", "absent: cannot read the file"),
        ("-d x.txt,m.tflite", "m.tflite: .* not text"),
        (
            "-d x.txt,y.txt -s 2,3:1,3",
            r"x.txt: the shape \[2, 3\] needs 6 values, but the file has 3",
        ),
        ("-s 1,3", "a shape for each of the 2 inputs"),
        ("-s 1,4:1,3", r'input "x" must have the shape \[any, 3\]'),
        ("-s 2000000000,2000000000:1,3", "elements"),
        ("-C x.txt", "a file for each of the 2 outputs"),
        ("-C x.txt,y.txt", 'x.txt: it must start as in "name, Float32 :"'),
        ("-w absent/a,z", "absent/a: cannot write the file"),
        ("-w pipe,z", "pipe: this is a pipe or device"),
    ],
)
def test_refusal(execute, flags, message):
    os.mkfifo("pipe")
    assert re.match(f"Fatal: .*{message}", execute(flags, status=1).splitlines()[-1])


def test_a_backend_is_required(execute):
    assert "--compute is required" in execute("", status=1, compute="")


@pytest.mark.parametrize("name", [RESNET, "fixtures/mlperf_resnet8_f32_armnn2008.armnn"])
def test_a_real_model_gives_what_litert_does(execute, corpus, name):
    picture = np.random.default_rng(0).uniform(0, 255, (1, 32, 32, 3)).astype(np.float32)
    np.savetxt("picture.txt", picture.reshape(32, -1))
    (values,) = re.findall(
        r"^Identity: (.*)", execute("-d picture.txt", corpus / name), re.MULTILINE
    )
    (expected,) = run_litert((corpus / RESNET).read_bytes(), [picture])
    np.testing.assert_allclose(np.float32(values.split()), expected[0], atol=1e-5)
