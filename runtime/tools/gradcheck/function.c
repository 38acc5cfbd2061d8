/* A function as the subject of a gradient check. */
#include "runtime/tools/gradcheck/function.h"

#include <math.h>

#include "runtime/tools/gradcheck.h"

enum {
    DEFAULT_SAMPLES = 256,
    MOST_COORDINATES_SHOWN = 32
};

typedef struct {
    vkml_gradient_subject subject;
    vkml_runner runner;
    uint64_t seed;
    vkml_coordinates inputs;  /* all, differentiable or not */
    VKML_LIST(size_t) varied; /* the index among those of each of the subject's inputs */
    vkml_coordinates outputs; /* the subject's */
} function;

static const vkml_coordinate *input_of(const function *f, vkml_probe probe)
{
    return &f->inputs.items[f->varied.items[probe.input]];
}

static double position(void *context, vkml_probe probe)
{
    const function *f = context;
    return vkml_points_value(&f->inputs, f->seed, probe, f->varied.items[probe.input]);
}

/* The derivative that is passed in. It is never 1, which would hide a rule that forgets to multiply
 * by it. Powers of two are exact. */
static double gain_of(vkml_probe probe)
{
    return probe.sample % 2 ? 2 : -2;
}

static void write_point(const function *f, size_t row, vkml_probe probe)
{
    for (size_t i = 0; i < f->inputs.count; i++) {
        vkml_runner_set(&f->runner, row, f->inputs.items[i].value,
                        vkml_points_value(&f->inputs, f->seed, probe, i));
    }
}

static vkml_reading read_output(const function *f, size_t row, size_t output)
{
    vkml_place place = f->outputs.items[output].value;
    double value = vkml_runner_get(&f->runner, row, place);
    return (vkml_reading){value, isfinite(value) ? vkml_dtype_ulp(place.dtype, value) : 0};
}

static bool is_same_probe(vkml_probe a, vkml_probe b)
{
    return a.input == b.input && a.copy == b.copy && a.sample == b.sample;
}

static bool evaluate(void *context, const vkml_perturbation *perturbations, size_t count,
                     vkml_reading *readings, vkml_error *err)
{
    const function *f = context;
    size_t outputs = f->outputs.count;
    for (size_t first = 0; first < count; first += f->runner.capacity) {
        size_t rows = vkml_min(count - first, f->runner.capacity);
        vkml_runner_clear(&f->runner, rows);
        for (size_t row = 0; row < rows; row++) {
            const vkml_perturbation *at = &perturbations[first + row];
            if (row && is_same_probe(at->probe, at[-1].probe)) {
                vkml_runner_repeat(&f->runner, row);
            } else {
                write_point(f, row, at->probe);
            }
            vkml_runner_set(&f->runner, row, input_of(f, at->probe)->value, at->x);
        }
        if (!vkml_runner_run(&f->runner, VKML_DERIVATIVE_NONE, rows, err)) {
            return false;
        }
        for (size_t i = 0; i < rows * outputs; i++) {
            readings[first * outputs + i] = read_output(f, i / outputs, i % outputs);
        }
    }
    return true;
}

/* These three take as many probes as the runner has room for, with a row for each output. */

static bool read_values(const function *f, const vkml_probe *probes, size_t count,
                        vkml_analytic *analytics, vkml_error *err)
{
    size_t outputs = f->outputs.count;
    vkml_runner_clear(&f->runner, count);
    for (size_t row = 0; row < count; row++) {
        write_point(f, row, probes[row]);
    }
    if (!vkml_runner_run(&f->runner, VKML_DERIVATIVE_NONE, count, err)) {
        return false;
    }
    for (size_t i = 0; i < count * outputs; i++) {
        vkml_reading reading = read_output(f, i / outputs, i % outputs);
        analytics[i] = (vkml_analytic){reading, .paired_value = reading.value};
    }
    return true;
}

static bool read_forward(const function *f, const vkml_probe *probes, size_t count,
                         vkml_analytic *analytics, vkml_error *err)
{
    size_t outputs = f->outputs.count;
    vkml_runner_clear(&f->runner, count);
    for (size_t row = 0; row < count; row++) {
        write_point(f, row, probes[row]);
        vkml_runner_set(&f->runner, row, input_of(f, probes[row])->differential,
                        gain_of(probes[row]));
    }
    if (!vkml_runner_run(&f->runner, VKML_DERIVATIVE_FORWARD, count, err)) {
        return false;
    }
    for (size_t i = 0; i < count * outputs; i++) {
        size_t row = i / outputs;
        const vkml_coordinate *output = &f->outputs.items[i % outputs];
        analytics[i].derivatives[0] =
            vkml_runner_get(&f->runner, row, output->differential) / gain_of(probes[row]);
        analytics[i].paired_value = vkml_runner_get(&f->runner, row, output->value);
    }
    return true;
}

static bool read_backward(const function *f, const vkml_probe *probes, size_t count,
                          vkml_analytic *analytics, vkml_error *err)
{
    size_t outputs = f->outputs.count, rows = count * outputs;
    vkml_runner_clear(&f->runner, rows);
    for (size_t row = 0; row < rows; row++) {
        size_t output = row % outputs;
        if (output) {
            vkml_runner_repeat(&f->runner, row);
            vkml_runner_set(&f->runner, row, f->outputs.items[output - 1].differential, 0);
        } else {
            write_point(f, row, probes[row / outputs]);
        }
        vkml_runner_set(&f->runner, row, f->outputs.items[output].differential,
                        gain_of(probes[row / outputs]));
    }
    if (!vkml_runner_run(&f->runner, VKML_DERIVATIVE_BACKWARD, rows, err)) {
        return false;
    }
    for (size_t row = 0; row < rows; row++) {
        vkml_probe probe = probes[row / outputs];
        analytics[row].derivatives[f->subject.mode_count - 1] =
            vkml_runner_get(&f->runner, row, input_of(f, probe)->differential) / gain_of(probe);
    }
    return true;
}

