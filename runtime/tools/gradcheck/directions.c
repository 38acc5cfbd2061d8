/* Covers every element of a large gradient in few evaluations.
 *
 * The elements are cut into blocks. All of a block's move at once, each at a random rate, and what
 * the gradient predicts is taken from the change in the output. The slope of the remainder is the
 * sum of the elements' errors, each times its rate. A block where that is not zero is halved, again
 * and again, down to the element that is most to blame. */
#include <float.h>
#include <math.h>

#include "base/tensor/random.h"
#include "runtime/tools/gradcheck/method.h"

enum {
    LEAST_BLOCK_ELEMENTS = 16,
    SHARPENING_HALVINGS = 32,
    MOST_HALVINGS = SHARPENING_HALVINGS + 64 * VKML_MAX_SUSPECTS
};

/* The rates' sizes run from this to 1, so that no element stands still. */
static const double least_rate = 0.5;

/* A block that is this many times as coarse as usual is worth halving. */
static const double outlier = 4;

typedef struct {
    uint64_t first, count;
    vkml_slope error;
} block;

typedef struct {
    const vkml_gradient_array *array;
    uint64_t seed;
    double scale;     /* of the values */
    double typical;   /* the gradient's root mean square */
    double tolerance; /* an error that is not worth following */
    unsigned widest;  /* window to try: the next block is likely to be much like the last */
    double *moved;
    block *blocks;
    size_t block_count;
} screen;

double vkml_root_mean_square(const double *values, uint64_t count)
{
    double squares = 0;
    for (uint64_t i = 0; i < count; i++) {
        squares += isfinite(values[i]) ? values[i] * values[i] : 0;
    }
    return sqrt(squares / (double)count);
}

/* The signs are random. The sizes step by the golden ratio, which keeps those of neighbours apart:
 * errors come in pairs, as from a swap, and at one rate they would cancel. A large value moves
 * further, since its type would round a small move away. */
static double rate_of(const screen *s, uint64_t element)
{
    uint64_t bits = vkml_random_bits(s->seed, element);
    double size =
        least_rate +
        (1 - least_rate) * vkml_unit_interval(s->seed + element * UINT64_C(0x9E3779B97F4A7C15));
    return (bits & 1 ? size : -size) * fmax(1, fabs(s->array->values[element]) / s->scale);
}

/* The prediction is for the moves as they were rounded, so that rounding them adds no noise. */
static bool read_remainder(const screen *s, const block *b, double distance, vkml_reading *reading,
                           vkml_error *err)
{
    const vkml_gradient_array *array = s->array;
    double predicted = 0;
    for (uint64_t i = 0; i < b->count; i++) {
        uint64_t element = b->first + i;
        double value = array->values[element];
        double moved = vkml_round_to(array->input->dtype, value + distance * rate_of(s, element));
        s->moved[i] = isfinite(moved) ? moved : value;
        predicted += isfinite(moved) ? array->gradient[element] * (moved - value) : 0;
    }
    if (!array->evaluate(array->context, b->first, b->count, s->moved, reading, err)) {
        return false;
    }
    reading->value -= predicted;
    reading->quantum = fmax(reading->quantum, array->output->quantum);
    return true;
}

static bool fit_window(const screen *s, const block *b, const vkml_window *window,
                       vkml_slope *slope, vkml_error *err)
{
    vkml_reading readings[VKML_WINDOW_POINTS];
    for (size_t i = 0; i < VKML_WINDOW_POINTS; i++) {
        if (!read_remainder(s, b, window->x[i] - s->scale, &readings[i], err)) {
            return false;
        }
    }
    *slope = vkml_window_fit(window, (vkml_reading){0}, readings, 1, 0);
    return true;
}

/* The windows are those of one element of the usual size. They narrow until one is sharp, or until
 * they sink into the noise. */
static bool measure(screen *s, block *b, vkml_error *err)
{
    const vkml_gradient_input *input = s->array->input;
    vkml_slope slopes[VKML_MAX_WINDOWS];
    vkml_window window;
    unsigned count = 0, sharpest = 0;
    while (
        s->widest + count < VKML_MAX_WINDOWS &&
        vkml_window_make(&window, input->dtype, s->scale, input->range_width, s->widest + count)) {
        vkml_slope *slope = &slopes[count];
        if (!fit_window(s, b, &window, slope, err)) {
            return false;
        }
        if (slope->valid && (!slopes[sharpest].valid || slope->bound < slopes[sharpest].bound)) {
            sharpest = count;
        }
        count++;
        if (slope->valid && (slope->flat || slope->bound <= s->tolerance ||
                             (slope->clean && slope->bound > 2 * slopes[sharpest].bound))) {
            break;
        }
    }
    b->error = vkml_slope_choose(slopes, count);
    s->widest = (unsigned)vkml_max(s->widest + sharpest, 1) - 1;
    return true;
}

