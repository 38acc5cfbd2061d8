/* The data files that a job reads, and those that it saves. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

static vkml_data_file **slot_for(const vkml_scope *s, const char *path)
{
    return vkml_kept_entry(s, &s->binder->kept.files, path, strlen(path), sizeof(vkml_data_file *));
}

/* A file is kept under its resolved path, and under each spelling of that. */
static vkml_data_file *find_file(const vkml_scope *s, const char *path)
{
    vkml_data_file **spelt = slot_for(s, path);
    if (!*spelt) {
        path = bind_must_have(s, vkml_path_resolve(s->binder->kept.arena, path, s->err));
        vkml_data_file **resolved = slot_for(s, path), file = {.resolved_path = path};
        *spelt = *resolved = *resolved ? *resolved : BIND_KEEP(s, &file);
    }
    return *spelt;
}

/* Each bundle's files come through a store of their own, which never writes. */
static vkml_store *find_store(const vkml_scope *s)
{
    vkml_bundle *bundle = s->frame->job->bundle;
    if (!bundle) {
        return s->binder->bound->store;
    }
    vkml_store **store =
        vkml_kept_entry(s, &s->binder->kept.stores, &bundle, sizeof bundle, sizeof *store);
    if (!*store) {
        *store = bind_must_have(s, vkml_store_create(s->binder->kept.arena, false, s->err));
        vkml_store_set_mapper(*store, (vkml_file_mapper){vkml_bundle_map_data, bundle});
    }
    return *store;
}

vkml_data_source vkml_find_source(const vkml_scope *s, const vkml_expr *file,
                                  const vkml_expr *tensor)
{
    const char *path = vkml_evaluate_path(s, file, vkml_bundle_path);
    return (vkml_data_source){file->json, path, vkml_evaluate_text(s, tensor), find_file(s, path),
                              find_store(s)};
}

static bool load(const vkml_scope *s, const vkml_data_source *it, vkml_dtype dtype,
                 vkml_arena *arena, vkml_tensor *tensor)
{
    vkml_tell(s->binder->bound, VKML_EVENT_FILE_READ, "%s", it->path);
    bool loaded = vkml_store_read(it->store, arena, it->path, it->tensor, dtype, tensor, s->err);
    return vkml_placed_under(loaded, it->json, s->err);
}

bool vkml_try_load(const vkml_scope *s, const vkml_data_source *source, vkml_dtype dtype,
                   vkml_tensor *tensor)
{
    return load(s, source, dtype, s->binder->arena, tensor);
}

vkml_tensor vkml_load_input(const vkml_scope *s, const vkml_data_source *source, vkml_dtype dtype)
{
    const char *name = source->tensor ? source->tensor : "";
    vkml_tensor tensor;
    bind_must(s, load(s, source, dtype, s->binder->kept.arena, &tensor));
    vkml_kept_entry(s, &source->file->inputs, name, strlen(name), 1);
    return tensor;
}

bool vkml_source_is_input(const vkml_data_source *source)
{
    const vkml_map *inputs = &source->file->inputs;
    if (!source->tensor) {
        return inputs->count != 0;
    }
    return vkml_map_get(inputs, "", 0) ||
           vkml_map_get(inputs, source->tensor, strlen(source->tensor));
}

void vkml_check_output(const vkml_scope *s, const vkml_output *output)
{
    const vkml_tensor *tensor = &output->content.tensor;
    const vkml_job_buffer *buffer = output->view.buffer;
    if (!tensor->dtype && !vkml_path_has_extension(output->path, ".bin")) {
        vkml_refuse(s, output->json,
                    "'%s' holds %s, which mixes types, so only a .bin file can take it",
                    buffer->name, buffer->layout.type->name);
    }
    bool fits = vkml_tensor_can_save(output->path, tensor, s->err);
    bind_must(s, vkml_placed_under(fits, output->json, s->err));
}

static void add_save(const vkml_scope *s, const vkml_output *output, const vkml_data_file *file)
{
    vkml_bound *bound = s->binder->bound;
    if (file->reference) {
        vkml_refuse(s, output->json, "%s is the reference at %s:%u, which only --update may write",
                    output->path, file->reference->path, file->reference->line);
    }
    vkml_check_output(s, output);
    if (bound->options->save) {
        bind_must_at(s, output->json, vkml_store_check_save(bound->store, output->path, s->err));
    }
    bind_must(s, vkml_outputs_add(s->binder->arena, &bound->saves, output, s->err));
}

static void reshape(const vkml_scope *s, const vkml_expr *expr, vkml_tensor *tensor)
{
    vkml_shape shape = vkml_dims_pin(s, vkml_evaluate_dims(s, expr));
    if (vkml_shape_count(&shape) != vkml_shape_count(&tensor->shape)) {
        vkml_refuse(s, expr->json, "a buffer of shape %s cannot be saved as %s",
                    vkml_shape_format(&tensor->shape).text, vkml_shape_format(&shape).text);
    }
    tensor->shape = shape;
}

void vkml_bind_save(const vkml_scope *s, const vkml_save_expr *save)
{
    vkml_slice slice = vkml_use_slice(s, save->view);
    if (!vkml_slice_is_ready(s, &slice) || s->binder->is_draft) {
        return;
    }
    vkml_view view = vkml_slice_view(s, slice);
    vkml_data_source target = vkml_find_source(s, save->file, save->tensor);
    const char *path = bind_must_have(
        s, vkml_bundle_outside(s->frame->job->bundle, s->binder->arena, target.path, s->err));
    vkml_named_tensor content = {target.tensor ? target.tensor : save->view->text,
                                 vkml_view_describe(&view)};
    vkml_output output = {slice.json, path, target.file->resolved_path, content, .view = view};
    if (save->shape) {
        reshape(s, save->shape, &output.content.tensor);
    }
    const vkml_widths *widths = &slice.buffer->declaration->widths;
    size_t parts = save->shape || slice.sliced ? 0 : vkml_layers_parts(widths, path);
    if (!parts) {
        add_save(s, &output, target.file);
    }
    for (size_t part = 0; part < parts; part++) {
        output.view.shape = vkml_layers_shape(widths, part);
        output.content = (vkml_named_tensor){vkml_layers_name(s, target.tensor, part),
                                             vkml_view_describe(&output.view)};
        add_save(s, &output, target.file);
        output.view.first += vkml_shape_count(&output.view.shape);
    }
}
