"""Times PyTorch for pytorch.c, on the device that its argument names: "cuda" or "cpu".

On a GPU, cuBLAS and cuDNN are called directly or replayed from a CUDA graph, in which Python costs
nothing, whichever is faster. The first line of output is PyTorch's version.

"start SETS PROBLEM" prepares a problem. "time COUNT" answers with the microseconds for each of
COUNT launches.
"""

import math
import shlex
import sys
import time
from collections.abc import Callable
from itertools import accumulate, pairwise

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

DEVICE = sys.argv[-1]
TYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "i8": torch.int8,
}
SHARED_KEYS = {"batch", "type", "math", "groups", "constant_b"}
# cuBLAS has no quantised weights, so it multiplies weights of A's type.
WEIGHT_KEYS = {"b_type", "scale_b", "zero_b", "block", "scale_type"}
FUSED_LAYER = {"bias": "1", "activation": "gelu", "t0": "element", "expression": "x + t0"}
KEYS = {
    "matmul": {"m", "n", "k", "trans_a", "trans_b"} | WEIGHT_KEYS | set(FUSED_LAYER),
    "conv": {"input", "in_channels", "out_channels", "filter", "stride", "padding", "dilation"}
    | {"pass"},
    "attention": {"heads", "kv_heads", "queries", "keys", "depth", "causal", "mask", "stride_mask"},
}
PERIOD = 100003  # as in lib/tooling/trial.c
GRADIENTS = ["data_gradient", "filter_gradient"]

Keys = dict[str, str]
Launch = Callable[[], object]


