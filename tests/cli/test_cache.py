"""The cache of compiled kernels. A kernel's group size tells which sources it was made from."""

import os
import re
import resource
import shutil
import signal
import time

import pytest

KERNEL = "{}\n[numthreads(SIZE, 1, 1)] void main(RWStructuredBuffer<int> out) {{ out[0] = 1; }}\n"


def size_is(value):
    return f"public static const int SIZE = {value};\n"


@pytest.fixture
def vkml(vkml):
    vkml.env["VKML_CACHE_DIR"] = str(vkml.dir / "cache")
    return vkml


def build(vkml, *args, **options):
    """The group size, and whether the kernel came from the cache."""
    result = vkml("compile", "k.slang", "--json", "-v", *args, code=0, **options)
    return result.json()["kernels"][0]["group_size"][0], "cache hit" in result.err


def entries(vkml):
    return sorted(path for path in (vkml.dir / "cache").rglob("*") if path.is_file())


def test_a_hit_loads_neither_slang_nor_the_validator(vkml):
    vkml.write("k.slang", KERNEL.format(size_is(2)))
    for is_warm in (False, True):
        loaded = vkml("compile", "k.slang", env={"LD_DEBUG": "files"}, code=0).err
        assert ("libslang-compiler" in loaded) != is_warm
        assert ("libSPIRV-Tools" in loaded) != is_warm
    assert build(vkml, "--no-cache") == (2, False)


def test_edits_count_whatever_the_date_and_size(vkml):
    vkml.write("k.slang", KERNEL.format("import outer;"))
    vkml.write("outer.slang", '#include "deep/inner.h"\n')
    inner = vkml.write("deep/inner.h", size_is(2))
    assert build(vkml) == (2, False)
    assert build(vkml) == (2, True)
    before = inner.stat()
    inner.write_text(size_is(3))
    os.utime(inner, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert build(vkml) == (3, False)
    inner.touch()
    assert build(vkml) == (3, True)
    inner.unlink()
    assert "inner.h" in vkml("compile", "k.slang", code=2).err


def test_a_new_file_that_shadows_an_import(vkml):
    vkml.write("k.slang", KERNEL.format("import the_size;"))
    vkml.write("second/the_size.slang", size_is(2))
    folders = ("-I", "first", "-I", "second")
    assert build(vkml, *folders) == (2, False)
    for path, size in [("first/the_size.slang", 3), ("the_size.slang", 4)]:
        vkml.write(path, size_is(size))
        assert build(vkml, *folders) == (size, False)
    assert build(vkml, *folders) == (4, True)


def test_a_compiled_module_never_hides_its_source(vkml):
    vkml.write("k.slang", KERNEL.format("import size;"))
    vkml.write("size.slang", size_is(2))
    vkml.write("size.slang-module", b"RIFF and then nothing of use")
    kernel = vkml("compile", "k.slang", "--json", code=0).json()["kernels"][0]
    assert kernel["files"] == ["k.slang", "size.slang"]


def test_equal_paths_in_two_working_directories(vkml):
    for size in (2, 3):
        vkml.write(f"{size}/k.slang", KERNEL.format("import size;"))
        vkml.write(f"{size}/size.slang", size_is(size))
    for is_warm in (False, True):
        for size in (2, 3):
            assert build(vkml, cwd=vkml.dir / str(size)) == (size, is_warm)


def test_files_of_one_name_and_text_stay_apart(vkml):
    vkml.write("k.slang", KERNEL.format("import a.same; import b.same;\n#define SIZE (A * B)"))
    for folder, value in [("a", 2), ("b", 3)]:
        vkml.write(f"{folder}/same.slang", '#include "value.h"\n')
        vkml.write(f"{folder}/value.h", f"static const int {folder.upper()} = {value};")
    assert build(vkml) == (6, False)


def test_damaged_entries_are_replaced(vkml):
    vkml.write("k.slang", KERNEL.format(size_is(2)))
    build(vkml)
    [entry] = entries(vkml)
    whole = entry.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:-1], flipped):
        entry.write_bytes(damaged)
        assert build(vkml) == (2, False)
        assert entry.read_bytes() == whole


def test_a_folder_that_cannot_be_written_fails_nothing(vkml):
    vkml.write("k.slang", KERNEL.format(size_is(2)))
    blocked = vkml.write("blocked", "a file where the folder should be")
    result = vkml("compile", "k.slang", "-v", env={"VKML_CACHE_DIR": blocked / "cache"}, code=0)
    assert "not cached" in result.err
    nowhere = {"VKML_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": None}
    assert build(vkml, env=nowhere) == (2, False)


@pytest.mark.parametrize("flags", [[], ["--no-fork"]])
def test_a_full_disk_fails_nothing_and_leaves_nothing(vkml, flags):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    vkml.write("k.slang", KERNEL.format(size_is(2)))
    full = {"preexec_fn": fill_disk, "restore_signals": False}
    assert "not cached" in vkml("compile", "k.slang", "-v", *flags, code=0, **full).err
    assert entries(vkml) == []


def test_the_same_build_stays_warm_and_another_does_not(vkml):
    original = vkml.program.resolve()
    (build_hash,) = re.findall(rb"[0-9a-f]{40}", (original.parent / "obj/hash.o").read_bytes())
    home = vkml.dir / "home"
    home.mkdir()
    for part in original.parent.iterdir():
        if part.is_dir():
            (home / part.name).symlink_to(part)
    vkml.program = home / "vkml"
    vkml.write("k.slang", KERNEL.format(size_is(2)))
    builds = [(build_hash, 1, False), (build_hash, 2, True), (b"0" * len(build_hash), 2, False)]
    for its_hash, date, is_warm in builds:
        vkml.program.unlink(missing_ok=True)
        vkml.write("home/vkml", original.read_bytes().replace(build_hash, its_hash)).chmod(0o755)
        os.utime(vkml.program, (date, date))
        assert build(vkml) == (2, is_warm)


