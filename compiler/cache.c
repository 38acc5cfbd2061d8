/* An entry is the file kernels/X/KEY, where X is the key's first digit. Each of those sixteen
 * folders keeps to its share of the limit, so a writer lists only one, and a reader does nothing
 * for it at all: the file system's access time tells which entries are in use. */
#include "compiler/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

enum {
    SHARDS = 16,
    KEY_DIGITS = 32,
    DEFAULT_LIMIT_MB = 512,
};

/* A temporary file this old has no writer any more. */
#define ABANDONED_AFTER_NS (3600 * UINT64_C(1000000000))

typedef struct {
    vkml_digest key, checksum;
} header;

typedef struct {
    const char *path;
    uint64_t size_bytes, used_ns;
    bool is_temporary;
} cached_file;

typedef VKML_LIST(cached_file) file_list;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool read_limit(uint64_t *limit_bytes, vkml_error *err)
{
    const char *text = variable("VKML_CACHE_MB");
    vkml_number megabytes = vkml_number_from_uint(DEFAULT_LIMIT_MB);
    if (text && (vkml_number_scan(text, &megabytes) != strlen(text) || megabytes.real < 0 ||
                 megabytes.real > UINT32_MAX)) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "VKML_CACHE_MB must be a number of megabytes, not '%s'", text);
    }
    *limit_bytes = (uint64_t)(megabytes.real * (1 << 20));
    return true;
}

bool vkml_cache_locate(vkml_arena *arena, vkml_cache *cache, vkml_error *err)
{
    const char *named = variable("VKML_CACHE_DIR");
    const char *xdg = variable("XDG_CACHE_HOME");
    const char *home = variable("HOME");
    if (named) {
        cache->folder = vkml_format(arena, err, "%s", named);
    } else if (xdg && *xdg == '/') { /* the specification has a relative one ignored */
        cache->folder = vkml_format(arena, err, "%s/vkml", xdg);
    } else if (home) {
        cache->folder = vkml_format(arena, err, "%s/.cache/vkml", home);
    } else {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "there is no cache folder; set VKML_CACHE_DIR or HOME");
    }
    return cache->folder && read_limit(&cache->limit_bytes, err);
}

static unsigned shard_of(vkml_digest key)
{
    return (unsigned)(key.high >> 60);
}

static const char *shard_path(const vkml_cache *cache, unsigned shard, vkml_arena *arena,
                              vkml_error *err)
{
    return vkml_format(arena, err, "%s/kernels/%x", cache->folder, shard);
}

static const char *entry_path(const vkml_cache *cache, vkml_digest key, vkml_arena *arena,
                              vkml_error *err)
{
    const char *folder = shard_path(cache, shard_of(key), arena, err);
    return folder
               ? vkml_format(arena, err, "%s/%016" PRIx64 "%016" PRIx64, folder, key.high, key.low)
               : NULL;
}

bool vkml_cache_get(const vkml_cache *cache, vkml_digest key, vkml_arena *arena, vkml_bytes *bytes)
{
    vkml_error ignored;
    vkml_bytes file;
    header head;
    const char *path = entry_path(cache, key, arena, &ignored);
    if (!path || !vkml_file_read(arena, path, &file, &ignored) || file.size_bytes < sizeof head) {
        return false;
    }
    memcpy(&head, file.data, sizeof head);
    *bytes = (vkml_bytes){(const char *)file.data + sizeof head, file.size_bytes - sizeof head};
    return vkml_digest_equal(head.key, key) &&
           vkml_digest_equal(head.checksum, vkml_digest_of(bytes->data, bytes->size_bytes));
}

static int compare_newest_first(const void *a, const void *b)
{
    uint64_t first = ((const cached_file *)a)->used_ns, second = ((const cached_file *)b)->used_ns;
    return (first < second) - (first > second);
}

