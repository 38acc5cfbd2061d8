"""The host's cost of running a bound program, beside a minimal Vulkan program: see submit.c."""

import os
import subprocess
from pathlib import Path

HOME = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve().parent


def main() -> None:
    device, *rows = subprocess.check_output([HOME / "bench-submit"], text=True).splitlines()
    print(f"{device}\n\n| Dispatches | vkml, µs | Minimal, µs | Ratio |\n|---|---:|---:|---:|")
    for row in rows:
        work, ours, theirs = row.split("\t")
        print(f"| {work} | {ours} | {theirs} | {float(ours) / float(theirs):.2f} |")


if __name__ == "__main__":
    main()
