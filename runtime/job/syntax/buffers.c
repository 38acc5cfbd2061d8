/* Reads the parts of a job that hold or name values: literals, buffers, expectations and saves. */
#include <string.h>

#include "runtime/job/syntax/reader.h"

const vkml_literal *vkml_literal_get(const vkml_literal *object, const char *key)
{
    const vkml_json *member = object ? vkml_json_get(object->json, key) : NULL;
    return member ? &object->items[member - object->json->items] : NULL;
}

static bool read_pair(vkml_reader *r, const vkml_json *json, void *field)
{
    return json->count == 2
               ? vkml_read_number(r, json, field)
               : vkml_json_fail(r->err, json, "expected two numbers, not %zu", json->count);
}

static bool read_random(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"uniform", VKML_ARRAY, 0, read_pair, offsetof(struct vkml_random_expr, uniform)},
        {"normal", VKML_ARRAY, 0, read_pair, offsetof(struct vkml_random_expr, normal)},
        {"seed", VKML_NUMBER, 0, vkml_read_number, offsetof(struct vkml_random_expr, seed)},
        {0},
    };
    return vkml_read_object(r, json, VKML_FORMS({keys, field})) &&
           vkml_check_one_of(json, VKML_KEYS("uniform", "normal"), r->err);
}

static bool read_layers(vkml_reader *r, const vkml_json *json, void *field)
{
    return (json->kind == VKML_JSON_STRING ? vkml_read_text : vkml_read_number)(r, json, field);
}

static const vkml_key contents_keys[] = {
    {"data", .kinds = VKML_ANY},
    {"fill", .kinds = VKML_ANY},
    {"file", VKML_TEXT, 0, vkml_read_text, offsetof(vkml_contents_expr, file)},
    {"tensor", VKML_TEXT, 0, vkml_read_text, offsetof(vkml_contents_expr, tensor)},
    {"dtype", VKML_TEXT, 0, vkml_read_text, offsetof(vkml_contents_expr, dtype)},
    {0},
};

static const vkml_key buffer_keys[] = {
    {"shape", VKML_NUMBER | VKML_ARRAY, 0, vkml_read_number, offsetof(vkml_buffer_expr, shape)},
    {"layers", VKML_TEXT | VKML_ARRAY, 0, read_layers, offsetof(vkml_buffer_expr, layers)},
    {"range", VKML_ARRAY, 0, read_pair, offsetof(vkml_buffer_expr, range)},
    {"random", VKML_OBJECT, 0, read_random, offsetof(vkml_buffer_expr, random)},
    {"reinterpret", VKML_FLAG, 0, vkml_read_number, offsetof(vkml_buffer_expr, reinterpret)},
    {"format", VKML_TEXT, 0, vkml_read_text, offsetof(vkml_buffer_expr, format)},
    {"mips", VKML_NUMBER, 0, vkml_read_number, offsetof(vkml_buffer_expr, mips)},
    {0},
};

/* Fails if the object has `key` but not `partner`. */
static bool check_partner(const vkml_json *object, const char *key, const char *partner,
                          vkml_error *err)
{
    const vkml_json *member = vkml_json_get(object, key);
    return !member || vkml_json_get(object, partner) ||
           vkml_json_fail(err, member, "'%s' needs '%s' beside it", key, partner);
}

/* All of a buffer but its `data` and `fill`. */
static bool read_buffer_keys(vkml_reader *r, const vkml_json *json, vkml_buffer_expr *buffer)
{
    buffer->json = json;
    return vkml_read_object(
               r, json, VKML_FORMS({buffer_keys, buffer}, {contents_keys, &buffer->contents})) &&
           vkml_check_exclusive(json, VKML_KEYS("data", "fill", "range", "random", "file"),
                                r->err) &&
           vkml_check_exclusive(json, VKML_KEYS("shape", "layers"), r->err) &&
           check_partner(json, "tensor", "file", r->err) &&
           (buffer->layers || buffer->contents.file || vkml_json_get(json, "data") ||
            vkml_check_one_of(json, VKML_KEYS("shape"), r->err));
}

