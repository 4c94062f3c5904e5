"""Checks public models on the provider against ONNX Runtime's CPU provider.

Usage: check.py FOLDER [--half] [--device DEVICE] [MODEL]...
The models are fetched into FOLDER by models.py.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import models
import numpy as np
import onnxruntime

import clgemm.onnxruntime


def cpu_session(path: Path, optimises: bool) -> Any:
    options = onnxruntime.SessionOptions()
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def distance(got: Any, wanted: Any) -> float:
    if got.shape != wanted.shape:
        return np.inf
    got, wanted = got.astype("f8"), wanted.astype("f8")
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(models.MODELS))
    parser.add_argument("--half", action="store_true")
    parser.add_argument("--device")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 3])
    given = parser.parse_intermixed_args()
    dtype, failures = "f2" if given.half else "f4", 0
    for name in given.models:
        path = models.fetch(name, given.folder, dtype)
        ours = clgemm.onnxruntime.session(path, given.device, verbose=given.verbose)
        peer = cpu_session(path, optimises=True)
        for batch in given.batches:
            feeds = models.MODELS[name].feeds(batch, dtype)
            wanted = peer.run(None, feeds)[0]
            error = distance(ours.run(None, feeds)[0], wanted)
            allowed = 2e-2 if given.half else 1e-3 if name == "piper" else 1e-4
            if "quantised" in name:
                # A last bit moves an activation by a whole step, so the peer differs from itself.
                allowed = 1.5 * distance(cpu_session(path, False).run(None, feeds)[0], wanted)
            verdict = "ok" if error <= allowed else "WRONG"
            failures += verdict != "ok"
            print(
                f"{name}, batch {batch}: error {error:.1e} of {allowed:.1e}, {verdict}", flush=True
            )
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
