"""vkml.h, in the terms of ctypes."""

import ctypes
from ctypes import (
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

from ._home import home

ERR_UNSUPPORTED = 6
LOG_WARNING, LOG_PRINT = 0, 1
MAX_RANK = 8

# The members of vkml_dtype, by the names of NumPy and PyTorch.
DTYPES = {
    name: code
    for code, name in enumerate(
        [
            "bytes",
            "float16",
            "bfloat16",
            "float32",
            "float64",
            "float8_e4m3fn",
            "float8_e5m2",
            "int8",
            "int16",
            "int32",
            "int64",
            "uint8",
            "uint16",
            "uint32",
            "uint64",
            "bool",
        ]
    )
}

Log = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)


class ErrorReport(ctypes.Structure):
    _fields_ = [
        ("status", c_int),
        ("line", c_uint32),
        ("column", c_uint32),
        ("path", c_char * 1024),
        ("key", c_char * 256),
        ("message", c_char * 8192),
    ]


class DeviceDesc(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("robust", c_bool),
        ("prints", c_bool),
        ("no_cache", c_bool),
        ("log", Log),
        ("log_context", c_void_p),
    ]


class BufferDesc(ctypes.Structure):
    _fields_ = [
        ("dtype", c_int),
        ("rank", c_uint32),
        ("shape", c_uint64 * MAX_RANK),
        ("data", c_void_p),
    ]


class Arg(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("buffer", c_void_p)]


class Param(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("text", c_char_p), ("number", c_double), ("varies", c_bool)]


class ProgramDesc(ctypes.Structure):
    _fields_ = [
        ("args", ctypes.POINTER(Arg)),
        ("arg_count", c_size_t),
        ("params", ctypes.POINTER(Param)),
        ("param_count", c_size_t),
        ("check", c_bool),
    ]


_POINTER = c_void_p

# The result of each function, and then its parameters.
_FUNCTIONS = {
    "vkml_error_format": (c_char_p, _POINTER, _POINTER),
    "vkml_device_open_sized": (_POINTER, _POINTER, c_size_t, _POINTER),
    "vkml_device_close": (None, _POINTER),
    "vkml_device_name": (c_char_p, _POINTER),
    "vkml_device_wait": (c_bool, _POINTER, _POINTER),
    "vkml_buffer_create_sized": (_POINTER, _POINTER, _POINTER, c_size_t, _POINTER),
    "vkml_buffer_destroy": (None, _POINTER),
    "vkml_buffer_write": (c_bool, _POINTER, c_uint64, _POINTER, c_uint64, _POINTER),
    "vkml_buffer_read": (c_bool, _POINTER, c_uint64, _POINTER, c_uint64, _POINTER),
    "vkml_job_load": (_POINTER, c_char_p, _POINTER),
    "vkml_job_parse": (_POINTER, c_char_p, c_char_p, _POINTER),
    "vkml_job_destroy": (None, _POINTER),
    "vkml_program_create_sized": (_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER),
    "vkml_program_destroy": (None, _POINTER),
    "vkml_program_submit": (c_bool, _POINTER, _POINTER),
    "vkml_program_writes": (c_bool, _POINTER, c_char_p),
    "vkml_program_set_buffer": (c_bool, _POINTER, c_char_p, _POINTER, _POINTER),
    "vkml_program_set_param": (c_bool, _POINTER, c_char_p, c_double, _POINTER),
}

lib = ctypes.CDLL(home("libvkml.so.0"))
for _name, (_result, *_parameters) in _FUNCTIONS.items():
    getattr(lib, _name).restype = _result
    getattr(lib, _name).argtypes = _parameters


def format_error(report: ErrorReport) -> str:
    text = ctypes.create_string_buffer(2 * ctypes.sizeof(report))
    lib.vkml_error_format(ctypes.byref(report), text)
    return text.value.decode(errors="replace")
