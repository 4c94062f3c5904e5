"""Runs clgemm-tune, and takes up its results."""

import contextlib
import itertools
import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._contexts import chosen_selector
from ._errors import Error
from ._launch import forget_plans
from ._library import contexts_with_weights, contexts_with_weights_lock, library, planned_problems
from ._native import database_folder, find_command


def problems() -> list[str]:
    """The text of every problem that this process has made a plan for."""
    return list(planned_problems)


def update_contexts_with_weights() -> None:
    """Like a new context, they pass over a file that is damaged or is for another device."""
    with contexts_with_weights_lock:
        contexts = list(contexts_with_weights)
    for context, path in itertools.product(contexts, database_folder().glob("*.json")):
        with contextlib.suppress(OSError):
            text = path.read_bytes()
            library().clgemm_context_load_database(context.handle, text, len(text))


def tune(
    texts: str | Iterable[str] | None = None,
    *,
    budget: float | None = None,
    device: str | None = None,
) -> list[dict[str, Any]]:
    """Tunes problems, by default all that have been used so far, within `budget` seconds.

    Later calls get the new kernels. `device` is as for clgemm-tune; name it if your PyOpenCL arrays
    are not on the one of set_device(). Returns what `clgemm-tune --json` prints.
    """
    lines = problems() if texts is None else [texts] if isinstance(texts, str) else list(texts)
    if not lines:
        return []
    given = {"budget": budget, "device": chosen_selector() if device is None else device}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    tuner, environment = find_command("clgemm-tune")
    if not tuner:
        raise Error("clgemm-tune is not on the PATH; it is installed with libclgemm")
    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder, "problems.txt")
        workload.write_text("\n".join(lines), "utf-8")
        command = [tuner, "--json", *options, str(workload)]
        done = subprocess.run(
            command, env=environment, capture_output=True, encoding="utf-8", errors="replace"
        )
    update_contexts_with_weights()
    forget_plans()
    if done.returncode:
        raise Error(done.stderr.strip())
    return [json.loads(line) for line in done.stdout.splitlines()]
