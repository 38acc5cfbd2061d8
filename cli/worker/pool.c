/* Gives tasks to workers, and keeps their time-outs. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/common/print.h"
#include "cli/worker/private.h"

enum {
    MOST_WORKERS = 256, /* each takes two of the usual 1024 file descriptors */
    TICK_MS = 100,      /* between looks at the progress */
};

/* A job that ends sooner shows no progress. */
#define PATIENCE_SECONDS 0.4

typedef struct queued_task {
    struct queued_task *next;
    vkml_work *work;
    size_t tag;
    char request[];
} queued_task;

/* The place of one worker, and of those that replace it. */
typedef struct {
    vkml_process *process; /* NULL until one is needed */
    size_t worker;
    vkml_relay relay;
    bool busy;
    size_t tag;
    uint64_t start_ns;
} pool_slot;

struct vkml_pool {
    vkml_pool_desc desc;
    vkml_arena arena;
    queued_task *queue, **queue_end;
    pool_slot *slots;
    struct pollfd *fds; /* VKML_PROCESS_FDS for each slot */
    size_t worker_count, turn;
    uint64_t tick_ns;
    vkml_warning_log warnings;

    vkml_executor executor;     /* under --no-fork */
    vkml_scoreboard scoreboard; /* of that executor, or else as last read from a worker */

    /* What the last outcome points to. */
    vkml_arena outcome_arena;
    cJSON *result;
};

static vkml_events events_for(pool_slot *slot)
{
    return (vkml_events){vkml_relay_receive, &slot->relay};
}

vkml_pool *vkml_pool_create(const vkml_pool_desc *desc, vkml_error *err)
{
    size_t size = desc->options->no_fork ? 1 : vkml_min(vkml_max(desc->size, 1), MOST_WORKERS);
    vkml_arena arena = {0};
    vkml_pool *pool = VKML_NEW(&arena, vkml_pool, 1, err);
    pool_slot *slots = VKML_NEW(&arena, pool_slot, size, err);
    struct pollfd *fds = VKML_NEW(&arena, struct pollfd, size * VKML_PROCESS_FDS, err);
    if (!pool || !slots || !fds) {
        vkml_arena_release(&arena);
        return NULL;
    }
    *pool = (vkml_pool){
        .desc = *desc,
        .arena = arena,
        .queue_end = &pool->queue,
        .slots = slots,
        .fds = fds,
        .executor = {.desc = &pool->desc,
                     .scoreboard = &pool->scoreboard,
                     .parent = events_for(slots)},
    };
    pool->desc.size = size;
    if (desc->options->timeout_seconds > 0) {
        pool->desc.timeout_seconds = desc->options->timeout_seconds;
    }
    for (size_t i = 0; i < size; i++) {
        slots[i].relay = (vkml_relay){.desc = &pool->desc, .warnings = &pool->warnings};
    }
    return pool;
}

/* Returns the worker's status, as waitpid gives it. */
static int dismiss(pool_slot *slot)
{
    int status = slot->process ? vkml_process_stop(slot->process) : 0;
    slot->process = NULL;
    return status;
}

/* The caller frees it. */
static queued_task *dequeue(vkml_pool *pool)
{
    queued_task *task = pool->queue;
    pool->queue = task->next;
    if (!pool->queue) {
        pool->queue_end = &pool->queue;
    }
    return task;
}

void vkml_pool_cancel(vkml_pool *pool)
{
    while (pool->queue) {
        free(dequeue(pool));
    }
    for (pool_slot *slot = pool->slots; slot < pool->slots + pool->desc.size; slot++) {
        if (slot->busy) {
            dismiss(slot);
            slot->busy = false;
        }
    }
    pool->warnings.count = 0;
}

void vkml_pool_destroy(vkml_pool *pool)
{
    if (!pool) {
        return;
    }
    vkml_pool_cancel(pool);
    for (pool_slot *slot = pool->slots; slot < pool->slots + pool->desc.size; slot++) {
        if (slot->process) {
            vkml_process_hang_up(slot->process); /* so that all close their devices at once */
        }
    }
    for (pool_slot *slot = pool->slots; slot < pool->slots + pool->desc.size; slot++) {
        dismiss(slot);
        vkml_arena_release(&slot->relay.arena);
    }
    vkml_executor_finish(&pool->executor);
    cJSON_Delete(pool->result);
    vkml_arena_release(&pool->outcome_arena);
    vkml_arena arena = pool->arena; /* which holds the pool */
    vkml_arena_release(&arena);
}

