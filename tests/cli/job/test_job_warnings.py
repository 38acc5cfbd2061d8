"""Slips in what a case never evaluates draw a warning, and laziness that is meant draws none."""

import re

import pytest
from jobs import add, copy, dispatch

FLOATS = {"dtype": "f32", "shape": 4}
NEVER = {"if": False, "print": "b"}
IMAGE = {"dtype": "u8", "shape": [2, 2, 4], "fill": 0, "format": "rgba8"}


def job(*steps, params=None, **buffers):
    return {
        "params": params or {},
        "buffers": {"total": [0], **buffers},
        "steps": [add(1), *steps],
        "expect": {"total": {"min": 1}},
    }


@pytest.mark.parametrize(
    ("slip", "key", "words"),
    [
        (job(params={"rate": 1}), "rate", "nothing uses the param 'rate'"),
        (job(bias={"file": "absent.npy"}), "bias", "nothing uses the buffer 'bias'"),
        (job(NEVER, params={"rows": 1, "n": "${rwos}"}), "n", "did you mean 'rows'"),
        (job(NEVER, params={"n": "${1 +}"}), "n", "expected a value"),
        (job(NEVER, params={"n": "${size(totl[1:])}"}), "n", "did you mean 'total'"),
        (job(NEVER, params={"n": "${device.subgroup_sise}"}), "n", "'subgroup_size'"),
        (job(add("n"), params={"n": "${1 ? 2 : three}"}), "n", "unknown name 'three'"),
        (job(NEVER, b=FLOATS | {"dtype": "flaot32"}), "dtype", "did you mean 'float32'"),
        (job(NEVER, b=FLOATS | {"shape": "rows"}), "shape", "unknown name 'rows'"),
        (job(NEVER, b=FLOATS | {"fill": "one"}), "fill", "unknown name 'one'"),
        (job(NEVER, b={"file": "x_${T}.npy"}), "file", "unknown name 'T'"),
        (job({"print": "b"}, b=IMAGE), "format", "no step binds 'b' to a texture"),
        (job(copy(FLOATS | {"mips": 0}, None, 0)), "mips", "no step binds 'x' to a texture"),
        (
            job(
                dispatch("keepOdd", odd={"buffer": [0], "counter": [0]}),
                x={"data": [0] * 4, "format": "r32i", "mips": 2},
            ),
            "mips",
            "'mips' has no effect",
        ),
    ],
)
def test_a_slip_is_told_once_with_its_place(vkml, slip, key, words):
    (warning,) = vkml.run_job(slip, code=0).err.splitlines()
    place = re.match(r"job\.json:(\d+):(\d+): warning: ", warning)
    assert place and words in warning, warning
    line = (vkml.dir / "job.json").read_text().splitlines()[int(place[1]) - 1]
    assert line[int(place[2]) - 1 :].startswith(f'"{key}"')


PAINT = dispatch("paint", source="b", target=IMAGE)


@pytest.mark.parametrize(
    "sound",
    [
        job(dispatch("add"), params={"amount": 1}),
        job(dispatch("add") | {"if": "on"}, params={"on": 0, "amount": 1}),
        job({"repeat": "n", "steps": [dispatch("add")]}, params={"n": 0, "amount": 1}),
        job(add("n ? share : 0"), params={"n": 0, "share": "${1 / n}"}),
        job(add("n ? size(b) : 0"), params={"n": 0}, b={"file": "absent.npy"}),
        job({"print": "b${i}"}, params={"i": 0}, b0=FLOATS, b1=FLOATS),
        job(NEVER, b={"shape": 1, "fill": "Mode.Fast"}),
        job(PAINT, b=IMAGE | {"mips": 0}),
        job(PAINT | {"if": "on"}, {"print": "b"}, params={"on": 0}, b=IMAGE),
    ],
)
def test_what_another_case_may_need_draws_no_warning(vkml, sound):
    assert vkml.run_job(sound, code=0).err == ""
