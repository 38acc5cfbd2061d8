/* The slope of a noisy function at a point, with a bound on its error.
 *
 * A window is a dozen values around the point, to which a polynomial is fitted. What the polynomial
 * cannot follow, be it rounding, a kink or sharp curvature, is left as the residual, and the bound
 * comes from that. Windows of several widths then vote. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_SLOPE_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_SLOPE_H

#include "base/tensor/dtype.h"

enum {
    VKML_WINDOW_POINTS = 12,
    VKML_FIT_TERMS = 5,
    VKML_MAX_WINDOWS = 10,
    VKML_KINK_BOUNDS = 4 /* by which a kink at the centre of a window may move its slope */
};

/* A value of the function, and how much rounding it to its type may have moved it. */
typedef struct {
    double value, quantum;
} vkml_reading;

typedef struct {
    double x[VKML_WINDOW_POINTS]; /* each exact in the input's type */
    double input_quantum;
    /* Orthonormal polynomials over the centre and those points, and their derivatives there. */
    double basis[VKML_FIT_TERMS][1 + VKML_WINDOW_POINTS];
    double first[VKML_FIT_TERMS], second[VKML_FIT_TERMS];
} vkml_window;

/* Window `index` around `center`, from 0 for the widest. False if the type is too coarse for it. */
bool vkml_window_make(vkml_window *window, vkml_dtype dtype, double center, double range_width,
                      unsigned index);

typedef struct {
    double slope, bound;
    double curvature, noise;
    bool valid; /* every value was finite */
    bool flat;  /* and all were the same */
    bool clean; /* the residual is no more than rounding explains */
} vkml_slope;

/* `readings` has one for each of the window's points, `stride` apart. A flat window has no noise
 * to measure, and is given `usual_quantum`. */
vkml_slope vkml_window_fit(const vkml_window *window, vkml_reading center,
                           const vkml_reading *readings, size_t stride, double usual_quantum);

/* The sharpest of the windows, widest first, that no narrower one contradicts. */
vkml_slope vkml_slope_choose(const vkml_slope *slopes, size_t count);

/* The nearest value of the type; NaN if it has none. */
double vkml_round_to(vkml_dtype dtype, double value);

#endif
