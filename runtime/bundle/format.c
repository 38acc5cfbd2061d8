/* The bytes of a bundle, as docs/bundles.md gives them. Every later release must read these. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/bundle/bundle.h"

enum {
    VERSION = 1,
    ALIGNMENT_BYTES = 16, /* of each name and each entry's data, so that tensors serve in place */
};

/* As in PNG, a transfer as text would change it. */
#define MAGIC "\x89VKML\r\n\x1a"

typedef struct {
    char magic[8];
    uint32_t version, entry_count;
    uint64_t size_bytes;
    uint64_t checksum; /* of all that follows the header */
} file_header;

/* The name follows it, with a zero byte, and then the data. */
typedef struct {
    uint32_t kind, name_bytes;
    uint64_t data_bytes;
} entry_header;

const vkml_entry *vkml_bundle_find(const vkml_bundle *bundle, vkml_entry_kind kind,
                                   const char *name)
{
    const size_t *number = vkml_map_get(&bundle->numbers[kind], name, strlen(name));
    return number && *number ? &bundle->entries.items[*number - 1] : NULL;
}

bool vkml_bundle_add(vkml_bundle *bundle, vkml_entry entry, vkml_error *err)
{
    size_t length = strlen(entry.name), size_bytes = entry.data.size_bytes;
    size_t *number = vkml_map_make(bundle->arena, &bundle->numbers[entry.kind], entry.name, length,
                                   sizeof *number, err);
    if (number && *number) {
        vkml_bytes known = bundle->entries.items[*number - 1].data;
        return (known.size_bytes == size_bytes &&
                (!size_bytes || memcmp(known.data, entry.data.data, size_bytes) == 0)) ||
               vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "a bundle cannot hold two things named '%s'; a file has changed "
                         "meanwhile, or a path goes back up through a link",
                         entry.name);
    }
    entry.name = number ? vkml_arena_copy(bundle->arena, entry.name, length, err) : NULL;
    if (!entry.name || !VKML_APPEND(bundle->arena, &bundle->entries, entry, err)) {
        return false;
    }
    *number = bundle->entries.count;
    return true;
}

vkml_bundle *vkml_bundle_begin(vkml_arena *arena, const char *root, const vkml_settings *params,
                               vkml_error *err)
{
    vkml_bundle it = {.root = root,
                      .folder = vkml_path_beside(arena, root, "", err),
                      .library = vkml_source_beside(arena, "", VKML_LIBRARY_PREFIX, err),
                      .params = *params,
                      .arena = arena};
    const char *name = it.folder && it.library ? vkml_bundle_name(&it, arena, root, err) : NULL;
    bool ok = name && vkml_bundle_add(&it, (vkml_entry){VKML_ENTRY_ROOT, .name = name}, err);
    VKML_EACH(const vkml_setting, param, params) {
        vkml_entry entry = {VKML_ENTRY_PARAM, param->name, {param->value, strlen(param->value)}};
        ok = ok && vkml_bundle_add(&it, entry, err);
    }
    return ok ? vkml_arena_copy(arena, &it, sizeof it, err) : NULL;
}

static int compare_entries(const void *first, const void *second)
{
    const vkml_entry *a = first, *b = second;
    return a->kind != b->kind ? (a->kind > b->kind) - (a->kind < b->kind)
                              : strcmp(a->name, b->name);
}

/* ---- Writing */

static bool add_piece(vkml_arena *arena, vkml_pieces *pieces, vkml_bytes piece, vkml_error *err)
{
    static const char zeros[ALIGNMENT_BYTES];
    vkml_bytes padding = {zeros, -piece.size_bytes % ALIGNMENT_BYTES};
    return (!piece.size_bytes || VKML_APPEND(arena, pieces, piece, err)) &&
           (!padding.size_bytes || VKML_APPEND(arena, pieces, padding, err));
}

static bool add_entry(vkml_arena *arena, vkml_pieces *pieces, const vkml_entry *entry,
                      vkml_error *err)
{
    entry_header header = {entry->kind, (uint32_t)strlen(entry->name) + 1, entry->data.size_bytes};
    vkml_bytes kept = {vkml_arena_copy(arena, &header, sizeof header, err), sizeof header};
    return kept.data && add_piece(arena, pieces, kept, err) &&
           add_piece(arena, pieces, (vkml_bytes){entry->name, header.name_bytes}, err) &&
           add_piece(arena, pieces, entry->data, err);
}

bool vkml_bundle_encode(vkml_arena *arena, vkml_entries *entries, vkml_pieces *pieces,
                        vkml_error *err)
{
    qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
    *pieces = (vkml_pieces){0};
    file_header *header = VKML_NEW(arena, file_header, 1, err);
    bool ok = header && add_piece(arena, pieces, (vkml_bytes){header, sizeof *header}, err);
    VKML_EACH(const vkml_entry, entry, entries) {
        ok = ok && add_entry(arena, pieces, entry, err);
    }
    XXH3_state_t *hash = ok ? XXH3_createState() : NULL;
    if (!hash) {
        return vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for a bundle");
    }
    *header = (file_header){MAGIC, VERSION, (uint32_t)entries->count, .size_bytes = sizeof *header};
    XXH3_64bits_reset(hash);
    for (size_t i = 1; i < pieces->count; i++) {
        XXH3_64bits_update(hash, pieces->items[i].data, pieces->items[i].size_bytes);
        header->size_bytes += pieces->items[i].size_bytes;
    }
    header->checksum = XXH3_64bits_digest(hash);
    XXH3_freeState(hash);
    return true;
}

