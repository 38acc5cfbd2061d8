"""The tutorial's files and commands, taken from its page, do what the page shows."""

import re
import shlex
import subprocess
import sys

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def write_file(vkml, text):
    """Its first line is a comment that names it."""
    vkml.write(text.split()[1], text.encode())


def apply_diff(vkml, text):
    heading, *lines = text.splitlines(keepends=True)
    path = vkml.dir / heading.split()[1]
    old = "".join(line[1:] for line in lines if line[0] != "+")
    new = "".join(line[1:] for line in lines if line[0] != "-")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def wording(output):
    """The words of an output, without what depends on the device."""
    output = re.sub(r"^group .*?^(?=chose )", "", output, flags=re.DOTALL | re.MULTILINE)
    output = re.sub(r"^device: .*\n", "", output, flags=re.MULTILINE)
    return re.sub(r"\d[\d.e+-]*( [nµm]?s\b)?", "#", output).split()


def compile_program(vkml, args):
    """Against the library beside the program, which is not installed."""
    home = vkml.program.parent
    flags = [f"-I{vkml.root}/include", home / "libvkml.so.0", f"-Wl,-rpath,{home}"]
    flags += ["-fsanitize=address,undefined"] * (home.name == "asan")
    subprocess.run(["cc", "-Wall", "-Werror", *args, *flags], cwd=vkml.dir, check=True)


def run_commands(vkml, text):
    for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, _, shown = part.partition("\n")
        program, *args = shlex.split(command)
        if program == "python3":
            subprocess.run([sys.executable, *args], cwd=vkml.dir, check=True)
        elif program == "cc":
            compile_program(vkml, args[: args.index("$(pkg-config")])
        elif program == "./app":
            assert subprocess.check_output(program, cwd=vkml.dir, env=vkml.env, text=True) == shown
        else:
            assert program == "vkml"
            result = vkml(*args, code=1 if "FAIL" in shown else 0)
            assert wording(result.text) == wording(shown), f"$ {command}\n{result.text}"


def test_the_page_from_top_to_bottom(vkml):
    blocks = BLOCK.findall((vkml.root / "docs/tutorial.md").read_text())
    for language, text in blocks:
        {"console": run_commands, "diff": apply_diff}.get(language, write_file)(vkml, text)
    assert (vkml.dir / "silu.tuning.json").exists()
