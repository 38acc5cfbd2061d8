"""What `compile` finds that a kernel does through each pointer. Barriers are placed by it."""

import pytest

PRELUDE = """
struct Pair { float* source; int pad; float* target; };
struct Node { Node* next; float value; };
groupshared float staged[4];
static float* kept;
[noinline] float fetch(float* from, int i) { return from[i]; }
[noinline] void aim(out float* result, float* at) { result = at + 1; }
[noinline] void move(Pair pair, int i) { pair.target[i] = pair.source[i]; }
"""

# What the body does through a, b and c: reads, writes, both (x) or nothing. None is untraced.
BODIES = {
    "plain": ("b[n] = a[n + 1];", "rw-"),
    "update": ("c[n] += 1;", "--x"),
    "cast": ("((float4*)b)[n] = loadAligned<16>((float4*)(a + 4));", "rw-"),
    "choice": ("(n > 0 ? a : b)[0] = c[0];", "wwr"),
    "swap": (
        "var p = a; var q = b;"
        "for (int i = 0; i < n; i++) { q[i] = p[i]; let t = p; p = q; q = t; }",
        "xx-",
    ),
    "late": (
        "var p = a; var q = a; for (int i = 0; i < n; i++) { *p = 1; p = q; q = c; }",
        "w-w",
    ),
    "null_test": ("if (c != nullptr) b[0] = a[0];", "rw-"),
    "fields": ("Pair p[2]; p[n].source = a; p[n].target = c; move(p[n / 2], n);", "r-w"),
    "array": ("float* p[2] = {a, b}; p[n][0] = c[0];", "wwr"),
    "calls": ("float* p; aim(p, b); *p = fetch(a, n) + fetch(c, n);", "rwr"),
    "global": ("kept = c; aim(kept, kept); *kept = *a;", "r-w"),
    "atomic": ("InterlockedAdd(*(int*)b, int(*a));", "rx-"),
    "bytes": ("*(float*)(uint64_t(b) + n) = *(float*)((uint64_t(a) + 15) & ~15ull);", "rw-"),
    "alignment": ("if (uint64_t(a) % 16 == 0) b[uint64_t(a) & 3] = 1;", "-w-"),
    "matrix": (
        "linalg.CoopMat<float, MemoryScope.Subgroup, 8, 8, linalg.CoopMatMatrixUse.MatrixA>"
        ".Load<linalg.CoopMatMatrixLayout.RowMajor>(a, 0, 8)"
        ".Store<linalg.CoopMatMatrixLayout.RowMajor>(c, 0, 8);",
        "r-w",
    ),
    "loaded": ("b[0] = ((Node*)a).next.value;", None),
    "stored": ("*(float**)b = a;", None),
    "stored_as_number": ("*(uint64_t*)b = uint64_t(a) + 4;", None),
    "number": ("*(float*)uint64_t(n) = *a;", None),
    "number_or_pointer": ("*(float*)(n > 0 ? uint64_t(a) : uint64_t(n)) = 1;", None),
    "difference": ("a[(uint64_t(b) - uint64_t(a)) / 4] = 1;", None),
    "mixed": ("*(float*)(uint64_t(a) ^ uint64_t(n)) = 1;", None),
}


def uses(kernel):
    if not kernel["pointers_traced"]:
        assert all(pointer["read"] and pointer["written"] for pointer in kernel["pointers"])
        return None
    return "".join("-rwx"[p["read"] + 2 * p["written"]] for p in kernel["pointers"])


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_each_way_to_use_a_pointer(vkml, level):
    parameters = "uniform float* a, uniform float* b, uniform float* c, uniform int n"
    entries = [
        f"[numthreads(8, 1, 1)] void {name}_({parameters}) {{ {body} }}"
        for name, (body, _) in BODIES.items()
    ]
    vkml.write("k.slang", PRELUDE + "\n".join(entries))
    kernels = vkml("compile", "k.slang", "--json", f"-X{level}", code=0).json()["kernels"]
    found = {kernel["entry"][:-1]: uses(kernel) for kernel in kernels}
    assert found == {name: wanted for name, (_, wanted) in BODIES.items()}


def test_pointers_are_listed_by_block_and_offset(vkml):
    source = """ConstantBuffer<Pair[2]> pairs;
        [numthreads(1, 1, 1)] void main(uniform int n, uniform float* own)
        { let pair = pairs[n]; *pair.target = *pair.source + *own; }"""
    vkml.write("k.slang", PRELUDE + source)
    [kernel] = vkml("compile", "k.slang", "--json", code=0).json()["kernels"]
    places = {(p.get("binding"), p["offset"]): p["written"] for p in kernel["pointers"]}
    assert places == {(0, 0): False, (0, 16): True, (0, 32): False, (0, 48): True, (None, 8): False}
