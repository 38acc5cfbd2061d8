"""`vkml test`: finding tests, choosing among them, and its three reports."""

import os
import subprocess
import textwrap
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from runner import (
    CHECKS_NOTHING,
    DIRECTIVE,
    FAILS,
    NEVER_ENDS,
    PASSES,
    SKIPS,
    count_step,
    job,
    session,
)

MATRIX = job(count_step("n"), matrix={"n": [0, 1]})
VERDICTS = [
    ("t/broken.json", "", "fail"),
    ("t/empty.json", "", "skip"),
    ("t/fails.json", "", "fail"),
    ("t/matrix.json", "n=0", "pass"),
    ("t/matrix.json", "n=1", "fail"),
    ("t/skips.json", "", "skip"),
    ("t/sub/passes.json", "", "pass"),
]


@pytest.fixture
def tree(vkml):
    vkml.write("t/broken.json", '{"kernel": ')
    vkml.write("t/empty.json", CHECKS_NOTHING)
    vkml.write("t/fails.json", FAILS | {"steps": [count_step(), {"print": "y"}]})
    vkml.write("t/matrix.json", MATRIX)
    vkml.write("t/skips.json", SKIPS)
    vkml.write("t/sub/passes.json", PASSES | {"save": {"y": "y.npy"}})
    return vkml


def verdicts(result):
    return [(test["file"], test["case"], test["status"]) for test in result.json()["tests"]]


def listed(vkml, *args):
    return vkml("test", "--list", *args, code=0).out.splitlines()


def test_json_has_each_case_in_order_and_nothing_is_written(tree):
    files = sorted(tree.dir.rglob("*"))
    result = tree("test", "t", "--json", "-j3", code=1)
    assert verdicts(result) == VERDICTS
    assert sorted(tree.dir.rglob("*")) == files

    report = result.json()
    assert (report["passed"], report["failed"], report["skipped"]) == (2, 3, 2)
    assert all(bool(test["message"]) == (test["status"] != "pass") for test in report["tests"])
    assert [test["file"] for test in report["tests"] if "output" in test] == ["t/fails.json"]
    assert 0 < report["slang_seconds"] + report["driver_seconds"] <= report["worker_seconds"]
    assert sum(worker["tests"] for worker in report["workers"]) == 6
    assert all(worker["peak_bytes"] > 1 << 20 for worker in report["workers"])


def test_the_report_is_the_same_for_any_number_of_workers(tree):
    text = tree("test", "t", "-j1", code=1).out
    assert tree("test", "t", "-j4", code=1).out == text == tree("test", "t", "--no-fork").out
    assert text.endswith("\n2 passed, 3 failed, 2 skipped\n")
    assert text.count("FAIL  t/matrix.json [n=1]\n") == 2
    for words in ("subgroup_size > 4096", "checks nothing", "it printed:", "device: "):
        assert words in text
    assert tree("test", "t/sub", "-q", code=0).text == "1 passed, 0 failed, 0 skipped\n"


def test_the_rerun_command_runs_that_failure_alone(vkml):
    words = ["plain", 'it\'s $HOME `x` "é"\t*']
    vkml.write("-a b'$(c).json", job(count_step("word != 'plain'"), matrix={"word": words}))
    text = vkml("test", "--", "-a b'$(c).json", code=1).out
    (command,) = [line[7:] for line in text.splitlines() if line.startswith("rerun: ")]
    again = subprocess.run(["bash", "-c", command], cwd=vkml.dir, env=vkml.env, capture_output=True)
    assert again.stdout.endswith(b"0 passed, 1 failed, 0 skipped\n")


def test_discovery(vkml):
    for name in ("b.JSON", "a/x.json", ".hidden/x.json", ".x.json"):
        vkml.write(f"t/{name}", PASSES)
    vkml.write("elsewhere/y.json", PASSES)
    for name in ("b.tuning.json", "job.schema.json", "notes.txt"):
        vkml.write(f"t/{name}", "not JSON")
    vkml.write("t/settings.json", {"editor": {"kernel": 1}})
    vkml.write("t/list.json", [1, 2])
    vkml.write("t/plain.slang", "void f() {}")
    vkml.write("t/directive.slang", DIRECTIVE)
    os.mkfifo(vkml.dir / "t/pipe.json")
    for link, target in {"a/up": "..", "knot": "knot", "far": "../elsewhere", "z": "a"}.items():
        (vkml.dir / "t" / link).symlink_to(target)

    found = ["t/a/x.json", "t/b.JSON", "t/directive.slang [0]", "t/far/y.json"]
    assert listed(vkml, "t") == listed(vkml, "t/", "t/a", "./t/b.JSON") == found
    assert listed(vkml, "t/.hidden") == ["t/.hidden/x.json"]
    assert vkml("test", "t/a", "--list", "--json").json() == {
        "tests": [{"file": "t/a/x.json", "case": ""}]
    }


