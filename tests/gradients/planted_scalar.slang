// Functions of one number whose backward derivative is wrong on purpose.

#include "plant.slangh"

// One per cent off, at many scales of the value and the slope.
// wrong: straight
PLANT(float, straight, 3 * x, d * 3.03)
// wrong: square
PLANT(float, square, x * x, d * 2 * x * 0.99)
// wrong: sine
PLANT(float, sine, sin(x), d * cos(x) * 1.01)
// wrong: ripple
PLANT(float, ripple, sin(40 * x), d * 40.4 * cos(40 * x))
// wrong: steep
PLANT(float, steep, exp(10 * x), d * 9.9 * exp(10 * x))
// wrong: logarithm
PLANT(float, logarithm, log(x), d * 1.01 / x)
// wrong: root
PLANT(float, root, sqrt(x), d * 0.495 / sqrt(x))
// wrong: pole
PLANT(float, pole, 1 / x, -d * 1.01 / (x * x))
// wrong: squash
PLANT(float, squash, tanh(x), d * 1.01 * (1 - tanh(x) * tanh(x)))
// wrong: tiny
PLANT(float, tiny, 1e-9 * x * x, d * 2.02e-9 * x)
// wrong: huge
PLANT(float, huge, 1e9 * x * x, d * 1.98e9 * x)
// wrong: raised
PLANT(float, raised, 1000 + x * x, d * 2.02 * x)
// wrong: faint
PLANT(float, faint, 1 + 1e-3 * x, d * 1.01e-3)
// wrong: faintSide
PLANT(float, faintSide, x < 0 ? 0.001 * x : x, d * (x < 0 ? 0.00101 : 1))
// wrong: tail -12:-6
PLANT(float, tail, 1 / (1 + exp(-x)), d * 1.01 * exp(-x) / ((1 + exp(-x)) * (1 + exp(-x))))
