/* A job's kernels as the subject of a gradient check. Each evaluation is a run of the whole job
 * from its initial buffers, with one element changed. */
#include <inttypes.h>
#include <math.h>

#include "base/tensor/random.h"
#include "runtime/job/fetch.h"
#include "runtime/job/mismatch.h"
#include "runtime/tools/gradcheck.h"
#include "runtime/tools/gradcheck/subject.h"

enum {
    DEFAULT_SAMPLES = 64
};

typedef struct {
    const char *name;
    vkml_view view, gradient;
    vkml_tensor initial; /* whose data is changed and put back for each run */
    uint64_t *elements;  /* one for each sample */
} variable;

typedef struct {
    vkml_gradient_subject subject;
    vkml_plan *plan;
    uint64_t seed;
    VKML_LIST(variable) variables;
    vkml_view loss;
    uint64_t loss_count;
    double *weights;    /* the cotangent, or ones */
    double *first_loss; /* of the job as it is */
    vkml_arena scratch;
} job;

static void *element_address(const variable *v, uint64_t element)
{
    return (unsigned char *)v->initial.data + element * vkml_dtype_size(v->initial.dtype);
}

static double *fetch_doubles(const vkml_view *view, vkml_arena *arena, vkml_error *err)
{
    vkml_tensor tensor;
    double *values = VKML_NEW(arena, double, vkml_view_scalars(view), err);
    if (!values || !vkml_view_fetch(view, arena, &tensor, err)) {
        return NULL;
    }
    vkml_dtype_widen(tensor.dtype, tensor.data, vkml_view_scalars(view), values);
    return values;
}

static bool run(const job *j, vkml_error *err)
{
    return vkml_plan_run(j->plan, &(vkml_run_options){.skip_host = true, .quiet = true}, err);
}

static double position(void *context, vkml_probe probe)
{
    const job *j = context;
    const variable *v = &j->variables.items[probe.input];
    double value =
        vkml_dtype_load(v->initial.dtype, element_address(v, v->elements[probe.sample])).real;
    return probe.copy ? vkml_gradient_jitter(v->initial.dtype, value,
                                             j->subject.inputs.items[probe.input].range_width,
                                             vkml_random_bits(j->seed + probe.copy, probe.sample))
                      : value;
}

/* The change in the weighted sum, so that what did not change adds no rounding. */
static bool run_trial(job *j, vkml_trial trial, vkml_reading *reading, vkml_error *err)
{
    const variable *v = &j->variables.items[trial.probe.input];
    void *address = element_address(v, v->elements[trial.probe.sample]);
    vkml_number before = vkml_dtype_load(v->initial.dtype, address);
    vkml_dtype_store(v->initial.dtype, vkml_number_from_double(trial.x), address);
    vkml_arena_clear(&j->scratch);
    bool ran = vkml_plan_reset(j->plan, VKML_POISON, err) &&
               vkml_view_store(&v->view, v->initial.data, err) && run(j, err);
    vkml_dtype_store(v->initial.dtype, before, address);
    const double *loss = ran ? fetch_doubles(&j->loss, &j->scratch, err) : NULL;
    *reading = (vkml_reading){0};
    for (uint64_t i = 0; loss && i < j->loss_count; i++) {
        if (loss[i] != j->first_loss[i]) {
            reading->value += j->weights[i] * (loss[i] - j->first_loss[i]);
            reading->quantum =
                hypot(reading->quantum,
                      j->weights[i] * vkml_dtype_ulp(j->loss.buffer->layout.dtype, loss[i]));
        }
    }
    return loss != NULL;
}

static bool evaluate(void *context, const vkml_trial *trials, size_t count, vkml_reading *readings,
                     vkml_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!run_trial(context, trials[i], &readings[i], err)) {
            return false;
        }
    }
    return true;
}

