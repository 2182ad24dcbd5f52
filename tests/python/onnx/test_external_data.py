"""Weights in files beside the model."""

import numpy as np
import pytest
from onnx import TensorProto, parser

import ulna

WEIGHTS = np.float32([1, 2, 3])


def save(path, location, count=3, **entries):
    """Writes a model that gathers from external weights."""
    model = parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (int64[N] i) => (y) { y = Gather(w, i) }'
    )
    tensor = model.graph.initializer.add(
        name="w", data_type=TensorProto.FLOAT, dims=[count], data_location=TensorProto.EXTERNAL
    )
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def assert_runs(path):
    assert ulna.load(path).run(np.array([0, 1, -1]))["y"].tolist() == WEIGHTS.tolist()


@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_in_a_folder_below_the_model(tmp_path, monkeypatch, offset):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w").write_bytes(bytes(offset) + WEIGHTS.tobytes() + b"more")
    assert_runs(save(tmp_path / "m.onnx", "data/w", offset=offset, length=12))
    monkeypatch.chdir(tmp_path)
    assert_runs("m.onnx")


def test_over_four_gigabytes(tmp_path):
    count = (1 << 30) + 3
    with (tmp_path / "w").open("wb") as sparse_file:
        sparse_file.write(WEIGHTS[:2].tobytes())
        sparse_file.seek(4 * (count - 1))
        sparse_file.write(WEIGHTS[2].tobytes())
    assert_runs(save(tmp_path / "m.onnx", "w", count))


def test_in_a_hugging_face_cache(tmp_path):
    save(tmp_path / "blobs/aaa", "model.onnx_data")
    WEIGHTS.tofile(tmp_path / "blobs/bbb")
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/aaa")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/bbb")
    assert_runs(snapshot / "model.onnx")


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("../model2/w", "relative path without"),
        ("{root}/model2/w", "relative path without"),
        ("link", "leaves the model's folder"),
        ("linked_folder/w", "leaves the model's folder"),
        ("absent", "No such file or directory; keep it beside the model"),
        (".", "a folder, not a file"),
    ],
)
def test_only_the_models_folder_is_read(tmp_path, location, message):
    path = save(tmp_path / "model/m.onnx", location.format(root=tmp_path))
    (tmp_path / "model2").mkdir()
    WEIGHTS.tofile(tmp_path / "model2/w")
    (tmp_path / "model/link").symlink_to("../model2/w")
    (tmp_path / "model/linked_folder").symlink_to("../model2")
    with pytest.raises(ulna.Error, match=f'tensor "w": external data .*{message}'):
        ulna.load(path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": 4}, "is truncated: it has 12 bytes"),
        ({"offset": 2**64 - 4}, "is truncated"),
        ({"offset": -4}, "must be a count of bytes"),
        ({"length": 8}, "needs 12 bytes, but has 8"),
    ],
)
def test_bad_extents(tmp_path, entries, message):
    WEIGHTS.tofile(tmp_path / "w")
    with pytest.raises(ulna.Error, match=message):
        ulna.load(save(tmp_path / "m.onnx", "w", **entries))


def test_bytes_have_no_folder(tmp_path, monkeypatch):
    WEIGHTS.tofile(tmp_path / "w")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ulna.Error, match="load it from its path"):
        ulna.load(save(tmp_path / "m.onnx", "w").read_bytes())
