"""Attention in f16 beside FlashAttention-2, which sets the targets, and cuDNN."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from .case import Case, Tensors, Work, library_call, random

aten = torch.ops.aten
FLASH = "FlashAttention-2"


def forward(shape: tuple[int, ...], causal: bool, folder: Path) -> Work:
    def flash(q: Tensor, k: Tensor, v: Tensor) -> Tensors:
        return {"o": aten._scaled_dot_product_flash_attention(q, k, v, 0.0, causal)[0]}

    def cudnn(q: Tensor, k: Tensor, v: Tensor) -> object:
        return aten._scaled_dot_product_cudnn_attention(q, k, v, None, False, 0.0, causal)

    inputs = {name: random(*shape) for name in "qkv"}
    work = library_call(folder, "attention.json", flash, inputs, {"causal": causal})
    return Work(work.job, {FLASH: work.peers["eager"], "cuDNN": partial(cudnn, **inputs)})


def backward(shape: tuple[int, ...], causal: bool, folder: Path) -> Work:
    inputs = {name: random(*shape) for name in "qkv"}
    o, lse, *state = aten._scaled_dot_product_flash_attention(*inputs.values(), 0.0, causal)

    def flash(do: Tensor, q: Tensor, k: Tensor, v: Tensor, o: Tensor, lse: Tensor) -> Tensors:
        gradients = aten._scaled_dot_product_flash_attention_backward(
            do, q, k, v, o, lse, *state[:4], 0.0, causal, *state[4:6]
        )
        return dict(zip(("dq", "dk", "dv"), gradients, strict=True))

    inputs |= {"o": o, "lse": lse, "do": random(*shape)}
    work = library_call(folder, "attention_backward.json", flash, inputs, {"causal": causal}, 0.02)
    return Work(work.job, {FLASH: work.peers["eager"]})


def case(prepare: Callable[..., Work], shape: tuple[int, ...], causal: bool, target: float) -> Case:
    batch, heads, tokens, size = shape
    products = 2 if prepare is forward else 5
    return Case(
        f"attention {prepare.__name__}",
        "x".join(map(str, shape)) + (" causal" if causal else ""),
        partial(prepare, shape, causal),
        flops=2 * products * batch * heads * tokens * tokens * size // (2 if causal else 1),
        min_of_torch=target,
        peer=FLASH,
    )


CASES = [
    case(forward, (4, 32, 4096, 64), False, 1),
    case(forward, (4, 32, 4096, 64), True, 1),
    case(forward, (4, 16, 4096, 128), False, 0.95),
    case(backward, (4, 32, 4096, 64), False, 0.6),
    case(backward, (4, 32, 4096, 64), True, 0.6),
    case(backward, (4, 16, 4096, 128), False, 0.6),
]
