"""A job's memory grows in step with its size."""

import pytest


def buffers(count):
    return {f"b{i}": {"dtype": "i32", "data": [i]} for i in range(count)}


def tensors_of_one_file(vkml, count):
    job = {"buffers": buffers(count), "steps": []}
    vkml.run_job(job | {"save": dict.fromkeys(buffers(count), "all.safetensors")}, code=0)
    each = {name: {"file": "all.safetensors", "tensor": name} for name in buffers(count)}
    return job | {"expect": each}


def params_and_scratch_of_a_callee(vkml, count):
    params = {f"p{i}": i for i in range(count)}
    check = {"expect": {f"b{i}": [f"p{i}"] for i in range(count)}}
    vkml.write("callee.json", {"params": params, "buffers": buffers(count), "steps": [check]})
    return {"steps": [{"job": "callee.json"}]}


@pytest.mark.parametrize("make", [tensors_of_one_file, params_and_scratch_of_a_callee])
def test_each_item_takes_a_fixed_amount(vkml, make):
    def peak_bytes(count):
        (case,) = vkml.run_job(make(vkml, count), "--json", code=0).json()["tests"]
        assert case["checks"] == count
        return case["peak_bytes"]

    assert peak_bytes(3000) - peak_bytes(1) < 3000 * 64 * 1024
