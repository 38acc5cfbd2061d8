/* Walks a subject's samples, and gives the verdict in words. Among thousands, some fail by an
 * accident of rounding or a kink too near to see; so one that fails counts only if its close
 * neighbours fail in the same way. */
#include <inttypes.h>
#include <math.h>

#include "runtime/tools/gradcheck/method.h"

enum {
    COPIES = 8,
    CONFIRMING_COPIES = 6,
    BATCH_JUDGEMENTS = 4096,
    COSTLY_BATCH = 16,
    MOST_FAULTS_SHOWN = 6,
    /* Resolutions are counted in steps of a quarter of a power of two, from 1 down. */
    STEPS_PER_OCTAVE = 4,
    RESOLUTION_STEPS = 64
};

/* What has been found of one input. */
typedef struct {
    uint64_t kinds[VKML_SAMPLE_KIND_COUNT];
    uint64_t *usable; /* for each output */
    uint64_t resolutions[RESOLUTION_STEPS];
    unsigned nonzero; /* a bit for each mode that has given anything but zero */

    /* The first fault that its neighbours confirmed, if `wrong_samples` is not 0. */
    uint64_t wrong_samples;
    vkml_probe probe;
    size_t output;
    vkml_judgement fault;

    bool has_doubt; /* a suspect was set aside */
    vkml_probe doubted;
} input_tally;

typedef struct {
    vkml_gradient_judge judge;
    input_tally *tallies;
    vkml_probe *probes;
    size_t probe_count;
    vkml_judgement *judgements, *copies;
} checker;

static void count_judgement(input_tally *tally, size_t output, const vkml_judgement *judgement)
{
    tally->kinds[judgement->kind]++;
    if (judgement->kind != VKML_SAMPLE_USABLE) {
        return;
    }
    tally->usable[output]++;
    for (unsigned mode = 0; mode < VKML_MAX_MODES; mode++) {
        tally->nonzero |= (unsigned)(judgement->analytic.derivatives[mode] != 0) << mode;
    }
    if (!judgement->slope.flat) {
        double steps = STEPS_PER_OCTAVE * log2(fabs(judgement->slope.slope) / judgement->allowance);
        tally->resolutions[(size_t)fmin(fmax(steps, 0), RESOLUTION_STEPS - 1)]++;
    }
}

/* The least error, as a share of the derivative, that a quarter of the samples would show; 0 if
 * nothing depends on the input. */
static double resolution(const input_tally *tally)
{
    uint64_t total = 0, finer = 0;
    for (size_t step = 0; step < RESOLUTION_STEPS; step++) {
        total += tally->resolutions[step];
    }
    for (size_t step = RESOLUTION_STEPS; total && step-- > 0;) {
        finer += tally->resolutions[step];
        if (4 * finer >= total) {
            return exp2(-(double)step / STEPS_PER_OCTAVE);
        }
    }
    return 0;
}

static void describe_fault(const vkml_gradient_subject *subject, const input_tally *tally,
                           vkml_text *text)
{
    const vkml_judgement *fault = &tally->fault;
    const vkml_gradient_input *input = &subject->inputs.items[tally->probe.input];
    const char *output = subject->outputs.items[tally->output].name;
    if (fault->failed == 1U << VKML_COMPARE_VALUES) {
        vkml_text_printf(text, "\n%s gives %s the value %.6g, but the function gives %.6g",
                         subject->modes[0], output, fault->analytic.paired_value,
                         fault->analytic.reading.value);
    } else {
        vkml_text_printf(text, "\nthe derivative of %s by ", output);
        subject->name(subject->context, tally->probe, text);
        vkml_text_printf(text, " is wrong (%" PRIu64 " of %" PRIu64 " samples of %s differ)",
                         tally->wrong_samples, input->samples, input->name);
        for (unsigned mode = 0; mode < subject->mode_count; mode++) {
            bool wrong = fault->failed >> mode & 1;
            vkml_text_printf(text, "\n  %-20s %.6g%s%s", subject->modes[mode],
                             fault->analytic.derivatives[mode] + 0.0 /* shows -0 as 0 */,
                             wrong ? "  wrong" : "",
                             wrong && !(tally->nonzero >> mode & 1)
                                 ? ", and always zero: no gradient reaches this input"
                                 : "");
        }
        vkml_text_printf(text, "\n  %-20s %.6g +- %.1g", "central differences", fault->slope.slope,
                         fault->slope.bound);
    }
    vkml_text_printf(text, "\n  at ");
    subject->describe(subject->context, tally->probe, text);
}

