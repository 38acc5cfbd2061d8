"""What makes a job a function: let, lists, takes, include, variants and example."""

import numpy as np
import pytest
from jobs import add, copy


def adding(amount, total, **keys):
    steps = [add(amount)]
    return {"buffers": {"total": [0]}, "steps": steps, "expect": {"total": [total]}, **keys}


def calling(*calls, total, **buffers):
    """Each call is the keys of a step that calls callee.json, to which it passes `total`."""
    steps = [
        {"job": "callee.json", **call, "args": {"total": "total", **call.get("args", {})}}
        for call in calls
    ]
    return {"buffers": {"total": [0], **buffers}, "steps": steps, "expect": {"total": [total]}}


def zeros(dtype, *shape):
    return {"dtype": dtype, "shape": list(shape), "fill": 0}


def test_lets_are_expressions_in_any_order(vkml):
    keys = {"params": {"n": 3}, "let": {"c": "b + 1", "b": "n * n", "T": "'half'"}}
    vkml.run_job(adding("T == 'half' ? c : 0", 10, **keys), code=0)
    vkml.run_job(adding("T == 'half' ? c : 0", 17, **keys), "-p", "n=4", code=0)


def test_a_let_is_private(vkml):
    vkml.write("callee.json", {"takes": ["total"], "let": {"n": 2}, "steps": [add("n")]})
    text = vkml.run_job(calling({"params": {"n": 9}}, total=2), code=2).text
    assert "no param 'n'" in text and "works that value out" in text
    assert "works that" in vkml.run_job(adding("n", 2, let={"n": 2}), "-p", "n=9", code=2).text
    top = {"job": "callee.json", "params": {"n": 9}, "args": {"total": [0]}}
    vkml.run_job(top | {"expect": {"total": [2]}}, code=0)


def test_an_explicit_param_leaves_a_callers_own_alone(vkml):
    callee = {"takes": ["total"], "params": {"n": 2}, "explicit": ["n"], "steps": [add("n")]}
    vkml.write("callee.json", callee)
    top = {"job": "callee.json", "params": {"n": 9}}
    vkml.run_job(top | {"args": {"total": [100]}, "expect": {"total": [109]}}, code=0)
    own = top | {"args": {"total": ["n"]}, "expect": {"total": [11]}}
    assert "'n' is not passed" in vkml.run_job(own, code=0).err


def test_each_call_keeps_its_own_values(vkml):
    """A buffer's contents and a loop's later passes are bound after the call has ended."""
    own = {"dtype": "i32", "data": ["n"]}
    steps = [
        add("n") | {"if": "way == 0"},
        {"if": "way == 1", "copy": {"from": "own", "to": "total"}},
        {"if": "way == 2", "repeat": "passes", "as": "j", "steps": [add("n") | {"if": "j"}]},
    ]
    params = {"way": 0, "n": 1, "passes": 1}
    callee = {"takes": ["total"], "params": params, "buffers": {"own": own}, "steps": steps}
    vkml.write("callee.json", callee)
    given = [{"n": 5}, {"way": 1, "n": 20000}, {"way": 2, "n": 300, "passes": "${i + 1}"}, {}]
    job = calling(*({"params": each} for each in given), total=20601)
    job["steps"] = [{"repeat": 3, "as": "i", "steps": job["steps"]}]
    vkml.run_job(job, code=0)


def test_a_kernel_takes_a_let_by_name(vkml):
    job = adding(0, 6, let={"amount": "2 * 3"})
    del job["steps"][0]["args"]["amount"]
    vkml.run_job(job, code=0)


@pytest.mark.parametrize(("args", "dims"), [((), [2, 3]), (("-p", "dims=[4, 1, 5]"), [4, 1, 5])])
def test_a_list_is_a_param_and_a_shape(vkml, args, dims):
    count = int(np.prod(dims))
    job = {
        "params": {"dims": [2, 3]},
        "buffers": {
            "x": {"dtype": "f32", "shape": ["dims", 2], "range": [1, 1]},
            "y": {"dtype": "f32", "shape": "shape(x)"},
        },
        "steps": [copy("x", "y", "product(dims) * 2")],
        "save": {"y": "y.npy"},
    }
    vkml.run_job(job, *args, code=0)
    expected = np.arange(1, 2 * count + 1, dtype=np.float32).reshape(*dims, 2)
    np.testing.assert_array_equal(np.load(vkml.dir / "y.npy"), expected, strict=True)


