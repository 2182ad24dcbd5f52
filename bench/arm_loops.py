"""Simulates the hot inner loops of an AArch64 build with llvm-mca, and prints a table of them.

A loop's bound is the time that the core takes to issue its multiplies and nothing else. Exits 1 if
a GEMM loop touches the stack, or falls short of its share of the bound.
"""

import argparse
import functools
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

LEVELS = ["neon", "neon_dot", "neon_i8mm"]
FEATURES = "--mattr=+dotprod,+fullfp16,+i8mm,+bf16"
ITERATIONS = 200
# SADALP is the second half of a multiply-add of bytes on plain Neon.
MULTIPLY = re.compile(r"(fml[as]|fmul|sm(ull|lal)2?|sadalp|sdot|smmla|bfmmla|sqrdmulh|mul|mla)\s+v")
BRANCH = re.compile(r"(b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+)")


@dataclass(frozen=True)
class Core:
    name: str
    level: str
    bar: float  # The share of the bound that a GEMM must reach.


# LLVM simulates the Cortex-A72 with its model of the Cortex-A57.
CORES = [
    Core("cortex-a55", "neon_dot", 0.70),
    Core("cortex-a72", "neon", 0.85),
    Core("neoverse-n1", "neon_dot", 0.85),
    Core("neoverse-n2", "neon_i8mm", 0.85),
]


@dataclass(frozen=True)
class Kernel:
    title: str
    function: str  # A pattern for the name, without namespaces.
    landmark: str  # A pattern for an instruction that tells the loop from its neighbours.
    has_bar: bool = False
    level: str = "neon"  # The lowest that has it.


BYTES = "(Split)?ByteProducts"
INTEGERS = r"\w*(Byte|Short)Products"
STORE = r"str\s+[qd]\d+, \[x"
KERNELS = [
    Kernel("GEMM, float32", r"Tile<FloatProducts, float, 6, 4,", "prfm", has_bar=True),
    Kernel("GEMM, int8", rf"Tile<{BYTES}, signed char, [46], 4,", "prfm", has_bar=True),
    Kernel("GEMM, float16", r"Tile<Float16Products, float, 6, 4,", "prfm", level="neon_dot"),
    Kernel("GEMM, bfloat16", r"Tile<Bfloat16Products, float, 6, 4,", "prfm", level="neon_i8mm"),
    Kernel("GEMM, int16 by int8", r"Tile<SplitShortProducts, short, 4, 4,", "prfm"),
    Kernel("Depthwise 3x3, float32", r"Slider<FloatProducts, float, 3, 1\b", STORE),
    Kernel("Depthwise 3x3, int8", rf"Slider<{INTEGERS}, signed char, 3, 1\b", STORE),
    Kernel("Depthwise 5x5, float32", r"Slider<FloatProducts, float, 5, 1\b", STORE),
    Kernel("Depthwise 5x5, int8", rf"Slider<{INTEGERS}, signed char, 5, 1\b", STORE),
    Kernel("LSTM product, float32", r"Tile<FloatProducts, float, 1, 4,", "prfm"),
    Kernel("LSTM product, int8", rf"Tile<{BYTES}, int, 1, 4,", "prfm"),
    Kernel("LSTM gates, float32", r"for_each_row<&FloatRow<true>::lstm", "fdiv"),
    Kernel("LSTM gates, int8", r"fixed_lstm\(", "sqrdmulh"),
]

Code = dict[int, str]  # Instructions by address.


