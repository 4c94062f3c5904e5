"""Llama for generate.py --check: f64, the gguf package's dequantiser, and no cache."""

from typing import Any

import gguf
import numpy as np

Array = Any


def logits(tensors: dict[str, Any], settings: dict[str, Any], tokens: list[int]) -> Array:
    """Those after each of the tokens."""
    heads, count = settings["llama.attention.head_count"], len(tokens)
    depth = settings["llama.embedding_length"] // heads

    def weight(name: str) -> Array:
        tensor = tensors[f"{name}.weight"]
        return gguf.dequantize(tensor.data, tensor.tensor_type).astype(np.float64)

    def norm(x: Array, name: str) -> Array:
        epsilon = settings["llama.attention.layer_norm_rms_epsilon"]
        return x * weight(name) * (np.square(x).mean(1)[:, None] + epsilon) ** -0.5

    def split(x: Array) -> Array:
        return np.repeat(x.reshape(count, -1, depth), heads * depth // x.shape[1], 1)

    def rope(x: Array) -> Array:
        periods = settings["llama.rope.freq_base"] ** (np.arange(0, depth, 2) / depth)
        angles = np.arange(count)[:, None, None] / periods
        even, odd, cos, sin = x[..., ::2], x[..., 1::2], np.cos(angles), np.sin(angles)
        return np.concatenate([even * cos - odd * sin, even * sin + odd * cos], -1)

    x = weight("token_embd")[tokens]
    for name in (f"blk.{layer}" for layer in range(settings["llama.block_count"])):
        y = norm(x, f"{name}.attn_norm")
        q, k, v = (split(y @ weight(f"{name}.attn_{part}").T) for part in "qkv")
        scores = np.einsum("qhd,khd->hqk", rope(q), rope(k)) / np.sqrt(depth)
        scores = np.where(np.tri(count), scores, -np.inf)
        odds = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = np.einsum("hqk,khd->qhd", odds / odds.sum(-1, keepdims=True), v)
        x = x + mixed.reshape(count, -1) @ weight(f"{name}.attn_output").T
        y = norm(x, f"{name}.ffn_norm")
        gate, up = y @ weight(f"{name}.ffn_gate").T, y @ weight(f"{name}.ffn_up").T
        x = x + gate / (1 + np.exp(-gate)) * up @ weight(f"{name}.ffn_down").T
    return norm(x, "output_norm") @ weight("output").T
