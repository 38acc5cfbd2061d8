/* Types a job's buffers by their uses, and describes them to the plan. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

struct vkml_likeness {
    vkml_job_buffer *a, *b;
};

void vkml_buffer_enlist(const vkml_scope *s, vkml_job_buffer *buffer)
{
    vkml_declaration *it = buffer->declaration;
    it->used_by_steps |= !s->binder->in_reference;
    if (!it->used) {
        it->used = true;
        buffer->index = (uint32_t)s->binder->bound->buffers.count;
        BIND_KEEP_IN(s, &s->binder->bound->buffers, buffer);
    }
}

static bool is_empty(const vkml_job_buffer *buffer)
{
    const vkml_declaration *it = buffer->declaration;
    return it->has_shape && !it->sized_by_counter && vkml_shape_count(&buffer->shape) == 0;
}

static _Noreturn void refuse_dtype(const vkml_scope *s, const vkml_job_buffer *buffer,
                                   vkml_buffer_use use, vkml_dtype wanted)
{
    vkml_complain(s, "buffer '%s' is %s, but parameter '%s' holds %s", buffer->name,
                  vkml_dtype_about(buffer->dtype)->name, use.parameter, use.element->name);
    if (buffer->declaration->external) {
        vkml_throw_at(s, use.json);
    }
    if (wanted) {
        vkml_error_append(s->err, "; give the buffer \"dtype\": \"%s\" for values of that type, or",
                          vkml_dtype_about(wanted)->name);
    } else {
        vkml_error_append(s->err,
                          ", which mixes types; leave the buffer without a dtype, or give it");
    }
    vkml_error_append(s->err, " \"reinterpret\": true to pass its bytes as they are");
    vkml_throw_at(s, use.json);
}

static void lay_out_densely(const vkml_scope *s, vkml_job_buffer *buffer)
{
    vkml_arena *arena = s->binder->kept.arena;
    if (!buffer->layout.type) {
        bind_must(s, vkml_layout_of_dtype(arena, buffer->dtype, &buffer->layout, s->err));
    }
}

static void take_layout(const vkml_scope *s, vkml_job_buffer *buffer, vkml_buffer_use use,
                        const vkml_layout *layout)
{
    /* Dense scalars may be sliced anywhere, whatever vectors a kernel reads them in. */
    if (buffer->dtype && layout->dense) {
        lay_out_densely(s, buffer);
        return;
    }
    if (buffer->declaration->external) {
        vkml_refuse(s, use.json,
                    "parameter '%s' holds %s with a stride of %" PRIu64
                    " bytes, and the host's buffer '%s' has no padding; pass one of bytes",
                    use.parameter, use.element->name, use.stride_bytes, buffer->name);
    }
    /* Steps that took it to be dense must be bound again. */
    s->binder->is_draft |= buffer->layout.type != NULL;
    buffer->layout = *layout;
    if (!buffer->dtype) {
        vkml_buffer_measure(s, buffer, VKML_DTYPE_NONE);
    }
}

void vkml_buffer_type_by(const vkml_scope *s, vkml_job_buffer *buffer, vkml_buffer_use use)
{
    vkml_declaration *it = buffer->declaration;
    if ((buffer->dtype || buffer->layout.type) && (buffer->reinterpret || is_empty(buffer))) {
        lay_out_densely(s, buffer);
        return;
    }
    if (!use.element || !vkml_type_scalars(use.element)) {
        return;
    }
    VKML_EACH(const vkml_buffer_use, known, &it->uses) {
        if (known->element == use.element && known->stride_bytes == use.stride_bytes) {
            return;
        }
    }
    vkml_arena *arena = s->binder->kept.arena;
    vkml_layout layout;
    bind_must_at(s, use.json,
                 vkml_layout_of_type(arena, use.element, use.stride_bytes, &layout, s->err));
    if (buffer->dtype && buffer->dtype != layout.dtype) {
        refuse_dtype(s, buffer, use, layout.dtype);
    }
    const vkml_buffer_use *first = it->uses.items;
    if (!first) {
        take_layout(s, buffer, use, &layout);
    } else if (!vkml_layouts_agree(&buffer->layout, &layout)) {
        vkml_refuse(
            s, use.json,
            "parameter '%s' takes buffer '%s' as %s with a stride of %" PRIu64
            " bytes, but '%s' (line %u) takes it as %s with a stride of %" PRIu64
            "; all uses must agree on the layout, unless the buffer has \"reinterpret\": true",
            use.parameter, buffer->name, use.element->name, use.stride_bytes, first->parameter,
            first->json->line, first->element->name, first->stride_bytes);
    }
    BIND_KEEP_IN(s, &it->uses, use);
}

