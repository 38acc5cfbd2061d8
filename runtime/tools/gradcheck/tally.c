#include "runtime/tools/gradcheck/tally.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_FAULTS_SHOWN = 6,
    STEPS_PER_OCTAVE = 4
};

void vkml_tally_add(vkml_tally *tally, size_t output, const vkml_judgement *judgement)
{
    tally->kinds[judgement->kind]++;
    if (judgement->kind != VKML_SAMPLE_USABLE) {
        return;
    }
    tally->usable[output]++;
    for (unsigned mode = 0; mode < VKML_MAX_MODES; mode++) {
        tally->nonzero |= (unsigned)(judgement->claim.derivatives[mode] != 0) << mode;
    }
    if (!judgement->slope.flat) {
        double steps = STEPS_PER_OCTAVE * log2(fabs(judgement->slope.slope) / judgement->allowance);
        tally->resolutions[(size_t)fmin(fmax(steps, 0), VKML_RESOLUTION_STEPS - 1)]++;
    }
}

/* The least error, as a share of the derivative, that a quarter of the samples would show; 0 if
 * nothing depends on the input. */
static double resolution(const vkml_tally *tally)
{
    uint64_t total = 0, finer = 0;
    for (size_t step = 0; step < VKML_RESOLUTION_STEPS; step++) {
        total += tally->resolutions[step];
    }
    for (size_t step = VKML_RESOLUTION_STEPS; total && step-- > 0;) {
        finer += tally->resolutions[step];
        if (4 * finer >= total) {
            return exp2(-(double)step / STEPS_PER_OCTAVE);
        }
    }
    return 0;
}

static void describe_fault(const vkml_gradient_subject *subject, const vkml_tally *tally,
                           vkml_text *text)
{
    const vkml_judgement *fault = &tally->fault;
    const vkml_gradient_input *input = &subject->inputs.items[tally->probe.input];
    const char *output = subject->outputs.items[tally->output].name;
    if (fault->failed == 1U << VKML_COMPARE_VALUES) {
        vkml_text_printf(text, "\n%s gives %s the value %.6g, but the function gives %.6g",
                         subject->modes[0], output, fault->claim.paired_value,
                         fault->claim.reading.value);
    } else {
        vkml_text_printf(text, "\nthe derivative of %s by ", output);
        subject->name(subject->context, tally->probe, text);
        vkml_text_printf(text, " is wrong (%" PRIu64 " of %" PRIu64 " samples of %s differ)",
                         tally->wrong_samples, input->samples, input->name);
        for (unsigned mode = 0; mode < subject->mode_count; mode++) {
            bool wrong = fault->failed >> mode & 1;
            vkml_text_printf(text, "\n  %-20s %.6g%s%s", subject->modes[mode],
                             fault->claim.derivatives[mode] + 0.0 /* shows -0 as 0 */,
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

static bool describe_faults(const vkml_gradient_subject *subject, const vkml_tally *tallies,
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

static bool describe_shortage(const vkml_gradient_subject *subject, const vkml_tally *tallies,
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
static void describe_resolution(const vkml_gradient_subject *subject, const vkml_tally *tallies,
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

static void describe_success(const vkml_gradient_subject *subject, const vkml_tally *tallies,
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
}

bool vkml_tally_verdict(const vkml_gradient_subject *subject, const vkml_tally *tallies,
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
