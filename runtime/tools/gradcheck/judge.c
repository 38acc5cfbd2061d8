/* Measures probes, and judges the derivatives that the subject gives for each. */
#include <math.h>

#include "runtime/tools/gradcheck/method.h"

/* A window is usable if its bound is within this share of the slope, or else within this many
 * quanta over the input's range, which is about the best that the output's type can show. */
static const double usable_share = 0.1, usable_quanta = 64;

/* One input and one output. */
typedef struct {
    const vkml_gradient_subject *subject;
    double range_width;
    double share;         /* of a derivative, by which a right one may be off */
    double least;         /* the smallest derivative that a device must not flush to zero */
    double steep;         /* a slope near a pole, on the way to which autodiff may overflow */
    double usual_quantum; /* of the output */
    double half_quantum;  /* what that would be in half precision */
} pairing;

/* A device's own functions are approximations, whose slopes differ a little from those of the true
 * functions that autodiff assumes. No measure of noise shows that, so it is allowed for by type. */
double vkml_gradient_leeway(vkml_dtype dtype)
{
    switch (dtype) {
    case VKML_F64:
        return 1e-4;
    case VKML_F32:
        return 3e-3;
    default:
        return 10 * vkml_dtype_ulp(dtype, 1);
    }
}

static pairing pair(const vkml_gradient_judge *judge, vkml_probe probe, size_t output)
{
    const vkml_gradient_subject *subject = judge->subject;
    const vkml_gradient_input *input = &subject->inputs.items[probe.input];
    vkml_dtype in = input->dtype, out = subject->outputs.items[output].dtype;
    if (vkml_gradient_leeway(input->derivative_dtype) > vkml_gradient_leeway(in)) {
        in = input->derivative_dtype;
    }
    double seen = judge->quantum_counts[output], quantum = subject->outputs.items[output].quantum;
    if (quantum == 0) {
        quantum = seen > 0 ? judge->quanta[output] / seen : vkml_dtype_ulp(out, 1);
    }
    double least = ldexp(
        1, (int)fmax(vkml_dtype_about(in)->min_exponent, vkml_dtype_about(out)->min_exponent));
    return (pairing){subject,
                     input->range_width,
                     fmax(vkml_gradient_leeway(in), vkml_gradient_leeway(out)),
                     least,
                     cbrt(fmin(vkml_dtype_about(in)->max, vkml_dtype_about(out)->max)),
                     quantum,
                     quantum * fmax(1, vkml_dtype_ulp(VKML_F16, 1) / vkml_dtype_ulp(out, 1))};
}

/* Where a derivative passes through zero its error does not, so the slopes nearby count too. */
static double leeway(const pairing *p, const vkml_slope *slope, double derivative)
{
    return p->share * (fabs(derivative) + fabs(slope->curvature) * p->range_width / 24) + p->least;
}

static bool is_usable(const pairing *p, const vkml_slope *slope, const vkml_analytic *analytic)
{
    double quantum = fmax(analytic->reading.quantum, p->usual_quantum);
    return slope->valid && (slope->flat || slope->bound <= usable_share * fabs(slope->slope) ||
                            slope->bound <= usable_quanta * quantum / p->range_width);
}

static void compare(vkml_judgement *judgement, unsigned comparison, double gap, double allowance)
{
    judgement->gaps[comparison] = gap;
    judgement->made |= 1U << comparison;
    judgement->failed |= (unsigned)!(isfinite(gap) && fabs(gap) <= allowance) << comparison;
}

static vkml_judgement judge_by(const pairing *p, const vkml_analytic *analytic, vkml_slope slope)
{
    vkml_judgement judgement = {.kind = VKML_SAMPLE_OUTSIDE, .analytic = *analytic, .slope = slope};
    const double *derivatives = analytic->derivatives;
    bool overflows = fabs(slope.slope) > p->steep && !isfinite(derivatives[0] + derivatives[1]);
    if (!slope.valid || overflows) {
        return judgement;
    }
    judgement.kind = is_usable(p, &slope, analytic) ? VKML_SAMPLE_USABLE : VKML_SAMPLE_ROUGH;
    judgement.allowance = slope.bound + leeway(p, &slope, slope.slope);
    for (unsigned mode = 0; judgement.kind == VKML_SAMPLE_USABLE && mode < p->subject->mode_count;
         mode++) {
        compare(&judgement, mode, derivatives[mode] - slope.slope, judgement.allowance);
    }
    double quantum = fmax(analytic->reading.quantum, p->usual_quantum);
    if (p->subject->mode_count == VKML_MAX_MODES && isfinite(derivatives[0] - derivatives[1])) {
        double larger = fmax(fabs(derivatives[0]), fabs(derivatives[1]));
        compare(&judgement, VKML_COMPARE_MODES, derivatives[0] - derivatives[1],
                leeway(p, &slope, larger) + 8 * quantum / p->range_width);
    }
    compare(&judgement, VKML_COMPARE_VALUES, analytic->paired_value - analytic->reading.value,
            p->share * fabs(analytic->reading.value) + 8 * quantum);
    return judgement;
}

