"""The library's softmax, norms, reductions and Adam, against NumPy in float64.

Compiling is what takes the time, so the tests share a few combinations of dtype and layout.
"""

import numpy as np
import pytest

EPSILON = 1e-5

# Of an element's size plus a typical one's: about the rounding of the result, and of f32 sums.
TOLERANCES = {"f32": 1e-5, "f16": 1e-3, "bf16": 4e-3}

# The shape of the GPU's layouts, in small: several packs, subgroups to a row, and rows to a group.
GPU_LAYOUT = {"threads": 32, "packs": 2, "group_rows": 2}


def rounded(values, dtype):
    """The nearest values that the dtype holds, as float64."""
    if dtype == "bf16":
        return (np.float32(values).view(np.uint32) & 0xFFFF0000).view(np.float32).astype(float)
    return np.asarray(values, {"f32": np.float32, "f16": np.float16}[dtype]).astype(float)


def normal(shape, dtype, seed=0):
    return rounded(np.random.default_rng(seed).normal(size=shape), dtype)


class Job:
    """Collects calls of library jobs, and what NumPy says that they must give."""

    def __init__(self, vkml, dtype, layout=None):
        self.vkml, self.dtype, self.layout = vkml, dtype, layout or {}
        self.buffers, self.steps, self.expect = {}, [], {}

    def add(self, buffer):
        name = f"b{len(self.buffers)}"
        self.buffers[name] = buffer
        return name

    def input(self, values, dtype=None):
        file = self.vkml.write(f"in{len(self.buffers)}.npy", np.float32(values))
        return self.add({"dtype": dtype or self.dtype, "file": file.name})

    def output(self, want, dtype=None, **options):
        name = self.add({"dtype": dtype or self.dtype, "shape": list(np.shape(want)) or [1]})
        self.check(name, want, dtype, **options)
        return name

    def check(self, name, want, dtype=None, tolerance=None, typical=None):
        want = np.atleast_1d(np.float64(want))
        if tolerance is None:
            tolerance = TOLERANCES[dtype or self.dtype]
        if typical is None:
            typical = np.abs(want[np.isfinite(want)]).sum() / max(want.size, 1)
        subnormal = 2.0**-24 if (dtype or self.dtype) == "f16" and tolerance else 0
        file = self.vkml.write(f"want{len(self.expect)}.npy", want)
        atol = tolerance * typical + subnormal
        self.expect[name] = {"file": file.name, "rtol": tolerance, "atol": atol}

    def call(self, job, params=None, **args):
        params = self.layout | (params or {})
        self.steps.append({"job": f"vkml/{job}.json", "params": params, "args": args})

    def run(self, *flags, code=0, **keys):
        job = {"buffers": self.buffers, "steps": self.steps, "expect": self.expect} | keys
        return self.vkml.run_job(job, *flags, code=code)


def softmax(x):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)


def statistics(x, kind, epsilon=EPSILON):
    mean = x.mean(-1, keepdims=True) * (kind == "layer_norm")
    return mean, 1 / np.sqrt(np.square(x - mean).mean(-1, keepdims=True) + epsilon)


def add_softmax(job, x):
    job.call("softmax", x=job.input(x), y=job.output(softmax(x)))


def add_softmax_backward(job, x):
    y, dy = rounded(softmax(x), job.dtype), normal(x.shape, job.dtype, 1)
    dx = y * (dy - (y * dy).sum(-1, keepdims=True))
    job.call("softmax_backward", y=job.input(y), dy=job.input(dy), dx=job.output(dx))


def add_norm(job, x, kind, weight_dtype=None, **options):
    weight, bias = (normal(x.shape[-1], job.dtype, seed) for seed in (2, 3))
    mean, rstd = statistics(x, kind)
    args = {"weight": job.input(weight, weight_dtype), "rstd": job.output(rstd, "f32", **options)}
    y = (x - mean) * rstd * weight
    if kind == "layer_norm":
        y += bias
        args |= {"bias": job.input(bias, weight_dtype), "mean": job.output(mean, "f32", typical=1)}
    job.call(kind, x=job.input(x), y=job.output(y, **options), **args)


def norm_gradients(x, weight, mean, rstd, dy, kind):
    """By the chain rule, a step at a time."""
    centered, dn = x - mean, dy * weight
    drstd = (dn * centered).sum(-1, keepdims=True)
    dcentered = dn * rstd - drstd * rstd**3 * centered / x.shape[-1]
    dx = dcentered - dcentered.mean(-1, keepdims=True) * (kind == "layer_norm")
    leading = tuple(range(x.ndim - 1))
    return dx, (dy * centered * rstd).sum(leading), dy.sum(leading)


