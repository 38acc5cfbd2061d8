/* Messages between a worker and its parent, over a stream socket. */
#ifndef VKML_CLI_WORKER_CHANNEL_H
#define VKML_CLI_WORKER_CHANNEL_H

#include "cli/worker.h"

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

#endif
