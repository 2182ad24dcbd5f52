"""Runs clang-tidy on the project's own sources in a build, or on those of them that are named.

A kernel source is compiled for each instruction set, but it is checked for only one.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDERS = ("adapters", "bench", "examples", "python", "src", "tests", "tools")


def main(build: Path, paths: list[Path]) -> int:
    commands = {
        entry["file"]: entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if any(Path(entry["file"]).resolve().is_relative_to(path.resolve()) for path in paths)
    }
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    def passes(file: str) -> bool:
        command = ["clang-tidy-22", "--quiet", "-p", str(database), file]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(passes, commands))
    print(f"clang-tidy: {passed} of {len(commands)} files pass")
    return 0 if 0 < passed == len(commands) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[Path(name) for name in FOLDERS])
    arguments = parser.parse_args()
    sys.exit(main(arguments.build, arguments.paths))
