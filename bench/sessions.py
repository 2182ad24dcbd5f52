"""Measures the throughput of several sessions on as many threads, over that of one.

  sessions.py MODEL [--sessions 2] [--threads 1] [--rounds 10]

The sessions share one model, loaded with `--threads`. Rounds of one and of all alternate, and the
best of each counts. Exits 1 if the ratio is under 0.9 for each session.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import engines

import ulna

ROUND_SECONDS = 0.25


def runs_per_second(bindings: list[ulna.Binding]) -> float:
    start = time.perf_counter()

    def count_runs(binding: ulna.Binding) -> int:
        runs = 0
        while time.perf_counter() < start + ROUND_SECONDS:
            binding.run()
            runs += 1
        return runs

    with ThreadPoolExecutor(len(bindings)) as pool:
        return sum(pool.map(count_runs, bindings)) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("--sessions", type=int, default=2)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()

    model = ulna.load(arguments.model, threads=arguments.threads)
    inputs = engines.sample_inputs(arguments.model)
    sessions = [model.session() for _ in range(arguments.sessions)]
    bindings = [session.bind(inputs, session.run(*inputs)) for session in sessions]
    one = several = 0.0
    for _ in range(arguments.rounds):
        one = max(one, runs_per_second(bindings[:1]))
        several = max(several, runs_per_second(bindings))
    print(f"1 session: {one:.0f} runs/s; {len(bindings)}: {several:.0f}; ratio {several / one:.2f}")
    sys.exit(several / one < 0.9 * len(bindings))


if __name__ == "__main__":
    main()
