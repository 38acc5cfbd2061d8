"""The simulator's cooperative matrices and vectors against NumPy, under --check. Small whole
numbers keep every sum exact."""

import numpy as np
import pytest

PRELUDE = """
    using namespace linalg;
    static const let ROWS = CoopMatMatrixLayout.RowMajor;
    static const let COLUMNS = CoopMatMatrixLayout.ColumnMajor;
    static const let A = CoopMatMatrixUse.MatrixA;
    static const let B = CoopMatMatrixUse.MatrixB;
    static const let HALF = CoopVecComponentType.Float16;
    static const let SUMS = CoopMatMatrixUse.MatrixAccumulator;
    typealias Tile<T : ICoopElement, int M, int N, CoopMatMatrixUse USE> =
        CoopMat<T, MemoryScope.SCOPE, M, N, USE>;
    typealias Sums = Tile<float, 16, 16, SUMS>;
    float larger(float a, float b) { return max(a, b); }
    float decode(uint* word, uint block[2], uint at[2]) { return *word >> 8 * at[1] & 0xFF; }
    [numthreads(THREADS, 1, 1)]
    void main(uint t: SV_GroupIndex, uniform half* h, uniform float* f, uniform int8_t* bytes,
              ByteAddressBuffer raw, RWByteAddressBuffer sums, RWStructuredBuffer<float> y)
    { BODY }
"""

DATA = np.random.default_rng(0).integers(-8, 9, 2048)
SQUARE = DATA[:256].reshape(16, 16)
HALF_BYTES = DATA.astype("f2").view("u1")


def run(vkml, body, want, device="sim:nvidia", threads=32, scope="Subgroup", into="y"):
    source = PRELUDE.replace("BODY", body).replace("THREADS", str(threads))
    vkml.write("k.slang", source.replace("SCOPE", scope))
    args = {name: {"data": DATA, "dtype": "f16"} for name in ("h", "raw")}
    args |= {"f": DATA, "bytes": DATA, "y": {"shape": want.size, "fill": 0}}
    args["sums"] = {"dtype": "f16", "shape": want.size, "fill": 0}
    expect = {into: {"data": want.ravel(), "rtol": 0, "atol": 0}}
    job = {"kernel": "k.slang", "groups": 1, "args": args, "expect": expect}
    vkml.run_job(job, "--device", device, "--check", code=0)


@pytest.mark.parametrize(
    ("device", "threads", "scope", "side"),
    [
        ("sim:nvidia", 32, "Subgroup", 16),
        ("sim:amd", 64, "Subgroup", 16),
        ("sim:nvidia", 128, "Workgroup", 32),
    ],
)
def test_product(vkml, device, threads, scope, side):
    body = f"""
        let a = Tile<half, {side}, 16, A>.Load<ROWS>(h, 0, 24);
        let b = Tile<half, 16, {side}, B>.Load<COLUMNS>(h, 1024, 16);
        let c = Tile<float, {side}, {side}, SUMS>.Load<ROWS>(f, 0, {side});
        coopMatMulAdd<float, false>(a, b, c * 2.0).Store<COLUMNS>(y, 0, {side});"""
    a = DATA[: side * 24].reshape(side, 24)[:, :16]
    b = DATA[1024:][: side * 16].reshape(side, 16).T
    c = DATA[: side * side].reshape(side, side)
    run(vkml, body, (a @ b + 2 * c).T, device, threads, scope)


def test_product_of_bytes(vkml):
    body = """
        let a = Tile<int8_t, 16, 32, A>.Load<ROWS>(bytes, 0, 32);
        let b = Tile<int8_t, 32, 16, B>.Load<ROWS>(bytes, 512, 16);
        Sums(coopMatMulAdd<int, false>(a, b, Tile<int, 16, 16, SUMS>(-3))).Store<ROWS>(y, 0, 16);"""
    run(vkml, body, DATA[:512].reshape(16, 32) @ DATA[512:1024].reshape(32, 16) - 3)


