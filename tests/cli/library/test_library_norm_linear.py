"""vkml/norm_linear.json against NumPy in float64. Only a GPU fuses, so those are simulated."""

import numpy as np
import pytest
from test_library_matmul import ACTIVATIONS
from test_library_rows import Job, normal, rounded, statistics


def add_call(job, x, outputs, norm="layer", activation="none", affine=True, epsilon=1e-5):
    columns = x.shape[-1]
    mean, rstd = statistics(x, f"{norm}_norm", epsilon)
    normed, args = (x - mean) * rstd, {"x": job.input(x)}
    weight = rounded(normal((outputs, columns), "f32", 1) / np.sqrt(columns), job.dtype)
    bias = normal(outputs, job.dtype, 2)
    gain, shift = normal((2, columns), job.dtype, 3)
    if affine:
        normed = normed * gain + (shift if norm == "layer" else 0)
        args |= {"norm_weight": job.input(gain, "f32"), "bias": job.input(bias)}
        args |= {"norm_bias": job.input(shift, "f32")} if norm == "layer" else {}
        args["normed"] = job.output(normed)
    y = ACTIVATIONS[activation](normed @ weight.T + bias * affine)
    # The normalized rows are rounded too, which adds as much again to each sum.
    tolerance = {"f32": 1e-5, "f16": 3e-3, "bf16": 2.4e-2}[job.dtype]
    params = {"norm": norm, "activation": activation, "epsilon": epsilon}
    job.call(
        "norm_linear",
        params,
        weight=job.input(weight),
        y=job.output(y, tolerance=tolerance),
        **args,
    )


def fused(vkml, dtype):
    return Job(vkml, dtype, {"method": "fused"})


@pytest.mark.parametrize(
    ("gpu", "dtype", "shape", "outputs", "options"),
    [
        ("nvidia", "f16", (2, 16, 256), 64, {"activation": "gelu"}),
        ("nvidia", "bf16", (19, 200), 40, {"norm": "rms"}),
        ("amd", "f16", (35, 72), 8, {"affine": False}),
    ],
)
def test_fused(vkml, gpu, dtype, shape, outputs, options):
    job = fused(vkml, dtype)
    add_call(job, rounded(normal(shape, dtype) + 3, dtype), outputs, **options)
    job.run("--device", f"sim:{gpu}", "--check")


def test_wide_tiles_and_a_constant_row(vkml):
    """The least error in its mean would be multiplied by a million."""
    (device,) = vkml("devices", "--json", "--device", "sim:nvidia", code=0).json()["devices"]
    vkml.write("gpu.json", device | {"multiprocessors": 2})
    job, x = fused(vkml, "f16"), normal((37, 328), "f16")
    x[5] = rounded(1000.1, "f16")
    add_call(job, x, 72, epsilon=1e-12)
    job.run("--device", "sim:gpu.json", "--check")


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_apart(vkml, dtype):
    job = Job(vkml, dtype)
    add_call(job, normal((2, 3, 13), dtype), 5)
    add_call(job, normal((4, 13), dtype), 5, norm="rms", affine=False)
    job.run()


@pytest.mark.parametrize(
    ("args", "params", "message"),
    [
        ({"y": "x"}, {}, "y must not overlap"),
        ({"normed": "x"}, {}, "normed must not overlap"),
        ({"norm_bias": "weight[0]"}, {"norm": "rms"}, "norm_bias is for a layer norm"),
        ({"weight": "weight[:4]"}, {}, "y"),
        ({}, {"method": "fused"}, "method must be 'apart'"),
    ],
)
def test_wrong_calls_are_refused(vkml, args, params, message):
    buffers = {name: {"dtype": "f32", "shape": [8, 8], "fill": 0} for name in ("x", "weight", "y")}
    call = {
        "job": "vkml/norm_linear.json",
        "params": params,
        "args": {n: n for n in buffers} | args,
    }
    assert message in vkml.run_job({"buffers": buffers, "steps": [call]}, code=2).err