def add_norm_backward(job, x, kind, weight_dtype=None):
    weight, dy = normal(x.shape[-1], job.dtype, 2), normal(x.shape, job.dtype, 1)
    mean, rstd = statistics(x, kind)
    dx, dweight, dbias = norm_gradients(x, weight, mean, rstd, dy, kind)
    typical = np.abs(dy * weight * rstd).mean()  # of the terms, which cancel in a short row
    args = {"x": job.input(x), "weight": job.input(weight, weight_dtype), "dy": job.input(dy)}
    args |= {"rstd": job.input(rstd, "f32"), "dx": job.output(dx, typical=typical)}
    args["dweight"] = job.output(dweight, weight_dtype)
    if kind == "layer_norm":
        args |= {"mean": job.input(mean, "f32"), "dbias": job.output(dbias, weight_dtype)}
    job.call(f"{kind}_backward", **args)


def add_reductions(job, x, whole=False):
    axis = None if whole else -1
    typical = np.sqrt(x.size if whole else x.shape[-1])
    job.call("sum", x=job.input(x), y=job.output(x.sum(axis), "f32", typical=typical))
    job.call("max", x=job.input(x), y=job.output(x.max(axis), "f32", tolerance=0))


def add_all(job, shape, weight_dtype=None):
    x = normal(shape, job.dtype)
    add_softmax(job, x)
    add_softmax_backward(job, x)
    add_reductions(job, x)
    for kind in ("layer_norm", "rms_norm"):
        add_norm(job, x, kind, weight_dtype)
        add_norm_backward(job, x, kind, weight_dtype)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [
        ("f32", (1, 1)),
        ("f32", (2, 3, 67)),
        ("f32", (70001, 1)),
        ("f16", (37, 1000)),
    ],
    ids=str,
)
def test_any_shape(module_vkml, dtype, shape):
    job = Job(module_vkml, dtype)
    add_all(job, shape)
    job.run()


@pytest.mark.parametrize("columns", [1000, 67])
def test_bf16_needs_no_such_type_of_the_device(module_vkml, columns):
    job = Job(module_vkml, "bf16")
    x = normal((3, columns), "bf16")
    add_softmax(job, x)
    add_norm(job, x, "layer_norm")
    job.run()


@pytest.mark.parametrize(("kind", "columns"), [("layer_norm", 67), ("rms_norm", 24)])
def test_norm_with_a_residual(module_vkml, kind, columns):
    """Under bf16 weights; and then in place, with each result over one of the inputs."""
    x, residual = (normal((5, columns), "f32", seed) for seed in (0, 1))
    weight = normal(columns, "bf16", 2)
    mean, rstd = statistics(x + residual, kind)
    y = (x + residual - mean) * rstd * weight
    job = Job(module_vkml, "f32")
    args = {"x": job.input(x), "residual": job.input(residual), "weight": job.input(weight, "bf16")}
    job.call(kind, y=job.output(y), **args)
    job.call(kind, y=args["x"], sum=args["residual"], **args)
    job.check(args["x"], y)
    job.check(args["residual"], x + residual)
    job.run()


def test_gpu_layout(module_vkml):
    """A ragged row held in registers, f32 weights, and a last group that is half idle."""
    job = Job(module_vkml, "f16", GPU_LAYOUT)
    x = normal((45, 504), "f16")
    add_softmax(job, x)
    add_norm(job, x, "layer_norm", "f32")
    job.layout = GPU_LAYOUT | {"prefetch": 1}
    add_norm_backward(job, x, "layer_norm", "f32")
    job.run()


@pytest.mark.parametrize("in_place", [False, True])
def test_norm_backward_of_two_tiles(module_vkml, in_place):
    """Two groups each read the whole row, so neither may write over it in place."""
    job = Job(module_vkml, "f32", {"threads": 8, "packs": 1, "group_rows": 1})
    add_norm_backward(job, normal((999, 15), "f32"), "rms_norm")
    if in_place:
        args = job.steps[0]["args"]
        job.expect[args["dy"]] = job.expect.pop(args["dx"])
        args["dx"] = args["dy"]
    job.run()


def test_long_rows(module_vkml):
    job = Job(module_vkml, "f32")
    x = normal((2, 100004), "f32")
    add_softmax(job, x)
    add_norm(job, x, "layer_norm")
    add_norm_backward(job, x, "rms_norm")
    job.run()


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_softmax_of_masks_and_extremes(module_vkml, dtype):
    x = normal((8, 67 if dtype == "f32" else 1000), dtype)
    largest = float(np.finfo(np.float32 if dtype == "f32" else np.float16).max)
    x[0, :-1] = -np.inf
    x[1, 3:] = -np.inf
    x[2, ::2] = -largest
    x[3] = -largest
    x[4] = rounded(x[4] + 1000, dtype)
    x[5, 5] = largest
    x[6] = -np.inf  # these two rows give NaN, as in PyTorch
    x[7, 9] = np.nan
    job = Job(module_vkml, dtype)
    add_softmax(job, x)
    job.run()


