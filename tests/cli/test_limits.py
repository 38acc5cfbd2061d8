"""The manual's table of limits has the figures of the code."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UNITS = {"MB": 10**6, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}

# In the order of the table.
CONSTANTS = [
    ("base/os.h", "VKML_MAX_TEXT_BYTES"),
    ("base/json_scan.h", "VKML_MAX_JSON_VALUES"),
    ("base/json_scan.h", "VKML_MAX_JSON_DEPTH"),
    ("runtime/job/syntax/expression.h", "VKML_MAX_EXPRESSION_DEPTH"),
    ("runtime/job/bind/binder.h", "VKML_MAX_INTERPOLATED_BYTES"),
    ("runtime/job/syntax/substitute.c", "MAX_COPIED_BYTES"),
    ("runtime/job/syntax/syntax.h", "VKML_MAX_CASES"),
    ("runtime/tools/tune.h", "VKML_MAX_VARIANTS"),
    ("runtime/plan/formula.h", "VKML_MAX_NESTING"),
    ("runtime/job/bind/call.c", "MAX_SITES"),
    ("runtime/job/bind/loop.c", "MAX_ALTERNATIVES"),
    ("runtime/job/bind/declare.c", "MAX_BUFFERS"),
    ("base/tensor/tensor.h", "VKML_MAX_BUFFER_BYTES"),
    ("include/vkml.h", "VKML_MAX_RANK"),
    ("runtime/job/bind/layout.c", "MAX_LEAVES"),
    ("compiler/spirv/draft.h", "VKML_MAX_TYPE_DEPTH"),
    ("compiler/spirv/reflect.c", "MAX_PARAMETERS"),
    ("compiler/spirv/types.c", "MAX_TYPES"),
    ("compiler/glsl/expand.c", "MAX_DEPTH"),
    ("compiler/glsl/expand.c", "MAX_INCLUDES"),
    ("compiler/glsl/expand.c", "MAX_EXPANDED_BYTES"),
    ("base/tensor/png.c", "MAX_SIDE"),
    ("base/tensor/png.c", "MAX_PICTURE_BYTES"),
    ("base/tensor/npy.c", "MAX_HEADER_BYTES"),
    ("base/tensor/safetensors.c", "MAX_HEADER_BYTES"),
    ("runtime/tools/gradcheck.h", "VKML_MAX_GRADCHECK_SAMPLES"),
    ("runtime/tools/gradcheck/function.h", "VKML_MAX_GRADCHECK_SCALARS"),
    ("runtime/directives/inputs/inputs.h", "VKML_MAX_INPUT_BYTES"),
    ("runtime/directives/inputs/slots.c", "MAX_OUTPUT_BYTES"),
    ("runtime/directives/inputs/resources.c", "MOST_RANDOM_WORDS"),
    ("runtime/directives/inputs/inputs.c", "MAX_DEPTH"),
    ("runtime/directives/inputs/binder.c", "MAX_UNBOUNDED_ITEMS"),
    ("runtime/directives/match/ere.c", "MAX_DEPTH"),
    ("runtime/directives/match/numeric.c", "MAX_DEPTH"),
    ("runtime/directives/match/ere.c", "MAX_SIZE"),
    ("runtime/directives/match/search.c", "FREE_STEPS"),
    ("runtime/directives/match/search.c", "STEPS_PER_CHARACTER"),
]


def value_of(path, name):
    definition = rf"\b{name} (?:= |\(UINT64_C\()?(\d+)\)?(?: << (\d+))?"
    number, shift = re.search(definition, (ROOT / path).read_text()).groups(default="0")
    return int(number) << int(shift)


def test_the_table_has_the_codes_figures():
    table = (ROOT / "docs/limits.md").read_text().partition("So is a kernel past")[0]
    rows = re.findall(r"\| (\d[\d,]*) ?(\w*) \|$", table, re.M)
    stated = [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in rows]
    assert stated == [value_of(*constant) for constant in CONSTANTS]
