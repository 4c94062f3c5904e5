"""Usage: neon_loops.py FEWEST_SUMS <DISASSEMBLY

Checks the main loop of a kernel for aarch64, which is the innermost loop with the most vector FMAs.
It must keep so many vectors of sums in registers, and no vector on the stack.
"""

import re
import sys

INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\s+(.*)")
BRANCH = re.compile(r"(?:b|b\.\w+|cbn?z|tbn?z)\s.*?\b([0-9a-f]+) <")
VECTOR_FMA = re.compile(r"fml[as]\s+(v\d+)\.(?:4s|2d)")
ON_THE_STACK = re.compile(r"(?:ld|st)\w+\s+\{?[qdsv]\d+.*\[(?:sp|x29)")


def innermost_loops(disassembly: str) -> list[list[str]]:
    found = map(INSTRUCTION.match, disassembly.splitlines())
    code = {int(each[1], 16): each[2] for each in found if each}
    jumps = ((int(to[1], 16), at) for at, text in code.items() if (to := BRANCH.match(text)))
    loops = [(start, end) for start, end in jumps if start <= end]
    return [
        [code.get(address, "") for address in range(start, end + 4, 4)]
        for start, end in loops
        if not any(start <= other_start and other_end < end for other_start, other_end in loops)
    ]


def sums_of(loop: list[str]) -> list[str]:
    return [fma[1] for fma in map(VECTOR_FMA.match, loop) if fma]


def main() -> None:
    loop = max(innermost_loops(sys.stdin.read()), key=lambda each: len(sums_of(each)))
    sums, spills = sums_of(loop), list(filter(ON_THE_STACK.match, loop))
    print(
        f"{len(sums)} vector FMAs on {len(set(sums))} registers in {len(loop)} instructions,"
        f" with {len(spills)} that spill"
    )
    if spills or len(set(sums)) < int(sys.argv[1]):
        sys.exit("\n".join(["That is not enough, or it spills:", *spills[:8]]))


if __name__ == "__main__":
    main()
