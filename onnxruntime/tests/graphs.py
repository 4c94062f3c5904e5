"""Small models, from ONNX's text form."""

import numpy as np
import onnx
from onnx import numpy_helper

rng = np.random.default_rng(0)


def normal(*shape, dtype="f4", scale=1.0):
    return np.asarray(scale * rng.normal(size=shape)).astype(dtype)


def whole(*shape, dtype="u1"):
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def model(inputs, outputs, body, /, opset=20, **constants):
    """`outputs` are just names. Python's integers become i64, and its floats f32."""
    imports = f'["": {opset}, "com.microsoft": 1]'
    made = onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: {imports}> graph ({inputs}) => () {{ {body} }}"
    )
    made.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    for name, given in constants.items():
        array = np.asarray(given)
        array = array.astype("f4") if array.dtype == "f8" and array is not given else array
        made.graph.initializer.append(numpy_helper.from_array(array, name))
    return made


def encoder(dtype="f4", width=32, heads=2):
    """A layer of BERT as older exporters spell it, with any batch and length."""

    def weights(*shape):
        return normal(*shape, dtype=dtype, scale=0.2)

    def number(value):
        return np.array(value, dtype)

    def heads_of(name, order):
        return f"""{name}0 = MatMul(x, w{name}) {name}1 = Add(b{name}, {name}0)
            {name}2 = Reshape({name}1, split) {name} = Transpose<perm = {order}>({name}2)"""

    body = f"""
        x = Gather(table, ids)
        sizes = Shape(ids) split = Concat<axis = 0>(sizes, per_head)
        {heads_of("q", [0, 2, 1, 3])} {heads_of("k", [0, 2, 3, 1])} {heads_of("v", [0, 2, 1, 3])}
        m0 = Unsqueeze(mask, middle) m1 = CastLike(m0, one) m2 = Sub(one, m1) m = Mul(m2, lowest)
        s0 = MatMul(q, k) s1 = Div(s0, four) s2 = Add(s1, m) s = Softmax(s2)
        a0 = MatMul(s, v) a1 = Transpose<perm = [0, 2, 1, 3]>(a0) a = Reshape(a1, joined)
        o0 = MatMul(a, wo) o1 = Add(o0, bo) o = Add(o1, x)
        mean = ReduceMean(o, last) d = Sub(o, mean) d2 = Pow(d, two) var = ReduceMean(d2, last)
        e = Add(var, epsilon) root = Sqrt(e) n0 = Div(d, root) n1 = Mul(n0, gamma) n = Add(n1, beta)
        f0 = MatMul(n, wf) f = Add(f0, bf)
        g0 = Div(f, root2) g1 = Erf(g0) g2 = Add(g1, one) g3 = Mul(f, g2) y = Mul(g3, half)"""
    return model(
        "int64[b, t] ids, int64[b, t] mask",
        "y",
        body,
        table=normal(50, width, dtype=dtype),
        **{f"w{name}": weights(width, width) for name in "qkvof"},
        **{name: weights(width) for name in ["bq", "bk", "bv", "bo", "bf", "gamma", "beta"]},
        per_head=[heads, -1],
        middle=[1, 2],
        joined=[0, 0, width],
        last=[-1],
        lowest=number(np.finfo(dtype).min),
        one=number(1),
        two=number(2),
        four=number(4),
        half=number(0.5),
        root2=number(2**0.5),
        epsilon=number(1e-5),
    )


def tokens(batch, length):
    mask = np.arange(length) < length - np.arange(batch)[:, None]
    return {"ids": rng.integers(-50, 50, (batch, length)), "mask": mask.astype("i8")}


def residual_network(dtype="f4"):
    body = """
        c0 = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w0, b0) r0 = Relu(c0)
        p = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]>(r0)
        c1 = Conv<pads = [1, 1, 1, 1]>(p, w1, b1) sum = Add(c1, p) r1 = Relu(sum)
        g = GlobalAveragePool(r1) f = Flatten(g) y = Gemm<transB = 1>(f, w2, b2)"""
    shapes = dict(w0=(12, 3, 3, 3), b0=[12], w1=(12, 12, 3, 3), b1=[12], w2=(5, 12), b2=[5])
    constants = {name: normal(*shape, dtype=dtype, scale=0.2) for name, shape in shapes.items()}
    kind = "float16" if dtype == "f2" else "float"
    return model(f"{kind}[n, 3, h, w] x", "y", body, **constants)
