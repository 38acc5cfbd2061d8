/* The print step. It writes values as a job would, so that they can be pasted into one. */
#include <inttypes.h>

#include "runtime/job/judge/private.h"

enum {
    MOST_SCALARS = 256
};

typedef struct {
    vkml_text *text;
    const vkml_job_buffer *buffer;
    vkml_scalars values;
    uint64_t scalar, count; /* the next to print, and how many were read */
} printer;

static void print_scalar(printer *p)
{
    vkml_scalar it = vkml_scalar_at(&p->values, p->scalar++);
    bool unwritten = it.equals_poison && vkml_poison_is_plain(p->buffer, it.leaf);
    vkml_text_printf(p->text, "%s",
                     unwritten ? "unwritten" : vkml_dtype_format(it.leaf->dtype, it.number).text);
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

static bool print_view(const vkml_judge *judge, const vkml_printed *printed, vkml_text *text,
                       vkml_error *err)
{
    const vkml_view *view = &printed->view;
    const vkml_layout *layout = &view->buffer->layout;
    const vkml_shape *shape = &view->shape;
    uint64_t all = vkml_view_scalars(view);
    uint64_t count = vkml_min(all, vkml_round_up(MOST_SCALARS, layout->leaves.count));
    vkml_span span = vkml_view_span(view, 0, count);
    unsigned char *bytes = vkml_arena_alloc(text->arena, span.size_bytes, 1, err);
    if (!bytes || !vkml_plan_read(judge->plan, span, bytes, err)) {
        return false;
    }
    VKML_EACH(const vkml_label_part, part, &printed->label) {
        vkml_number number = vkml_amount_value(judge->bound->desc.formulas, part->amount);
        vkml_text_printf(text, "%s", part->text ? part->text : vkml_number_format(number).text);
    }
    vkml_text_printf(text, " = ");
    printer p = {
        text, view->buffer, {layout, bytes, span.offset_bytes, judge->run.poison}, 0, count};
    if (count) {
        print_axis(&p, shape, vkml_shape_count(shape) == 1 ? shape->rank : 0);
    }
    if (count < all || !count) {
        vkml_text_printf(text, "%sof shape %s", count ? " " : "[] ", vkml_shape_format(shape).text);
    }
    return true;
}

bool vkml_print_views(vkml_judge *judge, const vkml_stop_work *work, uint64_t pass, vkml_error *err)
{
    vkml_text text = {.arena = &judge->scratch};
    if (work->in_loop) {
        vkml_text_printf(&text, "pass %" PRIu64 ": ", pass + 1);
    }
    bool printed = true;
    for (size_t i = 0; printed && i < work->prints.count; i++) {
        vkml_text_printf(&text, "%s", i ? ", " : "");
        printed = print_view(judge, &work->prints.items[i], &text, err);
    }
    printed = printed && vkml_text_finish(&text, err);
    if (printed) {
        vkml_emit(vkml_device_events(judge->bound->device), VKML_EVENT_PRINT, "%s\n", text.data);
    }
    vkml_arena_clear(&judge->scratch);
    return printed;
}
