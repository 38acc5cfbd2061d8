// No entry point: the job names the function.
[Differentiable]
float spring(float2 stretch, no_diff float stiffness)
{
    return 0.5 * stiffness * dot(stretch, stretch);
}
