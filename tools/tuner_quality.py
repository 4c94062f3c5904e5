#!/usr/bin/env python3
"""Measures how good clgemm-tune's search and the library's lookup are. Run it from a build folder.

search   ten seconds on each of eight problems, beside a hundred, and beside ten at random
lookup   thirty seeded shapes with the shipped database, and with none, beside tuning each
"""

import argparse
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

VARIED = [
    "matmul m=1536 n=1280 k=640",
    "matmul m=333 n=777 k=1111 trans_a=1 trans_b=1",
    "matmul m=8 n=3000 k=2048 trans_b=1",
    "matmul m=20000 n=48 k=96",
    "matmul m=49 n=49 k=32 batch=768 trans_b=1",
    "matmul m=768 n=768 k=512 trans_b=1 type=bf16",
    "conv batch=4 input=40x40 in_channels=96 out_channels=160 filter=3x3 padding=1x1",
    "conv batch=4 input=56x56 in_channels=128 out_channels=128 filter=5x5 padding=2x2 groups=128",
]


def random_shapes(seed: int, types: list[str]) -> list[str]:
    generator = random.Random(seed)

    def size(least: int, most: int) -> int:
        drawn: int = round(least * (most / least) ** generator.random())
        return drawn if generator.random() < 0.5 else -(-drawn // 16) * 16

    def shape(kind: int) -> str:
        transposes = f"trans_a={generator.choice('0001')} trans_b={generator.choice('01')}"
        if kind == 0:
            rows = generator.choice([1, 2, 3, 5, 8, 13, 24])
            return f"matmul m={rows} n={size(500, 6000)} k={size(500, 6000)} {transposes}"
        if kind < 4:
            return f"matmul m={size(50, 3000)} n={size(50, 3000)} k={size(50, 3000)} {transposes}"
        side = generator.choice([1, 3, 3, 5])
        return (
            f"conv batch={generator.choice('124')} input={size(7, 80)}x{size(7, 80)} "
            f"in_channels={size(8, 256)} out_channels={size(16, 256)} filter={side} "
            f"padding={side // 2} stride={generator.choice('112')}"
        )

    return [f"{shape(i % 6)} type={types[i // 6 % len(types)]}" for i in range(30)]


def tune(folder: Path, seconds: float, problems: list[str], *options: str) -> None:
    """With cold caches, the drivers' too."""
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(("CLGEMM_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"), cache)
        subprocess.run(
            ["./clgemm-tune", f"--budget={seconds * len(problems)}", *options, *problems],
            env=os.environ | caches | {"CLGEMM_DB": str(folder)},
            check=True,
            stdout=subprocess.DEVNULL,
        )


def compare(title: str, problems: list[str], ours: Path, theirs: Path | None) -> None:
    print(f"\n{title}", flush=True)
    subprocess.run(
        ["./clgemm-peers", "--peer", "database" if theirs else "untuned", *problems],
        env=os.environ | {"CLGEMM_DB": str(ours), "CLGEMM_PEER_DB": str(theirs)},
        check=True,
    )


def tune_for_no_less(folder: Path, seconds: float, problem: str) -> None:
    """A search ends early when it runs out of candidates, so others with new seeds follow it."""
    end, seed = time.monotonic() + seconds, 0
    while (left := end - time.monotonic()) > 0:
        tune(folder, max(left, 1), [problem], "--again", f"--seed={seed}")
        seed += 1


def measure_search(top: Path, seconds: float) -> None:
    for index, problem in enumerate(VARIED):
        folders = {name: top / f"{name}-{index}" for name in ("short", "long", "random")}
        tune(folders["short"], seconds, [problem])
        tune_for_no_less(folders["long"], 10 * seconds, problem)
        tune(folders["random"], seconds, [problem], "--random")
        for name, folder in folders.items():
            merge = ["./clgemm-tune", "--merge", str(folder)]
            into = os.environ | {"CLGEMM_DB": str(top / name)}
            subprocess.run(merge, env=into, check=True, stdout=subprocess.DEVNULL)
    compare("The search beside one ten times as long", VARIED, top / "short", top / "long")
    compare("The search beside a random one", VARIED, top / "short", top / "random")


def measure_lookup(top: Path, seconds: float, shapes: list[str]) -> None:
    tune(top / "tuned", seconds, shapes)
    compare("The shipped database beside tuning", shapes, top / "empty", top / "tuned")
    compare("Tuning beside no database; take the reciprocal", shapes, top / "tuned", None)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["search", "lookup"])
    parser.add_argument("--seconds", type=float, default=10, help="for each problem")
    parser.add_argument("--seed", type=int, default=1, help="of the shapes")
    parser.add_argument("--types", nargs="+", default=["f32"], help="that the shapes take in turn")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as top:
        if arguments.what == "search":
            measure_search(Path(top), arguments.seconds)
        else:
            shapes = random_shapes(arguments.seed, arguments.types)
            measure_lookup(Path(top), arguments.seconds, shapes)


if __name__ == "__main__":
    main()
