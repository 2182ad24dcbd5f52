import struct
import wave

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tiny_models import passthrough

SAMPLES = np.float32([0, 0.5, -1, 0.25, -0.125, 0.75])
AT_16_KHZ = {3: {0: np.uint8(4), 1: {0: np.uint32(16000), 1: np.uint32(1)}}}
MODEL = passthrough((6,), about_input=AT_16_KHZ)


def save_pcm(samples, width=2, rate=16000):
    """With the standard library's writer."""
    levels = (samples * 2 ** (8 * width - 1)).astype(np.int64) + (128 if width == 1 else 0)
    with wave.open("x.wav", "wb") as file:
        file.setparams((samples[0].size, width, rate, 0, "NONE", ""))
        file.writeframes(levels.reshape(-1, 1).view(np.uint8)[:, :width].tobytes())
    return "x.wav"


def wav(samples, encoding, *, extensible=False, data_size=None):
    """Has a chunk of odd size before the samples, as many editors write."""
    size, data = samples.itemsize, samples.tobytes()
    header = struct.pack("<HIIHH", 1, 16000, 16000 * size, size, 8 * size)
    if extensible:
        guid_tail = bytes.fromhex("0000 1000 8000 00aa00389b71")
        header += struct.pack("<HHII", 22, 8 * size, 4, encoding) + guid_tail
    body = b"WAVEfmt " + struct.pack("<IH", 2 + len(header), 0xFFFE if extensible else encoding)
    body += header + b"LIST\3\0\0\0abc\0data" + struct.pack("<I", data_size or len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_pcm(cli, width):
    assert_array_equal(cli.output(MODEL, save_pcm(SAMPLES, width)), SAMPLES)


@pytest.mark.parametrize(
    "file",
    [
        wav(SAMPLES, 3),
        wav(SAMPLES.astype(np.float64), 3),
        wav(SAMPLES, 3, extensible=True),
        wav((SAMPLES * 32768).astype(np.int16), 1, extensible=True),
        wav(SAMPLES, 3, data_size=0xFFFFFFFF),
    ],
    ids=["float", "double", "extensible float", "extensible pcm", "streamed"],
)
def test_other_headers(cli, file):
    assert_array_equal(cli.output(MODEL, cli.write("x.wav", file)), SAMPLES)


def test_stereo_is_mixed_unless_the_model_takes_it(cli):
    stereo = np.stack([SAMPLES, SAMPLES[::-1]], axis=1)
    assert_array_equal(cli.output(MODEL, save_pcm(stereo)), stereo.mean(1))
    assert_array_equal(cli.output(passthrough((1, 6, 2)), "x.wav")[0], stereo)


def test_integer_inputs(cli):
    file = save_pcm(SAMPLES)
    assert_array_equal(cli.output(passthrough((6,), np.int16), file), SAMPLES * 32768)
    assert_array_equal(cli.output(passthrough((6,), np.int8, (1 / 8, 3)), file), SAMPLES * 8 + 3)


def test_lengths(cli):
    file = save_pcm(SAMPLES)
    assert_array_equal(cli.output(passthrough((-1, -1)), file), [SAMPLES])
    padded = cli.output(passthrough((-1, 8)), file, "--rate", 16000)
    assert_array_equal(padded, [[*SAMPLES, 0, 0]])
    shorter = passthrough((4,), about_input=AT_16_KHZ)
    assert_array_equal(cli.output(shorter, file), SAMPLES[:4])
    assert "is cut to" in cli("run", shorter, file).stderr
    assert "give their --rate" in cli.refusal("run", passthrough((4,)), file)


def test_refusals(cli):
    message = cli.refusal("run", MODEL, save_pcm(SAMPLES, rate=44100))
    assert "at 44100 Hz, but input 'x' takes 16000 Hz" in message
    for file, words in [
        (wav(SAMPLES, 3)[:-4], "truncated"),
        (wav(SAMPLES, 3)[:30], "truncated"),
        (wav(SAMPLES[:0], 3), "empty"),
        (wav(SAMPLES.astype(np.int8), 7), "save it as PCM"),
    ]:
        assert words in cli.refusal("run", MODEL, cli.write("x.wav", file))