def test_nvidia_lanes_hold_pairs_of_two_rows(vkml):
    body = "let m = Sums.Load<ROWS>(f, 0, 16); for (int e = 0; e < 8; e++) y[t * 8 + e] = m[e];"
    lane, element = np.indices((32, 8))
    rows, columns = lane // 4 + element // 4 * 8, lane % 4 * 2 + element % 2 + element % 4 // 2 * 8
    run(vkml, body, SQUARE[rows, columns])


def test_reductions_maps_and_transposes(vkml):
    body = """
        let m = Sums.Load<ROWS>(f, 0, 16);
        m.ReduceRow<16>(larger).Store<ROWS>(y, 0, 16);
        m.ReduceColumn<16>(larger).Store<ROWS>(y, 256, 16);
        m.MapElement((uint row, uint column, float x) => x * row + column).Store<ROWS>(y, 512, 16);
        let turned = Tile<half, 16, 16, SUMS>(m).Transpose();
        coopMatMulAdd<float, false>(Tile<half, 16, 16, A>.Load<ROWS>(h, 0, 16), turned, m)
            .Store<ROWS>(y, 768, 16);"""
    row, column = np.indices((16, 16))
    want = [
        SQUARE.max(1)[row],
        SQUARE.max(0)[column],
        SQUARE * row + column,
        SQUARE @ SQUARE.T + SQUARE,
    ]
    run(vkml, body, np.array(want))


def test_tensors(vkml):
    body = """
        TensorLayout<2, CoopMatClampMode.Constant> padded;
        TensorLayout<2, CoopMatClampMode.RepeatMirrored> mirrored;
        TensorLayout<2, CoopMatClampMode.Undefined> plain;
        TensorView<2, false, 1, 0> turned;
        typealias Halves = Tile<half, 16, 16, SUMS>;
        let window = mirrored.Dimension(9, 7).Slice(-2, 16, 1, 16);
        Sums(Halves.Load(raw, 0, padded.Dimension(9, 7).Slice(-2, 16, 1, 16)))
            .Store<ROWS>(y, 0, 16);
        Sums(Halves.Load(raw, 0, window, turned)).Store<ROWS>(y, 256, 16);
        Sums.Load<uint>(raw, 0, plain.BlockSize(1, 4).Dimension(16, 16), decode)
            .Store<ROWS>(y, 512, 16);
        let narrow = padded.Dimension(16, 12).Stride(16, 1).Slice(0, 16, 0, 16);
        Sums.Load<ROWS>(f, 0, 16).Store(y, 768, narrow);"""
    tensor = DATA[:63].reshape(9, 7)
    padded, mirrored = (
        np.pad(tensor, [(2, 5), (0, 10)], mode)[:, 1:] for mode in ("constant", "reflect")
    )
    clipped = np.where(np.arange(16) < 12, SQUARE, 0)
    run(vkml, body, np.array([padded, mirrored.T, HALF_BYTES[:256].reshape(16, 16), clipped]))


@pytest.mark.parametrize("layout", ["RowMajor", "ColumnMajor"])
def test_vector_product(vkml, layout):
    body = f"""
        let x = coopVecLoad<8, half>(raw, 1024 + 16 * t);
        let r = coopVecMatMulAdd<half, 4, 8>(x, HALF, raw, 0, HALF, raw, 512, HALF,
            CoopVecMatrixLayout.{layout}, false, 32);
        for (int i = 0; i < 4; i++) y[4 * t + i] = r[i];"""
    weights = SQUARE[:4, :8] if layout == "RowMajor" else SQUARE[:8, :4].T
    run(vkml, body, DATA[512:768].reshape(32, 8) @ weights.T + DATA[256:260])


def test_outer_products_add_up(vkml):
    body = """
        let a = coopVecLoad<4, half>(raw, 16 * t);
        let b = coopVecLoad<8, half>(raw, 512 + 16 * t);
        coopVecOuterProductAccumulate(a, b, sums, 0, 16, CoopVecMatrixLayout.RowMajor, HALF);"""
    run(vkml, body, DATA[:256].reshape(32, 8)[:, :4].T @ DATA[256:512].reshape(32, 8), into="sums")
