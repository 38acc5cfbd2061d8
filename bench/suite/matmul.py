"""The matmul beside cuBLAS, with sums in f32 on both sides."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional

from .case import Case, Json, Tensors, Work, library_call, random


def matmul(a: torch.Tensor, b: torch.Tensor) -> Tensors:
    return {"c": a @ b}


def prepare(m: int, n: int, k: int, dtype: torch.dtype, params: Json, folder: Path) -> Work:
    torch.backends.cuda.matmul.allow_tf32 = False
    inputs = {"a": random(m, k, dtype=dtype), "b": random(k, n, dtype=dtype)}
    tolerance = 10 * torch.finfo(dtype).eps if dtype.itemsize == 2 else 1e-4
    work = library_call(folder, "matmul.json", matmul, inputs, params, tolerance / 4)
    # torch.compile would call the same cuBLAS kernel.
    return Work(work.job, {"eager": work.peers["eager"]})


def case(
    name: str,
    sizes: tuple[int, int, int],
    target: float,
    dtype: torch.dtype = torch.float16,
    **params: int,
) -> Case:
    m, n, k = sizes
    work = partial(prepare, m, n, k, dtype, params)
    return Case(f"matmul {name}", f"{m}x{n}x{k}", work, flops=2 * m * n * k, min_of_torch=target)


def linear(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor) -> Tensors:
    return {"c": functional.linear(a, b, bias)}


def linear_gelu(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor) -> Tensors:
    return {"c": functional.gelu(functional.linear(a, b, bias))}


def linear_residual(a: torch.Tensor, b: torch.Tensor, residual: torch.Tensor) -> Tensors:
    return {"c": functional.linear(a, b) + residual}


def swiglu(a: torch.Tensor, b: torch.Tensor, gate: torch.Tensor) -> Tensors:
    return {"c": functional.silu(functional.linear(a, gate)) * functional.linear(a, b)}


def logits(a: torch.Tensor, b: torch.Tensor) -> Tensors:
    return {"c": functional.linear(a, b)}


def prepare_layer(
    function: Callable[..., Tensors], sizes: tuple[int, int, int], activation: str, folder: Path
) -> Work:
    m, n, k = sizes
    tensors = {"a": random(m, k), "bias": random(n), "residual": random(m, n)}
    tensors |= {name: random(n, k) / k**0.5 for name in ("b", "gate")}
    inputs = {name: tensors[name] for name in inspect.signature(function).parameters}
    params = {"transpose_b": True, "activation": activation}
    return library_call(folder, "matmul.json", function, inputs, params, tolerance=5e-3)


def layer(
    function: Callable[..., Tensors],
    sizes: tuple[int, int, int],
    target: float = 0.0,
    activation: str = "none",
) -> Case:
    """A model's layer in f16, with its weights as PyTorch stores them."""
    m, n, k = sizes
    work = partial(prepare_layer, function, sizes, activation)
    flops = 2 * m * n * k * (2 if function is swiglu else 1)
    name = f"matmul {function.__name__.replace('_', ' ')}"
    return Case(name, f"{m}x{n}x{k}", work, flops=flops, min_of_torch=target)


CASES = [
    case("f16", (4096, 4096, 4096), 0.55),
    case("f16", (8192, 8192, 8192), 0.55),
    case("f16 portable", (4096, 4096, 4096), 0.47, portable=1),
    case("f16 portable", (8192, 8192, 8192), 0.47, portable=1),
    case("f16", (1024, 1024, 1024), 0.6),
    case("f16", (4000, 3000, 1000), 0.45),
    case("f16", (1, 4096, 4096), 0.95),
    case("f16", (16, 4096, 4096), 0.95),
    case("bf16", (4096, 4096, 4096), 0.0, torch.bfloat16),
    case("f32", (4096, 4096, 4096), 0.85, torch.float32),
    # MiniLM, on 32 sequences of 128 tokens.
    layer(linear, (4096, 384, 384), 0.7),
    layer(linear, (4096, 384, 1536), 0.7),
    layer(linear_gelu, (4096, 1536, 384), 0.7, "gelu"),
    # SmolLM2, on one token.
    layer(linear_residual, (1, 576, 576)),
    layer(linear_residual, (1, 576, 1536)),
    layer(swiglu, (1, 1536, 576), activation="silu"),
    layer(logits, (1, 49152, 576)),
]
