/* Reads what a job offers its callers: the buffers that it `takes`, and its `variants`. */
#include <string.h>

#include "runtime/job/syntax/reader.h"

#define TAKE(member) offsetof(vkml_take, member)

static bool read_truth(vkml_reader *r, const vkml_json *json, void *field)
{
    (void)r;
    *(bool *)field = json->number.real != 0;
    return true;
}

static bool read_pattern(vkml_reader *r, const vkml_json *json, void *field)
{
    static const char rest[] = "...";
    vkml_take *take = field;
    take->shape = json;
    bool has_rest = false;
    VKML_JSON_EACH(item, json) {
        const char *text = item->kind == VKML_JSON_STRING ? item->string : NULL;
        vkml_axis_pattern axis = {item, .is_rest = text && vkml_starts_with(text, rest)};
        if (axis.is_rest && has_rest) {
            return vkml_json_fail(r->err, item, "only one item of a shape may start with '...'");
        }
        has_rest |= axis.is_rest;
        text = axis.is_rest ? text + strlen(rest) : text;
        vkml_expr *expr = VKML_NEW(r->arena, vkml_expr, 1, r->err);
        if (!expr || (text && !vkml_parse_expression(&r->names, text, item, expr, r->err))) {
            return false;
        }
        if (!text) {
            *expr = (vkml_expr){VKML_EXPR_NUMBER, .json = item, .number = item->number};
        }
        axis.expr = text && (!*text || strcmp(text, "_") == 0) ? NULL : expr;
        if (!VKML_APPEND(r->arena, &take->pattern, axis, r->err)) {
            return false;
        }
    }
    return true;
}

static bool read_take(vkml_reader *r, vkml_job *job, const vkml_json *json)
{
    static const vkml_key keys[] = {
        {"description", .kinds = VKML_TEXT},
        {"dtype", VKML_TEXT | VKML_ARRAY | VKML_INERT, VKML_TEXT, vkml_read_text, TAKE(dtypes)},
        {"as", VKML_TEXT, 0, vkml_read_name, TAKE(dtype_name)},
        {"shape", VKML_ARRAY | VKML_INERT, VKML_NUMBER, read_pattern, 0},
        {"size", VKML_NUMBER | VKML_INERT, 0, vkml_read_number, TAKE(size)},
        {"like", VKML_TEXT, 0, vkml_read_view, TAKE(like)},
        {"optional", 1 << VKML_JSON_BOOL, 0, read_truth, TAKE(optional)},
        {0},
    };
    vkml_take *take = VKML_NEW(r->arena, vkml_take, 1, r->err);
    if (!take || !(json->key ? vkml_read_object(r, json, VKML_FORMS({keys, take}))
                             : vkml_check_kind(json, VKML_TEXT, r->err))) {
        return false;
    }
    vkml_symbol *symbol = vkml_declare_buffer(r, job, json->key ? json->key : json->string, json);
    if (!symbol || symbol->take) {
        return symbol && (symbol->take->json->parent == json->parent ||
                          vkml_refuse_clash(json, symbol->name, symbol->take->json, r->err));
    }
    take->symbol = symbol;
    take->json = json;
    symbol->take = take;
    return VKML_APPEND(r->arena, &job->takes, take, r->err);
}

bool vkml_read_takes(vkml_reader *r, vkml_job *job, const vkml_json *takes)
{
    VKML_JSON_EACH(item, takes) {
        if (!read_take(r, job, item)) {
            return false;
        }
    }
    return true;
}

/* A name that has a value already is only held against the buffer. */
static bool bind_name(vkml_reader *r, vkml_job *job, const vkml_symbol *name, const vkml_take *take,
                      const vkml_axis_pattern *axis)
{
    vkml_definition *it = vkml_define(r, job, name->name, take->json);
    if (it && !it->value && !it->matrix && !it->tune && !it->take && !it->chooser &&
        !it->variants.count) {
        it->take = take;
        it->axis = axis;
    }
    return it != NULL;
}

