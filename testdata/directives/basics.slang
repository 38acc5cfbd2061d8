// The smallest useful test: a directive, the inputs, the kernel, and what it must print.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

//TEST_INPUT:set gain = 2.5
uniform float gain;

//TEST_INPUT:set samples = out ubuffer(data=[1.0 -2.0 4.0], stride=4)
RWStructuredBuffer<float> samples;

[numthreads(3, 1, 1)]
void computeMain(uint i: SV_GroupIndex)
{
    samples[i] *= gain;
}

// CHECK:      type: float
// CHECK-NEXT: 2.500000
// CHECK-NEXT: -5.000000
// CHECK-NEXT: 10.000000
