"""Times the kernel library beside PyTorch on an NVIDIA GPU, and holds it against its targets.

Both sides get the same random data, a warm-up, a flushed L2 cache and the device's clock, and the
library's results are checked against PyTorch's. PyTorch's time is the better of eager and
torch.compile; the copy rate is the better of a copy by CUDA and one by Vulkan, of the same size.
"""

import argparse
import importlib
import importlib.util
import os
import re
import sys
import tempfile
from pathlib import Path

MODULES = ["rows", "matmul", "mlp", "attention", "models"]  # in suite/
SKIP = 77


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks cases by name")
    parser.add_argument("--out", type=Path, default=Path("build"), help="for library.json and .svg")
    parser.add_argument("--seconds", type=float, default=0.2, help="the time for one measurement")
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="compiling processes")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if not torch or not torch.cuda.is_available():
        print("library: skipped, as it needs PyTorch and a CUDA device")
        return SKIP
    from suite import measure, report

    cases = [case for name in MODULES for case in importlib.import_module(f"suite.{name}").CASES]
    cases = [case for case in cases if re.search(options.pattern, case.name)]
    if not cases:
        print(f"library: no case matches '{options.pattern}'", file=sys.stderr)
        return 2

    title = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for result in measure.measure(cases, Path(scratch), options.workers, options.seconds):
            results.append(result)
            report.save(results, title, options.out)  # a run that is cut short keeps what it has
    if results:
        print(f"{title}\n\n{report.table(results)}\n")
    if excess := max((result.clock_excess * 1e6 for result in results), default=0):
        print(f"PyTorch's times are {excess:.2f} µs below the readings of CUDA's events, which")
        print("show that much more than Vulkan's timestamps for a kernel that writes one number.")
    return 0 if len(results) == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
