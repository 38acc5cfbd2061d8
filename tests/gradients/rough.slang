// Right functions with kinks, jumps, poles and edges to their domains.

// right: relu
[Differentiable] float relu(float x) { return max(x, 0); }
// right: leaky
[Differentiable] float leaky(float x) { return x < 0 ? 0.001 * x : x; }
// right: clamped
[Differentiable] float clamped(float x, float y) { return clamp(x * y, -0.5, 1); }
// right: huber
[Differentiable] float huber(float x, float y) { return abs(x - y) < 1 ? 0.5 * (x - y) * (x - y) : abs(x - y) - 0.5; }
// right: sawtooth
[Differentiable] float sawtooth(float x) { return frac(7 * x) * x; }
// right: stairs
[Differentiable] float stairs(float x) { return x * no_diff floor(4 * x); }
// right: shrink
[Differentiable] float shrink(float x) { return max(x - 0.001, 0) + min(x + 0.001, 0); }
// right: largest
[Differentiable] float largest(float4 v) { return max(max(v.x, v.y), max(v.z, v.w)); }
// right: step3
[Differentiable] float step3(float x) { let t = saturate(x); return t * t * (3 - 2 * t); }
// right: root
[Differentiable] float root(float x) { return sqrt(x); }
// right: entropy
[Differentiable] float entropy(float p, float q) { return -p * log(q) + rsqrt(p); }
// right: reciprocal
[Differentiable] float reciprocal(float x, float y) { return y / x; }
// right: tangent
[Differentiable] float tangent(float x) { return tan(x); }
// right: arcsine
[Differentiable] float arcsine(float x, float y) { return asin(x) + y * acos(0.4 * y); }
// right: bearing
[Differentiable] float bearing(float y, float x) { return atan2(y, x); }
// right: power 0.01:3
[Differentiable] float power(float x, float y) { return pow(x, y); }
// right: nested
[Differentiable] float nested(float x) { return abs(abs(abs(x) - 1) - 0.5); }

// A kink that is only a few steps of rounding high, so that no window is both clear and sharp.
// right: faintKinks
[Differentiable] float faintKinks(float x, no_diff float y) { return (y < 0 ? 1 + x : 1e-3) * (1 + 3e-5 * abs(x - y * y / 4)); }
