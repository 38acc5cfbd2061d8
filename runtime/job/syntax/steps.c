/* Reads steps. */
#include "runtime/job/syntax/reader.h"

#define OPTION(member) VKML_FIELD(vkml_compile_expr, member)
#define GROUPS(member) VKML_FIELD(struct vkml_groups_expr, member)
#define STEP(member) VKML_FIELD(vkml_step, member)

static void read_counts(vkml_reader *r, const vkml_json *json, void *field)
{
    if (json->kind == VKML_JSON_ARRAY && (json->count < 1 || json->count > 3)) {
        vkml_reject(r, json, "expected one to three numbers, not %zu", json->count);
    }
    vkml_read_number(r, json, field);
}

static void read_print(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_print_expr it = {0};
    vkml_read_text(r, json, &it.label);
    vkml_read_view(r, json, &it.view);
    VKML_ADD(r, &((vkml_step *)field)->print.items, it);
}

const vkml_key vkml_compile_keys[] = {
    {"include", VKML_TEXT | VKML_ARRAY, VKML_TEXT, vkml_read_text, OPTION(include)},
    {"defines", VKML_OBJECT, VKML_FLAG, vkml_read_text, OPTION(defines)},
    {"layout", VKML_TEXT, 0, vkml_read_text, OPTION(layout)},
    {"matrix_layout", VKML_TEXT, 0, vkml_read_text, OPTION(matrix_layout)},
    {"fast_math", VKML_FLAG, 0, vkml_read_number, OPTION(fast_math)},
    {"flags", VKML_ARRAY, VKML_TEXT, vkml_read_text, OPTION(flags)},
    {0},
};

/* Bare counts fill the struct's first member. */
static const vkml_key groups_keys[] = {
    {"buffer", VKML_TEXT | VKML_NEEDED, 0, vkml_read_view, GROUPS(buffer), .rival = "flat"},
    {"flat", VKML_NUMBER, 0, vkml_read_number, GROUPS(flat)},
    {0},
};

static const vkml_key copy_keys[] = {
    {"from", VKML_TEXT | VKML_NEEDED, 0, vkml_read_view, STEP(copy.from)},
    {"to", VKML_TEXT | VKML_NEEDED, 0, vkml_read_view, STEP(copy.to)},
    {0},
};

/* A step's first key gives its kind. */
static const vkml_key *const step_keys[] = {
    [VKML_STEP_DISPATCH] =
        (const vkml_key[]){
            {"kernel", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.path)},
            {"entry", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.entry)},
            {"function", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.function), .rival = "entry"},
            {"derivative", VKML_TEXT, 0, vkml_read_text, STEP(dispatch.derivative)},
            {"specialize", VKML_OBJECT, VKML_FLAG, vkml_read_either, STEP(dispatch.specialize)},
            {"args", VKML_OBJECT | VKML_INERT, 0, vkml_read_literal, STEP(args)},
            {"threads", VKML_NUMBER | VKML_ARRAY, 0, read_counts, STEP(dispatch.threads)},
            {"groups", VKML_NUMBER | VKML_ARRAY | VKML_OBJECT, 0, read_counts,
             STEP(dispatch.groups), .keys = groups_keys},
            {"compile", VKML_OBJECT, STEP(dispatch.compile), .keys = vkml_compile_keys},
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
            {"name", VKML_TEXT | VKML_INERT, 0, vkml_read_text, STEP(name)},
            {0},
        },
    [VKML_STEP_LOOP] =
        (const vkml_key[]){
            {"repeat", VKML_NUMBER, 0, vkml_read_number, STEP(loop.count)},
            {"as", VKML_TEXT, 0, vkml_read_name, STEP(loop.counter)},
            {"until", .kinds = VKML_TEXT},
            {"steps", VKML_SEQUENCE | VKML_NEEDED, 0, vkml_read_step, STEP(loop.body)},
            {0},
        },
    [VKML_STEP_FILL] =
        (const vkml_key[]){
            {"fill", VKML_SECTION | VKML_INERT, 0, vkml_read_view_member, STEP(fill)}, {0}},
    [VKML_STEP_COPY] = (const vkml_key[]){{"copy", VKML_OBJECT, .keys = copy_keys}, {0}},
    [VKML_STEP_PRINT] =
        (const vkml_key[]){
            {"print", VKML_TEXT | VKML_SEQUENCE | VKML_INERT, VKML_TEXT, .read = read_print},
            {"every", VKML_NUMBER | VKML_INERT, 0, vkml_read_number, STEP(print.every)},
            {0},
        },
    [VKML_STEP_CHECK] =
        (const vkml_key[]){
            {"expect", VKML_SECTION | VKML_INERT, 0, vkml_read_expectation, STEP(check)}, {0}},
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
static void check_spelling(vkml_reader *r, const vkml_json *object, const vkml_key *keys)
{
    VKML_JSON_EACH(member, object) {
        vkml_suggestion suggestion = {.wrong = member->key};
        bool known = vkml_find_key(keys, member->key);
        for (size_t kind = 0; kind < VKML_COUNT(step_keys); kind++) {
            vkml_suggestion_offer(&suggestion, step_keys[kind][0].key);
            known |= vkml_find_key(step_keys[kind], member->key) != NULL;
        }
        vkml_suggestion_offer(&suggestion, "steps");
        if (!known && suggestion.nearest) {
            vkml_reject(r, member, "unknown key '%s'; did you mean '%s'?", member->key,
                        suggestion.nearest);
        }
    }
}