def copying(data, want, count="size(x)"):
    buffers = {"x": {"dtype": "i32", "data": data}, "y": {"dtype": "i32", "shape": "shape(x)"}}
    job = {"params": {"ids": [7, 8]}, "buffers": buffers, "steps": [copy("x", "y", count, "int")]}
    return job | {"expect": {"y": {"data": want}}, "save": {"y": "y.npy"}}


def test_a_list_is_data(vkml):
    vkml.run_job(copying("ids", [7, 8]), code=0)
    vkml.run_job(copying([7, 8], "${ids}"), code=0)
    vkml.run_job(copying([7, 8], "ids"), "-p", "ids=[7, 9]", code=1)
    vkml.run_job(copying("ids", "ids"), "-p", "ids=[[1, 2, 3], [4, 5, -6]]", code=0)
    want = np.array([[1, 2, 3], [4, 5, -6]], np.int32)
    np.testing.assert_array_equal(np.load(vkml.dir / "y.npy"), want, strict=True)


def test_a_list_that_reads_a_counter_is_other_data_on_each_pass(vkml):
    step = copy({"data": "[i, 10 * i, 5, 6]"}, "y[i]", 4, "int")
    job = {"buffers": {"y": {"dtype": "i32", "shape": [3, 4]}}}
    job["steps"] = [{"repeat": 3, "as": "i", "steps": [step]}]
    vkml.run_job(job | {"expect": {"y": [[i, 10 * i, 5, 6] for i in range(3)]}}, code=0)


def test_a_counter_is_seen_after_much_other_data(vkml):
    vkml.write(
        "last.slang",
        "struct Point { int2 at; }; [numthreads(1, 1, 1)]"
        "void last(StructuredBuffer<Point> x, uniform int* y) { *y = x[7999].at.x; }",
    )
    points = [{"at": "[1000000, 1000000]"}] * 7999 + [{"at": "at"}]
    callee = {"takes": ["y"], "params": {"at": [0, 0]}, "kernel": "last.slang", "groups": 1}
    vkml.write("callee.json", callee | {"args": {"x": points}})
    step = {"job": "callee.json", "params": {"at": ["${i}", 0]}, "args": {"y": "y[i]"}}
    job = {"buffers": {"y": {"dtype": "i32", "shape": 3}}}
    job["steps"] = [{"repeat": 3, "as": "i", "steps": [step]}]
    vkml.run_job(job | {"expect": {"y": [0, 1, 2]}}, code=0)


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (copying("[[1, 2], [3]]", [0]), "buffers.x.data[1]: the data is ragged"),
        (copying("[1, 0.5]", [0, 0]), "buffers.x.data[1]"),
        (copying("[1, 'two']", [0, 0]), "the text 'two'"),
        (copying([1, 2], "idz"), "did you mean 'ids'"),
        (copying("ids", "[1, 2, 3]"), "the reference has 3 values"),
        (copying("ids", "ids") | {"steps": [copy("ids", "y", 2, "int")]}, '{"data": "ids"}'),
    ],
)
def test_a_wrong_list_of_data_is_refused(vkml, job, words):
    assert words in vkml.run_job(job, code=2).text


TAKER = {
    "takes": {
        "total": {"dtype": "i32", "size": 1},
        "x": {"dtype": ["f16", "f32"], "as": "T", "shape": ["...rows", "columns"]},
        "w": {"dtype": "${T}", "shape": ["columns", "_"], "optional": True},
        "y": {"like": "x", "optional": True},
    },
    "asserts": [{"assert": "columns > 1", "message": "a row of ${columns} is too short"}],
    "steps": [add("rows * 1000 + columns * 100 + size(w) + (T == 'half' ? 100000 : 0)")],
}


