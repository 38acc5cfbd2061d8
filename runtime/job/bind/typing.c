/* Types a job's buffers by their uses, and describes them to the plan. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

struct vkml_likeness {
    vkml_job_buffer *a, *b;
};

static vkml_binder *binder_of(const vkml_job_buffer *buffer)
{
    return buffer->declaration->scope.binder;
}

bool vkml_buffer_enlist(vkml_binder *binder, vkml_job_buffer *buffer, vkml_error *err)
{
    vkml_declaration *it = buffer->declaration;
    it->used_by_steps |= !binder->in_reference;
    if (!it->used) {
        buffer->index = (uint32_t)binder->bound->buffers.count;
        it->used = VKML_APPEND(binder->lasting, &binder->bound->buffers, buffer, err);
    }
    return it->used;
}

bool vkml_buffer_set_dtype(vkml_job_buffer *buffer, vkml_dtype dtype, vkml_error *err)
{
    buffer->dtype = dtype;
    return vkml_buffer_measure(buffer, err);
}

static bool is_empty(const vkml_job_buffer *buffer)
{
    const vkml_declaration *it = buffer->declaration;
    return it->has_shape && !it->sized_by_counter && vkml_shape_count(&buffer->shape) == 0;
}

static bool refuse_dtype(const vkml_job_buffer *buffer, const vkml_buffer_use *use,
                         const vkml_layout *layout, vkml_error *err)
{
    (void)vkml_json_fail(err, use->json, "buffer '%s' is %s, but parameter '%s' holds %s",
                         buffer->name, vkml_dtype_about(buffer->dtype)->name, use->parameter,
                         use->element->name);
    if (buffer->declaration->external) {
        return false;
    }
    if (layout->dtype) {
        vkml_error_append(err, "; give the buffer \"dtype\": \"%s\" for values of that type, or",
                          vkml_dtype_about(layout->dtype)->name);
    } else {
        vkml_error_append(err, ", which mixes types; leave the buffer without a dtype, or give it");
    }
    vkml_error_append(err, " \"reinterpret\": true to pass its bytes as they are");
    return false;
}

static bool refuse_layout(const vkml_job_buffer *buffer, const vkml_buffer_use *use,
                          vkml_error *err)
{
    const vkml_buffer_use *first = buffer->declaration->uses.items;
    return vkml_json_fail(
        err, use->json,
        "parameter '%s' takes buffer '%s' as %s with a stride of %" PRIu64
        " bytes, but '%s' (line %u) takes it as %s with a stride of %" PRIu64
        "; all uses must agree on the layout, unless the buffer has \"reinterpret\": true",
        use->parameter, buffer->name, use->element->name, use->stride_bytes, first->parameter,
        first->json->line, first->element->name, first->stride_bytes);
}

static bool lay_out_densely(vkml_job_buffer *buffer, vkml_error *err)
{
    return buffer->layout.type ||
           vkml_layout_of_dtype(binder_of(buffer)->lasting, buffer->dtype, &buffer->layout, err);
}

static bool take_layout(vkml_job_buffer *buffer, const vkml_buffer_use *use,
                        const vkml_layout *layout, vkml_error *err)
{
    /* Dense scalars may be sliced anywhere, whatever vectors a kernel reads them in. */
    if (buffer->dtype && layout->dense) {
        return lay_out_densely(buffer, err);
    }
    if (buffer->declaration->external) {
        return vkml_json_fail(
            err, use->json,
            "parameter '%s' holds %s with a stride of %" PRIu64
            " bytes, and the host's buffer '%s' has no padding; pass one of bytes",
            use->parameter, use->element->name, use->stride_bytes, buffer->name);
    }
    /* Steps that took it to be dense must be bound again. */
    binder_of(buffer)->is_draft |= buffer->layout.type != NULL;
    buffer->layout = *layout;
    return buffer->dtype || vkml_buffer_measure(buffer, err);
}