def uniform(keys: Keys, *shape: int) -> torch.Tensor:
    dtype = TYPES[keys.get("type", "f32")]
    bound = 1 if dtype.is_floating_point else 127
    count = math.prod(shape)
    period = torch.empty(min(count, PERIOD), device=DEVICE).uniform_(-bound, bound).to(dtype)
    return period.repeat(-(-count // PERIOD))[:count].view(shape)


def byte_matmul(keys: Keys, m: int, n: int, k: int) -> Launch:
    """cuBLAS wants both inputs k-major, and gets them so for free whatever the problem says."""
    a, b, one = uniform(keys, m, k), uniform(keys, n, k).mT, torch.ones((), device="cuda")
    if keys["type"] == "i8":
        return lambda: torch._int_mm(a, b)
    return lambda: torch._scaled_mm(a, b, one, one, out_dtype=torch.bfloat16)


def integer_matmul(a: torch.Tensor, b: torch.Tensor) -> Launch:
    if a.dim() > 2:
        raise ValueError("PyTorch has no batched matmul of i8")
    out = torch.zeros(len(a), b.shape[1], dtype=torch.int32)
    return lambda: torch._int_mm(a, b, out=out)


def grouped_matmul(a: torch.Tensor, weights: torch.Tensor, out: torch.Tensor) -> Launch:
    """The rows are dealt as in lib/tooling/trial.c."""
    shares = [0, *accumulate(1.5 ** (group % 8) for group in range(len(weights)))]
    runs = [slice(*ends) for ends in pairwise(round(len(a) * s / shares[-1]) for s in shares)]
    return lambda: [torch.mm(a[run], b, out=out[run]) for run, b in zip(runs, weights, strict=True)]


def fused_layer(keys: Keys, a: torch.Tensor, b: torch.Tensor, residual: torch.Tensor) -> Launch:
    if not FUSED_LAYER.items() <= keys.items():
        raise ValueError(f"the PyTorch peer's only fused layer is {FUSED_LAYER}")
    bias = uniform(keys, b.shape[-1])
    if a.dim() == 2:  # where cuBLAS adds the bias itself
        return lambda: functional.gelu(torch.addmm(bias, a, b)) + residual
    return lambda: functional.gelu(torch.bmm(a, b) + bias) + residual


def matmul(keys: Keys) -> Launch:
    m, n, k = (int(keys[name]) for name in "mnk")
    if keys.get("type") in ("e4m3", "i8") and DEVICE == "cuda":
        return byte_matmul(keys, m, n, k)
    batch = [int(keys["batch"])] if "batch" in keys else []
    of_b = [int(keys["groups"])] if "groups" in keys else batch
    a = uniform(keys, *batch, k, m).mT if "trans_a" in keys else uniform(keys, *batch, m, k)
    b = uniform(keys, *of_b, n, k).mT if "trans_b" in keys else uniform(keys, *of_b, k, n)
    if keys.get("type") == "i8":
        return integer_matmul(a, b)
    out = uniform(keys, *batch, m, n)
    if keys.keys() & FUSED_LAYER:
        return fused_layer(keys, a, b, out)
    return grouped_matmul(a, b, out) if "groups" in keys else lambda: torch.matmul(a, b, out=out)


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
    if "pass" not in keys:
        return lambda: function(x, w, None, *geometry, groups)
    if keys["pass"] not in GRADIENTS:
        raise ValueError(f"the PyTorch peer has no pass={keys['pass']}")
    dy = function(x, w, None, *geometry, groups).uniform_(-1, 1)
    wanted = [keys["pass"] == name for name in GRADIENTS] + [False]
    return lambda: torch.ops.aten.convolution_backward(
        dy, x, w, None, *geometry, False, axes("output_padding", 0), groups, wanted
    )


def attention(keys: Keys) -> Launch:
    """With cuDNN on a GPU, or in f32, which that lacks, with the memory-efficient kernel."""
    batch, heads, queries, count, depth = (
        int(keys[name]) for name in ("batch", "heads", "queries", "keys", "depth")
    )
    kv_heads, is_causal = int(keys.get("kv_heads", heads)), "causal" in keys
    if is_causal and queries != count:
        raise ValueError("PyTorch's causal attention needs as many queries as keys")
    q = uniform(keys, batch, heads, queries, depth)
    k, v = (uniform(keys, batch, kv_heads, count, depth) for _ in "kv")
    mask = None
    if "mask" in keys:
        strides = keys.get("stride_mask", "1x1x1").split("x")
        axes = zip((batch, heads, queries), strides, strict=True)
        mask = uniform(keys, *(size if int(stride) else 1 for size, stride in axes), count)
        mask = mask > -0.5 if keys["mask"] == "bool" else mask
    on_gpu = SDPBackend.CUDNN_ATTENTION if "type" in keys else SDPBackend.EFFICIENT_ATTENTION
    backend = on_gpu if DEVICE == "cuda" else SDPBackend.FLASH_ATTENTION

    def launch() -> torch.Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(
                q, k, v, mask, is_causal=is_causal, enable_gqa=kv_heads != heads
            )

    return launch


OPERATIONS = {"matmul": matmul, "conv": conv, "attention": attention}


class Problem:
    def __init__(self, sets: int, operation: str, keys: Keys) -> None:
        if unknown := set(keys) - SHARED_KEYS - KEYS[operation]:
            raise ValueError(f"the PyTorch peer has no {', '.join(sorted(unknown))}")
        tf32 = keys.get("math") == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
        self.launches = [OPERATIONS[operation](keys) for _ in range(sets)]
        self.graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self.calls: dict[int, bool] = {}  # whether they beat the graph of so many
        self.next = 0
        self.launches[0]()
        if DEVICE == "cuda":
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

    def eager_microseconds(self, count: int) -> float:
        start = time.perf_counter()
        for i in range(self.next, self.next + count):
            self.launches[i % len(self.launches)]()
        self.next += count
        return (time.perf_counter() - start) * 1e6 / count

    def replayed_microseconds(self, count: int) -> float:
        start = time.perf_counter()
        self.graphs[count].replay()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6 / count

    def called_microseconds(self, count: int) -> float:
        outputs = {}  # held, so that they rotate as the inputs do
        start = time.perf_counter()
        for i in range(count):
            outputs[i % len(self.launches)] = self.launches[i % len(self.launches)]()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6 / count

    def microseconds(self, count: int) -> float:
        if DEVICE == "cpu":
            return self.eager_microseconds(count)
        if count not in self.graphs:
            self.graphs[count] = self.capture(count)
            self.called_microseconds(min(count, len(self.launches) + 1))  # to allocate the outputs
            self.calls[count] = self.called_microseconds(count) < self.replayed_microseconds(count)
        if self.calls[count]:
            return self.called_microseconds(count)
        return self.replayed_microseconds(count)


def main() -> None:
    print(torch.__version__)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    problem = None
    for line in sys.stdin:
        verb, count, *words = shlex.split(line)
        if problem and verb == "time":
            print(problem.microseconds(int(count)))
            continue
        problem = None
        torch.cuda.empty_cache()
        try:
            problem = Problem(int(count), words[0], dict(word.split("=") for word in words[1:]))
            print(0)
        except (ValueError, RuntimeError) as refusal:
            print(str(refusal).partition("\n")[0])


if __name__ == "__main__":
    main()
