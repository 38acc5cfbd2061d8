// GLSL syntax. A buffer block goes by its instance name, and prints as hexadecimal words.

//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -allow-glsl

#version 450

//TEST_INPUT:ubuffer(data=[0x0F0F 0x1234], stride=4):out,name=masks
buffer Masks
{
    uint values[];
} masks;

// Without the attribute, Slang overlooks the layout and runs one thread.
layout(local_size_x = 2) in;
[shader("compute")]
void computeMain()
{
    masks.values[gl_LocalInvocationIndex] <<= 4;
}

// CHECK:      F0F0
// CHECK-NEXT: 12340
