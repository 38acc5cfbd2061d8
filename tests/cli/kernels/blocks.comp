#version 460
// Each shape of block that GLSL has, for tests/cli/test_glsl.py.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(constant_id = 3) const int TAPS = 2;
layout(constant_id = 4) const bool NEGATE = false;
layout(local_size_x_id = 7) in;

struct Particle { vec3 place; float16_t mass; };
layout(buffer_reference, std430) buffer Floats { float at[]; };

layout(push_constant) uniform Push { Floats from, to; vec3 shift; uint8_t small; } push;
layout(binding = 0) uniform Filter { mat2x3 turn; layout(row_major) mat2 skew; float taps[TAPS]; };
layout(binding = 1, scalar) readonly buffer Cloud { Particle particles[]; };
layout(binding = 2) writeonly buffer Sums { float sums[]; };
layout(binding = 2) writeonly buffer SumsAsPairs { vec2 pairs[]; };
layout(binding = 3) buffer Queue { uint count; uvec2 items[]; } queue;
layout(binding = 4) readonly buffer Mixed { uint first; Particle rest[]; };
layout(binding = 5) readonly buffer Idle { float idle[]; };
layout(set = 1, binding = 0) readonly buffer Part { int values[]; } parts[2];
layout(set = 1, binding = 1) uniform sampler2D picture;
layout(set = 1, binding = 2, r32f) writeonly uniform image2D canvas;

void main()
{
    float total = 0;
    for (int i = 0; i < TAPS; i++)
        total += (i + 1) * taps[i];
    sums[0] = NEGATE ? -total : total;
    sums[1] = (turn * vec2(1, 10)).z;
    pairs[1] = skew * vec2(1, 10);
    sums[4] = particles[1].place.y * particles[1].mass + push.shift.z + push.small;
    sums[5] = parts[0].values[0] - parts[1].values[1] + first;
    push.to.at[0] = push.from.at[1];
    queue.items[atomicAdd(queue.count, 1)] = uvec2(gl_WorkGroupSize.x, 9);
    imageStore(canvas, ivec2(0), textureLod(picture, vec2(0.5), 0).gggg);
}
