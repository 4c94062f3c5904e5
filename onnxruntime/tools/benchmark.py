"""Times whole models on the provider and on a peer, from NumPy arrays to NumPy arrays.

Usage: benchmark.py FOLDER [--peer cpu|pytorch] [--half] [--batches N...] [--start] [MODEL]...
The peer is ONNX Runtime's CPU provider, or PyTorch replayed from a CUDA graph. With --start, each
side runs in a new process, for its time to a first result and its peak memory.
"""

import argparse
import functools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import models
import onnxruntime

Run = Callable[[], Any]


@functools.lru_cache(maxsize=2)
def session_of(side: str, path: Path, device: str | None, math: str) -> Any:
    if side == "cpu":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))  # as many as PoCL has
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    import clgemm.onnxruntime

    return clgemm.onnxruntime.session(path, device, math=math)


def pytorch_runs(name: str, feeds: models.Feeds, half: bool) -> Iterator[Run]:
    """Each way that PyTorch has of running the model. The fastest counts."""
    import timm
    import torch

    torch.backends.cudnn.benchmark = True
    makers: list[Callable[[], Any]] = [lambda: models.in_pytorch(name, random=True)]
    if name == "vit":
        makers.append(lambda: timm.create_model("vit_base_patch16_224").eval())
    for make in makers:
        for layout in [torch.channels_last, torch.contiguous_format][: 1 + ("pixels" in feeds)]:
            with torch.device("cuda"):
                module = make()
            module = (module.half() if half else module).to(memory_format=layout)
            torch.cuda.empty_cache()  # of the weights in f32
            yield from replayed(module, feeds, layout)


def replayed(module: Any, feeds: models.Feeds, layout: Any) -> list[Run]:
    """With direct copies, and with copies through pinned memory."""
    import torch

    sources = [torch.from_numpy(each) for each in feeds.values()]
    inputs, pinned = [each.cuda() for each in sources], [each.pin_memory() for each in sources]

    def forward() -> Any:
        return module(*(x.contiguous(memory_format=layout) if x.ndim == 4 else x for x in inputs))

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.no_grad():
        with torch.cuda.stream(stream):
            forward(), forward()
        torch.cuda.empty_cache()  # of cuDNN's trials
        with torch.cuda.graph(graph, stream=stream):
            output = forward()
    graph.module = module  # whose weights it reads
    pinned_output = output.cpu().pin_memory()

    def direct() -> Any:
        for to, source in zip(inputs, sources, strict=True):
            to.copy_(source, non_blocking=True)
        graph.replay()
        return output.cpu().numpy()

    def staged() -> Any:
        for to, stage, source in zip(inputs, pinned, sources, strict=True):
            to.copy_(stage.copy_(source), non_blocking=True)
        graph.replay()
        return pinned_output.copy_(output).clone().numpy()

    return [direct, staged]


def runs_of(side: str, name: str, batch: int, given: argparse.Namespace) -> Iterator[Run]:
    dtype = "f2" if given.half else "f4"
    feeds = models.MODELS[name].feeds(batch, dtype)
    if side == "pytorch":
        return pytorch_runs(name, feeds, given.half)
    session = session_of(side, models.fetch(name, given.folder, dtype), given.device, given.math)
    return iter([lambda: session.run(None, feeds)])


def seconds_of(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def medians(runs: list[Run], given: argparse.Namespace) -> list[float]:
    """They take turns, with a rest in which the other side's threads stop spinning."""
    times: list[list[float]] = [[] for _ in runs]
    for run in runs:
        run()
    for _ in range(given.rounds):
        for run, own in zip(runs, times, strict=True):
            time.sleep(0.05)
            end = time.perf_counter() + given.seconds
            own.append(seconds_of(run))
            while time.perf_counter() < end:
                own.append(seconds_of(run))
    return [statistics.median(each) for each in times]


def device_bytes() -> int:
    """What this process has of NVIDIA's card. By now, a run needs no more."""
    import pynvml

    pynvml.nvmlInit()
    users = pynvml.nvmlDeviceGetComputeRunningProcesses(pynvml.nvmlDeviceGetHandleByIndex(0))
    return sum(each.usedGpuMemory for each in users if each.pid == os.getpid())


def first_result(side: str, name: str, batch: int, given: argparse.Namespace) -> None:
    start = time.perf_counter()
    run = next(runs_of(side, name, batch, given))
    run()
    seconds = time.perf_counter() - start
    run()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    if given.peer == "pytorch":
        peak = device_bytes()
    print(f"{seconds:.2f} s, {peak / 2**20:.0f} MiB")


def starts(name: str, batch: int, given: argparse.Namespace) -> str:
    def child(side: str, environment: dict[str, str]) -> str:
        command = [sys.executable, *sys.argv, "--child", side, name, str(batch)]
        return subprocess.check_output(command, env=os.environ | environment, text=True).strip()

    with tempfile.TemporaryDirectory() as empty:
        names = "CLGEMM_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"
        caches = {each: f"{empty}/{each}" for each in names}
        cold = child("clgemm", caches)
        return f"cold {cold}; warm {child('clgemm', caches)}; {given.peer} {child(given.peer, {})}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=["resnet50", "vit", "bert", "minilm"])
    parser.add_argument("--peer", choices=["cpu", "pytorch"], default="cpu")
    parser.add_argument("--half", action="store_true")
    parser.add_argument("--device")
    parser.add_argument("--math", default="plain")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.2, help="of each side in a round")
    parser.add_argument("--start", action="store_true")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    if given.child:
        return first_result(given.child[0], given.child[1], int(given.child[2]), given)
    for name in given.models:
        for batch in given.batches:
            if given.start:
                result = starts(name, batch, given)
            else:
                runs = [
                    run for by in ("clgemm", given.peer) for run in runs_of(by, name, batch, given)
                ]
                ours, *peers = medians(runs, given)
                peer = min(peers)
                result = (
                    f"{ours * 1e3:.3f} ms; {given.peer} {peer * 1e3:.3f}; score {peer / ours:.2f}"
                )
            print(f"{name}, batch {batch}: {result}", flush=True)


if __name__ == "__main__":
    main()