static bool describe_faults(const vkml_gradient_subject *subject, const input_tally *tallies,
                            vkml_text *text)
{
    size_t count = 0;
    for (size_t i = 0; i < subject->inputs.count; i++) {
        if (tallies[i].wrong_samples && ++count <= MOST_FAULTS_SHOWN) {
            describe_fault(subject, &tallies[i], text);
        } else if (tallies[i].wrong_samples) {
            vkml_text_printf(text, "%s%s", count == MOST_FAULTS_SHOWN + 1 ? "\nwrong too: " : ", ",
                             subject->inputs.items[i].name);
        }
    }
    return count > 0;
}

static bool describe_shortage(const vkml_gradient_subject *subject, const input_tally *tallies,
                              vkml_text *text)
{
    for (size_t i = 0; i < subject->inputs.count; i++) {
        const vkml_gradient_input *input = &subject->inputs.items[i];
        uint64_t needed =
            vkml_max(vkml_min(vkml_divide_up(input->samples, 4), 10), input->samples / 20);
        for (size_t output = 0; output < subject->outputs.count; output++) {
            if (tallies[i].usable[output] < needed) {
                bool outside =
                    tallies[i].kinds[VKML_SAMPLE_OUTSIDE] > tallies[i].kinds[VKML_SAMPLE_ROUGH];
                vkml_text_printf(text,
                                 "\ntoo few usable samples for the derivative of %s by %s: %" PRIu64
                                 " of %" PRIu64 ", where %" PRIu64 " are needed; most %s%s",
                                 subject->outputs.items[output].name, input->name,
                                 tallies[i].usable[output], input->samples, needed,
                                 outside ? "give no finite value"
                                         : "lie at a kink or are lost in noise",
                                 subject->costly ? "" : ", so try another --range");
                return true;
            }
        }
    }
    return false;
}

/* Warns where a float's derivatives could be 1% off unseen, or any derivatives 25%. */
static void describe_resolution(const vkml_gradient_subject *subject, const input_tally *tallies,
                                vkml_text *text)
{
    double coarsest = 0;
    const vkml_gradient_input *weakest = subject->inputs.items;
    for (size_t i = 0; i < subject->inputs.count; i++) {
        if (resolution(&tallies[i]) > coarsest) {
            coarsest = resolution(&tallies[i]);
            weakest = &subject->inputs.items[i];
        }
    }
    if (coarsest == 0) {
        vkml_emit(subject->events, VKML_EVENT_WARNING,
                  "%s: warning: %s does not change with any input, so only zeros were checked",
                  subject->at.path, subject->outputs.items->name);
        return;
    }
    vkml_text_printf(text, "\nan error of %.3g%% would show", ceil(1000 * coarsest) / 10);
    bool wide =
        vkml_dtype_size(weakest->dtype) >= 4 && vkml_dtype_size(subject->outputs.items->dtype) >= 4;
    if (coarsest > (wide ? 0.01 : 0.25)) {
        vkml_emit(subject->events, VKML_EVENT_WARNING,
                  "%s: warning: the derivatives by %s are small beside the noise in %s, so an "
                  "error under %.0f%% may go unseen",
                  subject->at.path, weakest->name, subject->outputs.items->name,
                  ceil(100 * coarsest));
    }
}

static void describe_screening(const vkml_gradient_subject *subject, vkml_text *text)
{
    uint64_t directions = 0;
    double coarsest = 0;
    VKML_EACH(const vkml_gradient_input, input, &subject->inputs) {
        directions += input->screening.directions;
        coarsest = fmax(coarsest, input->screening.resolution);
        if (input->screening.unresolved) {
            vkml_emit(subject->events, VKML_EVENT_WARNING,
                      "%s: warning: among %" PRIu64 " elements of %s, one wrong derivative may be "
                      "lost in noise or kinks; try a smaller job, or more --samples",
                      subject->at.path, input->screening.unresolved, input->name);
        }
    }
    if (coarsest > 0) {
        vkml_text_printf(text,
                         "\nalong %" PRIu64 " random directions, one other element would show if "
                         "off by %.3g%% of a typical one",
                         directions, ceil(1000 * coarsest) / 10);
    }
}

