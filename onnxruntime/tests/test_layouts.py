"""Random sequences of views and copies, beside NumPy. Two or three kernels serve them all."""

import numpy as np
import pytest
from graphs import model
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
