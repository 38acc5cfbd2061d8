"""The build backend (PEP 517) of the Python package. make does the building; this packs the result.

As a script: backend.py PACKAGE FOLDER packs the staged folder PACKAGE as a wheel in FOLDER.
"""

import base64
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

PROJECT = tomllib.loads(Path("pyproject.toml").read_text())["project"]
VERSION = re.findall(r'VKML_VERSION "(.*)"', Path("base/version.h").read_text())[0]
STEM = f"{PROJECT['name']}-{VERSION}"


def metadata() -> str:
    fields = [
        ("Metadata-Version", "2.1"),
        ("Name", PROJECT["name"]),
        ("Version", VERSION),
        ("Summary", PROJECT["description"]),
        ("License", PROJECT["license"]),
        ("Requires-Python", PROJECT["requires-python"]),
        *(("Requires-Dist", each) for each in PROJECT["dependencies"]),
        ("Description-Content-Type", "text/markdown"),
    ]
    lines = "".join(f"{key}: {value}\n" for key, value in fields)
    return f"{lines}\n{Path(PROJECT['readme']).read_text(encoding='utf-8')}"


def entry_points() -> str:
    groups = {"console_scripts": PROJECT["scripts"], **PROJECT["entry-points"]}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in groups.items()
    )


def tag_of(files: dict[str, bytes]) -> str:
    """The package is ctypes alone, so it suits any Python with a glibc as new as its parts need."""
    binaries = [data for data in files.values() if data.startswith(b"\x7fELF")]
    minor = max(int(each) for data in binaries for each in re.findall(rb"\0GLIBC_2\.(\d+)", data))
    return f"py3-none-manylinux_2_{minor}_{platform.machine()}"


def record_of(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f'"{name}",sha256={digest},{len(data)}\n'


def pack(package: Path, folder: Path) -> Path:
    paths = {str(path.relative_to(package.parent)): path for path in sorted(package.rglob("*"))}
    files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    tag, about = tag_of(files), f"{STEM}.dist-info"
    texts = {
        "METADATA": metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: vkml\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": entry_points(),
    }
    files |= {f"{about}/{name}": text.encode() for name, text in texts.items()}
    record = "".join(record_of(name, data) for name, data in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()

    draft = package.with_suffix(".whl")
    with zipfile.ZipFile(draft, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # with no date, so that one build gives one wheel
            entry.external_attr = (paths[name].stat().st_mode if name in paths else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    for old in folder.glob(f"{PROJECT['name']}-*.whl"):
        old.unlink()
    return draft.rename(folder / f"{STEM}-{tag}.whl")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip isolates a build with these, which would hide pip itself from the fetching of Slang.
    env = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    subprocess.run(["make", "wheel", "BUILD=build"], env=env, check=True)
    (wheel,) = Path("build").glob(f"{STEM}-*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    tracked = subprocess.run(["git", "ls-files", "-z"], capture_output=True, text=True, check=True)
    with tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as archive:
        for name in tracked.stdout.split("\0")[:-1]:
            archive.add(name, f"{STEM}/{name}")
        text, entry = metadata().encode(), tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
    return f"{STEM}.tar.gz"


if __name__ == "__main__":
    print(f"vkml: made {pack(Path(sys.argv[1]), Path(sys.argv[2]))}", file=sys.stderr)
