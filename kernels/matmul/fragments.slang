// What the kernels on cooperative matrices share: the types, the slices in shared memory, and the
// way out for the sums. Shared memory is counted in packets, each of 8 elements or 4 sums.
module fragments;
__exported import product;
__exported import stage;
using namespace linalg;

// A subgroup owns a patch of DOWN x ACROSS matrices of sums. Its part of each slice is STEPS
// matrices deep.
public static const int DOWN = PATCH_M / SIDE;
public static const int ACROSS = PATCH_N / SIDE;
public static const int PART_K = TILE_K / PARTS;
public static const int STEPS = PART_K / SIDE;
public static const int THREADS = PATCHES * PARTS * LANES;

// Every matrix is held transposed, and a subgroup makes C' = B'A'. That gives A the role in which
// NVIDIA's cards keep a line's elements in neighbouring registers, as a load leaves them.
public static const CoopMatMatrixUse USE_A = CoopMatMatrixUse.MatrixB;
public static const CoopMatMatrixUse USE_B = CoopMatMatrixUse.MatrixA;
public static const CoopMatMatrixLayout BY_ROWS = CoopMatMatrixLayout.ColumnMajor;
public static const CoopMatMatrixLayout BY_COLUMNS = CoopMatMatrixLayout.RowMajor;

public typealias Fragment<T : INumber, CoopMatMatrixUse USE> =
    CoopMat<T, MemoryScope.Subgroup, SIDE, SIDE, USE>;
public typealias FragmentA<T : INumber> = Fragment<T, USE_A>;
public typealias FragmentB<T : INumber> = Fragment<T, USE_B>;
public typealias Sums = Fragment<float, CoopMatMatrixUse.MatrixAccumulator>;

// No memory access moves across this, so it pins the order of loads and bounds the registers used.
public void fence() { GroupMemoryBarrierWithWaveSync(); }

// How a slice lies in shared memory. An odd stride puts a matrix's rows in different banks.
public struct Slice<bool ALONG_K, int LINES>
{
    public static const int STRIDE = (ALONG_K ? TILE_K : LINES) / 8 + 1;
    public static const int SIZE = (ALONG_K ? LINES : TILE_K) * STRIDE;

    public static uint at(uint line, uint k)
    {
        return ALONG_K ? line * STRIDE + k / 8 : k * STRIDE + line / 8;
    }
}

public typealias SliceA = Slice<A_ALONG_K, TILE_M>;
public typealias SliceB = Slice<B_ALONG_K, TILE_N>;

// Puts a thread's packets, as numbers of the type T, in the slice that begins at memory[slice].
[ForceInline]
public void publish<T : INumber, S : IReadable, bool ALONG_K, int LINES, Order : IOrder, int N>(
    Stage<S, ALONG_K, LINES, THREADS, Order> stage, __ref groupshared uint4[N] memory, uint slice)
{
    static const int STRIDE = Slice<ALONG_K, LINES>.STRIDE;
    let first = slice + stage.start.x * STRIDE + stage.start.y;
    [ForceUnroll] for (int i = 0; i < stage.COUNT; i++)
        if (stage.has(i))
            memory[first + (stage.step(i).x * STRIDE + stage.step(i).y)] =
                stage.packets[i].bitsAs<T>();
}

// Sums leave in strips of one or two matrices, through shared memory: a matrix's own Store would
// write only 2 or 4 bytes for each lane, and a lane does not know its columns, for the bias.
static const int STRIP = ACROSS % 2 == 0 ? 2 : 1;
static const int STRIP_STRIDE = STRIP * SIDE / 4 + 1;
static const int STRIP_SIZE = SIDE * STRIP_STRIDE;
public static const int STRIPS_SIZE = PATCHES * PARTS * STRIP_SIZE;

// The lanes of all a patch's parts take a strip in runs of 8 sums, so many rows in each turn.
static const int STRIPS = DOWN * ACROSS / STRIP;
static const int STRIP_RUNS = STRIP * SIDE / 8;
static const int TURN_ROWS = PARTS * LANES / STRIP_RUNS;
static const int STRIP_TURNS = (SIDE + TURN_ROWS - 1) / TURN_ROWS;

// A thread's lane, and where its subgroup's patch begins in the tile and in a slice.
public struct Place
{
    public uint lane, patch, part, row, column, k;

    public __init(uint thread)
    {
        lane = thread % LANES;
        patch = thread / LANES % PATCHES;
        part = PARTS > 1 ? thread / LANES / PATCHES : 0;
        row = patch / PATCHES_N * PATCH_M;
        column = patch % PATCHES_N * PATCH_N;
        k = part * PART_K;
    }

    // The row and column in a strip of the lane's first run. The row may be past the strip's last.
    uint2 run() { return uint2((part * LANES + lane) / STRIP_RUNS, lane % STRIP_RUNS * 8); }
}

// The terms of a lane's runs in one strip.
struct StripTerms<U : IElement>
{
    Terms<U, 8 / SUMS_PER_ELEMENT> turns[STRIP_TURNS];

    __init(Result<U> c, Place place, uint strip)
    {
        let row = place.row + strip * STRIP / ACROSS * SIDE + place.run().x % SIDE;
        let column = place.column + strip * STRIP % ACROSS * SIDE + place.run().y;
        [ForceUnroll] for (int turn = 0; turn < STRIP_TURNS; turn++)
            turns[turn] = c.fetch<8 / SUMS_PER_ELEMENT>(row + turn * TURN_ROWS, column);
    }
}

