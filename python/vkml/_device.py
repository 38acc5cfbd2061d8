"""Devices, the objects that live on them, and buffers."""

import atexit
import collections
import ctypes
import math
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library as c
from ._arrays import HostArray, dtype_name, storage_of, view
from ._errors import Error, JobWarning, Unsupported
from ._library import lib

# The name of a job that this package writes. Its lines and columns mean nothing to the user.
WRITTEN_JOB = b"<call>"


class Device:
    """A GPU or a simulated one, by an index or a part of a name that `vkml devices` lists.

    It stays open until `close`, or the end of a `with` block or of the program. Threads may share
    it, and then take turns. `robust` makes accesses past a buffer's end harmless, as in `vkml run`.
    `prints` shows what kernels `printf`, which on Vulkan needs the validation layer.
    """

    __module__ = "vkml"

    def __init__(
        self, name: str | int | None = None, *, robust: bool = True, prints: bool = False
    ) -> None:
        self._lock = threading.Lock()
        self._report = c.ErrorReport()
        self._report_address = ctypes.addressof(self._report)
        self._messages: list[tuple[int, bytes]] = []
        self._log = c.Log(lambda _, kind, text: self._messages.append((kind, text)))
        self._objects: dict[int, Callable[[int], None]] = {}  # each handle's destructor
        self._garbage: collections.deque[int] = collections.deque()
        self._handle: int | None = 0
        self.choice = None if name is None else str(name)
        desc = c.DeviceDesc(
            self.choice.encode() if self.choice else None, robust, prints, log=self._log
        )
        with self._turn():
            self._handle = self._call(
                lib.vkml_device_open_sized, ctypes.byref(desc), ctypes.sizeof(desc)
            )
            self.name: str = lib.vkml_device_name(self._handle).decode(errors="replace")
            _open.add(self)

    def __repr__(self) -> str:
        return f"vkml.Device({self.name!r})"

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Returns once all that was submitted has run."""
        with self._turn():
            self._call(lib.vkml_device_wait, self._handle)

    def close(self) -> None:
        """Frees the device and all that is on it."""
        with self._lock:
            if self._handle:
                for kind in (
                    lib.vkml_program_destroy,
                    lib.vkml_buffer_destroy,
                    lib.vkml_job_destroy,
                ):
                    for handle, destroy in self._objects.items():
                        if destroy is kind:
                            destroy(handle)
                lib.vkml_device_close(self._handle)
            self._forget()

    def _forget(self) -> None:
        self._handle = None
        self._objects.clear()
        _open.discard(self)

    def _turn(self) -> "_Turn":
        """Every use of the C library lies in a `with` block of this."""
        return _Turn(self)

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Calls a function that takes an error last, and raises that."""
        result = function(*arguments, self._report_address)
        if result:
            return result
        report = self._report
        if report.path == WRITTEN_JOB:
            report.path, report.line, report.column = b"", 0, 0
            report.key = report.key.removeprefix(b"args.").removeprefix(b"steps[0].")
        raise (Unsupported if report.status == c.ERR_UNSUPPORTED else Error)(c.format_error(report))

    def _adopt(self, holder: object, handle: int, destroy: Any, needs: object = None) -> None:
        """Has `handle` destroyed once `holder` is gone, and keeps what it `needs` until then."""
        self._objects[handle] = destroy
        weakref.finalize(holder, self._discard, handle, needs).atexit = False

    def _discard(self, handle: int, _needs: object) -> None:
        """The collector may call this at any moment, even in the middle of a turn."""
        self._garbage.append(handle)
        if self._lock.acquire(blocking=False):
            self._collect()
            self._lock.release()

    def _collect(self) -> None:
        while self._garbage:
            handle = self._garbage.popleft()
            if destroy := self._objects.pop(handle, None):
                destroy(handle)


class _Turn:
    """Holds a device for one thread, and afterwards passes on what the library had to say."""

    def __init__(self, device: Device) -> None:
        self.device = device

    def __enter__(self) -> None:
        self.device._lock.acquire()
        if self.device._handle is None:
            self.device._lock.release()
            raise Error("the device is closed, or belongs to the process that forked this one")

    def __exit__(self, *_: object) -> None:
        device = self.device
        device._collect()
        messages, device._messages = device._messages, []
        device._lock.release()
        for kind, raw in messages:
            text = raw.decode(errors="replace")
            if kind == c.LOG_PRINT:
                sys.stdout.write(text)
            elif kind == c.LOG_WARNING:
                warnings.warn(text, JobWarning, stacklevel=_user_level())


def _user_level() -> int:
    """The stack level, as the caller counts it, of the first frame outside this package."""
    level = 1
    while sys._getframe(level).f_globals.get("__package__") == __package__:
        level += 1
    return level


_open: set[Device] = set()
_shared: dict[str | None, Device] = {}  # by name; None is the default
_sharing = threading.Lock()


