"""--watch: what starts another round, and what does not."""

import os
import signal

import numpy as np
from runner import FAILS, NEVER_ENDS, PASSES, count_step, job, session, wait_until, workers_of

IDLE = "watching for changes; Ctrl-C ends\n"
SILENCE_SECONDS = 0.8  # longer than the watcher leaves between two looks


def save_by_rename(vkml, name, content):
    vkml.write(".draft", content).rename(vkml.dir / name)


def test_each_kind_of_file_is_watched_through_errors(vkml):
    kernel = """
        import offset;
        [numthreads(4, 1, 1)]
        void main(uint i: SV_DispatchThreadID, RWStructuredBuffer<float> y) { y[i] = i + OFFSET; }
    """
    vkml.write("k.slang", kernel)
    watched = job({"kernel": "k.slang", "threads": 4}, expect={"y": {"file": "data/y.npy"}})
    vkml.write("job.json", "{")
    with session(vkml, "run", "job.json", "--watch") as run:
        assert "job.json:1:" in run.until(IDLE)
        workers = workers_of(run.process)

        save_by_rename(vkml, "job.json", watched)
        assert "offset" in run.until(IDLE)
        save_by_rename(vkml, "offset.slang", "static const float OFFSET = 1;")
        assert "data/y.npy" in run.until(IDLE)
        vkml.write("new/y.npy", np.arange(4, dtype="f4")).parent.rename(vkml.dir / "data")
        assert "FAIL" in run.until(IDLE)
        save_by_rename(vkml, "offset.slang", "static const float OFFSET = 0;")
        assert "offset.slang changed\npass  job.json" in run.until(IDLE)
        vkml.write("k.slang", kernel.replace("i + ", "2 * i + "))
        run.until("FAIL")
        assert workers_of(run.process) == workers, "the compiler and device are kept"


def test_its_own_writes_and_other_files_start_nothing(vkml):
    vkml.write("state.npy", np.zeros(4, "f4"))
    buffers = {"y": {"file": "state.npy"}}
    keys = {"expect": {"y": {"file": "golden.npy"}}, "save": {"y": "./state.npy"}}
    vkml.write("job.json", job(count_step(5), buffers=buffers, **keys))
    with session(vkml, "run", "job.json", "--watch", "--update") as run:
        assert "pass" in run.until(IDLE)
        vkml.write("other.json", PASSES)
        assert run.is_silent_for(SILENCE_SECONDS)
        save_by_rename(vkml, "state.npy", np.ones(4, "f4"))
        assert "state.npy changed" in run.until(IDLE)
        assert run.is_silent_for(SILENCE_SECONDS)


def test_tests_that_come_and_go_are_noticed(vkml):
    vkml.write("a.json", PASSES)
    with session(vkml, "test", ".", "--watch", "--junit", "reports/all.xml") as run:
        assert "1 passed, 0 failed" in run.until(IDLE)
        vkml.write("notes.txt", "")
        assert run.is_silent_for(SILENCE_SECONDS)
        vkml.write("new/b.json", FAILS)
        run.until("1 passed, 1 failed")
        (vkml.dir / "a.json").unlink()
        run.until("0 passed, 1 failed")


def test_an_edit_ends_a_round_that_hangs_and_a_lost_worker_is_replaced(vkml):
    vkml.write("job.json", NEVER_ENDS)
    with session(vkml, "run", "job.json", "--watch") as run:
        run.until("\n")
        save_by_rename(vkml, "job.json", PASSES)
        run.until("pass  job.json")
        run.until(IDLE)
        (worker,) = workers_of(run.process)
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: not workers_of(run.process))
        save_by_rename(vkml, "job.json", FAILS)
        assert "y[3]" in run.until(IDLE)
        run.process.send_signal(signal.SIGINT)
        assert run.rest() == "vkml: interrupted\n"
