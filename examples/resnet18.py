#!/usr/bin/env python3
"""Classifies a picture with ResNet-18. Every convolution and the classifier run in libclgemm, with
their weights prepared, their batch norm folded in and their bias, residual and ReLU fused.

    pip install . pyopencl pillow safetensors huggingface_hub
    CLGEMM_RECORD=resnet18.txt examples/resnet18.py cat.jpg
    clgemm-tune resnet18.txt
    examples/resnet18.py cat.jpg
"""

import argparse
import json
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import clgemm
import resnet18_reference

Array = Any
SIDE, CROP, EPSILON = 224, 0.95, 1e-5
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# 3 x 3 at stride 2, for an even side.
MAX_POOL = """
__kernel void pool(__global const float *from, __global float *to)
{
    int channels = get_global_size(0), side = get_global_size(1);
    int channel = get_global_id(0), x = get_global_id(1), y = get_global_id(2);
    float most = -INFINITY;
    for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++)
            most = fmax(most, from[(max(2 * y + i, 0) * 2 * side + max(2 * x + j, 0)) * channels +
                                   channel]);
    to[(y * side + x) * channels + channel] = most;
}"""


class ResNet18:
    def __init__(self, queue: Any, weights: dict[str, Array]) -> None:
        self.queue = queue
        self.pool = cl.Program(queue.context, MAX_POOL).build().pool
        self.layers = {"fc": self.layer(weights["fc.weight"].T, weights["fc.bias"])}
        for name in (key.removesuffix(".weight") for key in weights if weights[key].ndim == 4):
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + EPSILON)
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
            filters = weights[f"{name}.weight"].transpose(0, 2, 3, 1) * scale[:, None, None, None]
            self.layers[name] = self.layer(filters, bias)
        pixels = (SIDE // 32) ** 2
        self.average = self.upload(np.full((1, pixels), 1 / pixels))

    def upload(self, array: Array) -> Array:
        return cl.array.to_device(self.queue, np.ascontiguousarray(array, np.float32))

    def layer(self, w: Array, bias: Array) -> tuple[clgemm.PreparedWeights, Array]:
        return clgemm.prepare(w.astype(np.float32)), self.upload(bias)

    def conv(self, name: str, x: Array, stride: int = 1, **fused: Any) -> Array:
        w, bias = self.layers[name]
        return clgemm.conv(x, w, bias=bias, stride=stride, padding=w.shape[1] // 2, **fused)

    def __call__(self, image: Array) -> Array:
        stem = self.conv("conv1", self.upload(image[None]), 2, activation="relu")
        x = cl.array.Array(self.queue, (1, SIDE // 4, SIDE // 4, stem.shape[-1]), np.float32)
        self.pool(self.queue, x.shape[:0:-1], None, stem.data, x.data)
        for block in (f"layer{stage}.{index}" for stage in (1, 2, 3, 4) for index in (0, 1)):
            shrinks = f"{block}.downsample.0" in self.layers
            shortcut = self.conv(f"{block}.downsample.0", x, 2) if shrinks else x
            x = self.conv(f"{block}.conv1", x, 1 + shrinks, activation="relu")
            x = self.conv(f"{block}.conv2", x, residual=shortcut, activation="relu")
        features = clgemm.matmul(self.average, x.reshape(-1, x.shape[-1]))
        w, bias = self.layers["fc"]
        return clgemm.matmul(features, w, bias=bias).get()[0]


def load_picture(path: Path) -> Array:
    with Image.open(path) as opened:
        picture = ImageOps.exif_transpose(opened).convert("RGB")
    side = min(picture.size) * CROP
    left, top = (picture.width - side) / 2, (picture.height - side) / 2
    box = (left, top, left + side, top + side)
    pixels = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box))
    return (pixels / 255 - MEAN) / DEVIATION


def load_model(folder: Path | None) -> tuple[dict[str, Array], dict[str, str]]:
    """The weights, and the names of the classes, which only another model's files have."""
    if folder:
        return load_file(folder / "model.safetensors"), {}
    from huggingface_hub import hf_hub_download

    config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    return weights, json.loads(config.read_bytes())["id2label"]


def open_queue() -> Any:
    """On the first GPU, unless CLGEMM_DEVICE is "cpu" or there is none."""
    devices = [each for platform in cl.get_platforms() for each in platform.get_devices()]
    wanted = cl.device_type.CPU if os.environ.get("CLGEMM_DEVICE") == "cpu" else cl.device_type.GPU
    return cl.CommandQueue(cl.Context([max(devices, key=lambda each: each.type & wanted)]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Classifies a picture with ResNet-18.")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--weights", type=Path, help="a folder with model.safetensors")
    parser.add_argument("--check", action="store_true", help="compare with plain NumPy in f64")
    arguments = parser.parse_args()
    try:
        image, (weights, names) = load_picture(arguments.picture), load_model(arguments.weights)
    except OSError as error:
        sys.exit(str(error))
    network = ResNet18(open_queue(), weights)
    logits, times = network(image), []
    for _ in range(21):
        start = time.perf_counter()
        network(image)
        times.append(time.perf_counter() - start)
    odds = np.exp(logits - logits.max())
    for index in np.argsort(-logits)[:5]:
        print(f"{odds[index] / odds.sum():6.1%}  {names.get(str(index), f'class {index}')}")
    print(f"{statistics.median(times) * 1e3:.1f} ms on {network.queue.device.name}")
    if arguments.check:
        difference = np.abs(logits - resnet18_reference.logits(weights, image)).max()
        print(f"The logits differ from the reference by at most {difference:.1e}")
        sys.exit(not difference < 1e-3)


if __name__ == "__main__":
    main()
