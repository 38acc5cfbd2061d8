/* Binds a dispatch of a plain function. Each argument of plain data is a buffer, and a single value
 * is one of one element. Their shapes broadcast as NumPy's do, which gives the number of calls. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

/* A mapped argument. */
typedef struct {
    const vkml_function_argument *about;
    vkml_cursor cursor;
    const vkml_json *json; /* its value, or the nearest that there is */
    vkml_slice slice;
    vkml_shape shape; /* in elements */
    bool is_implied;  /* an output that the job leaves to vkml */
} operand;

typedef struct {
    const vkml_scope *scope;
    vkml_commands *commands;
    VKML_LIST(operand) operands;
    vkml_shape shape; /* of the calls */
    vkml_error *err;
} call;

/* ---- Buffers that the job does not write out */

/* What the job would have written. It lasts, since a buffer is known by the address of its keys. */
typedef struct {
    vkml_json json;
    vkml_expr shape, axes[VKML_MAX_RANK], name;
    vkml_literal literal; /* the argument's name, as an expression */
} implied_keys;

static const implied_keys *imply(const call *c, const operand *it, const vkml_shape *shape)
{
    vkml_binder *binder = c->scope->binder;
    uint64_t key[3 + VKML_MAX_RANK] = {(uintptr_t)c->scope->step, (uintptr_t)it->about,
                                       shape->rank};
    memcpy(key + 3, shape->dims, shape->rank * sizeof *shape->dims);
    implied_keys *keys =
        vkml_map_make(binder->lasting, &binder->implied, key, sizeof key, sizeof *keys, c->err);
    if (!keys || keys->json.key) {
        return keys;
    }
    const char *name = it->about->name;
    const vkml_literal *args = c->scope->step->args;
    keys->json = (vkml_json){.kind = VKML_JSON_STRING,
                             .parent = args ? args->json : c->scope->step->json,
                             .key = name,
                             .path = it->json->path,
                             .line = it->json->line,
                             .column = it->json->column,
                             .string = name};
    keys->shape = (vkml_expr){VKML_EXPR_LIST, .json = &keys->json,
                              .operands = {keys->axes, shape->rank, shape->rank}};
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        keys->axes[axis] = (vkml_expr){VKML_EXPR_NUMBER, .json = &keys->json,
                                       .number = vkml_number_from_uint(shape->dims[axis])};
    }
    keys->name = (vkml_expr){VKML_EXPR_NAME, .source = name, .json = &keys->json,
                             .symbol = vkml_job_find(c->scope->frame->job, name)};
    keys->literal = (vkml_literal){.json = &keys->json, .expr = &keys->name};
    return keys;
}

static bool declare(const call *c, operand *it, const implied_keys *keys, const vkml_literal *fill)
{
    vkml_buffer_expr buffer = {.contents.fill = fill, .json = &keys->json, .shape = &keys->shape};
    return vkml_declare(c->scope, &buffer, false, &it->slice, c->err) &&
           vkml_bind_slice(c->scope, &it->cursor, &it->slice, it->json, c->err);
}

/* `value` is NULL for the param of the argument's name. One that follows a counter is written
 * before each dispatch, so that the passes of a loop need no buffer each. */
static bool bind_single(const call *c, operand *it, const vkml_literal *value)
{
    vkml_binder *binder = c->scope->binder;
    const vkml_type *type = it->cursor.type;
    if (it->about->out) {
        return vkml_json_fail(c->err, it->json,
                              "the function writes '%s', so it takes a buffer and not a single "
                              "value; a list is one",
                              it->about->name);
    }
    const implied_keys *keys = imply(c, it, &(vkml_shape){1, {1}});
    vkml_layout layout;
    vkml_data pattern;
    if (!keys) {
        return false;
    }
    value = value ? value : &keys->literal;
    if (!vkml_layout_of_type(binder->arena, type->element, type->stride_bytes, &layout, c->err) ||
        !vkml_encode_fill(&(vkml_encoder){.scope = c->scope, .err = c->err}, &layout, value,
                          &pattern) ||
        !declare(c, it, keys, pattern.patches.count ? NULL : value)) {
        return false;
    }
    if (!pattern.patches.count) {
        return true;
    }
    vkml_command *fill =
        vkml_add_command(c->scope, VKML_COMMAND_FILL, it->about->name, c->commands, c->err);
    if (fill) {
        fill->fill.pattern = pattern;
    }
    return fill && vkml_slice_span(binder, &it->slice, it->json, &fill->fill.span, c->err);
}

/* The outputs of one name that the function steps of a frame have made. */
typedef struct {
    vkml_job_buffer *buffer;
    bool has_rival;
} named_output;

