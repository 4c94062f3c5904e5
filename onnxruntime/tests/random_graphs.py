"""Seeded graphs of the operators that fusion and the choice of layouts act on."""

import numpy as np
from graphs import model


def random_factors(rng, count):
    factors = [1] * rng.integers(1, 5)
    for prime in (2, 3, 5, 7, 11, 13):
        while count % prime == 0:
            count //= prime
            factors[rng.integers(len(factors))] *= prime
    factors[0] *= count
    return factors


def random_move(rng, x):
    """An operator, its inputs after the first, and its result."""
    axis = int(rng.integers(x.ndim))
    size = x.shape[axis]
    match rng.integers(8):
        case 0 | 1:
            order = rng.permutation(x.ndim).tolist()
            return f"Transpose<perm = {order}>", [], x.transpose(order)
        case 2 | 3:
            shape = random_factors(rng, x.size)
            return "Reshape", [shape], x.reshape(shape)
        case 4:
            start, step = int(rng.integers(size)), int(rng.choice([1, 1, 2, -1, -2]))
            taken = np.take(x, np.arange(size)[start::step], axis)
            return "Slice", [[start], [10**6 * step], [axis], [step]], taken
        case 5:
            times = np.where(np.arange(x.ndim) == axis, 2, 1)
            return "Tile", [times], np.tile(x, times)
        case 6:
            indices = rng.integers(-size, size, rng.integers(1, 10))
            return f"Gather<axis = {axis}>", [indices], np.take(x, indices, axis)
        case _:
            pads = np.zeros((x.ndim, 2), "i8")
            pads[axis] = rng.integers(0, 3, 2)
            return "Pad", [pads.T.ravel()], np.pad(x, pads)


