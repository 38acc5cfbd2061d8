/* Reads steps. */
#include "runtime/job/syntax/reader.h"

#define STEP(member) offsetof(vkml_step, member)
#define OPTION(member) offsetof(vkml_compile_expr, member)

bool vkml_read_compile(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"include", VKML_TEXT | VKML_ARRAY, VKML_TEXT, vkml_read_text, OPTION(include)},
        {"defines", VKML_OBJECT, VKML_FLAG, vkml_read_text, OPTION(defines)},
        {"layout", VKML_TEXT, 0, vkml_read_text, OPTION(layout)},
        {"matrix_layout", VKML_TEXT, 0, vkml_read_text, OPTION(matrix_layout)},
        {"fast_math", VKML_FLAG, 0, vkml_read_number, OPTION(fast_math)},
        {"flags", VKML_ARRAY, VKML_TEXT, vkml_read_text, OPTION(flags)},
        {0},
    };
    return vkml_read_object(r, json, VKML_FORMS({keys, field}));
}

static bool read_counts(vkml_reader *r, const vkml_json *json, void *field)
{
    return json->kind != VKML_JSON_ARRAY || (json->count >= 1 && json->count <= 3)
               ? vkml_read_number(r, json, field)
               : vkml_json_fail(r->err, json, "expected one to three numbers, not %zu",
                                json->count);
}

static bool read_groups(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"buffer", VKML_TEXT, 0, vkml_read_view, offsetof(struct vkml_groups_expr, buffer)},
        {"flat", VKML_NUMBER, 0, vkml_read_number, offsetof(struct vkml_groups_expr, flat)},
        {0},
    };
    struct vkml_groups_expr *groups = field;
    return json->kind == VKML_JSON_OBJECT
               ? vkml_read_object(r, json, VKML_FORMS({keys, groups})) &&
                     vkml_check_one_of(json, VKML_KEYS("buffer", "flat"), r->err)
               : read_counts(r, json, &groups->counts);
}

static bool read_copy(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"from", VKML_TEXT, 0, vkml_read_view, offsetof(struct vkml_copy_expr, from)},
        {"to", VKML_TEXT, 0, vkml_read_view, offsetof(struct vkml_copy_expr, to)},
        {0},
    };
    return vkml_read_object(r, json, VKML_FORMS({keys, field})) &&
           vkml_check_one_of(json, VKML_KEYS("from"), r->err) &&
           vkml_check_one_of(json, VKML_KEYS("to"), r->err);
}

static bool read_print(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_step *step = field;
    VKML_JSON_EACH(item, json) {
        if (!read_print(r, item, step)) {
            return false;
        }
    }
    vkml_print_expr it = {0};
    return json->kind == VKML_JSON_ARRAY ||
           (vkml_read_text(r, json, &it.label) && vkml_read_view(r, json, &it.view) &&
            VKML_APPEND(r->arena, &step->print.items, it, r->err));
}

