"""Runs Slang kernels, functions and jobs on arrays. docs/python.md is the manual.

saxpy = vkml.kernel("saxpy.slang")
saxpy(threads=n, n=n, a=0.5, x=x, y=y)  # y is updated
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._calls import Job, Kernel, job, kernel
    from ._command import test
    from ._device import Buffer, Device, default_device
    from ._errors import Error, JobWarning, Unsupported
    from ._function import Function, function

__all__ = [
    "Buffer",
    "Device",
    "Error",
    "Function",
    "Job",
    "JobWarning",
    "Kernel",
    "Unsupported",
    "default_device",
    "function",
    "job",
    "kernel",
    "test",
]

# A module loads when it is first used, so that the command and the pytest plugin need no NumPy.
_MODULES = {
    "_calls": ("Job", "Kernel", "job", "kernel"),
    "_command": ("test",),
    "_device": ("Buffer", "Device", "default_device"),
    "_errors": ("Error", "JobWarning", "Unsupported"),
    "_function": ("Function", "function"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            value = globals()[name] = getattr(importlib.import_module(f".{module}", __name__), name)
            return value
    raise AttributeError(f"module 'vkml' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
