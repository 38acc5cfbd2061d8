"""Kernels and jobs as callables. Each call is one submission of a program of the C library.

A call's arguments fall into buffers, numbers, and a form: all that a program is bound to. Programs
are kept by their form, so a later call only copies its arrays and sets its numbers.
"""

import ctypes
import json
import os
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _library as c
from ._arrays import HostArray, view
from ._device import WRITTEN_JOB, Buffer, Device, default_device, shared_device
from ._errors import Error
from ._library import lib

_MOST_PROGRAMS = 16  # kept for one callable, each with a buffer for every array
_MOST_EXACT = 2**53


class Arguments:
    """The arguments of one call, taken apart."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.buffers: dict[str, HostArray | Buffer] = {}
        self.numbers: dict[str, float] = {}
        self.form: list[Any] = []
        self._names_by_id: dict[int, str] = {}
        # As a job has them, with names in place of buffers and numbers.
        self.tree = {name: self._add(name, value) for name, value in keywords.items()}

    def _add(self, name: str, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) or (isinstance(value, int) and abs(value) <= _MOST_EXACT):
            param = name if name.isidentifier() else f"vkml_{len(self.numbers)}"
            self.numbers[param] = value
            self.form.append(name)
            return param
        if isinstance(value, Buffer | HostArray):
            return self._add_buffer(name, value, value)
        if isinstance(value, list | tuple):
            self.form.append((name, len(value)))
            return [self._add(f"{name}.{i}", item) for i, item in enumerate(value)]
        if isinstance(value, dict):
            self.form.append((name, tuple(value)))
            return {key: self._add(f"{name}.{key}", item) for key, item in value.items()}
        if value is None or isinstance(value, str | int):
            self.form.append((name, "is", value))
            return value
        host = view(value, f"'{name}'")
        if host is None:
            raise Error(f"'{name}' is of the type {type(value).__name__}, which no kernel can take")
        return self._add_buffer(name, value, host)

    def _add_buffer(self, name: str, given: object, buffer: HostArray | Buffer) -> str:
        """An array that is passed twice is one buffer, as work in place needs."""
        first = self._names_by_id.setdefault(id(given), name)
        self.buffers[first] = buffer
        self.form.append((name, first, type(buffer), buffer.dtype, buffer.shape))
        return first


class _Job:
    """A vkml_job. Each program has its own, which then needs no lock beyond the device's."""

    def __init__(self, device: Device, source: str | Mapping[str, Any]) -> None:
        if isinstance(source, str):
            self.handle = device._call(lib.vkml_job_load, os.fsencode(source))
        else:
            self.handle = device._call(lib.vkml_job_parse, encode(source), WRITTEN_JOB)
        device._adopt(self, self.handle, lib.vkml_job_destroy)


def encode(job: Mapping[str, Any]) -> bytes:
    text = json.dumps(job, ensure_ascii=False, default=lambda value: value.tolist())
    return os.fsencode(text)


class _Program:
    """A vkml_program, with a buffer on the device for each array of the host."""

    def __init__(
        self, device: Device, job: Mapping[str, Any], call: Arguments, check: bool
    ) -> None:
        self.device = device
        self.numbers = dict(call.numbers)
        self.buffers = {
            name: given if isinstance(given, Buffer) else Buffer._like(given, device)
            for name, given in call.buffers.items()
        }
        parsed = _Job(device, job)
        args = [c.Arg(name.encode(), buffer._handle) for name, buffer in self.buffers.items()]
        params = [c.Param(name.encode(), None, value, True) for name, value in call.numbers.items()]
        desc = c.ProgramDesc(
            (c.Arg * len(args))(*args),
            len(args),
            (c.Param * len(params))(*params),
            len(params),
            check,
        )
        self.handle = device._call(
            lib.vkml_program_create_sized,
            device._handle,
            parsed.handle,
            ctypes.byref(desc),
            ctypes.sizeof(desc),
        )
        device._adopt(self, self.handle, lib.vkml_program_destroy, (parsed, self.buffers))

    def run(self, call: Arguments) -> None:
        device = self.device
        for name, number in call.numbers.items():
            if number != self.numbers[name] or not number:  # the zeros have two signs
                device._call(lib.vkml_program_set_param, self.handle, name.encode(), number)
                self.numbers[name] = number
        for name, given in call.buffers.items():
            if isinstance(given, HostArray):
                self.buffers[name]._write(given.values)
            elif given is not self.buffers[name]:
                device._call(lib.vkml_program_set_buffer, self.handle, name.encode(), given._handle)
                self.buffers[name] = given
        device._call(lib.vkml_program_submit, self.handle)
        for name, given in call.buffers.items():
            if isinstance(given, HostArray) and lib.vkml_program_writes(self.handle, name.encode()):
                if not given.values.flags.writeable:
                    raise Error(f"'{name}' is written, but the array is read-only")
                self.buffers[name]._read(given.values)


