/* Work that needs Slang or Vulkan is done in worker processes, since compilers and drivers crash
 * and a dispatch cannot be cancelled. The parent prints a task's events as -q, -v and --json ask,
 * keeps the time-out, and turns a crash or a time-out into a VKML_ERR_ENVIRONMENT that names the
 * activity. The next task then gets a new worker. */
#ifndef VKML_CLI_WORKER_WORKER_H
#define VKML_CLI_WORKER_WORKER_H

#include <cjson/cJSON.h>

#include "base/tensor/store.h"
#include "cli/common/options.h"
#include "runtime/plan/device.h"

/* To be called first. From now on Ctrl-C and its like end every worker, say so, and then end the
 * program. */
void vkml_workers_prepare(void);

/* Whether a worker exited with a failure after its last task, as it does under a sanitizer that
 * found a leak. */
bool vkml_workers_any_ended_badly(void);

/* A task as its worker sees it. */
typedef struct {
    const vkml_options *options;
    const void *shared;   /* from vkml_pool_desc */
    vkml_store *store;    /* likewise */
    vkml_device *device;  /* the worker's, set up by --device and --no-cache, with its events */
    vkml_arena *arena;    /* cleared after the task */
    const cJSON *request; /* or NULL; its member "device" takes the place of --device */
    cJSON *result;        /* an empty object to fill in; it is sent even if the task fails */

    /* What one task leaves for the later ones of the same worker, which must not count on it. */
    vkml_arena *memo_arena;
    void *memo;
} vkml_task;

/* Never prints: it emits events, and returns the rest in the result. */
typedef bool vkml_work(vkml_task *task, vkml_error *err);

typedef struct {
    uint64_t slang_ns, driver_ns; /* of the task's time */
    uint64_t peak_bytes;          /* of the worker's memory so far */
} vkml_usage;

/* How a task ended. What it points to lasts until the next call on its pool. */
typedef struct {
    size_t tag;
    vkml_error error;    /* its status is VKML_OK if the task succeeded */
    const cJSON *result; /* NULL after a crash or a time-out */
    const char *device;  /* the name of the device that the worker has opened; or NULL */
    /* Under `capture`, what would have gone to standard output and error; else "". */
    const char *output, *diagnostics;
    double seconds;
    vkml_usage usage;
    size_t worker; /* counts the pool's workers, in the order they started */
} vkml_outcome;

/* Runs one task in a worker of its own. What the outcome points to belongs to the arena. */
void vkml_work_once(const vkml_options *options, vkml_work *work, vkml_arena *arena,
                    vkml_outcome *outcome);

typedef struct {
    const vkml_options *options;
    /* Workers are forked as they are needed, and so see the parent's memory. This, and all that it
     * leads to, must not change while the pool exists. */
    const void *shared;
    vkml_store *store;      /* of which each worker gets a copy, with the same journal; or NULL */
    size_t size;            /* the most tasks that run at once; zero is one */
    double timeout_seconds; /* where --timeout is not given; zero is none */
    bool capture;           /* keeps prints and warnings for the outcome, and shows no progress */
    bool brief;             /* all that the compiler warns a task of takes one line */
    bool saves_memory;      /* the compiler does not favor speed */
    vkml_events files;      /* gets each VKML_EVENT_FILE_READ */
    /* Asked a few times a second, with `files.context`, whether to cancel all tasks; or NULL. */
    bool (*is_obsolete)(void *context);
} vkml_pool_desc;

/* Long-lived workers, which keep their compiler and device from task to task. */
typedef struct vkml_pool vkml_pool;

vkml_pool *vkml_pool_create(const vkml_pool_desc *desc, vkml_error *err);

/* Drops any task that has not ended. */
void vkml_pool_destroy(vkml_pool *pool);

/* Drops them likewise, and lets the warnings that were shown be shown again. Idle workers stay. */
void vkml_pool_cancel(vkml_pool *pool);

/* Queues a task, and deletes `request`, which may be NULL. Tasks start in order, in vkml_pool_next,
 * each on the first idle worker. */
bool vkml_pool_submit(vkml_pool *pool, vkml_work *work, cJSON *request, size_t tag,
                      vkml_error *err);

/* Waits for the next task to end. False if none is left. */
bool vkml_pool_next(vkml_pool *pool, vkml_outcome *outcome);

/* Runs one task to its end with nothing beside it, as timing needs. The pool must have no other. */
void vkml_pool_run(vkml_pool *pool, vkml_work *work, cJSON *request, vkml_outcome *outcome);

#endif
