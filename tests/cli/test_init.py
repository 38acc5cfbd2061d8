"""`vkml init` makes jobs that run as written."""

import json
import shutil


def test_every_kind_of_parameter(vkml):
    shutil.copy(vkml.root / "tests/cli/kernels/everything.slang", vkml.dir)
    job = vkml("init", "everything.slang", code=0).json()
    assert {"scene", "idle", "nodes", "totals", "result"} <= set(job["steps"][0]["args"])
    assert job["buffers"]["nodes"]["fill"]["next"] is None
    assert "hits = [4, 0, 0, 0]" in vkml.run_job(job, code=0).out


def test_only_what_is_read_gets_contents(vkml):
    vkml.write(
        "k.slang",
        """
        struct Link { float* target; };
        AppendStructuredBuffer<int> found;
        [numthreads(4, 1, 1)]
        void main(uint i: SV_DispatchThreadID, uniform float* pointed, StructuredBuffer<float> x,
                  RWStructuredBuffer<float> y, RWStructuredBuffer<float> sums,
                  RWStructuredBuffer<Atomic<uint>> hits, RWByteAddressBuffer raw,
                  RWByteAddressBuffer mixed, RWStructuredBuffer<Link> links,
                  RWStructuredBuffer<float*> pointers,
                  RWTexture2D<float> drawn, RWTexture2D<float> shaded)
        {
            uint count, stride;
            y.GetDimensions(count, stride);
            if (i < count - 1)
                y[i] = 2 + floor(x[i]);
            sums[i] += 5;
            hits[0].add(1);
            raw.Store(4 * i, i);
            mixed.Store<uint>(4 * i, uint(mixed.Load<float>(4 * i)));
            links[i].target = pointed;
            pointers[i] = pointed;
            found.Append(1);
            drawn[uint2(i, 0)] = 1;
            shaded[uint2(i, 0)] += 1;
        }
        """,
    )
    job = vkml("init", "k.slang", code=0).json()
    bare = {
        name for name, keys in job["buffers"].items() if not {"fill", "random", "data"} & set(keys)
    }
    assert bare == {"y", "raw", "links", "pointers", "found", "drawn"}
    printed = vkml.run_job(job, code=0).out
    assert "y = [2, 2, 2, unwritten]" in printed
    assert "sums = [5, 5, 5, 5]" in printed

    job["expect"] = {"y": [2, 2, 2, 0]}
    assert "never written" in vkml.run_job(job, code=1).out


def test_a_width_and_a_height_cover_the_group(vkml):
    vkml.write(
        "k.slang",
        """
        [numthreads(3, 2, 1)]
        void main(uint2 i: SV_DispatchThreadID, uniform uint width, uniform uint height,
                  RWStructuredBuffer<uint> y)
        {
            if (i.x < width && i.y < height)
                y[i.y * width + i.x] = 10 * i.y + i.x;
        }
        """,
    )
    job = vkml("init", "k.slang", code=0).json()
    assert "y = [0, 1, 2, 10, 11, 12]" in vkml.run_job(job, code=0).out


def test_guesses_and_paths(vkml):
    vkml.write(
        "lib/ops.slang",
        """
        interface IOp { static int get(); }
        struct Idle {};
        struct Seven : IOp { static int get() { return 7; } }
        """,
    )
    vkml.write(
        'my "src"/k.slang',
        """
        import ops;
        extern static const int BIAS;
        [numthreads(2, 1, 1)]
        void main<T : IInteger, Op : IOp, let N : int>(
            uint i: SV_DispatchThreadID, uniform uint count, RWStructuredBuffer<T> n)
        {
            if (i < count)
                n[i] = T(Op.get() * N + BIAS + EXTRA);
        }
        """,
    )
    args = (
        "init",
        'my "src"/k.slang',
        "-Ilib",
        "-DEXTRA=100",
        "-sN=1",
        "-sN=2",
        "-o",
        "jobs/new/k.json",
    )
    assert "chose Op=Seven" in vkml(*args, code=0).err
    text = (vkml.dir / "jobs/new/k.json").read_text()
    step = json.loads(text)["steps"][0]
    assert step["kernel"] == '../../my "src"/k.slang'
    assert step["specialize"] == {"N": 2, "T": "int", "Op": "Seven", "BIAS": 4}
    assert "[118, 118]" in vkml("run", "jobs/new/k.json", code=0).out

    assert "exists" in vkml(*args, code=2).err
    assert (vkml.dir / "jobs/new/k.json").read_text() == text


def test_asks_for_what_it_cannot_guess(vkml):
    vkml.write("k.slang", "interface IRare {}\n[numthreads(1, 1, 1)] void main<T : IRare>() {}")
    assert "'T : IRare' has no value; give it with -s T=TYPE" in vkml("init", "k.slang", code=2).err


def test_the_compilers_options_go_into_the_job(vkml):
    vkml.write(
        "k.slang", "[numthreads(1, 1, 1)] void main(RWStructuredBuffer<float3> y) { y[0] = 1; }"
    )
    flags = ["--scalar-layout", "--column-major", "--fast-math", "-X", "-O0"]
    job = vkml("init", "k.slang", *flags, code=0).json()
    wanted = {"layout": "scalar", "matrix_layout": "column", "fast_math": True, "flags": ["-O0"]}
    assert wanted.items() <= job["compile"].items()
    vkml.run_job(job, code=0)


def test_a_pointer_is_an_input_or_an_output_by_its_use(vkml):
    source = """struct Pair { float* x; float* y; };
        ConstantBuffer<Pair> pair;
        [numthreads(4, 1, 1)]
        void main(uint i: SV_DispatchThreadID, uniform int n, uniform float* z)
        { pair.y[i] = 2 + floor(pair.x[i] * z[i]); }"""
    vkml.write("k.slang", source)
    job = vkml("init", "k.slang", code=0).json()
    assert [name for name, keys in job["buffers"].items() if list(keys) == ["shape"]] == ["y"]
    assert job["steps"][1:] == [{"print": "y[:8]"}]
    assert "[2, 2, 2, 2, unwritten" in vkml.run_job(job, code=0).out
