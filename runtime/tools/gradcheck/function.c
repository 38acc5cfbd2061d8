/* A function as the subject of a gradient check. */
#include <math.h>
#include <string.h>

#include "runtime/tools/gradcheck.h"
#include "runtime/tools/gradcheck/points.h"
#include "runtime/tools/gradcheck/rig.h"

enum {
    DEFAULT_SAMPLES = 256,
    MOST_COORDINATES_SHOWN = 32
};

typedef struct {
    vkml_gradient_subject subject;
    vkml_points points;
    VKML_LIST(size_t) coordinates; /* of each input */
    vkml_rig *rig;
} function;

static double position(void *context, vkml_probe probe)
{
    const function *f = context;
    return vkml_points_value(&f->points, probe, f->coordinates.items[probe.input]);
}

/* Never 1, which would hide a derivative that forgets to multiply by it. Powers of two are exact.
 */
static double seed_of(vkml_probe probe)
{
    return probe.sample % 2 ? 2 : -2;
}

/* Fills in row `index` for a probe. Runs of rows share a point, and copy it. */
static double *write_row(const function *f, size_t index, vkml_probe probe,
                         const vkml_probe *previous)
{
    size_t scalars = f->rig->format.scalars, width = scalars + VKML_ROW_TAIL;
    double *row = f->rig->rows + index * width;
    if (index && previous->sample == probe.sample && previous->copy == probe.copy &&
        previous->input == probe.input) {
        return memcpy(row, row - width, width * sizeof *row);
    }
    for (size_t i = 0; i < scalars; i++) {
        row[i] = vkml_points_value(&f->points, probe, i);
    }
    row[scalars + VKML_ROW_INPUT] = probe.input;
    row[scalars + VKML_ROW_SEED] = seed_of(probe);
    return row;
}

static vkml_reading read_output(const function *f, size_t index)
{
    double value = f->rig->results[index];
    vkml_dtype dtype = f->subject.outputs.items[index % f->subject.outputs.count].dtype;
    return (vkml_reading){value, isfinite(value) ? vkml_dtype_ulp(dtype, value) : 0};
}

static bool evaluate(void *context, const vkml_perturbation *perturbations, size_t count,
                     vkml_reading *readings, vkml_error *err)
{
    const function *f = context;
    size_t outputs = f->subject.outputs.count;
    for (size_t first = 0; first < count; first += f->rig->capacity) {
        size_t rows = vkml_min(count - first, f->rig->capacity);
        for (size_t i = 0; i < rows; i++) {
            const vkml_perturbation *perturbation = &perturbations[first + i];
            write_row(f, i, perturbation->probe,
                      i ? &perturbation[-1].probe
                        : NULL)[f->coordinates.items[perturbation->probe.input]] = perturbation->x;
        }
        if (!vkml_rig_run(f->rig, VKML_HARNESS_PRIMAL, rows, err)) {
            return false;
        }
        for (size_t i = 0; i < rows * outputs; i++) {
            readings[first * outputs + i] = read_output(f, i);
        }
    }
    return true;
}

/* These three take as many probes as fit the rig with a row for each output. */

static bool read_values(const function *f, const vkml_probe *probes, size_t count,
                        vkml_analytic *analytics, vkml_error *err)
{
    for (size_t i = 0; i < count; i++) {
        write_row(f, i, probes[i], i ? &probes[i - 1] : NULL);
    }
    if (!vkml_rig_run(f->rig, VKML_HARNESS_PRIMAL, count, err)) {
        return false;
    }
    for (size_t i = 0; i < count * f->subject.outputs.count; i++) {
        analytics[i] = (vkml_analytic){read_output(f, i), .paired_value = f->rig->results[i]};
    }
    return true;
}

/* On the rows that read_values left. */
static bool read_forward(const function *f, const vkml_probe *probes, size_t count,
                         vkml_analytic *analytics, vkml_error *err)
{
    size_t outputs = f->subject.outputs.count;
    if (!vkml_rig_run(f->rig, VKML_HARNESS_FORWARD, count, err)) {
        return false;
    }
    for (size_t i = 0; i < count * outputs; i++) {
        const double *result = f->rig->results + i / outputs * 2 * outputs + i % outputs;
        analytics[i].derivatives[0] = result[0] / seed_of(probes[i / outputs]);
        analytics[i].paired_value = result[outputs];
    }
    return true;
}

static bool read_backward(const function *f, const vkml_probe *probes, size_t count,
                          vkml_analytic *analytics, vkml_error *err)
{
    size_t outputs = f->subject.outputs.count;
    for (size_t i = 0; i < count * outputs; i++) {
        double *row = write_row(f, i, probes[i / outputs], i ? &probes[(i - 1) / outputs] : NULL);
        row[f->rig->format.scalars + VKML_ROW_OUTPUT] = (double)(i % outputs);
    }
    if (!vkml_rig_run(f->rig, VKML_HARNESS_BACKWARD, count * outputs, err)) {
        return false;
    }
    for (size_t i = 0; i < count * outputs; i++) {
        analytics[i].derivatives[f->subject.mode_count - 1] =
            f->rig->results[i] / seed_of(probes[i / outputs]);
    }
    return true;
}

