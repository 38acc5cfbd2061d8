"""`vkml compile`: entry points, specialization, diagnostics and each kind of output."""

import json
import shutil
import subprocess

import pytest

SIMPLE = "[numthreads(1, 1, 1)] void main(RWStructuredBuffer<float> out) { out[0] = 1; }\n"

SPECIALIZABLE = """
    interface IOp { static int apply(int x); }
    struct Twice : IOp { static int apply(int x) { return 2 * x; } }
    struct Negate : IOp { static int apply(int x) { return -x; } }
    enum Mode { A, B = 7 };

    // extern struct Late : ICommentedOut;
    extern struct Late : IOp;
    extern static const int COUNT;
    namespace tuning { extern static const double RATE = 1; }
    namespace tuning { extern static const Mode MODE = Mode.A; }
    [vk::constant_id(5)] const int GROUP = 1;
    [vk::constant_id(6)] const bool FLAG = false;
    [vk::constant_id(7)] const float GAIN = 1;
    [vk::constant_id(8)] const int64_t WIDE = 0;
    struct Values { int items[COUNT]; int last; };

    [numthreads(GROUP, 1, 1)]
    void main<let N : int, Early : IOp, let M : Mode, let ON : bool = true, T : IFloat = double>(
        uint i: SV_DispatchThreadID, uint group: SV_GroupID, uniform Values values,
        RWStructuredBuffer<double> out)
    {
        if (i != 3)
            return;
        double all[] = { Early.apply(N), int(M), int(ON), sizeof(T), Late.apply(values.last),
                         tuning.RATE, int(tuning.MODE), group, FLAG ? i - 2 : 0, GAIN, WIDE };
        for (int k = 0; k < 11; k++)
            out[k] = all[k];
    }
"""
GOOD = {"N": -5, "Early": "Twice", "M": "B", "Late": "Negate", "COUNT": 2}


@pytest.fixture(scope="module")
def everything(module_vkml):
    shutil.copy(module_vkml.root / "tests/cli/kernels/everything.slang", module_vkml.dir)
    return module_vkml


def fields(struct):
    return {field["name"]: field for field in struct["fields"]}


def cc(vkml, *args, compiler="cc"):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    subprocess.run([compiler, *args], cwd=vkml.dir, check=True)


def test_all_four_kinds_of_specialization(vkml):
    vkml.write("k.slang", SPECIALIZABLE)
    more = {"tuning.RATE": 0.1, "MODE": 7, "GROUP": 2, "FLAG": True, "GAIN": 2.5, "WIDE": -(2**40)}
    job = {
        "kernel": "k.slang",
        "threads": 4,
        "specialize": GOOD | more,
        "args": {"values": {"items": [1, 2], "last": 3}, "out": {"shape": 11}},
        "expect": {"out": {"data": [-10, 7, 1, 8, -3, 0.1, 7, 1, 1, 2.5, -(2**40)], "ulp": 0}},
    }
    assert vkml.run_job(job, code=0).err == ""


def test_wrong_specializations(vkml):
    vkml.write("k.slang", SPECIALIZABLE)
    cases = [
        ({"Early": None}, "generic parameter 'Early : IOp' has no value"),
        ({"Early": None, "Erly": "Twice"}, "'Erly' is given; did you mean 'Early'?"),
        ({"COUNT": None}, "link-time constant 'COUNT : int' has no value"),
        ({"Late": None}, "link-time type 'Late : IOp' has no value"),
        ({"GRUOP": 2}, "did you mean 'GROUP'?"),
        ({"N": 1.5}, "'N' takes a value of type int, not '1.5'"),
        ({"COUNT": 2**31}, "'COUNT' takes a value of type int, not '2147483648'"),
        ({"GROUP": 1.5}, "'GROUP' takes a value of type int, not '1.5'"),
        ({"GROUP": 0}, "group size of 'main' comes to (0, 1, 1)"),
        ({"M": 3}, "'M' takes a value of type Mode, not '3'"),
        ({"Early": 4}, "'Early' takes a type, not '4'"),
        ({"Early": "float"}, "Early=float"),
        ({"Late": "float"}, "does not conform"),
    ]
    # One worker runs them all, so Slang starts once.
    for i, (change, _) in enumerate(cases):
        settings = {name: value for name, value in (GOOD | change).items() if value is not None}
        job = {"kernel": "k.slang", "threads": 1, "specialize": settings, "expect": {"out": [0]}}
        vkml.write(f"{i:02}.json", job | {"buffers": {"out": [0]}})
    tests = vkml("test", ".", "-j1", "--json", code=1).json()["tests"]
    for test, (_, message) in zip(tests, cases, strict=True):
        assert message in test["message"]


