"""vkml gradcheck. bench/gradcheck_rates.py runs the whole corpus of which these take a part."""

import re
from pathlib import Path

import numpy as np
import pytest

CORPUS = Path(__file__).resolve().parents[1] / "gradients"


def check(vkml, file, function, *args, code):
    return vkml("gradcheck", CORPUS / f"{file}.slang", function, *args, code=code).text


def figure(text, label):
    return float(re.search(re.escape(label) + r" +(\S+?),?\s", text)[1])


@pytest.mark.parametrize(
    ("file", "function", "args", "words"),
    [
        ("signatures", "energy", [], "fwd_diff and bwd_diff agree"),
        ("signatures", "swing", [], "in 2304 derivatives"),
        ("signatures", "norm", ["-s", "T=half", "-s", "N=2"], "fwd_diff and bwd_diff agree"),
        ("signatures", "onlyForward", [], "\nfwd_diff agrees"),
        (
            "signatures",
            "onlyBackward",
            ["--samples", 7],
            "\nbwd_diff agrees with central differences in 7 ",
        ),
        ("signatures", "distance(half2)", [], "in 512 derivatives"),
        ("rough", "faintKinks", ["--samples", 4000], "set aside"),
        ("members", "Spring.energy", ["--range", "this.rest=0:1"], "in 768 derivatives"),
        ("members", "Spring.stretch", [], "in 2304 derivatives"),
        (
            "members",
            "Spring.onlyBackward",
            [],
            "\nbwd_diff agrees with central differences in 256 ",
        ),
        ("members", "Loss.squared", [], "in 512 derivatives"),
        ("members", "nets.Neuron.fire", ["-s", "T=float", "-s", "N=2"], "in 512 derivatives"),
        (
            "signatures",
            "product",
            ["--column-major", "--scalar-layout", "--fast-math", "-X", "-O0"],
            "agree",
        ),
        ("precisions", "rational", [], "set aside"),
    ],
)
def test_right_functions_pass(vkml, file, function, args, words):
    assert words in check(vkml, file, function, *args, code=0)


def test_one_per_cent_of_a_small_slope_fails_with_both_derivatives(vkml):
    text = check(vkml, "planted_scalar", "faintSide", code=1)
    assert figure(text, "at x =") < 0
    assert figure(text, "bwd_diff") == pytest.approx(0.00101)
    assert figure(text, "central differences") == pytest.approx(0.001, rel=1e-4)
    check(vkml, "planted_scalar", "faintSide", "--range", "x=0.1:2", code=0)


def test_a_failure_names_the_component_and_a_gradient_that_is_always_zero(vkml):
    text = check(vkml, "planted_signatures", "fieldDetached", code=1)
    assert re.findall(r"derivative of result by (\S+) is wrong", text) == ["r.direction[2]"]
    assert "always zero" in text
    assert figure(text, "central differences") == pytest.approx(
        figure(text, "r.origin[2] ="), rel=1e-4
    )


def test_a_wrong_derivative_by_a_field_of_this_is_named(vkml):
    text = check(vkml, "members", "Spring.restDetached", code=1)
    assert re.findall(r"derivative of result by (\S+) is wrong", text) == ["this.rest"]


def test_a_second_check_of_a_function_compiles_nothing(vkml):
    check(vkml, "smooth", "cubic", code=0)
    text = check(vkml, "smooth", "cubic", "-v", code=0)
    assert (text.count("cache hit"), text.count("cache miss")) == (3, 0)


def test_a_forward_derivative_must_give_the_functions_value(vkml):
    text = check(vkml, "planted_signatures", "forwardValue", code=1)
    x = figure(text, "at x =")
    assert figure(text, "the value") == pytest.approx(np.sin(x), abs=1e-4)
    assert figure(text, "the function gives") == pytest.approx(np.cos(x), abs=1e-4)


def test_samples_outside_the_domain_are_counted_and_too_many_fail(vkml):
    text = check(vkml, "rough", "root", "--samples", 1000, code=0)
    assert 450 < int(re.search(r"(\d+) outside the domain", text)[1]) < 550
    assert text != check(vkml, "rough", "root", "--samples", 1000, "--seed", 1, code=0)
    assert "too few usable samples" in check(vkml, "rough", "root", "--range", "-2:0.01", code=1)


UNDRIVABLE = """
    uniform float gain;
    float plain(float x) { return x; }
    [Differentiable] float pointed(float x, float* p) { return x * no_diff *p; }
    [Differentiable] float global(float x) { return x * gain; }
    [Differentiable] T generic<T : IFloat>(T x) { return x; }
    [Differentiable] float twice(float x) { return x; }
    [Differentiable] half twice(half x) { return x; }
    [Differentiable] float fixed(no_diff float x) { return x; }
    struct Layer { float w; float apply(float x) { return w * x; } };
"""


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["plain"], ["has no derivative"]),
        (["pointed"], ["'p' is a", "'gradcheck' key"]),
        (["global"], ["'gain'", "'gradcheck' key"]),
        (["generic"], ["T : IFloat", "-s T=TYPE"]),
        (["twice"], ["'twice(float)'", "'twice(half)'"]),
        (["fixed"], ["no differentiable input"]),
        (["Layer.apply"], ["'Layer.apply' has no derivative"]),
        (["apply"], ["named with its struct"]),
        (["plian"], ["did you mean 'plain'"]),
        (["twice(float)", "--range", "y=0:1"], ["did you mean 'x'"]),
        (["twice(float)", "--range", "1:0"], ["LO:HI"]),
        (["global", "-p", "n=1"], ["apply to a job"]),
        ([], ["name the function"]),
    ],
)
def test_what_cannot_be_checked_says_why(module_vkml, args, words):
    module_vkml.write("undrivable.slang", UNDRIVABLE)
    text = module_vkml("gradcheck", "undrivable.slang", *args, code=2).text
    assert all(word in text for word in words), text


