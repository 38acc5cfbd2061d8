"""Usage: lint_includes.py FILE...

Holds the sources to the layout in docs/architecture.md. A folder includes only the rows above its
own; no files and no folders include one another in a circle; and only the folders that are about
the operating system include its headers. Reports the problems in which any FILE has a part.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePath

# The folders of one row do not use each other. A subfolder that is not named is part of its parent.
ROWS = [
    ["include"],
    ["base"],
    ["base/tensor"],
    ["compiler/spirv"],
    ["compiler"],
    ["runtime/device", "runtime/bundle"],
    ["runtime/vulkan", "runtime/simulator"],
    ["runtime/plan"],
    ["runtime/job", "runtime/directives"],
    ["runtime/tools"],
    ["cli"],
]
RANKS = {PurePath(folder): rank for rank, row in enumerate(ROWS) for folder in row}

ISO_C = "|".join(
    [
        "assert",
        "complex",
        "ctype",
        "errno",
        "fenv",
        "float",
        "inttypes",
        "limits",
        "math",
        "setjmp",
        "signal",
        "std[a-z]+",
        "string",
        "tgmath",
        "time",
    ]
)

# Each kind of <header>, and the folders that may include it; "." is all of them.
SYSTEM_HEADERS = {
    rf"({ISO_C})\.h": ["."],
    r"cjson/cJSON\.h|xxhash\.h|spirv/.*|sanitizer/.*": ["."],
    r"png\.h|zlib\.h": ["base/tensor"],
    r"spirv-tools/.*": ["compiler/spirv"],
    r"vulkan/.*": ["include", "runtime/vulkan"],
    r".*": ["base/os", "cli/worker"],
}


@dataclass
class Include:
    source: PurePath
    line: int
    header: PurePath
    is_system: bool

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.header}"


def read_includes(root: Path) -> Iterator[Include]:
    tops = sorted({folder.parts[0] for folder in RANKS})
    for path in (path for top in tops for path in sorted((root / top).rglob("*.[ch]"))):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if found := re.match(r'#\s*include ([<"])(.*?)[>"]', line):
                source, header, is_system = (
                    path.relative_to(root),
                    PurePath(found[2]),
                    found[1] == "<",
                )
                # The public headers are installed side by side, and name each other so.
                if source.parts[0] == "include" and not is_system:
                    header = source.parent / header
                yield Include(source, number, header, is_system)


def layer_of(path: PurePath) -> PurePath | None:
    return next((folder for folder in path.parents if folder in RANKS), None)


def folder_of(path: PurePath) -> PurePath:
    return path.parent.parent if path.parent.name == "private" else path.parent


def check_include(include: Include) -> Iterator[str]:
    if include.is_system:
        if not any(
            re.fullmatch(pattern, str(include.header)) and include.source.is_relative_to(folder)
            for pattern, folders in SYSTEM_HEADERS.items()
            for folder in folders
        ):
            yield f"{include}, which is not for this folder; base/os.h has the operating system"
        return
    own, other = layer_of(include.source), layer_of(include.header)
    if own is None or other is None:
        yield f"{include}, and one of the two is in no row of the layout"
    elif own != other and RANKS[other] >= RANKS[own]:
        yield f"{include}, but {other}/ is not above {own}/"


def find_circles(includes: list[Include], unit_of: Callable[[PurePath], PurePath]) -> Iterator[str]:
    uses: dict[PurePath, dict[PurePath, Include]] = defaultdict(dict)
    for include in includes:
        user, used = unit_of(include.source), unit_of(include.header)
        if user != used and not include.is_system:
            uses[user].setdefault(used, include)
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            steps = "".join(f"\n  {uses[user].pop(used)}" for user, used in pairwise(circle))
            yield f"a circle: {' -> '.join(map(str, circle))}{steps}"


def find_problems(root: Path) -> list[str]:
    includes = list(read_includes(root))
    # A header without a source of its own is shared by several, and stands for none of them.
    in_modules = [each for each in includes if (root / each.source).with_suffix(".c").exists()]
    return [
        *(problem for include in includes for problem in check_include(include)),
        *find_circles(includes, lambda path: path),
        *find_circles(in_modules, lambda path: path.with_suffix("")),
        *find_circles(includes, folder_of),
    ]


def main(files: list[str]) -> str | None:
    problems = find_problems(Path())
    return "\n".join(each for each in problems if any(f"{file}:" in each for file in files)) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