static const char *output_key(const vkml_scope *scope, const char *name, vkml_error *err)
{
    return vkml_format(scope->binder->arena, err, "%" PRIu32 " %s", scope->frame->site->call, name);
}

static bool make_output(const call *c, operand *it)
{
    vkml_binder *binder = c->scope->binder;
    const implied_keys *keys = imply(c, it, &c->shape);
    const char *key = keys ? output_key(c->scope, it->about->name, c->err) : NULL;
    named_output *named = key ? vkml_map_make(binder->arena, &binder->outputs, key, strlen(key),
                                              sizeof *named, c->err)
                              : NULL;
    if (!named || !declare(c, it, keys, NULL)) {
        return false;
    }
    named->has_rival |= named->buffer && named->buffer != it->slice.buffer;
    named->buffer = it->slice.buffer;
    it->shape = c->shape;
    return true;
}

bool vkml_find_output(const vkml_scope *scope, const char *name, vkml_job_buffer **buffer,
                      vkml_error *err)
{
    const char *key = output_key(scope, name, err);
    const named_output *named =
        key ? vkml_map_get(&scope->binder->outputs, key, strlen(key)) : NULL;
    *buffer = named ? named->buffer : NULL;
    return named && named->has_rival
               ? vkml_refuse(err,
                             "'%s' is the output of several calls of functions; declare a buffer "
                             "for each in 'buffers', and pass it in 'args'",
                             name)
               : key != NULL;
}

/* ---- Arguments */

/* A name that is both stands for the buffer. What is neither gets the likelier complaint. */
static bool is_value_text(const vkml_scope *scope, const vkml_type *element,
                          const vkml_literal *literal)
{
    const vkml_view_expr *view = literal->view;
    const vkml_symbol *symbol = view->mistake ? NULL : view->symbol;
    vkml_value value;
    vkml_error ignored;
    if (symbol && (symbol->buffer || symbol->take)) {
        return false;
    }
    if (vkml_evaluate(scope, literal->expr, &value, &ignored)) {
        return !value.text || element->enumerators.count;
    }
    return element->enumerators.count ? !vkml_has_buffer(scope, symbol)
                                      : !symbol && !view->spelling;
}

/* An object could be a struct or a buffer's keys, and the struct's own fields decide. */
static bool is_single(const vkml_scope *scope, const vkml_type *element,
                      const vkml_literal *literal)
{
    const vkml_json *json = literal->json;
    if (json->kind == VKML_JSON_STRING) {
        return is_value_text(scope, element, literal);
    }
    if (json->kind != VKML_JSON_OBJECT) {
        return json->kind == VKML_JSON_NUMBER || json->kind == VKML_JSON_BOOL;
    }
    bool all_fields = true;
    VKML_JSON_EACH(member, json) {
        all_fields &= vkml_type_find_field(element, member->key) != NULL;
    }
    return element->kind == VKML_TYPE_STRUCT && (all_fields || !literal->buffer);
}

/* `literal` is NULL for the buffer of the argument's name. */
static bool find_slice(const call *c, operand *it, const vkml_literal *literal)
{
    const vkml_symbol *symbol = vkml_job_find(c->scope->frame->job, it->about->name);
    return literal ? vkml_read_slice(c->scope, literal, &it->slice, c->err)
                   : vkml_placed(vkml_find_buffer(c->scope, symbol, &it->slice, c->err), it->json,
                                 c->err);
}

static bool measure(const call *c, operand *it)
{
    const vkml_job_buffer *buffer = it->slice.buffer;
    const vkml_type *type = it->cursor.type;
    vkml_dims dims = vkml_slice_dims(&it->slice);
    it->shape = vkml_dims_pin(c->scope->binder, &dims);
    if (buffer->reinterpret) {
        uint64_t scalars = vkml_shape_count(&it->shape) * vkml_job_buffer_unit(buffer);
        it->shape =
            (vkml_shape){1, {vkml_layout_size(&buffer->layout, scalars) / type->stride_bytes}};
        return true;
    }
    uint64_t width = vkml_type_scalars(type->element), unit = vkml_job_buffer_unit(buffer);
    if (unit == width) {
        return true;
    }
    vkml_shape scalars = vkml_view_tensor_shape(&(vkml_view){buffer, .shape = it->shape});
    it->shape = scalars;
    return vkml_shape_group(&it->shape, width) ||
           vkml_json_fail(c->err, it->json, "the shape %s of '%s' does not divide into rows of %s",
                          vkml_shape_format(&scalars).text, buffer->name, type->element->name);
}

