"""Buffers and steps: slices, generators, loops, calls, conditions and printing."""

import numpy as np
import pytest
from jobs import add, copy, dispatch


def counting(steps, total, **keys):
    return {"buffers": {"total": [0]}, "steps": steps, "expect": {"total": [total]}, **keys}


def loop(count, name, *steps):
    return {"repeat": count, "as": name, "steps": steps}


@pytest.mark.parametrize("index", ["[1:3]", "[:2]", "[-2:]", "[:-3]", "[2]", "[-1][1:]", "[2:2]"])
def test_slices_are_numpys(vkml, index):
    whole = np.arange(12, dtype=np.float16).reshape(4, 3)
    buffer = {"dtype": "f16", "shape": [4, 3], "range": [0, 1]}
    steps = [{"fill": {f"w{index}": -1}}]
    vkml.run_job({"buffers": {"w": buffer}, "steps": steps, "save": {"w": "w.npy"}}, code=0)
    eval(f"whole{index}")[...] = -1
    assert np.array_equal(np.load(vkml.dir / "w.npy"), whole)


def test_nested_loops_see_both_counters(vkml):
    inner = loop("i", "j", add("j == 2 ? 1000 * i : j") | {"if": "(i + j) % 3 != 0"}, add(1))
    total = sum(
        (1000 * i if j == 2 else j) * ((i + j) % 3 != 0) + 1 for i in range(7) for j in range(i)
    )
    vkml.run_job(counting([loop(7, "i", inner)], total), code=0)


def test_an_inner_pass_alone_may_read_the_outer_counter(vkml):
    steps = [loop(3, "i", loop(3, "j", add("j == 1 ? i : 0")))]
    vkml.run_job(counting(steps, 0 + 1 + 2), code=0)


def test_zero_groups_and_repeats_do_nothing(vkml):
    steps = [add(1) | {"groups": [1, 0]}, loop(0, "i", add(10)), add(100)]
    vkml.run_job(counting(steps, 100), code=0)


def test_an_inline_buffer_is_made_once_for_each_value_of_its_keys(vkml):
    step = add(1, {"shape": 1, "fill": "100 * (i % 2)"})
    check = {"expect": {"total": ["100 * (i % 2) + floor(i / 2) + 1"]}}
    vkml.run_job({"steps": [loop(6, "i", step, check)]}, code=0)


def test_a_late_error_in_a_loop_is_found_before_anything_runs(vkml):
    job = counting([add(0), {"print": "total"}, loop(3, "i", {"fill": {"total[i == 1]": 0}})], 0)
    result = vkml.run_job(job, code=2)
    assert "with i = 1" in result.text and "total = " not in result.text


def test_a_buffer_takes_its_type_from_a_later_step_or_a_copy(vkml):
    steps = [
        {"fill": {"x[1:]": [1, 2, 3]}},
        copy("x", "y", 2, "float3"),
        {"copy": {"from": "y[1]", "to": "z"}},
    ]
    buffers = {"x": {"shape": 2, "fill": 0}, "y": {"shape": 2}, "z": {"shape": 1}}
    vkml.run_job({"buffers": buffers, "steps": steps, "expect": {"z": [[1, 2, 3]]}}, code=0)


def test_random_values_do_not_depend_on_padding(vkml):
    random = {"normal": [0, 1], "seed": 7}
    job = copy({"shape": 50, "random": random}, {"shape": 50}, 50, "float3")
    job["buffers"] = {"dense": {"dtype": "f32", "shape": 150, "random": random}}
    vkml.run_job(job | {"expect": {"y": {"buffer": "dense", "ulp": 0}}}, code=0)


@pytest.mark.parametrize(("pointer", "is_null"), [(None, True), ([], True), ([[1, 2, 3]], False)])
def test_null_and_empty_buffers_are_null_pointers(vkml, pointer, is_null):
    job = dispatch("pointed", p=pointer, small=0, isNull={"shape": 1})
    vkml.run_job(job | {"expect": {"isNull": [is_null]}}, code=0)


def test_texel_and_append_buffers(vkml):
    job = dispatch("keepOdd", x=[2, 7, 4, 7], odd={"buffer": "found", "counter": "count"})
    job["buffers"] = {"found": {"shape": 3, "fill": 0}, "count": [0]}
    vkml.run_job(job | {"expect": {"found": [7, 7, 0], "count": [2]}}, code=0)


