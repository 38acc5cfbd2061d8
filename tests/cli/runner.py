"""Jobs, and ways to look at a running program, for the tests of the runner."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import termios
import time
from pathlib import Path

KERNEL = str(Path(__file__).resolve().parent / "kernels/runner.slang")
PATIENCE_SECONDS = 120


def count_step(start=0):
    return {"kernel": KERNEL, "entry": "count", "threads": 4, "args": {"start": start}}


def job(*steps, **keys):
    """By default a job that passes. A key set to None is left out."""
    whole = {
        "buffers": {"y": {"dtype": "f32", "shape": 4}},
        "steps": list(steps) or [count_step()],
        "expect": {"y": [0, 1, 2, 3]},
        **keys,
    }
    return {key: value for key, value in whole.items() if value is not None}


PASSES = job()
FAILS = job(expect={"y": [0, 1, 2, 7]})
SKIPS = job(requires="device.subgroup_size > 4096")
CHECKS_NOTHING = job(expect=None)
ENDLESS_LOOP = {"name": "spin", "repeat": 2_000_000_000, "steps": [count_step()]}
NEVER_ENDS = job(count_step(), {"print": "y"}, ENDLESS_LOOP)  # it prints once it is under way
CRASHES = job(
    {"name": "wild", "kernel": KERNEL, "entry": "stray", "threads": 4, "args": {"y": None}}
)

DIRECTIVE = """\
    //TEST:COMPARE_COMPUTE:-vk -output-using-type
    //TEST_INPUT:ubuffer(data=[0 0], stride=4):out,name=result
    RWStructuredBuffer<int> result;

    [numthreads(2, 1, 1)]
    void computeMain(uint i: SV_DispatchThreadID)
    {
        result[i] = 40 + i;
    }
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def _state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except (OSError, ValueError):
        return "X", 0
    return state, int(parent)


def is_running(pid):
    """A process can be a zombie while some of its threads have yet to end."""
    try:
        return any(
            _state_and_parent(task)[0] not in "XZ" for task in os.listdir(f"/proc/{pid}/task")
        )
    except OSError:
        return False


def workers_of(process):
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [pid for pid in pids if _state_and_parent(pid)[1] == process.pid and is_running(pid)]


class Session:
    """A running program, whose standard output and error are read as one stream."""

    def __init__(self, process, fd):
        self.process = process
        self.fd = fd
        self.unread = b""

    def _read(self, seconds):
        """None if nothing came in time, and no bytes at the end."""
        if not select.select([self.fd], [], [], seconds)[0]:
            return None
        try:
            chunk = os.read(self.fd, 65536)
        except OSError:  # how a terminal ends
            return b""
        self.unread += chunk
        return chunk

    def until(self, text):
        """All that comes up to and including `text`."""
        while text.encode() not in self.unread:
            assert self._read(PATIENCE_SECONDS), f"no {text!r} in {self.unread!r}"
        before, found, self.unread = self.unread.partition(text.encode())
        return (before + found).decode()

    def is_silent_for(self, seconds):
        return not self.unread and self._read(seconds) is None

    def rest(self):
        while self._read(PATIENCE_SECONDS):
            pass
        self.process.wait(PATIENCE_SECONDS)
        return self.unread.decode()


@contextlib.contextmanager
def session(vkml, *args, terminal=False, env=None):
    """Starts the program in a process group of its own, as a shell would."""
    ours, theirs = pty.openpty() if terminal else os.pipe()
    if terminal:
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    env = {"TERM": "xterm", "NO_COLOR": None} | (env or {})
    process = vkml.start(*args, stdout=theirs, stderr=theirs, env=env, process_group=0)
    os.close(theirs)
    try:
        yield Session(process, ours)
    finally:
        process.terminate()
        os.close(ours)
        process.wait(PATIENCE_SECONDS)
