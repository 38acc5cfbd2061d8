"""How often `vkml gradcheck` is mistaken, over the corpus in tests/gradients."""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

CORPUS = Path(__file__).resolve().parents[1] / "tests/gradients"
PROGRAM = (
    Path(os.environ.get("VKML_BIN", "build/vkml")).resolve().with_name("bench-gradcheck_seeds")
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(CORPUS.glob("*.slang")))
    options = parser.parse_args()
    functions: Counter[str] = Counter()
    mistakes: Counter[str] = Counter()
    for path in options.files:
        entries = re.findall(r"^// (right|wrong): (\S+) ?(\S*)$", path.read_text(), re.MULTILINE)
        words = [word for _, name, bounds in entries for word in (name, bounds or "-2:2")]
        printed = subprocess.check_output([PROGRAM, str(options.seeds), path, *words], text=True)
        for (kind, name, _), passes in zip(entries, map(int, printed.split()), strict=True):
            mistaken = passes if kind == "wrong" else options.seeds - passes
            functions[kind] += 1
            mistakes[kind] += mistaken
            if mistaken:
                print(f"{path.name}: {name} is {kind}, and passed with {passes} seeds", flush=True)
    for kind, mistake in (("right", "false alarms"), ("wrong", "misses")):
        runs = functions[kind] * options.seeds
        print(f"{functions[kind]} {kind} functions: {mistakes[kind]} {mistake} in {runs} checks")
    return 1 if mistakes.total() else 0


if __name__ == "__main__":
    sys.exit(main())
