"""The corpus's ONNX models against ONNX Runtime, as the corpus's own scoreboard judges them."""

import subprocess
import sys


def test_scoreboard_check(corpus):
    models = sorted(corpus.glob("models/*.onnx")) + sorted(corpus.glob("fixtures/*.onnx"))
    assert models
    command = [sys.executable, corpus / "tools/scoreboard.py", "check", *models]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