def test_takes_binds_the_names_of_its_patterns(vkml):
    vkml.write("callee.json", TAKER)
    calls = [{"args": {"x": "a"}}, {"args": {"x": "b", "w": "w", "y": "b"}}]
    buffers = {"a": zeros("f32", 2, 3, 4), "b": zeros("f16", 5), "w": zeros("f16", 5, 2)}
    vkml.run_job(calling(*calls, total=6400 + 101510, **buffers), code=0)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({}, ["'x'"]),
        ({"x": zeros("i32", 2, 3)}, ["x must be f16 or f32, not i32"]),
        ({"x": zeros("f32", 2, 3), "w": zeros("f16", 3, 1)}, ["w must be f32, not f16"]),
        (
            {"x": zeros("f32", 2, 3), "w": zeros("f32", 4, 1)},
            ["w has the shape [4, 1]", "columns is 3"],
        ),
        ({"x": zeros("f32", 2, 3), "w": zeros("f32", 3)}, ["w has the shape [3]"]),
        ({"x": zeros("f32", 2, 3), "y": zeros("f32", 7)}, ["y must have 6 elements, like x"]),
        ({"x": zeros("f32", 2, 1)}, ["a row of 1 is too short"]),
    ],
)
def test_takes_refuses_at_the_call(vkml, args, words):
    vkml.write("callee.json", TAKER)
    text = vkml.run_job(calling({"args": args}, total=0), code=2).text
    assert "job.json:" in text and all(word in text for word in words), text


def test_a_kernel_that_fails_before_a_buffer_has_its_type_ends_the_job(vkml):
    """Until the call has typed y, "size(y)" is text, which the kernel cannot take."""
    vkml.write(
        "fill.slang",
        """[shader("compute")] [numthreads(1, 1, 1)]
        void fill<let N : int>(RWStructuredBuffer<float> y) { y[0] = N; }""",
    )
    takes = {"total": {}, "y": {"dtype": "f32"}}
    vkml.write("callee.json", {"takes": takes, "steps": [add(1)]})
    job = calling({"args": {"y": "y"}}, total=1, y=[0, 0, 0])
    job["steps"].insert(0, {"kernel": "fill.slang", "specialize": {"N": "size(y)"}, "groups": 1})
    text = vkml.run_job(job, code=2).text
    assert "steps[0].kernel" in text and "not 'size(y)'" in text


def test_a_buffer_written_in_a_skipped_step_reads_its_own_calls_params(vkml):
    seed = {"dtype": "i32", "shape": 1, "fill": "n"}
    skipped = {"if": False, "job": "callee.json", "args": {"seed": seed}}
    steps = [add(1), {"copy": {"from": "seed", "to": "total"}}, skipped]
    vkml.write("callee.json", {"takes": ["total"], "params": {"n": 0}, "steps": steps})
    calls = [{"params": {"n": n}} for n in (5, 6, 7)]
    vkml.run_job(calling(*calls, total=7), code=0)


def test_included_names_are_the_jobs_own(vkml):
    vkml.write("parts/a.json", {"include": "b.json", "let": {"a": "b * n"}})
    vkml.write("parts/b.json", {"params": {"b": 5}, "buffers": {"c": {"file": "c.npy"}}})
    vkml.write("parts/c.npy", np.zeros(7, np.float32))
    job = adding("a + size(c)", 25, params={"n": 3}, include=["parts/a.json", "parts/b.json"])
    vkml.run_job(job, "-p", "b=6", code=0)


@pytest.mark.parametrize(
    ("part", "words"),
    [({"let": {"n": 1}}, "'n'"), ({"steps": []}, "'steps'"), ("{", "part.json:1"), (None, "part")],
)
def test_a_wrong_include_is_refused(vkml, part, words):
    if part:
        vkml.write("part.json", part)
    assert words in vkml.run_job(adding("n", 3, params={"n": 3}, include="part.json"), code=2).text


MATRIX = {
    "params": {"@_scale": 1},
    "let": {"@_area": "@_scale * dim(@, 0) * dim(@, 1)"},
    "asserts": [{"assert": "@_scale > 0", "message": "the scale of @ is ${@_scale}"}],
}


