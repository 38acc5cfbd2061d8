/* NumPy's .npy files: a magic string, a version, a Python dictionary, and then the values. */
#include <inttypes.h>
#include <string.h>

#include "base/parallel.h"
#include "base/tensor/format.h"
#include "base/text.h"

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    LENGTH_AT = MAGIC_BYTES + 2,
    MAX_HEADER_BYTES = 1 << 20,
    DATA_ALIGNMENT = 64
};

/* NumPy lacks the types that have no code here. */
static const char *const codes[VKML_DTYPE_COUNT] = {
    [VKML_F16] = "f2", [VKML_F32] = "f4", [VKML_F64] = "f8", [VKML_I8] = "i1",
    [VKML_I16] = "i2", [VKML_I32] = "i4", [VKML_I64] = "i8", [VKML_U8] = "u1",
    [VKML_U16] = "u2", [VKML_U32] = "u4", [VKML_U64] = "u8", [VKML_BOOL] = "b1",
};

static const struct {
    const char *letters, *contents;
} refused_kinds[] = {
    {"O", "Python objects"},
    {"c", "complex numbers; save array.view(array.real.dtype)"},
    {"SUa", "strings"},
    {"Mm", "dates or times"},
    {"V", "values that NumPy has no type for; bfloat16 and float8 belong in a .safetensors file"},
};

typedef struct {
    char *at;
    vkml_tensor tensor;
    bool big_endian, column_major;
} header;

static bool fail_damaged(const header *h, vkml_error *err)
{
    return vkml_format_fail(err, "the header is damaged at \"%.*s\"",
                            (int)vkml_min(strcspn(h->at, "\n"), 20), h->at);
}

static bool accept(header *h, const char *token)
{
    h->at += strspn(h->at, " \t\r\n");
    bool found = vkml_starts_with(h->at, token);
    h->at += found ? strlen(token) : 0;
    return found;
}

/* Ends the string in place. NULL if there is none. */
static const char *read_string(header *h)
{
    accept(h, "u"); /* from Python 2 */
    char *start = h->at;
    char *end = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;
    if (!end) {
        return NULL;
    }
    *end = '\0';
    h->at = end + 1;
    return start + 1;
}

static bool read_type(header *h, vkml_error *err)
{
    if (accept(h, "[")) {
        return vkml_format_fail(err, "the array is structured; save its fields as plain arrays, "
                                     "or its bytes as a .bin file");
    }
    const char *type = read_string(h);
    if (!type || !*type) {
        return fail_damaged(h, err);
    }
    const char *code = type + (strchr("<>|=", *type) != NULL);
    h->big_endian = *type == '>';
    for (vkml_dtype dtype = 0; dtype < VKML_DTYPE_COUNT; dtype++) {
        if (codes[dtype] && strcmp(codes[dtype], code) == 0) {
            h->tensor.dtype = dtype;
            return true;
        }
    }
    for (size_t i = 0; *code && i < VKML_COUNT(refused_kinds); i++) {
        if (strchr(refused_kinds[i].letters, *code)) {
            return vkml_format_fail(err, "the array ('%s') holds %s", type,
                                    refused_kinds[i].contents);
        }
    }
    return vkml_format_fail(err, "the array has the type '%s', which no kernel can take", type);
}

static bool read_order(header *h, vkml_error *err)
{
    h->column_major = accept(h, "True");
    return h->column_major || accept(h, "False") || fail_damaged(h, err);
}

static bool read_shape(header *h, vkml_error *err)
{
    if (!accept(h, "(")) {
        return fail_damaged(h, err);
    }
    for (bool may_go_on = true; !accept(h, ")"); may_go_on = accept(h, ",")) {
        vkml_number length;
        size_t taken = may_go_on ? vkml_number_scan(h->at, &length) : 0;
        if (!taken) {
            return fail_damaged(h, err);
        }
        h->at += taken;
        accept(h, "L"); /* from Python 2 */
        if (!vkml_shape_add_axis(&h->tensor.shape, length, err)) {
            return false;
        }
    }
    return true;
}

static bool read_dictionary(header *h, vkml_error *err)
{
    struct {
        const char *key;
        bool (*read)(header *h, vkml_error *err);
        bool seen;
    } fields[] = {{"descr", read_type, false},
                  {"fortran_order", read_order, false},
                  {"shape", read_shape, false}};
    for (size_t done = 0; done < VKML_COUNT(fields); done++) {
        const char *key = accept(h, done ? "," : "{") ? read_string(h) : NULL;
        size_t i = 0;
        while (key && i < VKML_COUNT(fields) && strcmp(fields[i].key, key) != 0) {
            i++;
        }
        if (!key || i == VKML_COUNT(fields) || fields[i].seen || !accept(h, ":")) {
            return fail_damaged(h, err);
        }
        fields[i].seen = true;
        if (!fields[i].read(h, err)) {
            return false;
        }
    }
    accept(h, ",");
    return accept(h, "}") || fail_damaged(h, err);
}