/* A buffer may get its shape only with its type, and a slice of it must then be taken again. */
static bool bind_buffer(const call *c, operand *it, const vkml_literal *literal)
{
    const vkml_type *type = it->cursor.type;
    vkml_buffer_use use = {it->about->name, type->element, type->stride_bytes, it->json};
    if (!find_slice(c, it, literal)) {
        return false;
    }
    if (!it->slice.buffer && it->about->in && !it->about->is_differential && type->slot.live) {
        return vkml_json_fail(c->err, it->json, "the function reads '%s', so it cannot be null",
                              it->about->name);
    }
    if (it->slice.buffer && !(vkml_buffer_type_by(it->slice.buffer, use, c->err) &&
                              (!it->slice.vague || find_slice(c, it, literal)) && measure(c, it))) {
        return false;
    }
    return vkml_bind_slice(c->scope, &it->cursor, &it->slice, it->json, c->err);
}

static bool bind_operand(const call *c, operand *it)
{
    const vkml_scope *scope = c->scope;
    const vkml_type *type = it->cursor.type;
    const vkml_literal *literal = vkml_literal_get(scope->step->args, it->about->name);
    const vkml_symbol *symbol = vkml_job_find(scope->frame->job, it->about->name);
    if (literal) {
        it->json = literal->json;
        return is_single(scope, type->element, literal) ? bind_single(c, it, literal)
                                                        : bind_buffer(c, it, literal);
    }
    if (vkml_has_buffer(scope, symbol)) {
        return bind_buffer(c, it, NULL);
    }
    if (it->about->in && vkml_scope_has(scope, symbol)) {
        return bind_single(c, it, NULL);
    }
    it->is_implied = !it->about->in;
    return it->is_implied || !type->slot.live ||
           vkml_json_fail(c->err, it->json, "parameter '%s' (%s) has no argument%s",
                          it->about->name, type->element->name,
                          it->about->is_differential ? "; null stands for zeros" : "");
}

/* The rest are as any kernel's parameters. */
static bool bind_arguments(call *c, const vkml_kernel *kernel, vkml_cursor parameters)
{
    vkml_arena *arena = c->scope->binder->arena;
    const vkml_literal *args = c->scope->step->args;
    const vkml_json *place = args ? args->json : c->scope->step->json;
    vkml_type all = {.kind = VKML_TYPE_STRUCT}, shared = all;
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        vkml_field field = *vkml_function_field(kernel, argument);
        field.name = argument->name;
        operand it = {argument, vkml_cursor_field(&parameters, &field), .json = place};
        if (!VKML_APPEND(arena, &all.fields, field, c->err) ||
            !(argument->is_mapped ? VKML_APPEND(arena, &c->operands, it, c->err)
                                  : VKML_APPEND(arena, &shared.fields, field, c->err))) {
            return false;
        }
    }
    const vkml_type *structs[] = {kernel->globals->element, &all};
    vkml_encoder encoder = {.scope = c->scope, .err = c->err};
    vkml_cursor globals = vkml_cursor_root(arena, parameters.arguments, kernel->globals);
    parameters.type = &shared;
    bool ok = vkml_check_fields(args ? args->json : NULL, structs, VKML_COUNT(structs),
                                "the function", c->err) &&
              vkml_cursor_enter(&globals, c->err) &&
              vkml_encode_fields(&encoder, &globals, args, place) &&
              vkml_encode_fields(&encoder, &parameters, args, place);
    VKML_EACH(operand, it, &c->operands) {
        ok = ok && bind_operand(c, it);
    }
    return ok;
}

/* ---- Broadcasting */

/* Axes count from the last here, and a shape has any number of ones before its first. */
static uint64_t length_of(const vkml_shape *shape, uint32_t from_last)
{
    return from_last < shape->rank ? shape->dims[shape->rank - 1 - from_last] : 1;
}

static bool broadcast(const vkml_shape *a, const vkml_shape *b, vkml_shape *both)
{
    vkml_shape result = {.rank = a->rank > b->rank ? a->rank : b->rank};
    for (uint32_t axis = 0; axis < result.rank; axis++) {
        uint64_t x = length_of(a, axis), y = length_of(b, axis);
        if (x != y && x != 1 && y != 1) {
            return false;
        }
        result.dims[result.rank - 1 - axis] = x == 1 ? y : x;
    }
    *both = result;
    return true;
}

static bool add_shape(call *c, const operand *it)
{
    if (broadcast(&c->shape, &it->shape, &c->shape)) {
        return true;
    }
    const operand *other = c->operands.items;
    while (broadcast(&other->shape, &it->shape, &(vkml_shape){0})) {
        other++;
    }
    return vkml_json_fail(c->err, it->json,
                          "'%s' has the shape %s, which does not broadcast with the %s of '%s'",
                          it->about->name, vkml_shape_format(&it->shape).text,
                          vkml_shape_format(&other->shape).text, other->about->name);
}