def including(total, *includes):
    job = adding("100 * p_area + long_area", total, include=list(includes))
    job["buffers"] |= {"p": zeros("f32", 2, 3), "long": zeros("f32", 5, 7)}
    return job


def test_a_file_is_included_for_each_name(vkml):
    vkml.write("matrix.json", MATRIX)
    both, again = ({"file": "matrix.json", "for": names} for names in (["p", "long"], ["p"]))
    vkml.run_job(including(635, both, again), code=0)
    vkml.run_job(including(670, both), "-p", "long_scale=2", code=0)
    text = vkml.run_job(including(0, both), "-p", "long_scale=-2", code=2).text
    assert "matrix.json:" in text and "the scale of long is -2" in text


def test_a_file_passes_its_name_on(vkml):
    vkml.write("matrix.json", MATRIX)
    vkml.write("outer.json", {"include": {"file": "matrix.json", "for": ["@"]}})
    vkml.run_job(including(635, {"file": "outer.json", "for": ["p", "long"]}), code=0)


@pytest.mark.parametrize(
    ("keys", "part", "words"),
    [
        ({}, {}, "missing key 'for'"),
        ({"for": "p"}, {}, "include[0].for: expected an array"),
        ({"for": ["p'"]}, {}, "include[0].for[0]: expected a name"),
        ({"for": ["p", "q"]}, {"let": {"same": 1}}, "'same' has no @"),
        ({"for": ["p"]}, {"let": {"@_n": 1, "p_n": 2}}, "repeated key 'p_n'"),
        ({"for": ["p"]}, {"include": {"file": "part.json", "for": ["@@"]}}, "limit of 64 MiB"),
        ({"for": ["p"]}, {"include": {"file": "part.json", "for": ["@p"]}}, "more than 32 deep"),
    ],
)
def test_a_wrong_for_is_refused(vkml, keys, part, words):
    vkml.write("part.json", part)
    assert words in vkml.run_job(including(0, {"file": "part.json", **keys}), code=2).text


def test_a_file_of_templates_says_that_it_needs_a_name(vkml):
    vkml.write("matrix.json", MATRIX)
    assert "'for'" in vkml.run_job(including(0, "matrix.json"), code=2).text


def test_files_that_include_each_other_count_once(vkml):
    vkml.write("a.json", {"include": "b.json", "let": {"a": 1}})
    vkml.write("b.json", {"include": "a.json", "let": {"b": 2}})
    vkml.run_job(adding("a + b", 3, include="a.json"), code=0)


def varying(total):
    methods = {
        "small": {"when": "n < 4", "let": {"step": 1}, **add("step")},
        "large": "large.json",
        "absent": {"when": False, "requires": "n < 0", "steps": []},
    }
    job = {"params": {"n": 1}, "let": {"step": 50}, "variants": {"method": methods}}
    return job | {"buffers": {"total": [0]}, "expect": {"total": [total]}}


@pytest.mark.parametrize(
    ("params", "total"),
    [([], 1), (["n=4"], 100), (["method=large"], 100), (["n=9", "method=small"], 1)],
)
def test_a_variant_is_chosen_by_name_or_by_its_condition(vkml, params, total):
    vkml.write("large.json", {"when": True, "steps": [add("step"), add("step")]})
    vkml.run_job(varying(total), *(f"-p{param}" for param in params), code=0)


def test_a_variant_that_cannot_be_chosen(vkml):
    vkml.write("large.json", {"when": "n == 4", "steps": []})
    text = vkml.run_job(varying(0), "-p", "method=smal", code=2).text
    assert "'smal'" in text and "small" in text
    vkml.run_job(varying(0), "-p", "method=absent", code=77)
    assert "no 'when' holds" in vkml.run_job(varying(0), "-p", "n=5", code=77).text


def test_a_job_that_a_part_includes_counts_once(vkml):
    vkml.write("parts/a.json", {"include": "../job.json", "let": {"a": 4}})
    vkml.run_job(adding("a", 4, include="parts/a.json"), code=0)


TABLE = {"size": {"small": {"let": {"step": 3}}, "large": {"let": {"step": 30}}}}
SHARED = {"shared": {"only": add(100)}}
OTHERS = {"other": {"a": add(1000), "b": add(2000)}}


