// The ways to reach a parameter: by path, by position in braces, and through addresses.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

struct Light
{
    int3 color;
    int power;
}

struct Scene
{
    Light lights[2];
    StructuredBuffer<int> weights;
    int unset;
}

// `new` starts a block afresh, so the first line is undone, and the third changes one component.
//TEST_INPUT:set scene.unset = 9
//TEST_INPUT:set scene = new Scene{ [{{1, 2, 3}, 4}, {power: 5}], ubuffer(data=[6], stride=4) }
//TEST_INPUT:set scene.lights[0].color[1] = -7
ParameterBlock<Scene> scene;

// Raw words follow the block's layout, padding included.
//TEST_INPUT:cbuffer(data=[8 0 0 0  9]):name=spaced
ConstantBuffer<int[2]> spaced;

// A buffer's name among the data stands for its address.
//TEST_INPUT:set first = ubuffer(data=[10 11], stride=4)
//TEST_INPUT:set table = ubuffer(data=[first], stride=8)
uniform int* first;
uniform int** table;

//TEST_INPUT:set bindless = ubuffer(data=[12], stride=4)
uniform StructuredBuffer<int>.Handle bindless;

//TEST_INPUT:set texels = ubuffer(data=[13], stride=4, format=R32Sint)
Buffer<int> texels;

// The counter starts at 1, so the first value stays.
//TEST_INPUT:set results = out ubuffer(data=[-1], stride=4, count=10, counter=1)
AppendStructuredBuffer<int> results;

//TEST_INPUT:set offset = 14
[numthreads(1, 1, 1)]
void computeMain(uniform int offset)
{
    // CHECK: -1
    results.Append(scene.lights[0].color.y); // CHECK-NEXT: -7
    results.Append(scene.lights[1].power);   // CHECK-NEXT: 5
    results.Append(scene.weights[0]);        // CHECK-NEXT: 6
    results.Append(scene.unset);             // CHECK-NEXT: {{^0$}}
    results.Append(spaced[1]);               // CHECK-NEXT: 9
    results.Append(table[0][1]);             // CHECK-NEXT: 11
    results.Append(bindless[0]);             // CHECK-NEXT: 12
    results.Append(texels[0]);               // CHECK-NEXT: 13
    results.Append(offset);                  // CHECK-NEXT: 14
}