/* Above 0 for a block that is worth halving. One that has no finite slope may have a single element
 * at the edge of the domain, and comes after all that show an error. */
static double suspicion(const screen *s, const block *b)
{
    return b->error.valid ? fabs(b->error.slope) - b->error.bound - s->tolerance : DBL_MIN;
}

/* The least error in one of the block's elements that would have shown. */
static double least_error(const screen *s, const block *b)
{
    double blur = fabs(b->error.slope) + b->error.bound + s->tolerance;
    return b->error.valid ? blur / least_rate : INFINITY;
}

/* Leaves the half that is more suspect in the block's place, and adds the other to the list. */
static bool halve(screen *s, block *b, vkml_error *err)
{
    block low = {.first = b->first, .count = b->count / 2};
    block high = {.first = b->first + low.count, .count = b->count - low.count};
    if (!measure(s, &low, err) || !measure(s, &high, err)) {
        return false;
    }
    bool in_low = suspicion(s, &low) >= suspicion(s, &high);
    *b = in_low ? low : high;
    s->blocks[s->block_count++] = in_low ? high : low;
    return true;
}

/* The geometric mean, which a few coarse blocks hardly move. */
static double usual_error(const screen *s)
{
    double logarithms = 0;
    for (const block *b = s->blocks; b < s->blocks + s->block_count; b++) {
        logarithms += log(fmin(least_error(s, b), s->typical));
    }
    return exp(logarithms / (double)s->block_count);
}

/* One element close to a kink blurs its whole block, and halving sets the others free. That mends a
 * few blocks, and not a whole job. */
static bool sharpen(screen *s, vkml_error *err)
{
    double coarse = fmin(outlier * usual_error(s), s->typical);
    for (unsigned i = 0; s->typical > 0 && i < SHARPENING_HALVINGS; i++) {
        block *coarsest = NULL;
        double most = coarse;
        for (block *b = s->blocks; b < s->blocks + s->block_count; b++) {
            if (b->count > 1 && suspicion(s, b) <= 0 && least_error(s, b) > most) {
                coarsest = b;
                most = least_error(s, b);
            }
        }
        if (!coarsest || !halve(s, coarsest, err)) {
            return !coarsest;
        }
    }
    return true;
}

static bool find_suspects(screen *s, vkml_screening *screening, vkml_error *err)
{
    while (screening->suspect_count < VKML_MAX_SUSPECTS && s->block_count) {
        block *worst = s->blocks;
        for (block *b = s->blocks; b < s->blocks + s->block_count; b++) {
            worst = suspicion(s, b) > suspicion(s, worst) ? b : worst;
        }
        if (suspicion(s, worst) <= 0) {
            break;
        }
        while (worst->count > 1) {
            if (!halve(s, worst, err)) {
                return false;
            }
        }
        screening->suspects[screening->suspect_count++] = worst->first;
        *worst = s->blocks[--s->block_count];
    }
    return true;
}

static void find_resolution(const screen *s, vkml_screening *screening)
{
    for (const block *b = s->blocks; b < s->blocks + s->block_count; b++) {
        double least = least_error(s, b);
        if (least <= s->typical) {
            screening->resolution = fmax(screening->resolution, least / s->typical);
        } else if (!b->error.flat || s->typical > 0) {
            screening->unresolved += b->count;
        }
    }
}

static bool measure_blocks(screen *s, uint64_t count, vkml_error *err)
{
    uint64_t elements = s->array->count / count, longer = s->array->count % count;
    for (uint64_t i = 0; i < count; i++) {
        block *b = &s->blocks[s->block_count++];
        *b = (block){.first = i * elements + vkml_min(i, longer), .count = elements + (i < longer)};
        if (!measure(s, b, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_gradient_screen(const vkml_gradient_array *array, uint64_t directions, uint64_t seed,
                          vkml_screening *screening, vkml_error *err)
{
    const vkml_gradient_input *input = array->input;
    directions = vkml_max(vkml_min(directions, array->count / LEAST_BLOCK_ELEMENTS), 1);
    *screening = (vkml_screening){.directions = directions};
    double typical = vkml_root_mean_square(array->gradient, array->count);
    double leeway =
        fmax(vkml_gradient_leeway(input->dtype), vkml_gradient_leeway(input->derivative_dtype));
    vkml_arena arena = {0};
    screen s = {array,
                seed,
                .scale = vkml_round_to(input->dtype, input->range_width / 4),
                .typical = typical,
                .tolerance = leeway / 4 * typical,
                .moved = VKML_NEW(&arena, double, array->count, err),
                .blocks = VKML_NEW(&arena, block, directions + MOST_HALVINGS, err)};
    bool screened = s.moved && s.blocks && measure_blocks(&s, directions, err) &&
                    sharpen(&s, err) && find_suspects(&s, screening, err);
    if (screened) {
        find_resolution(&s, screening);
    }
    vkml_arena_release(&arena);
    return screened;
}
