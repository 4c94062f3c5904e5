"""Random sequences of views and copies, beside NumPy. Two or three kernels serve them all."""

import numpy as np
import pytest
from graphs import model, normal
from random_graphs import random_move


@pytest.mark.parametrize("is_constant", [False, True], ids=["on the device", "on the host"])
def test_moves(ours, is_constant):
    rng = np.random.default_rng(1)
    start = rng.normal(size=(4, 6, 10)).astype("f4")
    body, constants, wanted = [], {"x": start} if is_constant else {}, {}
    for sequence in range(100):
        name, x = "x", start
        for move in range(6):
            call, more, x = random_move(rng, x)
            names = [f"c{sequence}_{move}_{i}" for i in range(len(more))]
            constants |= dict(zip(names, more, strict=True))
            body.append(f"y{sequence}_{move} = {call}({', '.join([name, *names])})")
            name = f"y{sequence}_{move}"
        wanted[name] = x
    inputs = "" if is_constant else "float[4, 6, 10] x"
    session = ours(model(inputs, " ".join(wanted), " ".join(body), **constants), optimise=False)
    assert not session.left
    results = session.run({} if is_constant else {"x": start})
    for (name, x), got in zip(wanted.items(), results, strict=True):
        np.testing.assert_array_equal(got, x, name)


@pytest.mark.parametrize("form", ["cpu", pytest.param("gpu", marks=pytest.mark.slow)])
def test_rows_along_every_axis(agreeing, monkeypatch, form):
    if form == "gpu":
        monkeypatch.setenv("CLGEMM_TEST_AS_GPU", "1")
    sets = {f"a{i}": [axis for axis in range(3) if i >> axis & 1] for i in range(1, 8)}
    body = "t = Transpose<perm = [2, 0, 1]>(x) "
    body += " ".join(f"r{name} = ReduceMean(t, {name})" for name in sets)
    body += "".join(f" s{axis} = Softmax<axis = {axis}>(t)" for axis in range(3))
    outputs = " ".join(f"r{name}" for name in sets) + " s0 s1 s2"
    rng = np.random.default_rng(2)
    shapes = (1, 1, 1), (3, 17, 9), (2, 700, 3), (5, 2, 4099)
    feeds = ({"x": rng.random(shape, "f4")} for shape in shapes)
    agreeing(model("float[a, b, c] x", outputs, body, **sets), *feeds, optimise=False)


@pytest.mark.slow
@pytest.mark.parametrize("attributes", ["reverse = 0", "reverse = 1, exclusive = 1"])
def test_running_sums_on_the_device_and_the_host(agreeing, attributes):
    body = f"y = CumSum<{attributes}>(x, one) z = CumSum<{attributes}>(c, one)"
    x = np.random.default_rng(3).random((3, 11, 2), "f4")
    agreeing(model("float[a, b, c] x", "y z", body, one=1, c=x), {"x": x}, optimise=False)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_long_rows_are_reduced_in_parts(agreeing, monkeypatch, form):
    if form == "gpu":
        monkeypatch.setenv("CLGEMM_TEST_AS_GPU", "1")
    body = "all = ReduceMean(x) down = ReduceMean(x, first) along = ReduceMean(x, last)"
    graph = model("float[m, n] x", "all down along", body, first=[0], last=[1])
    session = agreeing(
        graph, {"x": normal(2053, 3) + 1}, {"x": normal(2, 9000) + 1}, {"x": normal(3000, 11) + 1}
    )
    assert session.kinds() == ["reduce"] * 5


GROUP_NORMS = {
    "instance": "n = InstanceNormalization(c, scale, shift)",
    "group": "n = GroupNormalization<num_groups = 2>(c, scale, shift)",
    "exported": """r = Reshape(c, groups) i = InstanceNormalization(r, two, two)
        shape = Shape(c) n = Reshape(i, shape)""",
}


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("float16", "f2")])
@pytest.mark.parametrize("name", GROUP_NORMS)
def test_a_large_image_stays_channels_last_in_its_norm(agreeing, name, kind, dtype):
    body = f"c = Conv(x, w, shift) {GROUP_NORMS[name]} y = Conv(n, w)"
    shapes = dict(w=(8, 8, 1, 1), scale=[8], shift=[8], two=[2])
    constants = {name: normal(*shape, dtype=dtype) for name, shape in shapes.items()}
    graph = model(f"{kind}[n, 8, h, w] x", "y", body, opset=21, groups=[0, 2, -1], **constants)
    feeds = ({"x": normal(2, 8, size, 48, dtype=dtype)} for size in (3, 50))
    session = agreeing(graph, *feeds, tolerance=2e-5 if dtype == "f4" else 5e-3)
    assert sum(step.startswith("copy") and "2400" in step for step in session.steps) == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["Max", "Average"])
def test_pooling_of_many_channels(agreeing, kind):
    body = f"""t = Transpose<perm = [0, 3, 1, 2]>(x)
        y = {kind}Pool<kernel_shape = [3, 2], pads = [1, 1, 1, 0], strides = [2, 1]>(t)"""
    agreeing(model("float[2, 5, 4, 75] x", "y", body), {"x": normal(2, 5, 4, 75)}, optimise=False)
