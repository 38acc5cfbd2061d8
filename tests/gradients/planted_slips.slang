// The slips that people make in backward derivatives, and errors in other precisions.

#include "plant.slangh"

// wrong: negated
PLANT(float, negated, cos(x), d * sin(x))
// wrong: noChain
PLANT(float, noChain, sin(2 * x), d * cos(2 * x))
// wrong: noSeed
PLANT(float, noSeed, x * x, 2 * x)
// wrong: seedSquared
PLANT(float, seedSquared, x * x, d * d * 2 * x)
// wrong: noProductRule
PLANT(float, noProductRule, x / (1 + exp(-x)), d / (1 + exp(-x)))
// wrong: ofOutput
PLANT(float, ofOutput, tanh(x), d * (1 - x * x))
// wrong: leaky
PLANT(float, leaky, x < 0 ? 0.001 * x : x, d * (x < 0 ? 0.01 : 1))
// wrong: unmasked
PLANT(float, unmasked, max(x, 0), d * (x < 0 ? 0.001 : 1))
// wrong: movedKink
PLANT(float, movedKink, max(x, 0), x > 0.2 ? d : 0)
// wrong: unclamped
PLANT(float, unclamped, min(x, 1.8), d)
// wrong: straightThrough
PLANT(float, straightThrough, round(x), d)
// wrong: missedRipple
PLANT(float, missedRipple, x + 1e-3 * sin(100 * x), d)
// wrong: poisoned
PLANT(float, poisoned, x < 0 ? x : sqrt(x), d * (float(x < 0) + float(x >= 0) * 0.5 / sqrt(x)))
// wrong: baseTwo
PLANT(float, baseTwo, exp2(x), d * exp2(x))
// wrong: halfSquare
PLANT(half, halfSquare, x * x, d * 2.2h * x)
// wrong: halfSquash
PLANT(half, halfSquash, tanh(x), d * (1.0h - tanh(x)))
// wrong: halfLeaky
PLANT(half, halfLeaky, x < 0.0h ? 0.001h * x : x, d * (x < 0.0h ? 0.01h : 1.0h))
// wrong: halfSoftplus
PLANT(half, halfSoftplus, log(1.0h + exp(x)), d * 0.9h / (1.0h + exp(-x)))
// wrong: doubleCube
PLANT(double, doubleCube, x * x * x, d * 3.003 * x * x)
// wrong: doubleRaised
PLANT(double, doubleRaised, 1e8 + x * x, d * 2.002 * x)
// wrong: faintKink
PLANT(float, faintKink, 1 + 3e-5 * abs(x), d * (x < 0 ? -2e-5 : 3e-5))
