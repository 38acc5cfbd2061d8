/* Copies a file that is included `for` a name, with the name in place of each @. */
#include <string.h>

#include "runtime/job/syntax/reader.h"

enum {
    MAX_COPIED_BYTES = 64 << 20 /* by one job, whose files may be small even so */
};

static void charge(vkml_reader *r, const vkml_json *name, size_t size_bytes)
{
    r->copied_bytes += size_bytes;
    if (r->copied_bytes > MAX_COPIED_BYTES) {
        vkml_reject(r, name, "the copies that 'for' makes grow past the limit of %d MiB",
                    MAX_COPIED_BYTES >> 20);
    }
}

static const char *copy_text(vkml_reader *r, const char *text, const vkml_json *name)
{
    vkml_text copy = {.arena = r->names.arena};
    charge(r, name, strlen(text));
    for (const char *at; (at = strchr(text, '@')); text = at + 1) {
        charge(r, name, strlen(name->string));
        vkml_text_append(&copy, text, (size_t)(at - text));
        vkml_text_append(&copy, name->string, strlen(name->string));
    }
    if (!copy.length && !copy.failed) {
        return text;
    }
    vkml_text_append(&copy, text, strlen(text));
    vkml_must(&r->escape, vkml_text_finish(&copy, r->escape.err));
    return copy.data;
}

/* `value` starts as a shallow copy. */
static void deepen(vkml_reader *r, vkml_json *value, const vkml_json *name)
{
    charge(r, name, sizeof *value);
    value->key = value->key ? copy_text(r, value->key, name) : NULL;
    if (value->kind == VKML_JSON_STRING) {
        value->string = copy_text(r, value->string, name);
    }
    vkml_json *items = VKML_MAKE(r, vkml_json, value->count);
    for (size_t i = 0; i < value->count; i++) {
        items[i] = value->items[i];
        items[i].parent = value;
        deepen(r, &items[i], name);
    }
    value->items = items;
    vkml_must(&r->escape, vkml_json_check_repeats(r->names.arena, value, r->escape.err));
}

const vkml_json *vkml_substitute(vkml_reader *r, const vkml_json *root, const vkml_json *name)
{
    vkml_json *copy = memcpy(VKML_MAKE(r, vkml_json, 1), root, sizeof *root);
    deepen(r, copy, name);
    return copy;
}
