"""Plain functions as the kernels of jobs."""

from pathlib import Path

import numpy as np
import pytest

KERNEL = str(Path(__file__).parent / "kernels/functions.slang")
RANDOM = np.random.default_rng(5)
X, Y = RANDOM.uniform(-2, 2, (2, 70)).astype("f4")


def call(function, expect, keys=None, **args):
    return {"kernel": KERNEL, "function": function, "args": args, "expect": expect} | (keys or {})


def check_all(vkml, jobs):
    """In one worker, so that Slang starts once."""
    for index, job in enumerate(jobs):
        vkml.write(f"jobs/{index}.json", job)
    assert f"{len(jobs)} passed, 0 failed" in vkml("test", "jobs", "-j", 1, code=0).out


def shaped(values):
    return {"shape": values.shape, "data": values}


def test_a_function_is_mapped_over_its_arguments(vkml):
    check_all(
        vkml,
        [
            call("add", {"result": X + Y}, a=X, b=Y, result={"shape": 70}),
            call("add", {"result": X + 3}, a=X, b=3),
            call("add", {"result": X + 6}, {"params": {"b": 6}}, a=X),
            call("add", {"result": X + 7}, {"params": {"n": 6}}, a=X, b="n + 1"),
            call("add", {"result": [5]}, a=2, b=3),
            call("add", {"result": [5, 5, 5]}, a=2, b=3, result={"shape": 3}),
            call(
                "add",
                {"y": X[5:9] + Y[:4]},
                {"buffers": {"b": Y[:4], "y": {"shape": 4}}},
                a=X[5:9],
                result="y",
            ),
            call("add", {"a": 2 * X}, {"buffers": {"a": X}}, b="a", result="a"),
            call("tint", {"result": np.outer(X, [1, 2, 3])}, color=[1, 2, 3], gain=X),
            call("tint", {"result": 2 * X[:6]}, color=X[:6].reshape(2, 3), gain=2),
            call("tint", {"result": [2, 4, 6]}, {"let": {"color": [1, 2, 3]}}, gain=2),
            call("turn", {"result": [[5, 11], [2, 4]]}, m=[[1, 2], [3, 4]], v=[[1, 2], [0, 1]]),
            call("twice", {"result": [2, -4]}, {"specialize": {"T": "int"}}, x=[1, -2]),
            call("twice<half>", {"result": [1, 3]}, x=[0.5, 1.5]),
            call("split", {"whole": [1, 2], "total": [10.5, 20.25]}, x=[1.5, 2.25], total=[10, 20]),
            call("split", {"total": [10.5]}, x=1.5, total=[10], whole=None),
            call("clash", {"_result": [3]}, result=5, clash=2),
            call("apply", {"result": -X / 2}, x=X, mode="Negate", halve=True),
            call("read", {"result": [6]}, dial={"range": 2, "fill": 3}),
            call("read", {"result": [4, 4]}, dial={"shape": 2, "fill": 2}),
            call(
                "sample",
                {"result": [4, 9]},
                {"specialize": {"curve": "Power"}},
                curve={"exponent": 2},
                x=[2, 3],
            ),
            call(
                "Particle.speed",
                {"result": [5]},
                this={"position": [0, 0, 0], "velocity": [3, 4, 0]},
            ),
            call("Particle.__init", {"result": [1, 2, 3, -1, -2, -3]}, p=[1, 2, 3]),
            call(
                "Particle.advance",
                {"this": [2, 2, 3, 2, 0, 0]},
                this=[{"position": [1, 2, 3], "velocity": [2, 0, 0]}],
                dt=0.5,
            ),
            call(
                "look",
                {"result": [160.5, 120.5]},
                i=[2, 0],
                table={"values": [10, 20, 30], "scale": 2},
                extra=[0.5],
                offset=100,
            ),
            call("mark", {"marks": [1, 0, 3]}, i=[2, 0], marks=[0, 0, 0]),
            call("tick", {"ticks": [70]}, {"threads": 70}, ticks=[0]),
        ],
    )