def test_a_jobs_wrong_element_is_named(vkml):
    path = vkml.root / "testdata/autodiff/atomic_backward.json"
    assert "agrees with central differences in 7 " in vkml("gradcheck", path, code=0).text
    text = vkml("gradcheck", path, "-p", "last_gain=1.01", code=1).text
    assert re.findall(r"by (\S+) is wrong", text) == ["w[2]"]
    assert figure(text, "the job's gradient") == pytest.approx(
        1.01 * figure(text, "central differences"), rel=1e-4
    )


LAYER = CORPUS / "jobs/layer.json"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, r"by x\[1234\] is wrong \(1 of"),
        (3, r"by x\[199[78]\] is wrong"),
        (5, r"by x\[123[45]\] is wrong \(2 of"),
        (6, r"dx\[1234\] is NaN \(1 of 2000"),
        (7, r"by x\[1234\] is wrong"),
        (8, r"dx\[1234\] was never written"),
    ],
    ids=["element", "tail", "opposite", "nan", "infinite", "unwritten"],
)
def test_a_fault_among_many_elements_is_located(vkml, fault, words):
    text = vkml("gradcheck", LAYER, "-p", f"fault={fault}", "--samples", 8, code=1).text
    assert re.search(words, text), text


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_lane_shows_with_any_seed(vkml, seed):
    text = vkml("gradcheck", LAYER, "-p", "fault=2", "--samples", 4, "--seed", seed, code=1).text
    assert int(re.search(r"by x\[(\d+)\] is wrong", text)[1]) % 64 == 1234 % 64


@pytest.mark.parametrize(
    ("seed", "at", "code", "words"),
    [(19, 439, 1, "x[439] is wrong"), (5, 1130, 0, "x[1130] looks wrong")],
)
def test_a_wrong_element_beside_a_kink_is_named(vkml, seed, at, code, words):
    params = [
        word for each in ("fault=1", "curve=1", f"seed={seed}", f"at={at}") for word in ("-p", each)
    ]
    assert words in vkml("gradcheck", LAYER, *params, "--seed", seed, code=code).text


def test_a_pass_says_how_finely_the_other_elements_were_checked(vkml):
    text = vkml("gradcheck", LAYER, code=0).text
    assert figure(text.replace("%", ""), "would show if off by") < 1
    kinked = ["-p", "curve=1", "-p", "dtype=half", "--samples", 2]
    assert (
        "elements of x, one wrong derivative may be lost"
        in vkml("gradcheck", LAYER, *kinked, code=0).text
    )


def test_an_infinite_element_of_the_loss_hides_no_wrong_gradient(vkml):
    vkml.write(
        "k.slang",
        """
        [numthreads(1, 1, 1)]
        void main(StructuredBuffer<float> x, uniform float mask, uniform float leak,
                  RWStructuredBuffer<float> y, RWStructuredBuffer<float> dx)
        {
            y[0] = 3 * x[0];
            y[1] = mask + x[1];
            dx[0] = 3;
            dx[1] = leak;
        }
        """,
    )
    job = {
        "kernel": "k.slang",
        "threads": 1,
        "params": {"mask": "${-inf}", "leak": 0},
        "buffers": {"x": [1, 2], "y": {"shape": 2}, "dx": {"shape": 2}},
        "gradcheck": {"loss": "y", "wrt": {"x": "dx"}},
    }
    vkml.write("job.json", job)
    vkml("gradcheck", "job.json", code=0)
    assert "by x[1] is wrong" in vkml("gradcheck", "job.json", "-p", "leak=5", code=1).text


def test_vkml_test_checks_a_jobs_gradients_and_vkml_run_does_not(vkml):
    folder = vkml.root / "testdata/autodiff"
    source = (
        (folder / "atomic_backward.json").read_text().replace('"last_gain": 1', '"last_gain": 2')
    )
    vkml.write(
        "job.json", source.replace("atomic_backward.slang", str(folder / "atomic_backward.slang"))
    )
    vkml("run", "job.json", code=0)
    assert "w[2] is wrong" in vkml("test", "job.json", code=1).text


@pytest.mark.parametrize(
    ("key", "code", "words"),
    [
        (None, 2, 'needs a key like "gradcheck"'),
        ({"loss": "x", "wrt": {"x": "short"}}, 2, "'short' has 1 values, where 2"),
        ({"loss": "x", "wrt": {"unset": "x"}}, 2, "no initial values"),
        ({"loss": "whole", "wrt": {"x": "x"}}, 2, "must hold floats"),
        ({"loss": "unset", "wrt": {"x": "x"}}, 1, "never written"),
        ({"loss": "x", "wrt": {"x": "unset"}}, 1, "unset[0] was never written"),
        ({"loss": "short", "wrt": {"x": "zeros"}}, 0, "only zeros were checked"),
    ],
)
def test_a_wrong_gradcheck_key(vkml, key, code, words):
    buffers = {
        name: {"dtype": "f32", "data": data}
        for name, data in (("x", [1, 2]), ("short", [1]), ("zeros", [0, 0]))
    }
    buffers |= {"unset": {"dtype": "f32", "shape": 2}, "whole": {"dtype": "i32", "data": [1]}}
    vkml.write("job.json", {"buffers": buffers, "steps": []} | ({"gradcheck": key} if key else {}))
    assert words in vkml("gradcheck", "job.json", code=code).text
