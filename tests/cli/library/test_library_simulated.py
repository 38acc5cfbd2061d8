"""The library's paths for GPUs are right on the simulated ones, and draw no finding of --check."""

from pathlib import Path

import pytest

LINES = (Path(__file__).parents[2] / "library_paths.txt").read_text().splitlines()
PATHS = [line.split() for line in LINES if line and not line.startswith("#")]


@pytest.mark.parametrize("path", PATHS, ids=" ".join)
def test_path(vkml, path):
    name, job, *params = path
    (device,) = vkml("devices", "--json", "--device", f"sim:{name}", code=0).json()["devices"]
    vkml.write("gpu.json", device | {"multiprocessors": 1})
    flags = [f"-p{param}" for param in params]
    vkml("run", f"vkml/{job}.json", "--check", "--device", "sim:gpu.json", *flags, code=0)
