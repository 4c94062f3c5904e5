"""Public models as ONNX files, with inputs for them. It needs torch, timm and transformers.

Usage: models.py FOLDER [--half] [--random] [--torchscript] [MODEL]...
"""

import argparse
import dataclasses
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]
TOKENS = 128


def images(batch: int, dtype: str) -> Feeds:
    return {"pixels": np.random.default_rng(0).normal(size=(batch, 3, 224, 224)).astype(dtype)}


def sentences(batch: int, dtype: str) -> Feeds:
    """The last few tokens of each are padding."""
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, TOKENS))
    mask = np.arange(TOKENS) < TOKENS - 3 - np.arange(batch)[:, None] % 16
    return {"input_ids": ids, "attention_mask": mask.astype("i8"), "token_type_ids": ids * 0}


def phonemes(batch: int, dtype: str) -> Feeds:
    """Without noise, so that two runs agree."""
    ids = np.random.default_rng(0).integers(4, 60, (batch, 40))
    return {"input": ids, "input_lengths": np.full(batch, 40), "scales": np.array([0, 1, 0], "f4")}


@dataclasses.dataclass(frozen=True)
class Model:
    repository: str
    feeds: Callable[[int, str], Feeds]
    file: str | None = None  # in the repository; without one, the model is exported here
    architecture: str | None = None  # its class in transformers


MINILM = "Xenova/all-MiniLM-L6-v2"
MODELS = {
    "resnet50": Model("timm/resnet50.a1_in1k", images),
    "vit": Model("google/vit-base-patch16-224", images, architecture="ViTForImageClassification"),
    "bert": Model("google-bert/bert-base-uncased", sentences, architecture="BertModel"),
    "minilm": Model(MINILM, sentences, "onnx/model.onnx"),
    "minilm-quantised": Model(MINILM, sentences, "onnx/model_quantized.onnx"),
    "piper": Model(
        "rhasspy/piper-voices", phonemes, "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    ),
}


def in_pytorch(name: str, random: bool) -> Any:
    """A module that takes the feeds in their order, and returns one tensor."""
    import torch

    model = MODELS[name]
    torch.manual_seed(0)
    if not model.architecture:
        import timm

        return timm.create_model(model.repository.split("/")[1], pretrained=not random).eval()
    import transformers

    kind = getattr(transformers, model.architecture)
    if random:
        inner = kind(kind.config_class(num_labels=1000))
    else:
        inner = kind.from_pretrained(model.repository)

    class FirstOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.inner = inner

        def forward(self, *inputs: Any) -> Any:
            return self.inner(*inputs)[0]

    return FirstOutput().eval()


def export(name: str, path: Path, dtype: str, random: bool, torchscript: bool) -> None:
    import torch

    module, feeds = in_pytorch(name, random), MODELS[name].feeds(2, dtype)
    axes = {key: ["batch", "tokens"][: 1 + (each.ndim == 2)] for key, each in feeds.items()}
    free = {key: dict(enumerate(names)) for key, names in axes.items()}
    shapes = tuple(free.values())
    how = {"dynamic_shapes": (shapes,) if MODELS[name].architecture else shapes}
    torch.onnx.export(
        module.half() if dtype == "f2" else module,
        tuple(torch.from_numpy(each) for each in feeds.values()),
        path,
        input_names=list(feeds),
        external_data=False,
        dynamo=not torchscript,
        **({"dynamic_axes": free, "opset_version": 17} if torchscript else how),
    )


def fetch(
    name: str, folder: Path, dtype: str = "f4", random: bool = False, torchscript: bool = False
) -> Path:
    """Downloads or exports the model, unless the folder has it."""
    model = MODELS[name]
    path = folder / f"{name}{'-f16' * (dtype == 'f2')}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.onnx")
        if model.file:
            from huggingface_hub import hf_hub_download

            shutil.copy(hf_hub_download(model.repository, model.file), partial)
        else:
            export(name, partial, dtype, random, torchscript)
        partial.rename(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--half", action="store_true", help="export in f16")
    parser.add_argument("--random", action="store_true", help="random weights, with no download")
    parser.add_argument("--torchscript", action="store_true", help="PyTorch's older exporter")
    given = parser.parse_intermixed_args()
    dtype = "f2" if given.half else "f4"
    for name in given.models:
        print(fetch(name, given.folder, dtype, given.random, given.torchscript))


if __name__ == "__main__":
    main()
