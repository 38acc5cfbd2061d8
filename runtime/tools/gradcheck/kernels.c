/* A job's kernels as the subject of a gradient check. Each evaluation is a run of the whole job
 * from its initial buffers, with some elements of one of them changed. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/tensor/random.h"
#include "runtime/tools/gradcheck.h"
#include "runtime/tools/gradcheck/method.h"

enum {
    DEFAULT_SAMPLES = 64
};

/* A buffer of floats that the `gradcheck` key names, or a slice of one. */
typedef struct {
    const char *name;
    vkml_dtype dtype;
    uint64_t count;
    bool has_contents; /* before the first step */
    vkml_view view;
    vkml_plan *plan;
} array;

typedef struct {
    array input, gradient;
    unsigned char *initial;          /* the input; changed and put back for each run */
    const double *values, *reported; /* the input and the gradient, of the job as it is */
    VKML_LIST(uint64_t) elements;    /* one for each sample */
} variable;

typedef struct {
    vkml_gradient_subject subject;
    vkml_program *program;
    vkml_plan *plan;
    vkml_arena *arena, scratch;
    uint64_t samples, seed;
    VKML_LIST(variable) variables;
    const variable *screened;
    array loss;
    double *weights;    /* the cotangent, or ones */
    double *first_loss; /* of the job as it is */
} job;

/* `name` is a key or a string of the job's `gradcheck`, each of which has been bound. */
static array find_array(const job *j, const char *name)
{
    const vkml_named_view *it = j->program->bound.gradcheck_views.items;
    while (it->name->text != name) {
        it++;
    }
    const vkml_job_buffer *buffer = it->view.buffer;
    return (array){
        name,   buffer->layout.dtype, vkml_view_scalars(&it->view), !buffer->poisoned, it->view,
        j->plan};
}

/* Dense values of the array's dtype. */
static const void *read_array(const array *a, vkml_arena *arena, vkml_error *err)
{
    vkml_tensor tensor;
    return vkml_view_fetch(a->plan, &a->view, arena, &tensor, err) ? tensor.data : NULL;
}

static bool write_array(const array *a, const void *values, vkml_error *err)
{
    return vkml_view_store(a->plan, &a->view, values, err);
}

static void name_element(const array *a, uint64_t element, vkml_text *text)
{
    vkml_view_describe_scalar(&a->view, element, text);
}

static bool reset(const job *j, vkml_error *err)
{
    return vkml_plan_reset(j->plan, VKML_POISON, err);
}

static bool run(const job *j, vkml_error *err)
{
    return vkml_plan_run(j->plan, &(vkml_run_options){.quiet = true}, err);
}

/* The job as a function of its inputs. */

static double *widen(const array *a, const void *values, vkml_arena *arena, vkml_error *err)
{
    double *wide = values ? VKML_NEW(arena, double, a->count, err) : NULL;
    if (wide) {
        vkml_dtype_widen(a->dtype, values, a->count, wide);
    }
    return wide;
}

static double *read_doubles(const array *a, vkml_arena *arena, vkml_error *err)
{
    return widen(a, read_array(a, arena, err), arena, err);
}

/* The change in the weighted sum, so that what did not change adds no rounding. */
static bool run_moved(job *j, const variable *v, uint64_t first, uint64_t count,
                      const double *moved, vkml_reading *change, vkml_error *err)
{
    void *address = v->initial + first * vkml_dtype_size(v->input.dtype);
    vkml_arena_clear(&j->scratch);
    vkml_dtype_narrow(v->input.dtype, moved, count, address);
    bool ran = reset(j, err) && write_array(&v->input, v->initial, err) && run(j, err);
    vkml_dtype_narrow(v->input.dtype, v->values + first, count, address);
    const double *loss = ran ? read_doubles(&j->loss, &j->scratch, err) : NULL;
    *change = (vkml_reading){0};
    for (uint64_t i = 0; loss && i < j->loss.count; i++) {
        if (loss[i] != j->first_loss[i]) {
            change->value += j->weights[i] * (loss[i] - j->first_loss[i]);
            double step = j->weights[i] * vkml_dtype_ulp(j->loss.dtype, loss[i]);
            change->quantum = sqrt(change->quantum * change->quantum + step * step);
        }
    }
    return loss != NULL;
}

