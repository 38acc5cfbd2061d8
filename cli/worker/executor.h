/* What does the tasks: in a worker process or, under --no-fork, in the parent. */
#ifndef VKML_CLI_WORKER_EXECUTOR_H
#define VKML_CLI_WORKER_EXECUTOR_H

#include "cli/worker.h"

/* Memory that a worker shares with its parent. Writing to it costs no system call, and it outlives
 * a crash. A wild pointer may reach it, so the parent bounds the strings that it reads. */
typedef struct {
    char activity[256], device[256];
    uint64_t done, total;

    /* Of the task that ended last. */
    vkml_error error;
    vkml_usage usage;
    bool spent; /* the worker should be replaced */
} vkml_slate;

/* Set the first three members, and leave the rest zero. It must not move once it has run. */
typedef struct {
    const vkml_pool_desc *desc;
    vkml_slate *slate;
    vkml_events parent; /* gets the events that the slate does not hold */

    vkml_context *context;
    vkml_arena arena, memo_arena;
    void *memo;
    int loaded_count;              /* of Slang and the driver */
    uint64_t first_resident_bytes; /* after the task that loaded the later of those */
} vkml_executor;

/* `request` is JSON, or "" for none. Returns the result as JSON for the caller to free, or NULL
 * for lack of memory; the rest of the outcome is on the slate. */
char *vkml_executor_run(vkml_executor *executor, vkml_work *work, const char *request);

void vkml_executor_finish(vkml_executor *executor);

#endif
