// A matmul that first normalizes the rows of A, which are short enough for its STAGES slices to
// hold whole. Each group does that for itself; those of the first column also write the result.
import slices;

extern static const bool CENTERED = true; // false for RMS norm
extern static const bool WEIGHTED = true;
extern static const bool BIASED = true;

// The neighbouring lanes that share a row, with one packet of each slice for each.
static const int SHARERS = TILE_K / 8;

float sumOfSharers(float value)
{
    [ForceUnroll] for (int apart = 1; apart < SHARERS; apart *= 2)
        value += WaveReadLaneAt(value, WaveGetLaneIndex() ^ apart);
    return value;
}

// A thread's share of the norm's weight or bias; or zeros.
struct Vector<G : IElement>
{
    Run<G, 8> runs[STAGES];

    __init(G* data, bool present, uint first)
    {
        Matrix<G, WHOLE> vector = { data, 1, KNOWN_K, 0 };
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
            runs[s] = present ? vector.read<true, 8>(0, first + s * TILE_K) : Run<G, 8>();
    }
}

// A thread's share of a row. It lacks the packets that lie beyond the end.
struct Row<T : INumber>
{
    Packet<T> packets[STAGES];
    uint first;

    uint column(int s) { return first + s * TILE_K; }

    // The mean over the row of (x - center)^POWER.
    float moment<int POWER>(float center)
    {
        float sum = 0;
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
        {
            float part = 0;
            [ForceUnroll] for (int i = 0; i < 8; i++)
            {
                let distance = packets[s].widen(i) - center;
                part += POWER == 1 ? distance : distance * distance;
            }
            sum += column(s) < KNOWN_K ? part : 0;
        }
        return sumOfSharers(sum) / KNOWN_K;
    }

    // Beyond the end, the weights and biases are zeros, and so is the result.
    [mutating]
    void normalize<G : IElement>(Vector<G> weights, Vector<G> biases, float epsilon)
    {
        // As distances from the first element, the mean of a constant row is exact.
        let origin = WaveReadLaneAt(packets[0].widen(0), WaveGetLaneIndex() / SHARERS * SHARERS);
        let center = CENTERED ? origin + moment<1>(origin) : 0;
        let scale = rsqrt(moment<2>(center) + epsilon);
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
        {
            float values[8];
            [ForceUnroll] for (int i = 0; i < 8; i++)
            {
                let weight = WEIGHTED ? weights.runs[s][i] : column(s) < KNOWN_K ? 1 : 0;
                values[i] = (packets[s].widen(i) - center) * scale * weight + biases.runs[s][i];
            }
            [ForceUnroll] for (int word = 0; word < 4; word++)
                packets[s].bits[word] = T.pack(values[2 * word], values[2 * word + 1]);
        }
    }
}

// All matrices are dense, and `weight` is B transposed. `normed` may be null.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void main<T : INumber, G : IElement>(
    uniform T* x, uniform G* norm_weight, uniform G* norm_bias, uniform T* normed,
    uniform T* weight, uniform V* bias, uniform T* y, uniform uint rows, uniform float epsilon,
    uint2 group: SV_GroupID, uint thread: SV_GroupIndex)
{
    static_assert(SHARERS <= LANES && TILE_M * SHARERS % THREADS == 0, "the tile does not fit");
    let corner = uint2(group.x * TILE_M, group.y * TILE_N);
    Output<T> output = { { y, 0, 0 }, y, bias, KNOWN_N, 1 };
    Tile<T, T, T> tile;
    tile.a = { x, KNOWN_K, corner.x, rows - corner.x, 0, KNOWN_K };
    tile.b = { weight, KNOWN_K, corner.y, KNOWN_N - corner.y, 0, KNOWN_K };
    tile.c = output.from<T>(0, corner, uint2(rows, KNOWN_N), {});
    tile.depth = KNOWN_K;

    var ahead = fetchFirst(tile, thread);
    let start = ahead[0].a.start * uint2(1, 8);
    let weights = Vector<G>(norm_weight, WEIGHTED, start.y);
    let biases = Vector<G>(norm_bias, BIASED, start.y);
    Matrix<T, WHOLE> result = { normed, rows, KNOWN_K, KNOWN_K };
    [ForceUnroll] for (int i = 0; i < Stages<T, T>.A.COUNT; i++)
    {
        Row<T> row = { {}, start.y };
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
            row.packets[s] = ahead[s].a.packets[i];
        row.normalize(weights, biases, epsilon);
        let index = corner.x + start.x + Stages<T, T>.A.step(i).x;
        [ForceUnroll] for (int s = 0; s < STAGES; s++)
        {
            ahead[s].a.packets[i] = row.packets[s];
            if (group.y == 0 && normed != nullptr && result.holds(index, row.column(s)))
                storeWords<16>((uint*)result.at(index, row.column(s)), row.packets[s].bits);
        }
    }
    multiply(tile, ahead, thread);
}