static bool bind_pattern(vkml_reader *r, vkml_job *job, const vkml_take *take)
{
    VKML_EACH(const vkml_axis_pattern, axis, &take->pattern) {
        if (axis->expr && axis->expr->kind == VKML_EXPR_NAME &&
            !bind_name(r, job, axis->expr->symbol, take, axis)) {
            return false;
        }
    }
    return !take->dtype_name || bind_name(r, job, take->dtype_name, take, NULL);
}

bool vkml_bind_patterns(vkml_reader *r, vkml_job *job)
{
    for (int optional = 0; optional <= 1; optional++) {
        VKML_EACH(vkml_take *const, take, &job->takes) {
            if ((*take)->optional == optional && !bind_pattern(r, job, *take)) {
                return false;
            }
        }
    }
    return true;
}

/* The job's own `let` of the same name serves the variants that have none. */
static bool define_for_variant(vkml_reader *r, vkml_job *job, const vkml_definition *chooser,
                               size_t count, const vkml_expr *member)
{
    const vkml_json *json = member->json;
    vkml_definition *it = vkml_define(r, job, json->key, json);
    if (!it || it->is_param || it->variants.count || (it->chooser && it->chooser != chooser)) {
        return it && vkml_refuse_clash(json, json->key, it->json, r->err);
    }
    it->chooser = chooser;
    if (!it->by_variant &&
        !(it->by_variant = VKML_NEW(r->arena, const vkml_expr *, count, r->err))) {
        return false;
    }
    it->by_variant[chooser->variants.count] = member;
    return true;
}

static bool read_variant(vkml_reader *r, vkml_job *job, vkml_definition *chooser,
                         const vkml_json *json)
{
    static const vkml_key keys[] = {
        {"$schema", .kinds = VKML_TEXT},
        {"description", VKML_TEXT | VKML_ARRAY, .item_kinds = VKML_TEXT},
        {"when", VKML_FLAG, 0, vkml_read_number, offsetof(vkml_variant_expr, when)},
        {"requires", VKML_FLAG | VKML_INERT, 0, vkml_read_number,
         offsetof(vkml_variant_expr, requirement)},
        {"asserts", VKML_ARRAY, VKML_OBJECT, vkml_read_asserts,
         offsetof(vkml_variant_expr, asserts)},
        {0},
    };
    static const vkml_key let_key[] = {
        {"let", VKML_OBJECT, VKML_FLAG | VKML_ARRAY, vkml_read_number, 0}, {0}};
    vkml_variant_expr variant = {.json = json};
    const vkml_expr *let = NULL;
    const vkml_json *body = json->kind == VKML_JSON_STRING ? vkml_read_part(r, json) : json;
    if (!body ||
        !vkml_read_with_work(r, body, (vkml_form){keys, &variant}, (vkml_form){let_key, &let},
                             &variant.steps) ||
        (body != json && !vkml_check_one_of(body, VKML_KEYS("when"), r->err))) {
        return false;
    }
    for (size_t i = 0; let && i < let->operands.count; i++) {
        if (!define_for_variant(r, job, chooser, json->parent->count, &let->operands.items[i])) {
            return false;
        }
    }
    return VKML_APPEND(r->arena, &chooser->variants, variant, r->err);
}

bool vkml_read_variants(vkml_reader *r, vkml_job *job, const vkml_json *variants)
{
    VKML_JSON_EACH(group, variants) {
        vkml_definition *chooser = vkml_define(r, job, group->key, group);
        if (!chooser ||
            (chooser->json != group && (!chooser->is_param || chooser->variants.count))) {
            return chooser && vkml_refuse_clash(group, group->key, chooser->json, r->err);
        }
        chooser->is_param |= group->count > 1;
        VKML_JSON_EACH(variant, group) {
            if (!read_variant(r, job, chooser, variant)) {
                return false;
            }
        }
        if (!group->count || !VKML_APPEND(r->arena, &job->choosers, chooser, r->err)) {
            return !group->count && vkml_json_fail(r->err, group, "expected at least one variant");
        }
    }
    return true;
}