@pytest.mark.parametrize(
    ("a", "b"),
    [((3, 1), (1, 5)), ((4, 5), (5,)), ((2, 3, 4), (3, 1)), ((2, 3, 4), (2, 1, 1)), ((3, 1), (3,))],
)
def test_shapes_broadcast_as_in_numpy(vkml, a, b):
    x, y = X[: np.prod(a)].reshape(a), Y[: np.prod(b)].reshape(b)
    vkml.write("x.npy", x)
    vkml.write("y.npy", y)
    job = call("add", {}, {"save": {"result": "sum.npy"}}, a={"file": "x.npy"}, b={"file": "y.npy"})
    vkml.run_job(job, code=0)
    np.testing.assert_array_equal(np.load(vkml.dir / "sum.npy"), x + y, strict=True)


def test_the_axes_of_a_vector_do_not_broadcast(vkml):
    color, gain = X[:6].reshape(2, 1, 3), Y[:4]
    vkml.write("color.npy", color)
    job = call("tint", {}, {"save": {"result": "out.npy"}}, color={"file": "color.npy"}, gain=gain)
    vkml.run_job(job, code=0)
    np.testing.assert_array_equal(np.load(vkml.dir / "out.npy"), color * gain[:, None], strict=True)


def test_more_calls_than_one_row_of_groups_holds(vkml):
    count = 64 * 32768 + 65
    job = call(
        "twice<uint>", {}, {"save": {"result": "out.npy"}}, x={"shape": count, "range": [0, 1]}
    )
    vkml.run_job(job, code=0)
    np.testing.assert_array_equal(np.load(vkml.dir / "out.npy"), 2 * np.arange(count))


def test_a_single_value_may_follow_a_loops_counter(vkml):
    step = {"kernel": KERNEL, "function": "add", "args": {"a": "x", "b": "i * i", "result": "x"}}
    job = {"buffers": {"x": [0, 1]}, "steps": [{"repeat": 100, "as": "i", "steps": [step]}]}
    vkml.run_job(job | {"expect": {"x": [328350, 328351]}}, code=0)


FORWARD, BACKWARD = {"derivative": "forward"}, {"derivative": "backward"}


def test_derivatives(vkml):
    check_all(
        vkml,
        [
            call(
                "wave",
                {"result": 2 * np.sin(X + 1), "d_result": 2 * np.cos(X + 1) * Y},
                FORWARD,
                x=X,
                d_x=Y,
                gain=2,
                d_gain=None,
                phase=1,
            ),
            call(
                "wave",
                {"d_x": 2 * np.cos(X + 1) * Y, "d_gain": np.sin(X + 1) * Y},
                BACKWARD,
                x=X,
                gain=2,
                phase=1,
                d_result=Y,
            ),
            call(
                "wave", {"d_x": np.cos(X)}, BACKWARD, x=X, gain=1, d_gain=None, phase=0, d_result=1
            ),
            call(
                "swing",
                {"state": [2, 4], "d_state": [6.5, 12]},
                FORWARD,
                state=[1, 2],
                d_state=[1, 3],
                dt=0.5,
                d_dt=2,
            ),
            call(
                "swing",
                {"d_state": [1, 12.5], "d_dt": [2]},
                BACKWARD,
                state=[1, 2],
                d_state=[1, 3],
                dt=0.5,
            ),
            call(
                "Line.at",
                {"d_this": [[5, 1], [7, 1]], "d_x": [2, 2]},
                BACKWARD,
                this={"slope": 2, "height": 3},
                x=[5, 7],
                d_result=1,
            ),
        ],
    )


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (call("add", {}, a=[1, 2], b=[1, 2, 3]), ["'a'", "[2]", "'b'", "[3]"]),
        (call("add", {}, a=[1, 2], b=1, result={"shape": 1}), ["'result'", "2 calls"]),
        (call("add", {}, a=[1, 2], b=1, result=0), ["result", "buffer"]),
        (call("add", {}, a=[1, 2]), ["'b'"]),
        (call("add", {}, a=[1, 2], b=None), ["'b'", "null"]),
        (call("add", {}, a=1, b=2, c=3), ["'c'"]),
        (call("add", {}, a=1, b=2, vkml_map=3), ["'vkml_map'"]),
        (call("add", {}, {"threads": 3}, a=[1, 2], b=1), ["threads", "3"]),
        (call("add", {}, {"groups": 1}, a=1, b=1), ["groups"]),
        (call("add", {}, {"entry": "main"}, a=1, b=1), ["entry", "function"]),
        (
            call("add", {}, a=shaped(X[:4].reshape(2, 1, 2)), b=shaped(X[:12].reshape(2, 3, 2))),
            ["'a'", "between"],
        ),
        (call("add", {}, FORWARD, a=1, b=1), ["no forward derivative"]),
        (call("add", {}, {"derivative": "reverse"}, a=1, b=1), ["'backward'", "'reverse'"]),
        (call("wave", {}, FORWARD, x=1, gain=1, phase=0, d_x=1), ["'d_gain'"]),
        (call("ad", {}), ["did you mean 'add'"]),
        (call("twice", {}, x=1), ["T : IArithmetic"]),
        (call("sample", {}, {"specialize": {"curve": "Dial"}}), ["cannot call 'sample'"]),
    ],
)
def test_a_wrong_call_says_why(vkml, job, words):
    text = vkml.run_job(job, code=2).text
    assert all(word in text for word in words), text


