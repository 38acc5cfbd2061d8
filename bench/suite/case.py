"""What a module of benchmark cases provides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

Tensors = dict[str, torch.Tensor]
Json = dict[str, Any]

# Of a large output, this many rows at each end are held against PyTorch's.
CHECKED_ROWS = 64
LARGE_OUTPUT = 1 << 22


@dataclass(frozen=True)
class Work:
    """One computation both ways. Each of `peers` must be fit to record in a CUDA graph."""

    job: Json
    peers: dict[str, Callable[[], object]]
    # For a job that ends in a long loop, of which a peer is one pass: how many lie between its
    # prints. Both sides are then timed by the wall clock, as they run on and on.
    lap: int = 0


@dataclass(frozen=True)
class Case:
    """A row of the table. Its rate comes from `flops`, else from `bytes`."""

    kernel: str
    shape: str
    prepare: Callable[[Path], Work]  # given an empty folder, in which the job will lie
    bytes: int = 0
    flops: int = 0
    min_of_copy: float = 0.0  # the targets: shares of the copy rate and of PyTorch's speed
    min_of_torch: float = 0.0
    peer: str = ""  # the one that counts as PyTorch, where that is not the fastest

    @property
    def name(self) -> str:
        return f"{self.kernel} {self.shape}"


def random(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def describe(tensor: torch.Tensor) -> Json:
    """A job's buffer of the same type and shape."""
    return {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": list(tensor.shape)}


def save(tensor: torch.Tensor, path: Path) -> Json:
    """Writes the tensor beside the job, and returns the buffer or expectation that reads it."""
    tensor.detach().contiguous().view(torch.uint8).cpu().numpy().tofile(path)
    return describe(tensor) | {"file": path.name}


def expectations(outputs: Tensors, folder: Path, tolerance: float) -> Json:
    """Each element must be within `tolerance` of its own size plus a typical one's."""
    expect: Json = {}
    for name, tensor in outputs.items():
        parts = {name: tensor}
        if tensor.numel() > LARGE_OUTPUT and len(tensor) > CHECKED_ROWS:
            starts = (0, len(tensor) - CHECKED_ROWS)
            parts = {f"{name}[{i}:{i + CHECKED_ROWS}]": tensor[i:][:CHECKED_ROWS] for i in starts}
        for key, part in parts.items():
            file = save(part, folder / f"want{len(expect)}.bin")["file"]
            typical = part.float().square().mean().sqrt().item()
            expect[key] = {"file": file, "rtol": tolerance, "atol": tolerance * typical}
    return expect


def library_call(
    folder: Path,
    job: str,
    function: Callable[..., Tensors],
    inputs: Tensors,
    params: Json | None = None,
    tolerance: float = 0.01,
) -> Work:
    """A library job beside `function(**inputs)`, on the same data, and checked against it.

    The inputs, and the outputs that the function returns, are named as the job's buffers.
    """
    outputs = function(**inputs)
    buffers = {name: save(tensor, folder / f"{name}.bin") for name, tensor in inputs.items()}
    buffers |= {name: describe(tensor) for name, tensor in outputs.items()}
    call = {"job": f"vkml/{job}", "params": params or {}, "args": {name: name for name in buffers}}
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    return Work(
        {"buffers": buffers, "steps": [call], "expect": expectations(outputs, folder, tolerance)},
        {"eager": lambda: function(**inputs), "compiled": lambda: compiled(**inputs)},
    )
