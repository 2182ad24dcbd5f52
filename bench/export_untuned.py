"""Exports ten networks with seeded random weights, to show whether speed carries over.

They have other families, channel counts, image sizes and batches than the two suites. It needs
torch, torchvision, onnx and onnxruntime.
"""

import argparse
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import engines
import numpy as np
import torch
from onnxruntime import quantization
from torch import nn
from torchvision import models


def block(inputs: int, outputs: int) -> Any:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        width, *deeper = widths
        self.down = nn.Sequential(block(inputs, width), block(width, width))
        self.inner = None
        if deeper:
            self.inner = nn.Sequential(
                nn.MaxPool2d(2), UNet(width, deeper), nn.ConvTranspose2d(deeper[0], width, 2, 2)
            )
            self.up = block(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.inner(x)], 1)) if self.inner else x


def vocoder() -> Any:
    layers = [nn.Conv1d(80, 150, 7, padding=3)]
    for width in (150, 75):
        for kernel, dilation in ((3, 1), (7, 3), (11, 5)):
            padding = dilation * (kernel // 2)
            layers += [nn.LeakyReLU(0.1), nn.Conv1d(width, width, kernel, 1, padding, dilation)]
        layers += [nn.LeakyReLU(0.1), nn.ConvTranspose1d(width, width // 2, 8, 4, 2)]
    return nn.Sequential(*layers, nn.Conv1d(37, 1, 7, padding=3), nn.Tanh())


def networks() -> dict[str, tuple[Any, tuple[int, ...]]]:
    vit = models.VisionTransformer(176, 16, 6, num_heads=5, hidden_dim=200, mlp_dim=600)
    nn.init.normal_(vit.heads.head.weight, std=0.05)
    googlenet = models.googlenet(aux_logits=False, init_weights=False)
    return {
        "densenet121_f32": (models.densenet121(), (1, 3, 199, 199)),
        "googlenet_int8": (googlenet, (1, 3, 227, 227)),
        "gru_batch8_f32": (nn.GRU(70, 150, 2, bidirectional=True), (50, 8, 70)),
        "mnasnet_075_f32": (models.mnasnet0_75(), (1, 3, 211, 173)),
        "mobilenet_v3_large_batch8_int8": (models.mobilenet_v3_large(), (8, 3, 97, 97)),
        "regnet_y_400mf_batch8_f32": (models.regnet_y_400mf(), (8, 3, 90, 110)),
        "resnext50_f32": (models.resnext50_32x4d(), (1, 3, 131, 131)),
        "unet_f32": (UNet(3, [20, 44, 90]), (1, 3, 200, 148)),
        "vit_f32": (vit, (1, 3, 176, 176)),
        "vocoder_f32": (vocoder(), (1, 80, 87)),
    }


def export(network: Any, shape: tuple[int, ...], path: Path) -> None:
    rng = np.random.default_rng(1)
    first = engines.sample(shape, np.dtype(np.float32), rng)
    samples = [first, *(engines.vary(first, rng) for _ in range(5))]
    # One pass sets the statistics, so that values keep their range.
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.from_numpy(np.concatenate(samples)))
    example = (torch.from_numpy(first),)
    torch.onnx.export(network.eval(), example, path, input_names=["x"], dynamo=False)
    if path.stem.endswith("int8"):
        feeds = ({"x": x} for x in samples)
        reader = SimpleNamespace(get_next=lambda: next(feeds, None))
        activations = quantization.QuantType.QUInt8
        quantization.quantize_static(
            path, path, reader, per_channel=True, activation_type=activations
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)
    for name, (network, shape) in networks().items():
        export(network, shape, folder / f"{name}.onnx")
