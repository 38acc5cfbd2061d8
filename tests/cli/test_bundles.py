"""`vkml compile` for jobs, and the bundles that it makes."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
X = np.arange(8, dtype="f4").reshape(4, 2)

COPY = """\
    extern static const int LANES;
    [numthreads(LANES, 1, 1)]
    void main(uint i: SV_DispatchThreadID, StructuredBuffer<float> x, RWStructuredBuffer<float> y)
    {
        if (i < 4)
            y[i] = x[i];
    }
"""


def copy_job(x=None, lanes=4, **keys):
    return {
        "buffers": {"x": x or [1, 2, 3, 4], "y": {"dtype": "f32", "shape": 4}},
        "kernel": "copy.slang",
        "specialize": {"LANES": lanes},
        "threads": 4,
        "expect": {"y": [1, 2, 3, 4]},
        **keys,
    }


def mixed(scale, amount=100):
    """What the job in kernels/bundled makes."""
    return -scale * X @ np.array([[0, 1], [2, 0]]).T + [[10], [20], [10], [20]] + 0.5 + amount


def alone(vkml, *args, code=0, device="sim:minimal"):
    """With no Slang, SPIRV-Tools, kernel library or cache, and so on the simulator."""
    nowhere = vkml.dir / "nowhere"
    env = {"VKML_HOME": nowhere, "VKML_SLANG_DIR": nowhere, "VKML_CACHE_DIR": nowhere}
    result = vkml(*args, env=env | {"VKML_DEVICE": device}, code=code)
    assert not nowhere.exists()
    return result


def names(vkml, path, kind):
    entries = vkml("compile", path, "--json", code=0).json()["entries"]
    return [entry["name"] for entry in entries if entry["kind"] == kind]


@pytest.fixture
def copying(module_vkml):
    """One folder for all, so that each kernel compiles once."""
    module_vkml.write("copy.slang", COPY)
    return module_vkml


def pack(vkml, job, *args, code=0):
    vkml.write("job.json", job)
    args = args if "--device" in args else (*args, "--device", "sim:minimal")
    return vkml("compile", "job.json", "-o", "out/job.vkml", *args, code=code)


def test_stored_bundle_still_runs(vkml):
    """Never make this file anew: it stands for those that users have shipped."""
    shutil.copy(HERE.parent / "stored/version1.vkml", vkml.dir)
    assert "group = 8" in alone(vkml, "run", "version1.vkml", "-v").text
    np.testing.assert_array_equal(np.load(vkml.dir / "y.npy"), mixed(3))
    vkml("run", "version1.vkml", "-p", "scale=-2", "-p", "amount=7", "--check", code=0)
    np.testing.assert_array_equal(np.load(vkml.dir / "y.npy"), mixed(-2, 7))


def test_same_bytes_from_any_folder_cache_and_order(vkml):
    for folder in ("one", "deep/two"):
        shutil.copytree(HERE / "kernels/bundled", vkml.dir / folder)
    first = ["--device", "sim:amd", "-p", "scale=3", "--device", "sim:minimal", "-p", "amount=1"]
    second = [*first[4:], *first[:4]]
    vkml("compile", "job.json", *first, "-o", "../a.vkml", cwd=vkml.dir / "one", code=0)
    vkml("compile", "./one/../one/job.json", *first, "-o", "b.vkml", code=0)
    vkml("compile", vkml.dir / "one/job.json", *second, "-o", "c.vkml", code=0)
    vkml("compile", "deep/two/job.json", *second, "--no-cache", "-o", "d.vkml", code=0)
    assert len({path.read_bytes() for path in vkml.dir.glob("?.vkml")}) == 1
    assert names(vkml, "a.vkml", "job") == ["job.json", "parts/add.json", "shared.json"]
    alone(vkml, "run", "d.vkml")
    np.testing.assert_array_equal(np.load(vkml.dir / "y.npy"), mixed(3, 1))


def test_library_job_leaves_shapes_free(vkml):
    sizes = ["-p", "dtype=f32", "-p", "rows=3", "-p", "columns=40"]
    vkml("compile", "vkml/softmax.json", *sizes, "--device", "sim:amd", "-o", "s.vkml", code=0)
    assert str(vkml.program.parent).encode() not in (vkml.dir / "s.vkml").read_bytes()
    assert "rows=3 columns=40" in alone(vkml, "run", "s.vkml", device="sim:amd").out

    x = np.random.default_rng(1).normal(size=(3, 36)).astype("f4")
    caller = {
        "buffers": {"x": {"dtype": "f32", "data": x}, "y": {"dtype": "f32", "shape": [3, 36]}},
        "steps": [{"job": "s.vkml", "args": {"x": "x", "y": "y"}}],
        "expect": {"y": np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)},
    }
    vkml.write("caller.json", caller)
    alone(vkml, "run", "caller.json", device="sim:amd")
    assert "cannot hold another" in vkml("compile", "caller.json", code=2).err
    assert (
        "-s T=half" in alone(vkml, "run", "s.vkml", "-p", "dtype=f16", code=2, device="sim:amd").err
    )


def test_other_device_runs_it_or_is_told_why_not(copying):
    pack(copying, copy_job(lanes="device.subgroup_size"), "--device", "sim:nvidia")
    alone(copying, "run", "out/job.vkml", "--device", "sim:apple")
    message = alone(copying, "run", "out/job.vkml", "--device", "sim:amd", code=2).err
    for part in ("-s LANES=64", "-s LANES=32", "compiled for sim:nvidia", "--device"):
        assert part in message
    pack(copying, copy_job(lanes="device.subgroup_size"), "--device", "sim:all")
    assert "6 passed" in alone(copying, "test", "out/job.vkml", "--device", "sim:all").out


def test_cases_that_a_device_cannot_run(copying):
    job = copy_job(matrix={"least": [1, 4096]}, requires="device.subgroup_size >= least")
    assert "left out least=4096 for sim:minimal" in pack(copying, job).text
    assert "1 passed, 0 failed, 1 skipped" in alone(copying, "test", "out/job.vkml").out
    before = (copying.dir / "out/job.vkml").read_bytes()
    assert "for sim:minimal" in pack(copying, job, "-p", "least=4096", code=77).err
    assert (copying.dir / "out/job.vkml").read_bytes() == before


def test_tuning_travels_for_devices_that_were_not_named(copying):
    choice = {"device": "sim:amd", "case": {}, "choice": {"lanes": 64}, "seconds": 1}
    tuning = copying.write("job.tuning.json", {"version": 1, "choices": [choice]})
    pack(copying, copy_job(lanes="lanes", tune={"lanes": [4, 32, 64]}))
    tuning.unlink()
    assert names(copying, "out/job.vkml", "kernel") == [f"copy.slang -s LANES={n}" for n in (4, 64)]
    assert "lanes = 64" in alone(copying, "run", "out/job.vkml", "--device", "sim:amd", "-v").text
    assert "tune its job" in copying("tune", "out/job.vkml", code=2).err
    copying("bench", "out/job.vkml", "--no-flush", "--seconds", "0.01", code=0)


def test_large_data_stays_outside_unless_asked_for(copying):
    large = np.arange(1, 300_000, dtype="f4")
    copying.write("data/large.npy", large)
    copying.write("data/want.npy", large[:4])
    job = copy_job({"file": "data/large.npy"}, expect={"y": {"file": "data/want.npy"}})
    assert "data/large.npy stays outside" in pack(copying, job).text
    assert names(copying, "out/job.vkml", "data") == ["data/want.npy"]
    message = alone(copying, "run", "out/job.vkml", code=2).err
    assert "out/data/large.npy" in message and "--embed-data" in message
    copying.write("out/data/large.npy", large)
    alone(copying, "run", "out/job.vkml")
    assert "--update" in alone(copying, "run", "out/job.vkml", "--update", code=2).err

    copying.write("out/data/large.npy", -large)
    alone(copying, "run", "out/job.vkml", code=1)
    pack(copying, job, "--embed-data")
    alone(copying, "run", "out/job.vkml")


def test_shards_and_paths_in_full(copying):
    header = json.dumps({"x": {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]}}).encode()
    values = np.arange(1, 5, dtype="f4").tobytes()
    copying.write("model/1.safetensors", len(header).to_bytes(8, "little") + header + values)
    index = copying.write("model/m.safetensors.index.json", {"weight_map": {"x": "1.safetensors"}})
    job = copying.write("job.json", copy_job({"file": str(index), "tensor": "x"}))
    copying("compile", job, "--device", "sim:minimal", "-o", "out/job.vkml", code=0)
    shutil.rmtree(index.parent)
    alone(copying, "run", "out/job.vkml")


def test_what_it_saves_is_read_from_outside(copying):
    copying.write("state.npy", np.ones(4, dtype="f4"))
    pack(copying, copy_job({"file": "state.npy"}, save={"y": "state.npy"}), "--embed-data")
    assert names(copying, "out/job.vkml", "outside") == ["state.npy"]


def test_buffer_whose_elements_have_no_known_layout(vkml):
    """Reflection makes these larger than their stride, which is no damage."""
    vkml.write(
        "any.slang",
        """\
        interface IValue { float get(); }
        export struct One : IValue { float value; float get() { return value; } }
        [numthreads(1, 1, 1)]
        void main(StructuredBuffer<IValue> x, RWStructuredBuffer<float> y) { y[0] = x[0].get(); }
        """,
    )
    x = {"dtype": "u32", "shape": 8, "fill": 0}
    job = {
        "buffers": {"x": x, "y": {"shape": 1}},
        "kernel": "any.slang",
        "compile": {"flags": ["-conformance", "One:IValue=0"]},
        "groups": 1,
        "expect": {"y": [0]},
    }
    assert "overruns its stride" in vkml.run_job(job, code=2).err
    x["reinterpret"] = True
    pack(vkml, job)
    alone(vkml, "run", "out/job.vkml")


def test_depfile_and_header(vkml):
    shutil.copytree(HERE / "kernels/bundled", vkml.dir / "in")
    vkml.write("in/gpu.json", vkml("devices", "--json", code=0).out)
    outputs = [
        "--device",
        "sim:in/gpu.json",
        "-o",
        "a.vkml",
        "--header",
        "my-job.h",
        "--depfile",
        "a.d",
    ]
    files = {str(path.relative_to(vkml.dir)) for path in vkml.dir.glob("in/**/*.*")}
    for _ in ("cold", "warm"):
        vkml("compile", "in/job.json", *outputs, code=0)
        rule = (vkml.dir / "a.d").read_text().replace("\\\n", "").splitlines()[0]
        targets, sources = rule.split(":")
        assert targets == "a.vkml my-job.h"
        assert {
            str((vkml.dir / s).resolve().relative_to(vkml.dir)) for s in sources.split()
        } == files
    source = '#include <stdio.h>\n#include "my-job.h"\n'
    source += "int main(void) { return !fwrite(my_job_vkml, sizeof my_job_vkml, 1, stdout); }"
    subprocess.run(["cc", "-Werror", "-xc", "-"], input=source.encode(), cwd=vkml.dir, check=True)
    assert subprocess.check_output([vkml.dir / "a.out"]) == (vkml.dir / "a.vkml").read_bytes()


@pytest.mark.parametrize(
    "damage, complaint",
    [
        (lambda b: b"{}", "this is no bundle"),
        (lambda b: b[:8] + b"\2" + b[9:], "has version 2, and this vkml reads version 1"),
        (lambda b: b[:-16], "damaged: it has"),
        (lambda b: b.replace(b"Minus", b"Plus "), "checksum"),
    ],
)
def test_damage_is_refused(vkml, damage, complaint):
    vkml.write("a.vkml", damage((HERE.parent / "stored/version1.vkml").read_bytes()))
    for command in ("run", "compile"):
        message = vkml(command, "a.vkml", code=2).err
        assert message.startswith("a.vkml: ") and complaint in message


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("job.json -o job.spv", "must end in .vkml"),
        ("job.json -s LANES=4", "its own keys"),
        ("job.json -p lanes=4", "no param of this job"),
        ("job.json --header job.json", "will not write over"),
        ("takes.json", "give the job an 'example'"),
        ("copy.slang --device sim:amd", "are for a job"),
        ("a.vkml -o b.vkml", "compiled already"),
    ],
)
def test_misuse(copying, line, complaint):
    copying.write("job.json", copy_job())
    copying.write("takes.json", {"takes": ["x", "y"], "kernel": "copy.slang", "threads": 4})
    assert complaint in copying("compile", *line.split(), code=2).err
