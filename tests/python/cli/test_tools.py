"""Plug-ins, `ulna conform`, `ulna compare`, and the drawings of `ulna inspect`."""

import json
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

HOSTILE = '</script><img src=x onerror="document.body.remove()"> \\N &lt; "; x -> y <!--'


@pytest.fixture
def example(build):
    return build / "examples/libulna_backend_example.so"


@pytest.fixture
def faulty(build):
    return build / "tests/libulna_backend_faulty.so"


@pytest.fixture
def mobilenet(corpus):
    return corpus / "models/mobilenet_v2_224_int8.tflite"


def network(name="x"):
    """y = tanh(p + sigmoid(p)), where p = (x w) * 0.3 folds into one product."""
    weights = np.random.default_rng(0).standard_normal((16, 16), np.float32)
    nodes = [
        helper.make_node("MatMul", [name, "w"], ["product"]),
        helper.make_node("Mul", ["product", "factor"], ["scaled"]),
        helper.make_node("Sigmoid", ["scaled"], ["gate"]),
        helper.make_node("Add", ["scaled", "gate"], ["sum"]),
        helper.make_node("Tanh", ["sum"], ["y"], name="y" if name == "x" else name),
    ]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, (8, 16))],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(np.float32(0.3), "factor")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()


def failure(cli, *arguments):
    return json.loads(cli(*arguments, "--json", status=1).stdout)


def test_a_plug_in_takes_options_and_hints(cli, example):
    arguments = ["inspect", network(), "--backends", f"{example},cpu"]
    assert cli.json(*arguments)["nodes"]["example"] == {"Binary": 1}
    assert "example" not in cli.json(*arguments, "--hint", 'Add "sum"=cpu')["nodes"]
    declined = cli.json(*arguments, "--option", "example.min_bytes=9999")
    assert "example: the tensors are too small" in str(declined["fallbacks"])
    said = cli.refusal(*arguments, "--option", "example.size=1")
    assert 'backend "example": there is no option "size"; choose from min_bytes' in said
    assert "not among those chosen" in cli.refusal(*arguments, "--option", "gpu.device=1")
    assert "opencl.device=1" in cli.refusal(*arguments, "--option", "size=1", status=2)
    assert "float16" in cli.refusal(*arguments, "--precision", "half", status=2)


def test_wrong_plug_ins_are_refused(cli, build):
    cli.write("text.so", "not a library")
    for path, words in [
        (build / "tests/libulna_backend_stale.so", "built for version 0 of the backend interface"),
        (build / "src/libulna.so", "not a backend plug-in"),
        ("./text.so", "cannot load the plug-in ./text.so"),
        ("./absent.so", "no plug-in file"),
        ("text.so", "with a slash"),
    ]:
        assert words in cli.refusal("conform", path)


def test_conform_passes_sound_backends(cli, example):
    report = cli.json("conform", example, "--family", "binary")
    assert report["passed"]
    assert 10 < report["families"][0]["taken"] < report["families"][0]["cases"]
    assert cli("conform", "cpu", "--seed", 1).stdout.endswith("cpu agrees with reference.\n")


def test_conform_fails_a_faulty_backend_and_says_how_to_replay(cli, faulty):
    (family,) = failure(cli, "conform", faulty, "--family", "softmax")["families"]
    fault = family["faults"][0]
    assert "Softmax" in fault and "differ" in fault
    assert fault.splitlines()[-2] in cli("conform", faulty, *fault.split()[:4], status=1).stdout


def test_conform_fails_a_backend_that_takes_nothing(cli, example):
    result = cli("conform", example, "--family", "softmax", "--seed", 0, status=1)
    assert "takes none of the cases" in result.stdout
    assert "choose from" in cli.refusal("conform", example, "--family", "unknown")


def test_compare_passes_sound_backends(cli):
    assert cli("compare", network()).stdout.endswith("The outputs agree.\n")


def test_compare_finds_a_planted_fault(cli, faulty):
    arguments = ["compare", network(), f"--backends={faulty},cpu", "--option=faulty.origin=gate"]
    culprit = failure(cli, *arguments)["culprit"]
    assert (culprit["kind"], culprit["backend"]) == ("node", "faulty")
    assert culprit["node"] == 'Unary of Sigmoid "gate"'
    assert culprit["difference"]["beyond_tolerance"] == 64
    assert 'The first node to differ is Unary of Sigmoid "gate"' in cli(*arguments, status=1).stdout

    culprit = failure(cli, *arguments, "--option=faulty.fused=1")["culprit"]
    assert (culprit["kind"], culprit["node"]) == ("fusion", 'Unary of Sigmoid "gate"')


def test_compare_finds_a_fault_planted_in_mobilenet(cli, faulty, mobilenet):
    backends = [f"--backends={faulty},cpu", "--option=faulty.origin=CONV_2D #23 ", "--against=cpu"]
    assert "CONV_2D #23 " in failure(cli, "compare", mobilenet, *backends)["culprit"]["node"]


