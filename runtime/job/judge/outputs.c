/* Writes the `save` files of a job, and its references under --update. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "runtime/job/judge/private.h"

static bool fetch(vkml_judge *judge, vkml_output *output, vkml_error *err)
{
    vkml_arena *arena = &judge->run.arena;
    vkml_tensor *tensor = &output->content.tensor, fetched;
    if (!vkml_view_fetch(judge->plan, &output->view, arena, &fetched, err)) {
        return false;
    }
    tensor->data = fetched.data;
    /* A picture's dtype is that of its values once scaled, which saving undoes. */
    return !output->dtype || vkml_path_has_extension(output->path, ".png") ||
           vkml_placed(vkml_tensor_convert(arena, tensor, output->dtype, err), output->json, err);
}

/* Holds the buffer against what the next run would read from the file. */
static bool check_round_trip(vkml_judge *judge, vkml_expectation e, const vkml_output *staged,
                             vkml_error *err)
{
    vkml_arena *arena = &judge->run.arena;
    vkml_tensor tensor = staged->content.tensor;
    bool is_picture = vkml_path_has_extension(staged->path, ".png");
    if (!is_picture && !staged->dtype) {
        return true;
    }
    bool is_scaled =
        vkml_dtype_about(tensor.dtype)->is_float && !vkml_dtype_about(staged->dtype)->is_float;
    if (is_picture &&
        !vkml_placed_under(
            vkml_picture_round_trip(arena, &tensor, is_scaled ? VKML_F64 : staged->dtype, err),
            staged->json, err)) {
        return false;
    }
    e.kind = VKML_EXPECT_VALUES;
    e.values.bytes = tensor.data;
    if (vkml_layout_of_dtype(arena, tensor.dtype, &e.layout, err) && vkml_compare(judge, &e, err)) {
        return true;
    }
    if (err->status == VKML_ERR_CHECK) {
        vkml_error_append(
            err,
            "\n  that is how %s would hold them, so it is not written; %s, or widen the "
            "tolerance",
            staged->path,
            is_picture ? "use a .npy file for values outside 0..1" : "leave out its 'dtype'");
    }
    return false;
}

bool vkml_stage_update(vkml_judge *judge, const vkml_expectation *expectation, vkml_error *err)
{
    vkml_output staged = expectation->update;
    staged.view = expectation->view;
    return fetch(judge, &staged, err) && check_round_trip(judge, *expectation, &staged, err) &&
           vkml_outputs_add(&judge->run.arena, &judge->run.updates, &staged, err);
}

/* The outputs that go to one file. */
typedef struct {
    const vkml_output *first;
    VKML_LIST(vkml_named_tensor) tensors;
} batch;

static bool write_files(vkml_judge *judge, const vkml_outputs *outputs, bool update,
                        vkml_error *err)
{
    vkml_arena *arena = &judge->run.arena;
    vkml_map by_file = {0};
    VKML_LIST(batch *) batches = {0};
    VKML_EACH(const vkml_output, output, outputs) {
        const char *path = output->resolved_path;
        batch *b = vkml_map_make(arena, &by_file, path, strlen(path), sizeof *b, err);
        if (!b || (!b->first && !VKML_APPEND(arena, &batches, b, err)) ||
            !VKML_APPEND(arena, &b->tensors, output->content, err)) {
            return false;
        }
        b->first = b->first ? b->first : output;
    }
    for (size_t i = 0; i < batches.count; i++) {
        const batch *b = batches.items[i];
        bool written = (update ? vkml_store_update : vkml_store_save)(
            judge->bound->store, b->first->path, b->tensors.items, b->tensors.count,
            vkml_device_events(judge->bound->device), err);
        if (!vkml_placed_under(written, b->first->json, err)) {
            return false;
        }
    }
    return true;
}

/* In a file the poison would pass for data. */
static void warn_if_unwritten(const vkml_judge *judge, const vkml_output *output)
{
    const vkml_tensor *tensor = &output->content.tensor;
    vkml_leaf leaf = {.dtype = tensor->dtype,
                      .size_bytes = (uint8_t)vkml_dtype_size(tensor->dtype)};
    if (!leaf.dtype || !vkml_poison_is_plain(output->view.buffer, &leaf)) {
        return;
    }
    const char *start = tensor->data, *at = start, *end = start + vkml_tensor_size_bytes(tensor);
    const uint32_t pattern[] = {judge->run.poison, judge->run.poison};
    while ((at = memmem(at, (size_t)(end - at), pattern, leaf.size_bytes)) &&
           (at - start) % leaf.size_bytes) {
        at++;
    }
    if (at) {
        vkml_emit(vkml_device_events(judge->bound->device), VKML_EVENT_WARNING,
                  "%s:%u:%u: warning: '%s' is saved with values that no step wrote, the first "
                  "being number %" PRIu64 " of %" PRIu64,
                  output->json->path, output->json->line, output->json->column, output->json->key,
                  (uint64_t)(at - start) / leaf.size_bytes + 1, vkml_shape_count(&tensor->shape));
    }
}

bool vkml_write_saves(vkml_judge *judge, vkml_error *err)
{
    VKML_EACH(vkml_output, output, &judge->bound->saves) {
        if (!fetch(judge, output, err)) {
            return false;
        }
        warn_if_unwritten(judge, output);
    }
    return write_files(judge, &judge->bound->saves, false, err);
}

bool vkml_write_updates(vkml_judge *judge, vkml_error *err)
{
    return write_files(judge, &judge->run.updates, true, err);
}
