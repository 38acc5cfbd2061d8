"""BERT and Llama in NumPy, from the same safetensors files as the examples."""

import json
import math

import numpy as np


def load(path):
    """Every float tensor of the file, as f32. NumPy's own reader knows no bf16."""
    data = np.memmap(path, np.uint8, "r")
    end = 8 + int(data[:8].view("<u8")[0])
    tensors = {}
    for name, entry in json.loads(bytes(data[8:end])).items():
        if entry.get("dtype") in ("F32", "BF16"):
            first, last = entry["data_offsets"]
            bits = np.asarray(data[end + first : end + last])
            if entry["dtype"] == "BF16":
                bits = bits.view("<u2").astype("<u4") << 16
            tensors[name] = bits.view("<f4").reshape(entry["shape"])
    return tensors


def split(x, size):
    """[tokens, heads * size] as [heads, tokens, size]."""
    return x.reshape(len(x), -1, size).swapaxes(0, 1)


def attend(q, k, v, seen=True):
    scores = np.where(seen, q @ k.swapaxes(1, 2) / math.sqrt(q.shape[-1]), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.hstack(weights / weights.sum(-1, keepdims=True) @ v)


def minilm(w, ids):
    """The embedding of one text, which has no padding."""

    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return x * w[f"{name}.LayerNorm.weight"] + w[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    h = sum(w[f"embeddings.{kind}_embeddings.weight"][list(at)] for kind, at in rows.items())
    h = norm(h.astype(float), "embeddings")
    for layer in (f"encoder.layer.{i}" for i in range(6)):
        parts = [linear(h, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        mixed = attend(*(split(part, 32) for part in parts))
        h = norm(h + linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = linear(h, f"{layer}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        h = norm(h + linear(wide, f"{layer}.output.dense"), f"{layer}.output")
    return h.mean(0) / np.linalg.norm(h.mean(0))


def smollm2(w, ids):
    """The logits after each token."""

    def norm(x, name):
        return x / np.sqrt(np.square(x).mean(-1, keepdims=True) + 1e-5) * w[f"{name}.weight"]

    def linear(x, name):
        return x @ w[f"{name}_proj.weight"].T

    def rope(x):
        turns = np.exp(1j * np.outer(np.arange(len(ids)), 1e5 ** -(np.arange(32) / 32)))
        pairs = (x[..., :32] + 1j * x[..., 32:]) * turns
        return np.concatenate([pairs.real, pairs.imag], -1, dtype=np.float32)

    table = w["model.embed_tokens.weight"]
    h = table[ids]
    for layer in (f"model.layers.{i}" for i in range(30)):
        x = norm(h, f"{layer}.input_layernorm")
        q, k, v = (split(linear(x, f"{layer}.self_attn.{part}"), 64) for part in "qkv")
        mixed = attend(rope(q), rope(k).repeat(3, 0), v.repeat(3, 0), np.tri(len(ids), dtype=bool))
        h = h + linear(mixed, f"{layer}.self_attn.o")
        x = norm(h, f"{layer}.post_attention_layernorm")
        gate = linear(x, f"{layer}.mlp.gate")
        silu = gate * (1 + np.tanh(gate / 2)) / 2
        h = h + linear(silu * linear(x, f"{layer}.mlp.up"), f"{layer}.mlp.down")
    return norm(h, "model.norm") @ table.T
