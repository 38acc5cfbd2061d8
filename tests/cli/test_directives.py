"""COMPARE_COMPUTE files as users run them. What passes is in testdata/directives."""

import pytest

DIRECTIVE = "//TEST:COMPARE_COMPUTE:-vk -output-using-type\n"
CHECKED = "//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type\n"
VALUES = "//TEST_INPUT:set values = out ubuffer(data=[5 6], stride=4)\n"
KERNEL = """\
struct Pair { int a, b; }
uniform Pair pair;
RWStructuredBuffer<int> values;
[numthreads(2, 1, 1)]
void computeMain(uint i: SV_GroupIndex) { values[i] = values[i] * 10 + pair.b; }
"""
PRINTED = "type: int32_t\n50\n60\n"


def results(vkml, *args, **options):
    return vkml("test", "--json", *args, **options).json()["tests"]


def test_failed_check_shows_its_line_and_both_values(vkml):
    vkml.write("a.slang", CHECKED + VALUES + KERNEL + "// CHECK: 50\n// CHECK-NEXT: 61\n")
    text = vkml("test", "a.slang", code=1).text
    for part in ("a.slang:9", "expected: 61", "actual:   60", "values[1]"):
        assert part in text
    assert [path.name for path in vkml.dir.iterdir()] == ["a.slang"]


def test_golden_from_missing_to_updated(vkml):
    vkml.write("a.slang", DIRECTIVE + VALUES + KERNEL)
    golden = vkml.dir / "a.slang.expected.txt"
    assert "--update" in vkml("test", "a.slang", code=1).text
    assert not golden.exists()

    for stale in (None, "", "type: int32_t\n50\n", "type: int32_t\n50\n61\n"):
        if stale is not None:
            golden.write_text(stale)
        vkml("test", "a.slang", "--update", code=0)
        assert golden.read_text() == PRINTED

    golden.write_text("type: int32_t\n50\n61\n")
    text = vkml("test", "a.slang", code=1).text
    assert "a.slang.expected.txt:3" in text and "expected: 61" in text
    golden.write_text("\n")
    assert "checks nothing" in vkml("test", "a.slang", code=0).err


def test_update_keeps_differing_tests_apart(vkml):
    vkml.write("a.slang", DIRECTIVE + "//TEST:COMPARE_COMPUTE:-vk\n" + VALUES + KERNEL)
    vkml("test", "a.slang", "--update", code=0)
    assert (vkml.dir / "a.slang.expected.txt").read_text() == PRINTED
    assert (vkml.dir / "a.slang.1.expected.txt").read_text() == "32\n3C\n"
    vkml("test", "a.slang", code=0)


def test_update_writes_no_golden_that_checks_nothing(vkml):
    vkml.write("a.slang", DIRECTIVE + VALUES.replace("out ", "") + KERNEL)
    assert "mark a ubuffer as 'out'" in vkml("test", "a.slang", "--update", code=1).text
    assert not (vkml.dir / "a.slang.expected.txt").exists()


def test_files_from_windows_editors(vkml):
    def as_windows(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    checks = "// CHECK: {{^50$}}\n// CHECK-NEXT: 60\n"
    vkml.write("my tésts/a.slang", as_windows(DIRECTIVE + CHECKED + VALUES + KERNEL + checks))
    vkml.write("my tésts/a.slang.expected.txt", as_windows(PRINTED))
    result = vkml("test", "my tésts", code=0)
    assert "2 passed, 0 failed, 0 skipped" in result.out
    assert "warning" not in result.err


def test_skips_give_their_reasons(vkml):
    lines = [
        "//DISABLE_TEST:COMPARE_COMPUTE:-vk",
        "//TEST:COMPARE_COMPUTE:-vk -render-feature has-ptr",
        "//TEST:COMPARE_RENDER_COMPUTE:-vk",
    ]
    vkml.write("a.slang", "\n".join(lines))
    tests = results(vkml, "a.slang", code=None)
    reasons = ["disabled", "has-ptr", "no compute test"]
    for test, reason in zip(tests, reasons, strict=True):
        assert test["status"] == "skip" and reason in test["message"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("set valeus = 1", "no parameter 'valeus'; did you mean 'values'?"),
        ("set pair.c = 1", "has no field 'c'"),
        ("set pair = {1, 2, 3}", "has no item 2"),
        ("set values = ubuffer(data=[later])", "no earlier input made a buffer"),
        ("set values = ubuffer(stride=2147483647, count=2147483647)", "too large"),
        ("set values = out ubuffer(stride=4, count=100000000)", "may print 64 MiB"),
    ],
)
def test_wrong_input_names_its_line(vkml, line, message):
    vkml.write("a.slang", f"{CHECKED}//TEST_INPUT:{line}\n{KERNEL}// CHECK: 0\n")
    (test,) = results(vkml, "a.slang", code=1)
    assert message in test["message"]
    assert (test["code"], test["at"]["line"]) == (2, 2)


