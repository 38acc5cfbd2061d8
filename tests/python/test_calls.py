"""Kernels, jobs and buffers, held against NumPy."""

import array
import copy
import gc
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import vkml

KERNELS = Path(__file__).with_name("kernels.slang")
RNG = np.random.default_rng(1)


class Exporter:
    """An array of some other library, which speaks only DLPack."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__
        self.dtype = values.dtype


@pytest.fixture(scope="module")
def saxpy():
    return vkml.kernel(KERNELS, "saxpy")


def sample(*shape):
    return RNG.integers(-9, 9, shape).astype(np.float32)


def test_numbers_and_sizes_change_from_call_to_call(saxpy):
    for n, a in [(3, 0.5), (3, -2), (0, 1), (2, np.float32(4)), *((n, 1) for n in range(60, 80))]:
        x, y = sample(max(n, 3)), sample(max(n, 3))
        want = y + a * x * (np.arange(len(x)) < n)
        saxpy(threads=n, n=n, a=a, x=x, y=y)
        np.testing.assert_array_equal(y, want)


@pytest.mark.parametrize("wrap", [np.asarray, Exporter, memoryview])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[1:, ::2], np.s_[::-1, 2], np.s_[2, 3, ...]])
def test_a_strided_array_is_updated_in_place(saxpy, wrap, part):
    x, y = np.asfortranarray(sample(4, 6)), sample(4, 6)
    want, n = y.copy(), y[part].size
    want[part] += 2 * x[part]
    saxpy(threads=n, n=n, a=2, x=wrap(x[part]), y=wrap(y[part]))
    np.testing.assert_array_equal(y, want)


def test_only_what_the_kernel_writes_must_be_writable(saxpy):
    x, y = np.broadcast_to(np.float32(3), 2), array.array("f", [1, 2])
    saxpy(threads=2, n=2, a=1, x=x, y=y)
    assert y.tolist() == [4, 5]
    with pytest.raises(vkml.Error, match="'y' is written, but the array is read-only"):
        saxpy(threads=2, n=2, a=1, x=y, y=x)


def test_one_array_may_be_passed_twice(saxpy):
    y = np.float32([1, 2])
    saxpy(threads=2, n=2, a=2, x=y, y=y)
    assert y.tolist() == [3, 6]


def test_structs_vectors_pointers_and_wide_integers():
    nested, y = vkml.kernel(KERNELS, "nested"), np.zeros((2, 2), np.float32)
    for slope, seed, flip in [((2, 3), 2**64 - 1, False), ((0.5, 4), 7, True), ((1, 1), 8, False)]:
        x = sample(2)
        nested(groups=(2, 2), line={"slope": slope, "seed": seed, "flip": flip, "x": x}, y=y)
        np.testing.assert_array_equal(y, (np.outer(slope, x) + seed % 10) * (-1 if flip else 1))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"x": np.zeros(2)}, r"\bx\b.*f64"),
        ({"y": np.zeros(2, np.int32)}, r"\by\b.*i32"),
        ({"x": np.zeros(2, complex)}, "'x' has the dtype complex128"),
        ({"x": np.zeros(2, ">f4")}, "'x' has the dtype >f4"),
        ({"x": object()}, "'x' is of the type object"),
        ({"n": 1.5}, r"\bn\b.*1\.5"),
        ({"n": -1}, r"\bn\b.*-1"),
        ({"yy": sample(2)}, "did you mean 'y'"),
        ({"groups": 1}, "either 'threads' or 'groups'"),
    ],
)
def test_a_mistake_names_its_parameter_and_harms_nothing(saxpy, change, message):
    right = {"threads": 2, "n": 2, "a": 1, "x": np.float32([1, 2]), "y": np.float32([0, 0])}
    saxpy(**right)
    with pytest.raises(vkml.Error, match=message) as caught:
        saxpy(**right | change)
    assert "<call>" not in str(caught.value)
    saxpy(**right)
    assert right["y"].tolist() == [2, 4]


def test_the_compiler_is_heard(tmp_path):
    path = tmp_path / "my ${k}.slang"
    path.write_text(
        "#warning look\n[numthreads(1,1,1)] void main(uniform float* y) { *y = VALUE; }"
    )
    y = np.zeros(1, np.float32)
    with pytest.raises(vkml.Error, match=r"my \$\{k\}.slang:2:\d+: undefined identifier"):
        vkml.kernel(path)(groups=1, y=y)
    with pytest.warns(vkml.JobWarning, match="look") as caught:
        vkml.kernel(path, defines={"VALUE": 7})(groups=1, y=y)
    assert y[0] == 7 and caught[0].filename == __file__


def test_buffers_stay_on_the_device_and_pass_between_calls(saxpy):
    x, y = vkml.Buffer(np.float32([1, 2])), vkml.Buffer.zeros(2)
    saxpy(threads=2, n=2, a=3, x=x, y=y)
    saxpy(threads=2, n=2, a=1, x=y, y=x)
    assert (x.numpy().tolist(), np.asarray(y).tolist()) == ([4, 8], [3, 6])
    y.write(np.float32([9, 9]))
    del x
    gc.collect()
    saxpy(threads=2, n=2, a=1, x=np.float32([1, 2]), y=y)
    assert y.numpy().tolist() == [10, 11]
    with pytest.raises(vkml.Error, match=r"float32\[2\]"):
        y.write(np.zeros(2))
    with pytest.raises(TypeError):
        copy.copy(y)


def test_a_job_of_the_library():
    a, b, c = sample(5, 7), sample(7, 3), np.empty((5, 3), np.float32)
    vkml.job("vkml/matmul.json", activation="relu")(a=a, b=b, c=c)
    np.testing.assert_array_equal(c, np.maximum(a @ b, 0))
    with pytest.raises(vkml.Error, match="relu"):
        vkml.job("vkml/matmul.json", activation="rleu")(a=a, b=b, c=c)


def test_a_job_takes_params_at_each_call_and_prints(tmp_path, capsys):
    steps = [{"repeat": "times", "steps": [{"fill": {"y": "value"}}]}, {"print": "y"}]
    job = {"takes": ["y"], "params": {"value": 0, "times": 0}, "steps": steps}
    (tmp_path / "job.json").write_text(json.dumps(job))
    fill, y = vkml.job(tmp_path / "job.json", times=1), np.zeros(2, np.int32)
    for value in (4, 5):
        fill(y=y, value=value)
        assert y.tolist() == [value] * 2 and f"[{value}, {value}]" in capsys.readouterr().out


@pytest.mark.parametrize("device", [None, "sim:amd"])
def test_check_finds_faults_and_passes_a_right_call(device):
    with pytest.raises(vkml.Error, match="race"):
        vkml.kernel(KERNELS, "racy", check=True, device=device)(
            groups=1, total=np.zeros(1, np.uint32)
        )
    saxpy = vkml.kernel(KERNELS, "saxpy", check=True, device=device)
    x, y = np.float32([3]), np.float32([1])
    saxpy(threads=1, n=1, a=2, x=x, y=y)
    with pytest.raises(vkml.Error, match="bounds"):
        saxpy(threads=2, n=2, a=2, x=x, y=y)
    saxpy(threads=1, n=1, a=2, x=x, y=y)
    assert y[0] == 13


@pytest.mark.parametrize("device", [None, "sim:amd"])
def test_check_follows_a_call_from_one_buffer_to_the_next(device):
    saxpy = vkml.kernel(KERNELS, "saxpy", check=True, device=device)

    def call(length):
        x, y = (vkml.Buffer(np.ones(length, np.float32), device=device) for _ in "xy")
        saxpy(threads=4, n=4, a=2, x=x, y=y)
        return y.numpy().tolist()

    assert call(4) == call(4) == [3] * 4
    with pytest.raises(vkml.Error, match="bounds"):
        call(3)
    assert call(5) == [3, 3, 3, 3, 1]


def test_timing_leaves_the_arguments_alone(saxpy):
    y = np.ones(1000, np.float32)
    assert 0 < saxpy.bench(threads=1000, n=1000, a=1, x=vkml.Buffer(y), y=y) < 1
    assert (y == 1).all()
    with pytest.raises(vkml.Error, match="^args: parameter 'a'"):
        saxpy.bench(threads=1000, n=1000, x=y, y=y)


def test_test_returns_its_report_or_raises(tmp_path):
    job = {"buffers": {"y": {"dtype": "i32", "data": [1]}}, "steps": [], "expect": {"y": ["n"]}}
    (tmp_path / "job.json").write_text(json.dumps(job | {"matrix": {"n": [1, 2]}}))
    assert vkml.test(tmp_path, filter="n=1", device=vkml.default_device())["passed"] == 1
    with pytest.raises(vkml.Error, match=r"^\[n=2\] [^:]*job.json:1:\d+: expect.y: 1 of 1"):
        vkml.test(tmp_path)


def test_devices_are_apart_and_close(saxpy):
    with vkml.Device("sim:amd") as device:
        count = vkml.Buffer.zeros(1, np.uint32, device=device)
        vkml.kernel(KERNELS, "lanes")(groups=1, count=count)
        assert count.numpy()[0] == 64
        with pytest.raises(vkml.Error, match="'y' is on another device"):
            saxpy(threads=1, n=1, a=1, x=count, y=vkml.Buffer.zeros(1))
    with pytest.raises(vkml.Error, match="closed"):
        count.numpy()
    with pytest.raises(vkml.Error, match="nonesuch"):
        vkml.Device("nonesuch")


def test_threads_share_a_kernel(saxpy):
    def add_up(a):
        y = np.zeros(8, np.float32)
        for _ in range(30):
            saxpy(threads=8, n=8, a=a, x=vkml.Buffer(np.ones(8, np.float32)), y=y)
        return y.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_up, range(4))) == [[30 * a] * 8 for a in range(4)]


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_is_refused_and_does_not_hang():
    buffer = vkml.Buffer.zeros(1)
    if not (child := os.fork()):
        try:
            buffer.numpy()
        except vkml.Error:
            os._exit(0)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
