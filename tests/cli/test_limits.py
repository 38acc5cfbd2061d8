"""The manual's table of limits has the figures of the code."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNITS = {"MB": 10**6, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}

# In the order of the table.
CONSTANTS = [
    ("base/file.h", "VKML_MAX_TEXT_BYTES"),
    ("base/json.h", "VKML_MAX_JSON_VALUES"),
    ("base/json.h", "VKML_MAX_JSON_DEPTH"),
    ("runtime/job/expression.h", "VKML_MAX_EXPRESSION_DEPTH"),
    ("runtime/job/expression.h", "VKML_MAX_INTERPOLATED_BYTES"),
    ("runtime/job/job.h", "VKML_MAX_CASES"),
    ("runtime/tools/tune.h", "VKML_MAX_VARIANTS"),
    ("runtime/job/steps.h", "VKML_MAX_NESTING"),
    ("runtime/job/call.c", "MAX_SITES"),
    ("runtime/job/declare.c", "MAX_BUFFERS"),
    ("base/tensor/tensor.h", "VKML_MAX_BUFFER_BYTES"),
    ("base/tensor/tensor.h", "VKML_MAX_RANK"),
    ("runtime/job/layout.c", "MAX_LEAVES"),
    ("compiler/spirv/layout.h", "VKML_MAX_TYPE_DEPTH"),
    ("base/tensor/png.c", "MAX_SIDE"),
    ("base/tensor/png.c", "MAX_PICTURE_BYTES"),
    ("base/tensor/npy.c", "MAX_HEADER_BYTES"),
    ("base/tensor/safetensors.c", "MAX_HEADER_BYTES"),
    ("runtime/tools/gradcheck.h", "VKML_MAX_GRADCHECK_SAMPLES"),
    ("runtime/directives/inputs.h", "VKML_MAX_INPUT_BYTES"),
    ("runtime/directives/slots.c", "MAX_OUTPUT_BYTES"),
    ("runtime/directives/resources.c", "MOST_RANDOM_WORDS"),
    ("runtime/directives/inputs.c", "MAX_DEPTH"),
    ("runtime/directives/binder.c", "MAX_UNBOUNDED_ITEMS"),
    ("runtime/directives/ere.c", "MAX_DEPTH"),
    ("runtime/directives/numeric.c", "MAX_DEPTH"),
    ("runtime/directives/ere.c", "MAX_SIZE"),
    ("runtime/directives/search.c", "FREE_STEPS"),
    ("runtime/directives/search.c", "STEPS_PER_CHARACTER"),
]


def value_of(path, name):
    definition = rf"\b{name} (?:= |\(UINT64_C\()?(\d+)\)?(?: << (\d+))?"
    number, shift = re.search(definition, (ROOT / path).read_text()).groups(default="0")
    return int(number) << int(shift)


def test_the_table_has_the_codes_figures():
    rows = re.findall(r"\| (\d[\d,]*) ?(\w*) \|$", (ROOT / "docs/limits.md").read_text(), re.M)
    stated = [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in rows]
    assert stated == [value_of(*constant) for constant in CONSTANTS]