def test_entry_points(vkml):
    vkml.write(
        "k.slang",
        """
        RWStructuredBuffer<float> out;
        [shader("compute")] [numthreads(2, 1, 1)] void marked() { out[0] = 1; }
        [numthreads(3, 1, 1)] void unmarked() { out[0] = 2; }
        [numthreads(1, 1, 1)] void generic<T : IFloat>() { out[0] = T(1).toFloat(); }
        [shader("fragment")] float4 shade() : SV_Target { return 0; }
        """,
    )
    table = vkml("compile", "k.slang", code=0).out
    assert "marked: groups of 2x1x1" in table
    assert "unmarked: groups of 3x1x1" in table
    assert "generic: the generic parameter 'T : IFloat' has no value" in table
    assert "shade" not in table
    assert vkml("compile", "k.slang", "--asm", code=2).err.endswith(": marked, unmarked, generic\n")
    assert "did you mean 'marked'" in vkml("compile", "k.slang", "-e", "markd", code=2).err
    assert "no compute entry point 'shade'" in vkml("compile", "k.slang", "-eshade", code=2).err
    assert "LocalSize 3 1 1" in vkml("compile", "k.slang", "-eunmarked", "--asm", code=0).out


def test_the_group_size_of_glsl_is_never_dropped(vkml):
    source = "#version 450\n{}layout(local_size_x = 64, local_size_y = 2) in;\n{}void main() {{}}\n"
    vkml.write("k.slang", source.format("", ""))
    assert '[shader("compute")] before' in vkml("compile", "k.slang", "-e", "main", code=2).err
    for parts, size in [(("", '[shader("compute")] '), "64x2x1"), (("// ", ""), "1x1x1")]:
        vkml.write("k.comp", source.format(*parts))
        assert size in vkml("compile", "k.comp", "-e", "main", code=0).out


def test_diagnostics_name_the_place(vkml):
    vkml.write("k.slang", "import helper;\n" + SIMPLE)
    vkml.write("helper.slang", "int f()\n{\n    return missing;\n}\nint g() { return absent; }\n")
    err = vkml("compile", "k.slang", "-o", "k.spv", code=2).err
    assert err.startswith("helper.slang:3:12: undefined identifier")
    assert "\nhelper.slang:5:18: " in err
    assert "\x1b" not in err
    assert not (vkml.dir / "k.spv").exists()

    vkml.write("helper.slang", "int f() { int x = 1.5; return x; }\n")
    for _ in ("cold", "warm"):
        assert vkml("compile", "k.slang", code=0).err.startswith("helper.slang:1:19: warning: ")
    assert "absent.slang: no such file" in vkml("compile", "absent.slang", code=2).err


def test_files_as_editors_save_them(vkml):
    def save(path, text):
        vkml.write(path, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())

    save("dé jà/my kérnel.slang", 'import vkml.activation;\nimport empty;\n#include "a b.h"\n')
    save(
        "dé jà/a b.h",
        "#define TWO \\\n  2\n" + SIMPLE.replace("(1,", "(TWO,").replace("= 1", "= Relu.apply(1)"),
    )
    vkml.write("dé jà/empty.slang", "")
    args = ("-o", "o $#.spv", "--depfile", "k.d", "--json")
    kernel = vkml("compile", "dé jà/my kérnel.slang", *args, code=0).json()["kernels"][0]
    assert kernel["group_size"] == [2, 1, 1]

    def is_up_to_date():
        rules = ["make", "--question", "-f", "k.d", "--eval", "%.spv:;true", "o $#.spv"]
        return subprocess.run(
            rules, cwd=vkml.dir, env={"PATH": vkml.env["PATH"]}, check=False
        ).returncode

    assert "kernels/activation.slang" in (vkml.dir / "k.d").read_text()
    assert is_up_to_date() == 0
    (vkml.dir / "dé jà/a b.h").unlink()
    assert is_up_to_date() == 1


