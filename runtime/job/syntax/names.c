/* Declares the names of a job, from whichever keys have them, and looks them up. */
#include <string.h>

#include "runtime/job/syntax/reader.h"

/* ---- Values */

/* The keys that declare one. */
enum {
    PARAMS = 1 << 0,
    MATRIX = 1 << 1,
    TUNE = 1 << 2,
    LET = 1 << 3,
    VARIANTS = 1 << 4,
    VARIANT_LET = 1 << 5,
    TAKES = 1 << 6,
};

/* Rejects `json` for declaring a name that `other` did. */
static _Noreturn void reject_clash(vkml_reader *r, const vkml_json *json, const char *name,
                                   const vkml_json *other)
{
    const char *section = other->parent->key ? other->parent->key : "takes";
    if (strcmp(json->path, other->path) != 0) {
        vkml_reject(r, json, "'%s' is in '%s' too, at %s:%u", name, section, other->path,
                    other->line);
    }
    if (json->line == other->line && json->column == other->column) {
        vkml_reject(r, json, "'%s' has no @, so each name in 'for' declares it again", name);
    }
    vkml_reject(r, json, "'%s' is in '%s' too", name, section);
}

/* Whether the member is the first in an example to declare its name, and so may replace the job's.
 */
static bool is_examples_first(vkml_reader *r, const vkml_json *member)
{
    vkml_symbol *symbol = vkml_intern(&r->names, member->key);
    bool is_first = r->in_example && !symbol->in_example;
    symbol->in_example = r->in_example;
    return is_first;
}

static vkml_definition *definition_of(vkml_reader *r, const char *name, const vkml_json *at)
{
    vkml_symbol *symbol = vkml_value_named(r, name, at);
    if (!symbol->definition) {
        symbol->definition = VKML_MAKE(r, vkml_definition, 1);
        *symbol->definition =
            (vkml_definition){symbol, r->job->definitions.count, at, .for_example = r->in_example};
        VKML_ADD(r, &r->job->definitions, symbol->definition);
    }
    return symbol->definition;
}

/* The member's name may also be in the `other_sections`. An example may give a value to any param
 * that is not tuned, and to a name that `takes` binds. */
static vkml_definition *define(vkml_reader *r, const vkml_json *member, unsigned section,
                               unsigned other_sections)
{
    vkml_definition *it = definition_of(r, member->key, member);
    if (section & (PARAMS | MATRIX) && !it->tune && (it->is_param || it->take) &&
        is_examples_first(r, member) && !it->for_example) {
        it->sections &= VARIANTS;
        it->json = member;
    }
    if (it->sections & ~other_sections) {
        reject_clash(r, member, member->key, it->json);
    }
    it->sections |= section;
    it->is_param |= section & (PARAMS | MATRIX | TUNE);
    return it;
}

static bool has_value(const vkml_definition *it)
{
    return it->value || it->matrix || it->tune || it->take || it->chooser || it->variants.count;
}

void vkml_declare_param(vkml_reader *r, const vkml_json *json, void *field)
{
    (void)field;
    vkml_definition *it = define(r, json, PARAMS, MATRIX | VARIANTS);
    it->value = NULL;
    if (json->kind != VKML_JSON_NULL) {
        vkml_read_text(r, json, &it->value);
    }
}

void vkml_declare_let(vkml_reader *r, const vkml_json *json, void *field)
{
    (void)field;
    vkml_read_number(r, json, &define(r, json, LET, VARIANT_LET)->value);
}

static void read_choices(vkml_reader *r, const vkml_json *json, const vkml_expr **choices)
{
    VKML_JSON_EACH(value, json) {
        vkml_must(&r->escape, vkml_check_kind(value, VKML_FLAG | VKML_ARRAY, r->escape.err));
    }
    if (!json->count) {
        vkml_reject(r, json, "expected at least one value");
    }
    vkml_read_text(r, json, choices);
}

void vkml_declare_axis(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_definition *it = define(r, json, MATRIX, PARAMS | VARIANTS);
    if (!it->matrix) {
        VKML_ADD(r, (vkml_definitions *)field, it);
    }
    read_choices(r, json, &it->matrix);
}

void vkml_declare_tunable(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_definition *it = define(r, json, TUNE, VARIANTS);
    VKML_ADD(r, (vkml_definitions *)field, it);
    read_choices(r, json, &it->tune);
}

/* ---- Variants */

/* The job's own `let` of the same name serves the variants that have none. */
static void declare_variant_let(vkml_reader *r, const vkml_json *json, void *field)
{
    const vkml_json *group = ((const vkml_variant_expr *)field)->json->parent;
    const vkml_definition *chooser = definition_of(r, group->key, group);
    vkml_definition *it = define(r, json, VARIANT_LET, LET | VARIANT_LET);
    if (!it->chooser) {
        it->chooser = chooser;
        it->by_variant = VKML_MAKE(r, const vkml_expr *, group->count);
    } else if (it->chooser != chooser) {
        reject_clash(r, json, json->key, it->json);
    }
    vkml_read_number(r, json, &it->by_variant[chooser->variants.count]);
}

