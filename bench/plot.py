"""Plots the ratios in saved output of `scoreboard.py speed`, with a series for each file."""

import argparse
import re
from pathlib import Path

from matplotlib import pyplot, ticker


def read_ratios(path: Path) -> dict[str, float]:
    rows = re.findall(r"^(.+?) +error .*? ([\d.]+)x \|", path.read_text(), re.MULTILINE)
    return {name: float(ratio) for name, ratio in rows}


def main(results: list[Path], picture: Path) -> None:
    series = {path.stem: read_ratios(path) for path in results}
    first = series[results[0].stem]
    names = sorted(first, key=first.__getitem__)
    pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 8, "text.parse_math": False})
    figure, axes = pyplot.subplots(figsize=(7.5, 1 + 0.15 * len(names)), layout="constrained")
    for (label, ratios), marker in zip(series.items(), "o+xs" * len(series), strict=False):
        rows = [row for row, name in enumerate(names) if name in ratios]
        axes.scatter([ratios[names[row]] for row in rows], rows, 22, marker=marker, label=label)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ticker.ScalarFormatter())
    axes.set(xlabel="The fastest peer's time over Ulna's", ylim=(-1, len(names)))
    axes.set_yticks(range(len(names)), names)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.legend(loc="lower right")
    figure.savefig(picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="each file's name labels its series")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()
    main(arguments.results, arguments.output)
