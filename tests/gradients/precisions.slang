// Right functions of halves and doubles.

// right: square
[Differentiable] half square(half x) { return x * x; }
// right: sigmoid -5:8
[Differentiable] half sigmoid(half x) { return 1.0h / (1.0h + exp(-x)); }
// right: softplus -10:10
[Differentiable] half softplus(half x) { return log(1.0h + exp(x)); }
// right: squash
[Differentiable] half squash(half x, half w, half b) { return tanh(w * x + b); }
// right: hinge
[Differentiable] half hinge(half x, half y) { return max(x, y) * abs(y); }
// right: unit
[Differentiable] half3 unit(half3 v) { return normalize(v); }
// right: cancelling
[Differentiable] half cancelling(half x) { return exp(x) - 1.0h - x; }
// right: nearlyOne
[Differentiable] half nearlyOne(half x) { return 1.02h * x - 0.7h * x; }
// right: ratio
[Differentiable] half ratio(half x, half y) { return sqrt(x) / y; }
// right: wave
[Differentiable] half wave(half x) { return sin(4.0h * x); }
// right: mixed
[Differentiable] float mixed(half x, float y) { return float(x * x) * y; }
// right: horner
[Differentiable] double horner(double x) { return ((x - 3) * x + 0.5) * x * x + 1e6; }
// right: distance2
[Differentiable] double distance2(double2 a, double2 b) { return sqrt(dot(a - b, a - b)); }
// right: rational
[Differentiable] double rational(double x, double y) { return abs(x) / (y * y - 1); }