static void warn_of_doubts(const vkml_gradient_subject *subject, const input_tally *tallies,
                           vkml_arena *arena)
{
    for (size_t i = 0; i < subject->inputs.count; i++) {
        vkml_text name = {.arena = arena};
        if (tallies[i].has_doubt) {
            subject->name(subject->context, tallies[i].doubted, &name);
            vkml_emit(subject->events, VKML_EVENT_WARNING,
                      "%s: warning: the derivative by %s looks wrong along a random direction, but "
                      "lies too near a kink to tell; try other inputs",
                      subject->at.path, name.failed ? subject->inputs.items[i].name : name.data);
        }
    }
}

static void describe_success(const vkml_gradient_subject *subject, const input_tally *tallies,
                             vkml_text *text)
{
    uint64_t kinds[VKML_SAMPLE_KIND_COUNT] = {0};
    for (size_t i = 0; i < subject->inputs.count; i++) {
        for (size_t kind = 0; kind < VKML_SAMPLE_KIND_COUNT; kind++) {
            kinds[kind] += tallies[i].kinds[kind];
        }
    }
    bool both = subject->mode_count > 1;
    vkml_text_printf(text, "%s%s%s %s with central differences in %" PRIu64 " derivatives",
                     subject->modes[0], both ? " and " : "", both ? subject->modes[1] : "",
                     both ? "agree" : "agrees", kinds[VKML_SAMPLE_USABLE]);
    vkml_text_printf(
        text, "\nset aside: %" PRIu64 " at a kink or lost in noise, %" PRIu64 " outside the domain",
        kinds[VKML_SAMPLE_ROUGH], kinds[VKML_SAMPLE_OUTSIDE]);
    describe_resolution(subject, tallies, text);
    describe_screening(subject, text);
    warn_of_doubts(subject, tallies, text->arena);
}

static bool give_verdict(const vkml_gradient_subject *subject, const input_tally *tallies,
                         vkml_arena *arena, const char **summary, vkml_error *err)
{
    vkml_text text = {.arena = arena};
    if (describe_faults(subject, tallies, &text) || describe_shortage(subject, tallies, &text)) {
        /* Each finding starts with a new line, which the first does not need. */
        return vkml_text_finish(&text, err) &&
               vkml_fail(err, VKML_ERR_CHECK, subject->at, "%s", text.data + 1);
    }
    describe_success(subject, tallies, &text);
    *summary = vkml_text_finish(&text, err);
    return *summary != NULL;
}

double vkml_gradient_jitter(vkml_dtype dtype, double value, double range_width, uint64_t bits)
{
    double reach = fmax(range_width / 4096, 16 * vkml_dtype_ulp(dtype, value));
    double moved = vkml_round_to(dtype, value + reach * (2 * vkml_unit_interval(bits) - 1));
    return isnan(moved) ? value : moved;
}

/* Whether most copies fail this comparison, by gaps that are far more alike than noise would be. */
static bool is_confirmed(const vkml_judgement *copies, size_t stride, unsigned comparison)
{
    double sum = 0, squares = 0;
    unsigned finite = 0, failed = 0, not_finite = 0;
    for (size_t i = 0; i < COPIES; i++) {
        const vkml_judgement *copy = &copies[i * stride];
        double gap = copy->gaps[comparison];
        failed += copy->failed >> comparison & 1;
        not_finite += !isfinite(gap);
        if (copy->made >> comparison & 1 && isfinite(gap)) {
            finite++;
            sum += gap;
            squares += gap * gap;
        }
    }
    if (failed < CONFIRMING_COPIES || not_finite >= CONFIRMING_COPIES) {
        return failed >= CONFIRMING_COPIES;
    }
    double mean = sum / finite, variance = squares / finite - mean * mean;
    return mean * mean > 16 * variance;
}

/* Leaves in the probe's judgements only the failures that its copies confirm. */
static bool confirm(checker *c, vkml_probe probe, vkml_judgement *judgements, vkml_error *err)
{
    size_t outputs = c->judge.subject->outputs.count;
    vkml_probe copies[COPIES];
    for (uint32_t i = 0; i < COPIES; i++) {
        copies[i] = (vkml_probe){probe.input, i + 1, probe.sample};
    }
    if (!vkml_judge_probes(&c->judge, copies, COPIES, c->copies, err)) {
        return false;
    }
    for (size_t output = 0; output < outputs; output++) {
        vkml_judgement *judgement = &judgements[output];
        unsigned suspected = judgement->failed;
        for (unsigned comparison = 0; comparison < VKML_COMPARISON_COUNT; comparison++) {
            if (suspected >> comparison & 1 &&
                !is_confirmed(&c->copies[output], outputs, comparison)) {
                judgement->failed &= ~(1U << comparison);
            }
        }
        judgement->kind = suspected && !judgement->failed ? VKML_SAMPLE_ROUGH : judgement->kind;
    }
    return true;
}

