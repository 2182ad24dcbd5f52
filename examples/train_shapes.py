"""Trains a small CNN to tell shapes apart, with NumPy alone, and saves it as an int8 .tflite file.

Writes shapes.tflite, labels.txt, and a picture of a triangle as sample.png and sample.pgm.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tflite_writer as tflite
from drawing import LABELS, SIDE, draw, save_pgm, save_png

MEAN = STD = 127.5
STEPS = 900
BATCH = 32


class Conv:
    """A convolution without padding. `backward` follows the last `forward`."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int, random: np.random.Generator
    ) -> None:
        shape = (outputs, kernel, kernel, inputs)
        self.weights = random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32)
        self.bias = np.zeros(outputs, np.float32)
        self.kernel, self.stride = kernel, stride

    def forward(self, x: np.ndarray) -> np.ndarray:
        windows = sliding_window_view(x, (1, *self.weights.shape[1:]))
        self.x, self.windows = x, windows[:, :: self.stride, :: self.stride, 0, 0].copy()
        self.y: np.ndarray = np.tensordot(self.windows, self.weights, ((3, 4, 5), (1, 2, 3)))
        self.y += self.bias
        return self.y

    def backward(self, dy: np.ndarray) -> np.ndarray:
        self.gradients = [np.tensordot(dy, self.windows, ((0, 1, 2),) * 2), dy.sum((0, 1, 2))]
        taps, dx = np.tensordot(dy, self.weights, 1), np.zeros_like(self.x)
        side = dy.shape[1]
        for row, column in np.ndindex(self.kernel, self.kernel):
            reached = dx[:, row :: self.stride, column :: self.stride][:, :side, :side]
            reached += taps[:, :, :, row, column]
        return dx


class Network:
    """Three convolutions with ReLU, the maximum over the picture, and a linear layer."""

    def __init__(self, random: np.random.Generator) -> None:
        self.convs = [
            Conv(1, 8, 4, 2, random),
            Conv(8, 16, 3, 2, random),
            Conv(16, 32, 3, 1, random),
        ]
        self.head = Conv(32, len(LABELS), 1, 1, random)

    def forward(self, pictures: np.ndarray) -> np.ndarray:
        """Gives each label's probability."""
        x = (pictures.astype(np.float32) - MEAN) / STD
        for conv in self.convs:
            x = np.maximum(conv.forward(x), 0)
        logits = self.head.forward(x.max((1, 2), keepdims=True))[:, 0, 0]
        odds = np.exp(logits - logits.max(1, keepdims=True))
        probabilities: np.ndarray = odds / odds.sum(1, keepdims=True)
        return probabilities

    def gradients(self, pictures: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
        """Of the cross-entropy, in the order of `parameters`."""
        errors = self.forward(pictures) - np.eye(len(LABELS), dtype=np.float32)[labels]
        dy = self.head.backward(errors[:, None, None]) * (self.convs[-1].y == self.head.x)
        for conv in reversed(self.convs):
            dy = conv.backward(dy * (conv.y > 0))
        return [gradient for layer in [*self.convs, self.head] for gradient in layer.gradients]

    def parameters(self) -> list[np.ndarray]:
        return [p for layer in [*self.convs, self.head] for p in (layer.weights, layer.bias)]


def train(network: Network, random: np.random.Generator) -> None:
    """Uses Adam, with a rate that falls to zero, on pictures that are each seen once."""
    parameters = network.parameters()
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
    for step in range(1, STEPS + 1):
        labels = random.integers(len(LABELS), size=BATCH)
        gradients = network.gradients(draw(labels, random), labels)
        rate = 0.01 * (1 - step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for parameter, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)


def int8_range(low: float, high: float) -> tuple[float, int]:
    """The scale and zero point with which int8 spans `low` to `high`."""
    scale = (high - low) / 255
    return scale, round(-128 - low / scale)


def export(network: Network) -> bytes:
    """Quantises each activation to the range that it had in the last `forward`."""
    writer = tflite.Writer()

    def constants(name: str, weights: np.ndarray, bias: np.ndarray, x_scale: float) -> list[int]:
        scales = np.abs(weights).reshape(len(weights), -1).max(1) / 127
        stored = np.round((weights.T / scales).T).astype(np.int8)
        bias_scales = scales * x_scale
        stored_bias = np.round(bias / bias_scales).astype(np.int32)
        return [
            writer.constant(f"{name}/weights", stored, scales),
            writer.constant(f"{name}/bias", stored_bias, bias_scales),
        ]

    scale, zero_point = int8_range(-1, 1)
    x = picture = writer.tensor("picture", np.int8, (1, SIDE, SIDE, 1), scale, zero_point)
    for index, conv in enumerate(network.convs):
        inputs = [x, *constants(f"conv{index}", conv.weights, conv.bias, scale)]
        scale, zero_point = int8_range(0, float(conv.y.max()))
        y = writer.tensor(f"conv{index}", np.int8, (1, *conv.y.shape[1:]), scale, zero_point)
        x = writer.add(tflite.conv_relu(conv.stride), inputs, y)

    head = network.head
    pooled = writer.tensor("pooled", np.int8, (1, *head.x.shape[1:]), scale, zero_point)
    writer.add(tflite.max_pool(network.convs[-1].y.shape[1]), [x], pooled)
    row = (1, len(LABELS))
    logits = writer.tensor("logits", np.int8, row, *int8_range(head.y.min(), head.y.max()))
    inputs = [pooled, *constants("head", head.weights[:, 0, 0], head.bias, scale)]
    writer.add(tflite.FULLY_CONNECTED, inputs, logits)
    scores = writer.add(
        tflite.SOFTMAX, [logits], writer.tensor("scores", np.int8, row, 2**-8, -128)
    )

    return writer.finish(
        {picture: tflite.image_metadata([MEAN], [STD])},
        {scores: tflite.labels_metadata("labels.txt")},
        {"labels.txt": "\n".join(LABELS)},
    )


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    network = Network(random)
    train(network, random)

    labels = random.integers(len(LABELS), size=1000)
    accuracy = np.mean(network.forward(draw(labels, random)).argmax(1) == labels)
    print(
        f"Before quantisation, {accuracy:.1%} of {len(labels)} new pictures are classified rightly"
    )

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "shapes.tflite").write_bytes(export(network))
    (folder / "labels.txt").write_text("\n".join(LABELS))
    (sample,) = draw(np.array([LABELS.index("triangle")]), random)
    save_png(folder / "sample.png", sample)
    save_pgm(folder / "sample.pgm", sample)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files go")
    main(parser.parse_args().folder)
