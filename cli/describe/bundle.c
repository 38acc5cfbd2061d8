/* A bundle as a list of what it holds, and as a C header. */
#include <string.h>

#include "cli/describe/describe.h"

enum {
    BYTES_PER_LINE = 24
};

static const char *const kind_names[VKML_ENTRY_KINDS] = {
    [VKML_ENTRY_ROOT] = "root",     [VKML_ENTRY_DEVICE] = "device",
    [VKML_ENTRY_PARAM] = "param",   [VKML_ENTRY_JOB] = "job",
    [VKML_ENTRY_TUNING] = "tuning", [VKML_ENTRY_USER_TUNING] = "tuning",
    [VKML_ENTRY_DATA] = "data",     [VKML_ENTRY_OUTSIDE] = "outside",
    [VKML_ENTRY_KERNEL] = "kernel",
};

void vkml_describe_bundle_table(const vkml_entries *entries, vkml_text *text)
{
    VKML_EACH(const vkml_entry, entry, entries) {
        vkml_text_printf(text, "%-8s %s", kind_names[entry->kind], entry->name);
        if (entry->kind == VKML_ENTRY_PARAM) {
            vkml_text_printf(text, "=%s", (const char *)entry->data.data);
        } else if (entry->data.size_bytes) {
            vkml_text_printf(text, "  (%zu bytes)", entry->data.size_bytes);
        }
        vkml_text_printf(text, "\n");
    }
}

cJSON *vkml_describe_bundle_json(const vkml_entries *entries)
{
    cJSON *object = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(object, "entries");
    VKML_EACH(const vkml_entry, entry, entries) {
        cJSON *item = vkml_field_add_item(list);
        if (!cJSON_AddStringToObject(item, "kind", kind_names[entry->kind]) ||
            !cJSON_AddStringToObject(item, "name", entry->name) ||
            !(entry->kind == VKML_ENTRY_PARAM
                  ? cJSON_AddStringToObject(item, "value", entry->data.data)
                  : cJSON_AddNumberToObject(item, "bytes", (double)entry->data.size_bytes))) {
            cJSON_Delete(object);
            return NULL;
        }
    }
    return object;
}

bool vkml_describe_bundle_header(const vkml_pieces *pieces, const char *path, vkml_text *text,
                                 vkml_error *err)
{
    const char *prefix = vkml_header_prefix(text->arena, &(vkml_strings){0}, path, err);
    if (!prefix) {
        return false;
    }
    vkml_text_printf(text,
                     "/* Written by vkml, for vkml_job_load_memory. Edits will be lost. */\n"
                     "#ifndef VKML_BUNDLE_%s\n#define VKML_BUNDLE_%s\n\n"
                     "static const unsigned char %s_vkml[] = {",
                     prefix, prefix, prefix);
    size_t count = 0;
    VKML_EACH(const vkml_bytes, piece, pieces) {
        for (size_t i = 0; i < piece->size_bytes; i++) {
            vkml_text_printf(text, "%s%u,", count++ % BYTES_PER_LINE ? "" : "\n    ",
                             ((const unsigned char *)piece->data)[i]);
        }
    }
    vkml_text_printf(text, "\n};\n\n#endif\n");
    return vkml_text_finish(text, err) != NULL;
}
