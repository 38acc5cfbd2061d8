"""Random weights for the two example models, named and shaped as in the hub's files."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
Shapes = dict[str, tuple[int, ...]]


def minilm() -> Shapes:
    tables = {"word": 30522, "position": 512, "token_type": 2}
    parts: Shapes = {"embeddings.LayerNorm": (384,)}
    layer: Shapes = {f"attention.self.{part}": (384, 384) for part in ("query", "key", "value")}
    layer |= {"attention.output.dense": (384, 384), "attention.output.LayerNorm": (384,)}
    layer |= {"intermediate.dense": (1536, 384), "output.dense": (384, 1536)}
    layer |= {"output.LayerNorm": (384,)}
    parts |= {f"encoder.layer.{i}.{name}": layer[name] for i in range(6) for name in layer}
    return (
        {f"embeddings.{name}_embeddings.weight": (rows, 384) for name, rows in tables.items()}
        | {f"{name}.weight": shape for name, shape in parts.items()}
        | {f"{name}.bias": shape[:1] for name, shape in parts.items()}
    )


def smollm2() -> Shapes:
    layer: Shapes = {"input_layernorm": (576,), "post_attention_layernorm": (576,)}
    layer |= {f"self_attn.{p}_proj": (192 if p in "kv" else 576, 576) for p in "qkvo"}
    layer |= {"mlp.gate_proj": (1536, 576), "mlp.up_proj": (1536, 576)}
    layer |= {"mlp.down_proj": (576, 1536)}
    parts: Shapes = {"embed_tokens": (49152, 576), "norm": (576,)}
    parts |= {f"layers.{i}.{name}": layer[name] for i in range(30) for name in layer}
    return {f"model.{name}.weight": shape for name, shape in parts.items()}


def write(shapes: Shapes, path: Path) -> None:
    """In f16. A norm's weights are near 1, and all others near 0."""
    generator = np.random.default_rng(0)
    tensors = {
        name: (generator.random(shape, np.float32) - 0.5) / 8 + name.lower().endswith("norm.weight")
        for name, shape in shapes.items()
    }
    save_file({name: tensor.astype(np.float16) for name, tensor in tensors.items()}, path)
