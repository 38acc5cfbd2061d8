"""A training step of a ReLU network with Adam, through `vkml run`.

Before it is timed, the gradient and the first 100 losses of both methods are held against
PyTorch's in float64.
"""

import copy
import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from .case import Case, Json, Work, random, save

# Widths, batch, and the target as a multiple of PyTorch's speed.
NETWORKS = [
    ([32, 64, 64, 64, 16], 1 << 18, 5),
    ([4, 16, 4], 32, 3),
    ([32, 32, 32, 32, 16], 1 << 18, 0),
    ([32, 128, 128, 128, 16], 1 << 18, 0),
]
CHECKED_STEPS = 100
RATE, BETAS, EPSILON = 1e-3, (0.9, 0.999), 1e-8

# Of a loss, and of a gradient's element plus a typical one.
TOLERANCES = {"portable": (1e-4, 1e-3), "fused": (2e-3, 1e-2)}


def network(widths: list[int], device: torch.device) -> nn.Sequential:
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1]).to(device)


def flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors]).float()


def reference(model: nn.Sequential, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The first gradient and the first losses."""
    model, x, y = copy.deepcopy(model).double(), x.double(), y.double()
    gradient = torch.autograd.grad(nn.functional.mse_loss(model(x), y), list(model.parameters()))
    optimizer = torch.optim.Adam(model.parameters(), RATE, BETAS, EPSILON)
    losses = []
    for _ in range(CHECKED_STEPS):
        optimizer.zero_grad()
        losses.append(nn.functional.mse_loss(model(x), y))
        torch.autograd.backward(losses[-1])
        optimizer.step()
    return flat(list(gradient)), flat(losses)


def scaled_loss(parameters: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
    """In the type of x. A sum stays within the range of f16 where a mean would not, and Adam
    takes the same steps for it once epsilon is scaled alike."""
    for i in range(0, len(parameters), 2):
        weight, bias = (parameter.to(x.dtype) for parameter in parameters[i : i + 2])
        x = nn.functional.linear(x.relu() if i else x, weight, bias)
    return (x.float() - y.float()).square().sum() / math.sqrt(y.numel())


def fused_adam(model: nn.Sequential, x: Tensor, y: Tensor) -> Callable[[], object]:
    """The loss and its backward pass compiled, and then PyTorch's fused optimizer."""
    parameters: list[Tensor] = list(copy.deepcopy(model).parameters())
    epsilon = EPSILON * math.sqrt(y.numel())
    optimizer = torch.optim.Adam(parameters, RATE, BETAS, epsilon, fused=True, capturable=True)
    loss = torch.compile(scaled_loss, dynamic=False, fullgraph=True)

    def step() -> None:
        optimizer.zero_grad()
        loss(parameters, x, y).backward()
        optimizer.step()

    return step


def whole_step(model: nn.Sequential, x: Tensor, y: Tensor) -> Callable[[], object]:
    """All of a step compiled as one function, Adam too."""
    parameters = [parameter.detach().clone() for parameter in model.parameters()]
    moments = [(torch.zeros_like(each), torch.zeros_like(each)) for each in parameters]
    count = torch.zeros((), device=x.device)
    epsilon = EPSILON * math.sqrt(y.numel())

    def step() -> Tensor:
        gradients, loss = torch.func.grad_and_value(scaled_loss)(parameters, x, y)
        count.add_(1)
        for parameter, gradient, (m, v) in zip(parameters, gradients, moments, strict=True):
            m.lerp_(gradient, 1 - BETAS[0])
            v.lerp_(gradient.square(), 1 - BETAS[1])
            deviation = (v / (1 - BETAS[1] ** count)).sqrt()
            parameter.sub_(RATE * m / (1 - BETAS[0] ** count) / (deviation + epsilon))
        return torch.as_tensor(loss)

    compiled: Callable[[], object] = torch.compile(step, dynamic=False, fullgraph=True)
    return compiled


def call(job: str, params: Json, **args: str) -> Json:
    return {"job": f"vkml/{job}.json", "params": params, "args": {"x": "x", "y": "y"} | args}


def checked_job(
    model: nn.Sequential, widths: list[int], x: Tensor, y: Tensor, folder: Path
) -> Json:
    gradient, losses = reference(model, x, y)
    typical = gradient.square().mean().sqrt().item()
    start = {
        "layers": widths,
        "file": save(flat(list(model.parameters())), folder / "w.bin")["file"],
    }
    buffers = {"x": save(x, folder / "x.bin"), "y": save(y, folder / "y.bin")}
    files = [save(gradient, folder / "gradient.bin"), save(losses, folder / "losses.bin")]
    steps, expect = [], {}
    for method, (of_loss, of_gradient) in TOLERANCES.items():
        gradients, history = f"{method}_gradients", f"{method}_history"
        buffers[method] = start
        buffers[gradients] = {"layers": widths}
        buffers[history] = {"dtype": "f32", "shape": CHECKED_STEPS}
        steps += [
            call("mlp_gradient", {"method": method}, weights=method, gradients=gradients),
            call(
                "mlp_train", {"method": method, "print_every": 0}, weights=method, history=history
            ),
        ]
        expect[gradients] = {
            "file": files[0]["file"],
            "rtol": of_gradient,
            "atol": of_gradient * typical,
        }
        expect[history] = {"file": files[1]["file"], "rtol": of_loss, "atol": 0}
    return {"buffers": buffers | {"weights": start}, "steps": steps, "expect": expect}


def prepare(widths: list[int], batch: int, folder: Path) -> Work:
    x = random(batch, widths[0])
    y = (x @ random(widths[0], widths[-1]) / math.sqrt(widths[0])).sin()
    model = network(widths, x.device)
    job = checked_job(model, widths, x, y, folder)
    lap = 64000 // widths[1] if batch > 1000 else 10000
    job["steps"].append(
        call("mlp_train", {"steps": 8 * lap, "print_every": lap}, weights="weights")
    )
    if batch < 1000:  # tensor cores gain less there than the conversions cost
        x, y = x.float(), y.float()
    peers = {"fused Adam": fused_adam(model, x, y), "whole step": whole_step(model, x, y)}
    return Work(job, peers, lap)


CASES = [
    Case(
        "MLP step",
        f"{'-'.join(map(str, widths))}, batch {batch}",
        partial(prepare, widths, batch),
        flops=6 * batch * sum(a * b for a, b in pairwise(widths)) if batch > 1000 else 0,
        min_of_torch=target,
    )
    for widths, batch, target in NETWORKS
]
