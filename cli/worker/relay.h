/* Where the events of a worker's task go: to the user at once, or into texts for its outcome. */
#ifndef VKML_CLI_WORKER_RELAY_H
#define VKML_CLI_WORKER_RELAY_H

#include "base/text.h"
#include "cli/worker.h"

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
