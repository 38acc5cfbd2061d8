/* Reads the parts of a job that hold or name values: literals, buffers, expectations and saves. */
#include <string.h>

#include "runtime/job/syntax/reader.h"

#define CONTENTS(member) VKML_FIELD(vkml_contents_expr, member)
#define BUFFER(member) VKML_FIELD(vkml_buffer_expr, member)
#define EXPECT(member) VKML_FIELD(vkml_expectation_expr, member)
#define SAVE(member) VKML_FIELD(vkml_save_expr, member)
#define GRADCHECK(member) VKML_FIELD(vkml_gradcheck_expr, member)

static void read_pair(vkml_reader *r, const vkml_json *json, void *field)
{
    if (json->count != 2) {
        vkml_reject(r, json, "expected two numbers, not %zu", json->count);
    }
    vkml_read_number(r, json, field);
}

static void read_layers(vkml_reader *r, const vkml_json *json, void *field)
{
    (json->kind == VKML_JSON_STRING ? vkml_read_text : vkml_read_number)(r, json, field);
}

static const vkml_key contents_keys[] = {
    {"data", .kinds = VKML_ANY},
    {"fill", .kinds = VKML_ANY},
    {"file", VKML_TEXT, 0, vkml_read_text, CONTENTS(file)},
    {"tensor", VKML_TEXT, 0, vkml_read_text, CONTENTS(tensor), .partner = "file"},
    {"dtype", VKML_TEXT, 0, vkml_read_text, CONTENTS(dtype)},
    {0},
};

static const vkml_key random_keys[] = {
    {"uniform", VKML_ARRAY | VKML_NEEDED, 0, read_pair, BUFFER(random.uniform), .rival = "normal"},
    {"normal", VKML_ARRAY, 0, read_pair, BUFFER(random.normal)},
    {"seed", VKML_NUMBER, 0, vkml_read_number, BUFFER(random.seed)},
    {0},
};

static const vkml_key buffer_keys[] = {
    {"shape", VKML_NUMBER | VKML_ARRAY, 0, vkml_read_number, BUFFER(shape), .rival = "layers"},
    {"layers", VKML_TEXT | VKML_ARRAY, 0, read_layers, BUFFER(layers)},
    {"range", VKML_ARRAY, 0, read_pair, BUFFER(range)},
    {"random", VKML_OBJECT, .keys = random_keys},
    {"reinterpret", VKML_FLAG, 0, vkml_read_number, BUFFER(reinterpret)},
    {"format", VKML_TEXT, 0, vkml_read_text, BUFFER(format)},
    {"mips", VKML_NUMBER, 0, vkml_read_number, BUFFER(mips)},
    {0},
};

static bool resembles_buffer(const vkml_json *json)
{
    return vkml_json_get(json, "shape") || vkml_json_get(json, "layers") ||
           vkml_json_get(json, "data") || vkml_json_get(json, "file");
}

/* An object to be read as a buffer, all but its `data` and `fill`. */
typedef struct {
    vkml_reader *r;
    vkml_buffer_expr *buffer;
} buffer_reading;

static void read_buffer_keys(void *context)
{
    vkml_reader *r = ((buffer_reading *)context)->r;
    vkml_buffer_expr *it = ((buffer_reading *)context)->buffer;
    vkml_read_object(r, it->json, VKML_FORMS({buffer_keys, it}, {contents_keys, &it->contents}));
    vkml_need_at_most_one(r, it->json, VKML_KEYS("data", "fill", "range", "random", "file"));
    if (!resembles_buffer(it->json)) {
        vkml_reject(r, it->json, "missing key 'shape'");
    }
}

void vkml_job_refuse_buffer(const vkml_json *object, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_reader r = {{.err = err}, .names = {&r.escape, &arena, .symbols = &(vkml_map){0}}};
    vkml_try(&r.escape, read_buffer_keys,
             &(buffer_reading){&r, &(vkml_buffer_expr){.json = object}});
    vkml_arena_release(&arena);
}

const vkml_literal *vkml_literal_get(const vkml_literal *object, const char *key)
{
    const vkml_json *member = object ? vkml_json_get(object->json, key) : NULL;
    return member ? &object->items[member - object->json->items] : NULL;
}

