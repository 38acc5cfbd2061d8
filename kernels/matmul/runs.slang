// The direct matmul's way out for sums that need no shared memory. Which column of B stands in
// which line of a matrix is free, if B is gathered by columns. They are dealt so that a lane's sums
// in a pair of matrices are neighbours in C: a run in each of its rows, which it writes itself.
module runs;
import fragments;
import lanes;

public static const bool IN_RUNS = B_ALONG_K && PARTS == 1 && !GATED;
static const int LENGTH = 2 * OWN_LINES;
static const int PAIRS = DOWN * ACROSS / 2;

// The tile's column that stands in matrix j, as one of a lane's own lines.
public uint columnOf(uint j, uint lane, int line)
{
    if (!IN_RUNS)
        return j * SIDE + lineOf(lane, line * OWN_K);
    return j / 2 * 2 * SIDE + lineOf(lane, 0) * LENGTH + j % 2 * OWN_LINES + line;
}

// A lane's runs in one pair of a patch's matrices.
struct Runs<U : IElement>
{
    float sums[OWN_K][LENGTH];
    Terms<U, LENGTH> terms[OWN_K];

    __init(Patch patch, int pair, Result<U> c, Place place)
    {
        let i = 2 * pair / ACROSS;
        let j = 2 * pair % ACROSS;
        [ForceUnroll] for (int run = 0; run < OWN_K; run++)
        {
            let row = place.row + i * SIDE + kOf(place.lane, run);
            terms[run] = c.fetch<LENGTH>(row, columnOf(j, place.lane, 0));
            [ForceUnroll] for (int n = 0; n < LENGTH; n++)
                sums[run][n] = patch.sums[i][j + n / OWN_LINES][n % OWN_LINES * OWN_K + run];
        }
    }

    void store(Result<U> c)
    {
        [ForceUnroll] for (int run = 0; run < OWN_K; run++)
            c.store(terms[run], sums[run]);
    }
}

// As in Patch.store, a costly activation is worth a loop.
[ForceInline]
public void storeRuns<U : IElement>(Patch patch, Result<U> c, Place place)
{
    Runs<U> all[PAIRS];
    [ForceUnroll] for (int i = 0; i < PAIRS; i++)
        all[i] = Runs<U>(patch, i, c, place);
    if (COSTLY_F)
        [loop] for (int pair = 0; pair < PAIRS; pair++)
        {
            var runs = all[0];
            [ForceUnroll] for (int i = 1; i < PAIRS; i++)
                if (i == pair) // registers cannot be indexed
                {
                    fence(); // or the driver would select among all of them each time
                    runs = all[i];
                }
            runs.store(c);
        }
    else
        [ForceUnroll] for (int i = 0; i < PAIRS; i++)
            all[i].store(c);
}
