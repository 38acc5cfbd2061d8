"""Removes each barrier of the kernel library in turn, and says whether `--check` finds the loss.

Names of files narrow it to the barriers in those.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VKML = Path(os.environ.get("VKML_BIN", "build/vkml")).resolve()
BARRIER = re.compile(r"\b\w+MemoryBarrier\w*\(\);")
FINDING = re.compile(r"has a race on '.*|depends on .*|has a barrier .*")


def read_paths() -> list[list[str]]:
    lines = (ROOT / "tests/library_paths.txt").read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def write_profile(folder: Path, name: str) -> None:
    listing = subprocess.check_output([VKML, "devices", "--json", "--device", f"sim:{name}"])
    device = json.loads(listing)["devices"][0] | {"multiprocessors": 1}
    (folder / f"{name}.json").write_text(json.dumps(device))


def likely_paths(source: Path, paths: list[list[str]]) -> list[list[str]]:
    """Those of the jobs that a folder is named for, and first the ones that name the file."""
    family = source.parent.name
    own = [path for path in paths if path[1].startswith(family)] if family else []
    others = [path for path in paths if "method" not in " ".join(path)]
    return sorted(own or others, key=lambda path: source.stem not in " ".join(path))


def find(folder: Path, paths: list[list[str]]) -> str | None:
    for name, job, *params in paths:
        flags = ["--check", "--device", f"sim:{name}.json", *(f"-p{param}" for param in params)]
        command = [str(VKML), "run", "-q", f"kernels/{job}.json", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if finding := FINDING.search(done.stdout):
            return finding[0]
        if done.returncode:
            sys.exit(f"{' '.join(command)} fails without a finding:\n{done.stdout}{done.stderr}")
    return None


def main() -> None:
    paths = read_paths()
    findings = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        library = Path(shutil.copytree(ROOT / "kernels", folder / "kernels"))
        for profile in {path[0] for path in paths}:
            write_profile(folder, profile)
        for file in sorted(library.rglob("*.slang")):
            source, text = file.relative_to(library), file.read_text()
            if sys.argv[1:] and str(source) not in sys.argv[1:]:
                continue
            for barrier in BARRIER.finditer(text):
                file.write_text(text[: barrier.start()] + "{}" + text[barrier.end() :])
                findings.append(find(folder, likely_paths(source, paths)))
                line = text.count("\n", 0, barrier.start()) + 1
                print(f"{f'{source}:{line}':32}{findings[-1] or 'not found'}", flush=True)
            file.write_text(text)
    print(f"{sum(map(bool, findings))} of {len(findings)} removals were found")


if __name__ == "__main__":
    main()
