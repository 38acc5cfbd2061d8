"""Prepares the cases in parallel, since compiling is slow, and then times them one at a time."""

import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack
from itertools import cycle, pairwise
from pathlib import Path

import torch

from .case import Case, Json, Work
from .report import Result
from .timing import copy_seconds, idle_seconds, loop_seconds, torch_seconds

PROGRAM = os.environ.get("VKML_BIN", Path(__file__).parents[2] / "build/vkml")

# In a worker: what it has prepared, by folder.
prepared: dict[Path, Work] = {}


def vkml(*args: str | Path) -> str:
    done = subprocess.run([PROGRAM, *args], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"vkml {args[0]} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def prepare(case: Case, folder: Path) -> None:
    """Writes the case's job, and runs both sides once so that they are compiled."""
    torch.manual_seed(0)
    torch._dynamo.config.recompile_limit = 1000  # past it, a new shape would run uncompiled
    folder.mkdir()
    work = prepared[folder] = case.prepare(folder)
    (folder / "job.json").write_text(json.dumps(work.job))
    for peer in work.peers.values():
        peer()
    torch.cuda.empty_cache()
    vkml("run", folder / "job.json")


def time_vkml(job: Path, budget: float) -> Json:
    report = json.loads(vkml("bench", job, "--json", f"--seconds={budget}"))
    return dict(report["cases"][0]["total"])


def lap_seconds(job: Path) -> float:
    """The median time from one print of a loop to the next, as a user of `vkml run` sees them."""
    with subprocess.Popen([PROGRAM, "run", job], stdout=subprocess.PIPE, text=True) as run:
        times = [time.monotonic() for line in run.stdout or [] if re.match(r"pass \d+:", line)]
    if run.returncode != 0:
        raise RuntimeError(f"vkml run exited {run.returncode}")
    return statistics.median(later - earlier for earlier, later in pairwise(times))


def time_loops(case: Case, folder: Path, budget: float) -> Result:
    work = prepared.pop(folder)
    ours = lap_seconds(folder / "job.json")
    seconds = {mode: loop_seconds(peer, 2 * budget) for mode, peer in work.peers.items()}
    return Result(case, ours / work.lap, seconds, clock_excess=0)


def clock_excess(folder: Path, budget: float) -> float:
    """By how much CUDA's events overstate a kernel's time more than Vulkan's timestamps do."""
    source = "[numthreads(1, 1, 1)] void main(uniform float* x) { *x = 0; }"
    job = {"kernel": "idle.slang", "groups": 1, "args": {"x": {"shape": 1}}, "expect": {"x": [0]}}
    (folder / "idle.slang").write_text(source)
    (folder / "idle.json").write_text(json.dumps(job))
    ours: float = time_vkml(folder / "idle.json", budget)["seconds"]
    return max(idle_seconds(budget) - ours, 0)


def time_both(case: Case, folder: Path, budget: float, excess: float) -> Result:
    if prepared[folder].lap:
        return time_loops(case, folder, budget)
    # vkml goes first: its warm-up wakes the card, which is slow after idling.
    ours = time_vkml(folder / "job.json", budget)
    peers = prepared.pop(folder).peers
    seconds = {mode: torch_seconds(peer, budget) - excess for mode, peer in peers.items()}
    result = Result(case, ours["seconds"], seconds, excess)
    if case.min_of_copy:
        result.copies["vulkan"] = case.bytes / ours["copy_gb_per_s"] / 1e9
        result.copies["cuda"] = copy_seconds(case.bytes, budget) - excess
    torch.cuda.empty_cache()
    return result


def measure(cases: list[Case], scratch: Path, workers: int, budget: float) -> Iterator[Result]:
    """A case that fails on either side is reported, and left out."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    folders = [scratch / str(i) for i in range(len(cases))]
    with ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        pools = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in range(workers)]
        tasks = list(zip(cases, folders, cycle(pools)))
        preparations = [pool.submit(prepare, case, folder) for case, folder, pool in tasks]
        wait(preparations)
        excess = pools[0].submit(clock_excess, scratch, budget).result()
        for (case, folder, pool), preparation in zip(tasks, preparations, strict=True):
            try:
                preparation.result()
                result = pool.submit(time_both, case, folder, budget, excess).result()
            except Exception as error:
                print(f"{case.name}: {error}", file=sys.stderr)
                continue
            times = f"{result.vkml * 1e6:.1f} µs, {result.of_torch:.3f} of PyTorch's speed"
            print(f"{case.name}: {times}", file=sys.stderr)
            yield result
