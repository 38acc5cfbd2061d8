#include "runtime/job/output.h"

#include <string.h>

#include "runtime/job/fetch.h"

static bool holds_several(const char *path)
{
    return vkml_path_has_extension(path, ".safetensors");
}

static bool same_target(const vkml_output *a, const vkml_output *b)
{
    return strcmp(a->path, b->path) == 0 &&
           (!holds_several(a->path) || strcmp(a->content.name, b->content.name) == 0);
}

bool vkml_output_check(const vkml_output *output, vkml_error *err)
{
    vkml_tensor tensor = output->content.tensor;
    if (!tensor.dtype && !vkml_path_has_extension(output->path, ".bin")) {
        const vkml_job_buffer *buffer = output->view.buffer;
        return vkml_json_fail(err, output->json,
                              "'%s' holds %s, which mixes types, so only a .bin file can take it",
                              buffer->name, buffer->layout.type->name);
    }
    return vkml_placed_under(vkml_tensor_can_save(output->path, &tensor, err), output->json, err);
}

static bool reshape(const vkml_scope *scope, const vkml_json *json, vkml_tensor *tensor,
                    vkml_error *err)
{
    vkml_shape own = tensor->shape;
    return vkml_scope_shape(scope, json, &tensor->shape, err) &&
           (vkml_shape_count(&own) == vkml_shape_count(&tensor->shape) ||
            vkml_json_fail(err, json, "a buffer of shape %s cannot be saved as %s",
                           vkml_shape_format(&own).text, vkml_shape_format(&tensor->shape).text));
}

static bool check_unique(const vkml_case *owner, const vkml_output *output, vkml_error *err)
{
    VKML_EACH(const vkml_output, earlier, &owner->saves) {
        if (same_target(earlier, output)) {
            return vkml_json_fail(err, output->json, "'%s' is saved to the same place, in %s",
                                  earlier->json->key, output->path);
        }
    }
    return !owner->options->save ||
           !vkml_strings_contain(&owner->options->outputs->saved, output->path) ||
           vkml_json_fail(err, output->json,
                          "an earlier case saves %s too; put ${...} of the matrix in the path",
                          output->path);
}

static bool read_save(vkml_case *owner, const vkml_json *json, vkml_error *err)
{
    const vkml_scope *scope = &owner->scope;
    const vkml_json *name = vkml_json_get(json, "tensor"), *shape = vkml_json_get(json, "shape");
    vkml_output output = {.json = json};
    if (!vkml_view_use(scope, json->key, json, &output.view, err)) {
        return false;
    }
    if (owner->phase == VKML_PHASE_SURVEY) {
        return true;
    }
    output.content = (vkml_named_tensor){json->key, vkml_view_describe(&output.view)};
    output.path = vkml_scope_path(
        scope, json->kind == VKML_JSON_STRING ? json : vkml_json_get(json, "file"), err);
    return output.path && (!name || (output.content.name = vkml_scope_text(scope, name, err))) &&
           (!shape || reshape(scope, shape, &output.content.tensor, err)) &&
           vkml_output_check(&output, err) && check_unique(owner, &output, err) &&
           VKML_APPEND(&owner->arena, &owner->saves, output, err);
}

bool vkml_output_read_saves(vkml_case *owner, vkml_error *err)
{
    VKML_JSON_EACH(member, vkml_json_get(owner->scope.frame->job->root, "save")) {
        if (!read_save(owner, member, err)) {
            return false;
        }
    }
    return true;
}

/* How vkml_outputs lists an updated reference. */
static const char *update_label(vkml_arena *arena, const char *path, const char *tensor,
                                vkml_error *err)
{
    return vkml_format(arena, err, "%s\n%s", path, holds_several(path) ? tensor : "");
}

bool vkml_output_wants_update(const vkml_scope *scope, const char *path, const char *tensor)
{
    const vkml_case_options *options = scope->owner->options;
    if (!options->update || scope->frame->site->depth) {
        return false;
    }
    vkml_error ignored;
    const char *label = update_label(scope->arena, path, tensor, &ignored);
    return label && !vkml_strings_contain(&options->outputs->updated, label);
}

static bool fetch(vkml_output *output, vkml_arena *arena, vkml_error *err)
{
    vkml_tensor *tensor = &output->content.tensor, fetched;
    if (!vkml_view_fetch(&output->view, arena, &fetched, err)) {
        return false;
    }
    tensor->data = fetched.data;
    /* A picture's dtype is that of its values once scaled, which saving undoes. */
    return !output->dtype || vkml_path_has_extension(output->path, ".png") ||
           vkml_placed(vkml_tensor_convert(arena, tensor, output->dtype, err), output->json, err);
}

bool vkml_output_stage_update(const vkml_output *output, vkml_error *err)
{
    vkml_run *run = &output->view.buffer->scope.owner->run;
    VKML_EACH(const vkml_output, earlier, &run->updates) {
        if (same_target(earlier, output)) {
            return vkml_json_fail(err, output->json,
                                  "--update cannot write %s, since two checks share it",
                                  output->path);
        }
    }
    /* The check that it comes from may last for one pass only. */
    vkml_output staged = *output;
    staged.path = vkml_format(&run->arena, err, "%s", output->path);
    staged.content.name = vkml_format(&run->arena, err, "%s", output->content.name);
    return staged.path && staged.content.name && fetch(&staged, &run->arena, err) &&
           VKML_APPEND(&run->arena, &run->updates, staged, err);
}

/* Writes the file of output `index` with every tensor that goes there, unless an earlier one has.
 */
static bool write_file(vkml_case *owner, const vkml_output_list *outputs, size_t index,
                       const char *verb, vkml_error *err)
{
    const vkml_output *first = &outputs->items[index];
    VKML_LIST(vkml_named_tensor) tensors = {0};
    bool keep_others = false;
    VKML_EACH(const vkml_output, output, outputs) {
        if (strcmp(output->path, first->path) != 0) {
            continue;
        }
        if (output < first) {
            return true;
        }
        keep_others |= output->named;
        if (!VKML_APPEND(&owner->run.arena, &tensors, output->content, err)) {
            return false;
        }
    }
    if (!vkml_placed_under(
            vkml_tensor_save(first->path, tensors.items, tensors.count, keep_others, err),
            first->json, err)) {
        return false;
    }
    vkml_emit(vkml_context_events(owner->context), VKML_EVENT_NOTICE, "%s %s", verb, first->path);
    return true;
}

bool vkml_output_write_saves(vkml_case *owner, vkml_error *err)
{
    vkml_outputs *written = owner->options->outputs;
    VKML_EACH(vkml_output, output, &owner->saves) {
        if (!fetch(output, &owner->run.arena, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < owner->saves.count; i++) {
        const char *path = vkml_format(written->arena, err, "%s", owner->saves.items[i].path);
        if (!path || !write_file(owner, &owner->saves, i, "saved", err) ||
            !VKML_APPEND(written->arena, &written->saved, path, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_output_write_updates(vkml_case *owner, vkml_error *err)
{
    vkml_outputs *written = owner->options->outputs;
    const vkml_output_list *updates = &owner->run.updates;
    for (size_t i = 0; i < updates->count; i++) {
        const char *label = update_label(written->arena, updates->items[i].path,
                                         updates->items[i].content.name, err);
        if (!label || !write_file(owner, updates, i, "updated", err) ||
            !VKML_APPEND(written->arena, &written->updated, label, err)) {
            return false;
        }
    }
    return true;
}
