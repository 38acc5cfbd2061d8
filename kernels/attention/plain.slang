// The tiled kernels' arithmetic in floats, for any type and device. A team has at most the 4
// threads that any subgroup has. They take turns at a row's packets, and each gets every score.
module plain;
__exported import tile;

public typealias IOperand = IElement;
public static const int OWN_ROWS = TEAM_ROWS, OWN_COLUMNS = TILE;
public static const int SHARERS = 1; // the lanes among which a row of scores is divided
public typealias Scores = Array<float[OWN_COLUMNS], OWN_ROWS>;

static const int OWN_PACKETS = PACKETS / LANES;

public bool layoutHolds<T : IOperand>(uint thread) { return true; }
public bool inTeam(bool needed) { return needed; }

public struct Place
{
    public uint first; // of the team's rows
    uint lane;

    // For a group whose rows begin at `start`.
    public __init(uint start, uint thread)
    {
        first = start + thread / LANES * TEAM_ROWS;
        lane = thread % LANES;
    }

    public uint row(int r) { return first + r; }
    public uint column(int c) { return c; }
    public bool leads() { return lane == 0; } // true in one thread of each row
    uint packet(int p) { return p * LANES + lane; }
}

public struct Held<T : IOperand>
{
    float values[OWN_ROWS][OWN_PACKETS * PACKET];

    public __init(Head<T> head, Place place)
    {
        static_assert(LANES <= 4 && PACKETS % LANES == 0, "a team must divide a row evenly");
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            [ForceUnroll] for (int p = 0; p < OWN_PACKETS; p++)
            {
                let packet = head.packet(place.row(r), place.packet(p));
                [ForceUnroll] for (int i = 0; i < PACKET; i++)
                    values[r][p * PACKET + i] = Head<T>.unpack(packet, i);
            }
    }

    float timesRow(int r, uint tile, int c, Place place)
    {
        float sum = 0;
        [ForceUnroll] for (int p = 0; p < OWN_PACKETS; p++)
        {
            let packet = packetAt(tile, c, place.packet(p));
            [ForceUnroll] for (int i = 0; i < PACKET; i++)
                sum = fma(values[r][p * PACKET + i], Head<T>.unpack(packet, i), sum);
        }
        return acrossLanes<LANES>(sum, (float a, float b) => a + b);
    }

    public Scores times(uint tile, Place place)
    {
        Scores scores;
        [unroll] for (int c = 0; c < TILE; c++)
            [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                scores[r][c] = timesRow(r, tile, c, place);
        return scores;
    }
}

public struct Sums<T : IOperand>
{
    float values[OWN_ROWS][OWN_PACKETS * PACKET];

    public __init() { values = {}; }

    [mutating]
    public void add(Scores weights, uint tile, Place place)
    {
        [unroll] for (int c = 0; c < TILE; c++)
            [ForceUnroll] for (int p = 0; p < OWN_PACKETS; p++)
            {
                let packet = packetAt(tile, c, place.packet(p));
                [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
                    [ForceUnroll] for (int i = 0; i < PACKET; i++)
                        values[r][p * PACKET + i] += weights[r][c] * Head<T>.unpack(packet, i);
            }
    }

    [mutating]
    public void scale(float factors[OWN_ROWS], Place place)
    {
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            [ForceUnroll] for (int i = 0; i < OWN_PACKETS * PACKET; i++)
                values[r][i] *= factors[r];
    }

    public void store<U : IElement>(Head<U> head, float factors[OWN_ROWS], Place place)
    {
        [ForceUnroll] for (int r = 0; r < OWN_ROWS; r++)
            [ForceUnroll] for (int i = 0; i < OWN_PACKETS * PACKET; i += 2)
                head.store(place.row(r), place.packet(i / PACKET) * PACKET + i % PACKET,
                           values[r][i] * factors[r], values[r][i + 1] * factors[r]);
    }
}
