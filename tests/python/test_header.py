"""The package's copy of vkml.h is held against the header itself, by the C compiler."""

import ctypes
import re
import subprocess
from pathlib import Path

from vkml import _library as c

HEADER = Path(__file__).parents[2] / "include/vkml.h"
STRUCTS = {
    "vkml_error": c.ErrorReport,
    "vkml_device_desc": c.DeviceDesc,
    "vkml_buffer_desc": c.BufferDesc,
    "vkml_arg": c.Arg,
    "vkml_param": c.Param,
    "vkml_program_desc": c.ProgramDesc,
}
SPELLINGS = {"bytes": "DTYPE_NONE", "bfloat": "BF", "float": "F", "uint": "U", "int": "I"}


def enumerator(dtype):
    short = re.sub("|".join(SPELLINGS), lambda found: SPELLINGS[found[0]], dtype.replace("_", ""))
    return "VKML_" + short.removesuffix("fn").upper()


def test_layouts_and_constants():
    facts = {enumerator(name): code for name, code in c.DTYPES.items()}
    for name in ("ERR_UNSUPPORTED", "LOG_WARNING", "LOG_PRINT", "MAX_RANK"):
        facts[f"VKML_{name}"] = getattr(c, name)
    for name, struct in STRUCTS.items():
        facts[f"sizeof({name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            facts[f"offsetof({name}, {field})"] = getattr(struct, field).offset
    source = "".join(f'_Static_assert({fact} == {value}, "");\n' for fact, value in facts.items())
    command = ["cc", "-fsyntax-only", "-include", HEADER, "-x", "c", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