@pytest.mark.parametrize(
    ("own", "included"), [(TABLE, {}), ({}, TABLE), (SHARED, TABLE), ({}, OTHERS | SHARED | TABLE)]
)
def test_a_job_without_steps_runs_the_variants_that_do_its_work(vkml, own, included):
    vkml.write("part.json", {"variants": included})
    variants = own | {"method": {"once": add("step"), "twice": add("2 * step")}}
    job = {"include": "part.json", "variants": variants, "buffers": {"total": [0]}}
    vkml.run_job(job | {"expect": {"total": [3]}}, code=0)


@pytest.mark.parametrize(
    ("variants", "words"),
    [
        (TABLE, "variants with steps"),
        ({"small": add(1)}, '{"PARAM": {"VARIANT"'),
        ({"method": {"a": "bare.json"}}, "missing key 'when'"),
    ],
)
def test_wrong_variants_are_refused(vkml, variants, words):
    vkml.write("bare.json", {"version": 1, "steps": [add(1)]})
    assert words in vkml.run_job({"variants": variants}, code=2).text


@pytest.mark.parametrize("names", [{"params": {"n": 2}}, {"buffers": {"total": [1]}}])
def test_an_example_replaces_a_name_only_once(vkml, names):
    job = adding("n", 2, params={"n": 1}, example="example.json")
    vkml.write("example.json", names)
    vkml.run_job(job, code=0)
    vkml.write("example.json", names | {"include": "part.json"})
    vkml.write("part.json", names)
    assert "too, at part.json" in vkml.run_job(job, code=2).text


def test_a_call_at_the_top_level_may_have_a_name(vkml):
    callee = {"buffers": {"partial": [1]}, "steps": [add(5, "partial")]}
    vkml.write("callee.json", callee)
    vkml.run_job({"job": "callee.json", "name": "c", "expect": {"c.partial": [6]}}, code=0)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("c.partail", "did you mean 'partial'"),
        ("d.partial", "no earlier call is named 'd'"),
        ("c.total", "takes 'total' from its caller"),
    ],
)
def test_a_wrong_name_of_a_callees_buffer(vkml, name, words):
    callee = {"takes": ["total"], "buffers": {"partial": [1]}, "steps": [add(5, "partial")]}
    vkml.write("callee.json", callee)
    job = calling({"name": "c"}, total=0)
    job["steps"].append({"print": name})
    assert words in vkml.run_job(job, code=2).text


def test_a_job_that_can_only_be_called_is_no_test(vkml):
    vkml.write("callee.json", {"takes": ["total"], "steps": [add(1)]})
    vkml.write("job.json", calling({}, total=1))
    assert "1 passed, 0 failed" in vkml("test", ".", code=0).out
    assert "can only be called" in vkml("test", "callee.json", "job.json", code=0).err


@pytest.mark.parametrize("written", [False, True])
def test_weights_are_loaded_again_only_if_they_are_written(vkml, written):
    weights = {"dtype": "i32", "shape": 2**14, "range": [0, 1]}
    steps = [add(1, "w[7]") | {"if": written}, {"copy": {"from": "w[7]", "to": "total"}}]
    vkml.write("callee.json", {"takes": ["total"], "buffers": {"w": weights}, "steps": steps})
    job = calling({}, total=7 + written)
    job["steps"] = [{"repeat": 3, "steps": job["steps"]}]
    assert ("'w' is loaded again" in vkml.run_job(job, code=0).err) == written


def test_an_example_serves_only_the_job_that_runs_alone(vkml):
    example = {
        "matrix": {"columns": [2, 3]},
        "buffers": {"x": zeros("f32", 4, "columns"), "total": [0]},
        "expect": {"total": ["4000 + columns * 100"]},
    }
    vkml.write("examples/callee.json", example)
    vkml.write("callee.json", TAKER | {"example": "examples/callee.json"})
    vkml.write("job.json", calling({"args": {"x": zeros("f32", 9)}}, total=1900))
    assert "3 passed, 0 failed" in vkml("test", ".", code=0).out
    (vkml.dir / "examples/callee.json").unlink()
    vkml("run", "job.json", code=0)