def test_its_own_output_is_no_test(vkml):
    vkml.write("job.json", PASSES)
    with open(vkml.dir / "results.json", "w") as results:
        assert vkml.start("test", ".", "--json", stdout=results, stderr=None).wait() == 0


def test_finding_nothing_is_an_error(tree):
    tree.write("none/data.json", {"x": 1})
    assert "no tests found" in tree("test", "none", code=2).err
    assert "none of the 7 matches --filter" in tree("test", "t", "--filter", "zz", code=2).err
    assert tree("test", "t", "missing", code=2).err.startswith("missing: ")


@pytest.mark.parametrize(
    ("globs", "labels"),
    [
        (["passes.json"], ["t/sub/passes.json"]),
        (["sub/*", "*mpt*"], ["t/empty.json", "t/sub/passes.json"]),
        (["n=1"], ["t/matrix.json [n=1]"]),
        (["matrix*n=0*"], ["t/matrix.json [n=0]"]),
        (["t/matrix.json [n=0]"], ["t/matrix.json [n=0]"]),
    ],
)
def test_filter(tree, globs, labels):
    assert listed(tree, "t", *(f"--filter={glob}" for glob in globs)) == labels


def test_shards_divide_the_tests_evenly(tree):
    shards = [listed(tree, "t", "--shard", f"{i}/3") for i in (1, 2, 3)]
    assert sorted(sum(shards, [])) == listed(tree, "t")
    assert [len(shard) for shard in shards] == [3, 2, 2]
    assert tree("test", "t", "--shard=8/8", code=0).out.endswith("0 passed, 0 failed, 0 skipped\n")


def test_fail_fast_does_not_wait_for_the_rest(vkml):
    for name, content in {"a": NEVER_ENDS, "b": FAILS, "c": PASSES}.items():
        vkml.write(f"{name}.json", content)
    result = vkml("test", ".", "--fail-fast", "-j2", code=1)
    assert result.out.endswith("stopped early: 2 not run\n0 passed, 1 failed, 0 skipped\n")


def test_expected_failures(tree):
    known = "\ufeff# Known.\r\n\r\nbroken.json\r\n./t/fails.json  # a bad driver\r\n"
    tree.write("known.txt", (known + "matrix.json [n=1]\r\nskips.json\r\nasses.json").encode())
    args = ("test", "t", "--expected-failures", "known.txt")
    result = tree(*args, code=0)
    assert "expected failure: a bad driver\n" in result.out
    assert result.out.endswith("2 passed, 0 failed, 5 skipped\n")

    tree.write("known.txt", (known + "matrix.json").encode())
    assert "[n=0]\nunexpected pass: take it out of known.txt" in tree(*args, code=1).out
    assert "nothing.txt" in tree("test", "t", "--expected-failures", "nothing.txt", code=2).err


