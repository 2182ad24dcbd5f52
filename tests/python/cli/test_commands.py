import json
import os
import pty
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from tflite_writer import labels_metadata
from tiny_models import SUB, binary, passthrough

LABELLED = {"about_output": labels_metadata("names.txt"), "files": {"names.txt": "ant\nbee\ncat\n"}}


def test_labels_come_from_the_model_or_a_file(cli):
    model = passthrough((1, 3), np.int8, (0.25, -2), **LABELLED)
    scores = cli.write("x.txt", "-1 2 0")
    assert cli("run", model, scores).stdout == "bee  1.0000\ncat  0.5000\nant  0.2500\n"
    labels = cli.write("labels.txt", "\ufeffun\r\n deux, é \r\ntrois\r\n\r\n")
    (output,) = cli.json("run", model, scores, "--labels", labels, "--top", 1)["outputs"]
    assert output["top"] == [{"label": "deux, é", "index": 1, "score": 1}]


def test_labels_that_do_not_fit(cli):
    scores = cli.write("x.txt", "1 2")
    message = cli.refusal("run", passthrough((2,)), scores, "--labels", cli.write("l", "a\nb\nc"))
    assert "there are 3 labels" in message
    assert "'x' is [2]" in message
    result = cli("run", passthrough((2,), **LABELLED), scores)
    assert "ignoring the model's labels" in result.stderr
    assert result.stdout.startswith("x: float32[2]\n")


def test_labels_for_many_rows_and_for_indices(cli):
    rows = cli.write("x.txt", "0 0 1  0 0 1  1 0 0  0 0 1")
    printed = cli("run", passthrough((2, 2, 3), **LABELLED), rows).stdout
    assert printed == "cat   75.0% of positions\nant   25.0% of positions\n"
    by_value = LABELLED | {"about_output": labels_metadata("names.txt", by_value=True)}
    printed = cli("run", passthrough((4,), **by_value), cli.write("x.txt", "2 0 7 -1")).stdout
    assert printed.split() == ["cat", "ant", "7", "-1"]


def test_summary(cli):
    model, values = passthrough((1, 4)), cli.write("x.txt", "nan 1 -3 8")
    assert cli("run", model, values).stdout.splitlines() == [
        "x: float32[1, 4]",
        "  nan, 1, -3, 8",
        "  min -3, mean 2, max 8 at index 3",
        "  1 NaN",
    ]
    (output,) = cli.json("run", model, values, "--top", 9)["outputs"]
    assert output["first_values"] == [None, 1, -3, 8]
    assert [entry["index"] for entry in output["top"]] == [3, 1, 2, 0]


def test_made_up_inputs_are_the_same_each_time(cli):
    model = passthrough((-1, 50))
    assert "made up" in cli("run", model).stderr
    first, second = (cli.output(model, "--shape", "2x50") for _ in range(2))
    assert first.shape == (2, 50)
    assert np.array_equal(first, second)
    assert 0 <= first.min() < first.max() <= 1


def test_text_from_a_model_stays_text(cli):
    name = 'é"\x1b[2J\n\x9b\u202e'
    model = passthrough(
        (1,), name=name + "\udcff", **LABELLED | {"files": {"names.txt": "\x1b]0;title\a"}}
    )
    escaped = 'é"\\x1b[2J\\x0a\\xc2\\x9b\\xe2\\x80\\xae\\xff'
    assert f"  {escaped}: float32[1]\n" in cli("inspect", model).stdout
    assert escaped in cli.refusal("run", model, "--shape", "y=1")
    assert cli("run", model).stdout.startswith("\\x1b]0;title\\x07 ")
    assert cli.json("inspect", model)["inputs"][0]["name"] == name + "\ufffd"
    assert list(cli.outputs(model)) == [escaped]


def test_a_failed_write_leaves_the_old_file(cli):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    cli.write("out.npz", "old")
    np.save("x.npy", np.zeros(400, np.float32))
    arguments = ["run", passthrough((400,)), "x.npy", "-o"]
    assert "out.npz: cannot write" in cli.refusal(*arguments, "out.npz", preexec_fn=limit_file_size)
    assert Path("out.npz").read_text() == "old"
    assert "No such file" in cli.refusal(*arguments, "absent/out.npz")
    assert sorted(os.listdir()) == ["model.tflite", "out.npz", "x.npy"]


def test_inspect_lists_the_tensors_of_a_model_with_no_plan(cli, corpus):
    path = corpus / "models/silero_vad.onnx"
    report = cli.json("inspect", str(path))
    assert [tensor["name"] for tensor in report["inputs"]] == ["input", "state", "sr"]
    assert "depends on the values of its inputs" in report["no_plan"]
    assert "No plan for" in cli("inspect", str(path)).stdout


def test_the_signature_flag_reaches_the_model(cli):
    said = cli.refusal("inspect", binary(SUB, (3,)), "--signature", "encode")
    assert 'no signature "encode"; the model has none' in said