static bool differentiate(void *context, const vkml_probe *probes, size_t count,
                          vkml_analytic *analytics, vkml_error *err)
{
    const function *f = context;
    size_t outputs = f->subject.outputs.count, most = f->rig->capacity / outputs;
    for (size_t first = 0; first < count; first += most) {
        size_t part = vkml_min(count - first, most);
        vkml_analytic *into = analytics + first * outputs;
        if (!read_values(f, probes + first, part, into, err) ||
            (f->rig->kernels[VKML_HARNESS_FORWARD] &&
             !read_forward(f, probes + first, part, into, err)) ||
            (f->rig->kernels[VKML_HARNESS_BACKWARD] &&
             !read_backward(f, probes + first, part, into, err))) {
            return false;
        }
    }
    return true;
}

static void name(void *context, vkml_probe probe, vkml_text *text)
{
    const function *f = context;
    vkml_text_printf(text, "%s", f->subject.inputs.items[probe.input].name);
}

static void describe(void *context, vkml_probe probe, vkml_text *text)
{
    const function *f = context;
    size_t own = f->coordinates.items[probe.input], count = f->points.coordinates.count;
    for (size_t i = 0; i < count; i++) {
        const vkml_coordinate *coordinate = &f->points.coordinates.items[i];
        if (i < MOST_COORDINATES_SHOWN || i == own) {
            vkml_number value = vkml_number_from_double(vkml_points_value(&f->points, probe, i));
            vkml_text_printf(text, "%s%s = %s", i ? ", " : "", coordinate->name,
                             vkml_dtype_format(coordinate->dtype, value).text);
        }
    }
    vkml_text_printf(text, "%s", count > MOST_COORDINATES_SHOWN ? ", ..." : "");
}

static bool list_inputs(function *f, uint64_t samples, vkml_arena *arena, vkml_error *err)
{
    for (size_t i = 0; i < f->points.coordinates.count; i++) {
        const vkml_coordinate *coordinate = &f->points.coordinates.items[i];
        /* However narrow the range, the differences may reach as far as the values are large. */
        double width = fmax(coordinate->high - coordinate->low, fabs(coordinate->high));
        vkml_gradient_input input = {coordinate->name, coordinate->dtype, width > 0 ? width : 1,
                                     samples, .derivative_dtype = coordinate->dtype};
        if (coordinate->differentiable && !(VKML_APPEND(arena, &f->subject.inputs, input, err) &&
                                            VKML_APPEND(arena, &f->coordinates, i, err))) {
            return false;
        }
    }
    return true;
}

static bool list_outputs(function *f, const vkml_signature *signature, vkml_arena *arena,
                         vkml_error *err)
{
    VKML_EACH(const vkml_parameter, parameter, &signature->parameters) {
        VKML_EACH(const vkml_component, component, &parameter->components) {
            if (!parameter->out || !component->differentiable) {
                continue;
            }
            const char *label = vkml_format(arena, err, "%s%s%s", parameter->in ? "the new " : "",
                                            parameter->name, component->path);
            if (!label || !VKML_APPEND(arena, &f->subject.outputs,
                                       ((vkml_gradient_output){label, component->dtype, 0}), err)) {
                return false;
            }
        }
    }
    return true;
}

bool vkml_gradcheck_function(vkml_context *context, const vkml_request *request,
                             const vkml_gradcheck_options *options, vkml_arena *arena,
                             const char **summary, vkml_error *err)
{
    function f = {.subject = {.at.path = request->path,
                              .events = vkml_context_events(context),
                              .context = &f,
                              .position = position,
                              .differentiate = differentiate,
                              .evaluate = evaluate,
                              .name = name,
                              .describe = describe}};
    vkml_gradient_subject *subject = &f.subject;
    vkml_signature signature;
    if (!vkml_compiler_signature(vkml_context_compiler(context), request, arena, &signature, err) ||
        !vkml_points_create(&signature, &options->ranges, options->seed, arena, &f.points, err) ||
        !list_inputs(&f, options->samples ? options->samples : DEFAULT_SAMPLES, arena, err) ||
        !list_outputs(&f, &signature, arena, err)) {
        return false;
    }
    if (!subject->inputs.count || !subject->outputs.count) {
        return vkml_fail(err, VKML_ERR_INPUT, subject->at,
                         "'%s' has no differentiable %s; a job's 'gradcheck' key can check "
                         "gradients that go to buffers",
                         signature.callee, subject->inputs.count ? "output" : "input");
    }
    vkml_arena rigging = {0};
    f.rig = vkml_rig_create(context, request, &signature, &rigging, err);
    if (f.rig && f.rig->kernels[VKML_HARNESS_FORWARD]) {
        subject->modes[subject->mode_count++] = "fwd_diff";
    }
    if (f.rig && f.rig->kernels[VKML_HARNESS_BACKWARD]) {
        subject->modes[subject->mode_count++] = "bwd_diff";
    }
    bool passed = f.rig && vkml_gradient_check(subject, arena, summary, err);
    vkml_arena_release(&rigging);
    return passed;
}
