"""Installs the package as its users do, in a new environment outside the checkout."""

import shutil
import sys
from pathlib import Path

import pytest
from test_package import ROOT, copy_checkout, run

# Lavapipe and its like lie where the system has them, so this stands for a machine without.
NO_DRIVER = {"VK_DRIVER_FILES": "/nonexistent"}

SCRIPT = """
import numpy as np, vkml
x, y = np.float32([1, 2, 3]), np.zeros(1, np.float32)
vkml.job("vkml/sum.json")(x=x, y=y)
print(y, vkml.function("f.slang", "twice")(x), vkml.default_device().name)
"""


def make_environment(folder, *packages):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", *packages)
    return folder / "bin"


def try_out(programs, folder):
    env = {"HOME": str(folder), **NO_DRIVER}
    (folder / "f.slang").write_text("float twice(float x) { return 2 * x; }")
    said = run(programs / "python", "-c", SCRIPT, cwd=folder, env=env)
    assert "[6.] [2. 4. 6.] sim:" in said and "runs on the simulator" in said
    shutil.copy(ROOT / "testdata/saxpy.slang", folder)
    shutil.copy(ROOT / "testdata/saxpy.json", folder / "test_saxpy.json")
    assert "runs on the simulator" in run(
        programs / "vkml", "run", "test_saxpy.json", cwd=folder, env=env
    )
    assert "1 passed" in run(programs / "pytest", cwd=folder, env=env)
    run(programs / "vkml", "run", "test_saxpy.json", "--device", "0", code=3, cwd=folder, env=env)


@pytest.fixture
def checkout(tmp_path):
    copy_checkout(tmp_path / "my checkout")
    return tmp_path / "my checkout"


def test_wheel(checkout, tmp_path):
    run("make", "BUILD=build", "wheel", cwd=checkout)
    [wheel] = [Path(shutil.move(path, tmp_path)) for path in checkout.glob("build/*.whl")]
    shutil.rmtree(checkout)
    assert wheel.stat().st_size < 50e6
    programs = make_environment(tmp_path / "env", wheel, "pytest", "auditwheel")
    verdict = " ".join(run(programs / "auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "{wheel.stem.split("-")[-1]}"' in verdict
    try_out(programs, tmp_path)
    (package,) = (tmp_path / "env").glob("lib/*/site-packages/vkml")
    assert (package / "py.typed").exists() and (package / "licenses/slang/LICENSE").exists()


def test_install_from_git(checkout, tmp_path):
    """pip clones the repository, so this fetches and builds everything anew."""
    shutil.copy(ROOT / ".gitignore", checkout)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--message=all"]):
        run("git", *command, cwd=checkout)
    repository = checkout.rename(tmp_path / "repository")
    programs = make_environment(tmp_path / "env", f"git+{repository.as_uri()}", "pytest")
    shutil.rmtree(repository)
    try_out(programs, tmp_path)
