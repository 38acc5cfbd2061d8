"""vkml/matmul.json against NumPy in float64.

A kernel takes seconds to compile on the software device, so each test keeps to one or two, and
passes many shapes through them in one job.
"""

import math
import os
import random
from dataclasses import dataclass, field

import numpy as np
import pytest

F16, F32 = np.float16, np.float32
SEED = 7

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "tanh": np.tanh,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "gelu": lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


@dataclass
class Call:
    """One call of the job: its buffers as they start, and all that c must then hold."""

    buffers: dict
    want: np.ndarray
    params: dict = field(default_factory=dict)
    slices: dict = field(default_factory=dict)
    dtypes: dict = field(default_factory=dict)  # for those that NumPy lacks
    aliases: dict = field(default_factory=dict)


def normal(shape, dtype, salt=0):
    return np.random.default_rng([SEED, salt, *shape]).normal(size=shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def dense(m, n, k, dtype=F16, out=None, a_batch=(), b_batch=(), bias=False, **params):
    a, b = normal((*a_batch, m, k), dtype, 1), normal((*b_batch, k, n), dtype, 2)
    buffers = {
        "a": a.mT.copy() if params.get("transpose_a") else a,
        "b": b.mT.copy() if params.get("transpose_b") else b,
    }
    want = product(a, b)
    if bias:
        buffers["bias"] = normal((n,), out or dtype, 3)
        want += buffers["bias"]
    buffers["c"] = np.full(want.shape, np.nan, out or dtype)
    return Call(buffers, ACTIVATIONS[params.get("activation", "none")](want), params)


def layer(m, n, k, dtype=F16, weights="f16", gated=False, residual=False, bias=False, **params):
    """As `dense`, with all that a network's layer may add to the product."""
    call = Call({"a": normal((m, k), dtype, 1)}, np.zeros(0), params)

    def linear(name, bias_name, salt):
        matrix = normal((k, n), F32, salt) / F32(math.sqrt(k))
        if weights == "i8":
            scales = call.buffers[f"{name}_scale"] = np.abs(matrix).max(0) / 127
            stored = np.round(matrix / scales).astype(np.int8)
        elif weights == "bf16":
            scales, stored = 1, (matrix.view(np.uint32) & 0xFFFF0000).view(F32)
            call.dtypes[name] = "bf16"
        else:
            scales, stored = 1, matrix.astype(F16)
        call.buffers[name] = stored.T.copy() if params.get("transpose_b") else stored
        if bias:
            call.buffers[bias_name] = normal((n,), F16, salt + 1)
        sums = params.get("scale", 1) * product(call.buffers["a"], stored) * scales
        return sums + call.buffers.get(bias_name, 0)

    activate = ACTIVATIONS[params.get("activation", "none")]
    sums = linear("b", "bias", 2)
    call.want = activate(linear("gate", "gate_bias", 4)) * sums if gated else activate(sums)
    call.buffers["c"] = np.full((m, n), np.nan, dtype)
    if residual:
        call.buffers["residual"] = normal((m, n), dtype, 6)
        call.want = call.want + call.buffers["residual"]
    return call


def in_place(call):
    call.buffers["c"] = call.buffers.pop("residual")
    call.aliases["residual"] = "c"
    return call


def check(vkml, calls, *flags, **params):
    """Sums are in f32, so an element may be off by their error and one rounding to its type."""
    job = {"buffers": {}, "steps": [], "save": {}}
    for i, call in enumerate(calls):
        for name, values in call.buffers.items():
            job["buffers"][f"{name}{i}"] = {"file": vkml.write(f"{name}{i}.npy", values).name}
        for name, dtype in call.dtypes.items():
            job["buffers"][f"{name}{i}"]["dtype"] = dtype
        args = {name: f"{name}{i}{call.slices.get(name, '')}" for name in call.buffers}
        args |= {name: args[other] for name, other in call.aliases.items()}
        job["steps"].append(
            {"job": "vkml/matmul.json", "params": params | call.params, "args": args}
        )
        job["save"][f"c{i}"] = f"got{i}.npy"
    vkml.run_job(job, *flags, code=0, timeout=600)
    for i, call in enumerate(calls):
        got = np.load(vkml.dir / f"got{i}.npy")
        typical = np.abs(call.want[np.isfinite(call.want)]).mean() if call.want.size else 0
        rounding = np.finfo(got.dtype).eps / 2
        np.testing.assert_allclose(
            got, call.want, rtol=1.01 * rounding, atol=1e-5 * typical, err_msg=f"call {i}"
        )


@pytest.fixture
def coopmat(device):
    if not device["coopmat_m"]:
        pytest.skip(f"{device['driver']} has no cooperative matrices")


# Tiny, on either side of a tile's edges, and more than one band of tiles. Every n is odd.
ODD = [(1, 3, 1), (2, 3, 5), (15, 17, 7), (16, 15, 8), (17, 33, 65), (150, 35, 24), (40, 3, 300)]
# Rows of whole packets, but no whole tiles.
RAGGED = [(8, 8, 8), (24, 40, 72), (152, 24, 136)]
WHOLE = [(32, 16, 128), (160, 48, 256)]


@pytest.mark.parametrize(
    ("method", "dtype"), [("cooperative", F16), ("direct", F16), ("plain", F32)]
)
def test_odd_sizes(vkml, request, method, dtype):
    if method != "plain":
        request.getfixturevalue("coopmat")
    check(vkml, [dense(*sizes, dtype) for sizes in ODD], method=method)


def test_cooperative_with_transposes_bias_and_activation(vkml):
    options = {"transpose_a": 1, "transpose_b": 1, "bias": True, "activation": "relu"}
    check(vkml, [dense(*sizes, **options) for sizes in RAGGED])


@pytest.mark.usefixtures("coopmat")
def test_cooperative_with_parts_and_stages(vkml):
    calls = [dense(*sizes, out=F32) for sizes in WHOLE]
    check(vkml, calls, method="cooperative", tile_m=8, tile_n=8, tile_k=64)


@pytest.mark.usefixtures("coopmat")
def test_direct_with_parts_and_transposed_b(vkml):
    calls = [dense(*sizes, transpose_b=1) for sizes in WHOLE]
    check(vkml, calls, method="direct", tile_m=32, tile_k=128)


@pytest.mark.parametrize("seed", range(int(os.environ.get("VKML_RANDOM_KERNELS", "4"))))
def test_random_layouts_of_direct(vkml, seed):
    """On a GPU with one multiprocessor, where a group with a large tile goes on to the next."""
    pick = random.Random(seed).choice
    transposed = seed % 4 != 3
    tile_m, tile_k = pick([(32, 32), (32, 128), (64, 64), (128, 64), (128, 128), (256, 64)])
    tile_n = pick([32, 64, 96] if transposed else [32, 64])
    m, n, k = (pick([1, 2, 3]) * tile - pick([0, 0, 8, 13]) for tile in (tile_m, tile_n, tile_k))
    options = {name: pick([False, True]) for name in ("bias", "residual")}
    options |= {"gated": pick([False, False, True]), "weights": pick(["f16", "f16", "i8"])}
    options |= {"activation": pick(["none", "gelu"]), "splits": pick([1, 1, 2])}
    (device,) = vkml("devices", "--json", "--device", "sim:nvidia", code=0).json()["devices"]
    vkml.write("gpu.json", device | {"multiprocessors": 1})
    tiles = {"method": "direct", "tile_m": tile_m, "tile_n": tile_n, "tile_k": tile_k}
    call = layer(m, n, k, transpose_b=transposed, **options)
    check(vkml, [call], "--device", "sim:gpu.json", "--check", **tiles)


@pytest.mark.usefixtures("coopmat")
def test_tiles_that_are_no_power_of_two(vkml):
    calls = [dense(*sizes, transpose_b=1, bias=True) for sizes in RAGGED]
    check(vkml, calls, method="cooperative", tile_m=16, tile_n=24, tile_k=16)


def test_plain_with_transposes_bias_and_activation(vkml):
    options = {"transpose_a": 1, "transpose_b": 1, "bias": True, "activation": "silu"}
    check(vkml, [dense(*sizes, **options) for sizes in RAGGED], method="plain")


def test_vector_times_matrix(vkml):
    calls = [dense(1, n, k, bias=True) for n, k in [(33, 1), (45, 77), (71, 640)]]
    for call in calls[1:]:
        call.buffers["a"], call.buffers["c"] = call.buffers["a"][0], call.buffers["c"][0]
        call.want = call.want[0]
    check(vkml, calls)


def test_a_thin_product_reads_a_small_misaligned_a_in_place(vkml):
    buffers = {"a": [2, 13], "b": [13, 8], "c": [2, 8]}
    args = {name: {"dtype": "f16", "shape": shape, "fill": 1} for name, shape in buffers.items()}
    job = {"buffers": args, "steps": [{"job": "vkml/matmul.json", "args": {n: n for n in args}}]}
    vkml.write("job.json", job | {"expect": {"c": {"fill": 13}}})
    (case,) = vkml("bench", "job.json", "--json", "--seconds=0.01", code=0).json()["cases"]
    assert [step["name"] for step in case["steps"]] == ["matmul"]


def test_matrix_times_vector(vkml):
    a, b = normal((37, 130), F32), normal((130,), F32)
    check(vkml, [Call({"a": a, "b": b, "c": np.zeros(37, F32)}, product(a, b))])


def test_few_columns_of_a_transposed_matrix(vkml):
    check(vkml, [dense(m, 3, k, F32, transpose_a=1) for m, k in [(33, 5), (70, 129)]])


def test_batches_and_broadcasts(vkml):
    batches = [((3,), (3,)), ((), (3,)), ((3,), (1,)), ((2, 3), (2, 3))]
    calls = [dense(19, 5, k, a_batch=a, b_batch=b) for a, b in batches for k in (9, 16)]
    check(vkml, calls)


@pytest.mark.parametrize("k", [8, 5], ids=["in place", "copied"])
def test_an_outer_batch_axis(vkml, k):
    """Scores of heads that lie side by side, and a b that the heads of a sequence share."""
    sequences, heads, tokens = 2, 3, 5
    q, keys = (normal((sequences, tokens, heads, k), F16, salt) for salt in (1, 2))
    flat = {"a": q.reshape(sequences, tokens, -1), "b": keys.reshape(sequences, tokens, -1)}
    want = product(q.transpose(0, 2, 1, 3), keys.transpose(0, 2, 3, 1))
    params = {"batch": heads, "k": k, "a_batch_stride": k, "b_batch_stride": k, "transpose_b": 1}
    calls = [Call(flat | {"c": np.zeros(want.shape, F16)}, want, params)]
    for b_batch in [(sequences, 1), ()]:
        calls.append(dense(5, 5, k, a_batch=(sequences, heads), b_batch=b_batch, transpose_b=1))
    check(vkml, calls, outer_batch=sequences)


def test_an_outer_batch_axis_with_splits(vkml):
    call = dense(5, 5, 21, a_batch=(2, 3), b_batch=(2, 1), transpose_b=1)
    check(vkml, [call], outer_batch=2, splits=3)


def test_a_decoder_with_bf16_weights(vkml):
    options = {"dtype": F32, "weights": "bf16", "transpose_b": 1}
    swiglu = [
        layer(1, n, k, gated=True, activation="silu", **options) for n, k in [(33, 77), (7, 12)]
    ]
    check(vkml, [*swiglu, in_place(layer(1, 24, 200, residual=True, scale=0.5, **options))])


@pytest.mark.parametrize(
    ("method", "dtype", "weights", "transposed"),
    [
        ("cooperative", F16, "i8", 0),
        ("direct", F16, "i8", 1),
        ("plain", F32, "f16", 0),
        ("thin", F32, "i8", 0),
    ],
)
def test_all_that_a_layer_adds(vkml, method, dtype, weights, transposed):
    """Matrices of 16 x 16 are simulated, since the software device has only 8 x 8."""
    flags = ["--device", "sim:nvidia"] if method in ("cooperative", "direct") else []
    options = {"gated": True, "residual": True, "bias": True, "activation": "gelu", "scale": -1.5}
    sizes = [(2, 40, 72), (2, 8, 5)] if method == "thin" else RAGGED
    if flags:
        sizes = [(70, 40, 136)]  # on a GPU, each size is a kernel
    calls = [layer(*each, dtype, weights, transpose_b=transposed, **options) for each in sizes]
    check(vkml, [in_place(calls[0]), *calls[1:]], *flags, method=method)


def test_a_gated_product_that_is_split(vkml):
    options = {"gated": True, "residual": True, "bias": True, "activation": "silu", "scale": 2}
    check(vkml, [layer(17, 19, 100, weights="i8", splits=3, transpose_b=1, **options)])


def test_more_groups_than_one_dimension_takes(vkml):
    check(vkml, [dense(1, 3, 1, F32, a_batch=(65_600,), b_batch=(65_600,))], method="plain")


@pytest.mark.parametrize("corner", [(1, 8), (2, 3)], ids=["aligned", "misaligned"])
def test_windows_touch_nothing_around_them(vkml, corner):
    """NaNs lie all around a and b, so that a stray read shows even if it is multiplied by zero."""
    m, n, k = 18, 21, 24
    buffers, windows, params = {}, {}, {"m": m, "n": n, "k": k}
    for name, shape in {"a": (m, k), "b": (k, n), "c": (m, n)}.items():
        buffers[name] = np.full((30, 40), 5 if name == "c" else np.nan, F16)
        windows[name] = tuple(slice(at, at + size) for at, size in zip(corner, shape, strict=True))
        buffers[name][windows[name]] = normal(shape, F16)
        params[f"{name}_offset"] = corner[0] * 40 + corner[1]
    want = buffers["c"].astype(np.float64)
    want[windows["c"]] = product(buffers["a"][windows["a"]], buffers["b"][windows["b"]])
    check(vkml, [Call(buffers, want, params)])


def test_misaligned_slices(vkml):
    a, b = normal((1 + 5 * 8,), F16), normal((8, 7), F16)
    want = product(a[1:].reshape(5, 8), b)
    params = {"m": 5, "k": 8, "a_stride": 8}
    check(vkml, [Call({"a": a, "b": b, "c": np.zeros((5, 7), F16)}, want, params, {"a": "[1:]"})])


def test_heads_side_by_side(vkml):
    heads, tokens, width = 3, 11, 5
    weights, values = normal((heads, tokens, tokens), F16), normal((tokens, heads * width), F16)
    want = np.hstack(list(map(product, weights, np.hsplit(values, heads))))
    params = {"batch": heads, "n": width, "b_batch_stride": width, "c_batch_stride": width}
    check(vkml, [Call({"a": weights, "b": values, "c": np.zeros_like(values)}, want, params)])


def test_splits(vkml):
    options = {"bias": True, "activation": "tanh", "a_batch": (2,)}
    sizes = [(3, 100), (7, 17), (50, 20)]
    calls = [dense(18, 19, k, F32, splits=splits, **options) for splits, k in sizes]
    check(vkml, calls, method="plain")


def test_sums_are_in_f32(vkml):
    """In f16, this sum would stop growing at 2048."""
    a, b = np.ones((17, 5000), F16), np.ones((5000, 17), F16)
    call = Call({"a": a, "b": b, "c": np.zeros((17, 17), F16)}, np.full((17, 17), 5000.0))
    check(vkml, [call], splits=1)


def test_a_nan_or_infinity_stays_in_its_line(vkml):
    call = dense(17, 17, 9)
    call.buffers["a"][16, 8], call.buffers["b"][0, 3] = np.nan, np.inf
    call.want = product(call.buffers["a"], call.buffers["b"])
    check(vkml, [call])


def test_activations_of_the_bias_alone(vkml):
    """With k = 0 the sums are zero."""
    bias = np.array([-200, -20, -3, -1e-3, 0, 0.3, 1, 2.5, 20, 200, np.nan], F32)
    empty = {"a": np.zeros((2, 0), F32), "b": np.zeros((0, len(bias)), F32)}
    buffers = empty | {"bias": bias, "c": np.zeros((2, len(bias)), F32)}
    sums = np.tile(bias.astype(np.float64), (2, 1))
    calls = [Call(buffers, f(sums), {"activation": name}) for name, f in ACTIVATIONS.items()]
    check(vkml, calls)


def test_empty_products_do_nothing(vkml):
    check(vkml, [dense(0, 5, 3), dense(5, 0, 3), dense(2, 2, 2, a_batch=(0,))])


@pytest.mark.parametrize(("run", "holds"), [(1, 1), (2, 0)])
def test_the_layout_test_tells_a_right_guess_from_a_wrong_one(vkml, run, holds):
    vkml.write(
        "probe.slang",
        """
        import fragments;
        import lanes;
        groupshared uint4 memory[24];
        [shader("compute")] [numthreads(8, 1, 1)]
        void main(uniform uint* holds, uint thread : SV_GroupIndex)
        {
            holds[thread] = uint(layoutHolds<half>(memory, 0, thread));
        }
        """,
    )
    job = {
        "kernel": "probe.slang",
        "compile": {"include": [str(vkml.root / "kernels/matmul")]},
        "specialize": {"SIDE": 8, "LANES": 8, "RUN": run, "B_ALONG_K": True},
        "groups": 1,
        "args": {"holds": {"shape": 8}},
        "expect": {"holds": {"fill": holds}},
    }
    vkml.run_job(job, code=0)


def product_argument(m, n, k, b="b"):
    """What a kernel takes for the dense buffers a, b and c."""
    a, b, c = ({"data": name, "offset": 0, "batch_stride": 0} for name in ("a", b, "c"))
    output = {"c": c, "stride": n, "scale": 1, "bias": None, "residual": None}
    sizes = {"m": m, "n": n, "k": k, "batch": 1, "splits": 1, "split_depth": k}
    return {"a": a, "b": b, "output": output, "a_stride": k, "b_stride": n} | sizes


def test_lanes_that_fetch_packets_in_reverse_hold_them_in_order(vkml):
    """A whole direct kernel with two packets to a lane's line takes a minute to compile."""
    vkml.write(
        "probe.slang",
        """
        import fragments;
        import operands;
        [shader("compute")] [numthreads(8, 1, 1)]
        void main(uniform Product<half, half, half> product, uint thread : SV_GroupIndex)
        {
            Tile<half, half, half> tile;
            product.find(0, {}, tile);
            Rows<half> rows;
            rows.fetchAll(tile.a, Place(thread), 0);
            let ordered = rows.inOrder(Place(thread));
            [ForceUnroll] for (int step = 0; step < 16; step++)
                ordered.fragment(0, step).Store<BY_ROWS>(product.output.c.data, 8 * step, 128);
        }
        """,
    )
    a = np.arange(8 * 128, dtype=F16).reshape(8, 128)
    job = {
        "buffers": {"a": {"data": a}, "c": {"shape": [8, 128]}},
        "kernel": "probe.slang",
        "compile": {"include": [str(vkml.root / "kernels/matmul")]},
        "specialize": {"SIDE": 8, "LANES": 8, "TILE_M": 8, "PATCH_M": 8, "TILE_K": 128},
        "groups": 1,
        "args": {"product": product_argument(8, 128, 128, b=None)},
        # Lane q has the k from 16q on, and gives one of them to each of 16 matrices.
        "expect": {"c": {"data": a.reshape(8, 8, 16).mT.reshape(8, 128), "ulp": 0}},
    }
    vkml.run_job(job, code=0)


def test_direct_is_right_under_another_layout(vkml):
    m, n, k = 11, 8, 24
    a, b = normal((m, k), F16), normal((k, n), F16)
    tile = {"TILE_M": 8, "TILE_N": 16, "TILE_K": 32, "PATCH_M": 8, "PATCH_N": 16}
    types = {"T": "half", "W": "half", "U": "float"}
    job = {
        "buffers": {"a": {"data": a}, "b": {"data": b}, "c": {"shape": [m, n]}},
        "kernel": "vkml/matmul/direct.slang",
        "specialize": types | tile | {"SIDE": 8, "LANES": 8, "RUN": 2, "PERSISTENT": True},
        "groups": 1,
        "args": {"product": product_argument(m, n, k)},
        "expect": {"c": product(a, b)},
    }
    vkml.run_job(job, code=0)


def test_bf16_matrices_compile(vkml):
    """The software device cannot run them."""
    types = ["-s", "T=BFloat16", "-s", "W=BFloat16", "-s", "U=BFloat16"]
    result = vkml("compile", vkml.root / "kernels/matmul/direct.slang", *types, code=0)
    assert "shaderBFloat16CooperativeMatrix" in result.out


def refusal(vkml, changes, params):
    buffers = {"a": ("f16", [3, 4]), "b": ("f16", [4, 5]), "c": ("f16", [3, 5])} | changes
    args = {name: {"dtype": t, "shape": shape, "fill": 0} for name, (t, shape) in buffers.items()}
    call = {"job": "vkml/matmul.json", "params": params, "args": args}
    return vkml.run_job({"steps": [call]}, code=2).err


@pytest.mark.parametrize(
    ("changes", "params", "message"),
    [
        ({"a": ("i8", [3, 4])}, {}, "f16, bf16 or f32"),
        ({"b": ("i32", [4, 5])}, {}, "i8"),
        ({"c": ("f64", [3, 5])}, {}, "f16, bf16 or f32"),
        ({"b": ("f16", [6, 5])}, {}, "a gives k = 4, but b gives k = 6"),
        ({}, {"transpose_b": 1}, "a gives k = 4, but b gives k = 5"),
        ({"c": ("f16", [5, 3])}, {}, "the product is 3 x 5, but c is 5 x 3"),
        ({"a": ("f16", [2, 3, 4])}, {}, "as many or one, not 2 and 1"),
        ({"bias": ("f16", [3])}, {}, "bias must be 5 elements"),
        ({"b_scale": ("f32", [4])}, {}, "b_scale must be 5 elements"),
        ({"residual": ("f32", [3, 5])}, {}, "residual must"),
        ({"gate": ("f16", [4, 4])}, {}, "gate must"),
        ({"gate": ("f16", [4, 5]), "bias": ("f16", [5])}, {}, "gate_bias"),
        ({"a": ("f16", [3, 3, 4]), "c": ("f16", [3, 3, 5])}, {"outer_batch": 2}, "equal parts"),
        ({}, {"activation": "swish"}, "not 'swish'"),
        ({}, {"a_offset": -1}, "must not be negative"),
        ({}, {"k": 5}, "the rows of a hold 5 elements"),
        ({}, {"a_offset": 1}, "beyond the 12 elements of a"),
        ({}, {"b_stride": 6}, "beyond the 20 elements of b"),
        ({}, {"batch": 2}, "beyond the 15 elements of c"),
        ({}, {"batch": 2, "c_batch_stride": 0}, "the matrices of c overlap"),
        ({}, {"method": "direct", "portable": 1}, "not 'direct'"),
        ({}, {"method": "fast"}, "thin, direct, cooperative or plain, not 'fast'"),
        ({"a": ("f32", [3, 4])}, {"method": "cooperative"}, "must be plain or thin"),
        ({}, {"tile_m": 24}, "powers of two"),
    ],
)
def test_refusals(vkml, changes, params, message):
    assert message in refusal(vkml, changes, params)


def test_a_callers_own_params_leave_the_working_values_alone(vkml):
    a, b = normal((2, 20, 8), F32), normal((8, 20), F32)
    job = {
        "params": {"groups": 2, "tiles": 20},
        "buffers": {"c": {"dtype": "f32", "shape": ["groups", "tiles", "tiles"]}},
        "job": "vkml/matmul.json",
        "args": {"a": {"dtype": "f32", "data": a}, "b": {"dtype": "f32", "data": b}, "c": "c"},
        "expect": {"c": product(a, b)},
    }
    vkml.run_job(job, code=0)


def test_refuses_to_work_in_place(vkml):
    call = {"job": "vkml/matmul.json", "args": {"a": "x", "b": "x", "c": "x"}}
    job = {"buffers": {"x": {"dtype": "f32", "shape": [4, 4], "fill": 1}}, "steps": [call]}
    assert "must not overlap" in vkml.run_job(job, code=2).err
