"""Tries the installed program, the archives and the CMake package as their users meet them: made
from a checkout that has since been deleted, in a path with spaces."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("VKML_BIN", ROOT / "build/vkml")).absolute().parent
PREFIX = "my prefix"

LIBRARY_JOB = {
    "buffers": {
        "x": {"dtype": "f32", "data": [1, 2, 3, 4]},
        "total": {"dtype": "f32", "shape": [1]},
    },
    "steps": [{"job": "vkml/sum.json", "args": {"x": "x", "y": "total"}}],
    "expect": {"total": [10]},
}


def run(*command, code=0, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == code, done.stdout
    return done.stdout


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def copy_checkout(checkout):
    """With its dependencies and objects, so that nothing is fetched or compiled again."""
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "build"))
    shutil.copytree(BUILD / "obj", checkout / "build/obj")
    shutil.copytree(
        ROOT / ".deps",
        checkout / ".deps",
        symlinks=True,
        ignore=shutil.ignore_patterns("venv", "*.lock"),
        copy_function=link_or_copy,
    )


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """A folder with the installed tree, and the unpacked archives as `full` and `gpu`."""
    folder = tmp_path_factory.mktemp("products")
    checkout = folder / "my checkout"
    copy_checkout(checkout)
    run("make", "BUILD=build", "install", f"PREFIX={folder / PREFIX}", cwd=checkout)
    for name, software_device in (("full", 1), ("gpu", 0)):
        run("make", "BUILD=build", "dist", f"SOFTWARE_DEVICE={software_device}", cwd=checkout)
        [archive] = checkout.glob("build/*.tar.gz")
        archive = archive.rename(folder / f"{name}.tar.gz")
        (folder / name).mkdir()
        run("tar", "--extract", "--strip-components=1", "--file", archive, cwd=folder / name)
    shutil.rmtree(checkout)
    return folder


@pytest.fixture
def vkml(tmp_path):
    """Runs a tree's program in an empty folder, with a new home as its whole environment."""

    def run_in(tree, *args):
        return run(tree / "bin/vkml", *args, cwd=tmp_path, env={"HOME": str(tmp_path)})

    return run_in


@pytest.mark.parametrize("name", [PREFIX, "full"])
def test_runs_a_job_and_a_library_kernel(products, name, vkml, tmp_path):
    vkml(products / name, "run", products / name / "share/doc/vkml/testdata/saxpy.json")
    (tmp_path / "job.json").write_text(json.dumps(LIBRARY_JOB))
    assert "1 passed, 0 failed" in vkml(products / name, "test", "job.json")


def test_gpu_archive_is_small_and_compiles(products, vkml):
    assert (products / "gpu.tar.gz").stat().st_size < 32 << 20
    assert not list((products / "gpu").rglob("libvulkan_lvp*"))
    kernel = products / "gpu/share/doc/vkml/testdata/saxpy.slang"
    assert "OpEntryPoint GLCompute" in vkml(products / "gpu", "compile", kernel, "--asm")


@pytest.mark.parametrize("name", [PREFIX, "full", "gpu"])
def test_no_link_leaves_the_tree(products, name):
    tree = (products / name).resolve()
    for path in tree.rglob("*"):
        assert path.resolve(strict=True).is_relative_to(tree), path


@pytest.mark.parametrize("name", ["full", "gpu"])
def test_archive_needs_only_the_base_system(products, name):
    base = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libz.", "libstdc++.", "libgcc_s.")
    home = (products / name / "lib/vkml").resolve()
    for binary in [home / "vkml", *home.rglob("*.so*")]:
        for line in run("ldd", binary).splitlines():
            library, _, place = line.strip().partition(" => ")
            assert not place or place.startswith(str(home)) or library.startswith(base), binary


@pytest.mark.parametrize(
    "path, part",
    [
        ("man/man1/vkml.1", ".TH"),
        ("bash-completion/completions/vkml", "gradcheck"),
        ("zsh/site-functions/_vkml", "#compdef vkml"),
        ("fish/vendor_completions.d/vkml.fish", "gradcheck"),
        ("vkml/job.schema.json", "$schema"),
        ("doc/vkml/NOTICES.md", "Slang"),
    ],
)
def test_installs_its_documents(products, path, part):
    assert part in (products / PREFIX / "share" / path).read_text()


MIT, BSD = "Permission is hereby granted", "Redistribution and use in source and binary forms"
APACHE = "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION"
GPL = "GNU GENERAL PUBLIC LICENSE Version 3"

