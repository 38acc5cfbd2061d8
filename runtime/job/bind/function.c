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
    vkml_shape shape;      /* in elements */
    bool has_buffer;
    bool is_implied; /* an output that the job leaves to vkml */
} operand;

typedef VKML_LIST(operand) operands;

/* ---- Buffers that the job does not write out */

/* What the job would have written. It lasts, since a buffer is known by the address of its keys. */
typedef struct {
    vkml_json json;
    vkml_expr shape, axes[VKML_MAX_RANK], name;
    vkml_literal literal; /* the argument's name, as an expression */
} implied_keys;

static const implied_keys *imply(const vkml_scope *s, const operand *it, vkml_shape shape)
{
    uint64_t key[3 + VKML_MAX_RANK] = {(uintptr_t)s->step, (uintptr_t)it->about, shape.rank};
    memcpy(key + 3, shape.dims, shape.rank * sizeof *shape.dims);
    implied_keys *keys =
        vkml_kept_entry(s, &s->binder->kept.implied, key, sizeof key, sizeof *keys);
    const char *name = it->about->name;
    keys->json = (vkml_json){VKML_JSON_STRING,
                             it->json->line,
                             it->json->column,
                             it->json->path,
                             vkml_arguments_place(s->step),
                             .key = name,
                             .string = name};
    keys->shape = (vkml_expr){VKML_EXPR_LIST, .json = &keys->json,
                              .operands = {keys->axes, shape.rank, shape.rank}};
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        keys->axes[axis] = (vkml_expr){VKML_EXPR_NUMBER, .json = &keys->json,
                                       .number = vkml_number_from_uint(shape.dims[axis])};
    }
    keys->name = (vkml_expr){VKML_EXPR_NAME, .source = name, .json = &keys->json,
                             .symbol = vkml_job_find(s->frame->job, name)};
    keys->literal = (vkml_literal){.json = &keys->json, .expr = &keys->name};
    return keys;
}

static vkml_slice declare(const vkml_scope *s, operand *it, const implied_keys *keys,
                          const vkml_literal *fill)
{
    vkml_buffer_expr buffer = {.contents.fill = fill, .json = &keys->json, .shape = &keys->shape};
    vkml_slice slice = vkml_declare(s, &buffer, false);
    slice.json = it->json;
    vkml_bind_slice(s, &it->cursor, &slice);
    it->has_buffer = true;
    return slice;
}

/* `value` is NULL for the param of the argument's name. One that follows a counter is written
 * before each dispatch, so that the passes of a loop need no buffer each. */
static void bind_single(const vkml_scope *s, operand *it, const vkml_literal *value)
{
    const vkml_type *type = it->cursor.type;
    if (it->about->out) {
        vkml_refuse(s, it->json,
                    "the function writes '%s', so it takes a buffer and not a single value; a list "
                    "is one",
                    it->about->name);
    }
    const implied_keys *keys = imply(s, it, (vkml_shape){1, {1}});
    value = value ? value : &keys->literal;
    vkml_layout layout;
    bind_must(s, vkml_layout_of_type(s->binder->arena, type->element, type->stride_bytes, &layout,
                                     s->err));
    vkml_data pattern = vkml_encode_fill(s, &layout, value);
    vkml_slice slice = declare(s, it, keys, pattern.patches.count ? NULL : value);
    if (pattern.patches.count) {
        vkml_add_command(s, (vkml_command){VKML_COMMAND_FILL, it->about->name,
                                           .fill = {vkml_slice_span(s, &slice), pattern}});
    }
}

/* The outputs of one name that the function steps of a frame have made. */
typedef struct {
    vkml_job_buffer *buffer;
    bool has_rival;
} named_output;

static void make_output(const vkml_scope *s, operand *it, vkml_shape shape)
{
    const char *name = it->about->name;
    vkml_job_buffer *buffer = declare(s, it, imply(s, it, shape), NULL).buffer;
    named_output *named =
        vkml_draft_entry(s, &s->frame->outputs, name, strlen(name), sizeof *named);
    named->has_rival |= named->buffer && named->buffer != buffer;
    named->buffer = buffer;
    it->shape = shape;
}

vkml_job_buffer *vkml_find_output(const vkml_scope *s, const char *name)
{
    const named_output *named = vkml_map_get(&s->frame->outputs, name, strlen(name));
    if (named && named->has_rival) {
        vkml_refuse(s, NULL,
                    "'%s' is the output of several calls of functions; declare a buffer for each "
                    "in 'buffers', and pass it in 'args'",
                    name);
    }
    return named ? named->buffer : NULL;
}

/* ---- Arguments */

