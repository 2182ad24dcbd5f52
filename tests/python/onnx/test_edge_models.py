"""The corpus's ONNX models against ONNX Runtime, as the corpus's own scoreboard judges them."""

import subprocess
import sys

import pytest

import ulna


def test_scoreboard_check(corpus):
    models = sorted(corpus.glob("models/*.onnx"))
    assert models
    command = [sys.executable, corpus / "tools/scoreboard.py", "check", *models]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_export_from_before_opsets(corpus):
    with pytest.raises(ulna.Error, match="names no opset"):
        ulna.load(corpus / "fixtures/super_resolution.onnx")
