"""Streams a WAV file through the Silero voice detector, and prints where there is speech.

python examples/detect_voice.py silero_vad.onnx RECORDING.wav
"""

import argparse
import wave
from collections.abc import Iterable, Iterator

import numpy as np

import ulna

FRAME_SECONDS = 0.032
# Speech starts above the first probability, and lasts until it falls below the second.
STARTS, ENDS = 0.5, 0.35


def probabilities(model_path: str, recording_path: str) -> Iterator[float]:
    """For each frame, how likely it is to hold speech."""
    with wave.open(recording_path) as recording:
        rate = recording.getframerate()
        if rate not in (8000, 16000) or recording.getparams()[:2] != (1, 2):
            raise SystemExit("the recording must be 16-bit mono, at 8000 or 16000 Hz")
        # The model gives its next state as an output. Tied, that feeds the next run by itself.
        model = ulna.load(model_path, threads=1, ties={"stateN": "state"})
        length = round(FRAME_SECONDS * rate)
        overlap = length // 8  # The model also takes the end of the frame before.
        window = np.zeros((1, overlap + length), np.float32)
        while len(samples := np.frombuffer(recording.readframes(length), "<i2")) == length:
            window[0, :overlap] = window[0, -overlap:]
            window[0, overlap:] = samples / 32768
            yield model.run({"input": window, "sr": np.int64(rate)})["output"].item()


def speech(frames: Iterable[float]) -> Iterator[tuple[float, float]]:
    """The start and end of each stretch of speech, in seconds."""
    start, index = None, 0
    for index, probability in enumerate(frames):
        if start is None and probability > STARTS:
            start = index
        elif start is not None and probability < ENDS:
            yield start * FRAME_SECONDS, index * FRAME_SECONDS
            start = None
    if start is not None:
        yield start * FRAME_SECONDS, (index + 1) * FRAME_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("recording")
    arguments = parser.parse_args()
    for first, last in speech(probabilities(arguments.model, arguments.recording)):
        print(f"speech from {first:.2f} s to {last:.2f} s")