def test_slips_pass_with_warnings(vkml):
    inputs = [
        "//TEST_INPUT:set pair = new Pair{1, 2}",
        "//TEST_INPUT:ubuffer(data=[1], stride=4),name=pair",
        "  //TEST_INPUT:set pair.b = 3",
    ]
    checks = "// CHECK: 50\n// CHECK-NXT: 0\n"
    vkml.write("a.slang", CHECKED + "\n".join(inputs) + "\n" + VALUES + KERNEL + checks)
    err = vkml("test", "a.slang", code=0).err
    for line in (2, 3, 4, 12):
        assert f"a.slang:{line}: warning: " in err


def test_compiler_warning_fails_unless_expected(vkml):
    source = DIRECTIVE + VALUES + KERNEL + "#warning mind the gap\n"
    vkml.write("suite/a.slang", source)
    vkml.write("suite/a.slang.expected.txt", PRINTED)
    (test,) = results(vkml, "suite", code=1)
    head, _, warning = test["message"].partition("\n")
    assert "a warning fails a test" in head and "mind the gap" in warning

    # The expected text does not depend on where the test is run from.
    warning = warning.replace("suite/a.slang", "a.slang")
    console = f"result code = 0\nstandard error = {{\n{warning}\n}}\nstandard output = {{\n}}\n"
    vkml.write("suite/a.slang.expected", console)
    vkml("test", "suite", code=0)
    vkml("test", "a.slang", cwd=vkml.dir / "suite", code=0)
    vkml.write("suite/a.slang.expected", console.replace("gap", "step"))
    assert "the console text differs" in vkml("test", "suite", code=1).text

    source = source.replace("COMPUTE:", "COMPUTE(filecheck=LOG):") + "// LOG: mind the gap\n"
    vkml.write("suite/a.slang", source)
    vkml("test", "suite", code=0)


def test_module_of_a_compile_line_comes_from_its_source(vkml):
    vkml.write("tests/link/lib.slang", "export int scale(int x) { return 10 * x; }\n")
    source = """\
        //TEST:COMPILE: tests/link/lib.slang -o tests/link/lib.slang-module
        //TEST:COMPARE_COMPUTE:-output-using-type -Xslang... -r tests/link/lib.slang-module -X.
        //TEST_INPUT:set values = out ubuffer(data=[5 6], stride=4)
        RWStructuredBuffer<int> values;
        extern int scale(int x);
        [numthreads(2, 1, 1)]
        void computeMain(uint i: SV_GroupIndex) { values[i] = scale(values[i]); }
        """
    vkml.write("tests/link/a.slang", source)
    vkml.write("tests/link/a.slang.expected.txt", PRINTED)
    (test,) = results(vkml, "link", code=0, cwd=vkml.dir / "tests")
    assert (test["case"], test["status"]) == ("2 syn", "pass")
    assert len(list((vkml.dir / "tests/link").iterdir())) == 3


def test_examples_draw_no_warning(vkml):
    result = vkml("test", "testdata/directives", cwd=vkml.root, code=0)
    assert "0 failed" in result.out and "pass  testdata/directives/basics.slang" in result.out
    assert "warning" not in result.err
