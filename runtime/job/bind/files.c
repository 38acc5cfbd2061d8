/* The data files that a job reads, and those that it saves. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

/* A file is kept under its resolved path, and under each spelling of that. */
static vkml_data_file **slot_for(vkml_binder *binder, const char *path, vkml_error *err)
{
    return vkml_map_make(binder->lasting, &binder->files, path, strlen(path),
                         sizeof(vkml_data_file *), err);
}

static vkml_data_file *find_file(vkml_binder *binder, const char *path, vkml_error *err)
{
    vkml_data_file **spelt = slot_for(binder, path, err);
    if (!spelt || *spelt) {
        return spelt ? *spelt : NULL;
    }
    vkml_data_file file = {.resolved_path = vkml_path_resolve(binder->lasting, path, err)};
    vkml_data_file **resolved =
        file.resolved_path ? slot_for(binder, file.resolved_path, err) : NULL;
    if (!resolved) {
        return NULL;
    }
    *resolved = *resolved ? *resolved : vkml_arena_copy(binder->lasting, &file, sizeof file, err);
    *spelt = *resolved;
    return *spelt;
}

/* Each bundle's files come through a store of their own, which never writes. */
static vkml_store *find_store(vkml_binder *binder, vkml_bundle *bundle, vkml_error *err)
{
    if (!bundle) {
        return binder->bound->store;
    }
    const void *key = bundle;
    vkml_store **store = vkml_map_make(binder->lasting, &binder->stores, &key, sizeof key,
                                       sizeof(vkml_store *), err);
    if (store && !*store && (*store = vkml_store_create(binder->lasting, false, err))) {
        vkml_store_set_mapper(*store, (vkml_file_mapper){vkml_bundle_map_data, bundle});
    }
    return store ? *store : NULL;
}

bool vkml_data_source_read(const vkml_scope *scope, const vkml_expr *file, const vkml_expr *tensor,
                           vkml_data_source *source, vkml_error *err)
{
    *source = (vkml_data_source){
        .json = file->json, .store = find_store(scope->binder, scope->frame->job->bundle, err)};
    return source->store && vkml_evaluate_path(scope, file, &source->path, err) &&
           (source->file = find_file(scope->binder, source->path, err)) &&
           vkml_evaluate_text(scope, tensor, &source->tensor, err);
}

bool vkml_data_source_load(vkml_binder *binder, const vkml_data_source *source, vkml_dtype dtype,
                           vkml_arena *arena, vkml_tensor *tensor, vkml_error *err)
{
    vkml_tell(binder->bound, VKML_EVENT_FILE_READ, "%s", source->path);
    return vkml_placed_under(
        vkml_store_read(source->store, arena, source->path, source->tensor, dtype, tensor, err),
        source->json, err);
}

bool vkml_data_source_load_input(vkml_binder *binder, const vkml_data_source *source,
                                 vkml_dtype dtype, vkml_tensor *tensor, vkml_error *err)
{
    const char *name = source->tensor ? source->tensor : "";
    return vkml_data_source_load(binder, source, dtype, binder->lasting, tensor, err) &&
           vkml_map_make(binder->lasting, &source->file->inputs, name, strlen(name), 1, err);
}

bool vkml_data_source_is_input(const vkml_data_source *source)
{
    const vkml_map *inputs = &source->file->inputs;
    if (!source->tensor) {
        return inputs->count != 0;
    }
    return vkml_map_get(inputs, "", 0) ||
           vkml_map_get(inputs, source->tensor, strlen(source->tensor));
}

bool vkml_output_check(const vkml_output *output, vkml_error *err)
{
    const vkml_tensor *tensor = &output->content.tensor;
    if (!tensor->dtype && !vkml_path_has_extension(output->path, ".bin")) {
        const vkml_job_buffer *buffer = output->view.buffer;
        return vkml_json_fail(err, output->json,
                              "'%s' holds %s, which mixes types, so only a .bin file can take it",
                              buffer->name, buffer->layout.type->name);
    }
    return vkml_placed_under(vkml_tensor_can_save(output->path, tensor, err), output->json, err);
}

static bool add_save(vkml_binder *binder, const vkml_output *output, const vkml_data_file *file,
                     vkml_error *err)
{
    vkml_bound *bound = binder->bound;
    if (file->reference) {
        return vkml_json_fail(err, output->json,
                              "%s is the reference at %s:%u, which only --update may write",
                              output->path, file->reference->path, file->reference->line);
    }
    return vkml_output_check(output, err) &&
           (!bound->options->save ||
            vkml_placed(vkml_store_check_save(bound->store, output->path, err), output->json,
                        err)) &&
           vkml_outputs_add(binder->arena, &bound->saves, output, err);
}

static bool add_layers(vkml_binder *binder, vkml_output output, const vkml_data_source *target,
                       vkml_error *err)
{
    const vkml_job_buffer *buffer = output.view.buffer;
    vkml_layer_parts parts = {0};
    bool ok =
        vkml_layers_list(binder->arena, &buffer->declaration->widths, target->tensor, &parts, err);
    VKML_EACH(const vkml_layer_part, part, &parts) {
        output.view = (vkml_view){buffer, part->first, .shape = part->shape};
        output.content = (vkml_named_tensor){part->name, vkml_view_describe(&output.view)};
        ok = ok && add_save(binder, &output, target->file, err);
    }
    return ok;
}

static bool reshape(const vkml_scope *scope, const vkml_expr *expr, vkml_tensor *tensor,
                    vkml_error *err)
{
    vkml_shape own = tensor->shape;
    vkml_dims dims;
    if (!vkml_evaluate_dims(scope, expr, &dims, err)) {
        return false;
    }
    tensor->shape = vkml_dims_pin(scope->binder, &dims);
    return vkml_shape_count(&own) == vkml_shape_count(&tensor->shape) ||
           vkml_json_fail(err, expr->json, "a buffer of shape %s cannot be saved as %s",
                          vkml_shape_format(&own).text, vkml_shape_format(&tensor->shape).text);
}

static bool bind_save(const vkml_scope *scope, const vkml_save_expr *save, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_output output = {.json = save->view->json};
    vkml_slice slice;
    vkml_data_source target;
    if (!vkml_use_slice(scope, save->view, &slice, err)) {
        return false;
    }
    if (!vkml_slice_is_ready(binder, &slice) || binder->is_draft) {
        return true;
    }
    if (!vkml_slice_view(binder, &slice, output.json, &output.view, err) ||
        !vkml_data_source_read(scope, save->file, save->tensor, &target, err)) {
        return false;
    }
    output.path = vkml_bundle_outside(scope->frame->job->bundle, binder->arena, target.path, err);
    if (!output.path) {
        return false;
    }
    output.resolved_path = target.file->resolved_path;
    output.content = (vkml_named_tensor){target.tensor ? target.tensor : save->view->text,
                                         vkml_view_describe(&output.view)};
    if (!save->shape && !slice.sliced &&
        vkml_layers_apply(&slice.buffer->declaration->widths, output.path)) {
        return add_layers(binder, output, &target, err);
    }
    return (!save->shape || reshape(scope, save->shape, &output.content.tensor, err)) &&
           add_save(binder, &output, target.file, err);
}

bool vkml_bind_saves(const vkml_scope *scope, vkml_error *err)
{
    VKML_EACH(const vkml_save_expr, save, &scope->frame->job->saves) {
        if (!bind_save(scope, save, err)) {
            return false;
        }
    }
    return true;
}
