// A parameter of every kind, for the tests of `compile` and `init`.

enum Mode : uint8_t { Slow, Fast = 200 };

struct Node
{
    float3 position;
    Node* next;
    bool valid;
    Mode mode;
    column_major float2x3 transform;
    half weight;
};

struct Table { float* values; uint count; };
struct Material { Texture2D<float4> albedo; SamplerState sampler; float gain; };
struct Scene { float time; ParameterBlock<Material> material; StructuredBuffer<Table> tables; };
struct Layer { StructuredBuffer<int> indices; float scale; };
struct Totals { RWStructuredBuffer<Atomic<uint>> hits; uint step; };

// Names that mean something else in C or C++.
struct Awkward
{
    float3 template;
    float signed;
    float signed_;
    float delete[2];
    float3x3 linux;
    Table* NULL;
};

ParameterBlock<Scene> scene;
Layer layers[2];
ConstantBuffer<Awkward> awkward;
RWByteAddressBuffer raw;
AppendStructuredBuffer<int> found;
[format("rgba8")] RWTexture2D<float4> picture;
TextureCube<float> sky;
Sampler2DArray<float2> atlas;
RWBuffer<uint> texels;
StructuredBuffer<float> idle;
RWStructuredBuffer<float> onlyRead;

[vk::constant_id(0)] const int WIDTH = 2;
groupshared float tile[WIDTH * 3];

[numthreads(WIDTH, 2, 1)]
void main(uint i: SV_GroupIndex, uniform Node* nodes, ParameterBlock<Totals> totals,
          RWStructuredBuffer<float> result)
{
    let material = scene.material;
    tile[i] = material.albedo.SampleLevel(material.sampler, 0.5, 0).x * material.gain;
    GroupMemoryBarrierWithGroupSync();
    result[i] = tile[0] + scene.time + scene.tables[0].values[i] + layers[1].indices[0] +
                layers[1].scale + sky.SampleLevel(material.sampler, 1, 0) +
                atlas.SampleLevel(0, 0).y + raw.Load<float>(0) + onlyRead[0] +
                nodes[i].transform[1][2] + awkward.linux[2][1];
    found.Append(1);
    picture[uint2(i, 0)] = 1;
    texels[i] = 1;
    totals.hits[0].add(totals.step);
}
