"""Draws small grey pictures of shapes, and saves them."""

import struct
import zlib
from pathlib import Path

import numpy as np

LABELS = ("circle", "square", "triangle", "cross")
SIDE = 32


def draw(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Gives uint8 [pictures, SIDE, SIDE, 1], with a random place, size, turn and shade for each."""

    def uniform(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, (len(labels), 1, 1)).astype(np.float32)

    rows, columns = np.indices((SIDE, SIDE), np.float32) - SIDE / 2
    rows, columns = rows + uniform(-3, 3), columns + uniform(-3, 3)
    radius, turn = uniform(7, 12), uniform(-0.3, 0.3)
    x = np.abs(columns * np.cos(turn) + rows * np.sin(turn))
    y = rows * np.cos(turn) - columns * np.sin(turn)

    # For each shape, about how many pixels a point lies outside it.
    far, near = np.maximum(x, np.abs(y)), np.minimum(x, np.abs(y))
    distances = [
        np.hypot(x, y) - radius,
        far - 0.8 * radius,
        np.maximum(y, 0.87 * x - 0.5 * y) - 0.55 * radius,
        np.maximum(far - radius, near - 0.25 * radius),
    ]
    ink = np.clip(0.5 - np.choose(labels[:, None, None], distances), 0, 1)

    shade = uniform(0, 0.25) + ink * uniform(0.5, 0.75) + random.normal(0, 0.03, ink.shape)
    shade = np.where(uniform(0, 1) < 0.5, shade, 1 - shade)
    pixels: np.ndarray = np.round(255 * shade.clip(0, 1)).astype(np.uint8)
    return pixels[..., None]


def save_pgm(path: Path, picture: np.ndarray) -> None:
    path.write_bytes(f"P5 {SIDE} {SIDE} 255\n".encode() + picture.tobytes())


def save_png(path: Path, picture: np.ndarray) -> None:
    def chunk(name: bytes, body: bytes) -> bytes:
        checksum = zlib.crc32(name + body)
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)

    unfiltered_rows = b"".join(b"\0" + row.tobytes() for row in picture)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIB4x", SIDE, SIDE, 8))
        + chunk(b"IDAT", zlib.compress(unfiltered_rows))
        + chunk(b"IEND", b"")
    )
