"""`vkml bench` and `vkml tune`. Times are compared only where the work differs a hundredfold."""

import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest

KERNEL = """
    #if BROKEN
    this does not compile
    #endif

    // Adds `step` to each element, after `rounds` of work that the compiler cannot remove.
    [numthreads(8, 1, 1)]
    void add(uint i: SV_DispatchThreadID, uniform float* y, uniform float step, uniform uint rounds,
             uniform uint64_t offset)
    {
        uint state = i + 1;
        for (uint outer = 0; outer < rounds; outer++)
            for (uint inner = 0; inner < rounds; inner++)
                state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        y[offset + i] += state == 0 ? 0 : step;
    }
"""

QUICK = ("--seconds", 0.02)


def step(rounds=1, add=1, offset=0, **keys):
    args = {"step": add, "rounds": rounds, "offset": offset}
    return {"kernel": "add.slang", "threads": 64, "args": args} | keys


def job(*steps, want=1, **keys):
    buffers = {"y": {"dtype": "f32", "shape": 64, "fill": 0}}
    return {"buffers": buffers, "steps": list(steps), "expect": {"y": {"fill": want}}} | keys


@pytest.fixture
def vkml(module_vkml):
    module_vkml.write("add.slang", KERNEL)
    (module_vkml.dir / "job.tuning.json").unlink(missing_ok=True)
    return module_vkml


@pytest.fixture
def long_loops(device):
    if "caveat" in device:
        pytest.skip(device["caveat"])


def bench(vkml, content, *args, code=0):
    vkml.write("job.json", content)
    return vkml("bench", "job.json", *QUICK, *args, code=code)


def tune(vkml, content, *args, code=0):
    vkml.write("job.json", content)
    return vkml("tune", "job.json", *QUICK, *args, code=code)


def statuses(case):
    return {" ".join(each["values"].values()): each["status"] for each in case["variants"]}


def test_each_dispatch_and_the_whole_are_timed(vkml):
    light = step(name="light", bytes=512, flops=64)
    heavy = step(rounds=250, name="heavy", bytes=1024)
    content = job({"repeat": 3, "steps": [light]}, heavy, want=4)
    (case,) = bench(vkml, content, "--json").json()["cases"]
    first, second = case["steps"]
    assert (case["status"], case["checked"]) == ("pass", True)
    assert [(each["name"], each["passes"]) for each in case["steps"]] == [
        ("light", 3),
        ("heavy", 1),
    ]
    assert first["seconds"] < second["seconds"]
    assert (case["total"]["bytes"], case["total"]["flops"]) == (3 * 512 + 1024, 3 * 64)
    assert "tflop_per_s" not in second
    assert first["tflop_per_s"] == pytest.approx(64 / first["seconds"] / 1e12, rel=1e-4)
    for each in (first, second, case["total"]):
        assert 0 < each["low_seconds"] <= each["seconds"] <= each["high_seconds"]
        assert each["samples"] >= 3
        assert each["gb_per_s"] == pytest.approx(each["bytes"] / each["seconds"] / 1e9, rel=1e-4)
        assert each["copy_share"] == pytest.approx(
            each["gb_per_s"] / each["copy_gb_per_s"], rel=1e-4
        )

    lines = bench(vkml, content).out.splitlines()
    assert lines[1].split()[:3] == ["step", "passes", "time"]
    assert [line.split()[0] for line in lines[2:]] == ["light", "heavy", "(total)", "device:"]


@pytest.mark.usefixtures("long_loops")
def test_a_step_that_the_first_pass_leaves_out_has_a_row(vkml):
    steps = [
        step(name="first", **{"if": "i == 0"}),
        step(name="late", rounds=250, flops=8, **{"if": "i >= 3"}),
        step(name="never", **{"if": "i > 9"}),
        step(name="each"),
    ]
    content = job({"repeat": 5, "as": "i", "steps": steps}, step(name="after"), want=9)
    (case,) = bench(vkml, content, "--json").json()["cases"]
    rows = {each["name"]: each for each in case["steps"]}
    passes = [(each["name"], each["passes"]) for each in case["steps"]]
    assert passes == [("first", 1), ("each", 5), ("late", 2), ("after", 1)]
    assert all(rows["late"]["seconds"] > rows[name]["seconds"] for name in ("each", "after"))
    assert case["total"]["flops"] == 2 * 8


