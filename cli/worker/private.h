/* The parts of a pool. */
#ifndef VKML_CLI_WORKER_PRIVATE_H
#define VKML_CLI_WORKER_PRIVATE_H

#include <poll.h>

#include "base/text.h"
#include "cli/worker/worker.h"

/* ---- Messages between a worker and its parent, over a stream socket. */

typedef struct {
    enum {
        VKML_MESSAGE_TASK,
        VKML_MESSAGE_EVENT,
        VKML_MESSAGE_RESULT,
    } kind;
    vkml_work *work; /* of a task: a fork has its functions where its parent does */
    vkml_event_kind event;
} vkml_message;

/* Start with `{.fd = socket}`. */
typedef struct {
    int fd;
    char *received;
    size_t start, end, capacity; /* the bytes from `start` to `end` are still to be taken */
} vkml_channel;

/* False if the other end is gone. */
bool vkml_channel_send(const vkml_channel *channel, vkml_message message, const char *text);

/* Reads what has arrived, or with `wait` what arrives next. False if the other end is gone. */
bool vkml_channel_read(vkml_channel *channel, bool wait);

/* Takes the next message that has been read whole, and returns its text, which lasts until the next
 * read. NULL if there is none. */
const char *vkml_channel_take(vkml_channel *channel, vkml_message *message);

void vkml_channel_close(vkml_channel *channel);

/* ---- What does the tasks: in a worker process or, under --no-fork, in the parent. */

/* Memory that a worker shares with its parent. Writing to it costs no system call, and it outlives
 * a crash. A wild pointer may reach it, so the parent bounds the strings that it reads. */
typedef struct {
    char activity[256], device[256];
    uint64_t done, total;

    /* Of the task that ended last. */
    vkml_error error;
    vkml_usage usage;
    bool spent; /* the worker should be replaced */
} vkml_scoreboard;

/* Set the first three members, and leave the rest zero. It must not move once it has run. */
typedef struct {
    const vkml_pool_desc *desc;
    vkml_scoreboard *scoreboard;
    vkml_events parent; /* gets the events that the scoreboard does not hold */

    vkml_device *device;
    char device_name[32]; /* that a request last asked for */
    vkml_arena arena, memo_arena;
    void *memo;
    int loaded_count;              /* of Slang and the driver */
    uint64_t first_resident_bytes; /* after the task that loaded the later of those */
} vkml_executor;

/* `request` is JSON, or "" for none. Returns the result as JSON for the caller to free, or NULL
 * for lack of memory; the rest of the outcome is on the scoreboard. */
char *vkml_executor_run(vkml_executor *executor, vkml_work *work, const char *request);

void vkml_executor_finish(vkml_executor *executor);

/* ---- A worker process as its parent sees it, and the signals that end them both. */

typedef struct vkml_process vkml_process;

/* `events` gets the worker's events, and as VKML_EVENT_STRAY whatever else it writes. */
vkml_process *vkml_process_start(const vkml_pool_desc *desc, vkml_events events, vkml_error *err);

/* Tells the worker that no task will follow. */
void vkml_process_hang_up(vkml_process *process);

/* Frees the process. One that is idle first gets time to close its device, so that the driver
 * writes its own cache. Returns the status as waitpid gives it. */
int vkml_process_stop(vkml_process *process);

/* A copy of the scoreboard, whose strings are sure to end. */
void vkml_process_read_scoreboard(const vkml_process *process, vkml_scoreboard *scoreboard);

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

/* ---- Where the events of a worker's task go: to the user at once, or into texts for its outcome.
 */

/* The warnings that were shown, so that the cases of a matrix do not repeat them. */
typedef struct {
    uint64_t hashes[256];
    size_t count;
} vkml_warning_log;

/* Set the first two members, then call vkml_relay_begin. It must not move after that. */
typedef struct {
    const vkml_pool_desc *desc;
    vkml_warning_log *warnings;

    bool capturing;
    vkml_arena arena;
    vkml_text output, diagnostics;
    vkml_text first_warning; /* of the compiler, where those are counted and not shown */
    size_t warning_count;
} vkml_relay;

/* Starts on a task, and forgets the last. */
void vkml_relay_begin(vkml_relay *relay);

/* For vkml_events, with the relay as the context. */
void vkml_relay_receive(void *context, const vkml_event *event);

/* Copies what was captured to the outcome. Events that come between tasks are shown at once. */
void vkml_relay_end(vkml_relay *relay, vkml_arena *arena, vkml_outcome *outcome);

#endif
