// Each entry point copies what it is given to an output, so that a job shows where its values land.
enum Mode : uint
{
    Off,
    Slow = 5,
    Fast,
}

struct Light
{
    float3 color;
    bool enabled;
    Mode mode;
}

struct Scene
{
    float2x3 transform;
    Light lights[2];
    StructuredBuffer<float> samples;
}

cbuffer Tuning
{
    float gains[2];
}

ParameterBlock<Scene> scene;
uniform int offset;

[shader("compute")]
[numthreads(1, 1, 1)]
void blocks(uniform float3 v, RWStructuredBuffer<float> result, RWStructuredBuffer<Light> lights)
{
    let moved = mul(scene.transform, v);
    result[0] = moved.x * gains[0] + offset;
    result[1] = moved.y * gains[1] + scene.samples[1];
    lights[0] = scene.lights[1];
    lights[1] = scene.lights[0];
}

struct Scalars
{
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int i32;
    uint u32;
    int64_t i64;
    uint64_t u64;
    half f16;
    float f32;
    double f64;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void scalars(uniform Scalars given, RWStructuredBuffer<Scalars> bound, uniform Scalars* pointed)
{
    bound[0] = given;
    *pointed = given;
}

[shader("compute")]
[numthreads(4, 1, 1)]
void buffers(uint i: SV_DispatchThreadID, uniform StructuredBuffer<int> pair[2], ByteAddressBuffer raw,
             RWStructuredBuffer<Atomic<int>> total)
{
    total[0].add(pair[0][i] * pair[1][i] + raw.Load<int>(4 * i));
}

struct Node
{
    int value;
    Node* next;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void walk(uniform Node* head, uniform uint count, uniform int* values)
{
    var node = head;
    for (uint i = 0; i < count; i++, node = node.next)
        values[i] = node.value;
}
