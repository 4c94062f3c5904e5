#!/usr/bin/env python3
"""Continues a text with a SmolLM2 model in a GGUF file. Every product runs in libclgemm on the
file's own quantised blocks, and so does attention, on the part of the cache that is filled.

    pip install . gguf "tokenizers>=1"
    examples/generate.py SmolLM2-135M-Instruct-Q4_K_M.gguf "The capital of France is"
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from tokenizers import Tokenizer

import clgemm
import generate_reference

Array = Any


def prepare(tensor: Any) -> clgemm.PreparedWeights:
    kind = tensor.tensor_type.name
    if kind in ("F32", "F16", "BF16"):
        return clgemm.prepare(gguf.dequantize(tensor.data, tensor.tensor_type).T)
    return clgemm.prepare(clgemm.Weights(tensor.data, kind))


class Llama:
    def __init__(self, tensors: dict[str, Any], settings: dict[str, Any], length: int) -> None:
        self.layers, self.length = settings["llama.block_count"], 0
        self.epsilon = settings["llama.attention.layer_norm_rms_epsilon"]
        self.depth = settings["llama.embedding_length"] // settings["llama.attention.head_count"]
        self.embedding = tensors["token_embd.weight"]
        self.weights = {
            name.removesuffix(".weight"): prepare(tensor) if tensor.data.ndim > 1 else tensor.data
            for name, tensor in tensors.items()
            if name != "token_embd.weight"
        }
        frequencies = settings["llama.rope.freq_base"] ** -np.arange(0, 1, 2 / self.depth)
        self.turns = np.exp(1j * np.outer(np.arange(length), frequencies)).astype(np.complex64)
        kv_heads = settings["llama.attention.head_count_kv"]
        self.caches = np.empty((self.layers, 2, 1, kv_heads, length, self.depth), np.float32)

    def project(self, x: Array, name: str, **fused: Any) -> Array:
        return clgemm.matmul(x, self.weights[name], **fused)

    def normalise(self, x: Array, name: str) -> Array:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + self.epsilon) * self.weights[name]

    def heads(self, x: Array) -> Array:
        return x.reshape(1, len(x), -1, self.depth).swapaxes(1, 2)

    def rotate(self, x: Array) -> Array:
        turns = self.turns[self.length : self.length + x.shape[2]]
        return (x.view(np.complex64) * turns).view(np.float32)

    def attend(self, x: Array, layer: int) -> Array:
        q, k, v = (self.heads(self.project(x, f"blk.{layer}.attn_{part}")) for part in "qkv")
        keys, values = self.caches[layer, ..., : self.length + len(x), :]
        keys[:, :, self.length :], values[:, :, self.length :] = self.rotate(k), v
        mixed = clgemm.attention(self.rotate(q), keys, values, causal=True)
        return mixed.swapaxes(1, 2).reshape(x.shape)

    def __call__(self, tokens: list[int]) -> Array:
        """Appends the tokens, and gives the logits of the next."""
        x = gguf.dequantize(self.embedding.data[tokens], self.embedding.tensor_type)
        for layer in range(self.layers):
            name = f"blk.{layer}"
            mixed = self.attend(self.normalise(x, f"{name}.attn_norm"), layer)
            x = self.project(mixed, f"{name}.attn_output", residual=x)
            y = self.normalise(x, f"{name}.ffn_norm")
            gate = self.project(y, f"{name}.ffn_gate", activation="silu")
            y = self.project(y, f"{name}.ffn_up", expression="x * t0", t0=gate)
            x = self.project(y, f"{name}.ffn_down", residual=x)
        self.length += len(tokens)
        return self.project(self.normalise(x[-1], "output_norm"), "output")


def load_model(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    reader = gguf.GGUFReader(path)
    settings = {name: field.contents() for name, field in reader.fields.items()}
    for key, wanted in (("general.architecture", "llama"), ("tokenizer.ggml.pre", "smollm")):
        if settings.get(key) != wanted:
            raise ValueError(
                f"its {key} is {settings.get(key)}, and this example has only {wanted}"
            )
    tensors = {tensor.name: tensor for tensor in reader.tensors}
    tensors.setdefault("output.weight", tensors["token_embd.weight"])
    return tensors, settings


def tokenizer_of(settings: dict[str, Any]) -> Any:
    vocabulary = {token: index for index, token in enumerate(settings["tokenizer.ggml.tokens"])}
    model = {"type": "BPE", "vocab": vocabulary, "merges": settings["tokenizer.ggml.merges"]}
    digits = {"type": "Digits", "individual_digits": True}
    as_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    splitter = {"type": "Sequence", "pretokenizers": [digits, as_bytes]}
    parts = {"version": "1.0", "model": model, "pre_tokenizer": splitter, "decoder": as_bytes}
    return Tokenizer.from_str(json.dumps(parts)).compile()


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with a model in a GGUF file.")
    parser.add_argument("model", type=Path)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add")
    parser.add_argument("--check", action="store_true", help="compare with plain NumPy in f64")
    arguments = parser.parse_args()
    try:
        tensors, settings = load_model(arguments.model)
    except (OSError, ValueError) as error:
        sys.exit(f"{arguments.model}: {error}")
    tokenizer, most = tokenizer_of(settings), settings["llama.context_length"]
    tokens = tokenizer.encode(arguments.prompt).ids
    if not 0 < len(tokens) < len(tokens) + arguments.tokens <= most:
        parser.error(
            f"the prompt and --tokens must each be a token or more, and {most} in all at most"
        )
    model = Llama(tensors, settings, len(tokens) + arguments.tokens)
    logits: list[Array] = []
    times = []
    while len(logits) < arguments.tokens:
        start = time.perf_counter()
        logits.append(model(tokens[model.length :]))
        times.append(time.perf_counter() - start)
        tokens.append(int(logits[-1].argmax()))
        if tokens[-1] == settings["tokenizer.ggml.eos_token_id"]:
            break
    print(tokenizer.decode(tokens))
    print(f"{np.median(times) * 1e3:.1f} ms for a token")
    if arguments.check:
        wanted = generate_reference.logits(tensors, settings, tokens[:-1])[-len(logits) :]
        difference = np.abs(logits - wanted).max()
        print(f"The logits differ from the reference by at most {difference:.1e}")
        sys.exit(not difference < 1e-3)


if __name__ == "__main__":
    main()
