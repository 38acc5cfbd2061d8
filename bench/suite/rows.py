"""Softmax, layer norm and RMS norm in f16, forward and backward."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from .case import Case, Tensors, Work, library_call, random

SHAPES = [(16384, 1024 << doublings) for doublings in range(5)] + [(4096, 32768)]
EPSILON = 1e-5
aten = torch.ops.aten


def softmax(x: Tensor) -> Tensors:
    return {"y": torch.softmax(x, -1)}


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensors:
    return {"y": torch.layer_norm(x, weight.shape, weight, bias, EPSILON)}


def rms_norm(x: Tensor, weight: Tensor) -> Tensors:
    return {"y": torch.rms_norm(x, weight.shape, weight, EPSILON)}


# These are the operators that autograd calls.


def softmax_backward(y: Tensor, dy: Tensor) -> Tensors:
    return {"dx": aten._softmax_backward_data(dy, y, -1, y.dtype)}


def layer_norm_backward(
    x: Tensor, weight: Tensor, mean: Tensor, rstd: Tensor, dy: Tensor
) -> Tensors:
    bias = weight  # only its type and shape matter
    dx, dweight, dbias = aten.native_layer_norm_backward(
        dy, x, weight.shape, mean, rstd, weight, bias, [True] * 3
    )
    return {"dx": dx, "dweight": dweight, "dbias": dbias}


def rms_norm_backward(x: Tensor, weight: Tensor, rstd: Tensor, dy: Tensor) -> Tensors:
    dx, dweight = aten._fused_rms_norm_backward(dy, x, weight.shape, rstd, weight, [True] * 2)
    return {"dx": dx, "dweight": dweight}


def make_inputs(names: list[str], rows: int, columns: int) -> Tensors:
    x = random(rows, columns)

    def rstd() -> Tensor:
        spread = x.var(-1, correction=0) if "mean" in names else x.square().mean(-1)
        return torch.rsqrt(spread.float() + EPSILON).reshape(rows, 1)

    makers: dict[str, Callable[[], Tensor]] = {
        "x": lambda: x,
        "y": lambda: torch.softmax(x, -1),
        "dy": lambda: random(rows, columns),
        "weight": lambda: random(columns),
        "bias": lambda: random(columns),
        "mean": lambda: x.mean(-1, keepdim=True, dtype=torch.float32),
        "rstd": rstd,
    }
    return {name: makers[name]() for name in names}


def prepare(function: Callable[..., Tensors], rows: int, columns: int, folder: Path) -> Work:
    inputs = make_inputs(list(inspect.signature(function).parameters), rows, columns)
    return library_call(folder, f"{function.__name__}.json", function, inputs)


def cases(function: Callable[..., Tensors]) -> list[Case]:
    """The bytes are those of the matrices, each read or written once."""
    backward = function.__name__.endswith("backward")
    return [
        Case(
            function.__name__.replace("_", " "),
            f"{rows}x{columns}",
            partial(prepare, function, rows, columns),
            bytes=(3 if backward else 2) * rows * columns * 2,
            min_of_copy=0.80 if backward else 0.95,
            min_of_torch=0.0 if backward else 0.98,
        )
        for rows, columns in SHAPES
    ]


CASES = [
    *cases(softmax),
    *cases(layer_norm),
    *cases(rms_norm),
    *cases(softmax_backward),
    *cases(layer_norm_backward),
    *cases(rms_norm_backward),
]