# The start of a library's name, and for each licence that it needs, its path and some of its terms.
LICENSES = {
    "libslang": {
        "slang/LICENSE": "LLVM Exceptions",
        "Apache-2.0.txt": APACHE,
        **{f"slang/{part}.txt": BSD for part in ("glslang", "lz4", "cmark-gfm")},
        **{f"slang/{part}.txt": MIT for part in ("miniz", "unordered_dense", "fast_float")},
        "slang/SPIRV-Headers.txt": MIT,
    },
    "libSPIRV-Tools": {"spirv-tools*": APACHE},
    "libvulkan.": {"libvulkan-loader*": APACHE},
    "libvulkan_lvp": {"mesa.txt": MIT},
    "libVkLayer": {"vulkan-validation-layers*": APACHE},
    "libLLVM": {"libllvm*": APACHE},
    "libstdc++": {"libstdc++": "RUNTIME LIBRARY EXCEPTION", "GPL-3.0.txt": GPL},
    "libgcc_s": {"gcc-libs": "RUNTIME LIBRARY EXCEPTION", "GPL-3.0.txt": GPL},
    "libiconv": {"libiconv*": "GNU LESSER GENERAL PUBLIC LICENSE"},
    "libicu": {"icu*": MIT},
    "libz.": {"libzlib*": "Permission is granted to anyone"},
    "libzstd": {"zstd*": BSD},
    "libpng": {"libpng*": "PNG Reference Library"},
    "libxxhash": {"libxxhash*": BSD},
    "libxshmfence": {"xorg-libxshmfence*": "Permission to use"},
    **{name: {f"{name}*": MIT} for name in ("libcjson", "libdrm", "libexpat", "libxcb", "libxml2")},
    **{name: {f"xorg-{name.lower()}*": "Permission"} for name in ("libX11", "libXau", "libXdmcp")},
}


def words_of(paths):
    """Of files, and of all files in folders, with single spaces."""
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return " ".join(word for file in files for word in file.read_text(errors="replace").split())


@pytest.mark.parametrize("name", [PREFIX, "full", "gpu"])
def test_every_library_comes_with_its_licence_texts(products, name):
    doc = products / name / "share/doc/vkml"
    found = (products / name / "lib").rglob("*.so*")
    libraries = {path.name for path in found if not path.name.startswith("libvkml")}
    assert len(libraries) >= 3
    for library in libraries:
        needed = [texts for start, texts in LICENSES.items() if library.startswith(start)]
        assert needed, f"add {library} to NOTICES.md, and to LICENSES"
        for pattern, terms in needed[0].items():
            assert terms in words_of(doc.glob(f"licenses/{pattern}")), f"{library}: {pattern}"
    for link in re.findall(r"\]\((.*?)\)", (doc / "NOTICES.md").read_text()):
        assert (doc / link).is_file(), link


def test_uninstall_removes_only_its_own(products, tmp_path):
    prefix = tmp_path / PREFIX
    shutil.copytree(products / PREFIX, prefix, symlinks=True, copy_function=link_or_copy)
    (prefix / "bin/other").touch()
    run("make", "uninstall", f"PREFIX={prefix}", cwd=ROOT)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == [prefix / "bin/other"]


def plant_fault(example):
    """In the example's import, which only the depfile names."""
    imported = example / "polynomial.slang"
    imported.write_text(imported.read_text().replace("* x +", "* x -"))


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_example(products, tmp_path, generator):
    source, build = tmp_path / "my project", tmp_path / "my build"
    shutil.copytree(products / PREFIX / "share/doc/vkml/examples/cmake", source)
    # The example's own Vulkan code uses the loader and device that vkml was built with.
    vulkan = BUILD / "vulkan"
    env = os.environ | {"VK_ADD_DRIVER_FILES": str(vulkan / "share/vulkan/icd.d"), "MAKEFLAGS": ""}
    search = f"-DCMAKE_PREFIX_PATH={products / PREFIX};{vulkan}"

    run("cmake", "-S", source, "-B", build, "-G", generator, search, env=env)
    assert "Compiling kernel" in run("cmake", "--build", build, env=env)
    assert "0 tests failed out of 2" in run("ctest", "--output-on-failure", cwd=build, env=env)
    assert "Compiling kernel" not in run("cmake", "--build", build, env=env)

    plant_fault(source)
    assert "Compiling kernel" in run("cmake", "--build", build, env=env)
    assert "2 tests failed out of 2" in run("ctest", code=8, cwd=build, env=env)


@pytest.mark.parametrize("tool, file", [("make", "Makefile"), ("ninja", "build.ninja")])
def test_the_manuals_recipe_follows_an_import(products, tmp_path, tool, file):
    doc = products / PREFIX / "share/doc/vkml"
    shutil.copytree(doc / "examples/cmake", tmp_path, dirs_exist_ok=True)
    manual = (doc / "docs/build-integration.md").read_text()
    (tmp_path / file).write_text(manual.split(f"```{tool}\n")[1].split("```")[0])
    env = {"PATH": f"{products / PREFIX / 'bin'}:{os.environ['PATH']}", "HOME": str(tmp_path)}

    def compiles():
        return "vkml compile" in run(tool, "cubic.h", cwd=tmp_path, env=env)

    assert compiles()
    assert not compiles()
    plant_fault(tmp_path)
    assert compiles()
    assert not compiles()


