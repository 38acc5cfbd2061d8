"""`vkml run`: its report, its exit codes, and where each kind of output goes."""

import re

import numpy as np
import pytest
from runner import (
    CHECKS_NOTHING,
    CRASHES,
    FAILS,
    NEVER_ENDS,
    PASSES,
    SKIPS,
    count_step,
    job,
    session,
)

MATRIX = job(count_step("n"), matrix={"n": [0, 1], "word": ["a b", "c"]})
PRINTS = job(count_step(), {"print": "y"})


def test_a_pass_names_the_device(vkml):
    result = vkml.run_job(PASSES, code=0)
    device = vkml("run", "job.json", "--json", code=0).json()["device"]
    assert re.fullmatch(
        rf"pass  job.json  \(1 check, [\d.]+ s\)\ndevice: {re.escape(device)}\n", result.out
    )
    assert result.err == ""
    assert vkml("run", "job.json", "-q", code=0).text == ""
    assert vkml("run", "job.json", "--no-fork", code=0).out.startswith("pass  job.json")


def test_a_mismatch_is_a_result_with_a_place(vkml):
    result = vkml.run_job(FAILS, "-q", code=1)
    assert re.match(r"FAIL  job.json\njob.json:\d+:\d+: .*y\[3\]", result.out, re.S)
    assert result.err == ""


def test_an_error_is_a_diagnostic_with_a_place(vkml):
    vkml.write("job.json", '{\n  "kernel": }')
    result = vkml("run", "job.json", code=2)
    assert (result.out, result.err[:15]) == ("", "job.json:2:13: ")
    (case,) = vkml("run", "job.json", "--json", code=2).json()["tests"]
    assert (case["status"], case["code"]) == ("fail", 2)
    assert (case["at"]["file"], case["at"]["line"], case["at"]["column"]) == ("job.json", 2, 13)


def test_a_skip_gives_its_reason_even_when_quiet(vkml):
    assert "subgroup_size > 4096" in vkml.run_job(SKIPS, "-q", code=77).out


def test_a_job_that_checks_nothing_says_so(vkml):
    assert "checks nothing" in vkml.run_job(CHECKS_NOTHING, code=0).out


def test_every_case_runs_and_one_can_be_picked(vkml):
    assert vkml.run_job(MATRIX, code=1).out.endswith("2 passed, 2 failed, 0 skipped\n")
    assert vkml("run", "job.json", "-p", "n=1", "-pn=0", code=0).out.count("pass  ") == 2
    names = [case["case"] for case in vkml("run", "job.json", "--json", code=1).json()["tests"]]
    (case,) = vkml("run", "job.json", "--json", "--case", names[2], code=1).json()["tests"]
    assert case["case"] == names[2]
    assert "did you mean" in vkml("run", "job.json", "--case", names[2] + "x", code=2).err


@pytest.mark.parametrize(
    ("ends", "code"),
    [
        (["skip", "skip"], 77),
        (["skip", "pass"], 0),
        (["pass", "mismatch", "skip"], 1),
        (["mismatch", "error", "pass"], 2),
    ],
)
def test_the_exit_code_over_several_cases(vkml, ends, code):
    step = count_step("end == 'mismatch' ? 1 : 0") | {"threads": "end == 'error' ? 0.5 : 4"}
    matrix = {"end": sorted(set(ends), key=ends.index), "again": [0, 1]}
    vkml.run_job(job(step, matrix=matrix, requires="end != 'skip'"), code=code)


def test_one_error_in_many_cases_is_shown_once(vkml):
    result = vkml.run_job(MATRIX | {"steps": [count_step("nowhere")]}, code=2)
    assert result.err.count("nowhere") == 1
    assert result.out.count("(the same error)") == 3


def test_cases_know_what_earlier_ones_saved(vkml):
    saving = job(count_step("n"), matrix={"n": [0, 5]}, expect=None)
    vkml.run_job(saving | {"save": {"y": "y${n}.npy"}}, code=0)
    assert np.load(vkml.dir / "y5.npy").tolist() == [5, 6, 7, 8]
    assert "y.npy" in vkml.run_job(saving | {"save": {"y": "y.npy"}}, code=2).err


def test_a_new_worker_learns_what_the_cases_before_a_crash_saved(vkml):
    crash = CRASHES["steps"][0] | {"if": "n == 1"}
    saving = job(count_step(), crash, matrix={"n": [0, 1, 2]}, save={"y": "y${n % 2}.npy"})
    cases = vkml.run_job(saving, "--json", code=2).json()["tests"]
    assert [case["code"] for case in cases] == [0, 3, 2]
    assert "an earlier case saves" in cases[2]["message"]


def test_prints_and_stray_output_leave_json_whole(vkml):
    result = vkml.run_job(PRINTS, "--json", code=0, env={"VK_LOADER_DEBUG": "driver"})
    (case,) = result.json()["tests"]
    assert vkml("run", "job.json", "-q", code=0).out == case["output"] != ""
    assert "DRIVER" in case["diagnostics"]
    assert "DRIVER" in result.err


def test_control_characters_are_shown_as_escapes(vkml):
    name = "\x1b[2J\x07\x9b\r.json"
    vkml.write(name, PASSES)
    assert vkml("run", name, code=0).out.startswith("pass  \\x1b[2J\\x07\\x9b\\x0d.json")
    assert vkml("run", name, "--json", code=0).json()["tests"][0]["file"] == name


@pytest.mark.parametrize(
    ("terminal", "env", "coloured"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": ""}, True),
        (True, {"NO_COLOR": "1"}, False),
        (True, {"TERM": "dumb"}, False),
        (False, {}, False),
    ],
)
def test_colour(vkml, terminal, env, coloured):
    vkml.write("job.json", PASSES)
    with session(vkml, "run", "job.json", terminal=terminal, env=env) as run:
        text = run.rest()
    assert "pass" in text
    assert bool(re.search(r"\x1b\[[\d;]*m", text)) == coloured


def test_progress_is_only_for_a_terminal_and_fits_it(vkml):
    vkml.write("job.json", NEVER_ENDS)
    with session(vkml, "run", "job.json", terminal=True) as run:
        run.until("%: ")
        run.until("\r\x1b[K")
        line = run.until("\r")
    assert re.match(r"\d+ s, \d+%: ", line)
    assert len(line) <= 60
    assert "\x1b" not in vkml("run", "job.json", "--timeout", 1, code=3).text