#define VARIANT(member) VKML_FIELD(vkml_variant_expr, member)

static const vkml_key variant_keys[] = {
    {"$schema", .kinds = VKML_TEXT},
    {"version", .kinds = VKML_ANY},
    {"description", VKML_TEXT | VKML_ARRAY, .item_kinds = VKML_TEXT},
    {"when", VKML_FLAG, 0, vkml_read_number, VARIANT(when)},
    {"requires", VKML_FLAG | VKML_INERT, 0, vkml_read_number, VARIANT(requirement)},
    {"asserts", VKML_SEQUENCE, VKML_OBJECT, vkml_read_assert, VARIANT(asserts)},
    {"let", VKML_SECTION, VKML_FLAG | VKML_ARRAY, .read = declare_variant_let},
    {0},
};

void vkml_declare_variants(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_definition *chooser = define(r, json, VARIANTS, PARAMS | MATRIX | TUNE);
    chooser->is_param |= json->count > 1;
    VKML_ADD(r, (vkml_definitions *)field, chooser);
    if (!json->count) {
        vkml_reject(r, json, "expected at least one variant");
    }
    VKML_JSON_EACH(member, json) {
        bool is_path = member->kind == VKML_JSON_STRING && vkml_path_is_json(member->string);
        if (!is_path && member->kind != VKML_JSON_OBJECT) {
            vkml_reject(r, member,
                        "expected a variant, as an object or the path of a .json file: 'variants' "
                        "reads {\"PARAM\": {\"VARIANT\": {...}}}");
        }
        vkml_variant_expr it = {.json = member};
        const vkml_json *body = is_path ? vkml_load_part(r, member) : member;
        vkml_read_with_work(r, body, (vkml_form){variant_keys, &it}, &it.steps);
        if (is_path && !it.when) {
            vkml_reject(r, body,
                        "missing key 'when', which a variant's own file needs; true always holds");
        }
        VKML_ADD(r, &chooser->variants, it);
    }
}

/* ---- Buffers */

/* Gives the name a slot, unless it has one. */
static vkml_symbol *slot_of(vkml_reader *r, const char *name, const vkml_json *at)
{
    if (!*name || strpbrk(name, "[]$")) {
        vkml_reject(r, at, "a buffer's name cannot be empty, or hold '[', ']' or '$'");
    }
    vkml_symbol *symbol = vkml_intern(&r->names, name);
    if (!symbol->buffer && !symbol->take) {
        symbol->slot = r->job->slots.count;
        VKML_ADD(r, &r->job->slots, symbol);
    }
    return symbol;
}

void vkml_declare_buffer(vkml_reader *r, const vkml_json *json, void *field)
{
    (void)field;
    vkml_symbol *symbol = slot_of(r, json->key, json);
    if (!is_examples_first(r, json) && symbol->buffer) {
        reject_clash(r, json, json->key, symbol->buffer->json);
    }
    vkml_read_buffer(r, json, &symbol->buffer);
}

static void read_axis_pattern(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_take *take = field;
    const char *text = json->kind == VKML_JSON_STRING ? json->string : NULL;
    vkml_axis_pattern axis = {json, .is_rest = text && vkml_skip_prefix(&text, "...")};
    for (size_t i = 0; axis.is_rest && i < take->pattern.count; i++) {
        if (take->pattern.items[i].is_rest) {
            vkml_reject(r, json, "only one item of a shape may start with '...'");
        }
    }
    if (!text) {
        vkml_read_number(r, json, &axis.expr);
    } else if (*text && strcmp(text, "_") != 0) {
        axis.expr = vkml_keep_expr(r, vkml_parse_expression(&r->names, text, json));
    }
    VKML_ADD(r, &take->pattern, axis);
}

#define TAKE(member) VKML_FIELD(vkml_take, member)

static const vkml_key take_keys[] = {
    {"description", .kinds = VKML_TEXT},
    {"dtype", VKML_TEXT | VKML_ARRAY | VKML_INERT, VKML_TEXT, vkml_read_text, TAKE(dtypes)},
    {"as", VKML_TEXT, 0, vkml_read_name, TAKE(dtype_name)},
    {"shape", VKML_SEQUENCE | VKML_INERT, VKML_NUMBER, .read = read_axis_pattern},
    {"size", VKML_NUMBER | VKML_INERT, 0, vkml_read_number, TAKE(size)},
    {"like", VKML_TEXT, 0, vkml_read_view, TAKE(like)},
    {"optional", .kinds = 1 << VKML_JSON_BOOL},
    {0},
};

/* A member of an object, or a name in a list, which may repeat it. */
void vkml_declare_take(vkml_reader *r, const vkml_json *json, void *field)
{
    (void)field;
    vkml_take *take = VKML_MAKE(r, vkml_take, 1);
    if (json->key) {
        vkml_read_object(r, json, VKML_FORMS({take_keys, take}));
    } else {
        vkml_must(&r->escape, vkml_check_kind(json, VKML_TEXT, r->escape.err));
    }
    const vkml_json *optional = vkml_json_get(json, "optional");
    vkml_symbol *symbol = slot_of(r, json->key ? json->key : json->string, json);
    take->symbol = symbol;
    take->json = json;
    take->shape = vkml_json_get(json, "shape");
    take->optional = optional && optional->number.real != 0;
    if (!symbol->take) {
        symbol->take = take;
        VKML_ADD(r, &r->job->takes, take);
    } else if (symbol->take->json->parent != json->parent) {
        reject_clash(r, json, symbol->name, symbol->take->json);
    }
}

