#include "runtime/job/contents.h"

#include <inttypes.h>
#include <string.h>

#include "base/tensor/random.h"
#include "runtime/job/arithmetic.h"
#include "runtime/job/data.h"

static uint64_t scalar_count(const vkml_job_buffer *buffer)
{
    return vkml_shape_count(&buffer->shape) * vkml_job_buffer_unit(buffer);
}

void vkml_contents_set_alpha(const vkml_job_buffer *buffer, const vkml_data *contents)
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

static const vkml_json *generator(const vkml_job_buffer *buffer)
{
    static const char *const keys[] = {"range", "random", "file"};
    const vkml_json *found = NULL;
    for (size_t i = 0; !found && i < VKML_COUNT(keys); i++) {
        found = vkml_json_get(buffer->json, keys[i]);
    }
    return found;
}

bool vkml_contents_encode(const vkml_job_buffer *buffer, vkml_buffer_desc *desc, vkml_error *err)
{
    vkml_encoder encoder = {.scope = &buffer->scope, .err = err};
    const vkml_json *fill = vkml_json_get(buffer->json, "fill");
    if (!buffer->data && !fill) {
        desc->poisoned = !generator(buffer);
        return true;
    }
    if (fill ? !vkml_encode_fill(&encoder, &buffer->layout, fill, &desc->contents)
             : !vkml_encode_data(&encoder, &buffer->layout, buffer->data, scalar_count(buffer),
                                 &desc->contents)) {
        return false;
    }
    vkml_contents_set_alpha(buffer, &desc->contents);
    return true;
}

static bool make_range(const vkml_job_buffer *buffer, const vkml_json *range,
                       const vkml_layout *layout, unsigned char *bytes, vkml_error *err)
{
    vkml_number start, step;
    if (!vkml_scope_number(&buffer->scope, &range->items[0], &start, err) ||
        !vkml_scope_number(&buffer->scope, &range->items[1], &step, err)) {
        return false;
    }
    for (uint64_t i = 0, count = scalar_count(buffer); i < count; i++) {
        vkml_number value =
            vkml_number_add(start, vkml_number_multiply(vkml_number_from_uint(i), step));
        if (!vkml_store_number(vkml_layout_leaf(layout, i)->dtype, value,
                               bytes + vkml_layout_offset(layout, i), range, err)) {
            return false;
        }
    }
    return true;
}

static bool make_random(const vkml_job_buffer *buffer, const vkml_json *json,
                        const vkml_layout *layout, unsigned char *bytes, vkml_error *err)
{
    const vkml_json *normal = vkml_json_get(json, "normal");
    const vkml_json *pair = normal ? normal : vkml_json_get(json, "uniform");
    vkml_random random = {.distribution = normal ? VKML_NORMAL : VKML_UNIFORM};
    if (!vkml_scope_number(&buffer->scope, &pair->items[0], &random.a, err) ||
        !vkml_scope_number(&buffer->scope, &pair->items[1], &random.b, err) ||
        !vkml_scope_count(&buffer->scope, vkml_json_get(json, "seed"), &random.seed, err)) {
        return false;
    }
    uint64_t count = scalar_count(buffer), run = layout->dense ? count : 1;
    for (uint64_t i = 0; i < count; i += run) {
        if (!vkml_random_fill(&random, vkml_layout_leaf(layout, i)->dtype, i, run,
                              bytes + vkml_layout_offset(layout, i), err)) {
            return vkml_placed(false, pair, err);
        }
    }
    return true;
}

static bool append_evaluated(const vkml_scope *scope, const vkml_json *json, vkml_text *text,
                             vkml_error *err)
{
    vkml_text_printf(text, " %s", json->key ? json->key : "");
    if (json->kind == VKML_JSON_ARRAY || json->kind == VKML_JSON_OBJECT) {
        VKML_JSON_EACH(item, json) {
            if (!append_evaluated(scope, item, text, err)) {
                return false;
            }
        }
        return true;
    }
    vkml_number number;
    if (!vkml_scope_number(scope, json, &number, err)) {
        return false;
    }
    vkml_text_printf(text, " %s", vkml_number_format(number).text);
    return true;
}

static bool append_quoted(const vkml_scope *scope, const vkml_json *json, vkml_text *text,
                          vkml_error *err)
{
    const char *string = json ? vkml_scope_text(scope, json, err) : "";
    if (string) {
        vkml_json_quote(text, string);
    }
    return string != NULL;
}

