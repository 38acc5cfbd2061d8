/* What every part of binding uses: faults, warnings, memory and scopes. */
#include "runtime/job/bind/binder.h"

#include <stdio.h>
#include <string.h>

void vkml_throw_at(const vkml_scope *s, const vkml_json *place)
{
    vkml_placed(false, place ? place : s->place, s->err);
    vkml_throw(&s->binder->escape);
}

void vkml_refuse(const vkml_scope *s, const vkml_json *place, const char *format, ...)
{
    char text[sizeof s->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    vkml_complain(s, "%s", text);
    vkml_throw_at(s, place);
}

void vkml_tell(vkml_bound *bound, vkml_event_kind kind, const char *text)
{
    if (!vkml_map_get(&bound->told, text, strlen(text))) {
        vkml_error ignored; /* short of memory, it may be told again */
        vkml_map_make(&bound->arena, &bound->told, text, strlen(text), 1, &ignored);
        vkml_emit(vkml_device_events(bound->device), kind, "%s", text);
    }
}

static void warn(vkml_bound *bound, const vkml_json *json, bool fails, const char *format,
                 va_list args)
{
    char text[1024], placed[2048];
    vsnprintf(text, sizeof text, format, args);
    if (!fails) {
        snprintf(placed, sizeof placed, "%s:%u:%u: warning: %s", json->path, json->line,
                 json->column, text);
        vkml_tell(bound, VKML_EVENT_WARNING, placed);
    } else if (!bound->weak.status) {
        (void)vkml_json_fail(&bound->weak, json, "%s (--strict)", text);
        bound->weak.status = VKML_ERR_CHECK;
    }
}

void vkml_warn(vkml_bound *bound, const vkml_json *json, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    warn(bound, json, false, format, args);
    va_end(args);
}

void vkml_warn_weak(vkml_bound *bound, const vkml_json *json, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    warn(bound, json, bound->options->strict, format, args);
    va_end(args);
}

void *vkml_draft_entry(const vkml_scope *s, vkml_map *map, const void *key, size_t key_bytes,
                       size_t value_bytes)
{
    vkml_arena *arena = s->binder->arena;
    return bind_must_have(s, vkml_map_make(arena, map, key, key_bytes, value_bytes, s->err));
}

void *vkml_kept_entry(const vkml_scope *s, vkml_map *map, const void *key, size_t key_bytes,
                      size_t value_bytes)
{
    vkml_arena *arena = s->binder->kept.arena;
    return bind_must_have(s, vkml_map_make(arena, map, key, key_bytes, value_bytes, s->err));
}

vkml_memo *vkml_memo_of(const vkml_scope *s, const vkml_json *json)
{
    const uintptr_t key[] = {s->frame->call, (uintptr_t)json};
    return vkml_kept_entry(s, &s->binder->kept.memos, key, sizeof key, sizeof(vkml_memo));
}

const vkml_gpu_info *vkml_scope_device(const vkml_scope *s)
{
    return bind_must_have(s, vkml_device_info(s->binder->bound->device, s->err));
}

static vkml_value_slot **find_spare(const vkml_scope *s, const vkml_job *job)
{
    return vkml_draft_entry(s, &s->binder->spare_values, &job, sizeof job,
                            sizeof(vkml_value_slot *));
}

vkml_frame vkml_frame_of(const vkml_scope *s, const vkml_job *job)
{
    size_t count = job->definitions.count;
    vkml_value_slot **spare = find_spare(s, job);
    vkml_value_slot *values =
        *spare ? memset(*spare, 0, count * sizeof *values) : BIND_NEW(s, vkml_value_slot, count);
    *spare = NULL;
    return (vkml_frame){job, .loops = s->loops, .label = "", .values = values,
                        .buffers = BIND_NEW(s, vkml_buffer_slot, job->slots.count)};
}

void vkml_frame_leave(const vkml_scope *s)
{
    if (!s->frame->is_revisited) {
        *find_spare(s, s->frame->job) = s->frame->values;
        s->frame->values = NULL;
    }
}

vkml_scope vkml_frame_scope(const vkml_scope *s, vkml_frame *frame)
{
    vkml_scope top = *s;
    top.frame = frame;
    top.counters = NULL;
    top.step = NULL;
    top.loops = frame->loops;
    return top;
}

bool vkml_is_pending(const vkml_scope *s, const void *subject)
{
    while (s && s->subject != subject) {
        s = s->asker;
    }
    return s != NULL;
}

vkml_names vkml_scope_names(const vkml_scope *s)
{
    return (vkml_names){&s->binder->escape, s->binder->arena, BIND_NEW(s, vkml_map, 1),
                        .known = &s->frame->job->symbols};
}

const vkml_expr *vkml_read_typed(const vkml_scope *s, const char *text)
{
    vkml_names names = vkml_scope_names(s);
    vkml_expr expr = vkml_parse_typed(&names, text);
    return BIND_COPY(s, &expr, 1);
}