void vkml_buffers_liken(const vkml_scope *s, vkml_job_buffer *a, vkml_job_buffer *b)
{
    BIND_APPEND(s, &s->binder->likenesses, (struct vkml_likeness){a, b});
}

/* Has `to` take after `from`, if only `from` has a type to give; and tells whether it did. */
static bool pass_type(const vkml_scope *s, const vkml_job_buffer *from, vkml_job_buffer *to)
{
    const vkml_declaration *source = from->declaration;
    if (to->layout.type || (to->dtype && to->reinterpret)) {
        return false;
    }
    if (from->dtype && !to->dtype) {
        vkml_buffer_measure(s, to, from->dtype);
        return true;
    }
    if (!source->uses.count || (to->dtype && (to->dtype != from->layout.dtype || is_empty(to)))) {
        return false;
    }
    vkml_buffer_type_by(s, to, source->uses.items[0]);
    return true;
}

/* What the job itself spells out, in `data` or `fill`. */
static vkml_data encode_contents(const vkml_job_buffer *buffer)
{
    const vkml_contents_expr *keys = &buffer->declaration->keys.contents;
    if (!keys->data && !keys->fill) {
        return (vkml_data){0};
    }
    vkml_scope s = vkml_return_to(buffer->declaration);
    vkml_data contents =
        keys->fill ? vkml_encode_fill(&s, &buffer->layout, keys->fill)
                   : vkml_encode_data(&s, &buffer->layout, keys->data, vkml_buffer_scalars(buffer));
    vkml_set_alpha(buffer, &contents);
    return contents;
}

/* One round of spreading types, along pointers in buffers and between buffers that are alike.
 * False if it changed nothing. */
static bool spread_types(const vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    bool changed = false;
    for (size_t i = 0; i < binder->bound->buffers.count; i++) {
        vkml_job_buffer *buffer = binder->bound->buffers.items[i];
        if (buffer->layout.has_pointers && !buffer->declaration->followed) {
            buffer->declaration->followed = changed = true;
            encode_contents(buffer);
        }
    }
    /* From both ends, so that a chain of copies takes one round whichever end has the type. */
    size_t count = binder->likenesses.count;
    for (size_t i = 0; i < 2 * count; i++) {
        struct vkml_likeness like = binder->likenesses.items[i < count ? i : 2 * count - 1 - i];
        changed |= pass_type(s, like.a, like.b);
        changed |= pass_type(s, like.b, like.a);
    }
    return changed;
}

void vkml_buffers_type(const vkml_scope *s)
{
    bool was_draft = s->binder->is_draft;
    while (spread_types(s)) {
    }
    VKML_EACH(vkml_job_buffer *const, each, &s->binder->bound->buffers) {
        vkml_job_buffer *buffer = *each;
        if (!buffer->dtype && !buffer->layout.type) {
            if (!buffer->declaration->keys.contents.file && !is_empty(buffer)) {
                vkml_refuse(s, buffer->json,
                            "buffer '%s' needs a 'dtype', since no typed parameter takes it",
                            buffer->name);
            }
            vkml_buffer_measure(s, buffer, VKML_U8);
        }
        lay_out_densely(s, buffer);
    }
    s->binder->is_draft = was_draft;
}

