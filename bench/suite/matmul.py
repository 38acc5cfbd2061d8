"""The matmul beside cuBLAS, with sums in f32 on both sides."""

from functools import partial
from pathlib import Path

import torch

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
]