@pytest.mark.parametrize("text", ["[1, 2]", "[1, 1:3]", "[-1, -1, 1:]", "[1:2, 0:2]", "[:, :, :]"])
def test_slices_of_several_axes_are_numpys(vkml, text):
    whole = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    vkml.write("x.npy", whole)
    job = {"buffers": {"x": {"file": "x.npy"}}, "steps": [], "save": {f"x{text}": "y.npy"}}
    vkml.run_job(job, code=0)
    np.testing.assert_array_equal(np.load(vkml.dir / "y.npy"), eval(f"whole{text}"), strict=True)


def test_a_named_calls_buffer_can_be_seen(vkml):
    steps = [add("n", "partial"), {"copy": {"from": "partial", "to": "total"}}]
    callee = {"takes": ["total"], "params": {"n": 0}, "steps": steps}
    vkml.write("callee.json", callee | {"buffers": {"partial": {"dtype": "i32", "data": [1]}}})
    job = calling({"name": "first", "params": {"n": 5}}, {"params": {"n": 7}}, total=8)
    job["steps"].append({"print": "first.partial"})
    result = vkml.run_job(job | {"save": {"first.partial": "partial.npy"}}, code=0)
    assert "first.partial" in result.out
    assert np.load(vkml.dir / "partial.npy").tolist() == [6]


def test_bench_names_a_callees_rows_by_the_call(vkml):
    vkml.write("callee.json", {"takes": ["total"], "steps": [add(1)]})
    vkml.write("job.json", calling({"name": "query"}, {"name": "key"}, total=2))
    out = vkml("bench", "job.json", "--seconds", 0.01, code=0).out
    assert "query/add" in out and "key/add" in out


def test_flat_groups_go_past_the_limit_of_one_axis(vkml):
    source = """
        [shader("compute")] [numthreads(1, 1, 1)]
        void mark(uint3 at: SV_GroupID, uniform uint n, uniform uint across, uniform uint* y)
        {
            if (at.z * across + at.x < n)
                y[at.z * across + at.x] = 1;
        }
    """
    vkml.write("mark.slang", source)
    job = {
        "let": {"across": "device.max_groups_x", "n": "across + 5"},
        "kernel": "mark.slang",
        "groups": {"flat": "n"},
        "args": {"y": {"shape": "n"}},
        "expect": {"y": {"fill": 1}},
    }
    vkml.run_job(job, "--device", "sim:minimal", code=0)


def test_parameters_that_share_a_binding_take_one_buffer(vkml):
    source = """
        [[vk::binding(0)]] RWStructuredBuffer<uint> a;
        [[vk::binding(0)]] RWStructuredBuffer<uint> b;
        [shader("compute")] [numthreads(1, 1, 1)]
        void both() { a[0] = 1; b[1] = 2; }
    """
    vkml.write("both.slang", source)
    job = {"kernel": "both.slang", "groups": 1, "buffers": {"x": [0, 0], "y": [0, 0]}}
    assert "share binding 0" in vkml.run_job(job | {"args": {"a": "x", "b": "y"}}, code=2).text
    del job["buffers"]["y"]
    vkml.run_job(job | {"args": {"a": "x", "b": "x"}, "expect": {"x": [1, 2]}}, code=0)


def test_a_stored_choice_serves_the_callers_that_match(vkml, device):
    vkml.write("examples/callee.json", {"buffers": {"x": zeros("f32", 8), "total": [0]}})
    callee = {"takes": ["total", "x"], "tune": {"n": [1, 20]}, "example": "examples/callee.json"}
    vkml.write("callee.json", callee | {"steps": [add("n + 0 * size(x)")]})
    call = {"x": "f32[8]"}
    entry = {"device": device["name"], "case": {}, "call": call, "choice": {"n": "20"}}
    vkml.write("callee.tuning.json", {"version": 1, "choices": [entry | {"seconds": 1}]})
    same, other = {"args": {"x": zeros("f32", 8)}}, {"args": {"x": zeros("f32", 9)}}
    vkml.run_job(calling(same, other, same | {"params": {"n": 300}}, total=321), code=0)