@pytest.mark.parametrize("mark", "=;|")
def test_a_depfile_refuses_what_it_cannot_quote(vkml, mark):
    vkml.write(f"a{mark}b/k.slang", SIMPLE)
    result = vkml("compile", f"a{mark}b/k.slang", "-o", "k.spv", "--depfile", "k.d", code=2)
    assert f"a path with '{mark}'" in result.err
    assert not (vkml.dir / "k.spv").exists()


@pytest.mark.parametrize(("encoding", "letter"), [("cp1252", "é"), ("utf-16", "é"), ("sjis", "表")])
def test_a_source_compiles_as_its_utf8_twin_does(vkml, encoding, letter):
    sources = {
        "k.slang": '// é\n#include "x.h"\n/* é*/ import y; // é\n'
        "[numthreads(X, Y, 1)] void main() {}",
        "x.h": "#define X 2 // é\n#undef X\n#define X 3\n",
        "y.slang": "// naiveté\npublic static const int Y = 5;\n",
    }
    for name, text in sources.items():
        vkml.write(name, text.replace("é", letter).encode(encoding))
    assert "3x5x1" in vkml("compile", "k.slang", code=0).out


def test_a_type_may_be_given_as_a_dtype(vkml):
    source = """extern struct Late; typealias u8 = uint2;
        [numthreads(1, 1, 1)] void main<T, U>(uniform T* t, uniform U* u, uniform Late* late) {}"""
    vkml.write("k.slang", source)
    settings = "-sT=f16", "-sU=u8", "-sLate=float64"
    kernel = vkml("compile", "k.slang", *settings, "--json", code=0).json()["kernels"][0]
    assert [target["size"] for target in kernel["targets"]] == [2, 8, 8]


def test_the_library_is_found_unless_a_file_has_that_path(vkml):
    args = "vkml/softmax.slang", "-eforward", "-sT=f32"
    assert "forward: groups of" in vkml("compile", *args, code=0).out
    assert vkml("init", *args, code=0).json()["steps"][0]["kernel"] == "vkml/softmax.slang"
    vkml.write("vkml/softmax.slang", SIMPLE)
    assert vkml("init", args[0], code=0).json()["steps"][0]["kernel"] == "./vkml/softmax.slang"


def test_two_blocks_of_push_constants(vkml):
    vkml.write(
        "k.slang",
        """
        struct P { float a; };
        [[vk::push_constant]] ConstantBuffer<P> p;
        [numthreads(1, 1, 1)]
        void main(uniform float b, RWStructuredBuffer<float> out) { out[0] = p.a + b; }
        """,
    )
    assert "two blocks of push constants" in vkml("compile", "k.slang", code=2).err


def test_flags(vkml):
    vkml.write("k.slang", "import glsl;\n" + SIMPLE)
    assembly = vkml("compile", "k.slang", "-X-profile", "-Xspirv_1_6", "--asm", code=0).out
    assert "; Version: 1.6" in assembly
    assert "'-bogus'" in vkml("compile", "k.slang", "-X-bogus", code=2).err
    assert "refused" in vkml("compile", "k.slang", "-X-dump-intermediates", code=2).err


def test_outputs_never_replace_sources(everything):
    source = (everything.dir / "everything.slang").read_text()
    for args, message in [
        (("-o", "./everything.slang"), "will not write over a source"),
        (("-o", "same", "--header", "same"), "two outputs"),
        (("-o", "new/same", "--header", "./new/same"), "two outputs"),
        (("--depfile", "k.d"), "needs a target"),
    ]:
        assert message in everything("compile", "everything.slang", *args, code=2).err
    assert (everything.dir / "everything.slang").read_text() == source
    everything("compile", "everything.slang", "-o/dev/null", "--header=/dev/null", code=0)


