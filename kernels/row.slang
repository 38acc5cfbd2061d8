// How threads share the rows of a matrix, so that a kernel need only give its formulas.
//
// A team covers its row in tiles, in each of which a thread has PACKS packs. With 4 threads and 2
// packs, these are the threads that the packs of a row belong to:
//
//     | 0 1 2 3 0 1 2 3 | 0 1 2 3 0 1 2 3 | 0 1 2 . . . . . |
//           tile 0            tile 1            tile 2
//
// A row of one tile is read once, and held in registers. A longer one is read again in each pass.
module row;
__exported import team;

public extern static const int PACKS = 1;

// Whether a held row waits between passes in its stored form. Left alone, the compiler keeps its
// floats instead, which saves arithmetic but can take twice the registers.
public extern static const bool COMPACT = true;

// The length of a row, where the compiler may take it as given. With 0, one kernel serves all.
[SpecializationConstant]
const uint COLUMNS = 0;

// Whether a row is known to fit in one tile.
[SpecializationConstant]
const bool ONE_TILE = false;

// Whether a result overwrites an input. Threads with nothing to load read another's pack, as a test
// would cost up to a third of the speed. In place they must do so before a barrier, or not at all.
[SpecializationConstant]
const bool IN_PLACE = false;

static const int TILE = THREADS * PACKS * WIDTH;

// Where one of a thread's packs lies in its row.
public struct Slot
{
    public bool inside; // false past the end of the row
    public uint column; // then 0, so that loads need no branch
    int index;          // among the thread's packs in the tile
    uint zero;          // see Stored.widen
}

// A row to take packs from.
public struct Source<T : IElement>
{
    T* start;
    bool exists, held;
    Stored<T> packs[PACKS];

    Stored<T> load(Slot at)
    {
        if (IN_PLACE && !ONE_TILE && !(exists && at.inside))
            return Stored<T>();
        return Stored<T>(start + at.column);
    }

    public float first() { return (*start).toFloat(); }

    public __subscript(Slot at) -> Pack
    {
        get { return held ? packs[at.index].widen(at.zero) : load(at).widen(0); }
    }
}

// A thread's place in the matrix.
public struct Row
{
    uint first; // the row of the group's first team
    uint thread, rows;
    uint passes; // made over this row so far
    public uint columns; // a multiple of WIDTH

    public __init(uint3 group, uint thread, uint rows, uint columns)
    {
        this.first = groupIndex(group) * GROUP_ROWS;
        this.thread = thread;
        this.rows = rows;
        this.passes = 0;
        this.columns = COLUMNS > 0 ? COLUMNS : columns;
    }

    public uint tileCount() { return ONE_TILE ? 1 : (columns + TILE - 1) / TILE; }

    // False if the whole group is past the last row.
    public bool remains() { return first < rows; }

    // The team's next row, in a kernel whose groups take the rows in turns.
    public Row next()
    {
        var row = this;
        row.first += WorkgroupCount().x * GROUP_ROWS;
        row.passes = 0;
        return row;
    }

    // A team past the last row must still meet its group's barriers: it works, but writes nothing.
    public bool exists() { return GROUP_ROWS == 1 || first + thread / THREADS < rows; }
    public uint index() { return exists() ? first + thread / THREADS : first; }

    // True in one thread of each row.
    public bool leads() { return exists() && thread % THREADS == 0; }

    public Slot slot(uint tile, int index)
    {
        let column = tile * TILE + (index * THREADS + thread % THREADS) * WIDTH;
        Slot at;
        at.inside = COLUMNS > 0 && COLUMNS % TILE == 0 || column < columns;
        at.column = at.inside ? column : 0;
        at.index = index;
        at.zero = COMPACT ? (rows >> 31) * passes : 0; // there are fewer than 2^31 rows
        return at;
    }

    T* start<T>(T* matrix) { return matrix + uint64_t(index()) * columns; }

    // Loads one tile into registers, unless that is done. The result serves for that tile only.
    public Source<T> hold<T : IElement>(Source<T> source, uint tile)
    {
        if (!source.held)
        {
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
                source.packs[i] = source.load(slot(tile, i));
        }
        source.held = true;
        return source;
    }

    Source<T> open<T : IElement>(T* start, bool exists, bool held)
    {
        Source<T> source;
        source.start = start;
        source.exists = exists;
        source.held = false;
        return held && ONE_TILE ? hold(source, 0) : source;
    }

    public Source<T> read<T : IElement>(T* matrix) { return open(start(matrix), exists(), true); }

    // For a vector that all rows share. Unless it is held, each use reads it from the cache.
    public Source<T> readVector<T : IElement>(T* vector, bool held)
    {
        return open(vector, true, held);
    }

    // Summarizes this thread's packs in `count` tiles from `firstTile` on, wrapping at the end.
    public S scan<S : ISummary>(uint firstTile, uint count, IFunc<S, Slot> summarize)
    {
        var total = S.empty();
        [loop] for (uint done = 0; done < count; done++)
        {
            let tile = ONE_TILE ? 0 : firstTile + done;
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
            {
                let at = slot(tile < tileCount() ? tile : tile - tileCount(), i);
                let merged = total.merge(summarize(at));
                total = at.inside ? merged : total;
            }
        }
        return total;
    }

    // Ends a pass: merges the summaries of the row's threads, and gives the result to each.
    [mutating]
    public S merge<S : ISummary>(S summary)
    {
        passes++;
        if (IN_PLACE)
            GroupMemoryBarrierWithGroupSync();
        return mergeTeam(summary, thread);
    }

    [mutating]
    public S reduce<S : ISummary>(IFunc<S, Slot> summarize)
    {
        return merge(scan<S>(0, tileCount(), summarize));
    }

    [mutating]
    public float sum<F : IFunc<float, Slot>>(F term)
    {
        return reduce<Sum>((Slot at) => Sum(term(at))).result();
    }

    public void store<T : IElement>(T* matrix, Slot at, Pack pack)
    {
        if (exists() && at.inside)
            Stored<T>.store(start(matrix) + at.column, pack);
    }

    // Sets the whole row to `compute`. It starts at the end, which was read last and is in cache.
    public void write<T : IElement>(T* matrix, IFunc<Pack, Slot> compute)
    {
        [loop] for (int tile = tileCount() - 1; tile >= 0; tile--)
        {
            // No load may pass a store, so a row that is read again stores only after a whole tile.
            Pack packs[PACKS];
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
            {
                packs[i] = compute(slot(tile, i));
                if (ONE_TILE)
                    store(matrix, slot(tile, i), packs[i]);
            }
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
            {
                if (!ONE_TILE)
                    store(matrix, slot(tile, i), packs[i]);
            }
        }
    }

    // Sets the row of two matrices at once, so that either may be one that both formulas read.
    public void write<T : IElement>(
        T* matrix, IFunc<Pack, Slot> compute, T* other, IFunc<Pack, Slot> computeOther)
    {
        [loop] for (int tile = tileCount() - 1; tile >= 0; tile--)
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
            {
                let at = slot(tile, i);
                let pack = compute(at);
                store(other, at, computeOther(at));
                store(matrix, at, pack);
            }
    }
}
