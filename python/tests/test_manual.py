"""The manual's Python, the ResNet example, and NumPy on libclgemm_blas."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clgemm

TOP = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["python.md", "attention.md"])
def test_the_manual_runs(queue, page):
    blocks = re.findall(r"```python\n(.*?)```", (TOP / "docs" / page).read_text(), re.S)
    assert blocks
    exec("\n".join(blocks), {"queue": queue})


def test_the_manual_lists_the_options():
    section = (TOP / "docs/python.md").read_text().split("## Options")[1].split("\n## ")[0]
    names = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (.*?) \|", section, re.M)))
    assert sorted(names) == sorted(clgemm.Options.__annotations__)


def random_resnet18():
    random, weights = np.random.default_rng(0), {}

    def add(conv, norm, outputs, inputs, side):
        shape = (outputs, inputs, side, side)
        weights[f"{conv}.weight"] = random.normal(0, (inputs * side * side) ** -0.5, shape)
        for name, low in (
            ("weight", 0.5),
            ("bias", -1),
            ("running_mean", -1),
            ("running_var", 0.5),
        ):
            weights[f"{norm}.{name}"] = random.uniform(low, 1, outputs)

    add("conv1", "bn1", 8, 3, 7)
    for stage, width in enumerate((8, 16, 24, 32), 1):
        for block in (0, 1):
            name, narrows = f"layer{stage}.{block}", stage > 1 and not block
            add(f"{name}.conv1", f"{name}.bn1", width, width - 8 * narrows, 3)
            add(f"{name}.conv2", f"{name}.bn2", width, width, 3)
            if narrows:
                add(f"{name}.downsample.0", f"{name}.downsample.1", width, width - 8, 1)
    weights |= {"fc.weight": random.normal(size=(10, 32)), "fc.bias": random.normal(size=10)}
    return {name: values.astype("f4") for name, values in weights.items()}


def test_resnet_agrees_with_its_reference(tmp_path, queue):
    pytest.importorskip("safetensors.numpy").save_file(
        random_resnet18(), tmp_path / "model.safetensors"
    )
    pytest.importorskip("PIL.Image").linear_gradient("L").save(tmp_path / "picture.png")
    example = [sys.executable, TOP / "examples/resnet18.py", "--check", "--weights", tmp_path]
    output = subprocess.check_output([*example, tmp_path / "picture.png"], text=True)
    assert "differ from the reference by at most" in output


def test_numpy_with_the_preload():
    folder = Path(os.environ["CLGEMM_LIBRARY"]).parent
    program = (
        "import numpy as np; a = np.ones((70, 70)); assert (a @ (a + 1) == 140).all();"
        "assert (a[:9] @ a == 70).all(); print('libblas.so' in open('/proc/self/maps').read())"
    )
    settings = {"LD_PRELOAD": folder / "libclgemm_blas.so", "LD_LIBRARY_PATH": folder}
    settings |= {"CLGEMM_LOG": "1", "CLGEMM_BLAS_MIN_FLOP": "5e5"}
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    if done.stdout == "False\n":
        pytest.skip("this NumPy has a BLAS of its own")
    assert re.findall(r"dgemm (.*) in", done.stderr) == ["70 x 70 x 70"]
