"""Many kernels at once: on one thread and on all, from a cold cache and from a warm one."""

import os
import subprocess
import tempfile
from pathlib import Path

PROGRAM = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve().with_name("bench-compile_many")


def main() -> None:
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        print(f"With at most {threads} thread{'s' * (threads > 1)}:", flush=True)
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"VKML_CACHE_DIR": cache}
            subprocess.run([PROGRAM, str(threads)], env=environment, check=True)


if __name__ == "__main__":
    main()