def test_a_wrong_result_fails(vkml):
    assert "result[1]" in vkml.run_job(call("add", {"result": [2, 4]}, a=[1, 2], b=1), code=1).text


@pytest.mark.parametrize(
    "args", [["look"], ["Particle.advance"], ["sample"], ["Line.at", "--derivative", "backward"]]
)
def test_init_writes_a_job_that_runs(vkml, args):
    vkml.run_job(vkml("init", KERNEL, "-f", *args, code=0).json(), code=0)


def test_init_chooses_generic_arguments_and_link_time_constants(vkml):
    vkml.write("k.slang", "extern static const int N;\nT f<T : IFloat>(T x) { return x * T(N); }")
    job = vkml("init", "k.slang", "-f", "f", code=0).json()
    assert job["steps"][0]["specialize"] == {"T": "float", "N": 4}


def test_every_command_takes_a_function_and_a_warm_one_compiles_nothing(vkml):
    keys = {"tune": {"rounds": [1, 2]}, "specialize": {"ROUNDS": "rounds"}}
    vkml.write("job.json", call("polish", {"result": abs(X)}, keys, x=X))
    vkml("test", "job.json", code=0)
    text = vkml("run", "job.json", "-v", code=0).text
    assert ("cache hit" in text, "cache miss" in text) == (True, False)
    vkml("run", "job.json", "--check", code=0)
    assert "polish" in vkml("bench", "job.json", "--seconds", 0.02, code=0).out
    assert "chose rounds=" in vkml("tune", "job.json", "--seconds", 0.02, code=0).out
    vkml("compile", KERNEL, "-f", "Line.at", "--header", "line.h", code=0)
    assert "vkml_count" in (vkml.dir / "line.h").read_text()


def test_check_finds_a_function_that_reads_out_of_bounds(vkml):
    job = call("look", {}, i=[7], table={"values": [1, 2], "scale": 1}, extra=[0], offset=0)
    assert "values" in vkml.run_job(job, "--check", code=1).text


def test_a_module_may_be_imported_by_its_own_imports(vkml):
    vkml.write("first.slang", "import second;\nfloat f(float x) { return g(x) + 1; }")
    vkml.write("second.slang", "import first;\nfloat g(float x) { return 2 * x; }")
    vkml.run_job(call("f", {"result": [7]}, {"kernel": "first.slang"}, x=3), code=0)
