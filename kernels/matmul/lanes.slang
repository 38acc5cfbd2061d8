// Which elements of a cooperative matrix a lane holds. Vulkan leaves that to the driver, so this is
// a guess, which `layoutHolds` puts to the test.
//
// A matrix is SIDE lines of SIDE k. LANES_K neighbouring lanes share a line, and take turns at its
// k, RUN at a time. On NVIDIA's cards RUN is 2: lane 4g + q holds k = 2q, 2q + 1, 2q + 8 and 2q + 9
// of line g, and then of line g + 8. On lavapipe it is 1: lane q holds k = q of all eight lines.
module lanes;
import fragments;
using namespace linalg;

public extern static const int RUN = SIDE / 8;
public static const int LANES_K = 8 / RUN;
public static const int LANES_LINE = LANES / LANES_K;
public static const int OWN_K = SIDE / LANES_K;
public static const int OWN_LINES = SIDE / LANES_LINE;

// The line and the k of a lane's element e. Sums lie likewise, with a row of C in place of k.
public uint lineOf(uint lane, int e) { return lane / LANES_K + e / OWN_K * LANES_LINE; }
public uint kOf(uint lane, int e) { return lane % LANES_K * RUN + (e % RUN + e % OWN_K / RUN * 8); }

// The order of k within a part is free. So a lane takes SPAN neighbours from each of its lines,
// which are DEEP packets. It uses OWN_K elements for each matrix, so a packet serves for REACH.
static const int SPAN = PART_K / LANES_K;
public static const int DEEP = SPAN / 8;
public static const int REACH = 8 / OWN_K;

// The k that then stands at each position of a slice.
public struct LaneOrder : IOrder
{
    public static uint k(uint position)
    {
        let within = position % SIDE;
        let own = within / 8 * RUN + within % RUN;
        let step = position % PART_K / SIDE;
        return position / PART_K * PART_K + within % 8 / RUN * SPAN + step * OWN_K + own;
    }
}

// One packet from each of a lane's lines: its share of REACH matrices that follow along k.
public struct Share<S : IReadable>
{
    public static const int COUNT = OWN_LINES;
    public Packet<S> packets[COUNT];

    // Packet i, `deep` packets into the span, has the line and the k start(lane) + step(i, deep).
    public static uint2 start(uint lane) { return uint2(lane / LANES_K, lane % LANES_K * SPAN); }
    public static uint2 step(int i, int deep) { return uint2(i * LANES_LINE, deep * 8); }

    public FragmentA<T> fragment<T : INumber>(int index)
    {
        FragmentA<T> result;
        [ForceUnroll] for (int e = 0; e < OWN_LINES * OWN_K; e++)
        {
            let elements = bit_cast<T[8]>(packets[e / OWN_K].bitsAs<T>());
            result[e] = elements[index * OWN_K + e % OWN_K];
        }
        return result;
    }

    // The lane's elements of one matrix as a packet, for `unpack`.
    public uint4 pack<T : INumber>(int index)
    {
        Packet<T> result = { uint4(0) };
        [ForceUnroll] for (int e = 0; e < OWN_LINES * OWN_K; e++)
        {
            Packet<T> line = { packets[e / OWN_K].bitsAs<T>() };
            result.put(inRegisters(e), line.get(index * OWN_K + e % OWN_K));
        }
        return result.bits;
    }
}

// Where NVIDIA's cards keep element e of a FragmentB, so that one load fills its registers.
int inRegisters(int e) { return e / 4 * 2 + e % 4 / 2 * 4 + e % 2; }

public FragmentB<T> unpack<T : INumber>(uint4 packet)
{
    FragmentB<T> result;
    [ForceUnroll] for (int e = 0; e < OWN_LINES * OWN_K; e++)
        result[e] = bit_cast<T[8]>(packet)[inRegisters(e)];
    return result;
}

// Loads, in each role, a matrix whose elements are their own indices, and looks where they land.
// The whole group calls this. It overwrites 3 * SIDE * SIDE / 8 packets from memory[scratch] on.
[ForceInline]
public bool layoutHolds<T : INumber, int N>(
    __ref groupshared uint4[N] memory, uint scratch, uint thread)
{
    static const int PACKETS = SIDE * SIDE / 8;
    if (thread < PACKETS)
    {
        let even = 8 * thread + uint4(0, 2, 4, 6);
        let first = 8 * thread + uint4(0, 1, 2, 3);
        memory[scratch + thread] = even | (even + 1) << 16;
        if (B_ALONG_K)
        {
            memory[scratch + PACKETS + 2 * thread] = first;
            memory[scratch + PACKETS + 2 * thread + 1] = first + 4;
        }
    }
    GroupMemoryBarrierWithGroupSync();
    let a = FragmentA<T>.Load<BY_ROWS>(memory, scratch, SIDE / 8);
    let b = FragmentB<T>.Load<BY_COLUMNS>(memory, scratch, SIDE / 8);
    let sums = B_ALONG_K ? Sums.Load<BY_COLUMNS>(memory, scratch + PACKETS, SIDE / 4) : Sums(0.0);

    uint faults = 0;
    [ForceUnroll] for (int e = 0; e < OWN_LINES * OWN_K; e++)
    {
        let index = lineOf(thread % LANES, e) * SIDE + kOf(thread % LANES, e);
        faults |= bit_cast<uint16_t>(a[e]) ^ index;
        if (B_ALONG_K)
            faults |= (bit_cast<uint16_t>(b[e]) ^ index) | (asuint(sums[e]) ^ index);
    }
    return WaveActiveAllTrue(faults == 0);
}
