"""Speaks English text with a Piper voice, which it fetches from Hugging Face.

sudo apt install espeak-ng && pip install huggingface_hub
python examples/speak.py "Hello from the edge." hello.wav
"""

import argparse
import json
import re
import subprocess
import unicodedata
import wave
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

import ulna

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def fetch_voice() -> tuple[str, dict[str, Any]]:
    """The model's path, and its settings."""
    settings = Path(hf_hub_download(REPOSITORY, f"{VOICE}.json")).read_text(encoding="utf-8")
    return hf_hub_download(REPOSITORY, VOICE), json.loads(settings)


def phonemize(text: str, language: str) -> str:
    """espeak-ng drops punctuation, which the voice needs for its pauses, so it gets each clause."""
    command = ["espeak-ng", "-q", "--ipa", "-v", language]
    clauses = []
    for words, mark in re.findall(r"(.+?)(?:([,.:;!?])(?!\S)|$)", text, re.DOTALL):
        sounds = subprocess.check_output(command, input=words, encoding="utf-8")
        clauses.append(" ".join(sounds.split()) + mark)
    return unicodedata.normalize("NFD", " ".join(clauses))


def prepare(text: str, settings: dict[str, Any], noise: float = 1) -> dict[str, NDArray[Any]]:
    """The model's inputs. With `noise` at zero, the speech is the same each time."""
    codes = settings["phoneme_id_map"]
    phonemes = [sound for sound in phonemize(text, settings["espeak"]["voice"]) if sound in codes]
    ids = [code for symbol in "_".join(["^", *phonemes, "$"]) for code in codes[symbol]]
    style = settings["inference"]
    scales = [style["noise_scale"] * noise, style["length_scale"], style["noise_w"] * noise]
    return {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array(scales, np.float32),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text")
    parser.add_argument("output", help="the WAV file to write")
    arguments = parser.parse_args()
    path, settings = fetch_voice()
    samples = ulna.load(path).run(prepare(arguments.text, settings))["output"]
    with wave.open(arguments.output, "wb") as file:
        file.setparams((1, 2, settings["audio"]["sample_rate"], 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