/* Where a function rounds to half inside, it is a staircase. A narrow window then sees one tread,
 * and a wide one the slope that counts, with the steps as its noise. A ripple as small would bend
 * the narrow window far more than the wide one, and a tread does not. */
static bool could_be_stairs(const pairing *p, const vkml_slope *narrow, const vkml_slope *wide)
{
    double gap = wide->slope - narrow->slope;
    double extra_bend = fabs(narrow->curvature) - 2 * fabs(wide->curvature);
    return wide->valid && !wide->flat && wide->noise <= p->half_quantum &&
           32 * wide->noise * extra_bend <= gap * gap;
}

/* The sharpest window that sees a staircase, of which the chosen one sees a tread; or none valid.
 */
static vkml_slope find_stairs(const pairing *p, const vkml_slope *chosen, const vkml_slope *slopes,
                              size_t count)
{
    vkml_slope best = {0};
    for (const vkml_slope *other = slopes; other < slopes + count; other++) {
        double allowance = other->bound + chosen->bound + leeway(p, chosen, chosen->slope);
        if (could_be_stairs(p, chosen, other) && fabs(other->slope - chosen->slope) > allowance &&
            (!best.valid || other->bound < best.bound)) {
            best = *other;
        }
    }
    return best;
}

/* Whether another window gives reason to think that the chosen one wrongs a derivative. */
static bool casts_doubt(const pairing *p, const vkml_slope *chosen, const vkml_slope *other,
                        double derivative)
{
    if (other->flat) {
        /* A wide window with a kink in it may find a faint slope where a narrow one is flat. */
        return derivative == 0 && !chosen->flat &&
               chosen->bound > usable_share * fabs(chosen->slope);
    }
    /* At the top of a curve a tread has about the right slope, and only its curvature is wrong. */
    bool hides_curve =
        chosen->flat || (other->noise > chosen->noise && !other->clean &&
                         fabs(other->curvature - chosen->curvature) > fabs(other->curvature) / 2);
    return hides_curve && could_be_stairs(p, chosen, other) &&
           fabs(derivative - other->slope) <= other->bound + leeway(p, other, other->slope);
}

static vkml_judgement judge_windows(const pairing *p, const vkml_analytic *analytic,
                                    const vkml_slope *slopes, size_t count)
{
    vkml_slope chosen = vkml_slope_choose(slopes, count);
    vkml_slope stairs = find_stairs(p, &chosen, slopes, count);
    vkml_judgement judgement = judge_by(p, analytic, chosen);
    vkml_judgement aside = {.kind = VKML_SAMPLE_ROUGH, .analytic = *analytic};
    if (stairs.valid) {
        /* A derivative that fits the tread alone may be right, as in a narrow dead zone. */
        vkml_judgement overall = judge_by(p, analytic, stairs);
        if (overall.kind == VKML_SAMPLE_ROUGH && judgement.failed &&
            fabs(analytic->derivatives[0] - stairs.slope) > VKML_KINK_BOUNDS * overall.allowance) {
            return judgement; /* however rough the wide view, the derivative fits neither */
        }
        return overall.failed && !judgement.failed ? aside : overall;
    }
    for (size_t i = 0; judgement.failed && i < count; i++) {
        if (casts_doubt(p, &chosen, &slopes[i], analytic->derivatives[0])) {
            return aside;
        }
    }
    return judgement;
}

/* Whether windows narrower than these `count` could tell no more. */
static bool has_converged(const pairing *p, const vkml_judgement *judgement,
                          const vkml_slope *slopes, size_t count)
{
    const vkml_slope *last = &slopes[count - 1];
    if (judgement->kind != VKML_SAMPLE_USABLE || judgement->failed || !last->valid) {
        return false;
    }
    bool sharp = last->flat || (last->clean && last->bound <= p->share / 4 * fabs(last->slope));
    bool in_noise =
        count > 1 && slopes[count - 2].valid && last->bound > 2 * slopes[count - 2].bound;
    return sharp || (in_noise && p->subject->costly);
}

typedef struct {
    const vkml_gradient_judge *judge;
    const vkml_probe *probes;
    size_t count;
    vkml_judgement *judgements;

    vkml_analytic *analytics;
    vkml_slope *slopes; /* VKML_MAX_WINDOWS for each judgement */
    size_t *open;       /* the probes that have not converged */
    size_t open_count;
    vkml_window *windows; /* one for each of those, as with the rest */
    vkml_perturbation *perturbations;
    vkml_reading *readings;
} batch;