/* Lets the rest of the job call each argument that could be a buffer by its parameter's name. */
static void index_arguments(vkml_reader *r, const vkml_literal *object)
{
    for (size_t i = 0; object && i < object->json->count; i++) {
        const vkml_literal *member = &object->items[i];
        if (member->buffer || member->json->kind == VKML_JSON_ARRAY) {
            vkml_symbol *symbol = vkml_intern(&r->names, member->json->key);
            VKML_ADD(r, &symbol->in_place, member);
        } else {
            index_arguments(r, member);
        }
    }
}

/* For a step whose keys have been read. */
static void add_step(vkml_reader *r, vkml_step step, vkml_steps *steps)
{
    const vkml_json *until = step.kind == VKML_STEP_LOOP ? vkml_json_get(step.json, "until") : NULL;
    if (until) {
        vkml_step last = {VKML_STEP_UNTIL, step.json, until, vkml_json_loc(r->names.arena, until),
                          .until = vkml_parse_view(&r->names, until->string, until)};
        VKML_ADD(r, &step.loop.body, last);
    } else if (step.kind == VKML_STEP_DISPATCH && step.dispatch.function) {
        /* Its arguments tell how many threads it needs. */
        vkml_need_at_most_one(r, step.json, VKML_KEYS("function", "groups"));
    } else if (step.kind == VKML_STEP_DISPATCH) {
        vkml_need_one(r, step.json, VKML_KEYS("threads", "groups"));
    }
    step.origin = vkml_json_loc(r->names.arena, step.json);
    index_arguments(r, step.args);
    VKML_ADD(r, steps, step);
}

void vkml_read_step(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_must(&r->escape, vkml_check_kind(json, VKML_OBJECT, r->escape.err));
    vkml_step step = {.json = json};
    for (vkml_step_kind kind = 0; kind < VKML_COUNT(step_keys); kind++) {
        const vkml_json *subject = vkml_json_get(json, step_keys[kind][0].key);
        if (subject && step.subject) {
            vkml_reject(r, subject, "'%s' and '%s' need a step each", step.subject->key,
                        subject->key);
        } else if (subject) {
            step.kind = kind;
            step.subject = subject;
        }
    }
    if (!step.subject) {
        check_spelling(r, json, any_step_keys);
        if (vkml_json_get(json, "steps")) {
            vkml_reject(r, json,
                        "missing key 'repeat', which is the most passes if there is an 'until'");
        }
        vkml_reject(r, json,
                    "a step needs one of the keys 'kernel', 'job', 'repeat', 'fill', 'copy', "
                    "'print', 'expect', 'assert' and 'variant'");
    }
    vkml_read_object(r, json, VKML_FORMS({step_keys[step.kind], &step}, {any_step_keys, &step}));
    add_step(r, step, field);
}

void vkml_read_assert(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_need_one(r, json, VKML_KEYS("assert"));
    vkml_read_step(r, json, field);
}

void vkml_read_with_work(vkml_reader *r, const vkml_json *object, vkml_form form, vkml_steps *steps)
{
    static const vkml_key work_keys[] = {
        {"kernel", .kinds = VKML_TEXT},
        {"job", .kinds = VKML_TEXT},
        {"steps", VKML_SEQUENCE, .read = vkml_read_step},
        {0},
    };
    const vkml_json *kernel = vkml_json_get(object, "kernel"), *job = vkml_json_get(object, "job");
    vkml_need_at_most_one(r, object, VKML_KEYS("kernel", "job", "steps"));
    if (kernel || job) {
        vkml_step step = {kernel ? VKML_STEP_DISPATCH : VKML_STEP_CALL, object,
                          .subject = kernel ? kernel : job};
        vkml_read_object(r, object, VKML_FORMS(form, {step_keys[step.kind], &step}));
        add_step(r, step, steps);
        return;
    }
    if (object->kind == VKML_JSON_OBJECT && !vkml_json_get(object, "steps")) {
        check_spelling(r, object, form.keys);
    }
    vkml_read_object(r, object, VKML_FORMS(form, {work_keys, steps}));
}
