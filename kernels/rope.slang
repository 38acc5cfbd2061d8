// Rotary position embedding: turns pairs of a head's elements by angles that grow with the token's
// position. A thread turns one pair.
module rope;
import element;

// The angle of a pair, for each step of position: theta^(-2 pair / size).
public float frequency(uint pair, uint size, float theta) { return pow(theta, -2.0 * pair / size); }

// A device's sine is accurate only within half a turn of zero.
public float2 rotate(float2 pair, float angle)
{
    static const float TURN = 2 * float.getPi();
    let turns = angle / TURN;
    float sine, cosine;
    sincos((turns - round(turns)) * TURN, sine, cosine);
    return float2(pair.x * cosine - pair.y * sine, pair.y * cosine + pair.x * sine);
}

extern static const bool INTERLEAVED = false; // a pair is neighbours, not half a head apart

struct Shape
{
    uint count;             // of heads, in all
    uint size, rotated;     // of a head, and of its part that turns
    uint tokens;            // in an item of the batch
    uint token_heads;       // the heads from one token to the next
    uint item_heads;        // and from one item to the next
    uint positions_stride;  // from one item's positions to the next's
}

// `positions` and `frequencies` may be null. `direction` is 1, or -1 to turn back.
[shader("compute")]
[numthreads(128, 1, 1)]
void main<T : IElement, I : IInteger>(
    uint3 group : SV_GroupID, uint thread : SV_GroupIndex,
    uniform T* x, uniform T* y, uniform I* positions, uniform float* frequencies,
    uniform Shape shape, uniform int start, uniform float theta, uniform float direction)
{
    let index = (group.z * WorkgroupCount().x + group.x) * 128 + thread;
    let head = index / (shape.size / 2);
    let pair = index % (shape.size / 2);
    if (head >= shape.count)
        return;
    let turning = shape.rotated / 2;
    let apart = INTERLEAVED || pair >= turning ? 1 : turning;
    let first = uint64_t(head) * shape.size + (INTERLEAVED || pair >= turning ? 2 * pair : pair);

    var both = float2(x[first].toFloat(), x[first + apart].toFloat());
    if (pair < turning)
    {
        var position = int(head / shape.token_heads % shape.tokens);
        let item = head / shape.item_heads;
        if (positions != nullptr)
            position = positions[item * shape.positions_stride + position].toInt();
        var rate = frequency(pair, shape.rotated, theta);
        if (frequencies != nullptr)
            rate = frequencies[pair];
        both = rotate(both, direction * (start + position) * rate);
    }
    y[first] = T.fromFloat(both.x);
    y[first + apart] = T.fromFloat(both.y);
}
