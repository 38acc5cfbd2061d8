"""Prepares the cases in parallel, since compiling is slow, and then times them one at a time."""

import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import torch

from .case import Case, Work
from .report import Result
from .timing import copy_seconds, torch_seconds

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


def time_torch(
    case: Case, folder: Path, budget: float
) -> tuple[dict[str, float], dict[str, float]]:
    """The seconds of each peer, and of a copy where the case is held against one."""
    peers = prepared.pop(folder).peers
    seconds = {mode: torch_seconds(peer, budget) for mode, peer in peers.items()}
    copies = {"torch": copy_seconds(case.bytes, budget)} if case.min_of_copy else {}
    torch.cuda.empty_cache()
    return seconds, copies


def measure(cases: list[Case], scratch: Path, workers: int, budget: float) -> list[Result]:
    """A case that fails on either side is reported, and left out of the results."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    folders = [scratch / str(i) for i in range(len(cases))]
    results = []
    with ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        pools = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in range(workers)]
        tasks = list(zip(cases, folders, cycle(pools)))
        preparations = [pool.submit(prepare, case, folder) for case, folder, pool in tasks]
        wait(preparations)
        for (case, folder, pool), preparation in zip(tasks, preparations, strict=True):
            try:
                preparation.result()
                # vkml goes first: its warm-up wakes the card, which is slow after idling.
                report = json.loads(
                    vkml("bench", folder / "job.json", "--json", f"--seconds={budget}")
                )
                seconds, copies = pool.submit(time_torch, case, folder, budget).result()
            except Exception as error:
                print(f"{case.name}: {error}", file=sys.stderr)
                continue
            total = report["cases"][0]["total"]
            if copies:
                copies["vkml"] = case.bytes / total["copy_gb_per_s"] / 1e9
            results.append(Result(case, total["seconds"], seconds, copies))
            print(f"{case.name}: {results[-1].of_torch:.2f} of PyTorch's speed", file=sys.stderr)
    return results