bool vkml_pool_submit(vkml_pool *pool, vkml_work *work, cJSON *request, size_t tag, vkml_error *err)
{
    char *text = request ? cJSON_PrintUnformatted(request) : strdup("");
    cJSON_Delete(request);
    size_t text_bytes = text ? strlen(text) + 1 : 0;
    queued_task *task = text ? malloc(sizeof *task + text_bytes) : NULL;
    if (task) {
        *task = (queued_task){.work = work, .tag = tag};
        memcpy(task->request, text, text_bytes);
        *pool->queue_end = task;
        pool->queue_end = &task->next;
    }
    free(text);
    return task || vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for a task");
}

static double seconds_taken(const pool_slot *slot)
{
    return (double)(vkml_now_ns() - slot->start_ns) / 1e9;
}

static void occupy(pool_slot *slot, const queued_task *task)
{
    slot->busy = true;
    slot->tag = task->tag;
    slot->start_ns = vkml_now_ns();
    vkml_relay_begin(&slot->relay);
}

/* Fills in all of the outcome but its error and result, from the slot and the pool's scoreboard. */
static void vacate(vkml_pool *pool, pool_slot *slot, vkml_outcome *outcome)
{
    vkml_error ignored;
    const char *device = pool->scoreboard.device;
    outcome->tag = slot->tag;
    outcome->worker = slot->worker;
    outcome->seconds = seconds_taken(slot);
    outcome->device =
        *device ? vkml_arena_copy(&pool->outcome_arena, device, strlen(device), &ignored) : NULL;
    vkml_relay_end(&slot->relay, &pool->outcome_arena, outcome);
    slot->busy = false;
}

static void conclude(vkml_pool *pool, pool_slot *slot, const char *result, vkml_outcome *outcome)
{
    outcome->result = pool->result = cJSON_Parse(result);
    outcome->usage = pool->scoreboard.usage;
    if (pool->scoreboard.error.status != VKML_OK) {
        outcome->error = pool->scoreboard.error;
    } else if (!outcome->result) {
        vkml_error_set(&outcome->error, VKML_ERR_MEMORY, VKML_NOWHERE,
                       "out of host memory for a result");
    }
    vacate(pool, slot, outcome);
}

static void explain_loss(int status, vkml_error *err)
{
    if (WIFEXITED(status)) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the worker crashed (exit code %d)",
                       WEXITSTATUS(status));
    } else if (WTERMSIG(status) == SIGKILL) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "the worker was killed, perhaps for lack of memory,");
    } else {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the worker crashed (%s)",
                       strsignal(WTERMSIG(status)));
    }
}

/* Ends a task whose worker is lost, or else has run out of time. */
static void give_up(vkml_pool *pool, pool_slot *slot, bool lost, vkml_outcome *outcome)
{
    vkml_process_read_scoreboard(slot->process, &pool->scoreboard);
    int status = dismiss(slot);
    if (lost) {
        explain_loss(status, &outcome->error);
    } else {
        vkml_error_set(&outcome->error, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "timed out after %g s",
                       pool->desc.timeout_seconds);
    }
    const char *activity = pool->scoreboard.activity;
    vkml_error_append(&outcome->error, " while %s", *activity ? activity : "preparing");
    vacate(pool, slot, outcome);
}

static void run_in_this_process(vkml_pool *pool, vkml_outcome *outcome)
{
    queued_task *task = dequeue(pool);
    occupy(pool->slots, task);
    char *result = vkml_executor_run(&pool->executor, task->work, task->request);
    conclude(pool, pool->slots, result ? result : "", outcome);
    free(result);
    free(task);
}

static bool ensure_worker(vkml_pool *pool, pool_slot *slot, vkml_error *err)
{
    if (slot->process && !vkml_process_is_alive(slot->process)) {
        dismiss(slot);
    }
    if (!slot->process) {
        slot->process = vkml_process_start(&pool->desc, events_for(slot), err);
        slot->worker = slot->process ? pool->worker_count++ : 0;
    }
    return slot->process;
}

/* Gives each idle slot a task. False if none is running afterwards: then either none was left, or
 * `err` says why no worker can be had. */
static bool start_tasks(vkml_pool *pool, vkml_error *err)
{
    bool running = false;
    for (pool_slot *slot = pool->slots; slot < pool->slots + pool->desc.size; slot++) {
        if (!slot->busy && pool->queue && ensure_worker(pool, slot, err)) {
            queued_task *task = dequeue(pool);
            occupy(slot, task);
            vkml_process_send(slot->process, task->work, task->request);
            free(task);
        }
        running |= slot->busy;
    }
    return running;
}

static double seconds_left(const vkml_pool *pool, const pool_slot *slot)
{
    double limit = pool->desc.timeout_seconds;
    return limit > 0 ? limit - seconds_taken(slot) : INFINITY;
}