def test_calls_that_a_counter_binds_anew_keep_a_row_each(vkml):
    callee = [{"if": "n % 2", "copy": {"from": "y[0]", "to": "y[1]"}}, step()]
    vkml.write("callee.json", {"takes": ["y"], "params": {"n": 1}, "steps": callee})
    call = {"job": "callee.json", "params": {"n": "${1 + i}"}, "args": {"y": "y"}}
    steps = [call | {"name": "a"}, call | {"name": "b", "if": "i > 0"}]
    content = job({"repeat": 6, "as": "i", "until": "done[i]", "steps": steps}, want=5)
    content["buffers"]["done"] = {"dtype": "i32", "data": [0, 0, 1, 0, 0, 0]}
    (case,) = bench(vkml, content, "--json").json()["cases"]
    assert [(each["name"][:2], each["passes"]) for each in case["steps"]] == [("a/", 3), ("b/", 2)]


def test_a_wrong_result_is_not_timed(vkml):
    result = bench(vkml, job(step(), want=2), "--json", code=1)
    (case,) = result.json()["cases"]
    assert case["status"] == "fail"
    assert "total" not in case
    assert case["message"] in result.err


def test_a_job_without_expectations_is_timed_with_a_warning(vkml):
    result = bench(vkml, job(step(), expect={}), "--json")
    assert result.json()["cases"][0]["checked"] is False
    assert "not checked" in result.err


def test_an_input_that_is_changed_through_a_pointer_is_restored(vkml):
    """The kernel writes to a wild address if it finds what an earlier run of it left."""
    vkml.write(
        "once.slang",
        """
        [numthreads(1, 1, 1)]
        void once(uniform uint* state, uniform uint* constant)
        {
            state[4095 + (uint64_t(state[4095] - constant[0]) << 44)] += 1;
        }
        """,
    )
    args = {"state": {"shape": 4096, "fill": 7}, "constant": [7, 0, 0, 0]}
    content = {"kernel": "once.slang", "groups": 1, "args": args, "expect": {"state[-1]": [8]}}
    (case,) = bench(vkml, content | {"requires": "device.software"}, "--json").json()["cases"]
    assert case["total"]["samples"] > 1


def test_bench_saves_nothing(vkml):
    bench(vkml, job(step(), save={"y": "saved.npy"}))
    assert not (vkml.dir / "saved.npy").exists()


def test_a_matrix_gives_rows_and_a_plot(vkml):
    names = ["a<b", 'c&"d', "skipped"]
    content = job(step(bytes=512, flops=64), matrix={"kind": names}, requires="kind != 'skipped'")
    result = bench(vkml, content, "--plot", "out/plot.svg")
    assert [line.split()[0] for line in result.out.splitlines()[2:4]] == ["kind=a<b", 'kind=c&"d']
    assert "skip  job.json [kind=skipped]" in result.err
    svg = ET.parse(vkml.dir / "out/plot.svg").getroot()
    assert len([each for each in svg if each.get("class") == "bar"]) == 4
    assert {"kind=a<b", 'kind=c&"d'} <= {each.text for each in svg}
    bench(vkml, content, "--case", "kind=skipped", code=77)


def baseline(vkml, factor, **changes):
    report = bench(vkml, job(step()), "--json").json()
    total = report["cases"][0]["total"]
    total |= {key: total[key] * factor for key in ("seconds", "low_seconds", "high_seconds")}
    vkml.write("old.json", report | changes)
    return "--baseline", "old.json"


