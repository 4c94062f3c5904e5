"""What the package says, once each, about time that the caller might not expect to spend."""

import contextlib
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any

PATIENCE_SECONDS = 2.0
CACHED_SECONDS = 0.1  # a plan that takes longer was compiled

LARGE_BYTES = 1 << 20
TOO_MANY_UPLOADS = 3
MOST_WATCHED = 4096
SAMPLES = 64


class PerformanceWarning(UserWarning):
    """A call gives the right result, in far more time than it needs."""


seconds_compiling = 0.0

# Whoever takes one of these first gives that notice.
told_of_compiling, told_of_uploads = threading.Lock(), threading.Lock()

# How often each operand was uploaded, by its address, its size and some of its values.
uploads: dict[tuple[int, int, bytes], int] = {}


def tell_of_compiling() -> None:
    if told_of_compiling.acquire(blocking=False):
        message = "clgemm: compiling kernels for this device; they are cached for later runs"
        print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Many short builds keep a terminal waiting as one long one does, so their times add up."""
    global seconds_compiling
    if told_of_compiling.locked() or not getattr(sys.stderr, "isatty", bool)():
        yield
        return
    left = max(PATIENCE_SECONDS - seconds_compiling, CACHED_SECONDS)
    timer, start = threading.Timer(left, tell_of_compiling), time.monotonic()
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if (seconds := time.monotonic() - start) > CACHED_SECONDS:
            seconds_compiling += seconds


def depth_of_caller() -> int:
    """As a stacklevel for the function that calls this."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth


def note_upload(name: str, array: Any, is_attention: bool = False) -> None:
    """New activations often get the old ones' address, so values tell them from weights."""
    if array.nbytes < LARGE_BYTES or told_of_uploads.locked():
        return
    sample = array.flat[:: array.size // SAMPLES + 1].tobytes()
    key = array.ctypes.data, array.nbytes, sample
    if len(uploads) >= MOST_WATCHED:
        uploads.clear()
    count = uploads[key] = uploads.get(key, 0) + 1
    if count >= TOO_MANY_UPLOADS and told_of_uploads.acquire(blocking=False):
        uploads.clear()
        remedy = "keep it there with pyopencl.array.to_device()"
        if not is_attention and name in ("b", "scale_b", "zero_b"):
            remedy = "copy weights once with clgemm.prepare()"
        elif not is_attention:
            remedy += ", or if it is weights, make it b and use clgemm.prepare()"
        warnings.warn(
            f"the same host array of {array.nbytes / 2**20:.0f} MiB, with the shape {array.shape},"
            f" is uploaded to the device again at each call; {remedy}",
            PerformanceWarning,
            stacklevel=depth_of_caller(),
        )