class RandomGraph:
    """Each method named add_ appends some nodes that read `x`, and returns their result, or None
    if they do not suit its shape."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.lines, self.constants, self.shapes, self.feeds = [], {}, {}, {}
        x = self.fed(self.sizes(self.rng.integers(2, 5)))
        adders = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        adders += [self.add_move, self.add_arithmetic] * 3 + [self.add_matmul, self.add_conv]
        results = []
        while len(results) < 8:
            read = x if self.rng.random() < 0.8 else self.pick(list(self.shapes))
            result = self.pick(adders)(read, self.shapes[read])
            if result and np.prod(self.shapes[result]) < 5000:
                results.append(x := result)
        computed = [name for name in self.shapes if name not in self.feeds]
        outputs = dict.fromkeys([x, results[3], self.pick(computed)])
        inputs = ", ".join(f"float{list(self.shapes[name])} {name}" for name in self.feeds)
        self.model = model(inputs, " ".join(outputs), "\n".join(self.lines), **self.constants)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def sizes(self, count):
        return [self.pick([1, 2, 3, 4, 8, 9]) for _ in range(count)]

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def weights(self, *shape):
        return self.constant(np.asarray(self.rng.normal(0, 0.5, shape), "f4"))

    def fed(self, shape):
        name = f"x{len(self.feeds)}"
        self.feeds[name], self.shapes[name] = self.rng.normal(size=shape).astype("f4"), tuple(shape)
        return name

    def node(self, call, inputs, shape):
        name = f"t{len(self.lines)}"
        self.lines.append(f"{name} = {call}({', '.join(inputs)})")
        self.shapes[name] = tuple(map(int, shape))
        return name

    def beside(self, shape):
        """A tensor that broadcasts to the shape."""
        earlier = [name for name, own in self.shapes.items() if own == tuple(shape)]
        kept = self.rng.integers(len(shape))
        vector = [size if axis == kept else 1 for axis, size in enumerate(shape)][kept:]
        match self.rng.integers(6):
            case 0 | 1 if earlier:
                return self.pick(earlier)
            case 2:
                return self.weights()
            case 3:
                return self.fed([self.pick([size, size, 1]) for size in shape])
            case _:
                return self.weights(*self.pick([vector, shape[-1:]]))

    def add_move(self, x, shape):
        call, more, result = random_move(self.rng, np.zeros(shape))
        return self.node(call, [x, *map(self.constant, more)], result.shape)

    def add_part(self, x, shape):
        axis = self.rng.integers(len(shape))
        start = self.rng.integers(shape[axis])
        end = self.rng.integers(start, shape[axis]) + 1
        bounds = (self.constant([each]) for each in (start, end, axis))
        return self.node("Slice", [x, *bounds], (*shape[:axis], end - start, *shape[axis + 1 :]))

    def add_concat(self, x, shape):
        other = self.pick([name for name, own in self.shapes.items() if own == shape])
        axis = self.rng.integers(len(shape))
        joined = np.concatenate([np.zeros(shape)] * 2, axis).shape
        return self.node(f"Concat<axis = {axis}>", [x, other], joined)

    def add_arithmetic(self, x, shape):
        operands = self.rng.permutation([x, self.beside(shape)])
        return self.node(self.pick(["Add", "Add", "Add", "Mul", "Mul", "Sub"]), operands, shape)

    def add_activation(self, x, shape):
        y = self.node(self.pick(["Relu", "Sigmoid", "Gelu", "LeakyRelu"]), [x], shape)
        return self.node("Mul", [x, y], shape) if self.rng.random() < 0.3 else y

    def add_matmul(self, x, shape):
        n = self.pick([shape[-1], 1, 8])
        batch = self.pick([(), (), shape[:-2], shape[-3:-2]])
        b = self.pick([self.weights, self.weights, lambda *sizes: self.fed(sizes)])
        return self.node("MatMul", [x, b(*batch, shape[-1], n)], (*shape[:-1], n))

    def add_conv(self, x, shape):
        if not 3 <= len(shape) <= 5:
            return None
        axes, size, stride = len(shape) - 2, self.pick([1, 3]), self.pick([1, 1, 2])
        window = f"kernel_shape = {[size] * axes}, strides = {[stride] * axes}"
        window += f", pads = {[size // 2] * 2 * axes}"
        pixels = [-(-each // stride) for each in shape[2:]]
        if self.rng.random() < 0.25:
            call = self.pick(["MaxPool", "AveragePool"])
            return self.node(f"{call}<{window}>", [x], (*shape[:2], *pixels))
        groups = self.pick([1, 1, shape[1]])
        channels = self.pick([shape[1], 4 * groups])
        w = self.weights(channels, shape[1] // groups, *[size] * axes)
        inputs = [x, w, self.weights(channels)][: self.pick([2, 3])]
        return self.node(f"Conv<{window}, group = {groups}>", inputs, (shape[0], channels, *pixels))

    def add_rows(self, x, shape):
        axis = self.rng.integers(len(shape))
        if self.rng.random() < 0.3:
            return self.node(f"Softmax<axis = {axis}>", [x], shape)
        inputs = [x, self.weights(*shape[axis:]), self.weights(*shape[axis:])]
        return self.node(f"LayerNormalization<axis = {axis}, epsilon = 0.1>", inputs, shape)

    def add_reduction(self, x, shape):
        axes = self.rng.permutation(len(shape))[: self.pick([1, 1, 2])].tolist()
        reduced = [1 if axis in axes else size for axis, size in enumerate(shape)]
        y = self.node(self.pick(["ReduceMean", "ReduceMax"]), [x, self.constant(axes)], reduced)
        return self.node("Sub", [x, y], shape) if self.rng.random() < 0.6 else y

    def add_attention(self, x, shape):
        if len(shape) < 2:
            return None
        others = [name for name, own in self.shapes.items() if own == shape]
        order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        keys = self.node(f"Transpose<perm = {order}>", [self.pick(others)], np.take(shape, order))
        square = (*shape[:-1], shape[-2])
        scores = self.node("MatMul", [x, keys], square)
        scores = self.node("Mul", [scores, self.constant(0.1)], square)
        for _ in range(self.rng.integers(3)):
            scores = self.node("Add", self.rng.permutation([scores, self.beside(square)]), square)
        return self.node(
            "MatMul", [self.node("Softmax", [scores], square), self.pick(others)], shape
        )

    def add_projections(self, x, shape):
        parts = []
        for _ in range(self.pick([2, 3, 4])):
            y = self.node("MatMul", [x, self.weights(shape[-1], 4)], (*shape[:-1], 4))
            if self.rng.random() < 0.7:
                y = self.node("Add", [y, self.weights(4)], self.shapes[y])
            heads = (*shape[:-1], 2, 2) if len(shape) < 5 else self.shapes[y]
            parts.append(self.node("Reshape", [y, self.constant(heads)], heads))
        return self.node("Sum", parts, heads)
