/* Whether a file has changed is decided by looking at it, which sees through links, renames and
 * missing folders, and works on any file system. The notifier only says when to look at once. */
#include "cli/suite/private.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/map.h"

enum {
    QUIET_MS = 4,       /* an editor saves in several steps, which come closer than this */
    MOST_BURSTS = 25,   /* of events to sit out, in a folder that is never quiet */
    LOOK_EVERY_MS = 500 /* for the changes that the notifier misses, and during a round */
};

/* Ending a round costs its warm worker, and so is for slow rounds only. */
#define SLOW_ROUND_NS UINT64_C(2000000000)

typedef struct {
    const char *path;
    vkml_file_info state; /* as the round saw it */
    bool current;         /* the last round read it */
} watched_file;

struct vkml_watch {
    const vkml_strings *roots;
    vkml_notifier *notifier;
    vkml_arena arena;
    vkml_map by_path;
    VKML_LIST(watched_file *) files;
    uint64_t listing;      /* a hash of the test files' paths */
    uint64_t began_ns;     /* by the clock of file times */
    uint64_t next_look_ns; /* 0 outside a round */
    vkml_error error;      /* a lack of memory, kept for vkml_watch_wait */
};

vkml_watch *vkml_watch_create(const vkml_strings *roots, vkml_error *err)
{
    vkml_watch *watch = malloc(sizeof *watch);
    if (!watch) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for --watch");
        return NULL;
    }
    *watch = (vkml_watch){.roots = roots};
    watch->notifier = vkml_notifier_create(&watch->arena, err);
    if (!watch->notifier) {
        vkml_watch_destroy(watch);
        return NULL;
    }
    return watch;
}

void vkml_watch_destroy(vkml_watch *watch)
{
    if (!watch) {
        return;
    }
    vkml_arena_release(&watch->arena);
    free(watch);
}

static bool has_changed(const watched_file *file)
{
    return !vkml_file_is_unchanged(vkml_file_about(file->path), file->state);
}

/* To its folder, since an editor may save by putting another file in its place. */
static void listen_to_file(const vkml_watch *watch, const char *path)
{
    vkml_arena arena = {0};
    vkml_error ignored;
    const char *real = vkml_path_resolve(&arena, path, &ignored);
    const char *folder = real ? vkml_path_beside(&arena, real, ".", &ignored) : NULL;
    if (folder) {
        vkml_notifier_add(watch->notifier, folder);
    }
    vkml_arena_release(&arena);
}

static uint64_t scan_roots(const vkml_watch *watch)
{
    vkml_arena arena = {0};
    vkml_discovery found;
    vkml_error ignored;
    uint64_t hash = vkml_discover(watch->roots, &arena, &found, &ignored);
    VKML_EACH(const char *, path, &found.files) {
        hash = XXH3_64bits_withSeed(*path, strlen(*path), hash);
    }
    VKML_EACH(const char *, path, &found.folders) {
        vkml_notifier_add(watch->notifier, *path);
    }
    vkml_arena_release(&arena);
    return hash;
}

void vkml_watch_begin(vkml_watch *watch)
{
    watch->began_ns = vkml_calendar_ns();
    watch->next_look_ns = vkml_now_ns() + SLOW_ROUND_NS;
    watch->listing = scan_roots(watch);
    VKML_EACH(watched_file *, file, &watch->files) {
        (*file)->state = vkml_file_about((*file)->path);
        (*file)->current = false;
    }
}

void vkml_watch_end(vkml_watch *watch)
{
    watch->next_look_ns = 0;
    VKML_EACH(watched_file *, file, &watch->files) {
        if ((*file)->current) {
            listen_to_file(watch, (*file)->path);
        }
    }
}

void vkml_watch_receive(void *context, const vkml_event *event)
{
    vkml_watch *watch = context;
    vkml_arena *arena = &watch->arena;
    size_t length = strlen(event->text);
    watched_file *file =
        vkml_map_make(arena, &watch->by_path, event->text, length, sizeof *file, &watch->error);
    if (file && !file->path) {
        file->path = vkml_arena_copy(arena, event->text, length, &watch->error);
        if (!file->path || !VKML_APPEND(arena, &watch->files, file, &watch->error)) {
            return;
        }
        /* News of a file comes after it was read, perhaps long after, and it may have changed. */
        vkml_file_info state = vkml_file_about(file->path);
        bool fresh = state.changed_ns > watch->began_ns && state.changed_ns <= vkml_calendar_ns();
        file->state = fresh ? (vkml_file_info){0} : state;
    }
    if (file) {
        file->current = true;
    }
}

/* A round never writes a source, so a change to one is sure to be the user's. */
static bool is_source(const char *path)
{
    return vkml_path_has_extension(path, ".slang") || vkml_path_is_json(path);
}

static const char *find_change(const vkml_watch *watch, bool only_sources)
{
    VKML_EACH(watched_file *const, file, &watch->files) {
        if ((*file)->current && (!only_sources || is_source((*file)->path)) && has_changed(*file)) {
            return (*file)->path;
        }
    }
    return NULL;
}

bool vkml_watch_is_obsolete(void *context)
{
    vkml_watch *watch = context;
    if (!watch->next_look_ns || vkml_now_ns() < watch->next_look_ns) {
        return false;
    }
    watch->next_look_ns = vkml_now_ns() + LOOK_EVERY_MS * UINT64_C(1000000);
    return find_change(watch, true);
}

void vkml_watch_accept(vkml_watch *watch, const vkml_strings *paths)
{
    if (!paths->count) {
        return;
    }
    VKML_EACH(watched_file *, file, &watch->files) {
        vkml_file_info state = vkml_file_about((*file)->path);
        if (vkml_file_is_unchanged(state, (*file)->state)) {
            continue;
        }
        VKML_EACH(const char *, path, paths) {
            vkml_file_info written = vkml_file_about(*path); /* the same file may go by two paths */
            if (written.inode && vkml_file_is_unchanged(written, state)) {
                (*file)->state = state;
            }
        }
    }
}

const char *vkml_watch_wait(vkml_watch *watch, vkml_error *err)
{
    while (watch->error.status == VKML_OK) {
        const char *changed = find_change(watch, false);
        if (changed || scan_roots(watch) != watch->listing) {
            return changed ? changed : "the list of files";
        }
        int wait_ms = LOOK_EVERY_MS;
        for (int i = 0; i < MOST_BURSTS && vkml_notifier_wait(watch->notifier, wait_ms); i++) {
            wait_ms = QUIET_MS;
        }
    }
    *err = watch->error;
    return NULL;
}
