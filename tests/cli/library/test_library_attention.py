"""The library's attention and its gradients, against NumPy in float64.

Compiling is what takes the time, so the tests share a few combinations of dtype and head size.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from test_library_rows import Job, normal, rounded

# Of an element's size plus a typical one's. Cooperative matrices round the weights to 16 bits too.
TOLERANCES = {"f32": 2e-5, "f16": 3e-3, "bf16": 2.4e-2}


@dataclass
class Problem:
    """Random inputs of [batch, heads, tokens, size], and what attention makes of them."""

    dtype: str
    queries: int
    keys: int
    size: int = 16
    batch: int = 2
    heads: int = 4
    key_heads: int = 2
    causal: bool = True
    scale: float | None = None
    mask: np.ndarray | None = None
    lengths: list[int] | None = None

    def __post_init__(self):
        self.q, self.do = (self.random(self.heads, self.queries, seed) for seed in (1, 2))
        self.k, self.v = (self.random(self.key_heads, self.keys, seed) for seed in (3, 4))

    def random(self, heads, tokens, seed):
        return normal((self.batch, heads, tokens, self.size), self.dtype, seed)

    def factor(self):
        return self.scale or self.size**-0.5

    def shared(self, x):
        return np.repeat(np.nan_to_num(x), self.heads // self.key_heads, axis=1)

    def seen(self):
        lengths = np.clip(self.lengths or [self.keys], 0, self.keys).reshape(-1, 1, 1, 1)
        key, query = np.arange(self.keys), np.arange(self.queries)[:, None]
        seen = key < lengths - self.causal * (self.queries - 1 - query)
        return seen if self.mask is None else seen & (self.mask != 0)[:, None, None]

    def weights(self):
        scores = self.q @ self.shared(self.k).swapaxes(-1, -2) * self.factor()
        scores = np.where(self.seen(), scores, -np.inf)
        lse = np.logaddexp.reduce(scores, axis=-1, keepdims=True, initial=-np.inf)
        return np.exp(scores - np.where(np.isinf(lse), 0, lse)), lse[..., 0]

    def forward(self):
        weights, lse = self.weights()
        return weights @ self.shared(self.v), lse

    def backward(self):
        def gathered(x):
            return x.reshape(self.batch, self.key_heads, -1, self.keys, self.size).sum(2)

        weights, _ = self.weights()
        dweights = self.do @ self.shared(self.v).swapaxes(-1, -2)
        dscores = weights * (dweights - (weights * dweights).sum(-1, keepdims=True)) * self.factor()
        return {
            "dq": dscores @ self.shared(self.k),
            "dk": gathered(dscores.swapaxes(-1, -2) @ self.q),
            "dv": gathered(weights.swapaxes(-1, -2) @ self.do),
        }

    def params(self):
        return {"causal": self.causal} | ({"scale": self.scale} if self.scale else {})

    def inputs(self, job, arrange):
        args = {name: job.input(arrange(getattr(self, name))) for name in "qkv"}
        if self.mask is not None:
            args["mask"] = job.add({"dtype": "i32", "data": self.mask})
        if self.lengths:
            args["lengths"] = job.add({"dtype": "i32", "data": self.lengths})
        return args

    def add_forward(self, job, arrange=np.asarray, **params):
        o, lse = self.forward()
        args = self.inputs(job, arrange)
        args["o"] = job.output(arrange(o), tolerance=TOLERANCES[self.dtype])
        args["lse"] = job.output(lse, "f32", typical=1)
        job.call("attention", self.params() | params, **args)

    def add_backward(self, job):
        o, lse = self.forward()
        args = self.inputs(job, np.asarray) | {"lse": job.input(lse, "f32")}
        args["o"] = job.input(rounded(o, self.dtype))
        args["do"] = job.input(self.do)
        for name, want in self.backward().items():
            args[name] = job.output(want, tolerance=TOLERANCES[self.dtype], typical=1)
        job.call("attention_backward", self.params(), **args)


def side_by_side(x):
    """As [batch, tokens, heads * size]."""
    return x.swapaxes(1, 2).reshape(len(x), x.shape[2], -1)


def random_mask(keys):
    """The first item loses its first keys, so that some causal queries see none."""
    mask = np.random.default_rng(5).integers(0, 3, (2, keys))
    mask[0, : keys * 3 // 4] = 0
    return mask


def masked(dtype, queries, keys, **options):
    return Problem(dtype, queries, keys, mask=random_mask(keys), **options)


METHODS = [("f16", "cooperative"), ("f32", "plain"), ("f16", "thin")]


@pytest.mark.parametrize(("dtype", "method"), METHODS)
def test_any_count_of_tokens(vkml, dtype, method):
    job = Job(vkml, dtype, {"method": method})
    for queries, keys in [(1, 1), (3, 40), (32, 32), (70, 77), (45, 9)]:
        masked(dtype, queries, keys).add_forward(job)
    masked(dtype, 9, 21, scale=30).add_forward(job)
    job.run()


@pytest.mark.parametrize(("dtype", "method"), METHODS)
def test_heads_of_an_odd_size_without_a_mask(vkml, dtype, method):
    job = Job(vkml, dtype, {"method": method})
    Problem(dtype, 35, 19, size=19, heads=3, key_heads=3, causal=False).add_forward(
        job, side_by_side, heads=3
    )
    job.run()


@pytest.mark.parametrize(("dtype", "method"), METHODS)
def test_lengths_hide_what_the_cache_holds_beyond_them(vkml, dtype, method):
    job = Job(vkml, dtype, {"method": method})
    for lengths in [[30, 11], [17], [0, 99], [-5, 2]]:
        problem = masked(dtype, 5, 30, lengths=lengths)
        for item in range(2):
            end = max(lengths[item % len(lengths)], 0)
            problem.k[item, :, end:] = problem.v[item, :, end:] = np.nan
        problem.add_forward(job)
    job.run()


@pytest.mark.parametrize(("dtype", "method"), METHODS)
def test_splits_of_the_keys_join_up(vkml, dtype, method):
    job = Job(vkml, dtype, {"method": method})
    masked(dtype, 3, 100).add_forward(job, splits=3)
    masked(dtype, 40, 50, lengths=[4, 50]).add_forward(job, splits=3)
    job.run()


def test_gradients(vkml):
    job = Job(vkml, "f16")
    for queries, keys in [(1, 1), (32, 32), (70, 77), (45, 9)]:
        masked("f16", queries, keys).add_backward(job)
    masked("f16", 9, 40, lengths=[33, 2], scale=0.4).add_backward(job)
    job.run()


def test_the_count_of_keys_may_follow_a_loop(vkml):
    job, whole = Job(vkml, "f32"), Problem("f32", 1, 600)
    args, wants = whole.inputs(job, np.asarray), []
    for keys in range(1, 600, 150):
        whole.lengths = [keys]
        wants.append(whole.forward()[0])
    o = job.output(np.array(wants), tolerance=TOLERANCES["f32"])
    job.call("attention", {"keys": "${1 + 150 * i}"}, o=f"{o}[i]", **args)
    job.steps = [{"repeat": len(wants), "as": "i", "steps": job.steps}]
    job.run()


def test_one_buffer_may_hold_q_k_and_v_and_one_their_gradients(vkml):
    job, problem = Job(vkml, "f32"), Problem("f32", 9, 9)
    params = {"heads": 4, "key_heads": 2, "head_size": 16, "k_offset": 64, "v_offset": 96}

    def joined(*parts):
        return np.concatenate([side_by_side(part) for part in parts], -1)

    qkv, (o, lse) = job.input(joined(problem.q, problem.k, problem.v)), problem.forward()
    dqkv = job.output(joined(*problem.backward().values()), typical=1)
    args = dict.fromkeys("qkv", qkv) | {"o": job.output(side_by_side(o)), "lse": job.output(lse)}
    job.call("attention", params | problem.params(), **args)
    args |= dict.fromkeys(["dq", "dk", "dv"], dqkv) | {"do": job.input(side_by_side(problem.do))}
    job.call("attention_backward", params | problem.params(), **args)
    job.run()


def test_no_keys_give_zeros_and_no_queries_nothing(vkml):
    job = Job(vkml, "f32")
    Problem("f32", 3, 0).add_forward(job)
    Problem("f32", 0, 3).add_forward(job)
    job.run()


@pytest.mark.parametrize(
    ("shapes", "params", "message"),
    [
        ({"o": [2, 4, 6, 8]}, {}, "q has 5 tokens, but o has 6"),
        ({"o": [2, 8, 5, 8]}, {}, "4 heads of one size"),
        ({"v": [2, 2, 9, 8]}, {}, "k has 7 tokens, but v has 9"),
        ({"k": [2, 3, 7, 8], "v": [2, 3, 7, 8]}, {}, "a number that divides q's 4"),
        ({"k": [2, 4, 7, 4], "v": [2, 4, 7, 4]}, {}, "the heads of k have 4 elements, not 8"),
        ({"k": [1, 2, 7, 8]}, {}, "one size of batch"),
        ({"mask": [2, 6]}, {}, "of at least 7 keys"),
        ({"lengths": [3]}, {}, "lengths must have 1 element or 2"),
        ({}, {"keys": 8}, "reaches beyond the 224 elements of k"),
        ({}, {"q_offset": -8}, "must not be negative"),
        ({}, {"o_head_stride": 8}, "the rows of o overlap"),
        ({}, {"scale": 0}, "scale must be positive"),
        ({}, {"method": "cooperative"}, "needs square cooperative matrices"),
    ],
)
def test_wrong_shapes_and_strides_are_refused(vkml, shapes, params, message):
    job, args = Job(vkml, "f32"), {}
    shapes = dict.fromkeys("qo", (2, 4, 5, 8)) | dict.fromkeys("kv", (2, 2, 7, 8)) | shapes
    for name, shape in shapes.items():
        args[name] = job.add(
            {"dtype": "f32" if name in "qkvo" else "i32", "shape": shape, "fill": 1}
        )
    job.call("attention", params, **args)
    assert message in job.run(code=2).text


def test_a_gradient_whose_heads_are_too_short_is_refused(vkml):
    job = Job(vkml, "f32")
    shapes = dict.fromkeys(["q", "k", "v", "o", "do", "dq", "dv"], (1, 2, 4, 8))
    shapes |= {"dk": (1, 2, 8, 4), "lse": (1, 2, 4)}
    args = {name: job.add({"dtype": "f32", "shape": it, "fill": 1}) for name, it in shapes.items()}
    job.call("attention_backward", {}, **args)
    assert "the heads of dk have 4 elements, not 8" in job.run(code=2).text


@pytest.mark.parametrize(("dtype", "profile"), [("bf16", "nvidia"), ("f16", "amd")])
def test_a_gpus_own_paths_pass_the_checks_of_the_simulator(vkml, dtype, profile):
    job, sizes = Job(vkml, dtype, {"tile": 32}), {"batch": 1, "heads": 2, "key_heads": 1}
    problem = Problem(dtype, 70, 150, **sizes)
    problem.k[:, :, 100] *= 8  # the peaks must rise after the first tile
    problem.add_forward(job)
    Problem(dtype, 20, 37, **sizes).add_backward(job)
    Problem(dtype, 1, 600, **sizes).add_forward(job)
    job.run("--device", f"sim:{profile}", "--check")
