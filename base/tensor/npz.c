/* NumPy's .npz files: zip archives of .npy files, stored or deflated. The records and their offsets
 * are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/tensor/format.h"

#define MEMBER_EXTENSION ".npy"

enum {
    STORED = 0,
    DEFLATED = 8,
    ENCRYPTED_FLAG = 1,
    ZIP64_FIELD = 1,
    MAX_COMMENT_BYTES = UINT16_MAX,
    MAX_DEFLATE_RATIO = 1032
};

/* The fixed part of a kind of record. */
typedef struct {
    char signature[5];
    size_t size_bytes;
} record_kind;

static const record_kind local_header = {"PK\3\4", 30}, central_header = {"PK\1\2", 46},
                         directory_end = {"PK\5\6", 22}, zip64_end = {"PK\6\6", 56},
                         zip64_locator = {"PK\6\7", 20};

typedef struct {
    uint64_t flags, method, crc, size_bytes, packed_bytes, offset;
} member;

static bool fail_damaged(const char *part, vkml_error *err)
{
    return vkml_format_fail(err, "the file is damaged or cut short, in %s", part);
}

/* NULL unless all of them lie in the file. */
static const unsigned char *bytes_at(vkml_bytes file, uint64_t offset, uint64_t size_bytes)
{
    bool fits = offset <= file.size_bytes && size_bytes <= file.size_bytes - offset;
    return fits ? (const unsigned char *)file.data + offset : NULL;
}

static const unsigned char *record_at(vkml_bytes file, uint64_t offset, const record_kind *kind)
{
    const unsigned char *record = bytes_at(file, offset, kind->size_bytes);
    return record && memcmp(record, kind->signature, 4) == 0 ? record : NULL;
}

static uint64_t field(const unsigned char *record, size_t offset, size_t size_bytes)
{
    uint64_t value = 0;
    memcpy(&value, record + offset, size_bytes);
    return value;
}

/* The record that ends the file may have a comment after it, and a wider twin before it. */
static bool find_directory(vkml_bytes file, uint64_t *offset, uint64_t *count, vkml_error *err)
{
    const unsigned char *end = NULL;
    uint64_t at = 0;
    for (uint64_t comment_bytes = 0; !end && comment_bytes <= MAX_COMMENT_BYTES; comment_bytes++) {
        at = file.size_bytes - directory_end.size_bytes - comment_bytes;
        end = record_at(file, at, &directory_end);
    }
    if (!end) {
        return record_at(file, 0, &local_header)
                   ? fail_damaged("its directory", err)
                   : vkml_format_fail(err, "not a .npz file: it is no zip archive");
    }
    const unsigned char *locator = record_at(file, at - zip64_locator.size_bytes, &zip64_locator);
    const unsigned char *wide = locator ? record_at(file, field(locator, 8, 8), &zip64_end) : NULL;
    *count = wide ? field(wide, 32, 8) : field(end, 10, 2);
    *offset = wide ? field(wide, 48, 8) : field(end, 16, 4);
    return true;
}

/* The numbers that did not fit their 32 bits are in an extra field, in this order. */
static bool widen(member *m, vkml_bytes extras)
{
    uint64_t at = 0;
    const unsigned char *extra = NULL;
    while ((extra = bytes_at(extras, at, 4)) && field(extra, 0, 2) != ZIP64_FIELD) {
        at += 4 + field(extra, 2, 2);
    }
    at += 4;
    uint64_t *numbers[] = {&m->size_bytes, &m->packed_bytes, &m->offset};
    for (size_t i = 0; extra && i < VKML_COUNT(numbers); i++) {
        if (*numbers[i] == UINT32_MAX) {
            const unsigned char *wide = bytes_at(extras, at, 8);
            if (!wide) {
                return false;
            }
            *numbers[i] = field(wide, 0, 8);
            at += 8;
        }
    }
    return true;
}

static const unsigned char *find_contents(vkml_bytes file, const member *m)
{
    const unsigned char *local = record_at(file, m->offset, &local_header);
    if (!local) {
        return NULL;
    }
    uint64_t header_bytes = local_header.size_bytes + field(local, 26, 2) + field(local, 28, 2);
    return bytes_at(file, m->offset + header_bytes, m->packed_bytes);
}

