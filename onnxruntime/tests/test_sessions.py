"""What is left to the CPU provider, errors, new shapes, threads, options and recording."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from graphs import encoder, model, normal, tokens

import clgemm.onnxruntime

Fail = onnxruntime.capi.onnxruntime_pybind11_state.Fail
WEIGHTS = normal(32, 32)


def test_an_unknown_operator_parts_two_subgraphs(agreeing):
    body = "a = MatMul(x, w) b = Atan(a) c = MatMul(b, w) y = Add(c, a)"
    graph = model("float[m, 32] x", "y", body, w=WEIGHTS)
    session = agreeing(graph, {"x": normal(3, 32)}, left=["Atan"])
    assert session.subgraphs == 2
    assert session.left["Atan"] == "the operator is not served"


def test_each_refusal_has_its_reason(agreeing):
    body = """a = MatMul(x, w) d = Cast<to = 11>(a) f = Cast<to = 1>(d) n = Neg(f)
        y, where = MaxPool<kernel_shape = [2]>(n)"""
    graph = model("float[1, m, 32] x", "y where d", body, w=WEIGHTS)
    left = agreeing(graph, {"x": normal(1, 3, 32)}, left=["Cast", "Neg", "MaxPool"]).left
    assert left["Cast"] == "the type of d is not served"
    assert "no product" in left["Neg"]
    assert "indices" in left["MaxPool"]


@pytest.mark.slow
def test_a_shape_that_the_device_computes(agreeing):
    body = """s = ReduceMean<keepdims = 0>(x) n = Cast<to = 7>(s) r = Range(zero, n, one)
        y = Gather(x, r)"""
    graph = model("float[9] x", "y", body, zero=0, one=1)
    feeds = ({"x": normal(9, scale=0.01) + mean} for mean in (2.5, 5.5, 0.5))
    assert agreeing(graph, *feeds).subgraphs == 2


def test_the_branches_of_an_if(agreeing):
    body = """a = MatMul(x, w) y = If(which) <
        then_branch = first () => (float[m, 32] b) { b = MatMul(a, w) },
        else_branch = second () => (float[m, 32] c) { c = Identity(a) }>"""
    graph = model("float[m, 32] x, bool which", "y", body, w=WEIGHTS)
    feeds = ({"x": normal(3, 32), "which": np.array(which)} for which in (True, False))
    agreeing(graph, *feeds, left=["If"])


def test_a_mask_from_the_cpu_provider_does_not_part_the_products(agreeing):
    body = """a = MatMul(x, w) n = Neg(x) mask = Atan(n) b = Add(a, mask) y = MatMul(b, w)"""
    graph = model("float[m, 32] x", "y", body, w=WEIGHTS)
    assert agreeing(graph, {"x": normal(3, 32)}, left=["Neg", "Atan"]).subgraphs == 1


def test_an_index_out_of_range_is_an_error_and_the_session_goes_on(ours):
    session, feeds = ours(encoder()), tokens(3, 11)
    wanted = session.run(feeds)
    with pytest.raises(Fail, match="Gather.*an index is out of range"):
        session.run(feeds | {"ids": feeds["ids"] + 50})
    np.testing.assert_array_equal(session.run(feeds), wanted)


@pytest.mark.slow
def test_an_integer_divided_by_zero(ours):
    session = ours(model("int32[n] a, int32[n] b", "y", "y = Div(a, b)"))
    a = np.array([7, -7, -(2**31)], "i4")
    assert session.run({"a": a, "b": np.array([2, 2, -1], "i4")})[0].tolist() == [3, -3, -(2**31)]
    with pytest.raises(Fail, match="divided by zero"):
        session.run({"a": a, "b": np.array([1, 0, 1], "i4")})


def test_shapes_that_do_not_fit_are_named(ours):
    session = ours(model("float[m, k] x", "y", "y = MatMul(x, w)", w=WEIGHTS))
    with pytest.raises(Fail, match=re.escape("[3, 5] cannot be multiplied by [32, 32]")):
        session.run({"x": normal(3, 5)})


def test_a_device_error_names_its_cause(ours):
    """Each softmax is alive until the sum, and together they are a terabyte."""
    body = "e = Expand(x, shape) " + " ".join(f"s{i} = Softmax(e)" for i in range(128))
    body += " ".join(f" r{i} = Add({f'r{i - 1}' if i else 'e'}, s{i})" for i in range(128))
    body += " m = ReduceMean(r127) " + " ".join(
        f"a{i} = Add(s{i}, m) b{i} = ReduceMean(a{i})" for i in range(128)
    )
    graph = model("float[1] x", " ".join(f"b{i}" for i in range(128)), body, shape=[40000, 50000])
    with pytest.raises(Fail, match="OpenCL error.*(larger than the device allows|out of memory)"):
        ours(graph, optimise=False).run({"x": normal(1)})


def test_a_new_length_compiles_nothing(agreeing, monkeypatch, tmp_path):
    """Each program that is not yet in the context goes through the cache."""
    monkeypatch.setenv("CLGEMM_CACHE", str(tmp_path))
    session = agreeing(encoder(), tokens(3, 9), tokens(3, 16))
    programs = set(tmp_path.iterdir())
    assert programs
    for length in range(10, 16):
        session.run(tokens(3, length))
        assert session.steps
    assert set(tmp_path.iterdir()) == programs
    session.run(tokens(3, 12))
    assert session.steps is None


def test_an_empty_batch(agreeing):
    graph = model("float[m, 32] x", "y", "p = MatMul(x, w) y = Softmax(p)", w=WEIGHTS)
    agreeing(graph, {"x": normal(0, 32)}, {"x": normal(3, 32)})


def test_threads_run_at_once():
    graph, feeds = encoder(), [tokens(3, 9 + i % 4) for i in range(64)]
    shared, alone = clgemm.onnxruntime.session(graph), clgemm.onnxruntime.session(graph)
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda each: shared.run(None, each), feeds))
    for each, got in zip(feeds, results, strict=True):
        np.testing.assert_array_equal(got, alone.run(None, each))


def test_recording_gives_problems_for_the_tuner(ours, monkeypatch, tmp_path):
    monkeypatch.setenv("CLGEMM_RECORD", str(tmp_path / "model.txt"))
    session = ours(encoder())
    session.run(tokens(3, 11))
    products = {step for step in session.steps if step.startswith(("matmul", "attention"))}
    assert len(products) == 4
    assert products <= set((tmp_path / "model.txt").read_text().splitlines())


def test_options(capfd, tmp_path):
    graph = model("float[m, 32] x", "y", "y = MatMul(x, w)", w=WEIGHTS)
    path = tmp_path / "a model.onnx"
    path.write_bytes(graph.SerializeToString())
    options = onnxruntime.SessionOptions()
    for given in (graph, path, str(path), path.read_bytes()):
        assert clgemm.onnxruntime.session(given, None, options).get_providers()[0] == "clgemm"
    assert capfd.readouterr().err == ""
    session = clgemm.onnxruntime.session(graph, options={"verbose": True, "math": "tf32"})
    session.run(None, {"x": normal(3, 32)})
    assert "math=tf32" in capfd.readouterr().err
    with pytest.raises((Fail, RuntimeError), match='math is "fast"; it must be one of plain, tf32'):
        clgemm.onnxruntime.session(graph, math="fast")
    with pytest.raises((Fail, RuntimeError), match='no option "speed"'):
        clgemm.onnxruntime.session(graph, speed=1)
    with pytest.raises(clgemm.Error, match="no such card"):
        clgemm.onnxruntime.session(graph, "no such card")


@pytest.mark.slow
def test_tensors_of_many_chunks_go_through_pinned_memory(agreeing, monkeypatch):
    monkeypatch.setenv("CLGEMM_TEST_AS_GPU", "1")
    graph = model("float[n] a, float[m] b", "x y z", "x = Neg(a) y = Neg(b) z = Add(a, a)")
    feeds = ({"a": normal(n), "b": normal(m)} for n, m in [(5, 3), (1_500_001, 300_000)])
    agreeing(graph, *feeds, threads=2)


def test_bound_inputs_and_outputs_that_are_one_array():
    session = clgemm.onnxruntime.session(
        model("float[3, 32] x", "y", "y = MatMul(x, w)", w=WEIGHTS)
    )
    x = normal(3, 32)
    wanted = x @ WEIGHTS @ WEIGHTS
    value, binding = onnxruntime.OrtValue.ortvalue_from_numpy(x), session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    session.run_with_iobinding(binding)
    session.run_with_iobinding(binding)
    np.testing.assert_allclose(x, wanted, atol=1e-3)
