"""The library on simulated GPUs: on those with odd limits, and in a loop whose sizes grow.

Run alone, a library job holds its results against plain loops, which the other files' tests hold
against NumPy in turn.
"""

import numpy as np
import pytest

# Laid over sim:nvidia. With one multiprocessor, small problems already take the largest tiles.
SMALL = {"vendor": "other", "multiprocessors": 1, "shared_bytes": 16384, "push_bytes": 128}
GPUS = {"narrow": (128, 4), "odd": (200, 32), "wide": (384, 128)}  # threads and lanes


def small_gpu(vkml, name):
    threads, lanes = GPUS[name]
    profile = vkml("devices", "--device", "sim:nvidia", "--json", code=0).json()["devices"][0]
    sizes = {f"{end}subgroup_size": lanes for end in ("", "min_", "max_")}
    return f"sim:{vkml.write('gpu.json', profile | SMALL | sizes | {'max_threads': threads})}"


def run_alone(vkml, device, job, params):
    flags = [f"-p{param}" for param in params.split()]
    vkml("run", f"vkml/{job}.json", "--device", device, "--check", *flags, code=0)


@pytest.mark.parametrize(
    ("gpu", "job", "params"),
    [
        ("odd", "matmul", "m=130 n=260 k=40"),
        ("wide", "matmul", "m=130 n=260 k=40"),
        ("odd", "matmul", "m=130 n=140 k=20 dtype=f32"),
        ("narrow", "matmul", "m=7 n=40 k=1100 dtype=f32"),
        ("wide", "softmax", "rows=2 columns=50000"),
        ("narrow", "rms_norm_backward", "rows=9 columns=64"),
        ("narrow", "adam", ""),
        ("odd", "mlp_train", "steps=3 samples=40"),
    ],
)
def test_small_limits(vkml, gpu, job, params):
    run_alone(vkml, small_gpu(vkml, gpu), job, params)


def test_bf16_matrices_in_nvidias_layout(vkml):
    layer = "transpose_b=1 with_bias=1 with_residual=1 activation=gelu"
    params = f"dtype=bf16 m=70 n=100 k=72 method=direct tile_m=64 tile_n=96 {layer}"
    run_alone(vkml, "sim:nvidia", "matmul", params)


def test_rows_in_place_have_no_race(vkml):
    """Idle threads, in a ragged row and in a half-empty group, read what others then overwrite."""
    x = np.random.default_rng(0).normal(size=(9, 100))
    job = {
        "buffers": {"x": {"dtype": "f32", "data": x}},
        "steps": [{"job": "vkml/softmax.json", "args": {"x": "x", "y": "x"}}],
        "expect": {"x": np.exp(x) / np.exp(x).sum(-1, keepdims=True)},
    }
    vkml.run_job(job, "--device", "sim:nvidia", "--check", code=0)


def test_a_growing_cache_needs_no_more_kernels(vkml):
    tokens, size = 70, 16
    q, keys, values = (np.random.default_rng(i).normal(size=(tokens, size)) for i in range(3))
    scores = np.exp(q @ keys.T / 4) * np.tri(tokens)
    want = scores / scores.sum(-1, keepdims=True) @ values
    attend = {
        "takes": ["q", "keys", "values", "out"],
        "buffers": {"s": {"dtype": "f32", "shape": [1, "dim(keys, 0)"]}},
        "steps": [
            {
                "job": "vkml/matmul.json",
                "params": {"transpose_b": True, "scale": 0.25},
                "args": {"a": "q", "b": "keys", "c": "s"},
            },
            {"job": "vkml/softmax.json", "args": {"x": "s", "y": "s"}},
            {"job": "vkml/matmul.json", "args": {"a": "s", "b": "values", "c": "out"}},
        ],
    }
    vkml.write("attend.json", attend)
    args = {"q": "q[t]", "keys": "keys[:t+1]", "values": "values[:t+1]", "out": "out[t]"}
    inputs = {"q": q, "keys": keys, "values": values}
    buffers = {name: {"dtype": "f32", "data": data} for name, data in inputs.items()}

    def kernels(passes):
        job = {
            "buffers": buffers | {"out": {"dtype": "f32", "shape": [tokens, size]}},
            "steps": [
                {"repeat": passes, "as": "t", "steps": [{"job": "attend.json", "args": args}]}
            ],
            "expect": {f"out[:{passes}]": want[:passes]},
        }
        return vkml.run_job(job, "-v", "--device", "sim:nvidia", code=0).text.count(".slang")

    assert 0 < kernels(8) == kernels(tokens)
