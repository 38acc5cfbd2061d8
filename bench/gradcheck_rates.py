"""How often `vkml gradcheck` is mistaken, over the corpus in tests/gradients."""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[1] / "tests/gradients"
VKML = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve()
PROGRAM = VKML.with_name("bench-gradcheck_seeds")

# The params of tests/gradients/jobs/layer.json. Its faults go to another place with each seed.
CURVES = ("curve=0", "curve=1", "curve=2")
RIGHT_JOBS = [f"{curve} dtype={dtype}" for curve in CURVES for dtype in ("float", "half")]
WRONG_JOBS = [
    *(f"fault={fault}" for fault in range(1, 9)),
    "fault=1 curve=1",
    "fault=1 curve=2 size=0.05",
    "fault=1 dtype=half size=0.5",
    "fault=2 dtype=half size=0.5",
]


def check_functions(path: Path, seeds: int) -> Iterator[tuple[str, str, int]]:
    entries = re.findall(r"^ *// (right|wrong): (\S+) ?(\S*)$", path.read_text(), re.MULTILINE)
    words = [word for _, name, bounds in entries for word in (name, bounds or "-2:2")]
    printed = subprocess.check_output([PROGRAM, str(seeds), path, *words], text=True)
    for (kind, name, _), passes in zip(entries, map(int, printed.split()), strict=True):
        yield kind, name, passes


def job_passes(path: Path, params: str, seed: int) -> bool:
    settings = [*params.split(), f"seed={seed}", f"at={(1234 + 379 * seed) % 1999}"]
    flags = [word for setting in settings for word in ("-p", setting)]
    done = subprocess.run(
        [VKML, "gradcheck", path, "--seed", str(seed), *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode > 1:
        sys.exit(done.stderr)
    doubted = done.returncode == 0 and "looks wrong" in done.stderr
    if doubted:
        print(f"{path.name}: {params} passed with seed {seed}, but a warning names an element")
    return done.returncode == 0 and not doubted


def check_jobs(path: Path, seeds: int) -> Iterator[tuple[str, str, int]]:
    for kind, jobs in (("right", RIGHT_JOBS), ("wrong", WRONG_JOBS)):
        for params in jobs:
            yield kind, params, sum(job_passes(path, params, seed) for seed in range(seeds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    everything = [*sorted(CORPUS.glob("*.slang")), CORPUS / "jobs/layer.json"]
    parser.add_argument("files", nargs="*", type=Path, default=everything)
    options = parser.parse_args()
    subjects: Counter[tuple[str, str]] = Counter()
    mistakes: Counter[tuple[str, str]] = Counter()
    for path in options.files:
        form, check = (
            ("jobs", check_jobs) if path.suffix == ".json" else ("functions", check_functions)
        )
        for kind, name, passes in check(path, options.seeds):
            mistaken = passes if kind == "wrong" else options.seeds - passes
            subjects[form, kind] += 1
            mistakes[form, kind] += mistaken
            if mistaken:
                print(f"{path.name}: {name} is {kind}, and passed with {passes} seeds", flush=True)
    for (form, kind), count in sorted(subjects.items()):
        mistake = "false alarms" if kind == "right" else "misses"
        checks = count * options.seeds
        print(f"{count} {kind} {form}: {mistakes[form, kind]} {mistake} in {checks} checks")
    return 1 if mistakes.total() else 0


if __name__ == "__main__":
    sys.exit(main())