def test_layer_norm_of_large_means(module_vkml):
    job = Job(module_vkml, "f32")
    # In f32, mean(x^2) - mean(x)^2 has no right digit here. Rounding the mean itself costs 5e-4.
    add_norm(job, rounded(normal((6, 67), "f32") + 1e4, "f32"), "layer_norm", tolerance=3e-3)
    add_norm(job, np.full((6, 67), rounded(12345.678, "f32")), "layer_norm")
    job.run()


def test_f16_is_summed_in_f32(module_vkml):
    x = rounded(normal((2, 1000), "f16") * 100 + 30000, "f16")
    job = Job(module_vkml, "f16")
    add_reductions(job, x)
    add_norm(job, x, "layer_norm")
    add_norm(job, x, "rms_norm")
    job.run()


def test_bf16_rounds_to_nearest_even(module_vkml):
    cases = {
        0x3F807FFF: 0x3F80,
        0x3F808000: 0x3F80,  # ties
        0x3F818000: 0x3F82,
        0xBF808001: 0xBF81,
        0x7F7FFFFF: 0x7F80,  # the largest float overflows
        0xFF800000: 0xFF80,
        0x7FFFFFFF: 0x7FC0,  # a NaN must not carry into the sign
    }
    source = """
        import element;
        [numthreads(1, 1, 1)]
        void main(uint i : SV_DispatchThreadID, uniform uint* bits)
        {
            bits[i] = BFloat16.pack(asfloat(bits[i]), 1.0);
        }
    """
    module_vkml.write("pack.slang", source)
    job = {
        "kernel": "pack.slang",
        "compile": {"include": [str(module_vkml.root / "kernels")]},
        "threads": len(cases),
        "args": {"bits": list(cases)},
        "expect": {"bits": [0x3F800000 | rounded for rounded in cases.values()]},
    }
    module_vkml.run_job(job, code=0)


def test_reductions_of_a_whole_buffer(module_vkml):
    job = Job(module_vkml, "f32")
    add_reductions(job, normal((1001, 999), "f32") - 10, whole=True)
    job.run()


def test_reductions_of_infinities_and_nans(module_vkml):
    x = normal((4, 67), "f32")
    x[0, 0] = x[1, -1] = np.nan
    x[2] = -np.inf
    x[3, 30] = np.inf
    job = Job(module_vkml, "f32")
    add_reductions(job, x)
    job.run()


def test_norm_without_its_optional_buffers(module_vkml):
    x, dy = normal((5, 67), "f32"), normal((5, 67), "f32", 1)
    mean, rstd = statistics(x, "layer_norm", epsilon=0.5)
    dx, _, dbias = norm_gradients(x, 1, mean, rstd, dy, "layer_norm")
    job = Job(module_vkml, "f32")
    job.call("layer_norm", {"epsilon": 0.5}, x=job.input(x), y=job.output((x - mean) * rstd))
    args = {
        name: job.input(v) for name, v in {"x": x, "mean": mean, "rstd": rstd, "dy": dy}.items()
    }
    job.call("layer_norm_backward", dx=job.output(dx), dbias=job.output(dbias), **args)
    job.run()


def test_in_place_on_a_misaligned_slice(module_vkml):
    x = normal(3 + 2 * 64, "f32")
    job = Job(module_vkml, "f32")
    name = job.input(x)
    job.call("softmax", {"columns": 64}, x=f"{name}[1:129]", y=f"{name}[1:129]")
    x[1:129] = softmax(x[1:129].reshape(2, 64)).ravel()
    job.check(name, x)
    job.run()


def test_no_rows(module_vkml):
    job = Job(module_vkml, "f32")
    empty = {"dtype": "f32", "shape": [0, 67]}
    x, y, none = job.add(empty), job.add(empty), job.add({"dtype": "f32", "shape": 0})
    job.call("softmax", x=x, y=y)
    job.call("sum", x=x, y=job.output(0))
    weight, dweight = job.input(np.ones(67)), job.output(np.zeros(67))
    job.call("rms_norm_backward", x=x, weight=weight, rstd=none, dy=x, dx=y, dweight=dweight)
    job.run()


def test_no_columns(module_vkml):
    job = Job(module_vkml, "f32")
    x, y = (job.add({"dtype": "f32", "shape": [3, 0]}) for _ in range(2))
    job.call("softmax", x=x, y=y)
    job.call("layer_norm", x=x, y=y)
    job.call("sum", x=x, y=job.output(np.zeros(3)))
    job.run()


