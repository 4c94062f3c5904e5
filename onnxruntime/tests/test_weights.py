"""Each way that a model has of getting its weights."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import encoder, model, normal, tokens
from onnx import helper, numpy_helper

import clgemm.onnxruntime

WEIGHTS, X = normal(32, 32), normal(3, 32)
as_value = onnxruntime.OrtValue.ortvalue_from_numpy


def product(weights=WEIGHTS):
    return model("float[m, 32] x", "y", "y = MatMul(x, w)", w=weights)


def branches():
    body = """y = If(which) <
        then_branch = first () => (float[m, 32] b) { b = MatMul(x, w) },
        else_branch = second () => (float[m, 32] c) { p = MatMul(x, w) c = MatMul(p, w) }>"""
    return model("float[m, 32] x, bool which", "y", body, w=WEIGHTS)


def replacing(values):
    options = onnxruntime.SessionOptions()
    for name, value in values.items():
        options.add_initializer(name, value)
    return options


@pytest.mark.parametrize("how", ["file", "file in memory", "tensor"])
def test_external_data(how, tmp_path):
    """ONNX Runtime lets the caller reuse the last two once the session is made."""
    options, path = onnxruntime.SessionOptions(), tmp_path / "model.onnx"
    stored, given = WEIGHTS if how == "file" else -WEIGHTS, WEIGHTS.copy()
    onnx.save(product(stored), path, save_as_external_data=True, location="weights")
    value = as_value(given)
    if how == "tensor":
        options.add_external_initializers(["w"], [value])
    elif how == "file in memory":
        options.add_external_initializers_from_files_in_memory(["weights"], [given], [given.nbytes])
    session = clgemm.onnxruntime.session(path, None, options)
    given[:] = 0
    np.testing.assert_allclose(session.run(None, {"x": X})[0], X @ WEIGHTS, atol=1e-4)


def test_weights_that_the_options_replace(capfd):
    """They are merged and prepared like the model's own, by whichever thread comes first."""
    graph, feeds = encoder(), tokens(3, 11)
    shapes = dict(wq=(32, 32), wf=(32, 32), bv=[32], table=(50, 32), gamma=[32])
    values = {name: as_value(normal(*shape, scale=0.2)) for name, shape in shapes.items()}
    session = clgemm.onnxruntime.session(graph, None, replacing(values), verbose=1)
    wanted = onnxruntime.InferenceSession(graph.SerializeToString(), replacing(values))
    with ThreadPoolExecutor(4) as threads:
        for got in threads.map(lambda _: session.run(None, feeds), range(4)):
            np.testing.assert_allclose(got, wanted.run(None, feeds), atol=1e-4)
    assert "matmul m=33 n=96 k=32 constant_b=1" in capfd.readouterr().err


@pytest.mark.parametrize("is_replaced", [False, True])
def test_weights_of_an_outer_graph(is_replaced):
    w = normal(32, 32) if is_replaced else WEIGHTS
    values = {"w": as_value(w)} if is_replaced else {}
    session = clgemm.onnxruntime.session(branches(), None, replacing(values))
    for which, wanted in (True, X @ w), (False, X @ w @ w):
        got = session.run(None, {"x": X, "which": np.array(which)})[0]
        np.testing.assert_allclose(got, wanted, atol=1e-3)


def test_a_replacement_that_does_not_fit_is_named():
    values = {"w": as_value(normal(32, 8))}
    session = clgemm.onnxruntime.session(product(), None, replacing(values))
    with pytest.raises(Exception, match=r"w is given as f32 \[32, 8\], where the model has f32"):
        session.run(None, {"x": X})


def test_weights_that_a_run_replaces(agreeing):
    graph = model("float[m, 32] x, float[32, 32] w", "y", "y = MatMul(x, w)", w=WEIGHTS)
    agreeing(graph, {"x": X}, {"x": X, "w": normal(32, 32)}, {"x": X})


def test_sparse_weights(agreeing):
    graph = product()
    del graph.graph.initializer[:]
    values = numpy_helper.from_array(normal(32), "w")
    places = numpy_helper.from_array(np.arange(32) * 31)
    graph.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [32, 32]))
    agreeing(graph, {"x": X})