/* ---- Reading */

#define refuse(bundle, err, ...)                                                                   \
    vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = (bundle)->path}, __VA_ARGS__)

/* Takes a piece and its padding off the front. NULL if there is not so much. */
static const char *take(vkml_bytes *rest, uint64_t size_bytes)
{
    const char *piece = rest->data;
    uint64_t padded_bytes = size_bytes + -size_bytes % ALIGNMENT_BYTES;
    if (size_bytes > rest->size_bytes || padded_bytes > rest->size_bytes) {
        return NULL;
    }
    *rest = (vkml_bytes){piece + padded_bytes, rest->size_bytes - padded_bytes};
    return piece;
}

static bool read_header(const vkml_bundle *bundle, vkml_bytes *rest, file_header *header,
                        vkml_error *err)
{
    size_t size_bytes = rest->size_bytes;
    const char *start = take(rest, sizeof *header);
    if (!start || memcmp(start, MAGIC, sizeof header->magic) != 0) {
        return refuse(bundle, err,
                      "this is no bundle; `vkml compile JOB.json -o JOB.vkml` makes one");
    }
    memcpy(header, start, sizeof *header);
    if (header->version != VERSION) {
        return refuse(bundle, err,
                      "this bundle has version %" PRIu32 ", and this vkml reads version %d",
                      header->version, VERSION);
    }
    if (header->size_bytes != size_bytes) {
        return refuse(bundle, err, "the bundle is damaged: it has %zu bytes, and not %" PRIu64,
                      size_bytes, header->size_bytes);
    }
    return XXH3_64bits(rest->data, rest->size_bytes) == header->checksum ||
           refuse(bundle, err, "the bundle is damaged: its checksum is wrong");
}

static bool take_entry(vkml_bytes *rest, vkml_entry *entry)
{
    entry_header header;
    const char *start = take(rest, sizeof header);
    if (!start) {
        return false;
    }
    memcpy(&header, start, sizeof header);
    const char *name = take(rest, header.name_bytes);
    const char *data = take(rest, header.data_bytes);
    *entry = (vkml_entry){header.kind, name, {data, header.data_bytes}};
    return name && data && header.kind < VKML_ENTRY_KINDS && header.name_bytes &&
           memchr(name, '\0', header.name_bytes) == name + header.name_bytes - 1;
}

static bool adopt_entry(vkml_bundle *bundle, vkml_entry entry, vkml_error *err)
{
    vkml_arena *arena = bundle->arena;
    if (entry.kind == VKML_ENTRY_ROOT) {
        bundle->root = vkml_format(arena, err, "%s%s", bundle->folder, entry.name);
        return bundle->root && vkml_bundle_add(bundle, entry, err);
    }
    if (entry.kind == VKML_ENTRY_PARAM) {
        vkml_setting param = {entry.name,
                              vkml_arena_copy(arena, entry.data.data, entry.data.size_bytes, err)};
        entry.data.data = param.value;
        return param.value && VKML_APPEND(arena, &bundle->params, param, err) &&
               vkml_bundle_add(bundle, entry, err);
    }
    return vkml_bundle_add(bundle, entry, err);
}

static bool read_entries(vkml_bundle *bundle, vkml_bytes rest, uint32_t count, vkml_error *err)
{
    for (uint32_t i = 0; i < count; i++) {
        vkml_entry entry;
        if (!take_entry(&rest, &entry) || (entry.kind == VKML_ENTRY_ROOT) != (i == 0) ||
            (i && compare_entries(&bundle->entries.items[i - 1], &entry) >= 0)) {
            return refuse(bundle, err, "the bundle is damaged: entry %" PRIu32 " is malformed", i);
        }
        if (!adopt_entry(bundle, entry, err)) {
            return false;
        }
    }
    return (count && !rest.size_bytes) ||
           refuse(bundle, err, "the bundle is damaged: its count of entries is wrong");
}

vkml_bundle *vkml_bundle_decode(vkml_arena *arena, vkml_bytes bytes, const char *path,
                                vkml_error *err)
{
    vkml_bundle it = {.path = vkml_format(arena, err, "%s", path),
                      .folder = vkml_format(arena, err, "%s/", path),
                      .library = vkml_format(arena, err, "%s/" VKML_BUNDLE_LIBRARY, path),
                      .arena = arena};
    file_header header;
    bool ok = it.path && it.folder && it.library && read_header(&it, &bytes, &header, err) &&
              read_entries(&it, bytes, header.entry_count, err);
    it.arena = NULL;
    return ok ? vkml_arena_copy(arena, &it, sizeof it, err) : NULL;
}

vkml_bundle *vkml_bundle_load(vkml_arena *arena, const char *path, vkml_error *err)
{
    vkml_bytes bytes;
    return vkml_file_map(arena, path, &bytes, err) ? vkml_bundle_decode(arena, bytes, path, err)
                                                   : NULL;
}