@pytest.mark.parametrize("library", ["libvkml.so", "libvkml.a"])
def test_a_library_exports_the_header_and_nothing_else(products, library):
    tree = products / PREFIX
    headers = "".join(path.read_text() for path in tree.glob("include/*.h"))
    declared = re.findall(r"^VKML_API [^(]*?(\w+)\(", headers, re.M)
    table = "--dynamic" if library.endswith(".so") else "--extern-only"
    listing = run("nm", table, "--defined-only", tree / "lib" / library)
    assert sorted(re.findall(r"^\w+ \w (\w+)", listing, re.M)) == sorted(declared)
    assert re.search(r"SONAME +libvkml.so.0\n", run("objdump", "-p", tree / "lib/libvkml.so"))


@pytest.mark.parametrize("linking", ["shared", "static"])
@pytest.mark.parametrize("tool", ["pkg-config", "cmake"])
def test_host_example(products, vkml, tmp_path, tool, linking):
    """With pkg-config, the shared library comes from the archive, which has its dependencies."""
    tree = products / ("full" if tool == "pkg-config" else PREFIX)
    shutil.copytree(tree / "share/doc/vkml/examples/host", tmp_path, dirs_exist_ok=True)
    assert len((tmp_path / "main.c").read_text().splitlines()) < 50
    if tool == "cmake":
        lists = tmp_path / "CMakeLists.txt"
        lists.write_text(lists.read_text().replace("vkml::shared", f"vkml::{linking}"))
        run("cmake", ".", f"-DCMAKE_PREFIX_PATH={tree}", cwd=tmp_path)
        run("cmake", "--build", ".", cwd=tmp_path, env=os.environ | {"MAKEFLAGS": ""})
    else:
        static = ["--static"] if linking == "static" else []
        flags = run("pkg-config", "--cflags", "--libs", *static, tree / "lib/pkgconfig/vkml.pc")
        flags = flags.replace("-lvkml", "-l:libvkml.a") if static else flags
        rpath = f"-Wl,-rpath,{tree / 'lib'}"
        run("cc", "-std=c11", "main.c", "-o", "host", *flags.split(), rpath, cwd=tmp_path)
    assert ("libvkml" in run("ldd", tmp_path / "host")) == (linking == "shared")

    vkml(tree, "tune", "saxpy.json", "--seconds", "0.01")
    home = {"VKML_HOME": str(tree / "lib/vkml")} if linking == "static" else {}
    assert run("./host", cwd=tmp_path, env={"HOME": str(tmp_path)} | home) == "11 22 33\n"


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_host_with_its_job_compiled_in(products, vkml, tmp_path, generator):
    """The program then needs no file of the job's or of vkml's."""
    tree, source, build = products / PREFIX, tmp_path / "my project", tmp_path / "my build"
    shutil.copytree(tree / "share/doc/vkml/examples/host", source)
    main = (source / "main.c").read_text().replace("<vkml.h>", '<vkml.h>\n#include "saxpy.h"')
    from_memory = 'vkml_job_load_memory(saxpy_vkml, sizeof saxpy_vkml, "saxpy.vkml"'
    (source / "main.c").write_text(main.replace('vkml_job_load("saxpy.json"', from_memory))
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(host C)\nfind_package(vkml REQUIRED)\n"
        "vkml_add_job(saxpy SOURCE saxpy.json DEVICES sim:nvidia sim:amd PARAMS a=5 HEADER)\n"
        "add_executable(host main.c)\ntarget_link_libraries(host PRIVATE saxpy vkml::static)\n"
    )
    env = os.environ | {"MAKEFLAGS": ""}

    def compiles():
        return "Compiling job" in run("cmake", "--build", build, env=env)

    run("cmake", "-S", source, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={tree}", env=env)
    assert compiles() and not compiles()
    vkml(tree, "tune", source / "saxpy.json", "--seconds", "0.01")
    assert compiles() and not compiles()
    kernel = source / "saxpy.slang"
    kernel.write_text(kernel.read_text().replace("+=", "-="))
    assert compiles()

    shutil.rmtree(source)
    assert run(build / "host", env={"VKML_DEVICE": "sim:amd"}) == "-9 -18 -27\n"
    run("strip", build / "host")
    assert (build / "host").stat().st_size < 2_000_000


def test_host_example_inside_an_engine(products, tmp_path):
    tree, vulkan = products / PREFIX, BUILD / "vulkan"
    shutil.copytree(tree / "share/doc/vkml/examples/host", tmp_path, dirs_exist_ok=True)
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={tree};{vulkan}", cwd=tmp_path)
    run("cmake", "--build", ".", cwd=tmp_path, env=os.environ | {"MAKEFLAGS": ""})
    env = {"HOME": str(tmp_path)}
    if (vulkan / "share/vulkan/icd.d").exists():
        env["VK_DRIVER_FILES"] = str(vulkan / "share/vulkan/icd.d")
    assert run("./in_engine", cwd=tmp_path, env=env).endswith("11 22 33\n")

    headers = [f"-I{tree / 'include'}", f"-I{vulkan / 'include'}"]
    strict = ["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    run("c++", *strict, *headers, "-xc++", "-", input="#include <vkml_vulkan.h>\n")