def output_of(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def functions(build: Path, level: str) -> dict[str, Code]:
    library = build / "src/backends/cpu" / f"libulna_kernels_{level}.a"
    listing = output_of("llvm-objdump-19", "-dC", "--no-show-raw-insn", FEATURES, str(library))
    found: dict[str, Code] = {}
    for line in listing.splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            name = re.sub(r"ulna::cpu::\w+::(\(anonymous namespace\)::)?", "", heading[1])
            code = found[name] = {}
        elif instruction := re.match(r" +([0-9a-f]+):\s+(.*?)( <.*|\s*//.*)?$", line):
            code[int(instruction[1], 16)] = instruction[2]
    return found


def multiplies(loop: Iterable[str]) -> list[str]:
    return [instruction for instruction in loop if MULTIPLY.match(instruction)]


def target(instruction: str) -> int | None:
    branch = BRANCH.match(instruction)
    return int(branch[2], 16) if branch else None


def loop_at(code: Code, head: int) -> Code:
    """The way from `head` back to itself that takes no other conditional branch, if any."""
    path: Code = {}
    address: int | None = head
    while address is not None and address in code and address not in path:
        instruction = path[address] = code[address]
        if instruction.startswith("ret"):
            break
        is_taken = target(instruction) == head or re.match(r"b\s", instruction)
        address = target(instruction) if is_taken else address + 4
        if address == head:
            return path
    return {}


def is_around(outer: Code, inner: Code) -> bool:
    has_more = len(multiplies(outer.values())) > len(multiplies(inner.values()))
    return inner.keys() < outer.keys() or (has_more and not inner.keys().isdisjoint(outer))


def inner_loops(code: Code, landmark: str) -> list[list[str]]:
    """The loops that have that instruction and that multiply, but for those around another."""
    heads = sorted({head for head in map(target, code.values()) if head is not None})
    paths = [loop_at(code, head) for head in heads]
    paths = [
        path
        for path in paths
        if multiplies(path.values()) and re.search(landmark, "\n".join(path.values()))
    ]
    return [list(p.values()) for p in paths if not any(is_around(p, other) for other in paths)]


def hottest_loop(build: Path, kernel: Kernel, core: Core) -> list[str]:
    """The inner loop with the most multiplies, from the highest level that has the kernel."""
    for level in reversed(LEVELS[: LEVELS.index(core.level) + 1]):
        found = [
            loop
            for name, code in functions(build, level).items()
            if re.search(kernel.function, name)
            for loop in inner_loops(code, kernel.landmark)
        ]
        if found:
            return max(
                found, key=lambda loop: (len(multiplies(loop)), sum("[x" in line for line in loop))
            )
    sys.exit(f"{build} has no loop in a function that matches {kernel.function}")


def simulate(loop: list[str], core: Core, figure: str) -> float:
    text = "\n".join(re.sub(r"0x\w+$", ".", line) if BRANCH.match(line) else line for line in loop)
    report = output_of(
        "llvm-mca-19",
        "-mtriple=aarch64",
        f"-mcpu={core.name}",
        f"-iterations={ITERATIONS}",
        text=text,
    )
    return float(re.findall(rf"{figure}:\s+(\S+)", report)[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of an AArch64 build")
    parser.add_argument(
        "--show", metavar="TITLE", help="print the loops whose title has this in it"
    )
    args = parser.parse_args()

    print("| Loop |", " | ".join(core.name for core in CORES), "|")
    print("|---" * (len(CORES) + 1) + "|")
    faults = []
    for kernel in KERNELS:
        cells = []
        for core in CORES:
            if LEVELS.index(core.level) < LEVELS.index(kernel.level):
                cells.append("-")
                continue
            loop = hottest_loop(args.build, kernel, core)
            cycles = simulate(loop, core, "Total Cycles") / ITERATIONS
            bound = simulate(multiplies(loop), core, "Block RThroughput")
            spills = sum("[sp" in instruction for instruction in loop)
            cell = f"{bound:.0f} / {cycles:.0f} = {bound / cycles:.0%}"
            cells.append(cell + (f", {spills} stack" if spills else ""))
            if kernel.has_bar and (spills or bound / cycles < core.bar):
                faults.append(f"{kernel.title} on {core.name}: {cells[-1]}")
            if args.show and args.show in kernel.title:
                print(f"{kernel.title} on {core.name}:", *loop, sep="\n    ")
        print(f"| {kernel.title} |", " | ".join(cells), "|")
    for fault in faults:
        print("Short of the bar:", fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