/* A name that has a value already is only held against the buffer. */
static void bind_name(vkml_reader *r, const vkml_symbol *name, const vkml_take *take,
                      const vkml_axis_pattern *axis)
{
    vkml_definition *it = definition_of(r, name->name, take->json);
    if (!has_value(it)) {
        it->sections |= TAKES;
        it->take = take;
        it->axis = axis;
    }
}

static void bind_pattern(vkml_reader *r, const vkml_take *take)
{
    VKML_EACH(const vkml_axis_pattern, axis, &take->pattern) {
        if (axis->expr && axis->expr->kind == VKML_EXPR_NAME) {
            bind_name(r, axis->expr->symbol, take, axis);
        }
    }
    if (take->dtype_name) {
        bind_name(r, take->dtype_name, take, NULL);
    }
}

void vkml_bind_patterns(vkml_reader *r)
{
    for (int optional = 0; optional <= 1; optional++) {
        VKML_EACH(vkml_take *const, take, &r->job->takes) {
            if ((*take)->optional == optional) {
                bind_pattern(r, *take);
            }
        }
    }
}

/* ---- Once all are declared */

static void check_steps(vkml_reader *r, const vkml_steps *steps)
{
    VKML_EACH(const vkml_step, step, steps) {
        if (step->kind == VKML_STEP_LOOP) {
            const vkml_symbol *it = step->loop.counter;
            if (it && (it->definition || it->buffer || it->take)) {
                vkml_reject(r, vkml_json_get(step->json, "as"), "'%s' already names a %s", it->name,
                            it->definition ? "param" : "buffer");
            }
            check_steps(r, &step->loop.body);
        } else if (step->kind == VKML_STEP_VARIANT &&
                   !(step->variant->definition && step->variant->definition->variants.count)) {
            vkml_reject(r, step->subject, "'%s' is not in 'variants'", step->variant->name);
        }
    }
}

void vkml_check_names(vkml_reader *r)
{
    const vkml_job *job = r->job;
    VKML_JSON_EACH(name, job->explicit_params) {
        if (!vkml_job_need_param(job, name->string, r->escape.err)) {
            vkml_json_locate(name, r->escape.err);
            vkml_throw(&r->escape);
        }
    }
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        const vkml_symbol *symbol = (*it)->symbol;
        if (symbol->buffer || symbol->take) {
            vkml_reject(r, symbol->buffer ? symbol->buffer->json : symbol->take->json,
                        "'%s' names both a buffer and a param", symbol->name);
        }
        if (!has_value(*it)) {
            vkml_reject(r, (*it)->json,
                        "expected a value, not null, since no shape in 'takes' binds it");
        }
        VKML_EACH(const vkml_variant_expr, variant, &(*it)->variants) {
            check_steps(r, &variant->steps);
        }
    }
    check_steps(r, &job->steps);
    check_steps(r, &job->reference);
}

const vkml_symbol *vkml_job_find(const vkml_job *job, const char *name)
{
    return vkml_map_get(&job->symbols, name, strlen(name));
}

const vkml_definition *vkml_job_find_param(const vkml_job *job, const char *name)
{
    const vkml_symbol *symbol = vkml_job_find(job, name);
    return symbol && symbol->definition && symbol->definition->is_param ? symbol->definition : NULL;
}

void vkml_job_suggest_param(const vkml_job *job, const char *name, vkml_error *err)
{
    const vkml_symbol *symbol = vkml_job_find(job, name);
    if (symbol && symbol->definition) {
        vkml_error_append(err, "; the job works that value out for itself");
        return;
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        if ((*it)->is_param) {
            vkml_suggestion_offer(&suggestion, (*it)->symbol->name);
        }
    }
    vkml_suggestion_append(&suggestion, err);
}

const vkml_definition *vkml_job_need_param(const vkml_job *job, const char *name, vkml_error *err)
{
    const vkml_definition *param = vkml_job_find_param(job, name);
    if (!param) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "%s has no param '%s'", job->root->path,
                       name);
        vkml_job_suggest_param(job, name, err);
    }
    return param;
}

const vkml_symbol *vkml_job_find_buffer(const vkml_job *job, const char *name, vkml_error *err)
{
    const vkml_symbol *symbol = vkml_job_find(job, name);
    if (symbol && (symbol->take || symbol->buffer)) {
        return symbol;
    }
    if (vkml_job_find_param(job, name)) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                       "'%s' is a param of %s, and goes in 'params'", name, job->root->path);
        return NULL;
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        vkml_suggestion_offer(&suggestion, (*slot)->name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "%s has no buffer '%s'", job->root->path,
                   name);
    vkml_suggestion_append(&suggestion, err);
    return NULL;
}
