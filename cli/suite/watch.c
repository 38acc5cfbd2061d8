/* Whether a file has changed is decided by stat alone, which sees through links, renames and
 * missing folders, and works on any file system. Inotify only says when to look at once. */
#include "cli/suite/watch.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/map.h"
#include "cli/suite/discover.h"

enum {
    QUIET_MS = 4,       /* an editor saves in several steps, which come closer than this */
    MOST_BURSTS = 25,   /* of events to sit out, in a folder that is never quiet */
    LOOK_EVERY_MS = 500 /* for the changes that inotify misses, and during a round */
};

/* Ending a round costs its warm worker, and so is for slow rounds only. */
#define SLOW_ROUND_NS UINT64_C(2000000000)

typedef struct {
    const char *path;
    vkml_file_stamp state; /* as the round saw it */
    bool current;          /* the last round read it */
} watched_file;

struct vkml_watch {
    const vkml_strings *roots;
    int inotify; /* or -1 */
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
    *watch = (vkml_watch){.roots = roots, .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    return watch;
}

void vkml_watch_destroy(vkml_watch *watch)
{
    if (!watch) {
        return;
    }
    if (watch->inotify >= 0) {
        close(watch->inotify);
    }
    vkml_arena_release(&watch->arena);
    free(watch);
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t file_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

static bool has_changed(const watched_file *file)
{
    return !vkml_file_stamps_equal(vkml_file_stamp_of(file->path), file->state);
}

static void listen_to_folder(const vkml_watch *watch, const char *path)
{
    inotify_add_watch(watch->inotify, path,
                      IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_ATTRIB);
}

/* To its folder, since an editor may save by putting another file in its place. */
static void listen_to_file(const vkml_watch *watch, const char *path)
{
    char real[PATH_MAX], folder[PATH_MAX];
    path = realpath(path, real) ? real : path;
    snprintf(folder, sizeof folder, "%.*s.", (int)(vkml_path_name(path) - path), path);
    listen_to_folder(watch, folder);
}

static uint64_t survey_roots(const vkml_watch *watch)
{
    vkml_arena arena = {0};
    vkml_discovery found;
    vkml_error ignored;
    uint64_t hash = vkml_discover(watch->roots, &arena, &found, &ignored);
    VKML_EACH(const char *, path, &found.files) {
        hash = XXH3_64bits_withSeed(*path, strlen(*path), hash);
    }
    VKML_EACH(const char *, path, &found.folders) {
        listen_to_folder(watch, *path);
    }
    vkml_arena_release(&arena);
    return hash;
}

void vkml_watch_begin(vkml_watch *watch)
{
    watch->began_ns = file_clock_ns();
    watch->next_look_ns = vkml_now_ns() + SLOW_ROUND_NS;
    watch->listing = survey_roots(watch);
    VKML_EACH(watched_file *, file, &watch->files) {
        (*file)->state = vkml_file_stamp_of((*file)->path);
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
        vkml_file_stamp state = vkml_file_stamp_of(file->path);
        bool fresh = state.changed_ns > watch->began_ns && state.changed_ns <= file_clock_ns();
        file->state = fresh ? (vkml_file_stamp){0} : state;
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
        vkml_file_stamp state = vkml_file_stamp_of((*file)->path);
        if (vkml_file_stamps_equal(state, (*file)->state)) {
            continue;
        }
        VKML_EACH(const char *, path, paths) {
            vkml_file_stamp written =
                vkml_file_stamp_of(*path); /* the same file may go by two paths */
            if (written.inode && vkml_file_stamps_equal(written, state)) {
                (*file)->state = state;
            }
        }
    }
}

/* True if any event came in time. Without inotify it only waits. */
static bool drain_events(const vkml_watch *watch, int wait_ms)
{
    char events[16 * 1024];
    return poll(&(struct pollfd){.fd = watch->inotify, .events = POLLIN}, 1, wait_ms) > 0 &&
           read(watch->inotify, events, sizeof events) > 0;
}

const char *vkml_watch_wait(vkml_watch *watch, vkml_error *err)
{
    while (watch->error.status == VKML_OK) {
        const char *changed = find_change(watch, false);
        if (changed || survey_roots(watch) != watch->listing) {
            return changed ? changed : "the list of files";
        }
        int wait_ms = LOOK_EVERY_MS;
        for (int i = 0; i < MOST_BURSTS && drain_events(watch, wait_ms); i++) {
            wait_ms = QUIET_MS;
        }
    }
    *err = watch->error;
    return NULL;
}
