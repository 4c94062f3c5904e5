"""Checks public models on the provider against ONNX Runtime's CPU provider.

Usage: check.py FOLDER [--half] [--device DEVICE] [MODEL]...
The models are fetched into FOLDER by models.py.
"""

import argparse
import sys
from pathlib import Path

import models
import numpy as np
import onnxruntime

import clgemm.onnxruntime

# Of the difference, relative to the whole output. Dynamic quantisation turns a last bit into a
# whole step, and Piper's vocoder amplifies.
TOLERANCES = {"minilm-quantised": 0.1, "piper": 1e-3}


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
        peer = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        for batch in given.batches:
            feeds = models.MODELS[name].feeds(batch, dtype)
            got, wanted = (each.run(None, feeds)[0].astype("f8") for each in (ours, peer))
            error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
            passes = bool(error <= (2e-2 if given.half else TOLERANCES.get(name, 1e-4)))
            failures += not passes
            verdict = "ok" if passes else "WRONG"
            print(f"{name}, batch {batch}: relative error {error:.1e}, {verdict}", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
