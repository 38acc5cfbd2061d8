"""Times the SmolLM2 example, with random weights, from the start of vkml to each token."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from suite import weights

PROGRAM = os.environ.get("VKML_BIN", Path(__file__).parents[1] / "build/vkml")
PROMPT_TOKENS = 37  # those of a short question, with the system's message
CACHES = ("VKML_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH")


def generate(folder: Path, tokens: int) -> tuple[float, float, int]:
    """The seconds to the first token and between the others, and the peak memory in bytes."""
    command = [PROGRAM, "run", weights.EXAMPLES / "smollm2/generate.json", f"-plimit={tokens}"]
    command += [f"-pweights={folder}/model.safetensors", f"-pprompt_file={folder}/prompt.npy"]
    env = os.environ | dict.fromkeys(CACHES, str(folder))
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as run:
        times = [time.monotonic() for line in run.stdout or [] if "token =" in line]
        _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        sys.exit("generate: vkml failed")
    between = statistics.median(later - earlier for earlier, later in pairwise(times))
    return times[0] - start, between, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=16, help="how many to generate")
    tokens = max(parser.parse_args().tokens, 2)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "model.safetensors"
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(weights.write, weights.smollm2(), file).result()
        np.save(folder / "prompt.npy", np.arange(100, 100 + PROMPT_TOKENS, dtype=np.int32))
        for caches, target in (("cold", 20), ("warm", 1.5)):
            first, between, peak = generate(folder, tokens)
            print(
                f"{caches} caches: first token after {first:.2f} s (target {target} s), then one"
                f" each {between * 1e6:.0f} µs; peak memory {peak / 1e6:.0f} MB, beside a file of"
                f" {file.stat().st_size / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
