/* Buffers as text, one value to a line. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "runtime/directives/match/match.h"

enum {
    LINES_BEFORE = 3,
    LINES_AFTER = 3,
    LONGEST_QUOTED = 200
};

static const char *const header_names[VKML_DTYPE_COUNT] = {
    [VKML_F16] = "half",     [VKML_BF16] = "bfloat16",     [VKML_F32] = "float",
    [VKML_F64] = "double",   [VKML_F8E4M3] = "float_e4m3", [VKML_F8E5M2] = "float_e5m2",
    [VKML_I8] = "int8_t",    [VKML_I16] = "int16_t",       [VKML_I32] = "int32_t",
    [VKML_I64] = "int64_t",  [VKML_U8] = "uint8_t",        [VKML_U16] = "uint16_t",
    [VKML_U32] = "uint32_t", [VKML_U64] = "uint64_t",      [VKML_BOOL] = "bool",
};

static void print_value(vkml_text *text, vkml_dtype dtype, bool hex, const void *address)
{
    vkml_number value = vkml_dtype_load(dtype, address);
    if (hex) {
        vkml_text_printf(text, "%" PRIX64 "\n", value.magnitude);
    } else if (vkml_dtype_about(dtype)->is_float) {
        vkml_text_printf(text, "%f\n", value.real);
    } else {
        vkml_text_printf(text, "%s%" PRIu64 "\n", value.real < 0 ? "-" : "", value.magnitude);
    }
}

size_t vkml_listing_line_count(const vkml_listing *listing)
{
    if (listing->parts.count == 0) {
        return 0;
    }
    const vkml_listing_part *last = &listing->parts.items[listing->parts.count - 1];
    return last->first_line + last->line_count;
}

bool vkml_listing_add(vkml_listing *listing, const char *name, vkml_dtype dtype,
                      const char *type_name, vkml_bytes bytes, vkml_error *err)
{
    vkml_listing_part part = {.name = name, .first_line = vkml_listing_line_count(listing)};
    if (dtype != VKML_DTYPE_NONE) {
        bool pointer_sized = !strcmp(type_name, "intptr_t") || !strcmp(type_name, "uintptr_t");
        vkml_text_printf(&listing->text, VKML_TYPE_HEADER "%s\n",
                         pointer_sized ? type_name : header_names[dtype]);
        part.first_line++;
    }
    bool hex = dtype == VKML_DTYPE_NONE || dtype == VKML_BOOL;
    dtype = hex ? VKML_U32 : dtype;
    size_t value_bytes = vkml_dtype_size(dtype);
    part.line_count = bytes.size_bytes / value_bytes;
    for (size_t i = 0; i < part.line_count; i++) {
        print_value(&listing->text, dtype, hex, (const char *)bytes.data + i * value_bytes);
    }
    return VKML_APPEND(listing->text.arena, &listing->parts, part, err);
}

bool vkml_listing_heads_floats(const char *line)
{
    if (vkml_skip_prefix(&line, VKML_TYPE_HEADER)) {
        for (vkml_dtype dtype = VKML_DTYPE_NONE + 1; dtype < VKML_DTYPE_COUNT; dtype++) {
            if (strcmp(line, header_names[dtype]) == 0) {
                return vkml_dtype_about(dtype)->is_float;
            }
        }
    }
    return false;
}

/* Where a line starts; NULL if there is no such line. */
static const char *find_line(const vkml_listing *listing, size_t line)
{
    const char *at = listing->text.length ? listing->text.data : "";
    for (; *at && line; line--) {
        at = strchrnul(at, '\n');
        at += *at == '\n';
    }
    return *at ? at : NULL;
}

static void append_line(const vkml_listing *listing, size_t line, const char *at, vkml_error *err)
{
    int length = (int)vkml_min(strcspn(at, "\n"), LONGEST_QUOTED);
    vkml_error_append(err, "%.*s", length, at);
    VKML_EACH(const vkml_listing_part, part, &listing->parts) {
        if (line >= part->first_line && line - part->first_line < part->line_count) {
            vkml_error_append(err, "%*s  %s[%zu]", length < 14 ? 14 - length : 0, "", part->name,
                              line - part->first_line);
        }
    }
}

void vkml_listing_quote(const vkml_listing *listing, size_t line, vkml_error *err)
{
    const char *at = find_line(listing, line);
    if (at) {
        vkml_error_append(err, "\nactual:   %.*s", (int)vkml_min(strcspn(at, "\n"), LONGEST_QUOTED),
                          at);
    } else {
        vkml_error_append(err, "\nactual:   %s",
                          listing->text.length ? "the end of the output" : "no output at all");
    }
    for (size_t i = line - vkml_min(line, LINES_BEFORE); i <= line + LINES_AFTER; i++) {
        at = find_line(listing, i);
        if (at) {
            vkml_error_append(err, "\n%c %4zu | ", i == line ? '>' : ' ', i + 1);
            append_line(listing, i, at, err);
        }
    }
}