static void read_recipe(vkml_job_buffer *buffer)
{
    const vkml_buffer_expr *keys = &buffer->declaration->keys;
    const vkml_expr *pair = keys->random.normal ? keys->random.normal : keys->random.uniform;
    pair = pair ? pair : keys->range;
    if (!pair) {
        return;
    }
    vkml_scope s = vkml_return_to(buffer->declaration);
    vkml_random random = {.distribution = keys->random.normal ? VKML_NORMAL : VKML_UNIFORM};
    random.a = vkml_evaluate_number(&s, &pair->operands.items[0], 0);
    random.b = vkml_evaluate_number(&s, &pair->operands.items[1], 0);
    random.seed = vkml_evaluate_whole(&s, keys->random.seed, 0);
    buffer->recipe = (vkml_recipe){keys->range ? VKML_RECIPE_RANGE : VKML_RECIPE_RANDOM, pair->json,
                                   .random = random};
}

static uint64_t find_size(const vkml_scope *s, const vkml_job_buffer *buffer)
{
    const vkml_layout *layout = &buffer->layout;
    vkml_shape elements = buffer->shape;
    uint64_t size_bytes = 0;
    if (buffer->dtype && !vkml_shape_group(&elements, layout->leaves.count)) {
        vkml_refuse(
            s, buffer->json, "the shape %s does not divide into rows of %s, which has %zu scalars",
            vkml_shape_format(&buffer->shape).text, layout->type->name, layout->leaves.count);
    }
    if (!vkml_multiply(vkml_shape_count(&elements), layout->stride_bytes, &size_bytes) ||
        size_bytes > VKML_MAX_BUFFER_BYTES) {
        vkml_refuse(s, buffer->json,
                    "the shape %s of %s is over the limit of 2^40 bytes for a buffer",
                    vkml_shape_format(&buffer->shape).text, layout->type->name);
    }
    return size_bytes;
}

/* One more than the index of an earlier callee's buffer that has the same tensor; or 0. */
static uint32_t find_twin(const vkml_scope *s, vkml_map *firsts, const vkml_job_buffer *buffer,
                          const vkml_plan_buffer_desc *desc)
{
    if (!desc->call || buffer->declaration->used_by_caller ||
        buffer->recipe.kind != VKML_RECIPE_FILE || !buffer->layout.dense || buffer->is_image) {
        return 0;
    }
    const uint64_t key[] = {(uintptr_t)buffer->recipe.file.data, desc->size_bytes, buffer->dtype,
                            buffer->layout.dtype};
    uint32_t *first = vkml_draft_entry(s, firsts, key, sizeof key, sizeof *first);
    uint32_t twin = *first;
    *first = twin ? twin : buffer->index + 1;
    return twin;
}

void vkml_buffers_describe(const vkml_scope *s)
{
    vkml_bound *bound = s->binder->bound;
    vkml_map firsts = {0};
    for (size_t i = 0; i < bound->buffers.count; i++) {
        vkml_job_buffer *buffer = bound->buffers.items[i];
        const vkml_declaration *it = buffer->declaration;
        uint32_t call = it->external ? 0 : it->scope.frame->call;
        vkml_plan_buffer_desc desc = {.name = buffer->name,
                                      .origin = vkml_json_loc(s->binder->arena, buffer->json),
                                      .size_bytes = find_size(s, buffer),
                                      .poisoned = buffer->poisoned,
                                      .dtype = buffer->layout.dense ? buffer->layout.dtype
                                                                    : VKML_DTYPE_NONE,
                                      .call = call,
                                      .transient = call && !it->used_by_caller &&
                                                   (buffer->poisoned || it->keys.contents.fill),
                                      .external = it->external};
        desc.contents = encode_contents(buffer);
        desc.twin = find_twin(s, &firsts, buffer, &desc);
        read_recipe(buffer);
        BIND_APPEND(s, &bound->desc.buffers, desc);
    }
}
