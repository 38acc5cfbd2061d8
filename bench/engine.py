"""What the engine adds to the work of a device: for a submission, a call, and a whole model.

--encoder and --decoder each name a job of a model, which -p sets up. The encoder takes the params
`seq` and `batch`, and the decoder `steps`, the number of tokens.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from throughput import PROGRAM, measure

KERNEL = """
RWStructuredBuffer<uint> total;
[shader("compute")] [numthreads(1, 1, 1)]
void count() { total[0] += 1; }
"""

COUNT = {"takes": ["total"], "kernel": "count.slang", "groups": 1}


def matmuls(steps: list[dict[str, Any]]) -> dict[str, Any]:
    buffers = {name: {"dtype": "f16", "shape": [8, 16, 16], "fill": 1} for name in "abc"}
    return {"buffers": buffers, "steps": steps}


def matmul(index: str | int) -> dict[str, Any]:
    return {"job": "vkml/matmul.json", "args": {name: f"{name}[{index} % 8]" for name in "abc"}}


def vkml(*args: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        [PROGRAM, *args], cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout if "--json" in args else done.stderr


def submissions(folder: Path) -> None:
    (folder / "count.slang").write_text(KERNEL)
    (folder / "count.json").write_text(json.dumps(COUNT))
    loop = {"repeat": "passes", "as": "i", "steps": [matmul("i")]}
    (folder / "matmuls.json").write_text(json.dumps(matmuls([loop]) | {"params": {"passes": 1}}))
    vkml("compile", "count.slang", "-o", "count.spv", cwd=folder)

    # The peer finds the bundled driver only if it is told where that is.
    bundled = PROGRAM.parent / "vulkan/share"
    folders = f"{bundled}:{os.environ.get('XDG_DATA_DIRS', '/usr/share')}"
    printed = subprocess.check_output(
        PROGRAM.parent / "bench-submit", cwd=folder, env=os.environ | {"XDG_DATA_DIRS": folders}
    )
    ours, theirs, call = map(float, printed.split())
    print(f"Submitting one dispatch and waiting: {ours:.1f} us")
    print(f"  a minimal Vulkan program: {theirs:.1f} us; ratio {ours / theirs:.2f}")
    print(f"The host's time for a matmul call that reads a counter: {call:.2f} us")


def call_sites(folder: Path) -> None:
    print("Calls of the library's matmul, written out, beyond the cost of one:")
    counts = (1, 1_000, 10_000)
    one, few, many = (measure(folder, matmuls([matmul(i) for i in range(n)])) for n in counts)
    seconds = [cost.seconds - one.seconds for cost in (few, many)]
    mib = [cost.peak_mib - one.peak_mib for cost in (few, many)]
    for i, count in enumerate(counts[1:]):
        print(f"  {count:>6,} calls {seconds[i]:7.3f} s {mib[i]:6.1f} MiB")
    print(f"  ratios {seconds[1] / seconds[0]:.1f} and {mib[1] / mib[0]:.1f}; one call: {one}")


def encoder(job: Path, params: list[str]) -> None:
    print(f"{job}: the total, beside the sum of the dispatches")
    for batch in (1, 32):
        shape = ["-pseq=128", f"-pbatch={batch}"]
        report = vkml("bench", job, "--json", "--seconds", "0.05", *params, *shape)
        (case,) = json.loads(report)["cases"]
        total = case["total"]["seconds"]
        parts = sum(step["seconds"] * step.get("passes", 1) for step in case["steps"])
        print(f"  {batch:2}x128 {total * 1e6:8.0f} us {parts * 1e6:8.0f} us {total / parts:5.2f}")


def decoder(job: Path, params: list[str]) -> None:
    def seconds(tokens: int) -> float:
        times = []
        for _ in range(4):
            start = time.perf_counter()
            vkml("run", job, f"-psteps={tokens}", *params)
            times.append(time.perf_counter() - start)
        return sorted(times[1:])[1]

    def compilations(tokens: int) -> int:
        with tempfile.TemporaryDirectory() as cache:
            log = vkml(
                "run", job, "-v", f"-psteps={tokens}", *params, env={"VKML_CACHE_DIR": cache}
            )
        return log.count("cache miss")

    short, long = seconds(40), seconds(240)
    print(
        f"{job}: 40 tokens in {short:.2f} s, and {(long - short) * 5:.2f} ms for each further one"
    )
    print(
        f"  from a cold cache, {compilations(8)} compilations for 8 and {compilations(40)} for 40"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", type=Path, metavar="JOB")
    parser.add_argument("--decoder", type=Path, metavar="JOB")
    parser.add_argument("-p", dest="params", action="append", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()
    params = [f"-p{param}" for param in args.params]
    if args.encoder:
        encoder(args.encoder, params)
    if args.decoder:
        decoder(args.decoder, params)
    if not args.encoder and not args.decoder:
        with tempfile.TemporaryDirectory() as name:
            submissions(Path(name))
            call_sites(Path(name))


if __name__ == "__main__":
    main()
