"""Compares the meaning of sentences with all-MiniLM-L6-v2, which it fetches from Hugging Face.

pip install huggingface_hub "tokenizers>=1"
python examples/embed.py "A dog runs." "A puppy is running." "Rates rose."
"""

import argparse

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

import ulna

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


def fetch_model(quantized: bool) -> str:
    name = "model_quantized.onnx" if quantized else "model.onnx"
    return hf_hub_download(REPOSITORY, f"onnx/{name}")


def tokenize(sentences: list[str]) -> dict[str, NDArray[np.int64]]:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.padding = Padding()
    tokenizer.truncation = Truncation(max_length=256)
    encodings = tokenizer.compile().encode_batch(sentences)
    return {
        "input_ids": np.array([encoding.ids for encoding in encodings], np.int64),
        "attention_mask": np.array([encoding.attention_mask for encoding in encodings], np.int64),
        "token_type_ids": np.array([encoding.type_ids for encoding in encodings], np.int64),
    }


def embed(model: ulna.Model, sentences: list[str]) -> NDArray[np.float32]:
    """A unit vector for each sentence: the direction of the mean of its tokens' states."""
    tokens = tokenize(sentences)
    states = model.run(tokens)["last_hidden_state"]
    sums = states.sum(axis=1, where=tokens["attention_mask"][..., None] == 1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--quantized", action="store_true", help="use the 8-bit model")
    arguments = parser.parse_args()
    model = ulna.load(fetch_model(arguments.quantized))
    query, *others = embed(model, [arguments.query, *arguments.sentences])
    for sentence, vector in zip(arguments.sentences, others, strict=True):
        print(f"{query @ vector:5.2f} {sentence}")
