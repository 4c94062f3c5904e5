import re

import numpy as np
import onnxruntime
import pytest

import clgemm.onnxruntime

onnxruntime.set_default_logger_severity(4)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also the cases that compile for minutes")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: run only with --all")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


class Ours:
    """A session, with what its verbose option has said."""

    def __init__(self, model, capfd, **settings):
        self.capfd = capfd
        capfd.readouterr()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.pop("threads", 1)
        if not settings.pop("optimise", True):
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = clgemm.onnxruntime.session(model, None, options, verbose=1, **settings)
        said = capfd.readouterr().err
        self.left = dict(re.findall(r'leaves (\S+) ".*" to the CPU provider: (.*)', said))
        self.subgraphs = sum(map(int, re.findall(r"nodes, in (\d+) subgraph", said)))
        self.steps = None

    def run(self, feeds):
        """Sets `steps` if it builds any."""
        outputs = self.session.run(None, feeds)
        said = self.capfd.readouterr().err
        self.steps = re.findall(r"clgemm:   (.*)", said) if "clgemm: built" in said else None
        return outputs

    def kinds(self):
        return [step.split()[0] for step in self.steps]


@pytest.fixture
def ours(capfd):
    return lambda model, **settings: Ours(model, capfd, **settings)


@pytest.fixture
def agreeing(ours):
    """Runs a model on both providers for each set of feeds, and returns ours."""

    def check(model, *feeds, tolerance=2e-5, left=(), **settings):
        session = ours(model, **settings)
        assert set(session.left) == set(left), session.left
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        peer = onnxruntime.InferenceSession(model.SerializeToString(), options)
        for each in feeds:
            for got, wanted in zip(session.run(each), peer.run(None, each), strict=True):
                assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
                got, wanted = got.astype("f8"), wanted.astype("f8")
                size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * size)
        return session

    return check
