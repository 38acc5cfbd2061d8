"""Writing files that others have a part in: other tensors, other jobs, other shards."""

import numpy as np
import pytest
from jobs import holding
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

GOLDENS = [{"file": "y.npy"}, {"file": "y.safetensors"}, {"file": "y.safetensors", "tensor": "t"}]


def contents(path):
    if path.suffix == ".npy":
        return {"": np.load(path).tolist()}
    return {name: values.tolist() for name, values in load_file(path).items()}


def statuses(result):
    return [test["status"] for test in result.json()["tests"]]


@pytest.mark.parametrize("way", ["save", "expect"])
@pytest.mark.parametrize("name", [None, "a", "new"])
def test_writing_a_tensor_keeps_the_others_and_the_metadata(vkml, way, name):
    path = vkml.dir / "m.safetensors"
    save_file({"a": np.float32([7]), "b": np.int8([8])}, path, {"by": "me"})
    target = {"file": path.name} | ({"tensor": name} if name else {})
    job = holding("f32", [1, 2], {"min": 0}) | {way: {"y": target}}
    vkml.run_job(job, "--update", code=0)
    assert contents(path) == {"a": [7], "b": [8]} | {name or "y": [1, 2]}
    with safe_open(path, "np") as file:
        assert file.metadata() == {"by": "me"}
    vkml.run_job(job, code=0)


def test_a_golden_without_a_name_is_the_only_tensor(vkml):
    path = vkml.dir / "g.safetensors"
    save_file({"result": np.float32([7])}, path)
    vkml.run_job(holding("f32", [1], {"file": path.name}), "--update", code=0)
    assert contents(path) == {"result": [1]}


@pytest.mark.parametrize("way", ["save", "expect"])
def test_a_file_that_cannot_be_merged_into_is_left_alone(vkml, way):
    path = vkml.write("m.safetensors", b"something else entirely")
    job = holding("f32", [1], {"min": 0}) | {way: {"y": {"file": path.name, "tensor": "y"}}}
    assert "not a safetensors file" in vkml.run_job(job, "--update", code=2).err
    assert path.read_bytes() == b"something else entirely"


@pytest.mark.parametrize("workers", ["-j1", "-j4"])
@pytest.mark.parametrize("golden", GOLDENS)
def test_jobs_that_share_a_golden_are_held_against_the_first(vkml, golden, workers):
    slow = {"steps": [{"repeat": 2000, "steps": [{"fill": {"y": 1}}]}]}
    above = golden | {"file": f"../{golden['file']}"}
    vkml.write("a.json", holding("f32", [1], golden) | slow)
    vkml.write("b/b.json", holding("f32", [2], above))
    vkml.write("c.json", holding("f32", [1], golden))
    vkml.write("d.json", {"buffers": {"x": golden}, "steps": [], "expect": {"x": [1]}})
    result = vkml("test", ".", "--update", workers, "--json", code=1)
    assert statuses(result) == ["pass", "fail", "pass", "pass"]
    assert list(contents(vkml.dir / golden["file"]).values()) == [[1]]


def test_shards_update_their_own_goldens_and_refuse_shared_ones(vkml):
    own = {"file": "own.safetensors", "tensor": "t${n}"}
    vkml.write("a.json", holding("f32", ["n"], own) | {"matrix": {"n": [1, 2]}})
    vkml.write("b.json", holding("f32", [3], {"file": "shared.npy"}))
    vkml.write("c.json", holding("f32", [4], {"file": "shared.npy"}))
    for shard in ("1/2", "2/2"):
        result = vkml("test", ".", "--update", "--shard", shard, "--json", code=1)
        assert statuses(result) == ["pass", "fail"]
        assert "without --shard" in result.json()["tests"][1]["message"]
    assert contents(vkml.dir / "own.safetensors") == {"t1": [1], "t2": [2]}
    assert not (vkml.dir / "shared.npy").exists()


def test_a_sweep_rewrites_its_file_once(vkml):
    golden = {"file": "g.safetensors", "tensor": "t${n}"}
    job = holding("i32", ["n"], golden) | {"matrix": {"n": list(range(50))}}
    assert vkml.run_job(job, "--update", code=0).err == "updated g.safetensors\n"
    assert contents(vkml.dir / "g.safetensors") == {f"t{n}": [n] for n in range(50)}
    vkml.run_job(job, code=0)


def test_a_case_reads_what_an_earlier_one_saved_over_a_file_that_was_open(vkml):
    save_file({"x": np.int32([0])}, vkml.dir / "0.safetensors")
    source = {"file": "0.safetensors", "tensor": "x"}
    job = {"matrix": {"n": [0, 1]}, "buffers": {"x": source, "y": {"dtype": "i32", "data": [1]}}}
    job |= {"steps": [], "expect": {"x": ["n"]}}
    vkml.run_job(job | {"save": {"y": {"file": "${n}.safetensors", "tensor": "x"}}}, code=0)
