#!/usr/bin/env python3
"""Checks which folders include which. Run it from the top folder; it prints each violation."""

import graphlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# Each may include those before it.
LAYERS = ["lib/base", "lib/problem", "lib/solvers", "lib/tuning", "lib/runtime", "lib/tooling"]
TOOLING_HEADER = "lib/tooling.h"

# What each part may include besides itself and clgemm.h. Host and kernels share headers in cl/.
MAY_INCLUDE = {
    **{layer: [*LAYERS[:i], "cl"] if i else [] for i, layer in enumerate(LAYERS)},
    "include": [],
    "cl": [],
    "blas": [],
    "onnxruntime": [],
    "python": [],
    "examples": [TOOLING_HEADER],
    "tuner": [TOOLING_HEADER],
    "tools": [TOOLING_HEADER, "tuner"],
    "tests": [TOOLING_HEADER, "tuner", "tools", "blas"],
}

SEARCH_PATH = ["include", "lib", "cl", "tools", "tests", "onnxruntime", "."]
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def part_of(path: str) -> str:
    if path == TOOLING_HEADER:
        return "lib/tooling"
    return "/".join(path.split("/")[: 2 if path.startswith("lib/") else 1])


def folder_of(path: str) -> str:
    return "lib/tooling" if path == TOOLING_HEADER else os.path.dirname(path)


def includes_of(path: str) -> Iterator[tuple[int, str]]:
    """The project's own files that `path` includes, with the numbers of the lines."""
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            beside = [os.path.dirname(path)] if match[1] == '"' else []
            candidates = (os.path.join(folder, match[2]) for folder in beside + SEARCH_PATH)
            found = next(filter(os.path.isfile, candidates), None)
            if found and not os.path.isabs(found):
                yield number, os.path.normpath(found)


def violations(paths: list[str]) -> Iterator[str]:
    included_folders: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        part = part_of(path)
        if part not in MAY_INCLUDE:
            yield f"{path}: {part} has no rule in {sys.argv[0]}"
            continue
        allowed = {part, "include", *MAY_INCLUDE[part]}
        for number, header in includes_of(path):
            if not allowed & {header, part_of(header)}:
                yield f"{path}:{number}: {part} may not include {header}"
            included_folders[folder_of(path)] |= {folder_of(header)} - {folder_of(path)}
    try:
        graphlib.TopologicalSorter(included_folders).prepare()
    except graphlib.CycleError as error:
        yield "a circle of includes: " + " -> ".join(reversed(error.args[1]))


def main() -> int:
    listed = subprocess.check_output(["git", "ls-files", "*.[ch]", "*.cl"], text=True)
    found = list(violations(listed.splitlines()))
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