static void note_quanta(const batch *b)
{
    size_t outputs = b->judge->subject->outputs.count;
    for (size_t i = 0; i < b->count * outputs; i++) {
        vkml_reading reading = b->analytics[i].reading;
        if (isfinite(reading.value) && reading.value != 0) {
            b->judge->quanta[i % outputs] += reading.quantum;
            b->judge->quantum_counts[i % outputs]++;
        }
    }
}

/* Drops the probes whose type is too coarse for this window. */
static void place_windows(batch *b, unsigned index)
{
    const vkml_gradient_subject *subject = b->judge->subject;
    size_t kept = 0;
    for (size_t i = 0; i < b->open_count; i++) {
        vkml_probe probe = b->probes[b->open[i]];
        const vkml_gradient_input *input = &subject->inputs.items[probe.input];
        vkml_window *window = &b->windows[kept];
        if (vkml_window_make(window, input->dtype, subject->position(subject->context, probe),
                             input->range_width, index)) {
            for (size_t point = 0; point < VKML_WINDOW_POINTS; point++) {
                b->perturbations[kept * VKML_WINDOW_POINTS + point] =
                    (vkml_perturbation){probe, window->x[point]};
            }
            b->open[kept++] = b->open[i];
        }
    }
    b->open_count = kept;
}

/* Drops the probes that converge with this window. */
static void fit_windows(batch *b, unsigned index)
{
    size_t outputs = b->judge->subject->outputs.count, kept = 0;
    for (size_t i = 0; i < b->open_count; i++) {
        bool converged = true;
        for (size_t output = 0; output < outputs; output++) {
            size_t at = b->open[i] * outputs + output;
            pairing p = pair(b->judge, b->probes[b->open[i]], output);
            vkml_slope *slopes = &b->slopes[at * VKML_MAX_WINDOWS];
            const vkml_reading *readings = &b->readings[i * VKML_WINDOW_POINTS * outputs + output];
            slopes[index] = vkml_window_fit(&b->windows[i], b->analytics[at].reading, readings,
                                            outputs, p.usual_quantum);
            b->judgements[at] = judge_windows(&p, &b->analytics[at], slopes, index + 1);
            converged &= !isfinite(b->analytics[at].reading.value) ||
                         has_converged(&p, &b->judgements[at], slopes, index + 1);
        }
        if (!converged) {
            b->open[kept++] = b->open[i];
        }
    }
    b->open_count = kept;
}

static bool measure(batch *b, vkml_error *err)
{
    const vkml_gradient_subject *subject = b->judge->subject;
    if (!subject->differentiate(subject->context, b->probes, b->count, b->analytics, err)) {
        return false;
    }
    note_quanta(b);
    for (size_t i = 0; i < b->count * subject->outputs.count; i++) {
        b->judgements[i] = (vkml_judgement){.kind = VKML_SAMPLE_ROUGH, .analytic = b->analytics[i]};
    }
    for (; b->open_count < b->count; b->open_count++) {
        b->open[b->open_count] = b->open_count;
    }
    for (unsigned index = 0; index < VKML_MAX_WINDOWS && b->open_count; index++) {
        place_windows(b, index);
        if (!subject->evaluate(subject->context, b->perturbations,
                               b->open_count * VKML_WINDOW_POINTS, b->readings, err)) {
            return false;
        }
        fit_windows(b, index);
    }
    return true;
}

bool vkml_judge_probes(const vkml_gradient_judge *judge, const vkml_probe *probes, size_t count,
                       vkml_judgement *judgements, vkml_error *err)
{
    size_t results = count * judge->subject->outputs.count;
    vkml_arena arena = {0};
    batch b = {judge,
               probes,
               count,
               judgements,
               .analytics = VKML_NEW(&arena, vkml_analytic, results, err),
               .slopes = VKML_NEW(&arena, vkml_slope, results * VKML_MAX_WINDOWS, err),
               .open = VKML_NEW(&arena, size_t, count, err),
               .windows = VKML_NEW(&arena, vkml_window, count, err),
               .perturbations =
                   VKML_NEW(&arena, vkml_perturbation, count * VKML_WINDOW_POINTS, err),
               .readings = VKML_NEW(&arena, vkml_reading, results * VKML_WINDOW_POINTS, err)};
    bool judged = b.analytics && b.slopes && b.open && b.windows && b.perturbations && b.readings &&
                  measure(&b, err);
    vkml_arena_release(&arena);
    return judged;
}
