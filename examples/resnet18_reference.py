"""ResNet-18 as its paper has it, for resnet18.py --check: channels-first, f64, nothing folded."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = Any


def windows(x: Array, side: int, stride: int, fill: float) -> Array:
    padded = np.pad(x, [(0, 0), (side // 2,) * 2, (side // 2,) * 2], constant_values=fill)
    return sliding_window_view(padded, (side, side), (1, 2))[:, ::stride, ::stride]  # type: ignore


def logits(weights: dict[str, Array], image: Array) -> Array:
    def layer(x: Array, conv: str, norm: str, stride: int) -> Array:
        w = weights[f"{conv}.weight"].astype(np.float64)
        y = np.tensordot(w, windows(x, w.shape[-1], stride, 0), ([1, 2, 3], [0, 3, 4]))
        mean, variance, gain, shift = (
            weights[f"{norm}.{name}"].astype(np.float64)[:, None, None]
            for name in ("running_mean", "running_var", "weight", "bias")
        )
        return (y - mean) / np.sqrt(variance + 1e-5) * gain + shift

    x = np.maximum(layer(image.transpose(2, 0, 1), "conv1", "bn1", 2), 0)
    x = windows(x, 3, 2, -np.inf).max((3, 4))
    for stage in (1, 2, 3, 4):
        for index in (0, 1):
            name, stride = f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
            y = np.maximum(layer(x, f"{name}.conv1", f"{name}.bn1", stride), 0)
            if stride == 2:
                x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
            x = np.maximum(layer(y, f"{name}.conv2", f"{name}.bn2", 1) + x, 0)
    return weights["fc.weight"] @ x.mean((1, 2)) + weights["fc.bias"]
