"""The random streams of docs/data.md, in Python. Run, it prints tests/unit/random_vectors.txt."""

import math

import numpy as np

MASK = 2**64 - 1

# The coefficients of Wichura's algorithm AS 241, lowest power first: numerator, then denominator.
CENTRE = """
    3.3871328727963666080 133.14166789178437745 1971.5909503065514427 13731.693765509461125
    45921.953931549871457 67265.770927008700853 33430.575583588128105 2509.0809287301226727
    1 42.313330701600911252 687.18700749205790830 5394.1960214247511077
    21213.794301586595867 39307.895800092710610 28729.085735721942674 5226.4952788528545610"""
NEAR_TAIL = """
    1.42343711074968357734 4.63033784615654529590 5.76949722146069140550 3.64784832476320460504
    1.27045825245236838258 .241780725177450611770 .0227238449892691845833 7.74545014278341407640e-4
    1 2.05319162663775882187 1.67638483018380384940 .689767334985100004550 .148103976427480074590
    .0151986665636164571966 5.47593808499534494600e-4 1.05075007164441684324e-9"""
FAR_TAIL = """
    6.65790464350110377720 5.46378491116411436990 1.78482653991729133580 .296560571828504891230
    .0265321895265761230930 .00124266094738807843860 2.71155556874348757815e-5
    2.01033439929228813265e-7 1 .599832206555887937690 .136929880922735805310
    .0148753612908506148525 7.86869131145613259100e-4 1.84631831751005468180e-5
    1.42151175831644588870e-7 2.04426310338993978564e-15"""

GAMMA = 0x9E3779B97F4A7C15
MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


def splitmix(state, index):
    z = (state + (index + 1) * GAMMA) & MASK
    z = (z ^ z >> 30) * MULTIPLIERS[0] & MASK
    z = (z ^ z >> 27) * MULTIPLIERS[1] & MASK
    return z ^ z >> 31


def word(seed, index, lane=0):
    return splitmix(splitmix(seed, lane), index)


def index_of_word(seed, z):
    """Where the stream has this word: the way to reach the far tails without a search."""
    for shift, multiplier in ((31, MULTIPLIERS[1]), (27, MULTIPLIERS[0]), (30, 1)):
        z = (z ^ z >> shift ^ z >> 2 * shift) * pow(multiplier, -1, 2**64) & MASK
    return ((z - splitmix(seed, 0)) * pow(GAMMA, -1, 2**64) - 1) & MASK


def polynomial(coefficients, x):
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def rational(table, x):
    coefficients = [float(text) for text in table.split()]
    return polynomial(coefficients[:8], x) / polynomial(coefficients[8:], x)


def logarithm(x):
    m, e = math.frexp(x)
    if m < 0.75:
        m, e = 2 * m, e - 1
    s = (m - 1) / (m + 1)
    return e * 0.6931471805599453 + 2 * s * polynomial([1 / n for n in range(1, 16, 2)], s * s)


def probability(bits):
    return ((bits >> 12) + 0.5) / 2**52


def quantile(p):
    q = p - 0.5
    if abs(q) <= 0.425:
        return q * rational(CENTRE, 0.180625 - q * q)
    r = math.sqrt(-logarithm(min(p, 1 - p)))
    return math.copysign(rational(NEAR_TAIL, r - 1.6) if r <= 5 else rational(FAR_TAIL, r - 5), q)


def value(distribution, dtype, a, b, seed, index):
    scalar = np.dtype(dtype).type
    is_float = issubclass(scalar, np.floating)
    bits = word(seed, index)
    if distribution == "normal":
        real = a + b * quantile(probability(bits))
        return scalar(real if is_float else round(real))
    if not is_float:
        return scalar(a + ((bits << 64 | word(seed, index, lane=1)) * (b - a) >> 128))
    u = (bits >> 11) / 2**53
    rounded = scalar(a * (1 - u) + b * u)
    if float(rounded) >= b:
        return np.nextafter(rounded, scalar(-np.inf))
    return np.nextafter(rounded, scalar(np.inf)) if float(rounded) < a else rounded


def vectors():
    streams = [
        ("uniform", "float64", -1, 1, 0),
        ("uniform", "float32", 0, 1, 1),
        ("uniform", "float16", 0.1, 2, 2),
        ("uniform", "int32", -5, 6, 3),
        ("uniform", "uint8", 0, 256, 4),
        ("uniform", "uint64", 0, 2**64, MASK),
        ("uniform", "int64", -(2**63), 2**62 + 1, 5),
        ("normal", "float64", 0, 1, 6),
        ("normal", "float32", 3, 0.1, 7),
        ("normal", "float16", 0, 1, 8),
        ("normal", "int16", 0, 100, 9),
    ]
    lines = ["# distribution, dtype, a, b, seed, index, and the value's bits\n"]
    for stream in streams:
        extremes = [index_of_word(stream[-1], bits) for bits in (0, 2**40, 2**59, MASK)]
        for index in (0, 1, 600000, *extremes):
            bits = int.from_bytes(value(*stream, index).tobytes(), "little")
            lines.append(" ".join(map(str, (*stream, index, hex(bits)))) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    print(vectors(), end="")
