// What the network is told about a pixel. From the position alone it would learn only a blur, so it
// gets sines and cosines of the position, at frequencies that double.
extern static const int OCTAVES = 6;

[shader("compute")]
[numthreads(8, 8, 1)]
void features(uint2 pixel : SV_DispatchThreadID, uniform uint columns, uniform uint rows, uniform float4* x)
{
    if (pixel.x >= columns || pixel.y >= rows)
        return;
    let position = (float2(pixel) + 0.5) / max(columns, rows);
    for (int octave = 0; octave < OCTAVES; octave++)
    {
        let angle = position * float.getPi() * exp2(octave - 1.0);
        x[(pixel.y * columns + pixel.x) * OCTAVES + octave] = float4(sin(angle), cos(angle));
    }
}
