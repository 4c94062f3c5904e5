"""The wheel's commands, each of which starts the program of its name."""

import os
import signal
import subprocess
import sys
from typing import NoReturn

from ._errors import Error
from ._library import library
from ._native import IS_WINDOWS, bundled_command


def start(name: str) -> NoReturn:
    try:
        library()  # which says what to install if there is no OpenCL loader
    except Error as error:
        sys.exit(f"{name}: {error}")
    path, environment = bundled_command(name)
    if IS_WINDOWS:  # which has no exec. The command gets Ctrl-C too, and decides when to end.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([path, *sys.argv[1:]], env=environment))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
    os.execve(path, [name, *sys.argv[1:]], environment)


def bench() -> NoReturn:
    start("clgemm-bench")


def check() -> NoReturn:
    start("clgemm-check")


def info() -> NoReturn:
    start("clgemm-info")


def tune() -> NoReturn:
    start("clgemm-tune")