bool vkml_contents_append_recipe(const vkml_job_buffer *buffer, vkml_text *text, vkml_error *err)
{
    const vkml_json *source = generator(buffer);
    if (!source) {
        return true;
    }
    vkml_text_printf(text, "\n%" PRIu64 " %s", scalar_count(buffer),
                     vkml_dtype_about(buffer->layout.dtype)->name);
    if (source->kind != VKML_JSON_STRING) {
        return append_evaluated(&buffer->scope, source, text, err);
    }
    return append_quoted(&buffer->scope, source, text, err) &&
           append_quoted(&buffer->scope, vkml_json_get(buffer->json, "tensor"), text, err);
}

static const void *draw_values(const vkml_job_buffer *buffer, const vkml_layout *layout,
                               vkml_arena *arena, vkml_error *err)
{
    const vkml_json *source = generator(buffer);
    unsigned char *bytes =
        vkml_arena_alloc(arena, vkml_layout_size(layout, scalar_count(buffer)), 1, err);
    bool made = bytes && (source->kind == VKML_JSON_ARRAY ? make_range : make_random)(
                             buffer, source, layout, bytes, err);
    return made ? bytes : NULL;
}

/* Only the latest values of each buffer are kept, so memory stays that of one case. */
typedef struct {
    vkml_arena arena;
    const char *recipe;
    const void *values;
    bool is_released_later;
} kept_slot;

static void release_slot(void *slot)
{
    vkml_arena_release(&((kept_slot *)slot)->arena);
}

static const void *recall_values(const vkml_job_buffer *buffer, const vkml_layout *layout,
                                 vkml_kept_values *kept, vkml_error *err)
{
    kept_slot *slot = vkml_map_make(kept->arena, &kept->by_buffer, &buffer->index,
                                    sizeof buffer->index, sizeof *slot, err);
    vkml_text recipe = {.arena = buffer->scope.arena};
    if (!slot || !vkml_contents_append_recipe(buffer, &recipe, err) ||
        !vkml_text_finish(&recipe, err) ||
        !(slot->is_released_later || vkml_arena_defer(kept->arena, release_slot, slot, err))) {
        return NULL;
    }
    slot->is_released_later = true;
    if (!slot->values || strcmp(slot->recipe, recipe.data) != 0) {
        vkml_arena_release(&slot->arena);
        slot->recipe = vkml_arena_copy(&slot->arena, recipe.data, recipe.length, err);
        slot->values = slot->recipe ? draw_values(buffer, layout, &slot->arena, err) : NULL;
    }
    return slot->values;
}

static const void *make_values(const vkml_job_buffer *buffer, const vkml_json *source,
                               const vkml_layout *layout, vkml_error *err)
{
    if (source->kind == VKML_JSON_STRING) {
        return buffer->file.data;
    }
    vkml_kept_values *kept = buffer->scope.owner->options->kept;
    return kept && layout->dense ? recall_values(buffer, layout, kept, err)
                                 : draw_values(buffer, layout, buffer->scope.arena, err);
}

bool vkml_contents_generate(const vkml_job_buffer *buffer, vkml_buffer_desc *desc, vkml_error *err)
{
    const vkml_json *source = generator(buffer);
    if (!source || !desc->size_bytes || desc->contents.bytes) {
        return true;
    }
    if (buffer->layout.has_pointers) {
        return vkml_json_fail(err, source,
                              "%s holds pointers, which only 'data' or 'fill' can give",
                              buffer->layout.type->name);
    }
    vkml_layout host;
    const void *values = vkml_job_buffer_host_layout(buffer, &host, err)
                             ? make_values(buffer, source, &host, err)
                             : NULL;
    if (values && !vkml_layouts_agree(&host, &buffer->layout)) {
        void *moved = vkml_arena_alloc(buffer->scope.arena, desc->size_bytes, 1, err);
        if (moved) {
            vkml_layout_move(&host, values, &buffer->layout, moved, scalar_count(buffer));
        }
        values = moved;
    }
    if (!values) {
        return false;
    }
    desc->contents = (vkml_data){.bytes = values, .size_bytes = desc->size_bytes};
    vkml_contents_set_alpha(buffer, &desc->contents);
    return true;
}