def test_a_slowdown_fails_and_a_speedup_passes(vkml):
    result = bench(vkml, job(step()), *baseline(vkml, 1e-6), code=1)
    assert "slower than the baseline" in result.err
    assert "slower" in result.out
    bench(vkml, job(step()), "--baseline", "old.json", "--threshold", 1e15)

    (case,) = bench(vkml, job(step()), *baseline(vkml, 1e6), "--json").json()["cases"]
    assert case["baseline"]["verdict"] == "faster"
    assert case["baseline"]["change"] < -0.9


def test_baselines_and_tuning_files_are_not_taken_for_jobs(vkml):
    vkml.write("folder/job.json", job(step(kernel="../add.slang", add="add"), tune={"add": [1]}))
    vkml("tune", "folder/job.json", *QUICK, code=0)
    vkml.write("folder/old.json", vkml("bench", "folder/job.json", "--json", *QUICK, code=0).out)
    assert "1 passed, 0 failed, 0 skipped" in vkml("test", "folder", code=0).out


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"device": "Another GPU"}, "the baseline is from 'Another GPU'"),
        ({"version": 2}, "has version 2"),
        ({"cases": []}, "none of the cases"),
        ({"cases": None}, "not a baseline"),
        ({"cases": [{"case": "", "total": {"seconds": "1"}}]}, "must be a number"),
    ],
)
def test_an_unfit_baseline_is_refused(vkml, changes, cause):
    assert cause in bench(vkml, job(step()), *baseline(vkml, 1, **changes), code=2).err


def test_the_fastest_correct_variant_is_chosen_and_then_used(vkml):
    content = job(step(rounds="rounds", add="add"), tune={"add": [2, 1], "rounds": [1000, 1]})
    vkml.write("job.json", content)
    vkml("run", "job.json", code=1)

    (case,) = tune(vkml, content, "--json").json()["cases"]
    assert case["choice"] == {"add": "1", "rounds": "1"}
    assert list(statuses(case).items()) == [
        ("1 1", "timed"),
        ("1 1000", "timed"),
        ("2 1000", "dropped"),
        ("2 1", "dropped"),
    ]
    (stored,) = json.loads((vkml.dir / "job.tuning.json").read_text())["choices"]
    assert stored["choice"] == {"add": 1, "rounds": 1}
    vkml("run", "job.json", code=0)
    assert bench(vkml, content, "--json").json()["cases"][0]["tuning"] == case["choice"]


def test_a_winner_within_the_noise_does_not_replace_the_default(vkml):
    content = job(step(add="1 + pad * 1e-6"), tune={"pad": list(range(8))})
    (case,) = tune(vkml, content, "--json").json()["cases"]
    timed = {each["values"]["pad"]: each for each in case["variants"]}
    assert all("seconds" in each for each in timed.values())
    chosen = case["choice"]["pad"]
    assert chosen == "0" or timed[chosen]["high_seconds"] < timed["0"]["low_seconds"]
    assert case["within_noise"] == (chosen != case["variants"][0]["values"]["pad"])
    (stored,) = json.loads((vkml.dir / "job.tuning.json").read_text())["choices"]
    assert stored["choice"] == {"pad": int(chosen)}


def test_a_clear_winner_replaces_the_default(vkml):
    (case,) = tune(vkml, job(step(rounds="rounds"), tune={"rounds": [1000, 1]}), "--json").json()[
        "cases"
    ]
    assert (case["choice"], case["within_noise"]) == ({"rounds": "1"}, False)


def test_each_case_has_its_own_choice(vkml):
    content = job(step(add="add"), want="n", matrix={"n": [1, 2]}, tune={"add": [3, 2, 1]})
    out = tune(vkml, content).out
    assert [line for line in out.splitlines() if line.startswith("chose")] == [
        "chose add=1",
        "chose add=2",
    ]
    assert out.count("dropped add=3") == 2
    vkml("run", "job.json", code=0)