void vkml_job_refuse_buffer(const vkml_json *object, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_reader r = {&arena, {.arena = &arena, .symbols = &(vkml_map){0}}, .err = err};
    read_buffer_keys(&r, object, &(vkml_buffer_expr){0});
    vkml_arena_release(&arena);
}

static bool resembles_buffer(const vkml_json *json)
{
    return vkml_json_get(json, "shape") || vkml_json_get(json, "layers") ||
           vkml_json_get(json, "data") || vkml_json_get(json, "file");
}

/* An object that is no buffer may be a struct, so this fails only for a lack of memory. */
static bool try_as_buffer(vkml_reader *r, vkml_literal *literal)
{
    vkml_buffer_expr *buffer = VKML_NEW(r->arena, vkml_buffer_expr, 1, r->err);
    if (!buffer || !read_buffer_keys(r, literal->json, buffer)) {
        return r->err->status == VKML_ERR_INPUT;
    }
    buffer->contents.data = vkml_literal_get(literal, "data");
    buffer->contents.fill = vkml_literal_get(literal, "fill");
    literal->buffer = buffer;
    return true;
}

static bool is_all_numbers(const vkml_json *json)
{
    VKML_JSON_EACH(item, json) {
        if (!is_all_numbers(item)) {
            return false;
        }
    }
    return json->kind != VKML_JSON_STRING && json->kind != VKML_JSON_OBJECT;
}

static bool parse_literal(vkml_reader *r, const vkml_json *json, vkml_literal *literal)
{
    literal->json = json;
    if (json->kind == VKML_JSON_STRING) {
        return vkml_read_number(r, json, &literal->expr) && vkml_read_view(r, json, &literal->view);
    }
    if (is_all_numbers(json)) {
        return true;
    }
    vkml_literal *items = VKML_NEW(r->arena, vkml_literal, json->count, r->err);
    literal->items = items;
    for (size_t i = 0; items && i < json->count; i++) {
        if (!parse_literal(r, &json->items[i], &items[i])) {
            return false;
        }
    }
    return items && (!resembles_buffer(json) || try_as_buffer(r, literal));
}

bool vkml_read_literal(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_literal *literal = VKML_NEW(r->arena, vkml_literal, 1, r->err);
    *(const vkml_literal **)field = literal;
    return literal && parse_literal(r, json, literal);
}

/* A list is short for {"data": [...]}. A bare name or number is a likely slip, for one of the two
 * keys given. */
static bool read_values(vkml_reader *r, const vkml_json *json, const char *name_key,
                        const char *number_key, vkml_contents_expr *contents)
{
    const vkml_json *data = json->kind == VKML_JSON_ARRAY ? json : vkml_json_get(json, "data");
    const vkml_json *fill = vkml_json_get(json, "fill");
    if (vkml_check_kind(json, VKML_ARRAY | VKML_OBJECT, r->err)) {
        return (!data || vkml_read_literal(r, data, &contents->data)) &&
               (!fill || vkml_read_literal(r, fill, &contents->fill));
    }
    if (json->kind == VKML_JSON_STRING) {
        vkml_error_append(r->err, "; did you mean {\"%s\": \"%s\"}?",
                          strchr(json->string, '.') ? "file" : name_key, json->string);
    } else if (json->kind == VKML_JSON_NUMBER) {
        vkml_error_append(r->err, "; did you mean {\"%s\": %s}?", number_key,
                          vkml_number_format(json->number).text);
    }
    return false;
}

bool vkml_read_buffer(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_buffer_expr *buffer = VKML_NEW(r->arena, vkml_buffer_expr, 1, r->err);
    if (!buffer) {
        return false;
    }
    *(const vkml_buffer_expr **)field = buffer;
    buffer->json = json;
    return read_values(r, json, "shape", "shape", &buffer->contents) &&
           (json->kind == VKML_JSON_ARRAY || read_buffer_keys(r, json, buffer));
}

static const vkml_view_expr *read_key(vkml_reader *r, const vkml_json *member)
{
    return vkml_parse_view(&r->names, member->key, member, r->err);
}

