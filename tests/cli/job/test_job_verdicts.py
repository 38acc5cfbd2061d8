"""A wrong kernel does not pass, and a check that proves little says so."""

from pathlib import Path

import numpy as np
import pytest
from jobs import add, copy, holding

RANDOM = {"dtype": "f32", "shape": 4, "random": {"uniform": [1, 2]}}
OUTPUT = {"dtype": "f32", "shape": 4}


def copying(expect, **buffers):
    return {"buffers": {"y": OUTPUT, **buffers}, "steps": [copy("x", "y", 4)], "expect": expect}


IN_PLACE = {
    "buffers": {"x": {"dtype": "i32", "data": [1]}, "want": {"dtype": "i32", "shape": 1}},
    "steps": [add(5, "x")],
    "reference": [{"copy": {"from": "x", "to": "want"}}],
    "expect": {"x": {"buffer": "want"}},
}
SAXPY = {
    "kernel": str(Path(__file__).parents[3] / "testdata/saxpy.slang"),
    "threads": 4,
    "args": {"n": 4, "a": 1, "x": RANDOM, "y": RANDOM},
}
WEAK = [
    (holding("f32", ["nan", "nan"], {"fill": "nan"}), "NaN throughout"),
    (holding("f32", [1e-7, 2e-7], [1e-7, 2e-7]), "zeros would pass"),
    (holding("f32", [0, 0], {"file": "zeros.npy"}), "all zeros"),
    (copying({"y": {"buffer": "z"}}, x=RANDOM, z=RANDOM), None),
    (holding("f32", [], []), "no values"),
    (holding("f32", [1], [1]) | {"matrix": {"n": [1, 2]}}, "nothing reads the axis 'n'"),
    (holding("f32", np.ones((2, 3)), {"file": "ones.npy"}), "transposition"),
    (IN_PLACE, "overwritten"),
    (SAXPY | {"expect": {"y": {"min": 1}}}, "same random values"),
]


@pytest.mark.parametrize(("job", "words"), WEAK)
def test_a_weak_check_warns_and_fails_only_under_strict(vkml, job, words):
    vkml.write("zeros.npy", np.zeros(2, np.float32))
    vkml.write("ones.npy", np.ones((3, 2), np.float32))
    warning = vkml.run_job(job, code=0).err
    strict = vkml("test", "job.json", "--strict", code=1 if words else 0).text
    assert (words in warning and words in strict) if words else not warning


def test_zeros_that_the_job_asks_for_are_no_weak_check(vkml):
    vkml.run_job(holding("f32", [0, 0], {"fill": 0}), "--strict", code=0)


def test_expect_judges_what_the_steps_left(vkml):
    job = {
        "buffers": {"total": {"dtype": "i32", "data": [0]}},
        "steps": [add(1)],
        "reference": [add(1)],
    }
    vkml.run_job(job | {"expect": {"total": [1]}}, code=0)
    vkml.run_job(job | {"expect": {"total": [2]}}, code=1)


def test_update_records_nothing_that_depends_on_unwritten_memory(vkml):
    job = {
        "buffers": {"total": {"dtype": "i32", "shape": 1}},
        "steps": [add(1)],
        "expect": {"total": {"file": "want.npy"}},
    }
    assert "total" in vkml.run_job(job, "--update", code=1).text
    assert not (vkml.dir / "want.npy").exists()


def test_an_update_that_would_not_pass_is_refused(vkml):
    job = holding("f32", [1.0001], {"file": "want.npy", "dtype": "f16"})
    assert vkml.run_job(job, "--update").code != 0
    assert not (vkml.dir / "want.npy").exists()


def test_a_pass_gives_its_largest_error(vkml):
    job = holding("f32", [1, 2, 3], {"data": [1, 2.25, 3.125], "atol": 0.5})
    assert "0.25" in vkml.run_job(job, "-v", code=0).text
    assert vkml("test", "job.json", "--json", code=0).json()["tests"][0]["max_error"] == 0.25


def test_text_where_a_number_is_wanted_suggests_a_template(vkml):
    job = {"params": {"m": 2, "n": "m * 2"}, "buffers": {"total": [0]}, "steps": [add("n")]}
    assert "${...}" in vkml.run_job(job, code=2).text


def test_run_says_that_it_leaves_gradcheck_out(vkml):
    text = vkml("run", vkml.root / "testdata/autodiff/atomic_backward.json", code=0).text
    assert "vkml gradcheck" in text