def test_every_run_gives_the_same_bits(module_vkml):
    job = Job(module_vkml, "f32")
    add_all(job, (500, 67))
    save = {name: {"file": "out.safetensors", "tensor": name} for name in job.expect}
    runs = set()
    for _ in range(3):
        job.run(save=save)
        runs.add((module_vkml.dir / "out.safetensors").read_bytes())
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("dtype", "taken", "params"),
    [
        ("f32", 0, {}),
        ("f16", 5000, {"beta1": 0.8, "epsilon": 0.01, "weight_decay": 0.1, "gradient_scale": 0.25}),
    ],
)
def test_adam(module_vkml, dtype, taken, params):
    passes, rate = 20, 0.01
    defaults = {
        "beta1": 0.9,
        "beta2": 0.999,
        "epsilon": 1e-8,
        "weight_decay": 0,
        "gradient_scale": 1,
    }
    beta1, beta2, epsilon, decay, scale = rounded(list((defaults | params).values()), "f32")
    weights, gradients = normal(1003, "f32"), normal((passes, 1003), dtype, 1)
    job = Job(module_vkml, dtype)
    args = {name: job.input(np.zeros(1003), "f32") for name in "mv"}
    args |= {
        "weights": job.input(weights, "f32"),
        "step": job.add({"dtype": "u32", "data": [taken]}),
    }
    args["gradients"] = f"{job.input(gradients)}[i:i+1]"

    m = v = 0
    for step, gradient in enumerate(gradients * scale, taken + 1):
        m = beta1 * m + (1 - beta1) * gradient
        v = beta2 * v + (1 - beta2) * gradient**2
        change = m / (1 - beta1**step) / (np.sqrt(v / (1 - beta2**step)) + epsilon)
        weights = weights * (1 - rate * decay) - rate * change
    job.check(args["weights"], weights, "f32", tolerance=2e-6)
    job.check(args["m"], m, "f32")
    job.check(args["v"], v, "f32")
    job.expect[args["step"]] = [taken + passes]
    if dtype == "f16":
        args["rounded"] = job.output(weights)
    job.call("adam", params | {"learning_rate": rate}, **args)
    job.run(steps=[{"repeat": passes, "as": "i", "steps": job.steps}])


MATRIX, VECTOR, COLUMN = ("f32", [4, 8]), ("f32", 8), ("f32", 4)
BACKWARD = {"x": MATRIX, "mean": COLUMN, "rstd": COLUMN, "dy": MATRIX, "dx": MATRIX}
ADAM = {"weights": VECTOR, "gradients": VECTOR, "m": VECTOR, "v": VECTOR, "step": ("u32", 1)}


@pytest.mark.parametrize(
    ("name", "buffers", "params", "message"),
    [
        ("softmax", {"x": MATRIX, "y": VECTOR}, {}, "y must have 32 elements, like x"),
        ("softmax", {"x": MATRIX, "y": ("f16", [4, 8])}, {}, "y must be f32, like x"),
        ("softmax", {"x": ("i32", 8), "y": ("i32", 8)}, {}, "f16, bf16 or f32"),
        ("softmax", {"x": MATRIX, "y": MATRIX}, {"columns": 5}, "x has the shape [4, 8]"),
        ("softmax", {"x": MATRIX, "y": MATRIX}, {"threads": 48}, "power of two"),
        ("softmax_backward", {"y": MATRIX, "dy": VECTOR, "dx": MATRIX}, {}, "dy must have 32"),
        ("layer_norm", {"x": MATRIX, "y": MATRIX, "weight": COLUMN}, {}, "weight must have 8"),
        ("layer_norm", {"x": MATRIX, "y": MATRIX, "bias": ("i32", 8)}, {}, "or f32"),
        ("rms_norm", {"x": MATRIX, "y": MATRIX, "residual": VECTOR}, {}, "residual"),
        ("rms_norm", {"x": MATRIX, "y": MATRIX, "rstd": VECTOR}, {}, "rstd must have 4"),
        ("layer_norm_backward", BACKWARD | {"mean": VECTOR}, {}, "mean must have 4"),
        ("layer_norm_backward", BACKWARD | {"dbias": COLUMN}, {}, "dbias must have 8"),
        ("softmax", {"x": MATRIX, "y": MATRIX}, {"width": 1}, "works that value out"),
        ("sum", {"x": MATRIX, "y": VECTOR}, {}, "for each row"),
        ("adam", ADAM | {"weights": ("f16", 8)}, {}, "f32"),
        ("adam", ADAM | {"gradients": COLUMN}, {}, "like weights"),
        ("adam", ADAM, {"beta2": 1}, "below 1"),
    ],
)
def test_wrong_arguments_are_refused(module_vkml, name, buffers, params, message):
    job = Job(module_vkml, "f32")
    args = {key: job.add({"dtype": t, "shape": s, "fill": 1}) for key, (t, s) in buffers.items()}
    job.call(name, params, **args)
    assert message in job.run(code=2).err
