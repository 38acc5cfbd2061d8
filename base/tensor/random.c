/* docs/data.md defines these streams, and no release may change a bit of them. So they use only
 * operations that IEEE 754 rounds exactly, and a product is never fused with a sum. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif

#include "base/tensor/random.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/parallel.h"

_Static_assert(FLT_EVAL_METHOD == 0, "each operation must round to its own type");

#define GOLDEN_GAMMA UINT64_C(0x9e3779b97f4a7c15)

enum {
    BLOCK_VALUES = 512
};

typedef unsigned __int128 uint128;
typedef __int128 int128;

typedef struct {
    const vkml_random *random;
    vkml_dtype dtype;
    uint64_t first;
    char *values;
    double lowest, highest; /* of uniform floats: the type's numbers at the ends of the range */
    uint128 span;           /* of uniform integers */
    atomic_bool overflowed; /* a normal value did not fit the type */
} filling;

/* Wichura's algorithm AS 241 (1988): a numerator and a denominator, highest power first. */
typedef double rational[2][8];

static const rational centre = {
    {2.5090809287301226727e+3, 3.3430575583588128105e+4, 6.7265770927008700853e+4,
     4.5921953931549871457e+4, 1.3731693765509461125e+4, 1.9715909503065514427e+3,
     1.3314166789178437745e+2, 3.3871328727963666080e+0},
    {5.2264952788528545610e+3, 2.8729085735721942674e+4, 3.9307895800092710610e+4,
     2.1213794301586595867e+4, 5.3941960214247511077e+3, 6.8718700749205790830e+2,
     4.2313330701600911252e+1, 1},
};

static const rational near_tail = {
    {7.74545014278341407640e-4, 2.27238449892691845833e-2, 2.41780725177450611770e-1,
     1.27045825245236838258e+0, 3.64784832476320460504e+0, 5.76949722146069140550e+0,
     4.63033784615654529590e+0, 1.42343711074968357734e+0},
    {1.05075007164441684324e-9, 5.47593808499534494600e-4, 1.51986665636164571966e-2,
     1.48103976427480074590e-1, 6.89767334985100004550e-1, 1.67638483018380384940e+0,
     2.05319162663775882187e+0, 1},
};

static const rational far_tail = {
    {2.01033439929228813265e-7, 2.71155556874348757815e-5, 1.24266094738807843860e-3,
     2.65321895265761230930e-2, 2.96560571828504891230e-1, 1.78482653991729133580e+0,
     5.46378491116411436990e+0, 6.65790464350110377720e+0},
    {2.04426310338993978564e-15, 1.42151175831644588870e-7, 1.84631831751005468180e-5,
     7.86869131145613259100e-4, 1.48753612908506148525e-2, 1.36929880922735805310e-1,
     5.99832206555887937690e-1, 1},
};

