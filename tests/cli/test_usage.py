"""The command line itself, and all that is printed from the table of commands."""

import re
import shlex
import shutil
import subprocess

import pytest


def commands(vkml):
    listing = vkml("--help", code=0).out.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def long_options(vkml, command):
    return re.findall(r"^  (?:-\w, |    )(--[\w-]+)", vkml("help", command, code=0).out, re.M)


def test_each_command_has_help_whose_examples_parse(vkml):
    names = commands(vkml)
    assert {"run", "test", "compile", "init", "gradcheck", "bench", "tune", "devices"} <= set(names)
    for name in names:
        text = vkml(name, "--help", code=0).out
        assert text == vkml("help", name, code=0).out
        assert text.startswith(f"Usage: vkml {name}")
        examples = re.findall(rf"\bvkml ({name}\b[^|>)\n]*)", text.partition("Examples:")[2])
        assert examples
        for example in examples:
            vkml(*shlex.split(example), "--help", code=0)


def test_no_command_is_a_usage_error(vkml):
    result = vkml(code=2)
    assert not result.out
    assert "Commands:" in result.err


def test_version_names_the_parts(vkml):
    text = vkml("--version", code=0).out
    assert re.search(r"^vkml \d+\.\d+\.\d+$", text, re.M)
    assert re.search(r"^Slang 20\d\d\.\d+", text, re.M)
    assert re.search(r"^SPIRV-Tools v?20\d\d\.\d+", text, re.M)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tset x", "unknown command 'tset'; did you mean 'test'?"),
        ("--json run a.json", "expected a command before '--json'\n"),
        ("--verison", "did you mean '--version'?"),
        ("help rnu", "did you mean 'run'?"),
        ("run a.json --updat", "run has no option '--updat'; did you mean '--update'?"),
        ("run a.json -update", "did you mean '--update'?"),
        ("run a.json --junit=x", "run has no option '--junit'"),
        ("run a.json --update=yes", "--update takes no value"),
        ("run a.json -p", "--param needs a value: NAME=VALUE"),
        ("run a.json -p n", "--param takes NAME=VALUE, not 'n'"),
        ("run a.json -p =3", "--param takes NAME=VALUE, not '=3'"),
        ("run a.json --timeout 0", "a number above zero"),
        ("run a.json --timeout 2s", "a number above zero"),
        ("run a.json --timeout 1 --no-fork", "--no-fork starts none"),
        ("run", "run needs JOB.json"),
        ("run a.json b.json", "unexpected argument 'b.json'"),
        ("run a.slang", "this is a kernel, not a job"),
        ("run -- --odd.json", "--odd.json: "),
        ("test . -j0", "a whole number above zero"),
        ("test . -j -2", "a whole number above zero"),
        ("test . -j 1.5", "a whole number above zero"),
        ("test . --shard 0/2", "I from 1 to N"),
        ("test . --shard 3/2", "I from 1 to N"),
        ("test . --shard 2", "I from 1 to N"),
        ("help --completions csh", "bash, zsh or fish"),
    ],
)
def test_usage_errors(vkml, line, message):
    result = vkml(*line.split(), code=2)
    assert message in result.err
    assert not result.out


def test_the_manual_is_that_of_the_table(vkml):
    manual = (vkml.root / "docs/commands.md").read_text()
    assert manual == vkml("help", "--markdown", code=0).out, (
        "run `build/vkml help --markdown > docs/commands.md`"
    )


def test_the_man_page_has_every_option(vkml):
    page = vkml("help", "--man", code=0).out
    for command in commands(vkml):
        section = page.partition(f'.SH "vkml {command}"')[2].partition(".SH")[0]
        for option in long_options(vkml, command):
            assert option.replace("-", "\\-") in section


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_the_man_page_is_clean_roff(vkml):
    page = vkml("help", "--man", code=0).out
    done = subprocess.run(
        ["groff", "-man", "-ww", "-z"], input=page, text=True, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def complete_in_bash(vkml, line):
    words = line.split(" ")
    script = f"""{vkml("help", "--completions", "bash", code=0).out}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _vkml; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(
        subprocess.check_output(["bash", "-c", script], cwd=vkml.dir, text=True).splitlines()
    )


def test_bash_completes(vkml):
    for name in ("a job.json", "a.slang", "all/x.txt"):
        vkml.write(name, "")
    assert complete_in_bash(vkml, "vkml t") == {"test", "tune"}
    assert complete_in_bash(vkml, "vkml test --") == set(long_options(vkml, "test"))
    assert complete_in_bash(vkml, "vkml run a") == {"a job.json", "all"}
    assert complete_in_bash(vkml, "vkml compile -I a") == {"all"}
    assert complete_in_bash(vkml, "vkml help --completions z") == {"zsh"}
    assert complete_in_bash(vkml, "vkml help --completions = z") == {"zsh"}
    assert complete_in_bash(vkml, "vkml compile --include =") == {"all"}


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_every_option(vkml, shell):
    script = vkml("help", "--completions", shell, code=0).out
    for option in long_options(vkml, "test"):
        assert (option if shell == "zsh" else f"-l {option[2:]} ") in script
    if shutil.which(shell):
        home = vkml.env | {"HOME": str(vkml.dir)}
        prelude = "compdef() {}\n" if shell == "zsh" else ""
        done = subprocess.run([shell, "-c", prelude + script], env=home, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
