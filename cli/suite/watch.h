/* Noticing that something which a round of tests depended on has changed. */
#ifndef VKML_CLI_SUITE_WATCH_H
#define VKML_CLI_SUITE_WATCH_H

#include "base/arena.h"
#include "base/events.h"

typedef struct vkml_watch vkml_watch;

/* A test file that comes or goes under `roots` is a change too. They must outlive the watch. */
vkml_watch *vkml_watch_create(const vkml_strings *roots, vkml_error *err);
void vkml_watch_destroy(vkml_watch *watch);

/* These stand around each round. Afterwards, only the files of that round count. */
void vkml_watch_begin(vkml_watch *watch);
void vkml_watch_end(vkml_watch *watch);

/* For vkml_events, with the watch as the context: takes each VKML_EVENT_FILE_READ. */
void vkml_watch_receive(void *context, const vkml_event *event);

/* For vkml_pool_desc: whether a round that is taking long works on sources that have changed. */
bool vkml_watch_is_obsolete(void *context);

/* Takes these files as they now are: the round itself wrote them. */
void vkml_watch_accept(vkml_watch *watch, const vkml_strings *paths);

/* Waits for a change since the round began, and names it, until the next call on the watch. */
const char *vkml_watch_wait(vkml_watch *watch, vkml_error *err);

#endif
