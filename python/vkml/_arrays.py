"""Views of the user's arrays: those of NumPy, of DLPack and of the buffer protocol."""

import ctypes
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._library import DTYPES

_DLPACK_CPU = 1

# By DLDataTypeCode. The first five take their number of bits after them.
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_TYPES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}

# Where NumPy lacks a type, an array holds its bits.
_STAND_INS = {"bytes": "u1", "bfloat16": "u2", "float8_e4m3fn": "u1", "float8_e5m2": "u1"}

# NumPy works a dtype's name out anew each time, which would be much of a small call.
_NAMES = {np.dtype(name): name for name in DTYPES if name not in _STAND_INS}


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int),
        ("device_id", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class HostArray(NamedTuple):
    """An array on the host, over the user's own memory."""

    values: NDArray[Any]
    dtype: str  # a key of DTYPES; "bytes" for structs

    @property
    def shape(self) -> tuple[int, ...]:
        """As a buffer has it."""
        return (self.values.nbytes,) if self.dtype == "bytes" else self.values.shape


def storage_of(dtype: str) -> np.dtype[Any]:
    return np.dtype(_STAND_INS.get(dtype, dtype))


def dtype_name(dtype: Any, what: str) -> str:
    """Of a dtype of NumPy or PyTorch, or of its name."""
    name = str(dtype).removeprefix("torch.")
    if name not in DTYPES:
        known = np.dtype(dtype)
        name = "bytes" if known.fields and not known.hasobject else known.name
        if name not in DTYPES or not known.isnative:
            raise Error(f"{what} has the dtype {known}, which no kernel can take")
    return name


def _view_dlpack(value: Any, what: str) -> HostArray:
    if value.__dlpack_device__()[0] != _DLPACK_CPU:
        raise Error(f"{what} is not in the CPU's memory; move it there, or use a vkml.Buffer")
    try:
        capsule = value.__dlpack__()
    except (BufferError, RuntimeError) as error:
        raise Error(f"{what}: {error}") from None
    tensor = _open_capsule(capsule, b"dltensor").contents
    name = _DLPACK_TYPES.get(tensor.code) or f"{_DLPACK_KINDS.get(tensor.code, '?')}{tensor.bits}"
    if name not in DTYPES or tensor.lanes != 1:
        raise Error(f"{what} has the dtype {value.dtype}, which no kernel can take")
    storage, shape = storage_of(name), tuple(tensor.shape[: tensor.ndim])
    if 0 in shape:
        return HostArray(np.empty(shape, storage), name)
    strides = tensor.strides[: tensor.ndim] if tensor.strides else ()
    interface = {
        "version": 3,
        "data": (tensor.data + tensor.byte_offset, False),
        "typestr": storage.str,
        "shape": shape,
        "strides": tuple(stride * storage.itemsize for stride in strides) or None,
    }
    holder = SimpleNamespace(__array_interface__=interface, capsule=capsule)
    return HostArray(np.asarray(holder), name)


def view(value: Any, what: str) -> HostArray | None:
    """None if the value is no array. `what` names it in an error."""
    if not isinstance(value, np.ndarray):
        if hasattr(value, "__dlpack__"):
            return _view_dlpack(value, what)
        try:
            value = np.asarray(memoryview(value))
        except TypeError:
            return None
    return HostArray(value, _NAMES.get(value.dtype) or dtype_name(value.dtype, what))
