#include "cli/suite/discover.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

typedef struct {
    vkml_arena *arena;
    vkml_discovery *found;
    vkml_map seen;
    struct stat output;
    vkml_error *err;
} folder_walk;

bool vkml_path_is_json(const char *path)
{
    return vkml_path_has_extension(path, ".json") || vkml_path_has_extension(path, ".jsonc");
}

static bool may_hold_tests(const char *path)
{
    return vkml_path_has_extension(path, ".slang") ||
           (vkml_path_is_json(path) && !vkml_path_has_extension(path, ".tuning.json") &&
            !vkml_path_has_extension(path, ".schema.json"));
}

/* Adds `path` to the list, unless another path has led to this name in this folder. */
static bool add_once(folder_walk *walk, const struct stat *folder, const char *name,
                     const char *path, vkml_strings *list)
{
    const char *key = vkml_format(walk->arena, walk->err, "%jx %jx %s", (uintmax_t)folder->st_dev,
                                  (uintmax_t)folder->st_ino, name);
    bool *seen =
        key ? vkml_map_make(walk->arena, &walk->seen, key, strlen(key), sizeof *seen, walk->err)
            : NULL;
    if (!seen || *seen) {
        return seen;
    }
    *seen = true;
    return VKML_APPEND(walk->arena, list, path, walk->err);
}

static bool fail_to_read(const folder_walk *walk, const char *path)
{
    return vkml_fail(walk->err, VKML_ERR_INPUT, (vkml_loc){.path = path}, "cannot read it: %s",
                     strerror(errno));
}

/* Such a link makes a loop, and following it even once could lead far outside what was asked for.
 */
static bool leads_back_up(const char *link, const char *folder)
{
    char above[PATH_MAX], below[PATH_MAX];
    if (!realpath(link, above) || !realpath(folder, below)) {
        return false;
    }
    size_t length = strcmp(above, "/") == 0 ? 0 : strlen(above);
    return strncmp(above, below, length) == 0 && below[length] == '/';
}

static bool visit_folder(folder_walk *walk, const char *path, const struct stat *folder);

static bool visit_entry(folder_walk *walk, const char *folder_path, const struct stat *folder,
                        const struct dirent *entry)
{
    bool candidate = may_hold_tests(entry->d_name);
    if (entry->d_type == DT_REG && !candidate) {
        return true;
    }
    const char *slash = folder_path[strlen(folder_path) - 1] == '/' ? "" : "/";
    const char *path =
        vkml_format(walk->arena, walk->err, "%s%s%s", folder_path, slash, entry->d_name);
    if (!path) {
        return false;
    }
    /* A broken link stays a candidate, so that its test fails and does not vanish. */
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode)) {
            return (entry->d_type != DT_DIR && leads_back_up(path, folder_path)) ||
                   visit_folder(walk, path, &status);
        }
        /* As in `vkml test . --json > results.json`. */
        bool is_output =
            status.st_dev == walk->output.st_dev && status.st_ino == walk->output.st_ino;
        candidate &= S_ISREG(status.st_mode) && !is_output;
    }
    return !candidate || add_once(walk, folder, entry->d_name, path, &walk->found->files);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool visit_folder(folder_walk *walk, const char *path, const struct stat *folder)
{
    size_t known_count = walk->found->folders.count;
    if (!add_once(walk, folder, "", path, &walk->found->folders)) {
        return false;
    }
    if (walk->found->folders.count == known_count) {
        return true;
    }
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, alphasort); /* by bytes: no locale is set */
    bool ok = count >= 0 || fail_to_read(walk, path);
    for (int i = 0; i < count; i++) {
        ok = ok && visit_entry(walk, path, folder, entries[i]);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool visit_root(folder_walk *walk, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return fail_to_read(walk, path);
    }
    if (S_ISDIR(status.st_mode)) {
        return visit_folder(walk, path, &status);
    }
    if (!may_hold_tests(path)) {
        return VKML_APPEND(walk->arena, &walk->found->unfit, path, walk->err);
    }
    const char *folder_path = vkml_path_beside(walk->arena, path, ".", walk->err);
    return folder_path && (stat(folder_path, &status) == 0 || fail_to_read(walk, folder_path)) &&
           add_once(walk, &status, vkml_path_name(path), path, &walk->found->files);
}

bool vkml_discover(const vkml_strings *paths, vkml_arena *arena, vkml_discovery *found,
                   vkml_error *err)
{
    *found = (vkml_discovery){0};
    folder_walk walk = {.arena = arena, .found = found, .err = err};
    fstat(STDOUT_FILENO, &walk.output);
    VKML_EACH(const char *, path, paths) {
        if (!visit_root(&walk, *path)) {
            return false;
        }
    }
    return true;
}
