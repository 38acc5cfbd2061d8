/* Walks a subject's samples. Among thousands, some fail by an accident of rounding or a kink too
 * near to see; so one that fails counts only if its close neighbours fail in the same way. */
#include <math.h>

#include "runtime/tools/gradcheck/tally.h"

enum {
    COPIES = 8,
    CONFIRMING_COPIES = 6,
    BATCH_JUDGEMENTS = 4096,
    COSTLY_BATCH = 16
};

typedef struct {
    vkml_judge judge;
    vkml_tally *tallies;
    vkml_probe *probes;
    size_t probe_count;
    vkml_judgement *judgements, *copies;
} audit;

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
static bool cross_examine(audit *a, vkml_probe probe, vkml_judgement *judgements, vkml_error *err)
{
    size_t outputs = a->judge.subject->outputs.count;
    vkml_probe copies[COPIES];
    for (uint32_t i = 0; i < COPIES; i++) {
        copies[i] = (vkml_probe){probe.input, i + 1, probe.sample};
    }
    if (!vkml_judge_probes(&a->judge, copies, COPIES, a->copies, err)) {
        return false;
    }
    for (size_t output = 0; output < outputs; output++) {
        vkml_judgement *judgement = &judgements[output];
        unsigned suspected = judgement->failed;
        for (unsigned comparison = 0; comparison < VKML_COMPARISON_COUNT; comparison++) {
            if (suspected >> comparison & 1 &&
                !is_confirmed(&a->copies[output], outputs, comparison)) {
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

static bool count_probe(audit *a, vkml_probe probe, vkml_judgement *judgements, vkml_error *err)
{
    size_t outputs = a->judge.subject->outputs.count;
    vkml_tally *tally = &a->tallies[probe.input];
    if (!tally->wrong_samples && first_failure(judgements, outputs) < outputs &&
        !cross_examine(a, probe, judgements, err)) {
        return false;
    }
    size_t failure = first_failure(judgements, outputs);
    if (failure < outputs && tally->wrong_samples++ == 0) {
        tally->probe = probe;
        tally->output = failure;
        tally->fault = judgements[failure];
    }
    for (size_t output = 0; output < outputs; output++) {
        vkml_tally_add(tally, output, &judgements[output]);
    }
    return true;
}

static bool flush(audit *a, vkml_error *err)
{
    size_t count = a->probe_count, outputs = a->judge.subject->outputs.count;
    a->probe_count = 0;
    bool judged = !count || vkml_judge_probes(&a->judge, a->probes, count, a->judgements, err);
    for (size_t i = 0; judged && i < count; i++) {
        judged = count_probe(a, a->probes[i], &a->judgements[i * outputs], err);
    }
    return judged;
}

static bool walk(audit *a, size_t capacity, vkml_error *err)
{
    const vkml_gradient_subject *subject = a->judge.subject;
    uint64_t most_samples = 0;
    VKML_EACH(const vkml_gradient_input, input, &subject->inputs) {
        most_samples = vkml_max(most_samples, input->samples);
    }
    for (uint64_t sample = 0; sample < most_samples; sample++) {
        for (uint32_t input = 0; input < subject->inputs.count; input++) {
            if (sample < subject->inputs.items[input].samples) {
                a->probes[a->probe_count++] = (vkml_probe){input, 0, sample};
            }
            if (a->probe_count == capacity) {
                vkml_emit_progress(subject->events, sample, most_samples);
                if (!flush(a, err)) {
                    return false;
                }
            }
        }
    }
    return flush(a, err);
}

bool vkml_gradient_audit(const vkml_gradient_subject *subject, vkml_arena *arena,
                         const char **summary, vkml_error *err)
{
    size_t inputs = subject->inputs.count, outputs = subject->outputs.count;
    size_t capacity = subject->costly ? COSTLY_BATCH : vkml_divide_up(BATCH_JUDGEMENTS, outputs);
    audit a = {
        {subject, VKML_NEW(arena, double, outputs, err), VKML_NEW(arena, double, outputs, err)},
        .tallies = VKML_NEW(arena, vkml_tally, inputs, err),
        .probes = VKML_NEW(arena, vkml_probe, capacity, err),
        .judgements = VKML_NEW(arena, vkml_judgement, capacity * outputs, err),
        .copies = VKML_NEW(arena, vkml_judgement, COPIES * outputs, err)};
    uint64_t *usable = VKML_NEW(arena, uint64_t, inputs * outputs, err);
    if (!a.judge.quanta || !a.judge.quantum_counts || !a.tallies || !a.probes || !a.judgements ||
        !a.copies || !usable) {
        return false;
    }
    for (size_t i = 0; i < inputs; i++) {
        a.tallies[i].usable = &usable[i * outputs];
    }
    return walk(&a, capacity, err) && vkml_tally_verdict(subject, a.tallies, arena, summary, err);
}
