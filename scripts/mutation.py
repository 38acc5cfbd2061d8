"""Shows that the checks of COMPARE_COMPUTE tests can fail, on a copy of Slang's tests folder.

It records what each test of a sample prints, and alters one number that the test expects. Some
changes are harmless: they lie within the tolerance, or the pattern matches further on. So a judge
other than vkml holds the altered expectation against the record: LLVM's FileCheck for check lines,
and the rule written out below for golden files. vkml must agree with the judge on every test.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance import run_tests, tests_folder

KEY = re.compile(r"filecheck-buffer\s*=\s*([\w-]+)")
NUMBER = re.compile(r"(?<![\w.{\[-])-?[0-9A-F]*[0-9][0-9A-F]*(\.[0-9]+)?(?![\w.])")
FLOAT_HEADER = re.compile(r"type: (b?float|half|double)")
CHECK_FAILED = 1


@dataclass
class Test:
    path: Path
    source: str
    prefix: str | None  # of its checks
    expected: str  # the source, if that holds checks; else the golden file
    printed: str = ""

    @property
    def golden(self) -> Path:
        return Path(f"{self.path}.expected.txt")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def load(path: Path, case: str) -> Test | None:
    """None for a file whose directives differ in their checks, or that expects nothing."""
    source = read(path)
    directives = [line for line in source.splitlines() if "COMPARE_COMPUTE" in line]
    prefixes = {match[1] if (match := KEY.search(line)) else None for line in directives}
    if len(prefixes) != 1 or Path(f"{path}.{case.split()[0]}.expected.txt").exists():
        return None
    test = Test(path, source, prefixes.pop(), source)
    if not test.prefix:
        test.expected = read(test.golden) if test.golden.exists() else ""
    return test if numbers_of(test) else None


def numbers_of(test: Test) -> list[re.Match[str]]:
    lines = rf"(?<![\w-]){test.prefix}(?:-[A-Z]+|-COUNT-\d+)?:(.*)" if test.prefix else r"(.+)"
    spans = [match.span(1) for match in re.finditer(lines, test.expected)]
    return [number for span in spans for number in NUMBER.finditer(test.expected, *span)]


def mutate(test: Test, generator: random.Random) -> None:
    """Changes the sign, the first digit or the last digit of one expected number."""
    match = generator.choice(numbers_of(test))
    old = match[0]
    at = generator.choice([None, int(old.startswith("-")), len(old) - 1])
    if at is None:
        new = old[1:] if old.startswith("-") else f"-{old}"
    else:
        new = f"{old[:at]}{(int(old[at], 16) + 1) % 10}{old[at + 1 :]}"
    test.expected = test.expected[: match.start()] + new + test.expected[match.end() :]


def leading_float(line: str) -> float:
    match = re.match(r"\s*-?(inf|nan|\d*\.?\d+(e[-+]?\d+)?)", line)
    return float(match[0]) if match else 0


def golden_holds(expected: str, printed: str) -> bool:
    wanted, got = expected.rstrip().splitlines(), printed.splitlines()
    floats = False
    for want, line in zip(wanted, got, strict=False):
        if line.startswith("type:"):
            floats = bool(FLOAT_HEADER.match(line))
            same = want == line
        elif floats:
            a, b = leading_float(want), leading_float(line)
            same = a == b or (a != 0 and b != 0 and abs(a - b) < 1e-4 * (abs(a) + abs(b)))
        else:
            same = want.strip() == line
        if not same:
            return False
    return len(wanted) <= len(got)


def holds(test: Test, filecheck: str) -> bool:
    if not test.prefix:
        return golden_holds(test.expected, test.printed)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as checks:
        print(test.expected, file=checks, flush=True)
        command = [filecheck, f"--check-prefix={test.prefix}", checks.name]
        done = subprocess.run(command, input=test.printed.encode(), capture_output=True)
    return done.returncode == 0


def choose(suite: Path, count: int, generator: random.Random) -> list[Test]:
    """A sample of the files that have one test on Vulkan."""
    listed = run_tests(suite, suite.name, "--list")["tests"]
    counts = Counter(test["file"] for test in listed)
    alone = [test for test in listed if counts[test["file"]] == 1]
    tests = [load(suite.parent / test["file"], test["case"]) for test in alone]
    usable = [test for test in tests if test and test.path.suffix == ".slang"]
    return generator.sample(usable, min(count, len(usable)))


def run_sample(suite: Path, tests: list[Test], options: list[str]) -> dict[Path, Any]:
    report = run_tests(suite, *(test.path for test in tests), "--timeout", "30", *options)
    return {Path(result["file"]): result for result in report["tests"]}


def record(suite: Path, tests: list[Test], options: list[str]) -> None:
    """Has --update write down what each test prints, by taking its expectations away."""
    for test in tests:
        test.path.write_text(KEY.sub("", test.source), encoding="utf-8")
        test.golden.unlink(missing_ok=True)
    run_sample(suite, tests, ["--update", *options])
    for test in tests:
        test.printed = read(test.golden) if test.golden.exists() else ""


def compare(tests: list[Test], results: dict[Path, Any], filecheck: str) -> bool:
    tally: Counter[tuple[bool, bool]] = Counter()
    for test in tests:
        result, harmless = results[test.path], holds(test, filecheck)
        agreed = result["code"] == (0 if harmless else CHECK_FAILED)
        tally[harmless, agreed] += 1
        if not agreed:
            verdict = "pass" if harmless else "fail a check"
            print(f"{test.path.name} should {verdict}, not {result['status']} {result['message']}")
    checked = sum(bool(test.prefix) for test in tests)
    print(f"{len(tests)} tests altered: {checked} in a check line, the rest in a golden file")
    for harmless, text in ((False, "changed their meaning"), (True, "kept their meaning")):
        agreed_count, verb = tally[harmless, True], "passed" if harmless else "failed"
        print(f"{agreed_count + tally[harmless, False]} {text}, of which {agreed_count} {verb}")
    return tally[False, True] > 0 and not tally[False, False] and not tally[True, False]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=tests_folder, help="the tests folder of a Slang checkout")
    parser.add_argument("--count", type=int, default=400, help="how many files to sample")
    parser.add_argument("--seed", type=int, default=1)
    options, rest = parser.parse_known_args()
    names = ["FileCheck", *(f"FileCheck-{version}" for version in range(30, 13, -1))]
    filecheck = next(filter(None, map(shutil.which, names)), None)
    if not filecheck:
        parser.error("LLVM's FileCheck is not on the PATH; on Debian, install llvm-14-tools")

    generator = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(shutil.copytree(options.suite, Path(scratch).resolve() / "tests"))
        tests = choose(suite, options.count, generator)
        record(suite, tests, rest)
        tests = [test for test in tests if test.printed and holds(test, filecheck)]
        for test in tests:
            mutate(test, generator)
            (test.path if test.prefix else test.golden).write_text(test.expected, encoding="utf-8")
        return 0 if compare(tests, run_sample(suite, tests, rest), filecheck) else 1


if __name__ == "__main__":
    sys.exit(main())
