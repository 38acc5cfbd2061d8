// What all the matmul kernels share: their arguments, and which part of the product a group makes.
// A has the type T, B the type W, and C the type U.
module product;
__exported import output;

// A group makes a tile of TILE_M x TILE_N sums, and walks along k in slices of TILE_K, of which
// STAGES make one trip round its loop. It divides the tile into patches, each for one
// thread or subgroup, and each slice into PARTS. All are powers of two, but with cooperative
// matrices and a B along k, TILE_N and PATCH_N may be three times one.
public extern static const int TILE_M = 64;
public extern static const int TILE_N = 64;
public extern static const int TILE_K = 32;
public extern static const int STAGES = 1;
public extern static const int PATCH_M = 32;
public extern static const int PATCH_N = 32;
public extern static const int PARTS = 1;
public static const int PATCHES_N = TILE_N / PATCH_N;
public static const int PATCHES = TILE_M / PATCH_M * PATCHES_N;

// There are fewer groups than tiles, so a group goes on from one to another. Only `direct` can.
public extern static const bool PERSISTENT = false;
// Whether k runs along an operand's rows in memory, as in A [m, k] and in a transposed B [n, k].
// Either way, those rows must be whole, aligned packets. Only `thin` can take an A that is not.
public extern static const bool A_ALONG_K = true;
public extern static const bool B_ALONG_K = false;
public extern static const bool A_ALIGNED = true;

// The side of one cooperative matrix, and the lanes in a subgroup.
public extern static const int SIDE = 16;
public extern static const int LANES = 32;

// Sizes that the compiler may take as given, which saves divisions and registers. Where they are 0,
// one kernel serves every size.
public extern static const int KNOWN_M = 0;
public extern static const int KNOWN_N = 0;
public extern static const int KNOWN_K = 0;
public extern static const int KNOWN_SPLITS = 0;
public extern static const int KNOWN_A_STRIDE = 0;
public extern static const int KNOWN_B_STRIDE = 0;
uint known(int constant, uint argument) { return constant > 0 ? constant : argument; }

// Groups walk down bands of this many tiles, so that those running together share operands in L2.
// A linear layer of up to NARROW tiles across is 3% quicker on an H100 with bands of one.
static const uint BAND = 8, NARROW = 16;
static const uint PAIR = GATED ? 2 : 1;

// A or B. A *line* is a row of A or a column of B, so that a sum is the dot product of two lines.
public struct Operand<T : IReadable, bool ALONG_K>
{
    static const int SIZE = Packet<T>.SIZE;
    Matrix<T, WHOLE> matrix;
    uint corner;           // how far that begins from the whole operand's start
    Matrix<T, WHOLE> gate; // where it is `paired`, this has the odd lines, and `matrix` the even
    bool paired;

    // A line and a k as a row and a column in memory.
    static uint2 orient(uint line, uint k) { return ALONG_K ? uint2(line, k) : uint2(k, line); }

    // `depth` elements of each of `lines` lines, from (line, k) on.
    public __init(T* data, uint stride, uint line, uint lines, uint k, uint depth)
    {
        let size = orient(lines, depth);
        corner = orient(line, k).x * stride + orient(line, k).y;
        matrix = { data + corner, size.x, size.y, stride };
        gate = matrix;
        paired = false;
    }

    [mutating]
    void pairWith(T* data)
    {
        gate.data = data + corner;
        paired = true;
    }

    Matrix<T, WHOLE> holder(uint line) { return line % 2 == 0 ? matrix : gate; }

    public float element(uint line, uint k)
    {
        let place = orient(GATED && paired ? line / 2 : line, k);
        return (GATED && paired ? holder(line) : matrix).at(place.x, place.y).toFloat();
    }

    // As `load`, for rows that are not whole, aligned packets.
    public Packet<T> gather(uint line, uint k) { return matrix.gather(orient(line, k)); }

    // The packet that starts so many steps from (line, k). It runs along k or across the lines.
    public Packet<T> load(uint line, uint k, uint lineSteps, uint kSteps)
    {
        if (!GATED || !paired)
            return matrix.load<SIZE>(orient(line, k), orient(lineSteps, kSteps));
        let start = orient((line + lineSteps % 2) / 2, k);
        let step = orient(lineSteps / 2, kSteps);
        if (ALONG_K)
            return holder(line + lineSteps % 2).load<SIZE>(start, step);
        let even = matrix.load<SIZE / 2>(start, step);
        return Packet<T>.interleave(even, gate.load<SIZE / 2>(start, step));
    }
}

// One group's work. Its matrices start at the tile's corner, and reach to the product's edges.
public struct Tile<T : IReadable, W : IReadable, U : IElement>
{
    public Operand<T, A_ALONG_K> a;
    public Operand<W, B_ALONG_K> b;
    public Result<U> c;
    public uint depth;

    // Loops fetch ahead, and so beyond the last slice. Where no test stops that, they repeat it.
    public uint within(uint k) { return WHOLE ? min(k, depth - TILE_K) : k; }
}

// A product for each item of a batch. `n` counts the columns of sums. Where those are PARTIAL, each
// `split_depth` of k makes a matrix of its own, and the output holds them as [batch, splits, m, n].
public struct Product<T : IReadable, W : IReadable, U : IElement>
{
    public Batch<T> a;
    public Batch<W> b;
    public Output<U> output;
    public uint a_stride, b_stride, m, n, k, batch, splits, split_depth;

    // Groups are counted along x, and on in y. False for one that only fills up the last row.
    public bool find(uint2 group, Extras<W> extras, out Tile<T, W, U> tile)
    {
        let m = known(KNOWN_M, this.m);
        let n = known(KNOWN_N, this.n);
        let k = known(KNOWN_K, this.k);
        let splits = PARTIAL ? known(KNOWN_SPLITS, this.splits) : 1;
        let aStride = known(KNOWN_A_STRIDE, a_stride);
        let bStride = known(KNOWN_B_STRIDE, b_stride);

        let index = group.y * MAX_GROUPS + group.x;
        let down = (m + TILE_M - 1) / TILE_M;
        let across = (n + TILE_N - 1) / TILE_N;
        let product = index / (down * across);
        let item = batchItem(product / splits, extras);

        let band = B_ALONG_K && across <= NARROW ? 1 : BAND;
        let top = index % (down * across) / (band * across) * band;
        let place = index % (down * across) - top * across;
        let height = down % band == 0 ? band : min(down - top, band);
        let row = (top + place % height) * TILE_M;
        let column = place / height * TILE_N;

        let start = product % splits * split_depth;
        let depth = PARTIAL ? min(k - start, split_depth) : k;
        let aStart = a.start(item, extras.a_outer_stride);
        let bStart = b.start(item, extras.b_outer_stride);
        tile.a = { a.data + aStart, aStride, row, m - row, start, depth };
        tile.b = { b.data + bStart, bStride, column / PAIR, (n - column) / PAIR, start, depth };
        if (GATED)
            tile.b.pairWith(extras.gate + bStart);
        tile.c = output.from(product, uint2(row, column), uint2(m, n), extras);
        tile.depth = depth;
        return product / splits < batch;
    }
}
