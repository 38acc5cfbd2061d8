/* `vkml cache`: shows or clears the cache of compiled kernels. */
#include <cjson/cJSON.h>
#include <inttypes.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/common/print.h"
#include "compiler/cache.h"

static double megabytes(uint64_t size_bytes)
{
    return (double)size_bytes / (1 << 20);
}

static void print_json(const vkml_cache *cache, const vkml_cache_usage *usage, bool cleared)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "folder", cache->folder);
    cJSON_AddNumberToObject(object, cleared ? "removed_kernels" : "kernels",
                            (double)usage->entries);
    cJSON_AddNumberToObject(object, cleared ? "removed_bytes" : "bytes", (double)usage->size_bytes);
    cJSON_AddNumberToObject(object, "limit_bytes", (double)cache->limit_bytes);
    vkml_print_json(object);
}

int vkml_cache_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_error err;
    bool clear = options->operands.count > 0;
    if (clear && strcmp(options->operands.items[0], "clear") != 0) {
        vkml_error_set(&err, VKML_ERR_INPUT, VKML_NOWHERE,
                       "cache takes 'clear' or nothing, not '%s'", options->operands.items[0]);
        return vkml_print_error(&err);
    }
    vkml_cache cache;
    vkml_cache_usage usage;
    if (!vkml_cache_locate(arena, &cache, &err) ||
        !(clear ? vkml_cache_clear : vkml_cache_measure)(&cache, &usage, &err)) {
        return vkml_print_error(&err);
    }
    const char *plural = usage.entries == 1 ? "" : "s";
    if (options->json) {
        print_json(&cache, &usage, clear);
    } else if (!clear) {
        vkml_print("%s: %" PRIu64 " kernel%s, %.1f of %g MB\n", cache.folder, usage.entries, plural,
                   megabytes(usage.size_bytes), megabytes(cache.limit_bytes));
    } else if (!options->quiet) {
        vkml_print("%s: removed %" PRIu64 " kernel%s, %.1f MB\n", cache.folder, usage.entries,
                   plural, megabytes(usage.size_bytes));
    }
    return VKML_EXIT_OK;
}
