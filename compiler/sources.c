#include "compiler/sources.h"

#include <string.h>
#include <xxhash.h>

vkml_digest vkml_digest_of(const void *bytes, size_t size_bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size_bytes);
    return (vkml_digest){hash.low64, hash.high64};
}

static bool load(vkml_arena *arena, vkml_source *source, vkml_error *err)
{
    if (vkml_file_about(source->path).kind != VKML_FILE_REGULAR) {
        return true;
    }
    if (!vkml_file_read(arena, source->path, &source->contents, err)) {
        return false;
    }
    source->found = true;
    source->digest = vkml_digest_of(source->contents.data, source->contents.size_bytes);
    return true;
}

bool vkml_sources_add(vkml_sources *sources, vkml_source source, vkml_error *err)
{
    vkml_source *seen = vkml_map_make(sources->arena, &sources->by_path, source.path,
                                      strlen(source.path), sizeof *seen, err);
    if (!seen || seen->path) {
        return seen != NULL;
    }
    *seen = source;
    return VKML_APPEND(sources->arena, &sources->seen, source, err);
}

bool vkml_sources_look(vkml_sources *sources, const char *path, vkml_source *source,
                       vkml_error *err)
{
    const vkml_source *seen = vkml_map_get(&sources->by_path, path, strlen(path));
    if (seen) {
        *source = *seen;
        return true;
    }
    vkml_emit(sources->events, VKML_EVENT_FILE_READ, "%s", path);
    *source = (vkml_source){.path = vkml_arena_copy(sources->arena, path, strlen(path), err)};
    return source->path && load(sources->arena, source, err) &&
           vkml_sources_add(sources, *source, err);
}

bool vkml_sources_read(vkml_sources *sources, const char *path, vkml_source *source,
                       vkml_error *err)
{
    if (!vkml_sources_look(sources, path, source, err)) {
        return false;
    }
    return source->found ||
           vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                     vkml_file_exists(path) ? "not a regular file" : "no such file");
}

bool vkml_sources_match(vkml_sources *sources, const vkml_source_list *earlier)
{
    VKML_EACH(const vkml_source, then, earlier) {
        vkml_source now;
        vkml_error unreadable;
        if (!vkml_sources_look(sources, then->path, &now, &unreadable) ||
            now.found != then->found || !vkml_digest_equal(now.digest, then->digest)) {
            return false;
        }
    }
    return true;
}