CALLEE = {
    "takes": ["out"],
    "params": {"amount": 1, "twice": "${2 * amount}"},
    "buffers": {"total": {"dtype": "i32", "data": [5]}, "extra": {"dtype": "i32", "shape": 0}},
    "steps": [add("twice + size(extra)"), {"copy": {"from": "total", "to": "out"}}],
    "reference": [{"assert": False}],
    "expect": {"total": [-1]},
}


def call(out, **keys):
    return {"job": "lib/callee.json", "args": {"out": out}} | keys


def test_a_call_has_fresh_scratch_and_none_of_the_callers_names(vkml):
    vkml.write("lib/callee.json", CALLEE)
    steps = [
        loop(3, "i", call("total[i]", params={"amount": "${i}"})),
        loop(2, "i", call("total[3]")),
        call(None, args={"out": "total[4]", "extra": "total[:2]"}),
    ]
    job = {"params": {"amount": 1000}, "buffers": {"total": {"shape": 5}}, "steps": steps}
    vkml.run_job(job | {"expect": {"total": [5, 7, 9, 7, 9]}}, code=0)


def test_a_call_at_the_top_level_passes_the_jobs_params(vkml):
    vkml.write("lib/callee.json", CALLEE)
    job = call({"shape": "n"}, params={"amount": 3, "n": 1}, expect={"out": ["5 + 2 * amount"]})
    vkml.run_job(job, code=0)
    vkml.run_job(job, "-p", "amount=10", code=0)
    job["params"]["twcie"] = 1
    assert "did you mean 'twice'" in vkml.run_job(job, code=2).text


def test_reference_steps_run_after_the_others(vkml):
    reference = [{"copy": {"from": "total", "to": "want"}}]
    job = {"buffers": {"total": [0], "want": [0]}, "steps": [add(3)], "reference": reference}
    vkml.run_job(job | {"expect": {"want": [3]}}, code=0)


def test_matrix_cases_and_overrides(vkml):
    job = counting([add("a * b + c")], "want", matrix={"a": [1, 2], "b": [10, "${2 * c}"]})
    job["params"] = {"want": "${c + b * a}", "c": 100}
    cases = [test["case"] for test in vkml.run_job(job, "--json", code=0).json()["tests"]]
    assert cases == ["a=1 b=10", "a=1 b=${2 * c}", "a=2 b=10", "a=2 b=${2 * c}"]
    result = vkml.run_job(job, "--json", "-p", "a=3", "-p", "want=130", code=1)
    assert [test["status"] for test in result.json()["tests"]] == ["pass", "fail"]


def test_print(vkml):
    steps = [loop(5, "i", add(1), {"print": "total", "every": 2})]
    steps += [
        copy([{"position": [1, 2, 0.1], "id": 4, "weights": [5, 6]}], {"shape": 1}, 1, "Item")
    ]
    steps += [{"print": ["y", "long[:2]"]}, {"print": "long"}]
    job = counting(steps, 5)
    job["buffers"]["long"] = {"dtype": "u16", "shape": [1000, 2], "range": [0, 1]}
    lines = vkml.run_job(job, code=0).out.splitlines()
    assert lines[:3] == [
        "pass 2: total = 2",
        "pass 4: total = 4",
        'y = {"position": [1, 2, 0.1], "id": 4, "weights": [5, 6]}, long[:2] = [[0, 1], [2, 3]]',
    ]
    assert lines[3].endswith("[254, 255], ...] of shape [1000, 2]")


@pytest.mark.parametrize(
    ("fills", "words"),
    [
        ({"counts[0]": 1}, "along y was never written"),
        ({"counts": 1, "counts[2]": 2**32 - 1}, "4294967295 groups along z"),
    ],
)
def test_junk_for_indirect_group_counts_fails_and_does_not_hang(vkml, fills, words):
    buffers = {"counts": {"dtype": "u32", "shape": 3}, "total": [0]}
    steps = [{"fill": fills}, add(1) | {"groups": {"buffer": "counts"}}]
    assert words in vkml.run_job({"buffers": buffers, "steps": steps}, code=1).out