/* Adds the shard's entries, and what killed writers left, to `files`. */
static bool list_shard(const vkml_cache *cache, unsigned shard, vkml_arena *arena, file_list *files,
                       vkml_error *err)
{
    const char *folder = shard_path(cache, shard, arena, err);
    vkml_folder_entries entries = {0};
    vkml_error unreadable; /* which is as good as empty */
    if (!folder || !vkml_folder_list(arena, folder, &entries, &unreadable)) {
        return folder;
    }
    VKML_EACH(const vkml_folder_entry, entry, &entries) {
        const char *name = entry->name;
        bool is_entry = strlen(name) == KEY_DIGITS && !name[strspn(name, "0123456789abcdef")];
        if (!is_entry && !vkml_starts_with(name, VKML_TEMPORARY_PREFIX)) {
            continue;
        }
        const char *path = vkml_format(arena, err, "%s/%s", folder, name);
        if (!path) {
            return false;
        }
        vkml_file_info info = vkml_file_about(path);
        cached_file file = {path, info.size_bytes, vkml_max(info.read_ns, info.modified_ns),
                            .is_temporary = !is_entry};
        if (info.kind == VKML_FILE_REGULAR && !VKML_APPEND(arena, files, file, err)) {
            return false;
        }
    }
    return true;
}

/* Others may be removing the same files, so a failure to remove one means nothing. */
static bool trim(const vkml_cache *cache, unsigned shard, vkml_arena *arena, vkml_error *err)
{
    file_list files = {0};
    if (!list_shard(cache, shard, arena, &files, err)) {
        return false;
    }
    if (files.count) {
        qsort(files.items, files.count, sizeof *files.items, compare_newest_first);
    }
    uint64_t kept_bytes = 0;
    VKML_EACH(const cached_file, file, &files) {
        kept_bytes += file->is_temporary ? 0 : file->size_bytes;
        if (file->is_temporary ? file->used_ns + ABANDONED_AFTER_NS < vkml_calendar_ns()
                               : kept_bytes > cache->limit_bytes / SHARDS) {
            vkml_error ignored;
            vkml_file_remove(file->path, &ignored);
        }
    }
    return true;
}

bool vkml_cache_put(const vkml_cache *cache, vkml_digest key, vkml_bytes bytes, vkml_error *err)
{
    header head = {key, vkml_digest_of(bytes.data, bytes.size_bytes)};
    if (sizeof head + bytes.size_bytes > cache->limit_bytes / SHARDS) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "it is too large for the limit that VKML_CACHE_MB sets");
    }
    vkml_bytes pieces[] = {{&head, sizeof head}, bytes};
    vkml_arena arena = {0};
    const char *path = entry_path(cache, key, &arena, err);
    bool stored = path && vkml_file_write(path, pieces, VKML_COUNT(pieces), err) &&
                  trim(cache, shard_of(key), &arena, err);
    vkml_arena_release(&arena);
    return stored;
}

static bool tally(const vkml_cache *cache, bool remove, vkml_cache_usage *usage, vkml_error *err)
{
    vkml_arena arena = {0};
    file_list files = {0};
    bool ok = true;
    *usage = (vkml_cache_usage){0};
    for (unsigned shard = 0; ok && shard < SHARDS; shard++) {
        ok = list_shard(cache, shard, &arena, &files, err);
    }
    VKML_EACH(const cached_file, file, &files) {
        ok = ok && (!remove || vkml_file_remove(file->path, err));
        usage->entries += !file->is_temporary;
        usage->size_bytes += file->size_bytes;
    }
    vkml_arena_release(&arena);
    return ok;
}

bool vkml_cache_measure(const vkml_cache *cache, vkml_cache_usage *usage, vkml_error *err)
{
    return tally(cache, false, usage, err);
}

bool vkml_cache_clear(const vkml_cache *cache, vkml_cache_usage *removed, vkml_error *err)
{
    return tally(cache, true, removed, err);
}