def test_compare_names_the_pass_that_changes_the_rounding(cli):
    report = failure(cli, "compare", network(), "--backends=reference", "--tolerance=0")
    culprit = report["culprit"]
    assert (culprit["pass"], culprit["node"]) == ("fold_affine", 'Binary of Mul "scaled"')
    assert 0 < report["outputs"][0]["largest_difference"] < 1e-5


def test_compare_against_saved_outputs(cli, faulty):
    y = cli.output(network(), "--backends=reference")
    arguments = ["compare", network(), "--expect", "out.npz"]
    assert cli.json(*arguments)["agree"]
    planted = [f"--backends={faulty},cpu", "--option=faulty.origin=sum"]
    assert failure(cli, *arguments, *planted)["culprit"]["node"] == 'Binary of Add "sum"'

    y[1, 2] = np.nan
    np.savez("out.npz", y)
    report = failure(cli, *arguments)
    assert (report["outputs"][0]["position"], report["culprit"]["kind"]) == (18, "none")
    np.savez("out.npz", z=y)
    assert "out.npz: there is no array for output 'y'" in cli.refusal(*arguments)
    np.savez("out.npz", y=y.T)
    assert "expected to be float32[16, 8]" in cli.refusal(*arguments)


def test_stop_at_nan_and_the_log(cli):
    np.save("x.npy", np.full((8, 16), np.inf, np.float32))
    assert "on cpu gave the first NaN" in cli.refusal("run", network(), "x.npy", "--stop-at-nan")
    assert not cli("run", network(), "x.npy").stderr
    assert "fold_affine rewrote" in cli("run", network(), "x.npy", "-vv").stderr


def test_inspect_logs_one_plan(cli):
    assert cli("inspect", network(), "-v").stderr.count("made a plan") == 1


def test_inspect_lists_the_nodes_as_imported_and_as_planned(cli):
    planned = cli.json("inspect", network(), "--nodes")
    assert (planned["imported_nodes"], planned["multiply_adds"]) == (5, 8 * 16 * 16)
    product, _, total, last = planned["node_list"]
    assert (product["inputs"][0]["model_input"], product["inputs"][1]["constant"]) == ("x", True)
    assert ([x["node"] for x in total["inputs"]], last["model_outputs"]) == ([0, 1], [0])
    assert 'Mul "scaled"' in cli("inspect", network(), "--nodes", "--imported").stdout


def test_inspect_counts_mobilenets_work(cli, mobilenet):
    # The paper that introduced it gives 300 million.
    assert round(cli.json("inspect", mobilenet)["multiply_adds"], -7) == 300e6


def test_graphviz_reads_model_text_as_text(cli):
    cli("inspect", network(HOSTILE), "--dot", "out.dot")
    drawing = subprocess.run(["dot", "-Tsvg", "out.dot"], check=True, capture_output=True).stdout
    root = ElementTree.fromstring(drawing)
    assert HOSTILE in [text.text for text in root.iterfind(".//{*}text")]
    kinds = [group.get("class") for group in root.iterfind(".//{*}g")]
    assert (kinds.count("node"), kinds.count("edge")) == (6, 6)


class Page(HTMLParser):
    """What Chromium makes of a local file, with no network: by section, its tags and texts."""

    def __init__(self, path, fragment=""):
        super().__init__()
        self.section, self.tags, self.texts = None, {}, {}
        command = [
            "chromium-headless-shell",
            "--no-sandbox",  # Containers lack the namespaces that it needs.
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={path.parent / 'profile'}",
            "--enable-logging=stderr",
            "--dump-dom",
            path.as_uri() + fragment,
        ]
        result = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120)
        assert "CONSOLE" not in result.stderr
        self.feed(result.stdout)

    def handle_starttag(self, tag, attributes):
        self.section = dict(attributes).get("id", self.section)
        self.tags.setdefault(self.section, []).append(tag)

    def handle_data(self, data):
        self.texts.setdefault(self.section, []).append(data)


def test_the_page_shows_graph_profile_and_arena(cli, example):
    cli("inspect", network(HOSTILE), f"--backends={example},cpu", "--html", "out.html")
    page = Page(cli.folder / "out.html")
    assert (page.tags["graph"].count("circle"), page.tags["graph"].count("path")) == (6, 6)
    assert HOSTILE in page.texts["graph"]
    assert "example: it only adds, subtracts and multiplies" in page.texts["graph"]
    assert not any("img" in tags for tags in page.tags.values())
    assert page.tags["profile"].count("rect") >= 4
    assert "loop" in page.texts["profile"]
    assert any(text.startswith("512 B at") for text in page.texts["arena"])
    assert Page(cli.folder / "out.html", "#imported").tags["graph"].count("circle") == 7


def test_the_page_of_a_model_whose_data_decides_its_plan(cli, corpus):
    np.savez("in.npz", np.zeros((1, 576), "f4"), np.zeros((2, 1, 128), "f4"), np.int64(16000))
    model = corpus / "models/silero_vad.onnx"
    assert "no plan to draw" in cli.refusal("inspect", model, "--dot", "out.dot")
    cli("inspect", model, "in.npz", "--html", "out.html")
    assert "Recurrent" in Page(cli.folder / "out.html").texts["graph"]
