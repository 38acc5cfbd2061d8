// Which samples each step of training learns from.
module batch;

// False promises that no schedule shuffles, which shortens a kernel's loop.
public extern static const bool MAY_SHUFFLE = true;

uint hash(uint x)
{
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}

// A random permutation of the numbers below `count`, which needs no table. Each round permutes
// the numbers below the next power of two; a result that is too large goes round again.
uint permute(uint index, uint count, uint key)
{
    let bits = firstbithigh(count) + 1;
    let mask = (1u << bits) - 1;
    do
    {
        [ForceUnroll] for (uint round = 0; round < 4; round++)
        {
            index = (index * 0x9e3779b1 + hash(key + round)) & mask;
            index ^= index >> (bits + 1) / 2;
        }
    } while (index >= count);
    return index;
}

// An epoch goes through all the samples once. Its last batch has those that are left.
public struct Schedule
{
    uint samples;
    uint batch;
    uint shuffle;
    uint seed;

    // Steps count from 0.
    public Batch at(uint step)
    {
        let epochSteps = (samples + batch - 1) / batch;
        let first = step % epochSteps * batch;
        return Batch(min(batch, samples - first), first, shuffle != 0 ? samples : 0, hash(hash(seed) + step / epochSteps));
    }
}

public struct Batch
{
    public uint rows;
    uint first;     // in the epoch
    uint shuffled;  // how many samples are, if any
    uint key;

    public __init(uint rows, uint first = 0, uint shuffled = 0, uint key = 0)
    {
        this.rows = rows;
        this.first = first;
        this.shuffled = shuffled;
        this.key = key;
    }

    // A row past the end repeats the last one, so that whole tiles are safe to read.
    public uint64_t sample(uint row)
    {
        let index = first + min(row, rows - 1);
        return MAY_SHUFFLE && shuffled > 0 ? permute(index, shuffled, key) : index;
    }
}

// Steps are counted on the device, so that every pass of a training loop has the same commands.
// A step's first kernel reads `step` and its second reads `current`; each writes the other.
public struct Clock
{
    uint* step;
    uint* current;

    public uint begin(bool leader)
    {
        if (leader)
            *current = *step;
        return *step;
    }

    public uint end(bool leader)
    {
        if (leader)
            *step = *current + 1;
        return *current;
    }
}
