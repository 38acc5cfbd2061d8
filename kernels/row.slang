// How threads share the rows of a matrix, so that a kernel need only give its formulas.
//
// A team covers its row in tiles, in each of which a thread has PACKS packs. With 4 threads and 2
// packs, these are the threads that the packs of a row belong to:
//
//     | 0 1 2 3 0 1 2 3 | 0 1 2 3 0 1 2 3 | 0 1 2 . . . . . |
//           tile 0            tile 1            tile 2
module row;
__exported import team;

public extern static const int PACKS = 1;

// Whether a row of one tile waits in registers between passes. Otherwise each pass reads it again.
public extern static const bool HOLD = true;

// The length of a row, a multiple of WIDTH. Only the driver compiles again for a new one.
[SpecializationConstant]
public const uint COLUMNS = 1;

static const int TILE = THREADS * PACKS * WIDTH;

public uint tileCount() { return (COLUMNS + TILE - 1) / TILE; }
bool held() { return HOLD && tileCount() == 1; }

// Where one of a thread's packs lies in its row.
public struct Slot
{
    public int index;   // among the thread's packs in the tile
    public bool inside; // false past the end of the row
    public uint column; // then 0, so that loads need no branch
}

// Something to read a row's packs from.
public struct Source<T : IElement>
{
    T* start;
    bool inRegisters;
    Stored<T> packs[PACKS];

    // Reads from memory at each use, which suits a vector that all rows share through the cache.
    public __init(T* start)
    {
        this.start = start;
        inRegisters = false;
    }

    public __subscript(Slot slot) -> Pack
    {
        get { return (inRegisters ? packs[slot.index] : Stored<T>.load(start + slot.column)).widen(); }
    }
}

// A thread's place in the matrix. The groups take the rows in turns, however few they are:
//
//     for (var row = Row(group, thread, rows); row.remains(); row.advance())
public struct Row
{
    public uint first; // the row of the group's first team
    uint thread, rows;

    public __init(uint group, uint thread, uint rows)
    {
        this.first = group * GROUP_ROWS;
        this.thread = thread;
        this.rows = rows;
    }

    public bool remains() { return first < rows; }

    [mutating]
    public void advance() { first += WorkgroupCount().x * GROUP_ROWS; }

    // A team past the last row must still meet its group's barriers: it works, but writes nothing.
    public bool exists() { return GROUP_ROWS == 1 || first + thread / THREADS < rows; }
    public uint index() { return exists() ? first + thread / THREADS : first; }

    // True in one thread of each row.
    public bool leads() { return exists() && thread % THREADS == 0; }

    T* start<T>(T* matrix) { return matrix + uint64_t(index()) * COLUMNS; }

    public Slot slot(uint tile, int index)
    {
        let column = tile * TILE + (index * THREADS + thread % THREADS) * WIDTH;
        let inside = COLUMNS % TILE == 0 || column < COLUMNS;
        return { index, inside, inside ? column : 0 };
    }

    public Source<T> read<T : IElement>(T* matrix)
    {
        var source = Source<T>(start(matrix));
        source.inRegisters = held();
        if (held())
        {
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
                source.packs[i] = Stored<T>.load(source.start + slot(0, i).column);
        }
        return source;
    }

    // Merges `summarize` over `count` tiles from `firstTile` on, going round the end of the row.
    public S reduceTiles<S : ISummary>(uint firstTile, uint count, IFunc<S, Slot> summarize)
    {
        var total = S.empty();
        [loop] for (uint tile = firstTile; tile < firstTile + count; tile++)
        {
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
            {
                let at = slot(tile % tileCount(), i);
                let merged = total.merge(summarize(at));
                total = at.inside ? merged : total;
            }
        }
        return mergeTeam(total, thread);
    }

    // The summary of the whole row, in each of its threads.
    public S reduce<S : ISummary>(IFunc<S, Slot> summarize)
    {
        return reduceTiles<S>(0, tileCount(), summarize);
    }

    public void store<T : IElement>(T* matrix, Slot at, Pack pack)
    {
        if (exists() && at.inside)
            Stored<T>(pack).store(start(matrix) + at.column);
    }

    // Sets the whole row to `compute`. It starts at the end, which was read last and is in cache.
    public void write<T : IElement>(T* matrix, IFunc<Pack, Slot> compute)
    {
        [loop] for (int tile = tileCount() - 1; tile >= 0; tile--)
        {
            Pack packs[PACKS]; // all come first, since no load may pass a store
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
                packs[i] = compute(slot(tile, i));
            [ForceUnroll] for (int i = 0; i < PACKS; i++)
                store(matrix, slot(tile, i), packs[i]);
        }
    }
}
