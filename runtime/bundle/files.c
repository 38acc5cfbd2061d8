/* A job's files in a bundle. Their names tell nothing of where the job or vkml was. */
#include <string.h>

#include "runtime/bundle/bundle.h"

const char *vkml_bundle_path(const vkml_bundle *bundle, vkml_arena *arena, const char *file,
                             const char *path, vkml_error *err)
{
    /* A path that the job spells in full must not pass for one from its folder. */
    return bundle && !bundle->path && path[0] == '/' ? vkml_format(arena, err, "/.%s", path)
                                                     : vkml_path_beside(arena, file, path, err);
}

const char *vkml_bundle_source_path(const vkml_bundle *bundle, vkml_arena *arena, const char *file,
                                    const char *path, vkml_error *err)
{
    if (!bundle) {
        return vkml_source_beside(arena, file, path, err);
    }
    return vkml_skip_prefix(&path, VKML_LIBRARY_PREFIX)
               ? vkml_format(arena, err, "%s%s", bundle->library, path)
               : vkml_bundle_path(bundle, arena, file, path, err);
}

static bool skip_folder(const vkml_bundle *bundle, const char **path)
{
    return (**path == '/') == (*bundle->folder == '/') && vkml_skip_prefix(path, bundle->folder);
}

/* Drops each "." and each "folder/..", in place. */
static void normalize(char *path)
{
    char *floor = path + (*path == '/'), *end = floor;
    for (const char *part = floor; *part;) {
        size_t length = strcspn(part, "/"), with_slash = length + (part[length] == '/');
        bool is_up = length == 2 && vkml_starts_with(part, "..");
        if (is_up && end > floor) {
            do {
                end--;
            } while (end > floor && end[-1] != '/');
        } else if (length > 1 || (length && *part != '.')) {
            memmove(end, part, with_slash);
            end += with_slash;
            floor = is_up ? end : floor;
        }
        part += with_slash;
    }
    *end = '\0';
}

const char *vkml_bundle_name(const vkml_bundle *bundle, vkml_arena *arena, const char *path,
                             vkml_error *err)
{
    if (!bundle) {
        return vkml_path_resolve(arena, path, err);
    }
    bool in_library = vkml_skip_prefix(&path, bundle->library);
    if (!in_library) {
        skip_folder(bundle, &path);
    }
    char *name =
        (char *)vkml_format(arena, err, "%s%s", in_library ? VKML_BUNDLE_LIBRARY : "", path);
    if (name) {
        normalize(name + (in_library ? strlen(VKML_BUNDLE_LIBRARY) : 0));
    }
    return name;
}

const char *vkml_bundle_outside(const vkml_bundle *bundle, vkml_arena *arena, const char *path,
                                vkml_error *err)
{
    return vkml_bundle_is_loaded(bundle) && skip_folder(bundle, &path)
               ? vkml_path_beside(arena, bundle->path, path, err)
               : path;
}

void vkml_bundle_advise(const vkml_bundle *bundle, vkml_error *err)
{
    const char *lead = "\nit was compiled for ";
    VKML_EACH(const vkml_entry, entry, &bundle->entries) {
        if (entry->kind == VKML_ENTRY_DEVICE) {
            vkml_error_append(err, "%s%s", lead, entry->name);
            lead = "; ";
        }
    }
    VKML_EACH(const vkml_setting, param, &bundle->params) {
        vkml_error_append(err, "%s -p %s=%s", param == bundle->params.items ? ", with" : "",
                          param->name, param->value);
    }
    vkml_error_append(err, "\nrun `vkml compile` again with a --device for this device, and with "
                           "these params and buffers in -p or in the job's 'matrix'");
}

/* `*root` is NULL if a loaded bundle has no such entry. */
static bool load_json(vkml_bundle *bundle, vkml_arena *arena, vkml_entry_kind kind,
                      const char *named_by, const char *path, const vkml_json **root,
                      vkml_error *err)
{
    *root = NULL;
    vkml_entry fresh = {kind, .name = vkml_bundle_name(bundle, arena, named_by, err)};
    if (!fresh.name || (!bundle->path && !(vkml_file_read(bundle->arena, path, &fresh.data, err) &&
                                           vkml_bundle_add(bundle, fresh, err)))) {
        return false;
    }
    const vkml_entry *entry = vkml_bundle_find(bundle, kind, fresh.name);
    if (!entry) {
        return true;
    }
    const char *text = vkml_text_of(arena, entry->data, err);
    if (!text) {
        vkml_error_move(err, (vkml_loc){.path = path});
        return false;
    }
    *root = vkml_json_parse(arena, text, path, err);
    return *root != NULL;
}

const vkml_json *vkml_bundle_load_job(vkml_bundle *bundle, vkml_arena *arena, const char *path,
                                      vkml_error *err)
{
    if (!bundle) {
        return vkml_json_load(arena, path, err);
    }
    const vkml_json *root = NULL;
    if (vkml_path_is_bundle(path)) {
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "a bundle cannot hold another; call the job that this one was made from");
    } else if (load_json(bundle, arena, VKML_ENTRY_JOB, path, path, &root, err) && !root) {
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "the bundle lacks this job, which the device, params and buffers lead to");
        vkml_bundle_advise(bundle, err);
    }
    return root;
}

bool vkml_bundle_load_tuning(vkml_bundle *bundle, vkml_arena *arena, vkml_entry_kind kind,
                             const char *job_path, const char *path, const vkml_json **root,
                             vkml_error *err)
{
    *root = NULL;
    if (!vkml_bundle_is_loaded(bundle) && !vkml_file_exists(path)) {
        return true;
    }
    return bundle ? load_json(bundle, arena, kind, job_path, path, root, err)
                  : (*root = vkml_json_load(arena, path, err)) != NULL;
}

bool vkml_bundle_map_data(void *context, vkml_arena *arena, const char *path, vkml_bytes *bytes,
                          vkml_error *err)
{
    vkml_bundle *bundle = context;
    const char *name = vkml_bundle_name(bundle, arena, path, err);
    if (!name) {
        return false;
    }
    const vkml_entry *entry = vkml_bundle_find(bundle, VKML_ENTRY_DATA, name);
    if (entry) {
        *bytes = entry->data;
        return true;
    }
    if (!bundle->path) {
        return vkml_file_map(bundle->arena, path, bytes, err) &&
               vkml_bundle_add(bundle, (vkml_entry){VKML_ENTRY_DATA, name, *bytes}, err);
    }
    const char *outside = vkml_bundle_outside(bundle, arena, path, err);
    if (outside && !vkml_file_exists(outside)) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = outside},
                         "there is no such file, and %s does not hold it; copy it here, or "
                         "compile the job with --embed-data",
                         bundle->path);
    }
    return outside && vkml_file_map(arena, outside, bytes, err);
}