/* Reads all that comes before the values, and leaves only those in `rest`. */
static bool read_header(vkml_arena *arena, vkml_bytes *rest, header *h, vkml_error *err)
{
    const unsigned char *bytes = rest->data;
    if (rest->size_bytes < LENGTH_AT + 4 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0) {
        return vkml_format_fail(err, "not a .npy file: it does not start as numpy.save's files do");
    }
    unsigned major = bytes[MAGIC_BYTES], minor = bytes[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor) {
        return vkml_format_fail(err, "unknown .npy version %u.%u; 1.0 to 3.0 are known", major,
                                minor);
    }
    size_t start = LENGTH_AT + (major == 1 ? 2 : 4);
    uint32_t length = 0;
    memcpy(&length, bytes + LENGTH_AT, start - LENGTH_AT);
    if (length > rest->size_bytes - start || length > MAX_HEADER_BYTES) {
        return vkml_format_fail(err, "the header claims %u bytes, more than %s", length,
                                length > MAX_HEADER_BYTES ? "the limit" : "the file has");
    }
    *rest = (vkml_bytes){bytes + start + length, rest->size_bytes - start - length};
    h->at = vkml_arena_copy(arena, bytes + start, length, err);
    return h->at && read_dictionary(h, err) && vkml_tensor_check_size(&h->tensor, err);
}

typedef struct {
    vkml_shape shape;
    uint64_t strides[VKML_MAX_RANK]; /* of the source, in bytes */
    size_t size_bytes;
    size_t byte_flip; /* byte i of a value comes from byte i ^ byte_flip */
    const char *source;
    char *target;
} rearrangement;

static void rearrange_range(void *context, uint64_t begin, uint64_t end)
{
    const rearrangement r = *(const rearrangement *)context;
    uint64_t place[VKML_MAX_RANK] = {0}, offset = 0, rest = begin;
    for (uint32_t axis = r.shape.rank; axis--; rest /= r.shape.dims[axis]) {
        place[axis] = rest % r.shape.dims[axis];
        offset += place[axis] * r.strides[axis];
    }
    for (uint64_t index = begin; index < end; index++) {
        for (size_t i = 0; i < r.size_bytes; i++) {
            r.target[index * r.size_bytes + i] = r.source[offset + (i ^ r.byte_flip)];
        }
        for (uint32_t axis = r.shape.rank; axis--;) {
            offset += r.strides[axis];
            if (++place[axis] < r.shape.dims[axis]) {
                break;
            }
            offset -= place[axis] * r.strides[axis];
            place[axis] = 0;
        }
    }
}

/* Copies the values into row-major order and little-endian bytes. */
static bool rearrange(vkml_arena *arena, const header *h, vkml_tensor *tensor, vkml_error *err)
{
    rearrangement r = {.shape = tensor->shape,
                       .size_bytes = vkml_dtype_size(tensor->dtype),
                       .source = tensor->data};
    r.byte_flip = h->big_endian ? r.size_bytes - 1 : 0;
    uint64_t stride = r.size_bytes;
    for (uint32_t i = 0; i < r.shape.rank; i++) {
        uint32_t axis = h->column_major ? i : r.shape.rank - 1 - i;
        r.strides[axis] = stride;
        stride *= r.shape.dims[axis];
    }
    r.target = VKML_NEW(arena, char, vkml_tensor_size_bytes(tensor), err);
    if (!r.target) {
        return false;
    }
    vkml_parallel_for(vkml_shape_count(&r.shape), rearrange_range, &r);
    tensor->data = r.target;
    return true;
}

static bool decode(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                   vkml_tensor *tensor, vkml_error *err)
{
    (void)dtype;
    header h = {0};
    vkml_bytes values = entry->bytes;
    if (!read_header(arena, &values, &h, err)) {
        return false;
    }
    *tensor = h.tensor;
    tensor->data = values.data;
    if (values.size_bytes < vkml_tensor_size_bytes(tensor)) {
        return vkml_format_fail(
            err,
            "the file is cut short: the shape %s of %s needs %" PRIu64 " bytes, and %zu are there",
            vkml_shape_format(&tensor->shape).text, vkml_dtype_about(tensor->dtype)->name,
            vkml_tensor_size_bytes(tensor), values.size_bytes);
    }
    bool serves = !h.big_endian && !(h.column_major && tensor->shape.rank > 1);
    return serves || rearrange(arena, &h, tensor, err);
}

static bool encode(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err)
{
    vkml_tensor tensor = encoding->tensors[0].tensor;
    vkml_dtype stand_in = tensor.dtype == VKML_DTYPE_NONE ? VKML_U8 : VKML_F32;
    if (!codes[tensor.dtype] && !vkml_tensor_convert(arena, &tensor, stand_in, err)) {
        return false;
    }
    vkml_shape_text list = vkml_shape_format(&tensor.shape);
    vkml_text text = {.arena = arena};
    vkml_text_append(&text, MAGIC "\1\0\0\0", LENGTH_AT + 2);
    vkml_text_printf(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                     vkml_dtype_size(tensor.dtype) == 1 ? '|' : '<', codes[tensor.dtype],
                     (int)strlen(list.text) - 2, list.text + 1, tensor.shape.rank == 1 ? "," : "");
    vkml_text_printf(&text, "%*s", (int)(DATA_ALIGNMENT - text.length % DATA_ALIGNMENT), "\n");
    if (!vkml_text_finish(&text, err)) {
        return false;
    }
    uint16_t length = (uint16_t)(text.length - LENGTH_AT - sizeof length);
    memcpy(text.data + LENGTH_AT, &length, sizeof length);
    return vkml_encoding_add(arena, encoding, text.data, text.length, err) &&
           vkml_encoding_add(arena, encoding, tensor.data, vkml_tensor_size_bytes(&tensor), err);
}

const vkml_tensor_format vkml_npy_format = {".npy", .decode = decode, .encode = encode};
