"""A job's memory grows in step with its size."""

import numpy as np
import pytest
from jobs import add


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


@pytest.mark.parametrize("writer", [0, 1])
def test_calls_share_the_weights_that_they_only_read(vkml, writer):
    weights = np.arange(4 << 20, dtype=np.int32)
    np.save(vkml.dir / "weights.npy", weights)
    steps = [add(5, "w[:1]") | {"if": "writes"}, {"copy": {"from": "w[0]", "to": "y"}}]
    callee = {"takes": ["y"], "params": {"writes": 0}, "buffers": {"w": {"file": "weights.npy"}}}
    vkml.write("callee.json", callee | {"steps": steps})

    def peak_bytes(count, writers):
        calls = [
            {"job": "callee.json", "params": {"writes": i in writers}, "args": {"y": f"y[{i}]"}}
            for i in range(count)
        ]
        job = {"buffers": {"y": {"dtype": "i32", "shape": count}}, "steps": calls}
        job["expect"] = {"y": [5 * (i in writers) for i in range(count)]}
        (case,) = vkml.run_job(job, "--json", code=0).json()["tests"]
        return case["peak_bytes"]

    peak_bytes(3, [writer])
    assert peak_bytes(12, []) - peak_bytes(1, []) < 2 * weights.nbytes