bool vkml_buffer_type_by(vkml_job_buffer *buffer, vkml_buffer_use use, vkml_error *err)
{
    vkml_declaration *it = buffer->declaration;
    if ((buffer->dtype || buffer->layout.type) && (buffer->reinterpret || is_empty(buffer))) {
        return lay_out_densely(buffer, err);
    }
    if (!use.element || !vkml_type_scalars(use.element)) {
        return true;
    }
    VKML_EACH(const vkml_buffer_use, known, &it->uses) {
        if (known->element == use.element && known->stride_bytes == use.stride_bytes) {
            return true;
        }
    }
    vkml_arena *arena = binder_of(buffer)->lasting;
    vkml_layout layout;
    if (!vkml_placed(vkml_layout_of_type(arena, use.element, use.stride_bytes, &layout, err),
                     use.json, err)) {
        return false;
    }
    if (buffer->dtype && buffer->dtype != layout.dtype) {
        return refuse_dtype(buffer, &use, &layout, err);
    }
    if (it->uses.count && !vkml_layouts_agree(&buffer->layout, &layout)) {
        return refuse_layout(buffer, &use, err);
    }
    return (it->uses.count || take_layout(buffer, &use, &layout, err)) &&
           VKML_APPEND(arena, &it->uses, use, err);
}

bool vkml_buffers_liken(vkml_binder *binder, vkml_job_buffer *a, vkml_job_buffer *b,
                        vkml_error *err)
{
    struct vkml_likeness pair = {a, b};
    bool *noted = vkml_map_make(binder->lasting, &binder->likened, &pair, sizeof pair, 1, err);
    if (!noted || *noted) {
        return noted != NULL;
    }
    *noted = true;
    return VKML_APPEND(binder->lasting, &binder->likenesses, pair, err);
}

/* Has `to` take after `from`, if only `from` has a type to give. */
static bool pass_type(const vkml_job_buffer *from, vkml_job_buffer *to, bool *changed,
                      vkml_error *err)
{
    const vkml_declaration *source = from->declaration;
    if (to->layout.type || (to->dtype && to->reinterpret)) {
        return true;
    }
    if (from->dtype && !to->dtype) {
        *changed = true;
        return vkml_buffer_set_dtype(to, from->dtype, err);
    }
    if (!source->uses.count || (to->dtype && (to->dtype != from->layout.dtype || is_empty(to)))) {
        return true;
    }
    *changed = true;
    return vkml_buffer_type_by(to, source->uses.items[0], err);
}

/* Sets what the job itself spells out, in `data` or `fill`. */
static bool encode_contents(vkml_binder *binder, const vkml_job_buffer *buffer, vkml_data *contents,
                            vkml_error *err)
{
    const vkml_declaration *it = buffer->declaration;
    const vkml_literal *data = it->keys.contents.data, *fill = it->keys.contents.fill;
    if (!data && !fill) {
        return true;
    }
    vkml_scope scope = it->scope;
    vkml_encoder encoder = {.scope = &scope, .err = err};
    uint64_t scalars = vkml_shape_count(&buffer->shape) * vkml_job_buffer_unit(buffer);
    vkml_return_to(binder, it);
    if (fill ? !vkml_encode_fill(&encoder, &buffer->layout, fill, contents)
             : !vkml_encode_data(&encoder, &buffer->layout, data, scalars, contents)) {
        return false;
    }
    vkml_set_alpha(buffer, contents);
    return true;
}

/* One round of spreading types, along pointers in buffers and between buffers that are alike. */
static bool spread_types(vkml_binder *binder, bool *changed, vkml_error *err)
{
    for (size_t i = 0; i < binder->bound->buffers.count; i++) {
        vkml_job_buffer *buffer = binder->bound->buffers.items[i];
        if (buffer->layout.has_pointers && !buffer->declaration->followed) {
            buffer->declaration->followed = *changed = true;
            if (!encode_contents(binder, buffer, &(vkml_data){0}, err)) {
                return false;
            }
        }
    }
    /* From both ends, so that a chain of copies takes one round whichever end has the type. */
    size_t count = binder->likenesses.count;
    for (size_t i = 0; i < 2 * count; i++) {
        struct vkml_likeness like = binder->likenesses.items[i < count ? i : 2 * count - 1 - i];
        if (!pass_type(like.a, like.b, changed, err) || !pass_type(like.b, like.a, changed, err)) {
            return false;
        }
    }
    return true;
}

