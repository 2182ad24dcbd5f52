"""The examples, and the two ways in which a C++ project finds an installed Ulna."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from flatbuffers import flexbuffers

import drawing
import ulna
from tflite.writer import Tensor, one_operator, pack

TRUTH_TABLE = "0 xor 0 = 0\n0 xor 1 = 1\n1 xor 0 = 1\n1 xor 1 = 0\n"


def output_of(*command, **variables):
    environment = os.environ | variables
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, env=environment
    ).stdout


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installed tree that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_demo_model_classifies_new_pictures(demo):
    model = ulna.load(demo / "shapes.tflite")
    labels = np.arange(200) % len(drawing.LABELS)
    pictures = (drawing.draw(labels, np.random.default_rng(1)) ^ 0x80).view(np.int8)
    answers = [model.run(picture[None])["scores"].argmax() for picture in pictures]
    assert np.mean(answers == labels) > 0.97


def test_classify_in_python(examples, demo):
    command = [sys.executable, examples / "classify.py", demo / "shapes.tflite"]
    assert output_of(*command, demo / "sample.png").startswith("triangle ")


def test_the_installed_command(prefix, demo):
    command = prefix / "bin/ulna"
    assert f"=> {prefix}/" in output_of("ldd", command)
    assert output_of(command, "--version") == f"ulna {ulna.__version__}\n"
    printed = output_of(command, "run", demo / "shapes.tflite", demo / "sample.png")
    assert printed.startswith("triangle ")


def test_the_installed_adapters(prefix, demo):
    (library,) = prefix.glob("**/libulna_delegate.so")
    assert f"=> {prefix}/" in output_of("ldd", library)
    printed = output_of(prefix / "bin/ExecuteNetwork", "-c", "CpuAcc", "-m", demo / "shapes.tflite")
    assert "\nscores: " in printed


@pytest.fixture(scope="module")
def built(prefix, examples, tmp_path_factory):
    """The examples, built against the installed tree."""
    folder = tmp_path_factory.mktemp("examples")
    output_of("cmake", "-G", "Ninja", "-S", examples, "-B", folder, CMAKE_PREFIX_PATH=str(prefix))
    output_of("cmake", "--build", folder)
    return folder


def test_building_through_cmake(built, demo):
    assert output_of(built / "build_network") == TRUTH_TABLE
    files = [demo / name for name in ("shapes.tflite", "sample.pgm", "labels.txt")]
    assert output_of(built / "classify", *files).startswith("triangle ")


def test_the_example_backend_takes_part_of_mobilenet(prefix, built, examples, corpus):
    assert len((examples / "backend.cpp").read_text().splitlines()) < 200
    command = [prefix / "bin/ulna", "compare", corpus / "models/mobilenet_v2_224_int8.tflite"]
    plug_in = f"--backends={built}/libulna_backend_example.so,cpu"
    assert "identical\nThe outputs agree." in output_of(*command, plug_in, "--against=cpu")
    command[1] = "inspect"
    assert "  example: 10 nodes (10 Binary)\n" in output_of(*command, plug_in)


def test_installed_plug_ins_are_found_by_name(prefix, built, build):
    folder = next(prefix.glob("**/libulna.so")).parent / "ulna-backends"
    folder.mkdir(exist_ok=True)
    shutil.copy(built / "libulna_backend_example.so", folder)
    for name in ("faulty", "stale"):
        shutil.copy(build / f"tests/libulna_backend_{name}.so", folder)
    listed = output_of(prefix / "bin/ulna", "backends")
    assert "\nfaulty      has a fault\n            and two lines\n" in listed
    assert "\nstale       unusable: " in listed
    verdict = output_of(prefix / "bin/ulna", "conform", "example", "--family=binary", "--scale=0.2")
    assert verdict.endswith("example agrees with reference.\n")


def test_a_custom_operator_in_cpp(built, tmp_path):
    x = Tensor(np.zeros(4, np.float32))
    options = bytes(flexbuffers.Dumps({"window": 2}))
    (tmp_path / "model").write_bytes(pack(one_operator("RunningMean", [x], [x], options)))
    assert output_of(built / "custom_operator", tmp_path / "model").split() == ["2", "3", "6", "5"]


def test_building_through_pkg_config(prefix, examples, demo, tmp_path):
    (file,) = prefix.glob("**/ulna.pc")
    flags = output_of("pkg-config", "--cflags", "--libs", "ulna", PKG_CONFIG_PATH=str(file.parent))
    program = tmp_path / "program"
    output_of(
        "c++", "-std=c++20", examples / "build_network.cpp", "-o", program, *shlex.split(flags)
    )
    assert output_of(program, LD_LIBRARY_PATH=str(file.parents[1])) == TRUTH_TABLE
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    output_of("cc", *strict, examples / "classify.c", "-o", program, *shlex.split(flags))
    files = [demo / "shapes.tflite", demo / "sample.pgm"]
    best, score = output_of(program, *files, LD_LIBRARY_PATH=str(file.parents[1])).split()
    assert drawing.LABELS[int(best)] == "triangle" and 0.5 < float(score) <= 1


def test_building_for_arm_nn_through_pkg_config(prefix, examples, tmp_path):
    (file,) = prefix.glob("**/ulna-armnn.pc")
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", file))
    program = tmp_path / "program"
    output_of("c++", "-std=c++14", examples / "armnn_dense.cpp", "-o", program, *flags)
    assert output_of(program, LD_LIBRARY_PATH=str(file.parents[1])) == "sum 8, difference 2\n"
    assert not (prefix / "include/armnn").exists()


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")
def test_batch_inference_on_ray(examples, demo, tmp_path):
    pictures = drawing.draw(np.arange(12) % len(drawing.LABELS), np.random.default_rng(2))
    model, expected = ulna.load(demo / "shapes.tflite"), set()
    for index, picture in enumerate(pictures):
        drawing.save_png(tmp_path / f"{index}.png", picture)
        best = model.run((picture[None] ^ 0x80).view(np.int8))["scores"].argmax()
        expected.add(f"{index}.png {best}")
    command = [sys.executable, examples / "ray_batch.py", demo / "shapes.tflite", tmp_path]
    assert expected <= set(output_of(*command).splitlines())
