"""The package in python/ runs on the C library beside VKML_BIN, or else on that in build/."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ["VKML_HOME"] = str(
    Path(os.environ.get("VKML_BIN", ROOT / "build/vkml")).resolve().parent
)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ.setdefault("VKML_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
