"""Runs the tests folder of a Slang checkout through `vkml test`, and sums the results up.

The tests that are known to fail are listed, with their causes, in conformance-failures.txt. Any
other failure makes the exit code 1. Further options go to `vkml test`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ.get("VKML_BIN", "build/vkml")).absolute()
KNOWN_FAILURES = Path(__file__).absolute().with_name("conformance-failures.txt")
EXCUSED = "expected failure: "


def tests_folder(text: str) -> Path:
    """Takes the checkout itself too."""
    folder = Path(text).resolve()
    folder = folder / "tests" if (folder / "tests").is_dir() else folder
    if not (folder / "compute").is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not the tests folder of a Slang checkout")
    return folder


def run_tests(folder: Path, *arguments: str | Path) -> Any:
    """The report of `vkml test`, run beside `folder` as Slang's own runner is."""
    command = [PROGRAM, "test", "--json", "-q", *arguments]
    done = subprocess.run(command, cwd=folder.parent, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def outcome(test: Any) -> str:
    if test["message"].startswith(EXCUSED):
        return "known"
    # The list is lavapipe's, and holds time-outs: another device or a faster machine passes more.
    return "pass" if test["message"].startswith("unexpected pass") else str(test["status"])


def first_line(test: Any) -> str:
    """Without its place, so that equal causes add up."""
    line = str(test["message"]).removeprefix(EXCUSED).partition("\n")[0]
    return re.sub(rf"^{re.escape(test['file'])}[:\d]*: ", "", line)


def print_causes(title: str, tests: list[Any]) -> None:
    print(f"\n{title}:")
    for cause, count in Counter(map(first_line, tests)).most_common():
        print(f"{count:6}  {cause}")


def print_summary(report: Any) -> bool:
    """Returns whether every failure is a known one."""
    tests: dict[str, list[Any]] = defaultdict(list)
    files: dict[str, set[str]] = defaultdict(set)
    for test in report["tests"]:
        tests[outcome(test)].append(test)
        files[test["file"]].add(outcome(test))

    print_causes("Skipped", tests["skip"])
    print_causes("Known failures", tests["known"])
    unexpected = sorted({test["file"] for test in tests["pass"] if test["status"] == "fail"})
    if unexpected:
        print("\nListed as failures, but passed here:", *unexpected, sep="\n  ")
    for test in tests["fail"]:
        print(f"\n{test['file']} [{test['case']}]: {test['message']}")

    failing = sum(bool(outcomes & {"fail", "known"}) for outcomes in files.values())
    skipped = sum(outcomes == {"skip"} for outcomes in files.values())
    print(
        f"\nOn {report['device']}, in {report['seconds']:.0f} s:\n"
        f"files: {len(files) - failing - skipped} passed, {failing} failed, {skipped} skipped\n"
        f"tests: {len(tests['pass'])} passed, {len(tests['known'])} failed for a known cause, "
        f"{len(tests['fail'])} failed otherwise, {len(tests['skip'])} skipped"
    )
    return not tests["fail"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=tests_folder, help="the tests folder of Slang v2026.12")
    parser.add_argument("--report", type=Path, help="also write the whole report, as JSON")
    options, rest = parser.parse_known_args()
    suite = options.suite
    known = ["--expected-failures", str(KNOWN_FAILURES)]
    report = run_tests(suite, suite.name, *known, "--timeout", "120", *rest)
    if options.report:
        options.report.write_text(json.dumps(report, indent=1) + "\n")
    return 0 if print_summary(report) else 1


if __name__ == "__main__":
    sys.exit(main())