static bool evaluate_block(void *context, uint64_t first, uint64_t count, const double *moved,
                           vkml_reading *change, vkml_error *err)
{
    job *j = context;
    return run_moved(j, j->screened, first, count, moved, change, err);
}

static double position(void *context, vkml_probe probe)
{
    const job *j = context;
    const variable *v = &j->variables.items[probe.input];
    double value = v->values[v->elements.items[probe.sample]];
    return probe.copy ? vkml_gradient_jitter(v->input.dtype, value,
                                             j->subject.inputs.items[probe.input].range_width,
                                             vkml_random_bits(j->seed + probe.copy, probe.sample))
                      : value;
}

static bool evaluate(void *context, const vkml_perturbation *perturbations, size_t count,
                     vkml_reading *readings, vkml_error *err)
{
    job *j = context;
    for (size_t i = 0; i < count; i++) {
        vkml_probe probe = perturbations[i].probe;
        const variable *v = &j->variables.items[probe.input];
        if (!run_moved(j, v, v->elements.items[probe.sample], 1, &perturbations[i].x, &readings[i],
                       err)) {
            return false;
        }
    }
    return true;
}

static bool differentiate(void *context, const vkml_probe *probes, size_t count,
                          vkml_analytic *analytics, vkml_error *err)
{
    job *j = context;
    for (size_t i = 0; i < count; i++) {
        const variable *v = &j->variables.items[probes[i].input];
        vkml_perturbation at = {probes[i], position(j, probes[i])};
        vkml_reading reading;
        const double *gradient = evaluate(j, &at, 1, &reading, err)
                                     ? read_doubles(&v->gradient, &j->scratch, err)
                                     : NULL;
        if (!gradient) {
            return false;
        }
        analytics[i] = (vkml_analytic){
            reading, {gradient[v->elements.items[probes[i].sample]]}, reading.value};
    }
    return true;
}

static void name(void *context, vkml_probe probe, vkml_text *text)
{
    const variable *v = &((const job *)context)->variables.items[probe.input];
    name_element(&v->input, v->elements.items[probe.sample], text);
}

static void describe(void *context, vkml_probe probe, vkml_text *text)
{
    const variable *v = &((const job *)context)->variables.items[probe.input];
    vkml_number value = vkml_number_from_double(position(context, probe));
    name(context, probe, text);
    vkml_text_printf(text, " = %s, with the gradient in ",
                     vkml_dtype_format(v->input.dtype, value).text);
    name_element(&v->gradient, v->elements.items[probe.sample], text);
}

/* The job as it is. */

/* `count` may be 0 for any. */
static bool find_floats(const job *j, const char *text, const vkml_json *json, uint64_t count,
                        array *a, vkml_error *err)
{
    *a = find_array(j, text);
    if (!vkml_dtype_about(a->dtype)->is_float || !a->count) {
        return vkml_json_fail(err, json, "'%s' must hold floats of one type", text);
    }
    return !count || count == a->count ||
           vkml_json_fail(err, json, "'%s' has %" PRIu64 " values, where %" PRIu64 " are needed",
                          text, a->count, count);
}