class Step:
    """One step of a job, less the arguments that a call brings."""

    def __init__(self, device: Device | str | int | None, check: bool) -> None:
        self._device = None if device is None else shared_device(device)
        self._check = check
        self._programs: dict[Hashable, _Program] = {}  # the latest last

    def _complete(self, call: Arguments) -> dict[str, Any]:
        """The step, with these arguments."""
        raise NotImplementedError

    def _device_for(self, buffers: Mapping[str, object]) -> Device:
        device = self._device
        for name, buffer in buffers.items():
            if isinstance(buffer, Buffer):
                device = device or buffer.device
                if buffer.device is not device:
                    raise Error(f"'{name}' is on another device than that of this call, {device}")
        return device or default_device()

    def __call__(self, /, **arguments: Any) -> None:
        call = Arguments(arguments)
        device = self._device_for(call.buffers)
        key = (device, *call.form)
        with device._turn():
            program = self._programs.pop(key, None)
            if program is None:
                job = {"takes": list(call.buffers), "params": call.numbers, **self._complete(call)}
                program = _Program(device, job, call, self._check)
            self._programs[key] = program
            for stale in list(self._programs)[:-_MOST_PROGRAMS]:
                self._programs.pop(stale, None)
            program.run(call)

    def bench(self, /, **arguments: Any) -> float:
        """The seconds that this call takes on the device, as `vkml bench` measures them.

        It works on copies of the arguments.
        """
        import tempfile

        from ._command import report

        call = Arguments(arguments)
        with tempfile.TemporaryDirectory(prefix="vkml-") as folder:
            buffers = {
                name: _save(buffer, os.path.join(folder, f"{i}.bin"))
                for i, (name, buffer) in enumerate(call.buffers.items())
            }
            job = {"buffers": buffers, "params": call.numbers, **self._complete(call)}
            # A check that always holds, since a bench warns of a job that has none.
            job["buffers"]["vkml_unused"] = {"dtype": "u32", "data": [1]}
            job["expect"] = {"vkml_unused": [1]}
            path = os.path.join(folder, "call.json")
            with open(path, "wb") as file:
                file.write(encode(job))
            try:
                timed = report("bench", path, device=self._device_for(call.buffers), quiet=True)
            except Error as error:
                raise type(error)(re.sub(rf"{re.escape(path)}[:\d]* ", "", str(error))) from None
        return float(timed["cases"][0]["total"]["seconds"])


def _save(buffer: HostArray | Buffer, path: str) -> dict[str, Any]:
    """Writes the buffer's bytes, and gives it as a job would."""
    (buffer.numpy() if isinstance(buffer, Buffer) else buffer.values).tofile(path)
    if buffer.dtype == "bytes":
        return {"file": path, "dtype": "u8", "reinterpret": True}
    return {"file": path, "dtype": buffer.dtype, "shape": buffer.shape}


def locate(path: str | os.PathLike[str]) -> str:
    """A path that holds from any folder. One that starts with "vkml/" may name the library."""
    path = os.fspath(path)
    return path if path.startswith("vkml/") and not os.path.exists(path) else os.path.abspath(path)


def literal(text: str) -> str:
    """Text that a job takes as it is."""
    return text.replace("${", "${'$'}{")


class Kernel(Step):
    """An entry point. Call it with `threads` or `groups`, and its parameters by name."""

    __module__ = "vkml"

    def __init__(
        self, keys: Mapping[str, Any], device: Device | str | int | None, check: bool
    ) -> None:
        super().__init__(device, check)
        self._keys = keys

    def _complete(self, call: Arguments) -> dict[str, Any]:
        args = dict(call.tree)
        if "function" in self._keys:
            return {**self._keys, "args": args}
        size: dict[str, Any] = {key: args.pop(key) for key in ("threads", "groups") if key in args}
        if len(size) != 1:
            raise Error("give either 'threads' or 'groups'")
        if size.get("groups") in list(call.buffers):
            size = {"groups": {"buffer": size["groups"]}}
        return {**self._keys, **size, "args": args}


class Job(Step):
    """A job. Call it with its buffers by name, and any further params."""

    __module__ = "vkml"

    def __init__(
        self, path: str, params: Mapping[str, Any], device: Device | str | int | None, check: bool
    ) -> None:
        super().__init__(device, check)
        self._path, self._params = path, params

    def _complete(self, call: Arguments) -> dict[str, Any]:
        args, params = {}, dict(self._params)
        for name, value in call.tree.items():
            if value is None or value in list(call.buffers):
                args[name] = value
            else:
                params[name] = _as_param(value, call)
        return {"steps": [{"job": literal(self._path), "args": args, "params": params}]}


def _as_param(value: Any, call: Arguments) -> Any:
    if isinstance(value, list):
        return [_as_param(item, call) for item in value]
    return f"${{{value}}}" if value in list(call.numbers) else value


def dispatch_keys(
    path: str, specialize: Mapping[str, Any] | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """The keys of a dispatch that decide its kernel."""
    include: Sequence[str] = options.get("include", ())
    folders = {"include": [literal(os.path.abspath(folder)) for folder in include]}
    return {
        "kernel": literal(path),
        "specialize": dict(specialize or {}),
        "compile": {**options, **folders},
    }


def kernel(
    path: str | os.PathLike[str],
    entry: str | None = None,
    *,
    specialize: Mapping[str, Any] | None = None,
    device: Device | str | int | None = None,
    check: bool = False,
    **options: Any,
) -> Kernel:
    """An entry point of a source file, which is compiled at its first call.

    `check` simulates each call first, and raises on a fault. The other keywords are the keys of a
    job's "compile": `include`, `defines`, `layout`, `matrix_layout`, `fast_math` and `flags`.
    """
    keys = dispatch_keys(locate(path), specialize, options)
    return Kernel(keys | ({"entry": entry} if entry else {}), device, check)


def job(
    path: str | os.PathLike[str],
    /,
    *,
    device: Device | str | int | None = None,
    check: bool = False,
    **params: Any,
) -> Job:
    """A job file, or one of the library as "vkml/matmul.json", with values for its params."""
    return Job(locate(path), params, device, check)
