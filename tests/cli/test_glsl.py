"""Plain GLSL, which goes through glslang and is reflected from its SPIR-V."""

import re
import shutil
import subprocess

import numpy as np
import pytest

HEAD = "#version 450\nlayout(local_size_x = SIZE) in;\n"
MAIN = "void main() {}\n"


@pytest.fixture
def blocks(vkml):
    shutil.copy(vkml.root / "tests/cli/kernels/blocks.comp", vkml.dir)
    return vkml


def described(vkml, *args):
    return vkml("compile", *args, "--json", code=0).json()["kernels"][0]


@pytest.mark.parametrize("taps", [[1, 2], [3, 5, 7]])
def test_every_shape_of_block(blocks, taps):
    turn, skew = np.arange(6).reshape(2, 3), np.array([[1, 2], [3, 4]])  # lists of columns
    particles = [{"place": [0, 0, 0], "mass": 0}, {"place": [1, 2, 3], "mass": 1.5}]
    job = {
        "kernel": "blocks.comp",
        "specialize": {"TAPS": len(taps), "NEGATE": True, "local_size_x": 2},
        "groups": 1,
        "buffers": {
            "Sums": {"shape": 6},
            "to": {"shape": 1},
            "queue": {"shape": 6, "fill": 0},
            "canvas": {"dtype": "f32", "shape": [1, 1]},
        },
        "args": {
            "push": {"from": [4, 8], "to": "to", "shift": [0, 0, 20], "small": 200},
            "Filter": {"turn": turn.tolist(), "skew": skew.tolist(), "taps": taps},
            "Cloud": particles,
            "Mixed": {"dtype": "u32", "data": [1000]},
            "parts": [[50], [0, 8]],
            "picture": {"texture": {"dtype": "f32", "data": [[[1, 6, 0, 0]]]}},
        },
        "expect": {
            "Sums": [
                -float(np.dot(taps, np.arange(1, len(taps) + 1))),
                float((turn.T @ [1, 10])[2]),
                *(skew.T @ [1, 10]).tolist(),
                2 * 1.5 + 20 + 200,
                50 - 8 + 1000,
            ],
            "to": [8],
            "queue": [2, 0, 2, 9, 2, 9],
            "canvas": [[6]],
        },
    }
    blocks.run_job(job, code=0)


def test_the_example_of_the_manual(vkml):
    manual = (vkml.root / "docs/languages.md").read_text()
    for name, language in [("saxpy.comp", "glsl"), ("job.json", "json")]:
        vkml.write(name, re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    assert "1 check" in vkml("run", "job.json", code=0).text


def test_reflection_init_and_header(blocks):
    kernel = described(blocks, "blocks.comp", "-sTAPS=3", "--header", "blocks.h")
    scope = {field["name"]: field["type"] for field in kernel["globals"]["element"]["fields"]}
    assert " ".join(scope) == "push Filter Cloud Sums queue Mixed Idle parts picture canvas"
    assert not scope["Idle"]["used"]
    assert "scalarBlockLayout" not in kernel["needs"]
    assert [(p["read"], p["written"]) for p in kernel["pointers"]] == [(True, False), (False, True)]
    blocks.write(
        "use.c",
        """#include "blocks.h"
        #include <string.h>
        static_assert(offsetof(blocks_Push, small) == 28 && BLOCKS_PUSH_BYTES == 32, "");
        static_assert(offsetof(blocks_Filter, taps) == 64 && sizeof(blocks_Filter) == 112, "");
        static_assert(BLOCKS_CLOUD_STRIDE == 16 && BLOCKS_MIXED_REST_OFFSET == 16, "");
        static_assert(BLOCKS_TAPS_CONSTANT_ID == 3 && BLOCKS_CONSTANT_COUNT == 3, "");
        int main(void)
        {
            int found = 0;
            for (int i = 0; i < BLOCKS_FEATURE_COUNT; i++)
                found += strcmp(blocks_features[i], "shaderInt8") == 0;
            return !(found == 1 && !blocks_extensions[0] && blocks_constants[0].bits == 3);
        }""",
    )
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "use.c"], cwd=blocks.dir, check=True)
    subprocess.run([blocks.dir / "a.out"], check=True)
    job = blocks("init", "blocks.comp", code=0).json()
    assert "queue = [1, 0, 1, 9]" in blocks.run_job(job, code=0).out


def test_scalar_layout_is_needed_only_where_it_shows(vkml):
    source = """#extension GL_EXT_scalar_block_layout : require
        layout(binding = 0, scalar) buffer Points { vec3 points[]; };
        void main() { points[1].x = 0; }"""
    vkml.write("k.comp", HEAD + source)
    assert described(vkml, "k.comp", "-DSIZE=1")["needs"] == ["scalarBlockLayout"]