/* A step's first key gives its kind. */
static const vkml_key *const step_keys[] = {
    [VKML_STEP_DISPATCH] =
        (const vkml_key[]){
            {"kernel", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.path)},
            {"entry", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.entry)},
            {"function", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.function)},
            {"derivative", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.derivative)},
            {"specialize", VKML_OBJECT, VKML_FLAG, vkml_read_either, STEP(dispatch.specialize)},
            {"args", VKML_OBJECT | VKML_INERT, 0, vkml_read_literal, STEP(args)},
            {"threads", VKML_NUMBER | VKML_ARRAY, 0, read_counts, STEP(dispatch.threads)},
            {"groups", VKML_NUMBER | VKML_ARRAY | VKML_OBJECT, 0, read_groups,
             STEP(dispatch.groups)},
            {"compile", VKML_OBJECT, 0, vkml_read_compile, STEP(dispatch.compile)},
            {"name", VKML_TEXT | VKML_INERT, 0, vkml_read_text, STEP(name)},
            {"flops", VKML_NUMBER | VKML_INERT, 0, vkml_read_number, STEP(dispatch.flops)},
            {"bytes", VKML_NUMBER | VKML_INERT, 0, vkml_read_number, STEP(dispatch.bytes)},
            {0},
        },
    [VKML_STEP_CALL] =
        (const vkml_key[]){
            {"job", VKML_TEXT, 0, vkml_read_text, STEP(call.path)},
            {"params", VKML_OBJECT, VKML_FLAG | VKML_ARRAY, vkml_read_text, STEP(call.params)},
            {"args", VKML_OBJECT, 0, vkml_read_literal, STEP(args)},
            {0},
        },
    [VKML_STEP_LOOP] =
        (const vkml_key[]){
            {"repeat", VKML_NUMBER, 0, vkml_read_number, STEP(loop.count)},
            {"as", VKML_TEXT, 0, vkml_read_name, STEP(loop.counter)},
            {"until", .kinds = VKML_TEXT},
            {"steps", VKML_ARRAY, 0, vkml_read_steps, STEP(loop.body)},
            {0},
        },
    [VKML_STEP_FILL] =
        (const vkml_key[]){
            {"fill", VKML_OBJECT | VKML_INERT, 0, vkml_read_view_members, STEP(fill)}, {0}},
    [VKML_STEP_COPY] = (const vkml_key[]){{"copy", VKML_OBJECT, 0, read_copy, STEP(copy)}, {0}},
    [VKML_STEP_PRINT] =
        (const vkml_key[]){
            {"print", VKML_TEXT | VKML_ARRAY | VKML_INERT, VKML_TEXT, read_print, 0},
            {"every", VKML_NUMBER | VKML_INERT, 0, vkml_read_number, STEP(print.every)},
            {0},
        },
    [VKML_STEP_CHECK] =
        (const vkml_key[]){
            {"expect", VKML_OBJECT | VKML_INERT, 0, vkml_read_expectations, STEP(check)}, {0}},
    [VKML_STEP_ASSERT] =
        (const vkml_key[]){
            {"assert", VKML_FLAG | VKML_INERT, 0, vkml_read_number, STEP(assertion.holds)},
            {"message", VKML_TEXT | VKML_INERT, 0, vkml_read_text, STEP(assertion.message)},
            {0},
        },
    [VKML_STEP_VARIANT] =
        (const vkml_key[]){{"variant", VKML_TEXT, 0, vkml_read_name, STEP(variant)}, {0}},
};

static const vkml_key any_step_keys[] = {
    {"if", VKML_FLAG, 0, vkml_read_number, STEP(condition)},
    {"name", VKML_TEXT | VKML_INERT, 0, vkml_read_text, STEP(name)},
    {"description", .kinds = VKML_TEXT},
    {0},
};

/* For an object that has none of the keys that give a kind: one of its own may be a misspelling. */
static bool check_spelling(const vkml_json *object, const vkml_form *forms, vkml_error *err)
{
    VKML_JSON_EACH(member, object) {
        vkml_suggestion suggestion = {.wrong = member->key};
        bool known = false;
        for (const vkml_form *form = forms; form->keys; form++) {
            known |= vkml_find_key(form->keys, member->key) != NULL;
        }
        for (size_t kind = 0; kind < VKML_COUNT(step_keys); kind++) {
            vkml_suggestion_offer(&suggestion, step_keys[kind][0].key);
            known |= vkml_find_key(step_keys[kind], member->key) != NULL;
        }
        vkml_suggestion_offer(&suggestion, "steps");
        if (!known && suggestion.nearest) {
            (void)vkml_json_fail(err, member, "unknown key '%s'", member->key);
            vkml_suggestion_append(&suggestion, err);
            return false;
        }
    }
    return true;
}

/* Lets the rest of the job call each argument that could be a buffer by its parameter's name. */
static bool index_arguments(vkml_reader *r, const vkml_literal *object)
{
    for (size_t i = 0; object && i < object->json->count; i++) {
        const vkml_literal *member = &object->items[i];
        if (member->buffer || member->json->kind == VKML_JSON_ARRAY) {
            vkml_symbol *symbol = vkml_intern(&r->names, member->json->key, r->err);
            if (!symbol || !VKML_APPEND(r->arena, &symbol->in_place, member, r->err)) {
                return false;
            }
        } else if (!index_arguments(r, member)) {
            return false;
        }
    }
    return true;
}

