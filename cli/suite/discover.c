/* Finds the files that may hold tests. */
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "cli/suite/private.h"
#include "runtime/bundle/bundle.h"

typedef struct {
    vkml_arena *arena;
    vkml_discovery *found;
    vkml_map seen;
    vkml_file_info output;
    vkml_error *err;
} folder_walk;

static bool may_hold_tests(const char *path)
{
    return vkml_path_has_extension(path, ".slang") ||
           (vkml_path_is_json(path) && !vkml_path_has_extension(path, ".tuning.json") &&
            !vkml_path_has_extension(path, ".schema.json"));
}

/* Adds `path` to the list, unless another path has led to this name in this folder. */
static bool add_once(folder_walk *walk, vkml_file_info folder, const char *name, const char *path,
                     vkml_strings *list)
{
    const char *key = vkml_format(walk->arena, walk->err, "%" PRIx64 " %" PRIx64 " %s",
                                  folder.device, folder.inode, name);
    bool *seen =
        key ? vkml_map_make(walk->arena, &walk->seen, key, strlen(key), sizeof *seen, walk->err)
            : NULL;
    if (!seen || *seen) {
        return seen;
    }
    *seen = true;
    return VKML_APPEND(walk->arena, list, path, walk->err);
}

/* Such a link makes a loop, and following it even once could lead far outside what was asked for.
 */
static bool leads_back_up(const folder_walk *walk, const char *link, const char *folder)
{
    const char *above = vkml_path_resolve(walk->arena, link, walk->err);
    const char *below = vkml_path_resolve(walk->arena, folder, walk->err);
    if (!above || !below) {
        return false;
    }
    size_t length = strcmp(above, "/") == 0 ? 0 : strlen(above);
    return strncmp(above, below, length) == 0 && below[length] == '/';
}

static bool visit_folder(folder_walk *walk, const char *path, vkml_file_info folder);

static bool visit_entry(folder_walk *walk, const char *folder_path, vkml_file_info folder,
                        const vkml_folder_entry *entry)
{
    bool candidate = may_hold_tests(entry->name);
    if (entry->name[0] == '.' || (entry->kind == VKML_FILE_REGULAR && !candidate)) {
        return true;
    }
    const char *slash = folder_path[strlen(folder_path) - 1] == '/' ? "" : "/";
    const char *path =
        vkml_format(walk->arena, walk->err, "%s%s%s", folder_path, slash, entry->name);
    if (!path) {
        return false;
    }
    vkml_file_info file = vkml_file_about(path);
    if (file.kind == VKML_FILE_FOLDER) {
        return (entry->kind != VKML_FILE_FOLDER && leads_back_up(walk, path, folder_path)) ||
               visit_folder(walk, path, file);
    }
    /* A broken link stays a candidate, so that its test fails and does not vanish. The output does
     * not, as in `vkml test . --json > results.json`. */
    if (file.kind != VKML_FILE_ABSENT) {
        candidate &= file.kind == VKML_FILE_REGULAR && !vkml_file_is_same(file, walk->output);
    }
    return !candidate || add_once(walk, folder, entry->name, path, &walk->found->files);
}

static bool visit_folder(folder_walk *walk, const char *path, vkml_file_info folder)
{
    size_t known_count = walk->found->folders.count;
    if (!add_once(walk, folder, "", path, &walk->found->folders)) {
        return false;
    }
    if (walk->found->folders.count == known_count) {
        return true;
    }
    vkml_folder_entries entries = {0};
    bool ok = vkml_folder_list(walk->arena, path, &entries, walk->err);
    for (size_t i = 0; ok && i < entries.count; i++) {
        ok = visit_entry(walk, path, folder, &entries.items[i]);
    }
    return ok;
}

static bool visit_root(folder_walk *walk, const char *path)
{
    vkml_file_info file;
    if (!vkml_file_inspect(path, &file, walk->err)) {
        return false;
    }
    if (file.kind == VKML_FILE_FOLDER) {
        return visit_folder(walk, path, file);
    }
    /* A bundle is a test only if it is named: one in a folder may be an outdated product. */
    if (!may_hold_tests(path) && !vkml_path_is_bundle(path)) {
        return VKML_APPEND(walk->arena, &walk->found->unfit, path, walk->err);
    }
    const char *folder_path = vkml_path_beside(walk->arena, path, ".", walk->err);
    return folder_path && add_once(walk, vkml_file_about(folder_path), vkml_path_name(path), path,
                                   &walk->found->files);
}

bool vkml_discover(const vkml_strings *paths, vkml_arena *arena, vkml_discovery *found,
                   vkml_error *err)
{
    *found = (vkml_discovery){0};
    folder_walk walk = {
        .arena = arena, .found = found, .output = vkml_file_behind(stdout), .err = err};
    VKML_EACH(const char *, path, paths) {
        if (!visit_root(&walk, *path)) {
            return false;
        }
    }
    return true;
}
