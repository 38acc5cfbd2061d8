#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Y { float y[]; };
layout(push_constant) uniform Push { float amount; };

void main() { y[gl_GlobalInvocationID.x] += amount; }