static bool type_by_default(vkml_job_buffer *buffer, vkml_error *err)
{
    if (!buffer->dtype && !buffer->declaration->keys.contents.file && !is_empty(buffer)) {
        return vkml_json_fail(err, buffer->json,
                              "buffer '%s' needs a 'dtype', since no typed parameter takes it",
                              buffer->name);
    }
    return (buffer->dtype || vkml_buffer_set_dtype(buffer, VKML_U8, err)) &&
           lay_out_densely(buffer, err);
}

bool vkml_buffers_type(vkml_binder *binder, vkml_error *err)
{
    bool was_draft = binder->is_draft, ok = true;
    for (bool changed = true; ok && changed;) {
        changed = false;
        ok = spread_types(binder, &changed, err);
    }
    VKML_EACH(vkml_job_buffer *const, buffer, &binder->bound->buffers) {
        ok = ok && ((*buffer)->layout.type || type_by_default(*buffer, err));
    }
    binder->is_draft = was_draft;
    return ok;
}

static bool read_recipe(vkml_binder *binder, vkml_job_buffer *buffer, vkml_error *err)
{
    const vkml_declaration *it = buffer->declaration;
    const struct vkml_random_expr *random = &it->keys.random;
    const vkml_expr *pair = random->normal ? random->normal : random->uniform;
    pair = pair ? pair : it->keys.range;
    if (!pair) {
        return true;
    }
    vkml_scope scope = it->scope;
    vkml_recipe *recipe = &buffer->recipe;
    *recipe = (vkml_recipe){it->keys.range ? VKML_RECIPE_RANGE : VKML_RECIPE_RANDOM, pair->json,
                            .random.distribution = random->normal ? VKML_NORMAL : VKML_UNIFORM};
    vkml_return_to(binder, it);
    return vkml_evaluate_number(&scope, &pair->operands.items[0], &recipe->random.a, err) &&
           vkml_evaluate_number(&scope, &pair->operands.items[1], &recipe->random.b, err) &&
           vkml_evaluate_whole(&scope, random->seed, &recipe->random.seed, err);
}

static bool find_size(const vkml_job_buffer *buffer, uint64_t *size_bytes, vkml_error *err)
{
    const vkml_layout *layout = &buffer->layout;
    vkml_shape elements = buffer->shape;
    if (buffer->dtype && !vkml_shape_group(&elements, layout->leaves.count)) {
        return vkml_json_fail(err, buffer->json,
                              "the shape %s does not divide into rows of %s, which has %zu scalars",
                              vkml_shape_format(&buffer->shape).text, layout->type->name,
                              layout->leaves.count);
    }
    return (vkml_multiply(vkml_shape_count(&elements), layout->stride_bytes, size_bytes) &&
            *size_bytes <= VKML_MAX_BUFFER_BYTES) ||
           vkml_json_fail(err, buffer->json,
                          "the shape %s of %s is over the limit of 2^40 bytes for a buffer",
                          vkml_shape_format(&buffer->shape).text, layout->type->name);
}

bool vkml_buffers_describe(vkml_binder *binder, vkml_error *err)
{
    vkml_bound *bound = binder->bound;
    for (size_t i = 0; i < bound->buffers.count; i++) {
        vkml_job_buffer *buffer = bound->buffers.items[i];
        const vkml_declaration *it = buffer->declaration;
        uint32_t call = it->external ? 0 : it->scope.frame->site->call;
        vkml_plan_buffer_desc desc = {.name = buffer->name,
                                      .origin = vkml_json_loc(binder->arena, buffer->json),
                                      .poisoned = buffer->poisoned,
                                      .dtype = buffer->layout.dense ? buffer->layout.dtype
                                                                    : VKML_DTYPE_NONE,
                                      .call = call,
                                      .transient = call && !it->used_by_caller &&
                                                   (buffer->poisoned || it->keys.contents.fill),
                                      .external = it->external};
        if (!find_size(buffer, &desc.size_bytes, err) ||
            !encode_contents(binder, buffer, &desc.contents, err) ||
            !read_recipe(binder, buffer, err) ||
            !VKML_APPEND(binder->arena, &bound->desc.buffers, desc, err)) {
            return false;
        }
    }
    return true;
}