/* Reads what the steps left in an array, which fails if any of it is NaN. */
static double *read_numbers(job *j, const array *a, vkml_error *err)
{
    static const uint32_t poison[] = {VKML_POISON, VKML_POISON};
    const unsigned char *raw = read_array(a, &j->scratch, err);
    double *values = widen(a, raw, j->arena, err);
    uint64_t first = 0, count = 0;
    for (uint64_t i = values ? a->count : 0; i-- > 0;) {
        first = isnan(values[i]) ? i : first;
        count += isnan(values[i]) != 0;
    }
    if (!count) {
        return values;
    }
    size_t size_bytes = vkml_dtype_size(a->dtype);
    bool unwritten = memcmp(raw + first * size_bytes, poison, size_bytes) == 0;
    vkml_text element = {.arena = j->arena};
    name_element(a, first, &element);
    if (vkml_text_finish(&element, err)) {
        vkml_error_set(err, VKML_ERR_CHECK, j->subject.at,
                       "%s %s (%" PRIu64 " of %" PRIu64 " values of '%s' are not numbers)",
                       element.data, unwritten ? "was never written" : "is NaN", count, a->count,
                       a->name);
    }
    return NULL;
}

static bool add_variable(job *j, const vkml_json *member, vkml_error *err)
{
    variable v = {0};
    if (!find_floats(j, member->key, member, 0, &v.input, err) ||
        !find_floats(j, member->string, member, v.input.count, &v.gradient, err)) {
        return false;
    }
    if (!v.input.has_contents) {
        return vkml_json_fail(
            err, member,
            "'%s' has no initial values to vary: 'wrt' maps each input to its gradient",
            v.input.name);
    }
    v.initial = vkml_arena_alloc(j->arena, v.input.count, vkml_dtype_size(v.input.dtype), err);
    v.values = v.initial ? read_doubles(&v.input, j->arena, err) : NULL;
    if (!v.values) {
        return false;
    }
    vkml_dtype_narrow(v.input.dtype, v.values, v.input.count, v.initial);
    /* Four times the root mean square, as the range -2:2 is for values of about 1. */
    double scale = vkml_root_mean_square(v.values, v.input.count);
    vkml_gradient_input input = {v.input.name, v.input.dtype, 4 * (scale > 0 ? scale : 1),
                                 .derivative_dtype = v.gradient.dtype};
    return VKML_APPEND(j->arena, &j->variables, v, err) &&
           VKML_APPEND(j->arena, &j->subject.inputs, input, err);
}

static bool add_output(job *j, vkml_error *err)
{
    vkml_gradient_output output = {j->loss.name, j->loss.dtype, 0};
    for (uint64_t i = 0; i < j->loss.count; i++) {
        /* An infinity, as of a masked score, is not rounded: its quantum would excuse anything. */
        if (isfinite(j->first_loss[i])) {
            double quantum = fabs(j->weights[i]) * vkml_dtype_ulp(output.dtype, j->first_loss[i]);
            output.quantum = fmax(output.quantum, quantum);
        }
    }
    return VKML_APPEND(j->arena, &j->subject.outputs, output, err);
}

static double *ones(const job *j, vkml_error *err)
{
    double *values = VKML_NEW(j->arena, double, j->loss.count, err);
    for (uint64_t i = 0; values && i < j->loss.count; i++) {
        values[i] = 1;
    }
    return values;
}

/* A cotangent with contents is read before the run, since a step may overwrite it. */
static bool run_unchanged(job *j, const vkml_json *key, vkml_error *err)
{
    const vkml_json *loss = vkml_json_get(key, "loss"), *given = vkml_json_get(key, "cotangent");
    array cotangent = {0};
    if (!find_floats(j, loss->string, loss, 0, &j->loss, err) ||
        (given && !find_floats(j, given->string, given, j->loss.count, &cotangent, err)) ||
        (cotangent.has_contents && !(j->weights = read_numbers(j, &cotangent, err))) ||
        !run(j, err) || !(j->first_loss = read_numbers(j, &j->loss, err))) {
        return false;
    }
    if (!j->weights) {
        j->weights = given ? read_numbers(j, &cotangent, err) : ones(j, err);
    }
    bool ok = j->weights && add_output(j, err);
    VKML_EACH(variable, v, &j->variables) {
        ok = ok && (v->reported = read_numbers(j, &v->gradient, err));
    }
    return ok;
}

