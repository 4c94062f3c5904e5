"""The example that generates text, on a small model with random weights."""

import string
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

gguf = pytest.importorskip("gguf")
pytest.importorskip("tokenizers", "1.0")

EXAMPLE = Path(__file__).parents[2] / "examples/generate.py"
WIDTH, HIDDEN, LAYERS = 128, 192, 2


def write_model(path, architecture="llama"):
    writer, random = gguf.GGUFWriter(path, architecture), np.random.default_rng(0)
    vocabulary = [*string.ascii_letters, "ab", "<end>"]
    writer.add_block_count(LAYERS)
    writer.add_context_length(64)
    writer.add_embedding_length(WIDTH)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_rope_freq_base(100)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_merges(["a b"])
    writer.add_eos_token_id(len(vocabulary) - 1)
    shapes, norms = {"token_embd": (len(vocabulary), WIDTH)}, ["output_norm"]
    for layer in range(LAYERS):
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
        for name, rows in dict(q=WIDTH, k=WIDTH // 2, v=WIDTH // 2, output=WIDTH).items():
            shapes[f"blk.{layer}.attn_{name}"] = (rows, WIDTH)
        shapes |= {f"blk.{layer}.ffn_{name}": (HIDDEN, WIDTH) for name in ("gate", "up")}
        shapes[f"blk.{layer}.ffn_down"] = (WIDTH, HIDDEN)
    kind = gguf.GGMLQuantizationType.Q5_0
    for name, shape in shapes.items():
        values = random.normal(0, shape[1] ** -0.5, shape).astype("f4")
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    for name in norms:
        writer.add_tensor(f"{name}.weight", random.uniform(0.5, 1.5, WIDTH).astype("f4"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def generate(*arguments):
    return subprocess.run([sys.executable, EXAMPLE, *arguments], capture_output=True, text=True)


def test_the_logits_agree_with_the_reference(tmp_path):
    done = generate(write_model(tmp_path / "model.gguf"), "abc", "--tokens=5", "--check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("abc")
    assert "differ from the reference by at most" in done.stdout


def test_another_architecture_is_refused(tmp_path):
    done = generate(write_model(tmp_path / "model.gguf", "gemma"), "abc")
    assert done.returncode == 1
    assert "general.architecture is gemma" in done.stderr