def shared_device(device: Device | str | int | None) -> Device:
    """What a `device` argument stands for. All who give one name share one device."""
    if isinstance(device, Device):
        return device
    name = None if device is None else str(device)
    with _sharing:
        if _shared.get(name) not in _open:
            _shared[name] = Device(name)
        return _shared[name]


def default_device() -> Device:
    """The device of whatever names none: that of VKML_DEVICE, or else the best."""
    return _shared[None] if _shared.get(None) in _open else shared_device(None)


def swap_default(device: Device | None) -> Device | None:
    previous = _shared.pop(None, None)
    if device:
        _shared[None] = device
    return previous


@atexit.register
def _close_all() -> None:
    """A driver writes its cache of pipelines when its device closes."""
    for device in list(_open):
        if not device._lock.locked():  # by a daemon thread
            device.close()


def _forget_all() -> None:
    """A driver's threads do not survive a fork."""
    for device in list(_open):
        device._lock = threading.Lock()
        device._forget()


os.register_at_fork(after_in_child=_forget_all)


class Buffer:
    """An array that stays on a device from call to call.

    `Buffer(array)` copies an array there, and `Buffer.zeros(shape, dtype)` makes an empty one.
    """

    __module__ = "vkml"

    def __init__(self, values: Any, *, device: Device | str | int | None = None) -> None:
        host = view(values, "the array")
        if host is None:
            raise Error(f"a buffer is made from an array, not from a {type(values).__name__}")
        self.device = shared_device(device)
        with self.device._turn():
            self._create(host.values.shape, host.values.dtype, host.dtype)
            self._write(host.values)

    @classmethod
    def zeros(
        cls,
        shape: int | Sequence[int],
        dtype: Any = "float32",
        *,
        device: Device | str | int | None = None,
    ) -> "Buffer":
        name = dtype_name(dtype, "the buffer")
        storage = np.dtype(dtype) if name == "bytes" else storage_of(name)
        buffer = cls.__new__(cls)
        buffer.device = shared_device(device)
        with buffer.device._turn():
            buffer._create(np.broadcast_shapes(shape), storage, name)
        return buffer

    @classmethod
    def _like(cls, host: HostArray, device: Device) -> "Buffer":
        buffer = cls.__new__(cls)
        buffer.device = device
        buffer._create(host.values.shape, host.values.dtype, host.dtype)
        return buffer

    def _create(self, shape: tuple[int, ...], storage: np.dtype[Any], dtype: str) -> None:
        self.shape, self.dtype, self._storage = shape, dtype, storage
        self.nbytes = math.prod(shape) * storage.itemsize
        axes = (self.nbytes,) if dtype == "bytes" else shape
        if len(axes) > c.MAX_RANK:
            raise Error(f"a buffer has at most {c.MAX_RANK} axes, not {len(axes)}")
        desc = c.BufferDesc(c.DTYPES[dtype], len(axes), axes)
        device = self.device
        self._handle: int = device._call(
            lib.vkml_buffer_create_sized, device._handle, ctypes.byref(desc), ctypes.sizeof(desc)
        )
        device._adopt(self, self._handle, lib.vkml_buffer_destroy)

    def __repr__(self) -> str:
        return f"<vkml.Buffer {self.dtype}{list(self.shape)} on {self.device.name}>"

    def __reduce__(self) -> Any:
        raise TypeError("a vkml.Buffer cannot be copied or pickled; take its numpy()")

    def write(self, values: Any) -> None:
        """Replaces the contents by an array of the same dtype and shape."""
        host = view(values, "the array")
        if host is None or (host.dtype, host.values.shape, host.values.nbytes) != (
            self.dtype,
            self.shape,
            self.nbytes,
        ):
            raise Error(f"the buffer takes an array of {self.dtype}{list(self.shape)}")
        with self.device._turn():
            self._write(host.values)

    def numpy(self) -> NDArray[Any]:
        """A copy of the contents. A type that NumPy lacks comes as its bits, unsigned."""
        values = np.empty(self.shape, self._storage)
        with self.device._turn():
            self._read(values)
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False or self.dtype not in (self._storage.name, "bytes"):
            raise ValueError(f"NumPy cannot view a buffer of {self.dtype}; call its numpy()")
        return np.asarray(self.numpy(), dtype)

    def _write(self, values: NDArray[Any]) -> None:
        dense = np.ascontiguousarray(values)
        self.device._call(lib.vkml_buffer_write, self._handle, 0, dense.ctypes.data, self.nbytes)

    def _read(self, values: NDArray[Any]) -> None:
        dense = values if values.flags.c_contiguous else np.empty(values.shape, values.dtype)
        self.device._call(lib.vkml_buffer_read, self._handle, 0, dense.ctypes.data, self.nbytes)
        if dense is not values:
            values[...] = dense
