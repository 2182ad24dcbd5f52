"""Times Ulna and ONNX Runtime where most calls bring a new shape, first calls included.

The two take turns call by call, so that other work on the machine slows both alike.
"""

import argparse
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

import ulna

Array = NDArray[Any]
PROMPT = [464, 2106, 286, 14492, 6140, 351]  # In GPT-2's vocabulary.


@dataclass
class Timed:
    """Runs a model, and adds up the time that it takes."""

    run: Callable[[dict[str, Array]], list[Array]]
    seconds: float = 0

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        start = time.perf_counter()
        outputs = self.run(inputs)
        self.seconds += time.perf_counter() - start
        return outputs


def load_both(path: Path, threads: int) -> tuple[Timed, Timed]:
    model = ulna.load(path, threads=threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its idle threads would otherwise spin through Ulna's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    return Timed(lambda x: list(model.run(x).values())), Timed(lambda x: session.run(None, x))


def print_times(ours: Timed, theirs: Timed) -> None:
    print(
        f"  Ulna {ours.seconds:.3f} s, ONNX Runtime {theirs.seconds:.3f} s: "
        f"{ours.seconds / theirs.seconds:.2f} of its time"
    )


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def embed(calls: int, threads: int) -> None:
    print(f"MiniLM, {calls} sentences of 4 to 256 tokens")
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ours, theirs = load_both(Path(path), threads)
    rng = np.random.default_rng(0)
    difference, memory = 0.0, []
    for _ in range(calls):
        ids = rng.integers(1000, 30000, (1, rng.integers(4, 257)))
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        difference = max(difference, np.abs(ours(inputs)[0] - theirs(inputs)[0]).max())
        memory.append(resident_megabytes())
    print_times(ours, theirs)
    print(f"  largest difference {difference:.1e}")
    quarters = ", ".join(f"{memory[(calls - 1) * part // 4]:.0f}" for part in range(1, 5))
    print(f"  resident MB, of both together, after each quarter: {quarters}")


def decode(path: Path, count: int, threads: int) -> None:
    print(f"distilgpt2, {count} tokens by greedy decoding")
    runners = load_both(path, threads)
    names = [f"past.{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    texts = [list(PROMPT) for _ in runners]
    caches = [[np.zeros((1, 12, 0, 64), np.float32)] * len(names) for _ in runners]
    for _ in range(count):
        for runner, text, cache in zip(runners, texts, caches, strict=True):
            seen = cache[0].shape[2]
            inputs = {
                "input_ids": np.array([text[seen:]]),
                "attention_mask": np.ones((1, len(text)), np.int64),
                "position_ids": np.arange(seen, len(text))[None],
            }
            logits, *cache[:] = runner(inputs | dict(zip(names, cache, strict=True)))
            text.append(int(logits[0, -1].argmax()))
    print_times(*runners)
    if texts[0] != texts[1]:
        raise SystemExit(f"the tokens differ: {texts[0]} and {texts[1]}")
    print("  the tokens are the same")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000, help="of MiniLM; 0 skips it")
    parser.add_argument("--decoder", type=Path, help="the file that export_distilgpt2.py wrote")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if options.calls > 0:
        embed(options.calls, options.threads)
    if options.decoder:
        decode(options.decoder, options.tokens, options.threads)


if __name__ == "__main__":
    main()