@pytest.mark.usefixtures("long_loops")
def test_hopeless_and_equal_variants_cost_little(vkml):
    content = job(step(rounds="rounds"), tune={"rounds": [1, 2000], "unused": ["a", "b"]})
    (case,) = tune(vkml, content, "--json").json()["cases"]
    assert statuses(case) == {"1 a": "timed", "2000 a": "slow", "1 b": "same", "2000 b": "same"}


def test_variants_that_differ_only_in_a_buffer_are_both_tried(vkml):
    for contents in ({"fill": "start"}, {"random": {"uniform": ["start", "start + 1e-6"]}}):
        buffers = {"y": {"dtype": "f32", "shape": 64} | contents}
        content = job(step(), buffers=buffers, tune={"start": [0, 1]})
        (case,) = tune(vkml, content, "--json").json()["cases"]
        assert statuses(case) == {"0": "timed", "1": "dropped"}


def test_each_variant_starts_from_fresh_buffers(vkml):
    vkml.write("start.npy", np.zeros(64, "f8"))
    buffers = {"y": {"dtype": "f32", "file": "start.npy"}}
    content = job(step(rounds="rounds"), buffers=buffers, tune={"rounds": [1, 2, 3]})
    (case,) = tune(vkml, content, "--json").json()["cases"]
    assert "dropped" not in statuses(case).values()


def reasons_on_a_software_device(vkml, faults, *args):
    if "llvmpipe" not in bench(vkml, job(step()), "--json").json()["device"]:
        pytest.skip("a real device may need a reset after a fault or a hang")
    faulty = step(
        rounds="fault == 'hang' ? 60000 : 1",
        offset="fault == 'crash' ? 0x1000000000000 : 0",
        threads="fault == 'size' ? 0x100000000000 : 64",
        compile={"defines": {"BROKEN": "${fault == 'syntax' ? 1 : 0}"}},
    )
    content = job(faulty, tune={"fault": [*faults, "none"]})
    vkml.run_job(content, "-p", "fault=none", code=0)  # compiles with no time limit
    (case,) = tune(vkml, content, "--json", *args).json()["cases"]
    assert case["choice"] == {"fault": "none"}
    return {each["values"]["fault"]: each.get("reason") for each in case["variants"]}


def test_variants_that_break_are_dropped_with_their_reasons(vkml):
    reasons = reasons_on_a_software_device(vkml, ["syntax", "size", "crash"])
    assert "add.slang" in reasons["syntax"]
    assert "groups" in reasons["size"]
    assert "crash" in reasons["crash"]


@pytest.mark.usefixtures("long_loops")
def test_a_variant_that_hangs_is_dropped(vkml):
    assert "time" in reasons_on_a_software_device(vkml, ["hang"], "--timeout", 5)["hang"]


@pytest.mark.parametrize(
    ("keys", "code", "cause"),
    [
        ({"tune": {"add": [2, 3]}}, 1, "no variant is left"),
        ({"tune": {"add": [1]}, "expect": {}}, 2, "no expectation"),
        ({"tune": {"typo": [1, 2]}}, 2, "'add'"),
        ({"tune": {"add": [1, 2]}, "requires": "0"}, 77, "requires"),
        ({"params": {"add": 1}}, 2, "nothing to tune"),
        ({"tune": {name: list(range(30)) for name in ("add", "b", "c")}}, 2, "10000 variants"),
    ],
)
def test_no_choice_is_stored_without_a_winner(vkml, keys, code, cause):
    assert cause in tune(vkml, job(step(add="add"), **keys), code=code).err
    assert not (vkml.dir / "job.tuning.json").exists()


def test_a_case_of_which_no_variant_fits_is_a_skip(vkml):
    content = job(step(threads=[1, "rows"]), tune={"rows": [10**6, 10**7]})
    assert "10000000 groups along y" in tune(vkml, content, code=77).out


def test_a_later_tuning_file_is_refused_and_kept(vkml):
    path = vkml.write("job.tuning.json", '{"version": 7}')
    assert "version 7" in tune(vkml, job(step(add="add"), tune={"add": [1]}), code=2).err
    assert path.read_text() == '{"version": 7}'