/* Waits until a worker has something to say, a task's time is up, or a tick has passed. */
static void await_news(vkml_pool *pool)
{
    double wait_ms = TICK_MS;
    for (size_t i = 0; i < pool->desc.size; i++) {
        struct pollfd *fds = &pool->fds[i * VKML_PROCESS_FDS];
        fds[0] = fds[1] = (struct pollfd){.fd = -1};
        if (pool->slots[i].busy) {
            vkml_process_poll_on(pool->slots[i].process, fds);
            wait_ms = fmin(wait_ms, ceil(1e3 * seconds_left(pool, &pool->slots[i])));
        }
    }
    poll(pool->fds, pool->desc.size * VKML_PROCESS_FDS, (int)fmax(wait_ms, 0));
}

/* True if the task of this slot has ended. */
static bool attend(vkml_pool *pool, size_t index, vkml_outcome *outcome)
{
    pool_slot *slot = &pool->slots[index];
    const struct pollfd *fds = &pool->fds[index * VKML_PROCESS_FDS];
    const char *result = NULL;
    vkml_process_state state = fds[0].revents || fds[1].revents
                                   ? vkml_process_receive(slot->process, &result)
                                   : VKML_PROCESS_WORKING;
    if (state == VKML_PROCESS_DONE) {
        vkml_process_read_scoreboard(slot->process, &pool->scoreboard);
        conclude(pool, slot, result, outcome);
        if (pool->scoreboard.spent) {
            dismiss(slot);
        }
    } else if (state == VKML_PROCESS_LOST || seconds_left(pool, slot) <= 0) {
        give_up(pool, slot, state == VKML_PROCESS_LOST, outcome);
    }
    return !slot->busy;
}

static void show_progress(vkml_pool *pool)
{
    const pool_slot *slot = pool->slots;
    const vkml_scoreboard *scoreboard = &pool->scoreboard;
    double seconds = seconds_taken(slot);
    if (pool->desc.capture || pool->desc.options->quiet || !slot->busy ||
        seconds < PATIENCE_SECONDS) {
        return;
    }
    vkml_process_read_scoreboard(slot->process, &pool->scoreboard);
    if (scoreboard->total) {
        vkml_print_progress("%.0f s, %.0f%%: %s", seconds,
                            floor(100.0 * (double)scoreboard->done / (double)scoreboard->total),
                            scoreboard->activity);
    } else {
        vkml_print_progress("%.0f s: %s", seconds, scoreboard->activity);
    }
}

static void tick(vkml_pool *pool)
{
    if (vkml_now_ns() - pool->tick_ns >= TICK_MS * UINT64_C(1000000)) {
        pool->tick_ns = vkml_now_ns();
        show_progress(pool);
        if (pool->desc.is_obsolete && pool->desc.is_obsolete(pool->desc.files.context)) {
            vkml_pool_cancel(pool);
        }
    }
}

bool vkml_pool_next(vkml_pool *pool, vkml_outcome *outcome)
{
    cJSON_Delete(pool->result);
    pool->result = NULL;
    vkml_arena_clear(&pool->outcome_arena);
    *outcome = (vkml_outcome){.output = "", .diagnostics = ""};
    if (pool->desc.options->no_fork && pool->queue) {
        run_in_this_process(pool, outcome);
        return true;
    }

    vkml_error err;
    while (start_tasks(pool, &err)) {
        await_news(pool);
        for (size_t i = 0; i < pool->desc.size; i++) {
            /* From a slot that varies, so that quick tasks in one cannot starve the others. */
            size_t index = pool->turn++ % pool->desc.size;
            if (pool->slots[index].busy && attend(pool, index, outcome)) {
                return true;
            }
        }
        tick(pool);
    }
    if (!pool->queue) {
        return false;
    }
    queued_task *task = dequeue(pool);
    outcome->tag = task->tag;
    outcome->error = err;
    free(task);
    return true;
}

void vkml_pool_run(vkml_pool *pool, vkml_work *work, cJSON *request, vkml_outcome *outcome)
{
    *outcome = (vkml_outcome){.output = "", .diagnostics = ""};
    if (vkml_pool_submit(pool, work, request, 0, &outcome->error) &&
        !vkml_pool_next(pool, outcome)) {
        vkml_error_set(&outcome->error, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "cancelled");
    }
}

static void destroy_pool(void *pool)
{
    vkml_pool_destroy(pool);
}

void vkml_work_once(const vkml_options *options, vkml_work *work, vkml_arena *arena,
                    vkml_outcome *outcome)
{
    *outcome = (vkml_outcome){.output = "", .diagnostics = ""};
    vkml_pool *pool = vkml_pool_create(&(vkml_pool_desc){.options = options}, &outcome->error);
    if (pool && vkml_arena_defer(arena, destroy_pool, pool, &outcome->error)) {
        vkml_pool_run(pool, work, NULL, outcome);
    }
}
