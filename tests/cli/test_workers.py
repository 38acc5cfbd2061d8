"""Time-outs, crashes, signals and lost output: none may hang, mislead or leave anything behind."""

import os
import random
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from runner import (
    CRASHES,
    ENDLESS_LOOP,
    NEVER_ENDS,
    PASSES,
    count_step,
    is_running,
    job,
    session,
    wait_until,
    workers_of,
)


def forbid_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def time_out(vkml, *args, code):
    """Runs with the shortest time-out that lets the healthy work of `args` get under way."""
    vkml.write("probe/job.json", PASSES)
    vkml("run", "probe/job.json", code=0)
    seconds = vkml("run", "probe/job.json", "--json", code=0).json()["seconds"]
    return vkml(*args, "--timeout", f"{1 + 5 * seconds:.1f}", code=code)


def test_a_time_out_names_the_step(vkml):
    vkml.write("job.json", NEVER_ENDS)
    result = time_out(vkml, "run", "job.json", code=3)
    assert re.search(r"timed out after [\d.]+ s while .*spin", result.err)


def test_a_time_out_in_a_loop_with_no_name_names_its_dispatches(vkml):
    vkml.write("job.json", job({"repeat": 2_000_000_000, "steps": [count_step()]}))
    assert "around 'count'" in time_out(vkml, "run", "job.json", code=3).err


def test_a_time_out_fails_one_test_alone(vkml):
    vkml.write("tests/a.json", NEVER_ENDS)
    vkml.write("tests/b.json", PASSES)
    hung, after = time_out(vkml, "test", "tests", "-j1", "--json", code=1).json()["tests"]
    assert "timed out" in hung["message"]
    assert hung["output"], "what it printed before it hung is kept"
    assert after["status"] == "pass"


def test_a_wild_pointer_fails_one_test_alone_and_names_the_step(vkml):
    vkml.write("a.json", CRASHES)
    vkml.write("b.json", PASSES)
    if "llvmpipe" not in vkml("run", "b.json", code=0).out:
        pytest.skip("only on the software device is a wild pointer a crash")
    options = {"preexec_fn": forbid_core_dumps, "env": {"VK_LOADER_DEBUG": "driver"}}
    result = vkml("run", "a.json", code=3, **options)
    assert re.search(r"crashed \(Segmentation fault\) while .*wild", result.err)
    assert "DRIVER" in result.err, "what the worker wrote before the crash is kept"
    report = vkml("test", ".", "-j1", "--json", code=1, **options).json()
    assert [test["status"] for test in report["tests"]] == ["fail", "pass"]
    assert len(report["workers"]) == 2


def test_the_cases_after_a_killed_worker_still_run(vkml):
    steps = (count_step(), {"print": "y"}, ENDLESS_LOOP | {"if": "hang"})
    vkml.write("job.json", job(*steps, matrix={"hang": [1, 0]}))
    with session(vkml, "run", "job.json") as run:
        run.until("\n")
        (worker,) = workers_of(run.process)
        os.kill(worker, signal.SIGKILL)
        text = run.rest()
    assert run.process.returncode == 3
    assert "lack of memory" in text
    assert text.endswith("1 passed, 1 failed, 0 skipped\n")


@pytest.mark.parametrize(
    ("number", "word"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")]
)
def test_a_signal_ends_everything_and_says_so(vkml, number, word):
    vkml.write("job.json", NEVER_ENDS | {"save": {"y": "y.npy"}})
    with session(vkml, "run", "job.json") as run:
        run.until("\n")
        (worker,) = workers_of(run.process)
        os.killpg(run.process.pid, number)
        assert re.fullmatch(rf"vkml: {word} while .*\n", run.rest())
    assert run.process.returncode == -number
    assert not is_running(worker)
    assert os.listdir(vkml.dir) == ["job.json"]


def test_workers_die_with_their_parent(vkml):
    vkml.write("job.json", NEVER_ENDS | {"matrix": {"n": [1, 2]}})
    with session(vkml, "test", ".", "-j2") as run:
        wait_until(lambda: len(workers_of(run.process)) == 2)
        workers = workers_of(run.process)
        run.process.kill()
        wait_until(lambda: not any(map(is_running, workers)))


def test_a_closed_pipe_ends_the_program_quietly(vkml):
    vkml.write("job.json", job(ENDLESS_LOOP | {"steps": [count_step(), {"print": "y"}]}))
    with vkml.start("run", "job.json") as process:
        process.stdout.readline()
        (worker,) = workers_of(process)
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == -signal.SIGPIPE
    assert not is_running(worker)


@pytest.mark.parametrize("args", [["run", "job.json"], ["test", ".", "--json"], ["--help"]])
def test_a_full_disk_under_standard_output_is_an_error(vkml, args):
    vkml.write("job.json", PASSES)
    with open("/dev/full", "w") as full, vkml.start(*args, stdout=full) as process:
        assert "cannot write standard output: No space left" in process.stderr.read()
    assert process.returncode == 3


def test_closed_standard_streams_do_not_reach_the_workers(vkml):
    vkml.write("job.json", PASSES)
    vkml("run", "job.json", "-q", code=0, preexec_fn=lambda: os.closerange(0, 3))


def test_a_worker_whose_memory_is_steady_is_kept(vkml):
    vkml.write("job.json", PASSES | {"matrix": {"n": list(range(40))}})
    vkml("test", ".", "--filter", "n=0", code=0)
    (worker,) = vkml("test", ".", "-j1", "--json", code=0).json()["workers"]
    assert worker["tests"] == 40


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_during_update_leaves_each_golden_old_or_new(vkml, number):
    """The cases rewrite goldens back to back, so any moment after the first is a dangerous one."""
    size, cases = 1 << 18, range(8)
    vkml.write(
        "job.json",
        {
            "params": {"value": 0},
            "matrix": {"n": list(cases)},
            "buffers": {"y": {"dtype": "f32", "shape": size}},
            "steps": [{"fill": {"y": "value"}}],
            "expect": {"y": {"file": "goldens/${n}.npy"}},
        },
    )
    paths = [vkml.dir / f"goldens/{n}.npy" for n in cases]
    report = vkml("run", "job.json", "--update", "--json", code=0).json()
    seconds = sum(case["seconds"] for case in report["tests"][1:])

    moments = random.Random(7)
    held, cut_short = [0] * len(paths), 0
    for value in range(1, 13):
        with vkml.start(
            "run", "job.json", "--update", f"-pvalue={value}", stderr=subprocess.DEVNULL
        ) as process:
            process.stdout.readline()
            workers = workers_of(process)
            time.sleep(moments.uniform(0, seconds) * (value % 4 != 0))
            process.send_signal(number)
            for worker in workers if number == signal.SIGKILL and value % 2 else []:
                if is_running(worker):
                    os.kill(worker, number)
        wait_until(lambda pids=workers: not any(map(is_running, pids)))
        for n, path in enumerate(paths):
            golden = np.load(path)
            assert golden.shape == (size,) and golden[0] in (held[n], value)
            assert (golden == golden[0]).all()
            held[n] = golden[0]
        cut_short += held[-1] != value
    assert cut_short, "no signal came in time"
    if number == signal.SIGINT:
        assert sorted((vkml.dir / "goldens").iterdir()) == paths