def test_reflection(everything):
    everything("compile", "everything.slang", "-sWIDTH=4", "--reflect", "r.json", code=0)
    kernel = json.loads((everything.dir / "r.json").read_text())
    assert (kernel["group_size"], kernel["shared_bytes"]) == ([4, 2, 1], 48)
    assert "bufferDeviceAddress" in kernel["needs"]

    scope = fields(kernel["globals"]["element"]) | fields(kernel["parameters"]["element"])
    assert not {"WIDTH", "i"} & set(scope)
    assert not scope["idle"]["type"]["used"]
    assert scope["picture"]["type"]["format"] == "rgba8"
    descriptors = {(d["set"], d["binding"]): d for d in kernel["descriptors"]}
    written = {
        name
        for name, field in scope.items()
        if descriptors.get((field["type"].get("set"), field["type"].get("binding")), {}).get(
            "written"
        )
    }
    assert written == {"result", "found", "picture", "texels"}
    hits = fields(scope["totals"]["type"]["element"])["hits"]["type"]
    assert descriptors[hits["set"], hits["binding"]]["written"]
    assert hits["set"] == 3

    node = fields(kernel["targets"][scope["nodes"]["type"]["target"]])
    assert [field["offset"] for field in node.values()] == [0, 16, 24, 28, 32, 56]
    assert node["next"]["type"] == scope["nodes"]["type"]
    assert node["mode"]["type"]["enum"] == {"Slow": 0, "Fast": 200}
    transform = node["transform"]["type"]
    assert (transform["stride"], transform["element"]["stride"]) == (4, 8)


def test_the_table(everything):
    rows = [
        line.split() for line in everything("compile", "everything.slang", code=0).out.splitlines()
    ]
    assert ["idle", "StructuredBuffer<float>", "unused", "4"] in rows
    assert ["nodes", "Ptr<Node>", "push", "constants", "0", "8", "64"] in rows
    assert ["transform", "float2x3", "32", "24", "8", "by", "columns"] in rows


@pytest.mark.parametrize(
    ("body", "needs_type"),
    [
        ("x[1] = x[0];", False),
        ("x[1] = bit_cast<BFloat16>(uint16_t(bit_cast<uint16_t>(x[0]) ^ 0x8000));", False),
        ("y[0] = float(x[0]);", True),
        ("x[0] = BFloat16(y[0]);", True),
    ],
)
def test_bf16_that_is_only_stored_needs_no_such_type(vkml, body, needs_type):
    source = f"[numthreads(1, 1, 1)] void main(uniform BFloat16* x, uniform float* y) {{ {body} }}"
    vkml.write("k.slang", source)
    assert ("shaderBFloat16Type" in vkml("compile", "k.slang", code=0).out) == needs_type


def test_narrow_floats_and_cooperative_matrices(vkml):
    vkml.write(
        "k.slang",
        """
        using namespace linalg;
        typealias Use = CoopMatMatrixUse;
        typealias Order = CoopMatMatrixLayout;
        static const MemoryScope SCOPE = MemoryScope.Subgroup;
        StructuredBuffer<BFloat16> brain;
        StructuredBuffer<FloatE4M3> tiny;
        RWStructuredBuffer<half> source;
        RWStructuredBuffer<float> sums;
        [numthreads(32, 1, 1)] void main()
        {
            let a = CoopMat<half, SCOPE, 16, 32, Use.MatrixA>.Load<Order.RowMajor>(source, 0, 32);
            let b = CoopMat<half, SCOPE, 32, 8, Use.MatrixB>(1.0h);
            let start = float(brain[0]) + float(tiny[0]);
            let c = CoopMat<float, SCOPE, 16, 8, Use.MatrixAccumulator>(start);
            coopMatMulAdd<float, false>(a, b, c).Store<Order.RowMajor>(sums, 0, 8);
        }
        """,
    )
    kernel = vkml("compile", "k.slang", "--json", code=0).json()["kernels"][0]
    product = {"m": 16, "n": 8, "k": 32, "input": "f16", "sum": "f32", "scope": "subgroup"}
    assert kernel["cooperative_matrices"] == [product]
    types = [field["type"] for field in kernel["globals"]["element"]["fields"]]
    assert [(t["element"]["dtype"], t["stride"]) for t in types[:2]] == [("bf16", 2), ("f8e4m3", 1)]
    assert [d["binding"] for d in kernel["descriptors"] if d["written"]] == [3]


