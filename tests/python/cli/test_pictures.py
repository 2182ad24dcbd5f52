"""Pillow writes the files, and says what they should decode to."""

import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from tflite_writer import image_metadata
from tiny_models import passthrough

PIXELS = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)
PICTURE = Image.fromarray(PIXELS)
NHWC = (1, 6, 9, 3)


@pytest.fixture
def png(cli):
    PICTURE.save("x.png")
    return "x.png"


def pixels_of(cli, file, shape=(1, -1, -1, 3)):
    return cli.output(passthrough(shape, np.uint8), file)[0].astype(int)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("file", ["x.png", "x.bmp"])
def test_lossless_formats(cli, file, mode):
    PICTURE.convert(mode).save(file)
    assert_array_equal(pixels_of(cli, file), PICTURE.convert(mode).convert("RGB"))


def test_16_bit_png(cli):
    Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save("x.png")
    assert_array_equal(pixels_of(cli, "x.png", (1, 6, 9)), PIXELS[..., 0])


def test_bmp_that_starts_at_the_top(cli):
    PICTURE.save("x.bmp")
    file = bytearray(Path("x.bmp").read_bytes())
    struct.pack_into("<i", file, 22, -6)
    assert_array_equal(pixels_of(cli, cli.write("x.bmp", file)), PIXELS[::-1])


@pytest.mark.parametrize(("mode", "progressive"), [("L", 0), ("RGB", 0), ("RGB", 1), ("CMYK", 0)])
def test_jpeg(cli, mode, progressive):
    PICTURE.convert(mode).save("x.jpg", progressive=progressive, subsampling=0)
    assert_allclose(pixels_of(cli, "x.jpg"), Image.open("x.jpg").convert("RGB"), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("file", "byte_order"), [("x.jpg", ">"), ("x.png", "<")])
def test_exif_orientation(cli, file, byte_order, orientation):
    exif = Image.Exif()
    exif.endian, exif[0x010F], exif[0x0112] = byte_order, "a maker", orientation
    PICTURE.save(file, exif=exif, subsampling=0)
    assert_allclose(pixels_of(cli, file), ImageOps.exif_transpose(Image.open(file)), atol=3)


def test_transparency_shows_white_unless_the_model_takes_alpha(cli):
    picture = Image.fromarray(np.dstack([PIXELS, PIXELS[::-1, :, 0]]))
    picture.save("x.png")
    on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    assert_allclose(pixels_of(cli, "x.png"), on_white.convert("RGB"), atol=1)
    assert_array_equal(pixels_of(cli, "x.png", (1, 6, 9, 4)), picture)


def test_colour_for_a_grey_model(cli, png):
    assert_allclose(pixels_of(cli, png, (1, 6, 9, 1))[..., 0], PICTURE.convert("L"), atol=2)


@pytest.mark.parametrize("size", [(17, 13), (224, 224), (200, 7)])
def test_resizing(cli, size):
    """Pillow weighs the borders otherwise, and rounds between its two passes."""
    picture = Image.fromarray(np.random.default_rng(1).integers(256, size=(70, 90, 3), dtype="u1"))
    picture.save("x.png")
    expected = np.array(picture.resize(size, Image.Resampling.BILINEAR))
    resized = pixels_of(cli, "x.png", (1, size[1], size[0], 3))
    assert_allclose(resized[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1)


def test_channels_first_and_no_batch(cli, png):
    assert_array_equal(pixels_of(cli, png, (1, 3, 6, 9)), PIXELS.transpose(2, 0, 1))
    assert_array_equal(cli.output(passthrough((6, 9, 3), np.uint8), png), PIXELS)


def test_flags_take_the_place_of_metadata(cli, png):
    model = passthrough(NHWC, about_input=image_metadata([1, 2, 3], [4, 8, 16]))
    assert_array_equal(cli.output(model, png)[0], (PIXELS - [1, 2, 3]) / [4, 8, 16])
    assert_array_equal(cli.output(model, "--mean", "-1", "--std", "2", png)[0], (PIXELS + 1.0) / 2)


def test_quantised_inputs(cli, png):
    def stored(quantization, **options):
        return cli.output(passthrough(NHWC, np.int8, quantization, **options), png)[0]

    centred = PIXELS.astype(int) - 128
    assert_array_equal(stored((0.3, 5)), centred)
    assert_array_equal(
        stored((1 / 127.5, -1), about_input=image_metadata([127.5], [127.5])), centred
    )
    halved = stored((1 / 64, 5), about_input=image_metadata([128], [128]))
    assert_array_equal(halved, np.round(centred / 2) + 5)


@pytest.mark.parametrize(
    ("model", "flags", "words"),
    [
        (passthrough(NHWC), [], "Give --mean and --std"),
        (passthrough(NHWC, np.int16, (0.1, 0)), [], "Give --mean and --std"),
        (passthrough(NHWC), ["--mean", "1,2", "--std", "1"], "one value or 3"),
        (passthrough(NHWC), ["--mean", "1", "--std", "0"], "std not zero"),
        (passthrough((1, 54), np.uint8), [], "not that of one picture"),
        (passthrough((2, 6, 9, 3), np.uint8), [], "not that of one picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_is_guessed(cli, png, model, flags, words):
    assert words in cli.refusal("run", model, png, *flags)


@pytest.mark.parametrize("file", ["x.png", "x.jpg", "x.bmp"])
def test_truncated_pictures(cli, file):
    PICTURE.save(file)
    whole = Path(file).read_bytes()
    for size in (12, len(whole) // 2, len(whole) - 30):
        message = cli.refusal("run", passthrough(NHWC, np.uint8), cli.write(file, whole[:size]))
        assert "damaged" in message or "truncated" in message


def test_a_huge_picture_is_refused_before_it_is_decoded(cli):
    PICTURE.save("x.bmp")
    file = bytearray(Path("x.bmp").read_bytes())
    struct.pack_into("<ii", file, 18, 20_000, 20_000)
    model = passthrough(NHWC, np.uint8)
    assert "20000 by 20000" in cli.refusal("run", model, cli.write("x.bmp", file))