def test_includes_defines_and_the_cache(vkml):
    source = """/* #include "commented.glsl"
        */ #version 450
        #extension GL_GOOGLE_include_directive : require
        #include "sub/first.glsl"
        #if 0
        #include "absent.glsl"
        #endif
        #include <far.glsl>
        layout(local_size_x = X, local_size_y = Y, local_size_z = Z) in;
        """
    vkml.write("k.glsl", source + MAIN)
    vkml.write("sub/first.glsl", '#ifndef ONCE\r\n#define ONCE\r\n#include "second.glsl"\r\n#endif')
    vkml.write("sub/second.glsl", b'\xef\xbb\xbf#include "first.glsl" // \xe9\n#define X 2\n')
    args = "k.glsl", "-Ilib", "-DZ=X+1"
    for y in (4, 5):
        vkml.write("lib/far.glsl", f"#define Y {y}\n")
        kernel = described(vkml, *args)
        assert kernel["group_size"] == [2, y, 3]
    assert kernel["files"] == ["k.glsl", "sub/first.glsl", "sub/second.glsl", "lib/far.glsl"]
    warm = vkml("compile", *args, "-v", env={"LD_DEBUG": "files"}, code=0).err
    assert "cache hit" in warm and "libslang" not in warm


@pytest.mark.parametrize(
    ("included", "complaint"),
    [
        ("\n\nint f() { return missing; }\n", "in:c.glsl:3: 'missing' : undeclared identifier"),
        ('#if 0\n#include "k.comp"\n#else\nint a = b;\n#endif\n', "in:c.glsl:4: 'b'"),
        ("#define A \\\n 1 /*\n*/\n", "k.comp:4: 'after'"),
        ('\n#include "absent.glsl"\n', "in:c.glsl:2: '#error' : cannot find the include"),
        ('#include "in:c.glsl"\n', "the includes have no end"),
        ("#include nothing\n", "in:c.glsl:1: '#error' : an include needs a name"),
    ],
)
def test_errors_name_the_place(vkml, included, complaint):
    vkml.write("k.comp", HEAD + '#include "in:c.glsl"\nint late = after;\n' + MAIN)
    vkml.write("in:c.glsl", included)
    assert complaint in vkml("compile", "k.comp", "-DSIZE=1", code=2).err


def test_a_finding_names_its_line(vkml):
    source = 'layout(binding = 0) buffer Y { int y[]; };\n#include "put.glsl"\n'
    vkml.write("k.comp", HEAD.replace("SIZE", "1") + source + "void main() { put(); }")
    vkml.write("put.glsl", "void put()\n{\n    y[2] = 1;\n}\n")
    job = {"kernel": "k.comp", "groups": 1, "args": {"Y": [0]}}
    assert "put.glsl:3" in vkml.run_job(job, "--check", code=1).text


def test_a_group_size_follows_the_constant_of_its_number(vkml):
    source = """#version 450
        layout(constant_id = 0) const uint BLOCK = 8;
        layout(local_size_x_id = 0, local_size_y_id = 1) in;
        shared float staged[BLOCK / 8];
        void main() { staged[0] = 0; }"""
    vkml.write("k.comp", source)
    assert described(vkml, "k.comp")["group_size"] == [8, 1, 1]
    kernel = described(vkml, "k.comp", "-sBLOCK=24", "-slocal_size_y=2")
    assert (kernel["group_size"], kernel["shared_bytes"]) == ([24, 2, 1], 12)
    assert "did you mean 'BLOCK'" in vkml("compile", "k.comp", "-sBLOK=1", code=2).err
    assert "a length below 1" in vkml("compile", "k.comp", "-sBLOCK=4", code=2).err

    vkml.write("k.comp", source.replace("BLOCK / 8", "7 / BLOCK"))
    assert "cannot run with them" in vkml("compile", "k.comp", "-o", "k.spv", code=0).err
    assert "needs values" in vkml.run_job({"kernel": "k.comp", "groups": 1}, code=2).err


def test_what_is_written_for_slang_stays_with_it(vkml):
    """Only Slang knows `float3`."""
    body = "void main() { float3 x; }\n"
    vkml.write("marked.comp", HEAD + '[Shader("compute")] ' + body)
    vkml.write("named.comp", "#version 450\n" + body)
    assert described(vkml, "marked.comp", "-DSIZE=5")["group_size"] == [5, 1, 1]
    assert described(vkml, "named.comp", "-emain")["group_size"] == [1, 1, 1]
    assert "float3" in vkml("compile", "named.comp", code=2).err
