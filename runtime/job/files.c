#include "runtime/job/files.h"

#include <string.h>

/* A file is kept under its resolved path, and under each spelling of that. */
static vkml_job_file **slot_for(vkml_case *owner, const char *path, vkml_error *err)
{
    return vkml_map_make(&owner->arena, &owner->files_by_path, path, strlen(path),
                         sizeof(vkml_job_file *), err);
}

vkml_job_file *vkml_case_file(vkml_case *owner, const char *path, vkml_error *err)
{
    vkml_job_file **spelt = slot_for(owner, path, err);
    if (!spelt || *spelt) {
        return spelt ? *spelt : NULL;
    }
    vkml_job_file file = {.resolved_path = vkml_path_resolve(&owner->arena, path, err)};
    vkml_job_file **resolved = file.resolved_path ? slot_for(owner, file.resolved_path, err) : NULL;
    if (!resolved) {
        return NULL;
    }
    *resolved = *resolved ? *resolved : vkml_arena_copy(&owner->arena, &file, sizeof file, err);
    *spelt = *resolved;
    return *spelt;
}

bool vkml_source_read(const vkml_scope *scope, const vkml_json *object, vkml_file_source *source,
                      vkml_error *err)
{
    const vkml_json *tensor = vkml_json_get(object, "tensor");
    *source = (vkml_file_source){.json = vkml_json_get(object, "file")};
    source->path = vkml_scope_path(scope, source->json, err);
    source->file = source->path ? vkml_case_file(scope->owner, source->path, err) : NULL;
    return source->file && (!tensor || (source->tensor = vkml_scope_text(scope, tensor, err)));
}

bool vkml_source_load(const vkml_scope *scope, const vkml_file_source *source, vkml_dtype dtype,
                      vkml_tensor *tensor, vkml_error *err)
{
    vkml_emit(vkml_context_events(scope->owner->context), VKML_EVENT_FILE_READ, "%s", source->path);
    return vkml_placed_under(vkml_store_read(scope->owner->store, scope->arena, source->path,
                                             source->tensor, dtype, tensor, err),
                             source->json, err);
}

bool vkml_source_note_input(vkml_case *owner, const vkml_file_source *source, vkml_error *err)
{
    const char *tensor = source->tensor ? source->tensor : "";
    return vkml_map_make(&owner->arena, &source->file->inputs, tensor, strlen(tensor), 1, err);
}

bool vkml_source_is_input(const vkml_file_source *source)
{
    const vkml_map *inputs = &source->file->inputs;
    if (!source->tensor) {
        return inputs->count != 0;
    }
    return vkml_map_get(inputs, "", 0) ||
           vkml_map_get(inputs, source->tensor, strlen(source->tensor));
}
