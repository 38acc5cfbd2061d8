/* The print step. It writes values as a job would, so that they can be pasted into one. */
#include <inttypes.h>

#include "runtime/job/fetch.h"
#include "runtime/job/poison.h"
#include "runtime/job/steps.h"

enum {
    MOST_SCALARS = 256
};

typedef struct {
    const char *label;
    vkml_view view;
} printed_view;

typedef struct {
    vkml_case *owner;
    bool in_loop;
    VKML_LIST(printed_view) views;
} print_step;

typedef struct {
    vkml_text *text;
    const vkml_job_buffer *buffer;
    const unsigned char *bytes;
    uint64_t scalar, count; /* the next to print, and how many were read */
} printer;

static void print_scalar(printer *p)
{
    const vkml_layout *layout = &p->buffer->layout;
    const vkml_leaf *leaf = vkml_layout_leaf(layout, p->scalar);
    const unsigned char *address = p->bytes + vkml_layout_offset(layout, p->scalar++);
    /* On the device a bool has four bytes. */
    vkml_tensor bits = {leaf->dtype == VKML_BOOL && leaf->size_bytes == 4 ? VKML_U32 : leaf->dtype,
                        .data = address};
    vkml_digits digits = vkml_dtype_format(leaf->dtype, vkml_leaf_load(leaf, address));
    vkml_text_printf(p->text, "%s",
                     vkml_poison_find(p->buffer, &bits) == 0 ? "unwritten" : digits.text);
}

/* Starts item `index` of a list or struct. False, after an ellipsis, once enough is printed. */
static bool start_item(const printer *p, uint64_t index)
{
    bool more = p->scalar < p->count;
    vkml_text_printf(p->text, "%s%s", index ? ", " : "", more ? "" : "...");
    return more;
}

static void print_element(printer *p, const vkml_type *type)
{
    if (type->kind == VKML_TYPE_SCALAR || type->kind == VKML_TYPE_POINTER) {
        print_scalar(p);
        return;
    }
    bool named = type->kind == VKML_TYPE_STRUCT;
    uint64_t count = named ? type->fields.count : type->count;
    vkml_text_printf(p->text, named ? "{" : "[");
    for (uint64_t i = 0; i < count && start_item(p, i); i++) {
        if (named) {
            vkml_text_printf(p->text, "\"%s\": ", type->fields.items[i].name);
        }
        print_element(p, named ? type->fields.items[i].type : type->element);
    }
    /* A handle or an interface value has no items, and shows as its words. */
    for (uint64_t i = 0; !count && i < vkml_type_scalars(type) && start_item(p, i); i++) {
        print_scalar(p);
    }
    vkml_text_printf(p->text, named ? "}" : "]");
}

static void print_axis(printer *p, const vkml_shape *shape, uint32_t axis)
{
    if (axis < shape->rank) {
        vkml_text_printf(p->text, "[");
        for (uint64_t i = 0; i < shape->dims[axis] && start_item(p, i); i++) {
            print_axis(p, shape, axis + 1);
        }
        vkml_text_printf(p->text, "]");
    } else if (p->buffer->dtype) {
        print_scalar(p);
    } else {
        print_element(p, p->buffer->layout.type);
    }
}

static bool print_view(const printed_view *printed, vkml_text *text, vkml_error *err)
{
    const vkml_view *view = &printed->view;
    const vkml_layout *layout = &view->buffer->layout;
    const vkml_shape *shape = vkml_view_shape(view);
    uint64_t all = vkml_view_scalars(view);
    uint64_t count = vkml_min(all, vkml_round_up(MOST_SCALARS, layout->leaves.count));
    unsigned char *bytes = vkml_arena_alloc(text->arena, vkml_layout_size(layout, count), 1, err);
    if (!bytes || !vkml_view_read_part(view, 0, count, bytes, err)) {
        return false;
    }
    vkml_text_printf(text, "%s = ", printed->label);
    printer p = {text, view->buffer, bytes, 0, count};
    if (count) {
        print_axis(&p, shape, vkml_shape_count(shape) == 1 ? shape->rank : 0);
    }
    if (count < all || !count) {
        vkml_text_printf(text, "%sof shape %s", count ? " " : "[] ", vkml_shape_format(shape).text);
    }
    return true;
}

static bool print(void *context, vkml_plan *plan, uint64_t pass, vkml_error *err)
{
    (void)plan;
    const print_step *step = context;
    if (step->owner->run.second) {
        return true;
    }
    vkml_arena arena = {0};
    vkml_text text = {.arena = &arena};
    if (step->in_loop) {
        vkml_text_printf(&text, "pass %" PRIu64 ": ", pass + 1);
    }
    bool printed = true;
    for (size_t i = 0; printed && i < step->views.count; i++) {
        vkml_text_printf(&text, "%s", i ? ", " : "");
        printed = print_view(&step->views.items[i], &text, err);
    }
    printed = printed && vkml_text_finish(&text, err);
    if (printed) {
        vkml_emit(vkml_context_events(step->owner->context), VKML_EVENT_PRINT, "%s\n", text.data);
    }
    vkml_arena_release(&arena);
    return printed;
}

static bool add_view(const vkml_lowering *l, print_step *step, const vkml_json *json)
{
    printed_view printed = {.label = vkml_scope_text(&l->scope, json, l->err)};
    return printed.label && vkml_view_use(&l->scope, json->string, json, &printed.view, l->err) &&
           VKML_APPEND(l->scope.arena, &step->views, printed, l->err);
}

bool vkml_lower_print(vkml_lowering *lowering)
{
    const vkml_scope *scope = &lowering->scope;
    const vkml_json *names = lowering->step->subject, *every = vkml_json_get(scope->step, "every");
    vkml_command *command = &lowering->command;
    print_step *step = VKML_NEW(scope->arena, print_step, 1, lowering->err);
    if (!step) {
        return false;
    }
    *step = (print_step){.owner = scope->owner, .in_loop = scope->loops > 0};
    if (names->kind == VKML_JSON_STRING && !add_view(lowering, step, names)) {
        return false;
    }
    VKML_JSON_EACH(name, names) {
        if (!add_view(lowering, step, name)) {
            return false;
        }
    }
    command->kind = VKML_COMMAND_HOST;
    command->host.call = print;
    command->host.context = step;
    command->host.every = 1;
    if (!vkml_scope_count(scope, every, &command->host.every, lowering->err)) {
        return false;
    }
    if (!command->host.every || (command->host.every > 1 && !scope->loops)) {
        return vkml_json_fail(lowering->err, every, "'every' counts the passes of a loop, from 1");
    }
    return vkml_lowering_add(lowering);
}
