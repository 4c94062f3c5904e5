"""Times cuBLAS and cuDNN for pytorch.c, replayed from CUDA graphs so that Python costs nothing.

"start SETS PROBLEM" prepares a problem. "time COUNT" answers with the microseconds for each of
COUNT launches.
"""

import sys
import time
from collections.abc import Callable

import torch

TYPES = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}
SHARED_KEYS = {"batch", "type", "math"}
KEYS = {
    "matmul": {"m", "n", "k", "trans_a", "trans_b"},
    "conv": {"input", "in_channels", "out_channels", "filter", "stride", "padding", "dilation"}
    | {"groups"},
}

Keys = dict[str, str]
Launch = Callable[[], torch.Tensor]


def uniform(keys: Keys, *shape: int) -> torch.Tensor:
    return torch.empty(shape, dtype=TYPES[keys.get("type", "f32")], device="cuda").uniform_(-1, 1)


def matmul(keys: Keys) -> Launch:
    m, n, k = (int(keys[name]) for name in "mnk")
    batch = [int(keys["batch"])] if "batch" in keys else []
    a = uniform(keys, *batch, k, m).mT if "trans_a" in keys else uniform(keys, *batch, m, k)
    b = uniform(keys, *batch, n, k).mT if "trans_b" in keys else uniform(keys, *batch, k, n)
    out = uniform(keys, *batch, m, n)
    return lambda: torch.matmul(a, b, out=out)


def conv(keys: Keys) -> Launch:
    rank = keys["input"].count("x") + 1

    def axes(name: str, default: int) -> list[int]:
        """Channels-last needs two axes, so one gains another of size 1."""
        given = [int(size) for size in keys[name].split("x")] if name in keys else [default] * rank
        return [default] * (2 - rank) + given

    groups, channels = int(keys.get("groups", 1)), int(keys["in_channels"])
    x = uniform(keys, int(keys["batch"]), *axes("input", 1), channels).movedim(-1, 1)
    w = uniform(keys, int(keys["out_channels"]), *axes("filter", 1), channels // groups)
    w = w.movedim(-1, 1)
    function = torch.conv3d if rank == 3 else torch.conv2d
    geometry = axes("stride", 1), axes("padding", 0), axes("dilation", 1)
    return lambda: function(x, w, None, *geometry, groups)


class Problem:
    def __init__(self, sets: int, operation: str, keys: Keys) -> None:
        if unknown := set(keys) - SHARED_KEYS - KEYS[operation]:
            raise ValueError(f"the PyTorch peer has no {', '.join(sorted(unknown))}")
        tf32 = keys.get("math") == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
        self.launches = [(matmul if operation == "matmul" else conv)(keys) for _ in range(sets)]
        self.graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self.launches[0]()
        torch.cuda.synchronize()

    def capture(self, count: int) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        outputs = {}  # held, so that they rotate as the inputs do
        with torch.cuda.stream(torch.cuda.Stream()):
            self.launches[0]()
            graph.capture_begin()
            for i in range(count):
                outputs[i % len(self.launches)] = self.launches[i % len(self.launches)]()
            graph.capture_end()
        torch.cuda.synchronize()
        graph.replay()
        torch.cuda.synchronize()
        return graph

    def microseconds(self, count: int) -> float:
        if count not in self.graphs:
            self.graphs[count] = self.capture(count)
        start = time.perf_counter()
        self.graphs[count].replay()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6 / count


def main() -> None:
    torch.backends.cudnn.benchmark = True
    problem = None
    for line in sys.stdin:
        verb, count, *words = line.split()
        if problem and verb == "time":
            print(problem.microseconds(int(count)))
            continue
        problem = None
        torch.cuda.empty_cache()
        try:
            problem = Problem(int(count), words[0], dict(word.split("=") for word in words[1:]))
            print(0)
        except ValueError as refusal:
            print(refusal)


if __name__ == "__main__":
    main()
