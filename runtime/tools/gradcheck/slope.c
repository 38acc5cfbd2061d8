#include "runtime/tools/gradcheck/slope.h"

#include <math.h>

enum {
    POINTS = 1 + VKML_WINDOW_POINTS,
    LEAST_DISTINCT = 10
};

/* Uneven, so that no periodic function and no staircase of rounding can fall in step with them. */
static const double offsets[VKML_WINDOW_POINTS] = {-1.0,  -0.871, -0.677, -0.523, -0.337, -0.149,
                                                   0.173, 0.311,  0.547,  0.701,  0.853,  0.983};

/* Each window is this much narrower than the one before. */
static const double narrowing = 3;

/* The bound, in standard errors. Five would cover the first term that the fit leaves out; the rest
 * is for estimating the noise from eight degrees of freedom. */
static const double confidence = 8;

/* The standard deviation of an error of rounding, in quanta. */
static const double rounding = 0.29;

double vkml_round_to(vkml_dtype dtype, double value)
{
    uint64_t bits = 0;
    return vkml_dtype_narrow(dtype, &value, 1, &bits) ? vkml_dtype_load(dtype, &bits).real : NAN;
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < POINTS; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* Gram-Schmidt: each polynomial is t times the one before, less its share of all before it. */
static void make_basis(vkml_window *window, const double *t)
{
    double at_center[VKML_FIT_TERMS];
    for (size_t k = 0; k < VKML_FIT_TERMS; k++) {
        double *q = window->basis[k];
        for (size_t i = 0; i < POINTS; i++) {
            q[i] = k ? t[i] * window->basis[k - 1][i] : 1;
        }
        double first = k ? at_center[k - 1] : 0, second = k ? 2 * window->first[k - 1] : 0;
        for (size_t earlier = 0; earlier < k; earlier++) {
            double share = dot(q, window->basis[earlier]);
            for (size_t i = 0; i < POINTS; i++) {
                q[i] -= share * window->basis[earlier][i];
            }
            first -= share * window->first[earlier];
            second -= share * window->second[earlier];
        }
        double length = sqrt(dot(q, q));
        for (size_t i = 0; i < POINTS; i++) {
            q[i] /= length;
        }
        at_center[k] = q[0];
        window->first[k] = first / length;
        window->second[k] = second / length;
    }
}

bool vkml_window_make(vkml_window *window, vkml_dtype dtype, double center, double range_width,
                      unsigned index)
{
    double reach = range_width / 4 / pow(narrowing, index), t[POINTS] = {0};
    size_t distinct = 0;
    for (size_t i = 0; i < VKML_WINDOW_POINTS; i++) {
        window->x[i] = vkml_round_to(dtype, center + reach * offsets[i]);
        t[1 + i] = (window->x[i] - center) / reach;
        distinct += t[1 + i] != 0 && t[1 + i] != t[i];
    }
    if (distinct < LEAST_DISTINCT || !isfinite(dot(t, t))) {
        return false;
    }
    make_basis(window, t);
    for (size_t k = 0; k < VKML_FIT_TERMS; k++) {
        window->first[k] /= reach;
        window->second[k] /= reach * reach;
    }
    window->input_quantum = vkml_dtype_ulp(dtype, center);
    return true;
}

vkml_slope vkml_window_fit(const vkml_window *window, vkml_reading center,
                           const vkml_reading *readings, size_t stride, double usual_quantum)
{
    double y[POINTS] = {0}, quantum = 0, leverage = 0;
    for (size_t i = 0; i < VKML_WINDOW_POINTS; i++) {
        y[1 + i] = readings[i * stride].value - center.value;
        quantum += readings[i * stride].quantum / VKML_WINDOW_POINTS;
    }
    double size = dot(y, y);
    vkml_slope fit = {.valid = isfinite(size), .flat = size == 0};
    for (size_t k = 0; fit.valid && k < VKML_FIT_TERMS; k++) {
        double share = dot(y, window->basis[k]);
        for (size_t i = 0; i < POINTS; i++) {
            y[i] -= share * window->basis[k][i];
        }
        fit.slope += share * window->first[k];
        fit.curvature += share * window->second[k];
        leverage += window->first[k] * window->first[k];
    }
    /* Rounded values may lie on a line by chance, so the noise is never less than rounding's. */
    quantum = fmax(quantum, fit.flat ? usual_quantum : window->input_quantum * fabs(fit.slope));
    fit.noise = sqrt(dot(y, y) / (POINTS - VKML_FIT_TERMS));
    fit.bound = confidence * fmax(fit.noise, rounding * quantum) * sqrt(leverage);
    fit.clean = fit.noise <= 4 * quantum;
    return fit;
}

/* Noise is the same in a window of any width. A residual that the narrower ones lack is a shape,
 * such as a kink, and does not average out as the bound assumes. */
static bool has_shape(const vkml_slope *slopes, size_t count)
{
    double squares = 0, narrower = 0;
    for (size_t i = 1; i < count; i++) {
        if (slopes[i].valid && !slopes[i].flat) {
            squares += slopes[i].noise * slopes[i].noise;
            narrower++;
        }
    }
    return narrower > 0 && slopes->noise > 2 * sqrt(squares / narrower);
}

/* A kink's residual may have sunk into the rounding, but it still bends a narrower window more. */
static bool may_have_kink(const vkml_slope *slopes, size_t count, size_t index)
{
    const vkml_slope *window = &slopes[index];
    return has_shape(window, count - index) ||
           (index > 0 && has_shape(window - 1, count - index + 1) &&
            fabs(window->curvature) > 2 * fabs(window[-1].curvature));
}

vkml_slope vkml_slope_choose(const vkml_slope *slopes, size_t count)
{
    vkml_slope best = {0};
    double low = -INFINITY, high = INFINITY; /* what the narrower windows all allow */
    for (size_t i = count; i-- > 0;) {
        vkml_slope window = slopes[i];
        window.bound *= may_have_kink(slopes, count, i) ? VKML_KINK_BOUNDS : 1;
        if (!window.valid || window.slope + window.bound < low ||
            window.slope - window.bound > high) {
            continue;
        }
        low = fmax(low, window.slope - window.bound);
        high = fmin(high, window.slope + window.bound);
        best = best.valid && best.bound <= window.bound ? best : window;
    }
    return best;
}