static bool claim(void *context, const vkml_probe *probes, size_t count, vkml_claim *claims,
                  vkml_error *err)
{
    job *j = context;
    for (size_t i = 0; i < count; i++) {
        const variable *v = &j->variables.items[probes[i].input];
        vkml_reading reading;
        const double *gradient =
            run_trial(j, (vkml_trial){probes[i], position(j, probes[i])}, &reading, err)
                ? fetch_doubles(&v->gradient, &j->scratch, err)
                : NULL;
        if (!gradient) {
            return false;
        }
        claims[i] = (vkml_claim){reading, {gradient[v->elements[probes[i].sample]]}, reading.value};
    }
    return true;
}

static void name(void *context, vkml_probe probe, vkml_text *text)
{
    const variable *v = &((const job *)context)->variables.items[probe.input];
    vkml_view_describe_scalar(&v->view, v->elements[probe.sample], text);
}

static void describe(void *context, vkml_probe probe, vkml_text *text)
{
    const variable *v = &((const job *)context)->variables.items[probe.input];
    name(context, probe, text);
    vkml_text_printf(
        text, " = %s, with the gradient in ",
        vkml_dtype_format(v->initial.dtype, vkml_number_from_double(position(context, probe)))
            .text);
    vkml_view_describe_scalar(&v->gradient, v->elements[probe.sample], text);
}

static bool find_floats(const vkml_scope *scope, const char *text, const vkml_json *json,
                        uint64_t count, vkml_view *view, vkml_error *err)
{
    if (!vkml_view_use(scope, text, json, view, err)) {
        return false;
    }
    if (!vkml_dtype_about(view->buffer->layout.dtype)->is_float || !vkml_view_scalars(view)) {
        return vkml_json_fail(err, json, "'%s' must hold floats of one type", text);
    }
    return !count || count == vkml_view_scalars(view) ||
           vkml_json_fail(err, json, "'%s' has %" PRIu64 " values, where %" PRIu64 " are needed",
                          text, vkml_view_scalars(view), count);
}

/* All elements if they are few; else the two at the ends, and one from each stretch between. */
static void pick_elements(variable *v, uint64_t samples, uint64_t seed)
{
    uint64_t count = vkml_view_scalars(&v->view);
    for (uint64_t i = 0; i < samples; i++) {
        double place =
            ((double)i + vkml_unit_interval(vkml_random_bits(seed, i))) / (double)samples;
        v->elements[i] =
            samples == count ? i : vkml_min((uint64_t)(place * (double)count), count - 1);
    }
    v->elements[samples - 1] = count - 1;
    v->elements[0] = 0;
}

/* Four times the root mean square of the values, as the range -2:2 is for values of about 1. */
static double range_width(const double *values, uint64_t count)
{
    double squares = 0;
    for (uint64_t i = 0; i < count; i++) {
        squares += isfinite(values[i]) ? values[i] * values[i] : 0;
    }
    return 4 * (squares > 0 ? sqrt(squares / (double)count) : 1);
}

static bool add_variable(job *j, const vkml_scope *scope, const vkml_json *member, uint64_t samples,
                         vkml_error *err)
{
    vkml_arena *arena = scope->arena;
    variable v = {.name = member->key};
    if (!find_floats(scope, member->key, member, 0, &v.view, err) ||
        !find_floats(scope, member->string, member, vkml_view_scalars(&v.view), &v.gradient, err)) {
        return false;
    }
    if (scope->owner->desc.buffers.items[v.view.buffer->index].poisoned) {
        return vkml_json_fail(
            err, member,
            "'%s' has no initial values to vary: 'wrt' maps each input to its gradient", v.name);
    }
    uint64_t count = vkml_view_scalars(&v.view);
    samples = vkml_min(samples, count);
    v.elements = VKML_NEW(arena, uint64_t, samples, err);
    const double *values = v.elements ? fetch_doubles(&v.view, arena, err) : NULL;
    if (!values || !vkml_view_fetch(&v.view, arena, &v.initial, err)) {
        return false;
    }
    pick_elements(&v, samples, j->seed + j->variables.count);
    vkml_gradient_input input = {v.name, v.initial.dtype, range_width(values, count), samples,
                                 v.gradient.buffer->layout.dtype};
    return VKML_APPEND(arena, &j->variables, v, err) &&
           VKML_APPEND(arena, &j->subject.inputs, input, err);
}

