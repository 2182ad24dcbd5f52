import json
import subprocess

import numpy as np
import pytest


class Command:
    """Runs `ulna` in a folder. An argument of bytes stands for a model file with those bytes."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def __call__(self, *arguments, status=0, **options):
        words = [
            self.write("model.tflite", a) if isinstance(a, bytes) else str(a) for a in arguments
        ]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        result = subprocess.run(
            [self.program, *words], cwd=self.folder, encoding="utf-8", timeout=600, **options
        )
        assert result.returncode == status, result.stderr
        return result

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def refusal(self, *arguments, status=1, **options):
        """The message, which must be one line and all that is printed."""
        result = self(*arguments, status=status, **options)
        (message,) = result.stderr.splitlines()
        assert message.startswith("ulna: ")
        assert not result.stdout
        return message

    def outputs(self, *arguments):
        self("run", *arguments, "-o", "out.npz")
        with np.load(self.folder / "out.npz") as archive:
            return dict(archive)

    def output(self, *arguments):
        (only,) = self.outputs(*arguments).values()
        return only


@pytest.fixture
def cli(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(build / "bin/ulna", tmp_path)
