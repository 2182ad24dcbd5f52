"""The examples that fetch real models, against ONNX Runtime."""

import subprocess
import sys
import wave

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

import embed
import speak
import ulna
from oracle import in_onnxruntime, products

SENTENCES = ["A dog runs across the park.", "A puppy is running.", "Interest rates rose again."]


def fetched(fetch, *arguments):
    try:
        return fetch(*arguments)
    except LocalEntryNotFoundError:
        pytest.skip("Hugging Face is unreachable")


def test_embeddings():
    path = fetched(embed.fetch_model, False)
    tokens = embed.tokenize(SENTENCES)
    (states,) = ulna.load(path).run(tokens).values()
    np.testing.assert_allclose(states, in_onnxruntime(path, tokens)[0], atol=1e-4)


def test_quantized_embeddings():
    """A value that rounds the other way moves all that follows, so the two engines are held to the
    distance that quantisation itself puts between a state and the float model's."""
    path = fetched(embed.fetch_model, True)
    tokens = embed.tokenize(SENTENCES)
    model = ulna.load(path)
    (states,) = model.run(tokens).values()
    (theirs,) = in_onnxruntime(path, tokens)
    (exact,) = in_onnxruntime(fetched(embed.fetch_model, False), tokens)
    assert np.linalg.norm(states - theirs) < np.linalg.norm(theirs - exact)
    assert np.linalg.norm(states - exact) < 1.1 * np.linalg.norm(theirs - exact)
    assert products(model, tokens).count("uint8") == 36


def test_the_embedding_command(examples):
    fetched(embed.fetch_model, True)
    command = [sys.executable, examples / "embed.py", "--quantized", *SENTENCES]
    lines = subprocess.check_output(command, text=True).splitlines()
    puppy, rates = (float(line.split()[0]) for line in lines)
    assert puppy > 0.4
    assert rates < 0.2


def test_speech():
    path, settings = fetched(speak.fetch_voice)
    inputs = speak.prepare("Hello, world.", settings, noise=0)
    (samples,) = ulna.load(path).run(inputs).values()
    np.testing.assert_allclose(samples, in_onnxruntime(path, inputs)[0], atol=1e-3, strict=True)


def test_the_speech_command(examples, tmp_path):
    fetched(speak.fetch_voice)
    subprocess.check_call([sys.executable, examples / "speak.py", "Hello.", tmp_path / "a.wav"])
    with wave.open(str(tmp_path / "a.wav")) as file:
        assert 0.2 < file.getnframes() / file.getframerate() < 2
        assert np.frombuffer(file.readframes(file.getnframes()), "<i2").std() > 300
