"""Measures how much of each model's arena the default memory planner wastes.

  arenas.py MODEL... [--threads 1 2 4]

A plan has several layouts, nested: each thread's ring buffers, each backend's part, and the whole.
For each model this prints the arena, and the worst layout's size over its largest live set. MODEL
is a file or a folder of them. Exits 1 if a ratio is over 1.1.
"""

import argparse
import sys
from pathlib import Path

import engines

import ulna

BAR = 1.1


def measure(path: Path, threads: int) -> tuple[int, float]:
    """Gives the largest layout's bytes, and the worst ratio, over a load and a run."""
    layouts: list[tuple[int, int]] = []

    def planner(blocks: list[tuple[int, int, int]]) -> list[int]:
        offsets = ulna.plan_arena(blocks)
        end = max((at + block[0] for at, block in zip(offsets, blocks, strict=True)), default=0)
        layouts.append((-(-end // 64) * 64, ulna.largest_live_set(blocks)))
        return offsets

    ulna.load(path, threads=threads, planner=planner).run(*engines.sample_inputs(path))
    return max(size for size, _ in layouts), max(size / live for size, live in layouts if live)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2, 4])
    arguments = parser.parse_args()
    worst = 0.0
    print(f"{'KiB and ratio, with threads':44}", *(f"{count:14}" for count in arguments.threads))
    for given in arguments.models:
        for path in sorted(given.iterdir()) if given.is_dir() else [given]:
            results = [measure(path, threads) for threads in arguments.threads]
            print(
                f"{path.name:44}", *(f"{size / 1024:8.0f} {ratio:.3f}" for size, ratio in results)
            )
            worst = max(worst, *(ratio for _, ratio in results))
    print(f"worst ratio {worst:.3f}")
    sys.exit(worst > BAR)


if __name__ == "__main__":
    main()
