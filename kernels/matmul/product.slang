// What all the matmul kernels share: their arguments, and which part of the product a group makes.
module product;
__exported import matrix;
__exported import "../activation";

// A group makes a tile of TILE_M x TILE_N sums, and walks along k in slices of TILE_K, of which
// STAGES are on their way from memory at once. It divides the tile into patches, each for one
// thread or subgroup, and each slice into PARTS. All are powers of two.
public extern static const int TILE_M = 64;
public extern static const int TILE_N = 64;
public extern static const int TILE_K = 32;
public extern static const int STAGES = 1;
public extern static const int PATCH_M = 32;
public extern static const int PATCH_N = 32;
public extern static const int PARTS = 1;
public static const int PATCHES_N = TILE_N / PATCH_N;
public static const int PATCHES = TILE_M / PATCH_M * PATCHES_N;

// The product is made of whole tiles and slices, so no access needs a test.
public extern static const bool WHOLE = false;
// There are fewer groups than tiles, so a group goes on from one to another. Only `direct` can.
public extern static const bool PERSISTENT = false;
// Whether k runs along an operand's rows in memory, as in A [m, k] and in a transposed B [n, k].
public extern static const bool A_ALONG_K = true;
public extern static const bool B_ALONG_K = false;
// Whether the rows of C are whole, aligned packets. Those of A and B must be.
public extern static const bool C_ALIGNED = false;
public extern static const bool HAS_BIAS = false;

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
static const uint BAND = 8;

// A or B. A *line* is a row of A or a column of B, so that a sum is the dot product of two lines.
public struct Operand<T : INumber, bool ALONG_K>
{
    Matrix<T, WHOLE> matrix;

    // A line and a k as a row and a column in memory.
    static uint2 orient(uint line, uint k) { return ALONG_K ? uint2(line, k) : uint2(k, line); }

    // `depth` elements of each of `lines` lines, from (line, k) on.
    __init(T* data, uint stride, uint line, uint lines, uint k, uint depth)
    {
        let corner = orient(line, k);
        let size = orient(lines, depth);
        matrix = { data + (corner.x * stride + corner.y), size.x, size.y, stride };
    }

    public float element(uint line, uint k)
    {
        let place = orient(line, k);
        return matrix.at(place.x, place.y).toFloat();
    }

    // The packet that starts so many steps from (line, k). It runs along k or across the lines.
    public Packet<T> load(uint line, uint k, uint lineSteps, uint kSteps)
    {
        return matrix.load(orient(line, k), orient(lineSteps, kSteps));
    }
}

// C, with what happens to a sum on its way there.
public struct Result<U : INumber, F : IActivation>
{
    public Matrix<U, WHOLE> matrix;
    public U* bias;

    float finish(uint column, float sum)
    {
        if (HAS_BIAS)
            sum += bias[WHOLE ? column : min(column, matrix.columns - 1)].toFloat();
        return F.apply(sum);
    }

    public void store(uint row, uint column, float sum)
    {
        if (matrix.holds(row, column))
            *matrix.at(row, column) = U.fromFloat(finish(column, sum));
    }

    public void store<int QUADS>(uint row, uint column, float4 sums[QUADS])
    {
        [ForceUnroll] for (int i = 0; i < 4 * QUADS; i++)
            sums[i / 4][i % 4] = finish(column + i, sums[i / 4][i % 4]);
        matrix.store<C_ALIGNED, QUADS>(row, column, sums);
    }
}

// One group's work. Its matrices start at the tile's corner, and reach to the product's edges.
public struct Tile<T : INumber, U : INumber, F : IActivation>
{
    public Operand<T, A_ALONG_K> a;
    public Operand<T, B_ALONG_K> b;
    public Result<U, F> c;
    public uint depth;

    // Loops fetch ahead, and so beyond the last slice. Where no test stops that, they repeat it.
    public uint within(uint k) { return WHOLE ? min(k, depth - TILE_K) : k; }
}

// c = F(a b + bias), for each item of a batch. With `splits` above 1, each `split_depth` of k makes
// a matrix of its own, and c holds these partial products, as [batch, splits, m, n].
public struct Product<T : INumber, U : INumber, F : IActivation>
{
    public Batch<T> a, b;
    public Batch<U> c;
    public U* bias;
    public uint m, n, k, batch, splits, split_depth;

    // Groups are counted along x, and on in y. False for one that only fills up the last row.
    public bool find(uint2 group, out Tile<T, U, F> tile)
    {
        let m = known(KNOWN_M, this.m);
        let n = known(KNOWN_N, this.n);
        let k = known(KNOWN_K, this.k);
        let splits = known(KNOWN_SPLITS, this.splits);
        let aStride = known(KNOWN_A_STRIDE, a.stride);
        let bStride = known(KNOWN_B_STRIDE, b.stride);

        let index = group.y * MAX_GROUPS + group.x;
        let down = (m + TILE_M - 1) / TILE_M;
        let across = (n + TILE_N - 1) / TILE_N;
        let product = index / (down * across);
        let item = product / splits;

        let top = index % (down * across) / (BAND * across) * BAND;
        let place = index % (down * across) - top * across;
        let height = down % BAND == 0 ? BAND : min(down - top, BAND);
        let row = (top + place % height) * TILE_M;
        let column = place / height * TILE_N;

        let start = product % splits * split_depth;
        let depth = splits == 1 ? k : min(k - start, split_depth);
        let corner = c.item(product) + (row * c.stride + column);
        tile.a = { a.item(item), aStride, row, m - row, start, depth };
        tile.b = { b.item(item), bStride, column, n - column, start, depth };
        tile.c = { { corner, m - row, n - column, c.stride }, bias + column };
        tile.depth = depth;
        return item < batch;
    }
}