/* The first output that fails, or `count`. */
static size_t first_failure(const vkml_judgement *judgements, size_t count)
{
    size_t output = 0;
    while (output < count && !judgements[output].failed) {
        output++;
    }
    return output;
}

static bool count_probe(checker *c, vkml_probe probe, vkml_judgement *judgements, vkml_error *err)
{
    size_t outputs = c->judge.subject->outputs.count;
    input_tally *tally = &c->tallies[probe.input];
    if (!tally->wrong_samples && first_failure(judgements, outputs) < outputs &&
        !confirm(c, probe, judgements, err)) {
        return false;
    }
    size_t failure = first_failure(judgements, outputs);
    if (failure < outputs && tally->wrong_samples++ == 0) {
        tally->probe = probe;
        tally->output = failure;
        tally->fault = judgements[failure];
    }
    const vkml_gradient_input *input = &c->judge.subject->inputs.items[probe.input];
    if (!tally->has_doubt && judgements->kind == VKML_SAMPLE_ROUGH &&
        probe.sample >= input->samples - input->screening.suspect_count) {
        tally->has_doubt = true;
        tally->doubted = probe;
    }
    for (size_t output = 0; output < outputs; output++) {
        count_judgement(tally, output, &judgements[output]);
    }
    return true;
}

static bool flush(checker *c, vkml_error *err)
{
    size_t count = c->probe_count, outputs = c->judge.subject->outputs.count;
    c->probe_count = 0;
    bool judged = !count || vkml_judge_probes(&c->judge, c->probes, count, c->judgements, err);
    for (size_t i = 0; judged && i < count; i++) {
        judged = count_probe(c, c->probes[i], &c->judgements[i * outputs], err);
    }
    return judged;
}

static bool walk(checker *c, size_t capacity, vkml_error *err)
{
    const vkml_gradient_subject *subject = c->judge.subject;
    uint64_t most_samples = 0;
    VKML_EACH(const vkml_gradient_input, input, &subject->inputs) {
        most_samples = vkml_max(most_samples, input->samples);
    }
    for (uint64_t sample = 0; sample < most_samples; sample++) {
        for (uint32_t input = 0; input < subject->inputs.count; input++) {
            if (sample < subject->inputs.items[input].samples) {
                c->probes[c->probe_count++] = (vkml_probe){input, 0, sample};
            }
            if (c->probe_count == capacity) {
                vkml_emit_progress(subject->events, sample, most_samples);
                if (!flush(c, err)) {
                    return false;
                }
            }
        }
    }
    return flush(c, err);
}

bool vkml_gradient_check(const vkml_gradient_subject *subject, vkml_arena *arena,
                         const char **summary, vkml_error *err)
{
    size_t inputs = subject->inputs.count, outputs = subject->outputs.count;
    size_t capacity = subject->costly ? COSTLY_BATCH : vkml_divide_up(BATCH_JUDGEMENTS, outputs);
    checker c = {
        {subject, VKML_NEW(arena, double, outputs, err), VKML_NEW(arena, double, outputs, err)},
        .tallies = VKML_NEW(arena, input_tally, inputs, err),
        .probes = VKML_NEW(arena, vkml_probe, capacity, err),
        .judgements = VKML_NEW(arena, vkml_judgement, capacity * outputs, err),
        .copies = VKML_NEW(arena, vkml_judgement, COPIES * outputs, err)};
    uint64_t *usable = VKML_NEW(arena, uint64_t, inputs * outputs, err);
    if (!c.judge.quanta || !c.judge.quantum_counts || !c.tallies || !c.probes || !c.judgements ||
        !c.copies || !usable) {
        return false;
    }
    for (size_t i = 0; i < inputs; i++) {
        c.tallies[i].usable = &usable[i * outputs];
    }
    return walk(&c, capacity, err) && give_verdict(subject, c.tallies, arena, summary, err);
}