static bool end_loop(vkml_reader *r, vkml_step *loop)
{
    const vkml_json *json = vkml_json_get(loop->json, "until");
    vkml_step until = {VKML_STEP_UNTIL, loop->json, .subject = json};
    until.origin = json ? vkml_json_loc(r->arena, json) : VKML_NOWHERE;
    return vkml_check_one_of(loop->json, VKML_KEYS("steps"), r->err) &&
           (!json || (vkml_read_view(r, json, &until.until) &&
                      VKML_APPEND(r->arena, &loop->loop.body, until, r->err)));
}

/* A function's arguments tell how many threads it needs. */
static bool check_dispatch(const vkml_step *step, vkml_error *err)
{
    return step->dispatch.function
               ? vkml_check_exclusive(step->json, VKML_KEYS("function", "entry"), err) &&
                     vkml_check_exclusive(step->json, VKML_KEYS("function", "groups"), err)
               : vkml_check_one_of(step->json, VKML_KEYS("threads", "groups"), err);
}

/* For a step whose keys have been read. */
static bool add_step(vkml_reader *r, vkml_step step, vkml_steps *steps)
{
    step.origin = vkml_json_loc(r->arena, step.json);
    return (step.kind != VKML_STEP_DISPATCH || check_dispatch(&step, r->err)) &&
           (step.kind != VKML_STEP_LOOP || end_loop(r, &step)) && index_arguments(r, step.args) &&
           VKML_APPEND(r->arena, steps, step, r->err);
}

static bool read_step(vkml_reader *r, const vkml_json *json, vkml_steps *steps)
{
    vkml_step step = {.json = json};
    if (!vkml_check_kind(json, VKML_OBJECT, r->err)) {
        return false;
    }
    for (size_t kind = 0; kind < VKML_COUNT(step_keys); kind++) {
        const vkml_json *subject = vkml_json_get(json, step_keys[kind][0].key);
        if (subject && step.subject) {
            return vkml_json_fail(r->err, subject, "'%s' and '%s' need a step each",
                                  step.subject->key, subject->key);
        }
        step.kind = subject ? (vkml_step_kind)kind : step.kind;
        step.subject = subject ? subject : step.subject;
    }
    if (!step.subject) {
        return check_spelling(json, VKML_FORMS({any_step_keys, NULL}), r->err) &&
               vkml_json_fail(r->err, json,
                              "a step needs one of the keys 'kernel', 'job', 'repeat', 'fill', "
                              "'copy', 'print', 'expect', 'assert' and 'variant'");
    }
    return vkml_read_object(r, json,
                            VKML_FORMS({step_keys[step.kind], &step}, {any_step_keys, &step})) &&
           add_step(r, step, steps);
}

bool vkml_read_steps(vkml_reader *r, const vkml_json *json, void *field)
{
    VKML_JSON_EACH(item, json) {
        if (!read_step(r, item, field)) {
            return false;
        }
    }
    return true;
}

bool vkml_read_asserts(vkml_reader *r, const vkml_json *json, void *field)
{
    VKML_JSON_EACH(item, json) {
        if (!vkml_check_one_of(item, VKML_KEYS("assert"), r->err)) {
            return false;
        }
    }
    return vkml_read_steps(r, json, field);
}

bool vkml_read_with_work(vkml_reader *r, const vkml_json *object, vkml_form first, vkml_form second,
                         vkml_steps *steps)
{
    static const vkml_key steps_key[] = {{"steps", VKML_ARRAY, 0, vkml_read_steps, 0}, {0}};
    const vkml_json *kernel = vkml_json_get(object, "kernel"), *job = vkml_json_get(object, "job");
    vkml_step step = {kernel ? VKML_STEP_DISPATCH : VKML_STEP_CALL, object,
                      .subject = kernel ? kernel : job};
    vkml_form work =
        step.subject ? (vkml_form){step_keys[step.kind], &step} : (vkml_form){steps_key, steps};
    return vkml_check_kind(object, VKML_OBJECT, r->err) &&
           vkml_check_exclusive(object, VKML_KEYS("kernel", "job", "steps"), r->err) &&
           (step.subject || vkml_json_get(object, "steps") ||
            check_spelling(object, VKML_FORMS(first, second), r->err)) &&
           vkml_read_object(r, object, VKML_FORMS(first, second, work)) &&
           (!step.subject || add_step(r, step, steps));
}
