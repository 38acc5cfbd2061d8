/* How the layers that never print tell the command line what goes on. */
#ifndef VKML_BASE_EVENTS_H
#define VKML_BASE_EVENTS_H

#include "base/os.h"

typedef enum {
    /* What Slang or the driver is given next, to be named after a crash or a time-out. It reads on
     * from "while": "compiling a.slang", "running step 'blur'". Cheap enough for every step. */
    VKML_EVENT_ACTIVITY,
    VKML_EVENT_PROGRESS, /* `done` of `total`, at most a few times a second */
    VKML_EVENT_PRINT,    /* the user's own output, newlines included: a print step, or printf */
    VKML_EVENT_WARNING,  /* with its place, if it has one */
    VKML_EVENT_COMPILER_WARNING, /* likewise, but in the words of a shader compiler */
    VKML_EVENT_NOTICE,           /* something done for the user, as "updated y.npy"; -q hides it */
    VKML_EVENT_DETAIL,           /* for -v */
    VKML_EVENT_DEVICE,           /* the name of the device that was opened */
    VKML_EVENT_FILE_READ,        /* a path that the result depends on, even if nothing is there */
    VKML_EVENT_STRAY, /* what a library wrote to the standard output or error of a worker */
} vkml_event_kind;

typedef struct {
    vkml_event_kind kind;
    const char *text; /* valid during the call only */
    uint64_t done, total;
} vkml_event;

/* Zero drops every event. `receive` is called on the thread that does the work. */
typedef struct {
    void (*receive)(void *context, const vkml_event *event);
    void *context;
} vkml_events;

void vkml_emit(const vkml_events *events, vkml_event_kind kind, const char *format, ...)
    VKML_PRINTF(3, 4);

void vkml_emit_progress(const vkml_events *events, uint64_t done, uint64_t total);

#endif