@pytest.mark.parametrize(("compiler", "language"), [("cc", "-std=c11"), ("c++", "-std=c++11")])
def test_the_header(everything, compiler, language):
    name = f"use.{'c' if compiler == 'cc' else 'cpp'}"
    for header in ("2 wide.h", "other.h"):
        everything("compile", "everything.slang", "--header", header, "-o", "k.spv", code=0)
    everything.write(
        name,
        """
        #include "2 wide.h"
        #include "2 wide.h"
        #include "other.h"
        #include <stdio.h>
        static_assert(OTHER_GROUP_SIZE_Y == 2 && OTHER_TOTALS_SET == 3, "");
        static_assert(OTHER_MODE_FAST == 200, "");
        static_assert(sizeof(other_Node) == 64 && offsetof(other_Node, transform[2][1]) == 52, "");
        static_assert(offsetof(other_Awkward, delete_[1].value) == 48, "");
        static_assert(offsetof(other_Awkward, linux_[2][1]) == 100, "");
        static_assert(sizeof other_bindings / sizeof *other_bindings == OTHER_BINDING_COUNT, "");
        static_assert(sizeof(other_parameters) == OTHER_PUSH_BYTES, "");
        int main(void) { return fwrite(k2_wide_spirv, sizeof k2_wide_spirv, 1, stdout) != 1; }
        """,
    )
    cc(
        everything,
        language,
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        name,
        "-o",
        "use",
        compiler=compiler,
    )
    assert (
        subprocess.check_output(everything.dir / "use") == (everything.dir / "k.spv").read_bytes()
    )


def test_a_slang_that_will_not_do(vkml):
    vkml.write("k.slang", SIMPLE)
    vkml.write("old/lib/old.c", 'const char *spGetBuildTagString(void) { return "2026.4.2"; }')
    env = {"VKML_SLANG_DIR": "old"}
    assert (
        "found no libslang-compiler.so in 'old'" in vkml("compile", "k.slang", env=env, code=3).err
    )
    cc(vkml, "-shared", "-fPIC", "old/lib/old.c", "-o", "old/lib/libslang-compiler.so")
    assert (
        "Slang 2026.4.2, and vkml needs 2026.5" in vkml("compile", "k.slang", env=env, code=3).err
    )


@pytest.mark.parametrize(("version", "code"), [("v2023.1", 0), ("v2026.4", 2)])
def test_only_a_recent_validator_can_refuse(vkml, version, code):
    """The program runs from a home of its own, whose validator rejects everything."""
    unused = "ContextCreate ContextDestroy ValidatorOptionsCreate ValidatorOptionsDestroy"
    unused += " ValidatorOptionsSetScalarBlockLayout ValidatorOptionsSetWorkgroupScalarBlockLayout"
    unused += " DiagnosticDestroy BinaryToText TextDestroy"
    vkml.write(
        "home/vulkan/lib/tools.c",
        f'const char *spvSoftwareVersionString(void) {{ return "{version}"; }}\n'
        "int spvValidateWithOptions(void) { return -1; }\n"
        + "".join(f"void *spv{name}(void) {{ return 0; }}\n" for name in unused.split()),
    )
    cc(
        vkml,
        "-shared",
        "-fPIC",
        "home/vulkan/lib/tools.c",
        "-o",
        "home/vulkan/lib/libSPIRV-Tools-shared.so",
    )
    (vkml.dir / "home/slang").symlink_to(vkml.program.resolve().parent / "slang")
    vkml.program = shutil.copy2(vkml.program, vkml.dir / "home")
    vkml.write("k.slang", SIMPLE)
    err = vkml("compile", "k.slang", code=code).err
    assert f"SPIRV-Tools {version[1:]} rejects" in err
    assert ("warning: the validator is outdated" in err) == (code == 0)


def test_the_table_names_push_constants_plainly_and_what_can_be_specialized(vkml):
    vkml.write(
        "k.slang",
        """
        [vk::constant_id(0)] const int GROUP = 1;
        extern static const int BIAS = 2;
        struct Sizes { int n; }
        [[vk::push_constant]] Sizes sizes;
        [numthreads(GROUP, 1, 1)]
        void main<T : IInteger>(RWStructuredBuffer<T> y) { y[0] = T(sizes.n + BIAS); }
        """,
    )
    table = vkml("compile", "k.slang", "-sT=int", code=0).out
    assert " ConstantBuffer<Sizes> " in table
    assert "  specializable: T, BIAS, GROUP\n" in table
