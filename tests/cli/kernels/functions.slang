// Plain functions, with no entry point.

float3 tint(float3 color, float gain) { return gain * color; }
float add(float a, float b) { return a + b; }
T twice<T : IArithmetic>(T x) { return x + x; }
void split(float x, out int whole, inout float total) { whole = int(x); total += x - whole; }
float2 turn(float2x2 m, float2 v) { return mul(m, v); }
float clash(float result, float clash) { return result - clash; }

enum Mode { Keep, Negate };
float apply(float x, Mode mode, bool halve) { return (mode == Mode.Negate ? -x : x) * (halve ? 0.5 : 1); }

struct Particle
{
    float3 position, velocity;
    __init(float3 p) { position = p; velocity = -p; }
    [mutating] void advance(float dt) { position += dt * velocity; }
    float speed() { return length(velocity); }
};

// Its fields have the names of a buffer's keys.
struct Dial { float range, fill; };
float read(Dial dial) { return dial.range * dial.fill; }

interface ICurve { float at(float x); }
struct Power : ICurve { float exponent; float at(float x) { return pow(x, exponent); } };
float sample(ICurve curve, float x) { return curve.at(x); }

uniform float offset;
struct Table { StructuredBuffer<float> values; float scale; };
float look(uint i, Table table, float* extra) { return table.values[i] * table.scale + extra[0] + offset; }
void mark(uint i, RWStructuredBuffer<uint> marks) { marks[i] = i + 1; }
void tick(RWStructuredBuffer<Atomic<uint>> ticks) { ticks[0].add(1); }

extern static const int ROUNDS = 1;
float polish(float x) { for (int i = 0; i < ROUNDS; i++) x = sqrt(x * x); return x; }

[Differentiable] float wave(float x, float gain, no_diff float phase) { return gain * sin(x + phase); }
[Differentiable] void swing(inout float2 state, float dt) { state = float2(state.x + dt * state.y, state.y * state.y); }

struct Line : IDifferentiable
{
    float slope, height;
    [Differentiable] float at(float x) { return slope * x + height; }
};