static bool differentiate(void *context, const vkml_probe *probes, size_t count,
                          vkml_analytic *analytics, vkml_error *err)
{
    const function *f = context;
    size_t outputs = f->outputs.count, most = f->runner.capacity / outputs;
    for (size_t first = 0; first < count; first += most) {
        size_t part = vkml_min(count - first, most);
        vkml_analytic *into = analytics + first * outputs;
        if (!read_values(f, probes + first, part, into, err) ||
            (f->runner.kernels[VKML_DERIVATIVE_FORWARD] &&
             !read_forward(f, probes + first, part, into, err)) ||
            (f->runner.kernels[VKML_DERIVATIVE_BACKWARD] &&
             !read_backward(f, probes + first, part, into, err))) {
            return false;
        }
    }
    return true;
}

static void name(void *context, vkml_probe probe, vkml_text *text)
{
    vkml_text_printf(text, "%s", input_of(context, probe)->name);
}

static void describe(void *context, vkml_probe probe, vkml_text *text)
{
    const function *f = context;
    for (size_t i = 0; i < f->inputs.count; i++) {
        const vkml_coordinate *input = &f->inputs.items[i];
        if (i < MOST_COORDINATES_SHOWN || input == input_of(f, probe)) {
            double value = vkml_points_value(&f->inputs, f->seed, probe, i);
            vkml_text_printf(
                text, "%s%s = %s", i ? ", " : "", input->name,
                vkml_dtype_format(input->value.dtype, vkml_number_from_double(value)).text);
        }
    }
    vkml_text_printf(text, "%s", f->inputs.count > MOST_COORDINATES_SHOWN ? ", ..." : "");
}

static bool list_inputs(function *f, const vkml_gradcheck_options *options, vkml_arena *arena,
                        vkml_error *err)
{
    VKML_EACH(const vkml_coordinate, coordinate, &f->runner.coordinates) {
        if (coordinate->in && !VKML_APPEND(arena, &f->inputs, *coordinate, err)) {
            return false;
        }
    }
    bool ok = vkml_points_set_ranges(&f->inputs, &options->ranges, f->runner.kernels[0]->entry,
                                     arena, err);
    for (size_t i = 0; ok && i < f->inputs.count; i++) {
        const vkml_coordinate *coordinate = &f->inputs.items[i];
        /* However narrow the range, the differences may reach as far as the values are large. */
        double width = fmax(coordinate->high - coordinate->low, fabs(coordinate->high));
        vkml_gradient_input input = {coordinate->name, coordinate->value.dtype,
                                     width > 0 ? width : 1,
                                     options->samples ? options->samples : DEFAULT_SAMPLES,
                                     .derivative_dtype = coordinate->differential.dtype};
        ok = !input.derivative_dtype || (VKML_APPEND(arena, &f->subject.inputs, input, err) &&
                                         VKML_APPEND(arena, &f->varied, i, err));
    }
    return ok;
}

static bool list_outputs(function *f, vkml_arena *arena, vkml_error *err)
{
    VKML_EACH(const vkml_coordinate, coordinate, &f->runner.coordinates) {
        if (!coordinate->out || !coordinate->differential.dtype) {
            continue;
        }
        vkml_gradient_output output = {
            vkml_format(arena, err, "%s%s", coordinate->in ? "the new " : "", coordinate->name),
            coordinate->value.dtype, 0};
        if (!output.name || !VKML_APPEND(arena, &f->subject.outputs, output, err) ||
            !VKML_APPEND(arena, &f->outputs, *coordinate, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_gradcheck_function(vkml_device *device, const vkml_request *request,
                             const vkml_gradcheck_options *options, vkml_arena *arena,
                             const char **summary, vkml_error *err)
{
    function f = {.subject = {.at.path = request->path,
                              .events = vkml_device_events(device),
                              .context = &f,
                              .position = position,
                              .differentiate = differentiate,
                              .evaluate = evaluate,
                              .name = name,
                              .describe = describe},
                  .seed = options->seed};
    vkml_gradient_subject *subject = &f.subject;
    if (!vkml_runner_init(&f.runner, vkml_device_compiler(device), request, arena, err) ||
        !list_inputs(&f, options, arena, err) || !list_outputs(&f, arena, err)) {
        return false;
    }
    if (!subject->inputs.count || !subject->outputs.count) {
        return vkml_fail(err, VKML_ERR_INPUT, subject->at,
                         "'%s' has no differentiable %s; a job's 'gradcheck' key can check "
                         "gradients that go to buffers",
                         request->function, subject->inputs.count ? "output" : "input");
    }
    if (f.runner.kernels[VKML_DERIVATIVE_FORWARD]) {
        subject->modes[subject->mode_count++] = "fwd_diff";
    }
    if (f.runner.kernels[VKML_DERIVATIVE_BACKWARD]) {
        subject->modes[subject->mode_count++] = "bwd_diff";
    }
    vkml_arena running = {0};
    bool passed = vkml_runner_start(&f.runner, device, &running, err) &&
                  vkml_gradient_check(subject, arena, summary, err);
    vkml_arena_release(&running);
    return passed;
}