bool vkml_read_view_members(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_view_members *members = field;
    VKML_JSON_EACH(member, json) {
        vkml_view_member *it = VKML_PUSH(r->arena, members, r->err);
        if (!it || !(it->key = read_key(r, member)) || !vkml_read_literal(r, member, &it->value)) {
            return false;
        }
    }
    return true;
}

static bool read_expectation_keys(vkml_reader *r, const vkml_json *json, vkml_expectation_expr *it)
{
    static const vkml_key keys[] = {
        {"buffer", VKML_TEXT, 0, vkml_read_view, offsetof(vkml_expectation_expr, other)},
        {"min", VKML_NUMBER, 0, vkml_read_number, offsetof(vkml_expectation_expr, min)},
        {"max", VKML_NUMBER, 0, vkml_read_number, offsetof(vkml_expectation_expr, max)},
        {"atol", VKML_NUMBER, 0, vkml_read_number, offsetof(vkml_expectation_expr, atol)},
        {"rtol", VKML_NUMBER, 0, vkml_read_number, offsetof(vkml_expectation_expr, rtol)},
        {"ulp", VKML_NUMBER, 0, vkml_read_number, offsetof(vkml_expectation_expr, ulp)},
        {0},
    };
    const char *bound = vkml_json_get(json, "max") ? "max" : "min";
    return vkml_read_object(r, json, VKML_FORMS({keys, it}, {contents_keys, &it->contents})) &&
           vkml_check_one_of(json, VKML_KEYS("data", "fill", "file", "buffer", bound), r->err) &&
           vkml_check_exclusive(json, VKML_KEYS("ulp", "atol", bound), r->err) &&
           vkml_check_exclusive(json, VKML_KEYS("ulp", "rtol", bound), r->err) &&
           check_partner(json, "tensor", "file", r->err) &&
           check_partner(json, "dtype", "file", r->err);
}

bool vkml_read_expectations(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_expectation_exprs *all = field;
    VKML_JSON_EACH(member, json) {
        vkml_expectation_expr *it = VKML_PUSH(r->arena, all, r->err);
        if (!it || !(it->view = read_key(r, member)) ||
            !read_values(r, member, "buffer", "fill", &it->contents) ||
            (member->kind == VKML_JSON_OBJECT && !read_expectation_keys(r, member, it))) {
            return false;
        }
    }
    return true;
}

static bool read_save(vkml_reader *r, const vkml_json *json, vkml_save_expr *save)
{
    static const vkml_key keys[] = {
        {"file", VKML_TEXT, 0, vkml_read_text, offsetof(vkml_save_expr, file)},
        {"tensor", VKML_TEXT, 0, vkml_read_text, offsetof(vkml_save_expr, tensor)},
        {"shape", VKML_NUMBER | VKML_ARRAY, 0, vkml_read_number, offsetof(vkml_save_expr, shape)},
        {0},
    };
    return json->kind == VKML_JSON_STRING ? vkml_read_text(r, json, &save->file)
                                          : vkml_read_object(r, json, VKML_FORMS({keys, save})) &&
                                                vkml_check_one_of(json, VKML_KEYS("file"), r->err);
}

bool vkml_read_saves(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_job *job = field;
    VKML_JSON_EACH(member, json) {
        vkml_save_expr *save = VKML_PUSH(r->arena, &job->saves, r->err);
        if (!save || !(save->view = read_key(r, member)) || !read_save(r, member, save)) {
            return false;
        }
    }
    return true;
}

bool vkml_read_gradcheck(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"loss", VKML_TEXT, 0, vkml_read_view, offsetof(vkml_gradcheck_expr, loss)},
        {"wrt", VKML_OBJECT, VKML_TEXT, vkml_read_view_members, offsetof(vkml_gradcheck_expr, wrt)},
        {"cotangent", VKML_TEXT, 0, vkml_read_view, offsetof(vkml_gradcheck_expr, cotangent)},
        {0},
    };
    vkml_gradcheck_expr *gradcheck = field;
    *gradcheck = (vkml_gradcheck_expr){.json = json};
    return vkml_read_object(r, json, VKML_FORMS({keys, gradcheck})) &&
           vkml_check_one_of(json, VKML_KEYS("loss"), r->err) &&
           vkml_check_one_of(json, VKML_KEYS("wrt"), r->err);
}
