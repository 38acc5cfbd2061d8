"""The lint of the layout finds each kind of fault that it is for."""

import subprocess
import sys
from pathlib import Path

import pytest

LINT = Path(__file__).resolve().parents[1] / "scripts/lint_includes.py"


@pytest.mark.parametrize(
    "includes, complaint",
    [
        ({"cli/a.c": '"base/b.h"', "base/b.h": "<stdio.h>", "base/os/c.c": "<unistd.h>"}, ""),
        ({"base/a.c": '"cli/b.h"'}, "cli/ is not above base/"),
        ({"runtime/vulkan/a.c": '"runtime/simulator/b.h"'}, "is not above"),
        ({"runtime/new/a.c": '"base/b.h"'}, "in no row"),
        ({"compiler/a.c": "<unistd.h>"}, "not for this folder"),
        ({"cli/a.h": '"cli/b.h"', "cli/b.h": '"cli/a.h"'}, "a circle"),
        ({"cli/a.c": '"cli/b.h"', "cli/b.c": '"cli/a.h"'}, "a circle"),
        ({"cli/x/a.c": '"cli/y/b.h"', "cli/y/c.c": '"cli/x/d.h"'}, "a circle"),
    ],
)
def test_lint(tmp_path, includes, complaint):
    for name, header in includes.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {header}\n")
    done = subprocess.run(
        [sys.executable, LINT, *includes], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == bool(complaint) and complaint in done.stderr