/* Reads the directory's record at `*offset`, and moves that past it. */
static bool read_member(vkml_arena *arena, vkml_bytes file, uint64_t *offset,
                        vkml_tensor_index *index, vkml_error *err)
{
    const unsigned char *header = record_at(file, *offset, &central_header);
    if (!header) {
        return fail_damaged("its directory", err);
    }
    uint64_t name_bytes = field(header, 28, 2), extra_bytes = field(header, 30, 2);
    const unsigned char *name =
        bytes_at(file, *offset + central_header.size_bytes, name_bytes + extra_bytes);
    *offset += central_header.size_bytes + name_bytes + extra_bytes + field(header, 32, 2);
    member m = {.flags = field(header, 8, 2),
                .method = field(header, 10, 2),
                .crc = field(header, 16, 4),
                .packed_bytes = field(header, 20, 4),
                .size_bytes = field(header, 24, 4),
                .offset = field(header, 42, 4)};
    bool is_whole = name && widen(&m, (vkml_bytes){name + name_bytes, extra_bytes});
    const unsigned char *contents = is_whole ? find_contents(file, &m) : NULL;
    if (!contents) {
        return fail_damaged("its directory", err);
    }
    char *key = vkml_arena_copy(arena, name, name_bytes, err);
    if (!key || !vkml_path_has_extension(key, MEMBER_EXTENSION)) {
        return key; /* a folder, or a note beside the arrays */
    }
    key[strlen(key) - strlen(MEMBER_EXTENSION)] = '\0';
    vkml_tensor_entry entry = {
        key, {contents, m.packed_bytes}, .detail = vkml_arena_copy(arena, &m, sizeof m, err)};
    return entry.detail && vkml_index_add(arena, index, entry, err);
}

static bool read_index(vkml_arena *arena, vkml_bytes file, vkml_tensor_index *index,
                       vkml_error *err)
{
    uint64_t offset = 0, count = 0;
    bool ok = find_directory(file, &offset, &count, err);
    for (uint64_t i = 0; ok && i < count; i++) {
        ok = read_member(arena, file, &offset, index, err);
    }
    return ok;
}

/* Replaces the bytes by as many as they inflate to, up to `size_bytes`. */
static bool inflate_bytes(vkml_arena *arena, vkml_bytes *bytes, uint64_t size_bytes,
                          vkml_error *err)
{
    size_bytes = vkml_min(size_bytes, MAX_DEFLATE_RATIO * bytes->size_bytes);
    unsigned char *out = VKML_NEW(arena, unsigned char, size_bytes, err);
    z_stream stream = {.next_in = bytes->data, .next_out = out};
    if (!out || inflateInit2(&stream, -MAX_WBITS) != Z_OK) {
        return vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE,
                         "out of host memory to inflate %" PRIu64 " bytes", size_bytes);
    }
    do { /* zlib takes 4 GiB at a time */
        stream.avail_in = (uInt)vkml_min(bytes->size_bytes - stream.total_in, UINT_MAX);
        stream.avail_out = (uInt)vkml_min(size_bytes - stream.total_out, UINT_MAX);
    } while (inflate(&stream, Z_NO_FLUSH) == Z_OK);
    *bytes = (vkml_bytes){out, stream.total_out};
    inflateEnd(&stream);
    return true;
}

static bool unpack(vkml_arena *arena, const member *m, vkml_bytes *bytes, vkml_error *err)
{
    if (m->flags & ENCRYPTED_FLAG) {
        return vkml_format_fail(err, "it is encrypted");
    }
    if (m->method != STORED && m->method != DEFLATED) {
        return vkml_format_fail(
            err, "it is compressed by zip's method %" PRIu64 "; only deflate is known", m->method);
    }
    if (m->method == DEFLATED && !inflate_bytes(arena, bytes, m->size_bytes, err)) {
        return false;
    }
    return (bytes->size_bytes == m->size_bytes &&
            crc32_z(0, bytes->data, bytes->size_bytes) == m->crc) ||
           vkml_format_fail(err, "it is damaged: its checksum is wrong");
}

static bool decode(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                   vkml_tensor *tensor, vkml_error *err)
{
    vkml_tensor_entry npy = {.bytes = entry->bytes};
    if (unpack(arena, entry->detail, &npy.bytes, err) &&
        vkml_npy_format.decode(arena, &npy, dtype, tensor, err)) {
        return true;
    }
    return vkml_fail(err, err->status, VKML_NOWHERE, "array '%s': %s", entry->name, err->message);
}

const vkml_tensor_format vkml_npz_format = {".npz", .read_index = read_index, .decode = decode};
