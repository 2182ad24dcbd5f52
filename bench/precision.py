"""Times float models in bfloat16 in Ulna and OpenVINO, with each one's error against float32."""

import argparse
from pathlib import Path

from scoreboard import Case, Workers, errors

ENGINES = ("ulna", "ulna:bfloat16", "openvino:bfloat16")


def main(models: list[Path], threads: int) -> None:
    workers = Workers()
    for model in models:
        case = Case(workers, model)
        row = f"{model.name:36}"
        for engine in ENGINES:
            error = errors(case.series(engine, threads), case.expected).max()
            workers.ask(engine, "load", model, case.inputs, threads)
            seconds = min(workers.ask(engine, "time") for _ in range(5))
            row += f" | {engine} {seconds * 1e3:.3g} ms, error {error:.1e}"
        print(row, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    main(arguments.models, arguments.threads)
