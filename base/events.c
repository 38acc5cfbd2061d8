#include "base/events.h"

#include <stdio.h>
#include <stdlib.h>

void vkml_emit(const vkml_events *events, vkml_event_kind kind, const char *format, ...)
{
    if (!events->receive) {
        return;
    }
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length >= 0) {
        events->receive(events->context, &(vkml_event){.kind = kind, .text = text});
        free(text);
    }
}

void vkml_emit_progress(const vkml_events *events, uint64_t done, uint64_t total)
{
    if (events->receive) {
        events->receive(events->context, &(vkml_event){VKML_EVENT_PROGRESS, "", done, total});
    }
}
