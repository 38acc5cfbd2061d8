/* Evaluates a string as a job would, without a device: n is 10, T is 'half', dims is [2, 3, 4], w
 * is a buffer of that shape, and i is the counter of a loop. */
#ifndef VKML_TESTS_UNIT_EVALUATE_H
#define VKML_TESTS_UNIT_EVALUATE_H

#include "runtime/job/bind/binder.h"

typedef vkml_expr parse_fn(vkml_names *, const char *, const vkml_json *);

typedef enum {
    COUNTER_IS_CONSTANT,
    COUNTER_IS_FORMULA,
} counter_form;

/* On the pass where i is 3. A number in the result has no formula. */
static inline bool evaluate(vkml_arena *arena, parse_fn *parse, const char *text, counter_form form,
                            vkml_value *value, vkml_error *err)
{
    static const char source[] = "{\"params\": {\"n\": 10, \"T\": \"half\", \"dims\": [2, 3, 4]},"
                                 " \"buffers\": {\"w\": {\"dtype\": \"f16\", \"shape\": \"dims\"}},"
                                 " \"steps\": [{\"repeat\": 4, \"as\": \"i\", \"steps\": []}]}";
    const vkml_json *root = vkml_json_parse(arena, source, "job.json", err);
    vkml_program_options options = {0};
    vkml_bound bound = {
        .device = vkml_device_create(&(vkml_device_desc){.name = "sim:nvidia"}, NULL, err),
        .job = root ? vkml_job_read(arena, (vkml_job_source){root, .runs_alone = true}, err) : NULL,
        .options = &options};
    vkml_formulas formulas = {.arena = arena};
    vkml_binder binder = {&bound,
                          arena,
                          {.err = err},
                          .kept.arena = arena,
                          .formulas = &formulas,
                          .binding.serial = 1};
    vkml_counter counter = {.value = vkml_amount_of(3)};
    vkml_scope scope = {&binder, err, .counters = &counter};
    if (form == COUNTER_IS_FORMULA) {
        counter.value.formula = vkml_formula_variable(&formulas, 1);
        vkml_formula_set(&formulas, counter.value.formula, counter.value.number);
    }

    bool ok = bound.device && bound.job;
    if (ok) {
        vkml_frame frame = vkml_frame_of(&scope, bound.job);
        scope.frame = &frame;
        vkml_names names = vkml_scope_names(&scope);
        vkml_expr expr = parse(&names, text, NULL);
        counter.symbol = vkml_job_find(bound.job, "i");
        ok = vkml_try_evaluate(&scope, &expr, value);
    }
    if (ok) {
        value->amount = (vkml_amount){.number = vkml_present(&scope, value->amount)};
    }
    vkml_device_close(bound.device);
    vkml_arena_release(&bound.arena);
    return ok;
}

#endif