// Matrix j of a patch's columns, `step` matrices into its part of the slice at memory[slice].
[ForceInline]
public FragmentB<T> loadB<T : INumber, int N>(
    __ref groupshared uint4[N] memory, uint slice, Place place, int j, int step)
{
    let at = slice + SliceB.at(place.column, place.k) + SliceB.at(j * SIDE, step * SIDE);
    return B_ALONG_K ? FragmentB<T>.Load<BY_COLUMNS>(memory, at, SliceB.STRIDE)
                     : FragmentB<T>.Load<BY_ROWS>(memory, at, SliceB.STRIDE);
}

// A subgroup's sums.
public struct Patch
{
    public Sums sums[DOWN][ACROSS];

    public __init()
    {
        static_assert(DOWN > 0 && ACROSS > 0 && STEPS > 0, "the tile is too small for this method");
        [ForceUnroll] for (int i = 0; i < DOWN; i++)
            [ForceUnroll] for (int j = 0; j < ACROSS; j++)
                sums[i][j] = Sums(0.0);
    }

    static void syncParts()
    {
        if (PARTS > 1)
            GroupMemoryBarrierWithGroupSync();
        else
            GroupMemoryBarrierWithWaveSync();
    }

    // Puts a strip in the subgroup's own part of shared memory.
    [ForceInline]
    void share<int N>(int strip, Place place, __ref groupshared uint4[N] memory)
    {
        let own = (place.patch * PARTS + place.part) * STRIP_SIZE;
        [ForceUnroll] for (int j = 0; j < STRIP; j++)
            sums[strip * STRIP / ACROSS][strip * STRIP % ACROSS + j].Store<BY_ROWS>(
                memory, own + j * SIDE / 4, STRIP_STRIDE);
    }

    // Adds up the parts of the strip that was shared, and writes it.
    [ForceInline]
    static void write<U : IElement, int N>(
        Result<U> c, StripTerms<U> terms, Place place, __ref groupshared uint4[N] memory)
    {
        let run = place.run();
        let first = place.patch * PARTS * STRIP_SIZE + run.x * STRIP_STRIDE + run.y / 4;
        syncParts();
        if (TURN_ROWS <= SIDE || run.x < SIDE)
            [ForceUnroll] for (int turn = 0; turn < STRIP_TURNS; turn++)
            {
                let at = first + turn * TURN_ROWS * STRIP_STRIDE;
                float4 low = asfloat(memory[at]), high = asfloat(memory[at + 1]);
                for (int other = 1; other < PARTS; other++)
                {
                    low += asfloat(memory[at + other * STRIP_SIZE]);
                    high += asfloat(memory[at + other * STRIP_SIZE + 1]);
                }
                float totals[8] = { low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w };
                c.store(terms.turns[turn], totals);
            }
        syncParts();
    }

    // Writes the patch. The whole group calls this, and it overwrites `memory`.
    [ForceInline]
    public void store<U : IElement, int N>(
        Result<U> c, Place place, __ref groupshared uint4[N] memory)
    {
        // Unrolled for every strip, a costly activation takes longer to load than to run. On an
        // H100 a loop saves up to a fifth of a shallow product with GELU, but slows one without by
        // up to 7%. It keeps all the sums to its end, so a large patch has no registers to spare.
        static const bool FETCHES_ALL = !COSTLY_F || STRIPS * STRIP_TURNS <= 8;
        StripTerms<U> all[STRIPS];
        [ForceUnroll] for (int strip = 0; strip < STRIPS; strip++)
            all[strip] = StripTerms<U>(c, place, strip);
        GroupMemoryBarrierWithGroupSync();
        if (COSTLY_F)
            [loop] for (int strip = 0; strip < STRIPS; strip++)
            {
                var terms = FETCHES_ALL ? all[0] : StripTerms<U>(c, place, strip);
                [ForceUnroll] for (int i = 0; i < STRIPS; i++)
                    if (i == strip) // registers cannot be indexed
                    {
                        share(i, place, memory);
                        terms = FETCHES_ALL ? all[i] : terms;
                    }
                write(c, terms, place, memory);
            }
        else
            [ForceUnroll] for (int strip = 0; strip < STRIPS; strip++)
            {
                share(strip, place, memory);
                write(c, all[strip], place, memory);
            }
    }
}

// Operands one matrix deep, for all the rows of a patch and COUNT matrices of its columns.
public struct Step<T : INumber, int COUNT>
{
    public FragmentA<T> a[DOWN];
    public FragmentB<T> b[COUNT];

    [mutating]
    public void clear()
    {
        [ForceUnroll] for (int i = 0; i < DOWN; i++)
            a[i].fill(floatCast<T>(0.0));
        [ForceUnroll] for (int j = 0; j < COUNT; j++)
            b[j].fill(floatCast<T>(0.0));
    }

    // Adds their products to the patch's columns of matrices from `first` on.
    [ForceInline]
    public void addTo(inout Patch patch, int first)
    {
        [ForceUnroll] for (int j = 0; j < COUNT; j++)
            [ForceUnroll] for (int i = 0; i < DOWN; i++)
                patch.sums[i][first + j] =
                    coopMatMulAdd<float, false>(b[j], a[i], patch.sums[i][first + j]);
    }
}