/* Output `index` of SplitMix64 (Steele, Lea and Flood, 2014) from this state. */
static inline uint64_t splitmix(uint64_t state, uint64_t index)
{
    uint64_t z = state + (index + 1) * GOLDEN_GAMMA;
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

uint64_t vkml_random_bits(uint64_t seed, uint64_t index)
{
    return splitmix(splitmix(seed, 0), index);
}

static inline double horner(const double c[static 8], double x)
{
    return ((((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]) * x + c[6]) * x +
           c[7];
}

static inline double evaluate(const rational f, double x)
{
    return horner(f[0], x) / horner(f[1], x);
}

/* With x = m * 2^e and m within [0.75, 1.5), ln m is 2 atanh((m - 1) / (m + 1)). */
static inline double logarithm(double x)
{
    static const double series[8] = {1.0 / 15, 1.0 / 13, 1.0 / 11, 1.0 / 9,
                                     1.0 / 7,  1.0 / 5,  1.0 / 3,  1};
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int64_t e = (int64_t)((bits + (UINT64_C(1) << 51)) >> 52) - 1023;
    bits -= (uint64_t)e << 52;
    double m;
    memcpy(&m, &bits, sizeof m);
    double s = (m - 1) / (m + 1);
    return (double)e * 0.6931471805599453 + 2 * s * horner(series, s * s);
}

/* The normal quantile of 1/2 + q, away from the centre. */
static double tail_quantile(double q)
{
    double r = sqrt(-logarithm(0.5 - fabs(q)));
    return copysign(r <= 5 ? evaluate(near_tail, r - 1.6) : evaluate(far_tail, r - 5), q);
}

/* The tails are done apart, so that no branch depends on a random value. */
static void draw_normal(const filling *f, uint64_t first, double block[static BLOCK_VALUES])
{
    uint64_t state = splitmix(f->random->seed, 0);
    double q[BLOCK_VALUES];
    size_t tails[BLOCK_VALUES], tail_count = 0;
    for (size_t i = 0; i < BLOCK_VALUES; i++) {
        q[i] = ((double)(int64_t)(splitmix(state, first + i) >> 12) + 0.5) * 0x1p-52 - 0.5;
        tails[tail_count] = i;
        tail_count += fabs(q[i]) > 0.425;
    }
    for (size_t i = 0; i < BLOCK_VALUES; i++) {
        block[i] = q[i] * evaluate(centre, 0.180625 - q[i] * q[i]);
    }
    for (size_t i = 0; i < tail_count; i++) {
        block[tails[i]] = tail_quantile(q[tails[i]]);
    }
    double mean = f->random->a.real, deviation = f->random->b.real;
    for (size_t i = 0; i < BLOCK_VALUES; i++) {
        block[i] = mean + deviation * block[i];
    }
    if (!vkml_dtype_about(f->dtype)->is_float) {
        for (size_t i = 0; i < BLOCK_VALUES; i++) {
            block[i] = rint(block[i]);
        }
    }
}

static void draw_uniform(const filling *f, uint64_t first, double block[static BLOCK_VALUES])
{
    uint64_t state = splitmix(f->random->seed, 0);
    double low = f->random->a.real, high = f->random->b.real;
    double lowest = f->lowest, highest = f->highest;
    for (size_t i = 0; i < BLOCK_VALUES; i++) {
        double u = (double)(int64_t)(splitmix(state, first + i) >> 11) * 0x1p-53;
        double value = low * (1 - u) + high * u;
        value = value < lowest ? lowest : value;
        block[i] = value > highest ? highest : value;
    }
}

static void fill_reals(void *context, uint64_t begin, uint64_t end)
{
    filling *f = context;
    double block[BLOCK_VALUES];
    for (uint64_t at = begin; at < end; at += BLOCK_VALUES) {
        size_t count = vkml_min(BLOCK_VALUES, end - at);
        (f->random->distribution == VKML_NORMAL ? draw_normal : draw_uniform)(f, f->first + at,
                                                                              block);
        char *values = f->values + at * vkml_dtype_size(f->dtype);
        if (vkml_dtype_narrow(f->dtype, block, count, values) < count) {
            f->overflowed = true;
        }
    }
}

static int128 integer_of(vkml_number number)
{
    int128 size = number.exact ? number.magnitude : (int128)1 << 64;
    return number.real < 0 ? -size : size;
}

/* A fraction of 128 bits times the span: no value is likelier than another by over 1 in 2^64. */
static void fill_integers(void *context, uint64_t begin, uint64_t end)
{
    const filling *f = context;
    uint64_t high_state = splitmix(f->random->seed, 0), low_state = splitmix(f->random->seed, 1);
    uint64_t low = (uint64_t)integer_of(f->random->a);
    size_t size_bytes = vkml_dtype_size(f->dtype);
    for (uint64_t i = begin; i < end; i++) {
        uint128 carry = splitmix(low_state, f->first + i) * f->span >> 64;
        uint64_t value =
            low + (uint64_t)((splitmix(high_state, f->first + i) * f->span + carry) >> 64);
        memcpy(f->values + i * size_bytes, &value, size_bytes);
    }
}

static bool fail_range(const filling *f, const char *cause, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "cannot draw %s values from %s [%s, %s]: %s", vkml_dtype_about(f->dtype)->name,
                     f->random->distribution == VKML_NORMAL ? "normal" : "uniform",
                     vkml_number_format(f->random->a).text, vkml_number_format(f->random->b).text,
                     cause);
}

static bool bound_integers(filling *f, vkml_error *err)
{
    vkml_number a = f->random->a, b = f->random->b;
    if (floor(a.real) != a.real || floor(b.real) != b.real) {
        return fail_range(f, "the bounds must be integers", err);
    }
    const vkml_dtype_info *info = vkml_dtype_about(f->dtype);
    int128 end = (int128)(info->max + 1);
    if (!a.exact || !(b.exact || b.real == 0x1p64) ||
        integer_of(a) < (info->is_signed ? -end : 0) || integer_of(b) > end) {
        return fail_range(f, "the type cannot hold all of that range", err);
    }
    f->span = (uint128)(integer_of(b) - integer_of(a));
    return true;
}

/* The type's greatest number below `limit`, or at it too. */
static double number_under(vkml_dtype dtype, double limit, bool inclusive)
{
    double bound = inclusive ? limit : nextafter(limit, -INFINITY);
    double gap = vkml_dtype_ulp(dtype, bound);
    double under = floor(bound / gap) * gap;
    return under > bound ? under - gap : under; /* if the quotient underflowed */
}

static bool bound_floats(filling *f, vkml_error *err)
{
    double low = f->random->a.real, high = f->random->b.real;
    if (fmax(-low, high) > vkml_dtype_about(f->dtype)->max) {
        return fail_range(f, "the type cannot hold all of that range", err);
    }
    f->lowest = -number_under(f->dtype, -low, true);
    f->highest = number_under(f->dtype, high, false);
    return f->lowest <= f->highest || fail_range(f, "the type has no number in that range", err);
}

static bool prepare(filling *f, vkml_error *err)
{
    const vkml_random *random = f->random;
    if (!isfinite(random->a.real) || !isfinite(random->b.real)) {
        return fail_range(f, "both numbers must be finite", err);
    }
    if (random->distribution == VKML_NORMAL) {
        return random->b.real >= 0 || fail_range(f, "the deviation is negative", err);
    }
    if (vkml_number_compare(random->a, random->b) >= 0) {
        return fail_range(f, "the range is empty, since its second bound is excluded", err);
    }
    return vkml_dtype_about(f->dtype)->is_float ? bound_floats(f, err) : bound_integers(f, err);
}

bool vkml_random_fill(const vkml_random *random, vkml_dtype dtype, uint64_t first, uint64_t count,
                      void *values, vkml_error *err)
{
    filling f = {.random = random, .dtype = dtype, .first = first, .values = values};
    if (!prepare(&f, err)) {
        return false;
    }
    vkml_parallel_for(count, f.span ? fill_integers : fill_reals, &f);
    return !f.overflowed || fail_range(&f, "some values fall outside the type's range", err);
}