static bool add_threads(call *c)
{
    const vkml_expr *threads = c->scope->step->dispatch.threads;
    vkml_dims dims;
    if (!threads || !vkml_evaluate_dims(c->scope, threads, &dims, c->err)) {
        return !threads;
    }
    vkml_shape shape = vkml_dims_pin(c->scope->binder, &dims);
    uint64_t calls = vkml_shape_count(&c->shape), wanted = vkml_shape_count(&shape);
    c->shape = calls == 1 ? (vkml_shape){1, {wanted}} : c->shape;
    return calls == 1 || calls == wanted ||
           vkml_json_fail(c->err, threads->json,
                          "the arguments make %" PRIu64 " calls, and 'threads' is %" PRIu64, calls,
                          wanted);
}

/* An output with room for the calls that the inputs make may have any shape. */
static bool count_calls(call *c)
{
    bool ok = true;
    c->shape = (vkml_shape){1, {1}};
    VKML_EACH(const operand, it, &c->operands) {
        ok = ok && (!it->about->in || add_shape(c, it));
    }
    VKML_EACH(const operand, it, &c->operands) {
        ok = ok && (it->about->in || vkml_shape_count(&it->shape) == vkml_shape_count(&c->shape) ||
                    add_shape(c, it));
    }
    return ok && add_threads(c) &&
           (vkml_shape_count(&c->shape) <= UINT32_MAX ||
            vkml_json_fail(c->err, c->scope->step->subject,
                           "the shape %s is over the limit of 2^32 - 1 calls",
                           vkml_shape_format(&c->shape).text));
}

/* How many calls in a row take each element. The kernel can follow one stretch of axes. */
static bool find_repeat(const call *c, const operand *it, uint64_t *repeat)
{
    uint64_t count = vkml_shape_count(&it->shape), calls = vkml_shape_count(&c->shape), seen = 1;
    *repeat = 1;
    if (count == calls || !calls) {
        return true;
    }
    if (it->about->out) {
        return vkml_json_fail(c->err, it->json,
                              "'%s' has the shape %s, but each of %" PRIu64
                              " calls writes an element of its own",
                              it->about->name, vkml_shape_format(&it->shape).text, calls);
    }
    for (uint32_t axis = 0; seen < count; axis++) {
        uint64_t own = length_of(&it->shape, axis), whole = length_of(&c->shape, axis);
        if (own != whole && seen > 1) {
            return vkml_json_fail(
                c->err, it->json,
                "'%s' has the shape %s, which can grow to %s only along its first "
                "and last axes, and not between two of its own",
                it->about->name, vkml_shape_format(&it->shape).text,
                vkml_shape_format(&c->shape).text);
        }
        *repeat *= whole / own;
        seen *= own;
    }
    return true;
}

static bool write_map(const call *c, vkml_cursor map)
{
    if (!vkml_cursor_enter(&map, c->err)) {
        return false;
    }
    const vkml_field *field = map.type->fields.items;
    uint32_t calls = (uint32_t)vkml_shape_count(&c->shape);
    memcpy(vkml_cursor_bytes(&map) + field++->offset_bytes, &calls, sizeof calls);
    VKML_EACH(operand, it, &c->operands) {
        uint64_t repeat = 1;
        if ((it->is_implied && !make_output(c, it)) ||
            (it->slice.buffer && !find_repeat(c, it, &repeat))) {
            return false;
        }
        uint32_t extent[] = {(uint32_t)repeat,
                             it->slice.buffer ? (uint32_t)vkml_shape_count(&it->shape) : 0};
        memcpy(vkml_cursor_bytes(&map) + field++->offset_bytes, extent, sizeof extent);
    }
    return true;
}

bool vkml_bind_function(const vkml_scope *scope, const vkml_kernel *kernel, vkml_dispatch *dispatch,
                        vkml_commands *commands, vkml_error *err)
{
    call c = {scope, commands, .err = err};
    vkml_cursor parameters =
        vkml_cursor_root(scope->binder->arena, &dispatch->arguments, kernel->parameters);
    if (!vkml_cursor_enter(&parameters, err) || !bind_arguments(&c, kernel, parameters) ||
        !count_calls(&c) ||
        !write_map(&c, vkml_cursor_field(&parameters, parameters.type->fields.items))) {
        return false;
    }
    uint64_t groups = vkml_divide_up(vkml_shape_count(&c.shape), VKML_FUNCTION_GROUP_SIZE);
    dispatch->groups[0] = vkml_min(groups, VKML_FUNCTION_ROW_GROUPS);
    dispatch->groups[1] = vkml_divide_up(groups, VKML_FUNCTION_ROW_GROUPS);
    dispatch->groups[2] = 1;
    return true;
}