/* The choice of samples. */

/* All elements if they are few; else the two at the ends, and one from each stretch between. */
static bool spread_samples(const job *j, variable *v, uint64_t seed, vkml_error *err)
{
    uint64_t count = v->input.count, samples = vkml_min(j->samples, count);
    for (uint64_t i = 0; i < samples; i++) {
        double place =
            ((double)i + vkml_unit_interval(vkml_random_bits(seed, i))) / (double)samples;
        uint64_t element =
            samples == count ? i : vkml_min((uint64_t)(place * (double)count), count - 1);
        if (!VKML_APPEND(j->arena, &v->elements, element, err)) {
            return false;
        }
    }
    v->elements.items[samples - 1] = count - 1;
    v->elements.items[0] = 0;
    return true;
}

/* The suspects come last, even those that were samples already. */
static bool add_suspect(const job *j, variable *v, uint64_t suspect, vkml_error *err)
{
    size_t kept = 0;
    VKML_EACH(const uint64_t, element, &v->elements) {
        v->elements.items[kept] = *element;
        kept += *element != suspect;
    }
    v->elements.count = kept;
    return VKML_APPEND(j->arena, &v->elements, suspect, err);
}

/* Where the samples leave elements out, those that look wrong along random directions join them. */
static bool choose_samples(job *j, size_t index, vkml_error *err)
{
    variable *v = &j->variables.items[index];
    vkml_gradient_input *input = &j->subject.inputs.items[index];
    vkml_gradient_array whole = {
        input, j->subject.outputs.items, v->values, v->reported, v->input.count, j, evaluate_block};
    vkml_screening *screening = &input->screening;
    j->screened = v;
    bool ok = spread_samples(j, v, j->seed + index, err) &&
              (v->elements.count == v->input.count ||
               vkml_gradient_screen(&whole, j->samples, vkml_random_bits(j->seed, index), screening,
                                    err));
    for (size_t i = 0; ok && i < screening->suspect_count; i++) {
        ok = add_suspect(j, v, screening->suspects[i], err);
    }
    input->samples = v->elements.count;
    return ok;
}

static bool check(job *j, const vkml_json *key, const char **summary, vkml_error *err)
{
    bool ok = reset(j, err);
    VKML_JSON_EACH(member, vkml_json_get(key, "wrt")) {
        ok = ok && add_variable(j, member, err);
    }
    ok = ok && run_unchanged(j, key, err);
    for (size_t i = 0; ok && i < j->variables.count; i++) {
        ok = choose_samples(j, i, err);
    }
    return ok && vkml_gradient_check(&j->subject, j->arena, summary, err);
}

bool vkml_gradcheck_case(vkml_program *program, const vkml_gradcheck_options *options,
                         vkml_arena *arena, const char **summary, vkml_error *err)
{
    const vkml_json *root = program->bound.job->root, *key = program->bound.job->gradcheck.json;
    const vkml_json *wrt = vkml_json_get(key, "wrt");
    if (!wrt || !wrt->count) {
        return vkml_json_fail(
            err, wrt ? wrt : root,
            "the job needs a key like \"gradcheck\": {\"loss\": \"y\", \"wrt\": {\"x\": \"dx\"}}");
    }
    job j = {.subject = {.at = vkml_json_loc(arena, key),
                         .events = vkml_device_events(program->bound.device),
                         .modes = {"the job's gradient"},
                         .mode_count = 1,
                         .costly = true,
                         .context = &j,
                         .position = position,
                         .differentiate = differentiate,
                         .evaluate = evaluate,
                         .name = name,
                         .describe = describe},
             .program = program,
             .plan = vkml_program_load(program, err),
             .arena = arena,
             .samples = options->samples ? options->samples : DEFAULT_SAMPLES,
             .seed = options->seed};
    bool passed = j.plan && check(&j, key, summary, err);
    vkml_arena_release(&j.scratch);
    return passed;
}
