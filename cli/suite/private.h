/* What the files of this folder share. */
#ifndef VKML_CLI_SUITE_PRIVATE_H
#define VKML_CLI_SUITE_PRIVATE_H

#include "base/arena.h"
#include "base/events.h"
#include "cli/suite/suite.h"

/* ---- Finding the files that may hold tests. */

typedef struct {
    vkml_strings files, folders;
    vkml_strings unfit; /* the paths given that are files of another kind */
} vkml_discovery;

/* Lists the JSON and .slang files under the paths: each once, and in an order that is the same on
 * every machine. It follows links, and passes over hidden files and folders, tuning files and
 * schemas. A path that does not exist, or a folder that cannot be read, is an error. */
bool vkml_discover(const vkml_strings *paths, vkml_arena *arena, vkml_discovery *found,
                   vkml_error *err);

/* ---- The tasks that a suite gives its workers: both ends of each request and result. */

/* Has a worker read a job, which it then keeps for the cases, and name those. */
bool vkml_task_list_cases(vkml_suite *suite, const vkml_suite_file *file, vkml_strings *names,
                          vkml_error *err);

/* Queues a test, with its index as the tag. It is `in_turn` if no earlier test can still write a
 * file by the time it starts. */
bool vkml_task_submit(vkml_suite *suite, size_t index, bool in_turn, vkml_error *err);

/* Whether a test that was not in turn needed a data file, and so was left undone. */
bool vkml_task_was_ahead(const cJSON *result);

/* ---- Noticing that something which a round of tests depended on has changed. */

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
