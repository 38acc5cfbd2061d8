"""Embedding, RoPE, argmax, cross-entropy, casts and the element-wise jobs, against NumPy."""

import math

import numpy as np
import pytest
from test_library_rows import GPU_LAYOUT, Job, normal, rounded


def integers(job, values, dtype="i32"):
    return job.add({"dtype": dtype, "data": np.asarray(values)})


def expected_integers(job, want, dtype="i32"):
    name = job.add({"dtype": dtype, "shape": len(want)})
    job.expect[name] = [int(value) for value in want]
    return name


@pytest.mark.parametrize(("stored", "dtype", "columns"), [("bf16", "f32", 24), ("f32", "f16", 5)])
def test_embedding_gives_rows_and_nan_for_an_id_outside_the_table(vkml, stored, dtype, columns):
    job = Job(vkml, dtype)
    table, ids = normal((9, columns), stored), np.array([[8, 0, 3], [9, -1, 1 << 32]])
    want = rounded(table[ids % 9], dtype)
    want[1] = np.nan
    y = job.output(want, tolerance=0)
    job.call("embedding", table=job.input(table, stored), ids=integers(job, ids, "i64"), y=y)
    job.run()


def rope(x, angles, interleaved=False):
    """Multiplies pairs as complex numbers. The last axis of `angles` says how many turn."""
    pairs = angles.shape[-1]
    first = np.arange(pairs) * (2 if interleaved else 1)
    second = first + (1 if interleaved else pairs)
    turned, y = (x[..., first] + 1j * x[..., second]) * np.exp(1j * angles), x.copy()
    y[..., first], y[..., second] = turned.real, turned.imag
    return y


def angles(positions, size, theta=10000):
    return np.multiply.outer(positions, theta ** -(np.arange(0, size, 2) / size))


@pytest.mark.parametrize("interleaved", [False, True])
def test_rope(vkml, interleaved):
    job, x = Job(vkml, "f32", {"interleaved": interleaved}), normal((2, 3, 5, 12), "f32")

    def add(turns, params=None, arrange=np.asarray, tolerance=None, **args):
        y = job.output(arrange(rope(x, turns, interleaved)), tolerance=tolerance)
        job.call("rope", params, x=job.input(arrange(x)), y=y, **args)

    tokens, positions = np.arange(5), np.array([[4, 0, 9, 2, 2], [1, 2, 3, 5, 8]])
    rates = rounded(np.linspace(1, 0.1, 6), "f32")
    add(angles(tokens, 12))
    add(angles(tokens + 7, 12, 500), {"start": 7, "theta": 500})
    add(angles(tokens + 4000, 12), {"start": 4000}, tolerance=4000 * 2.0**-22)  # angles are f32
    add(-angles(tokens, 8), {"rotated": 8, "inverse": True})
    add(angles(positions, 12)[:, None], positions=integers(job, positions))
    add(
        np.outer(positions[0], rates),
        positions=integers(job, positions[0]),
        frequencies=job.input(rates),
    )
    add(angles(tokens, 12), {"heads": 3}, lambda x: x.swapaxes(1, 2).reshape(2, 5, 36))
    in_place = job.input(x)
    job.call("rope", x=in_place, y=in_place)
    job.check(in_place, rope(x, angles(tokens, 12), interleaved))
    job.run()


@pytest.mark.parametrize("layout", [None, GPU_LAYOUT])
def test_argmax_takes_the_first_of_equals_and_a_nan_above_all(vkml, layout):
    job = Job(vkml, "f16", layout)
    for columns in (8, 1000):
        x = np.round(normal((7, columns), "f16"))
        x[1], x[2, -1], x[3, [5, 7]], x[3, 2] = -np.inf, 99, np.nan, np.inf
        job.call("argmax", x=job.input(x), y=expected_integers(job, x.argmax(-1)))
    job.run()


@pytest.mark.parametrize(
    ("dtype", "columns", "layout"), [("f32", 19, None), ("f16", 1000, GPU_LAYOUT)]
)
def test_cross_entropy(vkml, dtype, columns, layout):
    job, labels = Job(vkml, dtype, layout), np.array([0, columns - 1, 7, -100, columns])
    x = rounded(normal((5, columns), dtype) * 3 + [[0], [500], [0], [0], [0]], dtype)
    x[2, :5] = -np.inf
    lse = np.logaddexp.reduce(x, axis=-1)
    loss = lse - x[np.arange(5), labels % columns]
    gradient = 0.25 * (np.exp(x - lse[:, None]) - np.eye(columns)[labels % columns])
    loss[3], gradient[3], loss[4], gradient[4] = 0, 0, np.nan, np.nan

    logits, args = job.input(x), {"labels": integers(job, labels)}
    job.call("cross_entropy", logits=job.input(x), loss=job.output(loss, "f32"), **args)
    args |= {"logits": logits, "dlogits": logits, "loss": job.output(loss, "f32")}
    job.call("cross_entropy", {"scale": 0.25}, **args)
    job.check(logits, gradient)
    job.run()


