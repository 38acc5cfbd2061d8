/* A worker process as its parent sees it, and the signals that end them both. */
#ifndef VKML_CLI_WORKER_PROCESS_H
#define VKML_CLI_WORKER_PROCESS_H

#include <poll.h>

#include "cli/worker/executor.h"

typedef struct vkml_process vkml_process;

/* `events` gets the worker's events, and as VKML_EVENT_STRAY whatever else it writes. */
vkml_process *vkml_process_start(const vkml_pool_desc *desc, vkml_events events, vkml_error *err);

/* Tells the worker that no task will follow. */
void vkml_process_hang_up(vkml_process *process);

/* Frees the process. One that is idle first gets time to close its device, so that the driver
 * writes its own cache. Returns the status as waitpid gives it. */
int vkml_process_stop(vkml_process *process);

/* A copy of the slate, whose strings are sure to end. */
void vkml_process_read_slate(const vkml_process *process, vkml_slate *slate);

/* Whether an idle worker is still there. */
bool vkml_process_is_alive(const vkml_process *process);

/* If the worker is gone, vkml_process_receive says so. */
void vkml_process_send(vkml_process *process, vkml_work *work, const char *request);

enum {
    VKML_PROCESS_FDS = 2
};

/* What to wait on before vkml_process_receive. */
void vkml_process_poll_on(const vkml_process *process, struct pollfd fds[static VKML_PROCESS_FDS]);

typedef enum {
    VKML_PROCESS_WORKING,
    VKML_PROCESS_DONE,
    VKML_PROCESS_LOST,
} vkml_process_state;

/* Passes on the events that have arrived, and never waits. When the task is done, `*result` is its
 * JSON, which lasts until the next call. */
vkml_process_state vkml_process_receive(vkml_process *process, const char **result);

#endif
