"""Loops, which are bound once and patched on each pass."""

import re

import pytest
from jobs import add, copy, dispatch


@pytest.mark.parametrize(("repeat", "passes"), [(1000, 4), (3, 3)])
def test_until_ends_a_loop_after_the_pass_that_sets_it(vkml, repeat, passes):
    steps = [{"if": "i == 3", **add(1, "done")}, add(1)]
    loop = {"repeat": repeat, "as": "i", "until": "done", "steps": steps}
    job = {
        "buffers": {"total": [0], "done": {"dtype": "i32", "data": [0]}},
        "steps": [loop, add(100)],
    }
    vkml.run_job(job | {"expect": {"total": [100 + passes]}}, code=0)


def test_until_needs_one_integer(vkml):
    loop = {"repeat": 2, "until": "flag", "steps": [add(1)]}
    for flag in ({"dtype": "f32", "data": [0]}, {"dtype": "i32", "data": [0, 0]}):
        job = {"buffers": {"total": [0], "flag": flag}, "steps": [loop]}
        assert "until" in vkml.run_job(job, code=2).text


def test_the_mistake_of_a_late_pass_is_found_before_any_runs(vkml):
    loop = {"repeat": 9, "as": "i", "steps": [{"print": "v[0]"}, add(1, "v[i]")]}
    result = vkml.run_job({"buffers": {"v": [0] * 8}, "steps": [loop]}, code=2)
    assert "i = 8" in result.text and "v[0] =" not in result.text


def test_sizes_that_follow_a_counter_need_no_further_kernel(vkml):
    def compilations(passes):
        loop = {"repeat": passes, "as": "i", "steps": [copy("x[:i + 1]", "y[:i + 1]", "i + 1")]}
        buffers = {name: {"dtype": "f32", "shape": 64, "fill": 0} for name in "xy"}
        job = {"buffers": buffers, "steps": [loop]}
        return vkml.run_job(job, "-v", code=0).text.count("cache ")

    assert compilations(1) == compilations(60) > 0


def test_scratch_that_calls_share_is_still_poisoned_for_each(vkml):
    callee = {
        "takes": ["y"],
        "params": {"writes": True},
        "buffers": {"scratch": {"dtype": "f32", "shape": 2}},
        "steps": [{"if": "writes", "fill": {"scratch": 1}}, copy("scratch", "y", 2)],
    }
    vkml.write("callee.json", callee)
    steps = [
        {"job": "callee.json", "params": {"writes": writes}, "args": {"y": "y"}}
        for writes in (True, False)
    ]
    job = {"buffers": {"y": {"dtype": "f32", "shape": 2}}, "steps": steps}
    assert "never written" in vkml.run_job(job | {"expect": {"y": [1, 1]}}, code=1).text


@pytest.mark.parametrize("forgetful", [0, 21, 22, 63])
def test_scratch_is_poisoned_on_every_pass_of_a_loop(vkml, forgetful):
    callee = {
        "takes": ["y"],
        "params": {"writes": True},
        "buffers": {"scratch": {"dtype": "f32", "shape": 25_000}},
        "steps": [
            {"if": "writes", "fill": {"scratch": 1}},
            {"copy": {"from": "scratch[-1]", "to": "y"}},
        ],
    }
    vkml.write("callee.json", callee)
    call = {"job": "callee.json", "params": {"writes": f"${{i != {forgetful}}}"}}
    steps = [{"repeat": 64, "as": "i", "steps": [call | {"args": {"y": "y[i]"}}]}, {"print": "y"}]
    job = {"buffers": {"y": {"dtype": "f32", "shape": 64}}, "steps": steps}
    printed = vkml.run_job(job, code=0).text.partition("[")[2].partition("]")[0]
    assert printed.replace(",", " ").split() == [
        "unwritten" if i == forgetful else "1" for i in range(64)
    ]


@pytest.mark.parametrize("validate", ["0", "1"])
@pytest.mark.parametrize("last", [0, 1, 5])
def test_no_pass_follows_the_one_that_ends_a_loop_which_prints(vkml, last, validate):
    """Each pass has a flag of its own, and more dispatches than its first batch holds."""
    buffers = {
        "total": {"dtype": "i32", "data": [0]},
        "done": {"dtype": "u8", "data": [int(i == last) for i in range(8)]},
    }
    steps = [{"repeat": 40, "steps": [add(1)]}, {"print": "total"}]
    loop = {"repeat": 8, "as": "i", "until": "done[i]", "steps": steps}
    job = {"buffers": buffers, "steps": [loop], "expect": {"total": [40 * (last + 1)]}}
    printed = vkml.run_job(job, code=0, env={"VKML_VALIDATE": validate}).text
    assert re.findall(r"total = (\d+)", printed) == [str(40 * (i + 1)) for i in range(last + 1)]


def ints(*data):
    return {"dtype": "i32", "data": list(data)}


def follow(links):
    return dispatch("follow", links=links, total="total")


def three_passes(steps, want):
    """`steps` leave each pass's result in seen[i]."""
    buffers = {"seen": ints(0, 0, 0), "tens": ints(10, 20, 30)}
    job = {"buffers": buffers, "steps": [{"repeat": 3, "as": "i", "steps": steps}]}
    return job | {"expect": {"seen": want}}


@pytest.mark.parametrize(
    ("target", "buffers"),
    [
        ("own", {"own": ints("10 * n")}),
        ("${name}", {}),
        ("${name == 'x' ? 'own' : 'x'}", {"own": ints("10 * n")}),
        ("own[-1]", {"own": {"dtype": "i32", "shape": "n", "range": [10, 10]}}),
    ],
)
def test_a_pointer_in_a_callees_data_follows_its_target(vkml, target, buffers):
    callee = {"takes": ["total", "x"], "params": {"n": 0, "name": "x"}, "steps": [follow("links")]}
    vkml.write("callee.json", callee | {"buffers": buffers | {"links": [{"target": target}]}})
    call = {"job": "callee.json", "params": {"n": "${i + 1}"}}
    call["args"] = {"total": "seen[i]", "x": "tens[i]"}
    vkml.run_job(three_passes([call], [10, 20, 30]), code=0)


def test_a_pointer_follows_a_buffer_that_is_written_in_place(vkml):
    step = dispatch("follow", links=[{"target": "x"}], total="seen[i]")
    steps = [copy(ints("10 * i + 10"), ints(0), 1, "int"), step]
    vkml.run_job(three_passes(steps, [10, 20, 30]), code=0)


def test_a_pointer_finds_scratch_whose_size_follows_a_counter_on_some_passes(vkml):
    own = {"dtype": "i32", "shape": "n", "fill": 5}
    steps = [add("size(own)", "own"), follow([{"target": "own"}])]
    callee = {"takes": ["total"], "params": {"n": 0}, "buffers": {"own": own}, "steps": steps}
    vkml.write("callee.json", callee)
    call = {"job": "callee.json", "params": {"n": "${i ? i : 2}"}, "args": {"total": "seen[i]"}}
    vkml.run_job(three_passes([call], [7, 6, 7]), code=0)


def test_scratch_starts_afresh_in_a_variant_that_runs_twice(vkml):
    callee = {"takes": ["total"], "buffers": {"own": ints(5)}}
    vkml.write("callee.json", callee | {"steps": [follow([{"target": "own"}])]})
    call = {"job": "callee.json", "args": {"total": "total"}}
    job = {"buffers": {"total": ints(0)}, "variants": {"work": {"only": {"steps": [call]}}}}
    vkml.run_job(job | {"steps": [{"variant": "work"}] * 2, "expect": {"total": [10]}}, code=0)