def test_casts_round_to_even_and_saturate(vkml):
    job = Job(vkml, "f32")
    ties = [1 + 2.0**-8, 1 + 3 * 2.0**-8, np.inf, np.nan, -0.5]
    job.call(
        "cast", x=job.input(ties), y=job.output([1, 1 + 2.0**-6, *ties[2:]], "bf16", tolerance=0)
    )
    reals = job.input([-1.9, 2.9, 300, -1e30, np.inf, np.nan])
    job.call("cast", x=reals, y=expected_integers(job, [-1, 2, 127, -128, 127, 0], "i8"))
    wholes = integers(job, [-5, 2049, 1 << 40], "i64")
    job.call("cast", x=wholes, y=expected_integers(job, [0, 2049, (1 << 32) - 1], "u32"))
    job.call("cast", x=wholes, y=job.output([-5, 2049, 1 << 40], tolerance=0))
    job.run()


SOFTPLUS = "[Differentiable] float softplus(float x) { return log(1 + exp(x)); }"


@pytest.mark.parametrize("columns", [16, 7])
def test_a_users_function_and_its_gradients(vkml, columns):
    vkml.write("mine.slang", SOFTPLUS)
    job = Job(vkml, "f32", {"formula": "softplus(a) * b + c * c", "source": "mine.slang"})
    a, dy = normal((40, columns), "f16"), normal((40, columns), "f32", 1)
    b, c = normal(columns, "bf16", 2), np.array([1.5])
    args = {"a": job.input(a, "f16"), "b": job.input(b, "bf16"), "c": job.input(c)}
    job.call("elementwise", y=job.output(np.logaddexp(0, a) * b + c * c), **args)
    args |= {"da": job.output(dy * b / (1 + np.exp(-a)), "f16"), "dc": job.output(dy * 2 * c)}
    job.call("elementwise_backward", dy=job.input(dy), **args)
    job.run()


def test_gelu_and_its_slope_through_zero_and_far_from_it(vkml):
    job = Job(vkml, "f32", {"formula": "Gelu.apply(a)"})
    x = rounded(np.concatenate([np.linspace(-6, 6, 49), [-1e30, -20, -0.0, 1e-9, 20, 1e30]]), "f32")
    below = np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2
    slope = below + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    a, ones = job.input(x), job.input(np.ones_like(x))
    job.call("elementwise", a=a, y=job.output(x * below, tolerance=1e-6, typical=1))
    job.call("elementwise_backward", a=a, dy=ones, da=job.output(slope, typical=1))
    job.run()


def test_a_result_may_be_an_operand_but_not_overlap_one(vkml):
    job = Job(vkml, "f32")
    x = job.input(np.arange(8))
    job.call("elementwise", {"formula": "a + b"}, a=x, b=f"{x}[:4]", y=x)
    assert "y must be b itself, or not overlap it" in job.run(code=2).text


def test_a_formula_cannot_read_an_operand_that_is_left_out(vkml):
    job = Job(vkml, "f32")
    job.call("elementwise", {"formula": "a + b"}, a=job.input([1]), y=job.output([1]))
    assert "undefined identifier 'b'" in job.run(code=2).text


@pytest.mark.parametrize(
    ("name", "params", "shapes", "message"),
    [
        ("rope", {}, {"x": [2, 5], "y": [2, 5]}, "an even number of elements, not 5"),
        ("rope", {"rotated": 6}, {"x": [2, 4], "y": [2, 4]}, "from 0 to 4, not 6"),
        ("elementwise", {}, {"a": [4], "y": [6]}, "a whole number of times"),
        ("elementwise", {}, {"a": [4], "c": [4], "y": [4]}, "given in order"),
    ],
)
def test_wrong_shapes_are_refused(vkml, name, params, shapes, message):
    job = Job(vkml, "f32")
    job.call(name, params, **{key: job.input(np.ones(shape)) for key, shape in shapes.items()})
    assert message in job.run(code=2).text
