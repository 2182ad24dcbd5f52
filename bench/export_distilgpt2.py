"""Exports distilbert/distilgpt2 to ONNX with its key-value cache, for dynamic_shapes.py.

It needs torch, transformers and onnx, which nothing else in the project does.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, DynamicCache

LAYERS, HEADS, HEAD_SIZE = 6, 12, 64


class Step(torch.nn.Module):  # type: ignore[misc]
    """Takes new tokens and the cache so far, and gives their logits and the longer cache."""

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(
            "distilbert/distilgpt2", attn_implementation="eager"
        )

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = DynamicCache()
        for layer in range(LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return result.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    path = parser.parse_args().output

    parts = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
    inputs = {"input_ids": {1: "new"}, "attention_mask": {1: "all"}, "position_ids": {1: "new"}}
    inputs |= {f"past.{part}": {2: "past"} for part in parts}
    outputs = {"logits": {1: "new"}} | {f"present.{part}": {2: "all"} for part in parts}
    example = (
        torch.ones(1, 2, dtype=torch.int64),
        torch.ones(1, 5, dtype=torch.int64),
        torch.tensor([[3, 4]]),
        *(torch.zeros(1, HEADS, 3, HEAD_SIZE) for _ in parts),
    )
    torch.onnx.export(
        Step().eval(),
        example,
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=inputs | outputs,
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