/* NULL if it is no buffer, which is no fault: it may be a struct. */
static const vkml_buffer_expr *try_as_buffer(vkml_reader *r, const vkml_literal *object)
{
    vkml_buffer_expr *buffer = VKML_MAKE(r, vkml_buffer_expr, 1);
    buffer->json = object->json;
    buffer->contents.data = vkml_literal_get(object, "data");
    buffer->contents.fill = vkml_literal_get(object, "fill");
    return vkml_catch(&r->escape, read_buffer_keys, &(buffer_reading){r, buffer}) ? buffer : NULL;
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

static vkml_literal *parse_literal(vkml_reader *r, const vkml_json *json, vkml_literal *literal)
{
    literal->json = json;
    if (json->kind == VKML_JSON_STRING) {
        vkml_read_number(r, json, &literal->expr);
        vkml_read_view(r, json, &literal->view);
    } else if (!is_all_numbers(json)) {
        vkml_literal *items = VKML_MAKE(r, vkml_literal, json->count);
        for (size_t i = 0; i < json->count; i++) {
            parse_literal(r, &json->items[i], &items[i]);
        }
        literal->items = items;
        literal->buffer = resembles_buffer(json) ? try_as_buffer(r, literal) : NULL;
    }
    return literal;
}

void vkml_read_literal(vkml_reader *r, const vkml_json *json, void *field)
{
    *(const vkml_literal **)field =
        json ? parse_literal(r, json, VKML_MAKE(r, vkml_literal, 1)) : NULL;
}

/* A list is short for {"data": [...]}. A bare name or number is a likely slip, for one of the two
 * keys given. */
static void read_values(vkml_reader *r, const vkml_json *json, const char *name_key,
                        const char *number_key, vkml_contents_expr *contents)
{
    vkml_error *err = r->escape.err;
    bool is_sound = vkml_check_kind(json, VKML_ARRAY | VKML_OBJECT, err);
    if (json->kind == VKML_JSON_STRING) {
        vkml_error_append(err, "; did you mean {\"%s\": \"%s\"}?",
                          strchr(json->string, '.') ? "file" : name_key, json->string);
    } else if (json->kind == VKML_JSON_NUMBER) {
        vkml_error_append(err, "; did you mean {\"%s\": %s}?", number_key,
                          vkml_number_format(json->number).text);
    }
    vkml_must(&r->escape, is_sound);
    vkml_read_literal(r, json->kind == VKML_JSON_ARRAY ? json : vkml_json_get(json, "data"),
                      &contents->data);
    vkml_read_literal(r, vkml_json_get(json, "fill"), &contents->fill);
}

void vkml_read_buffer(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_buffer_expr *buffer = VKML_MAKE(r, vkml_buffer_expr, 1);
    buffer->json = json;
    read_values(r, json, "shape", "shape", &buffer->contents);
    if (json->kind == VKML_JSON_OBJECT) {
        read_buffer_keys(&(buffer_reading){r, buffer});
    }
    *(const vkml_buffer_expr **)field = buffer;
}

void vkml_read_view_member(vkml_reader *r, const vkml_json *json, void *field)
{
    vkml_view_member it = {.key = vkml_parse_view(&r->names, json->key, json)};
    vkml_read_literal(r, json, &it.value);
    VKML_ADD(r, (vkml_view_members *)field, it);
}

void vkml_read_expectation(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"dtype", VKML_TEXT, 0, vkml_read_text, EXPECT(contents.dtype), .partner = "file"},
        {"buffer", VKML_TEXT, 0, vkml_read_view, EXPECT(other)},
        {"min", VKML_NUMBER, 0, vkml_read_number, EXPECT(min)},
        {"max", VKML_NUMBER, 0, vkml_read_number, EXPECT(max)},
        {"atol", VKML_NUMBER, 0, vkml_read_number, EXPECT(atol)},
        {"rtol", VKML_NUMBER, 0, vkml_read_number, EXPECT(rtol)},
        {"ulp", VKML_NUMBER, 0, vkml_read_number, EXPECT(ulp)},
        {0},
    };
    vkml_expectation_expr it = {.view = vkml_parse_view(&r->names, json->key, json)};
    read_values(r, json, "buffer", "fill", &it.contents);
    if (json->kind == VKML_JSON_OBJECT) {
        vkml_read_object(r, json, VKML_FORMS({keys, &it}, {contents_keys, &it.contents}));
        const char *bound = it.max ? "max" : "min";
        vkml_need_one(r, json, VKML_KEYS("data", "fill", "file", "buffer", bound));
        vkml_need_at_most_one(r, json, VKML_KEYS("ulp", "atol", bound));
        vkml_need_at_most_one(r, json, VKML_KEYS("ulp", "rtol", bound));
    }
    VKML_ADD(r, (vkml_expectation_exprs *)field, it);
}

void vkml_read_save(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"file", VKML_TEXT | VKML_NEEDED, 0, vkml_read_text, SAVE(file)},
        {"tensor", VKML_TEXT, 0, vkml_read_text, SAVE(tensor)},
        {"shape", VKML_NUMBER | VKML_ARRAY, 0, vkml_read_number, SAVE(shape)},
        {0},
    };
    vkml_save_expr it = {.view = vkml_parse_view(&r->names, json->key, json)};
    if (json->kind == VKML_JSON_STRING) {
        vkml_read_text(r, json, &it.file);
    } else {
        vkml_read_object(r, json, VKML_FORMS({keys, &it}));
    }
    VKML_ADD(r, &((vkml_job *)field)->saves, it);
}

void vkml_read_gradcheck(vkml_reader *r, const vkml_json *json, void *field)
{
    static const vkml_key keys[] = {
        {"loss", VKML_TEXT | VKML_NEEDED, 0, vkml_read_view, GRADCHECK(loss)},
        {"wrt", VKML_SECTION | VKML_NEEDED, VKML_TEXT, vkml_read_view_member, GRADCHECK(wrt)},
        {"cotangent", VKML_TEXT, 0, vkml_read_view, GRADCHECK(cotangent)},
        {0},
    };
    *(vkml_gradcheck_expr *)field = (vkml_gradcheck_expr){.json = json};
    vkml_read_object(r, json, VKML_FORMS({keys, field}));
}
