"""Times a TFLite model through the delegate and ExecuteNetwork, beside `ulna bench`.

The three take turns. A figure is the lowest of the rounds' medians. Exits 1 if an adapter takes
more than 5% longer than Ulna's own API.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import engines

BAR = 1.05


def output_of(*words: object) -> str:
    return subprocess.run(
        [str(w) for w in words], check=True, capture_output=True, text=True
    ).stdout


def own_api(args: argparse.Namespace) -> float:
    flags = ["--threads", args.threads, "--runs", args.runs, "--json"]
    report = json.loads(output_of(args.build / "bin/ulna", "bench", args.model, *flags))
    return float(report["latency_ms"]["median"])


def execute_network(args: argparse.Namespace) -> float:
    flags = ["-c", "CpuAcc", "--number-of-threads", args.threads, "-I", args.runs, "-N"]
    printed = output_of(args.build / "bin/ExecuteNetwork", "-m", args.model, *flags)
    return statistics.median(map(float, re.findall(r"Inference time: (\S+) ms", printed)))


def delegate(args: argparse.Namespace) -> float:
    """From Python, with the copies of `set_tensor` and `get_tensor`."""
    inputs = engines.sample_inputs(args.model)
    step = engines.load("litert:ulna", args.model, inputs, args.threads)[0]
    times = []
    for _ in range(args.runs):
        start = time.perf_counter()
        step()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=100, help="in each round")
    args = parser.parse_args()

    ways = {"Ulna's API": own_api, "ExecuteNetwork": execute_network, "delegate": delegate}
    rounds = [[measure(args) for measure in ways.values()] for _ in range(args.rounds)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, milliseconds in zip(ways, best, strict=True):
        print(f"{name:16}{milliseconds:8.3f} ms{milliseconds / best[0]:8.3f}")
    return int(max(best) > BAR * best[0])


if __name__ == "__main__":
    sys.exit(main())
