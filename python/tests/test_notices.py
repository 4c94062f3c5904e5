"""What the package says about uploads and about compiling."""

import io
import sys
import threading
import time
import warnings

import numpy as np
import pytest

import clgemm
from clgemm import _notices


@pytest.fixture(autouse=True)
def nothing_said_yet(monkeypatch):
    for name in ("told_of_compiling", "told_of_uploads"):
        monkeypatch.setattr(_notices, name, threading.Lock())
    monkeypatch.setattr(_notices, "uploads", {})
    monkeypatch.setattr(_notices, "seconds_compiling", 0.0)


def warnings_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(8):
            call()
    return [each for each in caught if each.category is clgemm.PerformanceWarning]


def test_weights_that_are_uploaded_again_get_one_warning(draw, upload):
    x, layers = upload(draw(1, 512)), [draw(512, 512) for _ in range(3)]
    (warning,) = warnings_of(lambda: [clgemm.matmul(x, w.T) for w in layers])
    assert "clgemm.prepare" in str(warning.message)
    assert warning.filename == __file__


def test_other_uses_get_none(draw, upload):
    x, w, small = upload(draw(1, 512)), draw(512, 512), draw(512, 8)
    prepared, column = clgemm.prepare(w), upload(draw(512, 1))

    def new_activations_in_one_place():
        w[...] = draw(512, 512)
        clgemm.matmul(w, column)

    assert not warnings_of(lambda: clgemm.matmul(x, prepared))
    assert not warnings_of(lambda: clgemm.matmul(x, small))
    assert not warnings_of(new_activations_in_one_place)


def test_host_arrays_alone_are_uploaded_only_to_a_gpu(draw):
    x, w = draw(1, 512), draw(512, 512)
    is_cpu = clgemm._contexts.current_context(None).is_cpu
    assert len(warnings_of(lambda: clgemm.matmul(x, w))) == (not is_cpu)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "lines"), [(Terminal, 1), (io.StringIO, 0)])
def test_short_builds_add_up_to_one_notice_on_a_terminal(monkeypatch, stream, lines):
    library = clgemm._library.library()
    plan = library.clgemm_plan_text
    monkeypatch.setattr(library, "clgemm_plan_text", lambda *all: time.sleep(0.3) or plan(*all))
    monkeypatch.setattr(_notices, "PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(sys, "stderr", stream())
    clgemm._launch.forget_plans()
    for size in range(1, 5):
        clgemm.matmul(np.ones((size, 3), "f4"), np.ones((3, 3), "f4"))
    assert sys.stderr.getvalue().count("they are cached") == lines


def test_a_wait_within_patience_gets_no_notice(monkeypatch):
    monkeypatch.setattr(_notices, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr(sys, "stderr", Terminal())
    clgemm._launch.forget_plans()
    clgemm.matmul(np.ones((3, 3), "f4"), np.ones((3, 3), "f4"))
    assert not sys.stderr.getvalue()
