/* Makes the contents that may be large: `range`, `random` and `file`. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

/* Only the latest values of each buffer are kept, so memory stays that of one program. */
typedef struct {
    vkml_arena arena;
    const char *description;
    const void *values;
    bool is_released_later;
} kept_slot;

void vkml_set_alpha(const vkml_job_buffer *buffer, const vkml_data *contents)
{
    if (!buffer->opaque_alpha) {
        return;
    }
    const vkml_dtype_info *about = vkml_dtype_about(buffer->layout.dtype);
    vkml_number one = vkml_number_from_int(1);
    if (buffer->normalized) {
        one = vkml_number_from_uint(UINT64_MAX >> (64 - 8 * about->size_bytes + about->is_signed));
    }
    for (uint64_t at = 3 * about->size_bytes; at < contents->size_bytes;
         at += 4 * about->size_bytes) {
        vkml_dtype_store(buffer->layout.dtype, one, (unsigned char *)contents->bytes + at);
    }
}

bool vkml_buffer_host_layout(vkml_arena *arena, const vkml_job_buffer *buffer, vkml_layout *layout,
                             vkml_error *err)
{
    if (buffer->dtype) {
        return vkml_layout_of_dtype(arena, buffer->dtype, layout, err);
    }
    *layout = buffer->layout;
    return buffer->reinterpret || vkml_layout_pack(arena, &buffer->layout, layout, err);
}

void vkml_recipe_describe(const vkml_job_buffer *buffer, vkml_text *text)
{
    const vkml_recipe *it = &buffer->recipe;
    vkml_text_printf(text, "\n%d %" PRIu64 " %s %d %s %s %" PRIu64, it->kind,
                     vkml_buffer_scalars(buffer), vkml_dtype_about(buffer->layout.dtype)->name,
                     it->random.distribution, vkml_number_format(it->random.a).text,
                     vkml_number_format(it->random.b).text, it->random.seed);
    if (it->kind == VKML_RECIPE_FILE) {
        vkml_json_quote(text, it->path);
        vkml_json_quote(text, it->tensor);
    }
}

static const void *draw_values(const vkml_job_buffer *buffer, const vkml_layout *layout,
                               vkml_arena *arena, vkml_error *err)
{
    const vkml_random *random = &buffer->recipe.random;
    bool is_range = buffer->recipe.kind == VKML_RECIPE_RANGE;
    uint64_t count = vkml_buffer_scalars(buffer), run = layout->dense && !is_range ? count : 1;
    unsigned char *bytes = vkml_arena_alloc(arena, vkml_layout_size(layout, count), 1, err);
    bool ok = bytes != NULL;
    for (uint64_t i = 0; ok && i < count; i += run) {
        vkml_dtype dtype = vkml_layout_leaf(layout, i)->dtype;
        unsigned char *address = bytes + vkml_layout_offset(layout, i);
        vkml_number step = vkml_number_multiply(vkml_number_from_uint(i), random->b);
        ok = is_range ? vkml_store_number(dtype, vkml_number_add(random->a, step), address, err)
                      : vkml_random_fill(random, dtype, i, run, address, err);
    }
    return vkml_placed(ok, buffer->recipe.json, err) ? bytes : NULL;
}

static void release_slot(void *slot)
{
    vkml_arena_release(&((kept_slot *)slot)->arena);
}

static const void *recall_values(vkml_bound *bound, const vkml_job_buffer *buffer,
                                 const vkml_layout *layout, vkml_error *err)
{
    vkml_kept_values *kept = bound->options->kept;
    kept_slot *slot = vkml_map_make(kept->arena, &kept->by_buffer, &buffer->index,
                                    sizeof buffer->index, sizeof *slot, err);
    vkml_text text = {.arena = &bound->arena};
    vkml_recipe_describe(buffer, &text);
    if (!slot || !vkml_text_finish(&text, err) ||
        !(slot->is_released_later || vkml_arena_defer(kept->arena, release_slot, slot, err))) {
        return NULL;
    }
    slot->is_released_later = true;
    if (!slot->values || strcmp(slot->description, text.data) != 0) {
        vkml_arena_release(&slot->arena);
        slot->description = vkml_arena_copy(&slot->arena, text.data, text.length, err);
        slot->values = slot->description ? draw_values(buffer, layout, &slot->arena, err) : NULL;
    }
    return slot->values;
}

static const void *make_values(vkml_bound *bound, const vkml_job_buffer *buffer,
                               const vkml_layout *layout, vkml_error *err)
{
    if (buffer->recipe.kind == VKML_RECIPE_FILE) {
        return buffer->recipe.file.data;
    }
    return bound->options->kept && layout->dense ? recall_values(bound, buffer, layout, err)
                                                 : draw_values(buffer, layout, &bound->arena, err);
}

static bool make(vkml_bound *bound, const vkml_job_buffer *buffer, vkml_plan_buffer_desc *desc,
                 vkml_error *err)
{
    if (buffer->layout.has_pointers) {
        return vkml_json_fail(err, buffer->recipe.json,
                              "%s holds pointers, which only 'data' or 'fill' can give",
                              buffer->layout.type->name);
    }
    vkml_layout host;
    const void *values = vkml_buffer_host_layout(&bound->arena, buffer, &host, err)
                             ? make_values(bound, buffer, &host, err)
                             : NULL;
    if (values && !vkml_layouts_agree(&host, &buffer->layout)) {
        void *moved = vkml_arena_alloc(&bound->arena, desc->size_bytes, 1, err);
        if (moved) {
            vkml_layout_move(&host, values, &buffer->layout, moved, vkml_buffer_scalars(buffer));
        }
        values = moved;
    }
    if (!values) {
        return false;
    }
    desc->contents = (vkml_data){.bytes = values, .size_bytes = desc->size_bytes};
    vkml_set_alpha(buffer, &desc->contents);
    return true;
}

bool vkml_recipes_make(vkml_bound *bound, vkml_error *err)
{
    VKML_EACH(vkml_job_buffer *const, it, &bound->buffers) {
        vkml_plan_buffer_desc *desc = &bound->desc.buffers.items[(*it)->index];
        if ((*it)->recipe.kind && desc->size_bytes && !desc->contents.bytes &&
            !make(bound, *it, desc, err)) {
            return false;
        }
    }
    return true;
}
