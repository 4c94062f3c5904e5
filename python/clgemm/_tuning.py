"""Runs clgemm-tune, and takes up its results."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._launch import forget_plans
from ._library import (
    Error,
    contexts_with_weights,
    contexts_with_weights_lock,
    library,
    planned_problems,
)


def problems() -> list[str]:
    """The text of every problem that this process has made a plan for."""
    return list(planned_problems)


def find_tuner() -> str:
    """The one that belongs to $CLGEMM_LIBRARY, installed or in its build folder, comes first."""
    named = os.environ.get("CLGEMM_LIBRARY")
    top = Path(named).resolve().parent.parent if named else None
    folders = [str(top / "bin"), str(top)] if top else []
    found = shutil.which("clgemm-tune", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if not found:
        raise Error("clgemm-tune is not on the PATH; it is installed with libclgemm")
    return found


def database_folder() -> Path:
    """As the library finds it."""
    data = Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"))
    return Path(os.environ.get("CLGEMM_DB") or data / "clgemm")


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
    are not on the default one. Returns what `clgemm-tune --json` prints.
    """
    lines = problems() if texts is None else [texts] if isinstance(texts, str) else list(texts)
    if not lines:
        return []
    given = {"budget": budget, "device": device}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    command = [find_tuner(), "--json", *options, "/dev/stdin"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    update_contexts_with_weights()
    forget_plans()
    if done.returncode:
        raise Error(done.stderr.strip())
    return [json.loads(line) for line in done.stdout.splitlines()]