def test_junit(tree):
    tree("test", "t", "--junit", "out/report.xml", code=1)
    root = ElementTree.parse(tree.dir / "out/report.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["7", "3", "2"]
    cases = list(root.iter("testcase"))
    tags = {"pass": [], "fail": ["failure"], "skip": ["skipped"]}
    for case, (file, name, status) in zip(cases, VERDICTS, strict=True):
        assert case.get("classname") == file
        assert name in case.get("name")
        assert [child.tag for child in case if child.get("message")] == tags[status]
    assert "y[3]" in cases[2].find("failure").text
    assert cases[2].find("system-out").text
    assert "report.xml" in tree("test", "t/sub", "--junit", "t/fails.json/report.xml", code=2).err


def test_any_name_survives_json_and_xml(vkml):
    vkml.write(os.fsdecode(b"<&\"']]>\x01\n\xff\xef\xbf\xbf.json"), FAILS)
    (test,) = vkml("test", ".", "--json", "--junit", "report.xml", code=1).json()["tests"]
    assert test["file"] == "./<&\"']]>\x01\n\ufffd\uffff.json"
    (case,) = ElementTree.parse(vkml.dir / "report.xml").iter("testcase")
    assert case.get("name") == "<&\"']]>\\x01\n\ufffd\ufffd.json"


def test_update_writes_the_goldens_of_both_kinds(vkml):
    vkml.write("job.json", MATRIX | {"expect": {"y": {"file": "y${n}.npy"}}})
    vkml.write("d.slang", DIRECTIVE)
    vkml.write("d.slang.expected.txt", "type: int32_t\n1\n2\n")
    assert vkml("test", ".", code=1).out.endswith("0 passed, 3 failed, 0 skipped\n")
    assert "y1.npy" in vkml("test", ".", "--update", code=0).err
    assert np.load(vkml.dir / "y1.npy").tolist() == [1, 2, 3, 4]
    assert (vkml.dir / "d.slang.expected.txt").read_text().split()[-2:] == ["40", "41"]
    assert vkml("test", ".", code=0).out.endswith("3 passed, 0 failed, 0 skipped\n")


def test_a_terminal_shows_which_test_is_slow(vkml):
    vkml.write("a.json", FAILS)
    vkml.write("b.json", NEVER_ENDS)
    with session(vkml, "test", ".", terminal=True) as run:
        assert "FAIL" in run.until("\r\x1b[K1 of 2, 1 failed: ./b.json")


def test_a_warning_stays_with_its_test_and_is_shown_once(vkml):
    kernel = """
        #warning look here
        [numthreads(4, 1, 1)]
        void main(uint i: SV_DispatchThreadID, RWStructuredBuffer<float> y) { y[i] = i; }
    """
    vkml.write("k.slang", kernel)
    vkml.write("a.json", job({"kernel": "k.slang", "threads": 4}, matrix={"n": [1, 2]}))
    vkml.write("b.json", PASSES)
    result = vkml("test", ".", "--json", "-j1", code=0)
    warned = ["look here" in test.get("diagnostics", "") for test in result.json()["tests"]]
    assert warned == [True, True, False]
    assert result.err.startswith("in ./a.json [n=1]:\n")
    assert result.err.count("k.slang:2:") == vkml("run", "a.json").err.count("k.slang:2:") == 1

    vkml.write("typo.slang", DIRECTIVE.replace("//TEST:", "//TSET:"))
    assert "warning: " in vkml("test", "typo.slang", code=2).err


def test_jsonc_runs_a_misspelt_job_fails_and_a_named_file_never_vanishes(vkml):
    vkml.write("wrong.jsonc", FAILS)
    vkml.write("typo.json", {"kernal": "k.slang"})
    vkml.write("stepless.json", {"step": [], "buffers": {}})
    vkml.write("scene.json", {"buffers": [], "meshes": []})
    vkml.write("state.json", {"step": 100, "threads": 4})
    assert verdicts(vkml("test", ".", "--json", code=1)) == [
        (f"./{name}", "", "fail") for name in ("stepless.json", "typo.json", "wrong.jsonc")
    ]
    assert "did you mean 'kernel'" in vkml("test", "typo.json", code=1).out

    others = ["job.txt", "job.tuning.json", "plain.slang", "scene.json"]
    for name in others[:3]:
        vkml.write(name, "{}")
    vkml.write("good.json", PASSES)
    warnings = vkml("test", "-q", "good.json", *others, code=0).err.splitlines()
    assert [line.split(": warning: passed over")[0] for line in warnings] == others


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_line_of_the_list_serves_as_an_expected_failure(vkml, line_end):
    vkml.write("t/run #1.json", FAILS | {"matrix": {"s": ["a #b", "c"]}})
    vkml.write("t/d.slang", textwrap.dedent(DIRECTIVE).replace("\n", line_end).encode())
    vkml.write("t/d.slang.expected.txt", f"type: int32_t{line_end}1{line_end}".encode())
    names = listed(vkml, "t")
    assert len(names) == 3
    lines = ["# known", names[0], names[1], f"{names[2]}  # see #7"]
    vkml.write("known.txt", line_end.join(lines).encode())
    tests = vkml("test", "t", "--expected-failures", "known.txt", "--json", code=0).json()["tests"]
    assert [test["status"] for test in tests] == ["skip"] * 3
    assert "expected: 1\n" in tests[0]["message"]
    assert tests[2]["message"].startswith("expected failure: see #7\n")


@pytest.mark.parametrize("command", ["run", "test"])
def test_quiet_sums_up_the_warnings_of_the_compiler(vkml, command):
    body = "[numthreads(4, 1, 1)] void main(RWStructuredBuffer<float> y) { y[0] = 9; }"
    vkml.write("k.slang", "".join(f"#warning number {i}\n" for i in range(20)) + body)
    vkml.write("a.json", job({"kernel": "k.slang", "threads": 4}))
    assert "number 19" in vkml(command, "a.json").err
    (line,) = [line for line in vkml(command, "a.json", "-q").err.splitlines() if "k.slang" in line]
    assert "k.slang:1:" in line and "19 more" in line