/* A name that is both stands for the buffer. What is neither gets the likelier complaint. */
static bool is_value_text(const vkml_scope *s, const vkml_type *element,
                          const vkml_literal *literal)
{
    const vkml_view_expr *view = literal->view;
    const vkml_symbol *symbol = view->mistake ? NULL : view->symbol;
    vkml_value value;
    if (symbol && (symbol->buffer || symbol->take)) {
        return false;
    }
    if (vkml_try_evaluate(s, literal->expr, &value)) {
        return !value.text || element->enumerators.count;
    }
    return element->enumerators.count ? !vkml_has_buffer(s, symbol) : !symbol && !view->spelling;
}

/* An object could be a struct or a buffer's keys, and the struct's own fields decide. */
static bool is_single(const vkml_scope *s, const vkml_type *element, const vkml_literal *literal)
{
    const vkml_json *json = literal->json;
    if (json->kind == VKML_JSON_STRING) {
        return is_value_text(s, element, literal);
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

/* Its shape in the elements of a parameter of this type. */
static vkml_shape measure(const vkml_scope *s, const vkml_slice *slice, const vkml_type *type)
{
    const vkml_job_buffer *buffer = slice->buffer;
    vkml_view view = {buffer, .shape = vkml_dims_pin(s, vkml_slice_dims(slice))};
    if (buffer->reinterpret) {
        uint64_t size_bytes = vkml_layout_size(&buffer->layout, vkml_view_scalars(&view));
        return (vkml_shape){1, {size_bytes / type->stride_bytes}};
    }
    uint64_t width = vkml_type_scalars(type->element);
    if (vkml_job_buffer_unit(buffer) == width) {
        return view.shape;
    }
    vkml_shape shape = vkml_view_tensor_shape(&view);
    if (!vkml_shape_group(&shape, width)) {
        vkml_refuse(s, slice->json, "the shape %s of '%s' does not divide into rows of %s",
                    vkml_shape_format(&shape).text, buffer->name, type->element->name);
    }
    return shape;
}

/* A buffer may get its shape only with its type, and a slice of it must then be taken again. */
static void bind_buffer(const vkml_scope *s, operand *it, const vkml_literal *literal)
{
    const vkml_type *type = it->cursor.type;
    vkml_slice slice = vkml_read_slice(s, literal);
    if (slice.buffer) {
        vkml_buffer_use use = {it->about->name, type->element, type->stride_bytes, it->json};
        vkml_buffer_type_by(s, slice.buffer, use);
        slice = slice.vague ? vkml_read_slice(s, literal) : slice;
        it->shape = measure(s, &slice, type);
        it->has_buffer = true;
    } else if (it->about->in && !it->about->is_differential && type->slot.live) {
        vkml_refuse(s, it->json, "the function reads '%s', so it cannot be null", it->about->name);
    }
    vkml_bind_slice(s, &it->cursor, &slice);
}

static void bind_operand(const vkml_scope *s, operand *it)
{
    const vkml_type *type = it->cursor.type;
    const vkml_literal *literal = vkml_literal_get(s->step->args, it->about->name);
    const vkml_symbol *symbol = vkml_job_find(s->frame->job, it->about->name);
    it->json = literal ? literal->json : vkml_arguments_place(s->step);
    if (literal) {
        (is_single(s, type->element, literal) ? bind_single : bind_buffer)(s, it, literal);
    } else if (vkml_has_buffer(s, symbol)) {
        bind_buffer(s, it, &(vkml_literal){it->json, .view = BIND_VIEW(symbol, it->json)});
    } else if (!it->about->in) {
        it->is_implied = true;
    } else if (vkml_scope_has(s, symbol)) {
        bind_single(s, it, NULL);
    } else if (type->slot.live) {
        vkml_refuse(s, it->json, "parameter '%s' (%s) has no argument%s", it->about->name,
                    type->element->name,
                    it->about->is_differential ? "; null stands for zeros" : "");
    }
}

/* Those that are not mapped are as any kernel's parameters. */
static operands bind_arguments(const vkml_scope *s, const vkml_kernel *kernel, vkml_cursor cursor)
{
    operands mapped = {0};
    vkml_type all = {.kind = VKML_TYPE_STRUCT}, shared = all;
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        vkml_field field = *vkml_function_field(kernel, argument);
        field.name = argument->name;
        BIND_APPEND(s, &all.fields, field);
        if (argument->is_mapped) {
            BIND_APPEND(s, &mapped,
                        (operand){argument, .cursor = vkml_cursor_field(&cursor, &field)});
        } else {
            BIND_APPEND(s, &shared.fields, field);
        }
    }
    cursor.type = &shared;
    vkml_encode_arguments(s, kernel, cursor, &all);
    VKML_EACH(operand, it, &mapped) {
        bind_operand(s, it);
    }
    return mapped;
}

/* ---- Broadcasting */

/* Axes count from the last here, and a shape has any number of ones before its first. */
static uint64_t length_of(const vkml_shape *shape, uint32_t from_last)
{
    return from_last < shape->rank ? shape->dims[shape->rank - 1 - from_last] : 1;
}

static bool broadcast(vkml_shape a, vkml_shape b, vkml_shape *both)
{
    *both = (vkml_shape){.rank = a.rank > b.rank ? a.rank : b.rank};
    for (uint32_t axis = 0; axis < both->rank; axis++) {
        uint64_t x = length_of(&a, axis), y = length_of(&b, axis);
        if (x != y && x != 1 && y != 1) {
            return false;
        }
        both->dims[both->rank - 1 - axis] = x == 1 ? y : x;
    }
    return true;
}

static void add_shape(const vkml_scope *s, const operands *all, const operand *it,
                      vkml_shape *calls)
{
    if (!broadcast(*calls, it->shape, calls)) {
        const operand *other = all->items;
        while (broadcast(other->shape, it->shape, calls)) {
            other++;
        }
        vkml_refuse(s, it->json,
                    "'%s' has the shape %s, which does not broadcast with the %s of '%s'",
                    it->about->name, vkml_shape_format(&it->shape).text,
                    vkml_shape_format(&other->shape).text, other->about->name);
    }
}

/* An output with room for the calls that the inputs make may have any shape. */
static vkml_shape count_calls(const vkml_scope *s, const operands *all)
{
    vkml_shape calls = {1, {1}};
    VKML_EACH(const operand, it, all) {
        if (it->about->in) {
            add_shape(s, all, it, &calls);
        }
    }
    VKML_EACH(const operand, it, all) {
        if (!it->about->in && vkml_shape_count(&it->shape) != vkml_shape_count(&calls)) {
            add_shape(s, all, it, &calls);
        }
    }
    const vkml_expr *threads = s->step->dispatch.threads;
    if (threads) {
        vkml_shape shape = vkml_dims_pin(s, vkml_evaluate_dims(s, threads));
        uint64_t count = vkml_shape_count(&calls), wanted = vkml_shape_count(&shape);
        if (count == 1) {
            calls = (vkml_shape){1, {wanted}};
        } else if (count != wanted) {
            vkml_refuse(s, threads->json,
                        "the arguments make %" PRIu64 " calls, and 'threads' is %" PRIu64, count,
                        wanted);
        }
    }
    if (vkml_shape_count(&calls) > UINT32_MAX) {
        vkml_refuse(s, s->step->subject, "the shape %s is over the limit of 2^32 - 1 calls",
                    vkml_shape_format(&calls).text);
    }
    return calls;
}

/* How many calls in a row take each element. The kernel can follow one stretch of axes. */
static uint32_t find_repeat(const vkml_scope *s, const operand *it, const vkml_shape *shape)
{
    uint64_t count = vkml_shape_count(&it->shape), calls = vkml_shape_count(shape);
    if (count == calls || !calls) {
        return 1;
    }
    if (it->about->out) {
        vkml_refuse(s, it->json,
                    "'%s' has the shape %s, but each of %" PRIu64
                    " calls writes an element of its own",
                    it->about->name, vkml_shape_format(&it->shape).text, calls);
    }
    uint64_t repeat = 1, seen = 1;
    for (uint32_t axis = 0; seen < count; axis++) {
        uint64_t own = length_of(&it->shape, axis), whole = length_of(shape, axis);
        if (own != whole && seen > 1) {
            vkml_refuse(s, it->json,
                        "'%s' has the shape %s, which can grow to %s only along its first and last "
                        "axes, and not between two of its own",
                        it->about->name, vkml_shape_format(&it->shape).text,
                        vkml_shape_format(shape).text);
        }
        repeat *= whole / own;
        seen *= own;
    }
    return (uint32_t)repeat;
}

uint32_t vkml_bind_function(const vkml_scope *s, const vkml_kernel *kernel, vkml_cursor parameters)
{
    bind_must(s, vkml_cursor_enter(&parameters, s->err));
    operands all = bind_arguments(s, kernel, parameters);
    vkml_shape shape = count_calls(s, &all);
    uint32_t calls = (uint32_t)vkml_shape_count(&shape);

    vkml_cursor map = vkml_cursor_field(&parameters, parameters.type->fields.items);
    bind_must(s, vkml_cursor_enter(&map, s->err));
    const vkml_field *field = map.type->fields.items;
    memcpy(vkml_cursor_bytes(&map) + field++->offset_bytes, &calls, sizeof calls);
    VKML_EACH(operand, it, &all) {
        if (it->is_implied) {
            make_output(s, it, shape);
        }
        uint32_t extent[] = {it->has_buffer ? find_repeat(s, it, &shape) : 1,
                             it->has_buffer ? (uint32_t)vkml_shape_count(&it->shape) : 0};
        memcpy(vkml_cursor_bytes(&map) + field++->offset_bytes, extent, sizeof extent);
    }
    return calls;
}