def test_inspect(cli):
    model = binary(SUB, (-1, 3))
    report = cli.json("inspect", model, "--backends", "reference", "--shape", "b=5x3")
    assert report["inputs"][0] == {
        "name": "b",
        "dtype": "float32",
        "shape": [None, 3],
        "quantization": None,
    }
    assert report["planned_shapes"] == [[5, 3], [1, 3]]
    assert (report["nodes"], report["fallbacks"]) == ({"reference": {"Binary": 1}}, [])
    assert (
        "  reference: 1 node (1 Binary)\n" in cli("inspect", model, "--backends=reference").stdout
    )


def test_inspect_gives_the_reason_for_a_fallback(cli):
    model = binary(SUB, (3,), np.float64)
    (fallback,) = cli.json("inspect", model)["fallbacks"]
    assert (fallback["primitive"], fallback["backend"]) == ("Binary", "reference")
    assert "SUB" in fallback["origin"]
    assert "float64" in fallback["reason"]
    assert f"runs on reference: {fallback['reason']}\n" in cli("inspect", model).stdout


def test_bench(cli):
    report = cli.json("bench", passthrough((1 << 22,)), "--runs", 7, "--threads", 1)
    assert (report["runs"], report["threads"]) == (7, 1)
    points = [report["latency_ms"][name] for name in ("min", "median", "p90", "p99", "max")]
    assert points == sorted(points)
    assert 0 < points[0] <= report["latency_ms"]["mean"] <= points[-1]
    assert 0 < report["load_ms"] < report["first_result_ms"]
    assert report["peak_memory_bytes"] > 2 * (4 << 22)


def test_the_progress_bar_is_for_terminals(cli):
    arguments = ["bench", passthrough((1,)), "--seconds", 0]
    result = cli(*arguments)
    assert "\nmedian " in result.stdout
    assert result.stderr == ""
    screen, terminal = pty.openpty()
    cli(*arguments, stderr=terminal)
    assert b"#] 100%" in os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_profile(cli, demo, backend):
    arguments = ["profile", demo / "shapes.tflite", "--backends", backend, "--threads", 1]
    report = cli.json(*arguments, "--runs", 2, "--trace", "trace.json")
    steps = report["steps"]
    assert {step["backend"] for step in steps} == {backend}
    assert sum(step["share"] for step in steps) == pytest.approx(1)
    assert 0 < sum(step["ms"] for step in steps) <= report["run_ms"] * (1 + 1e-9)
    first = next(step for step in steps if step["primitive"] == "Conv")
    assert "CONV_2D" in first["origin"]
    if backend == "cpu":
        peak = report["peak_multiply_adds_per_second"]["int8"]
        rate = first["multiply_adds"] / first["ms"] * 1e3
        assert first["multiply_adds"] % np.prod(first["shape"]) == 0
        assert first["peak_fraction"] == pytest.approx(rate / peak)

    events = json.loads((cli.folder / "trace.json").read_text())["traceEvents"]
    assert {event["name"] for event in events} == {step["kernel"] for step in steps}
    assert sum(event["dur"] for event in events) == pytest.approx(sum(s["ms"] for s in steps) * 1e3)
    assert len(cli(*arguments, "--runs", 1).stdout.splitlines()) == len(steps) + 2


def test_backends(cli):
    names = [backend["name"] for backend in cli.json("backends")["backends"]]
    assert {"cpu", "reference"} <= set(names)
    assert [line.split()[0] for line in cli("backends").stdout.splitlines()] == names


@pytest.mark.parametrize(
    ("status", "arguments", "words"),
    [
        (2, "walk", "walk"),
        (2, "run", "model is required"),
        (2, "run m.tflite --top 0", "--top"),
        (2, "run m.tflite --mean 0", "--std"),
        (2, "run m.tflite --shape a=2x", "NAME=1x3x224x224"),
        (2, "run m.tflite -o out.npy", ".npz"),
        (2, "bench m.tflite --threads many", "--threads"),
        (2, "bench m.tflite --seconds nan", "--seconds"),
        (1, "run absent.tflite", "absent.tflite: cannot read the file"),
        (1, "run m.tflite absent.npy absent.npy", "absent.npy: cannot read the file"),
        (1, "run m.tflite . .", "folder"),
        (1, "run m.tflite one.npy", "each of its inputs ('b', 'a')"),
        (1, "inspect m.tflite --backends cpu,gpu", "gpu"),
        (1, "inspect m.tflite --shape 2x3", "must name one of the inputs ('b', 'a')"),
        (1, "inspect m.tflite --shape a=2x4", "[2, 3], but --shape gives [2, 4]"),
    ],
)
def test_exit_codes(cli, status, arguments, words):
    cli.write("m.tflite", binary(SUB, (2, 3)))
    assert words in cli.refusal(*arguments.split(), status=status)


def test_help(cli):
    assert "inspect" in cli("--help").stdout
    assert "inspect" in cli(status=2).stderr


def test_a_full_standard_output_is_a_failure(cli):
    with open("/dev/full", "w") as full:
        assert "standard output" in cli.refusal("backends", stdout=full)
