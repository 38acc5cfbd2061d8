"""The two example models, with random weights in f16. Results are held against PyTorch's in f32."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from . import weights
from .case import Case, Json, Tensors, Work, describe, expectations, random, save

CACHED = 256  # tokens, with the one that is added


def part(tensors: Tensors, prefix: str) -> Tensors:
    return {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}


def split(x: Tensor, size: int) -> Tensor:
    return x.unflatten(-1, (-1, size)).transpose(1, 2)


def layer_norm(w: Tensors, name: str, x: Tensor) -> Tensor:
    weight, bias = w[f"{name}LayerNorm.weight"], w[f"{name}LayerNorm.bias"]
    return functional.layer_norm(x, weight.shape, weight, bias, 1e-12)


def bert_layer(w: Tensors, h: Tensor, penalties: Tensor) -> Tensor:
    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, w[f"{name}.weight"], w[f"{name}.bias"])

    q, k, v = (split(linear(f"attention.self.{n}", h), 32) for n in ("query", "key", "value"))
    mixed = functional.scaled_dot_product_attention(q, k, v, penalties).transpose(1, 2).flatten(2)
    h = layer_norm(w, "attention.output.", h + linear("attention.output.dense", mixed))
    wide = functional.gelu(linear("intermediate.dense", h))
    return layer_norm(w, "output.", h + linear("output.dense", wide))


def minilm(w: Tensors, ids: Tensor, mask: Tensor) -> Callable[[], Tensor]:
    first, layers = part(w, "embeddings."), [part(w, f"encoder.layer.{i}.") for i in range(6)]

    def run() -> Tensor:
        h = first["word_embeddings.weight"][ids] + first["token_type_embeddings.weight"][0]
        h = layer_norm(first, "", h + first["position_embeddings.weight"][: ids.shape[1]])
        penalties = mask[:, None, None].log().to(h.dtype)
        for layer in layers:
            h = bert_layer(layer, h, penalties)
        return functional.normalize((h.float() * mask[..., None]).sum(1))

    return run


def rms_norm(w: Tensors, name: str, x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], w[f"{name}.weight"], 1e-5)


def llama_layer(w: Tensors, h: Tensor, keys: Tensor, values: Tensor, turn: Tensor) -> Tensor:
    def linear(name: str, x: Tensor) -> Tensor:
        return functional.linear(x, w[f"{name}_proj.weight"])

    def rope(x: Tensor) -> Tensor:
        return x * turn[0] + torch.cat([-x[..., 32:], x[..., :32]], -1) * turn[1]

    x = rms_norm(w, "input_layernorm", h)
    q, k, v = (split(linear(f"self_attn.{name}", x), 64) for name in "qkv")
    keys[:, :, -1:], values[:, :, -1:] = rope(k), v
    mixed = functional.scaled_dot_product_attention(rope(q), keys, values, enable_gqa=True)
    h = h + linear("self_attn.o", mixed.transpose(1, 2).flatten(2))
    x = rms_norm(w, "post_attention_layernorm", h)
    return h + linear("mlp.down", functional.silu(linear("mlp.gate", x)) * linear("mlp.up", x))


def smollm2(w: Tensors, ids: Tensor, keys: Tensor, values: Tensor) -> Callable[[], Tensor]:
    table = w["model.embed_tokens.weight"]
    layers = [part(w, f"model.layers.{i}.") for i in range(30)]
    caches = [
        [split(x[None], 64).to(table).contiguous() for x in pair]
        for pair in zip(keys, values, strict=True)
    ]
    angles = (CACHED - 1) * 1e5 ** -(torch.arange(64) % 32 / 32)
    turn, token = torch.stack([angles.cos(), angles.sin()]).to(table), ids.clone()

    def run() -> Tensor:
        h = table[ids[None]]
        for i, layer in enumerate(layers):
            h = llama_layer(layer, h, caches[i][0], caches[i][1], turn)
        logits = functional.linear(rms_norm(w, "model.norm", h), table).flatten()
        token.copy_(logits.argmax())
        return logits

    return run


def work(
    folder: Path,
    example: str,
    shapes: weights.Shapes,
    model: Callable[..., Callable[[], Tensor]],
    inputs: Tensors,
    result: str,
    state: Json,
) -> Work:
    """The example's job takes the inputs, `state` and the result."""
    file = folder / "model.safetensors"
    weights.write(shapes, file)
    w = load_file(file, device="cuda")
    want = model({name: tensor.float() for name, tensor in w.items()}, **inputs)()
    buffers = {name: save(tensor, folder / f"{name}.bin") for name, tensor in inputs.items()}
    buffers |= state | {result: describe(want)}
    call: Json = {"job": str(weights.EXAMPLES / example), "params": {"weights": str(file)}}
    call["args"] = {name: name for name in buffers}
    expect = expectations({result: want}, folder, 0.02)
    job = {"buffers": buffers, "steps": [call], "expect": expect}
    eager = model(w, **inputs)
    compiled = torch.compile(eager, dynamic=False, fullgraph=True)
    return Work(job, {"eager": eager, "compiled": compiled})


def prepare_minilm(batch: int, folder: Path) -> Work:
    ids = torch.randint(30522, (batch, 128), dtype=torch.int32, device="cuda")
    inputs = {"ids": ids, "mask": torch.ones_like(ids)}
    return work(folder, "minilm/embed.json", weights.minilm(), minilm, inputs, "embeddings", {})


def prepare_smollm2(folder: Path) -> Work:
    inputs = {name: random(30, CACHED, 192) for name in ("keys", "values")}
    inputs["ids"] = torch.tensor([504], dtype=torch.int32, device="cuda")
    starts = {"length": CACHED, "token": 0, "done": 0}
    state = {name: {"dtype": "i32", "data": [value]} for name, value in starts.items()}
    return work(folder, "smollm2/predict.json", weights.smollm2(), smollm2, inputs, "logits", state)


CASES = [
    Case("MiniLM", "1x128", partial(prepare_minilm, 1), min_of_torch=1),
    Case("MiniLM", "32x128", partial(prepare_minilm, 32), min_of_torch=0.9),
    Case("SmolLM2", f"token {CACHED}", prepare_smollm2, min_of_torch=1.2),
]