def test_eight_runs_at_once_and_some_killed(vkml):
    vkml.write("k.slang", KERNEL.format(""))
    sizes = [1 + i % 2 for i in range(8)]
    runs = [
        vkml.start("compile", "k.slang", f"-DSIZE={size}", "-o", f"{i}.spv", start_new_session=True)
        for i, size in enumerate(sizes)
    ]
    # The first entry appears just as the others are about to write theirs.
    while not entries(vkml) and any(run.poll() is None for run in runs):
        time.sleep(0.002)
    for run in runs[6:]:
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs[:6]] == [0] * 6
    for size in (1, 2):
        assert build(vkml, f"-DSIZE={size}", "-o", "again.spv") == (size, True)
        for i in range(size - 1, 6, 2):
            assert (vkml.dir / f"{i}.spv").read_bytes() == (vkml.dir / "again.spv").read_bytes()


def test_the_limit_drops_what_was_used_longest_ago(vkml):
    vkml.write("k.slang", KERNEL.format(size_is(2)))
    share = 2**20 // 16
    for shard in "0123456789abcdef":
        for age in range(1, 5):
            path = vkml.write(f"cache/kernels/{shard}/{shard}{age:031}", bytes(share // 3 - 2000))
            os.utime(path, (time.time() - 100 * age, 0))
        os.utime(vkml.write(f"cache/kernels/{shard}/.vkml-1-1.tmp", b"abandoned"), (0, 0))
    before = set(entries(vkml))
    assert build(vkml, env={"VKML_CACHE_MB": 1}) == (2, False)
    [new] = set(entries(vkml)) - before
    shard = new.parent.name
    assert {path.name for path in before - set(entries(vkml))} == {
        f"{shard}{4:031}",
        ".vkml-1-1.tmp",
    }
    assert "VKML_CACHE_MB" in vkml("compile", "k.slang", env={"VKML_CACHE_MB": "lots"}, code=2).err


def test_another_slang_is_a_miss(vkml):
    vkml.write("k.slang", KERNEL.format(size_is(2)))
    bundled = vkml.program.resolve().parent / "slang"
    other = vkml.dir / "release/lib"
    shutil.copytree(bundled, other, copy_function=os.symlink)
    library = max(other.glob("libslang-compiler.so*"))
    library.rename(f"{library}.1")
    assert build(vkml, env={"VKML_SLANG_DIR": None}) == (2, False)
    assert build(vkml, env={"VKML_SLANG_DIR": other.parent}) == (2, False)
    assert build(vkml, env={"VKML_SLANG_DIR": other.parent}) == (2, True)


def test_the_command_shows_and_clears_only_its_own(vkml):
    assert vkml("cache", "--json", code=0).json()["kernels"] == 0
    entry = vkml.write(f"cache/kernels/a/{'a' * 32}", bytes(1000))
    strangers = [vkml.write(f"cache/{name}", "mine") for name in ("kernels/a/notes", "notes")]
    shown = vkml("cache", "--json", code=0).json()
    assert shown == {
        "folder": str(vkml.dir / "cache"),
        "kernels": 1,
        "bytes": 1000,
        "limit_bytes": 512 << 20,
    }
    assert "1 kernel," in vkml("cache", code=0).out
    assert "clear" in vkml("cache", "clean", code=2).err
    assert entry.exists()
    assert "removed 1 kernel" in vkml("cache", "clear", code=0).out
    assert entries(vkml) == strangers
    xdg = vkml("cache", env={"VKML_CACHE_DIR": None, "XDG_CACHE_HOME": vkml.dir}, code=0)
    assert xdg.out.startswith(f"{vkml.dir}/vkml:")


CONSTANTS = """
import size;
groupshared float staged[LENGTH];
[numthreads(LENGTH, 1, 1)] void main(RWStructuredBuffer<float> rows, uint i: SV_GroupIndex)
{
    staged[i] = rows[i];
    GroupMemoryBarrierWithGroupSync();
    rows[i] = staged[0];
}
"""


def test_a_new_value_of_a_specialization_constant_is_a_hit(vkml):
    vkml.write("k.slang", CONSTANTS)
    vkml.write("size.slang", "[SpecializationConstant] public const int LENGTH = 2;")
    assert build(vkml, "-s", "LENGTH=9") == (9, False)
    assert build(vkml) == (2, True)
    warm = vkml("compile", "k.slang", "--json", "-s", "LENGTH=5", env={"LD_DEBUG": "files"}, code=0)
    assert "libslang" not in warm.err and "libSPIRV-Tools" not in warm.err
    assert warm.out == vkml("compile", "k.slang", "--json", "-s", "LENGTH=5", "--no-cache").out
    assert warm.json()["kernels"][0]["shared_bytes"] == 20
    assert "type int, not '1.5'" in vkml("compile", "k.slang", "-s", "LENGTH=1.5", code=2).err
    assert "at least 1" in vkml("compile", "k.slang", "-s", "LENGTH=0", code=2).err


def test_a_constant_that_changes_its_kind(vkml):
    vkml.write("k.slang", KERNEL.format("import size;"))
    for declaration, is_patched in [
        ("[SpecializationConstant] public const int SIZE = 2;", True),
        ("public extern static const int SIZE = 2;", False),
    ]:
        vkml.write("size.slang", declaration)
        assert build(vkml, "-s", "SIZE=3") == (3, False)
        assert build(vkml, "-s", "SIZE=4") == (4, is_patched)
        assert build(vkml, "-s", "SIZE=3") == (3, True)