/* Runs the job as it is. A cotangent with contents is read first, since a step may overwrite it. */
static bool read_loss(job *j, const vkml_scope *scope, const vkml_json *key, vkml_error *err)
{
    const vkml_json *loss = vkml_json_get(key, "loss"),
                    *cotangent = vkml_json_get(key, "cotangent");
    vkml_view weights = {0};
    if (!find_floats(scope, loss->string, loss, 0, &j->loss, err) ||
        (cotangent && !find_floats(scope, cotangent->string, cotangent, vkml_view_scalars(&j->loss),
                                   &weights, err))) {
        return false;
    }
    j->loss_count = vkml_view_scalars(&j->loss);
    bool computed = cotangent && scope->owner->desc.buffers.items[weights.buffer->index].poisoned;
    j->weights = cotangent ? fetch_doubles(&weights, scope->arena, err)
                           : VKML_NEW(scope->arena, double, j->loss_count, err);
    if (!j->weights || !run(j, err) ||
        !(j->first_loss = fetch_doubles(&j->loss, scope->arena, err)) ||
        (computed && !(j->weights = fetch_doubles(&weights, scope->arena, err)))) {
        return false;
    }
    vkml_gradient_output output = {loss->string, j->loss.buffer->layout.dtype, 0};
    for (uint64_t i = 0; i < j->loss_count; i++) {
        j->weights[i] = cotangent ? j->weights[i] : 1;
        if (isnan(j->first_loss[i] + j->weights[i])) {
            return vkml_fail(err, VKML_ERR_CHECK, j->subject.at,
                             "value %" PRIu64 " of '%s' is NaN, or was never written", i,
                             (cotangent && isnan(j->weights[i]) ? cotangent : loss)->string);
        }
        /* An infinity, as of a masked score, is not rounded: its quantum would excuse anything. */
        if (isfinite(j->first_loss[i])) {
            output.quantum =
                fmax(output.quantum,
                     fabs(j->weights[i]) * vkml_dtype_ulp(output.dtype, j->first_loss[i]));
        }
    }
    return VKML_APPEND(scope->arena, &j->subject.outputs, output, err);
}

bool vkml_gradcheck_case(vkml_case *job_case, const vkml_gradcheck_options *options,
                         vkml_arena *arena, const char **summary, vkml_error *err)
{
    vkml_scope scope = job_case->scope;
    scope.arena = arena;
    const vkml_json *root = scope.frame->job->root, *key = vkml_json_get(root, "gradcheck");
    const vkml_json *wrt = vkml_json_get(key, "wrt");
    if (!wrt || !wrt->count) {
        return vkml_json_fail(
            err, wrt ? wrt : root,
            "the job needs a key like \"gradcheck\": {\"loss\": \"y\", \"wrt\": {\"x\": \"dx\"}}");
    }
    job j = {.subject = {.at = vkml_json_loc(arena, key),
                         .events = vkml_context_events(job_case->context),
                         .modes = {"the job's gradient"},
                         .mode_count = 1,
                         .costly = true,
                         .context = &j,
                         .position = position,
                         .claim = claim,
                         .evaluate = evaluate,
                         .name = name,
                         .describe = describe},
             .plan = vkml_case_plan(job_case, err),
             .seed = options->seed};
    if (!j.plan || !vkml_plan_reset(j.plan, VKML_POISON, err)) {
        return false;
    }
    VKML_JSON_EACH(member, wrt) {
        if (!add_variable(&j, &scope, member, options->samples ? options->samples : DEFAULT_SAMPLES,
                          err)) {
            return false;
        }
    }
    bool passed =
        read_loss(&j, &scope, key, err) && vkml_gradient_audit(&j.subject, arena, summary, err);
    vkml_arena_release(&j.scratch);
    return passed;
}
