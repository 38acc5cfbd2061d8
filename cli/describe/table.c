/* The table of a kernel's parameters that `vkml compile` prints. */
#include <inttypes.h>
#include <string.h>

#include "cli/describe/describe.h"

enum {
    NAME,
    TYPE,
    PLACE,
    OFFSET,
    SIZE,
    STRIDE,
    COLUMNS
};

typedef struct {
    const char *cells[COLUMNS];
} row;

typedef struct {
    vkml_arena *arena;
    const vkml_kernel *kernel;
    VKML_LIST(row) rows;
    VKML_LIST(const vkml_type *) pointers; /* whose targets are shown already */
    vkml_error *err;
} table;

/* Where a row's ordinary data is. */
typedef struct {
    const char *block; /* its place, for the rows of the kernel's own parameters */
    uint64_t offset_bytes;
    int depth;
} position;

static const char *number(table *t, bool is_shown, uint64_t value)
{
    return is_shown ? vkml_format(t->arena, t->err, "%" PRIu64, value) : "";
}

static const char *place_of(table *t, const vkml_type *type)
{
    const vkml_descriptor *descriptor = vkml_kernel_descriptor(t->kernel, type->slot);
    if (descriptor) {
        return vkml_format(t->arena, t->err, "set %u, binding %u%s", descriptor->set,
                           descriptor->binding, descriptor->writes ? ", written" : "");
    }
    bool is_bare_block = type->kind == VKML_TYPE_BLOCK && type->element->size_bytes == 0;
    return type->slot.live ? "push constants" : is_bare_block ? "" : "unused";
}

static const vkml_type *inside_arrays(const vkml_type *type)
{
    while (type->kind == VKML_TYPE_ARRAY) {
        type = type->element;
    }
    return type;
}

static bool add_fields(table *t, const vkml_type *type, position at);

/* The rows under a type's own: the fields of what it is, holds or points to. */
static bool add_contents(table *t, const vkml_type *type, position at)
{
    const vkml_type *inner = inside_arrays(type);
    if (inner->kind == VKML_TYPE_STRUCT) {
        return add_fields(t, inner, (position){"", at.offset_bytes, at.depth + 1});
    }
    VKML_EACH(const vkml_type *const, shown, &t->pointers) {
        if (*shown == inner) {
            return true;
        }
    }
    if (inner->kind == VKML_TYPE_POINTER && !VKML_APPEND(t->arena, &t->pointers, inner, t->err)) {
        return false;
    }
    const vkml_type *contents = inner->members ? inner->members : inner->element;
    return !contents || add_contents(t, contents, (position){"", 0, at.depth});
}

static const char *stride_of(table *t, const vkml_type *type)
{
    if (vkml_type_is_by_columns(type)) {
        return vkml_format(t->arena, t->err, "%" PRIu64 " by columns", type->element->stride_bytes);
    }
    const vkml_type *strided = type->stride_bytes ? type : inside_arrays(type);
    return number(t, strided->kind != VKML_TYPE_VECTOR && strided->stride_bytes,
                  strided->stride_bytes);
}

static bool add_row(table *t, const vkml_field *field, position at)
{
    const vkml_type *type = field->type;
    const vkml_type *inner = inside_arrays(type);
    uint64_t size_bytes =
        type->kind == VKML_TYPE_BLOCK ? type->element->size_bytes : type->size_bytes;
    bool is_resource = inner->kind >= VKML_TYPE_BLOCK && !type->size_bytes;
    row added = {{
        [NAME] = vkml_format(t->arena, t->err, "%*s%s", 2 * at.depth, "", field->name),
        [TYPE] = type->name,
        [PLACE] = is_resource        ? place_of(t, inner)
                  : type->size_bytes ? at.block
                                     : "",
        [OFFSET] = number(t, type->size_bytes || inner->size_bytes, at.offset_bytes),
        [SIZE] = number(t, size_bytes, size_bytes),
        [STRIDE] = stride_of(t, type),
    }};
    for (int column = 0; column < COLUMNS; column++) {
        if (!added.cells[column]) {
            return false;
        }
    }
    return VKML_APPEND(t->arena, &t->rows, added, t->err) && add_contents(t, type, at);
}

static bool add_fields(table *t, const vkml_type *type, position at)
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (!add_row(t, field,
                     (position){at.block, at.offset_bytes + field->offset_bytes, at.depth})) {
            return false;
        }
    }
    return true;
}

static bool add_scope(table *t, const vkml_type *block)
{
    const char *place = place_of(t, block);
    return place && add_fields(t, block->element, (position){.block = place});
}

static void write_rows(const table *t, vkml_text *text)
{
    int widths[COLUMNS] = {0};
    VKML_EACH(const row, r, &t->rows) {
        for (int column = 0; column < COLUMNS; column++) {
            widths[column] = (int)vkml_max((uint64_t)widths[column], strlen(r->cells[column]));
        }
    }
    VKML_EACH(const row, r, &t->rows) {
        int last = COLUMNS - 1;
        while (!*r->cells[last]) {
            last--;
        }
        for (int column = 0; column <= last; column++) {
            bool is_right_aligned = column == OFFSET || column == SIZE;
            int width = is_right_aligned ? widths[column] : column < last ? -widths[column] : 0;
            vkml_text_printf(text, "  %*s", width, r->cells[column]);
        }
        vkml_text_printf(text, "\n");
    }
}

static void write_names(vkml_text *text, const vkml_strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        vkml_text_printf(text, "%s%s", i ? ", " : "", names->items[i]);
    }
}

static bool write_needs(const vkml_kernel *kernel, vkml_text *text, vkml_error *err)
{
    vkml_strings needs;
    if (!vkml_kernel_needs(text->arena, kernel, &needs, err)) {
        return false;
    }
    vkml_text_printf(text, "  needs: %s", needs.count ? "" : "no optional feature");
    write_names(text, &needs);
    VKML_EACH(const vkml_coopmat, product, &kernel->coopmats) {
        vkml_text_printf(text, "\n  needs: cooperative matrices of %ux%ux%u, %s summed in %s%s",
                         product->m, product->n, product->k, vkml_dtype_about(product->input)->name,
                         vkml_dtype_about(product->sum)->name,
                         product->workgroup_scope ? ", across the group" : "");
    }
    vkml_text_printf(text, "\n");
    return true;
}

bool vkml_describe_table(const vkml_kernel *kernel, vkml_text *text, vkml_error *err)
{
    table t = {.arena = text->arena, .kernel = kernel, .err = err};
    row heading = {{"parameter", "type", "place", "offset", "size", "stride"}};
    if (!VKML_APPEND(t.arena, &t.rows, heading, err) || !add_scope(&t, kernel->globals) ||
        !add_scope(&t, kernel->parameters)) {
        return false;
    }
    vkml_text_printf(text, "%s: groups of %ux%ux%u threads", kernel->entry, kernel->group_size[0],
                     kernel->group_size[1], kernel->group_size[2]);
    if (kernel->subgroup_size) {
        vkml_text_printf(text, " in subgroups of %u", kernel->subgroup_size);
    }
    if (kernel->shared_bytes) {
        vkml_text_printf(text, ", sharing %" PRIu64 " bytes", kernel->shared_bytes);
    }
    vkml_text_printf(text, "\n");
    if (t.rows.count > 1) {
        write_rows(&t, text);
    }
    if (kernel->specializable.count) {
        vkml_text_printf(text, "  specializable: ");
        write_names(text, &kernel->specializable);
        vkml_text_printf(text, "\n");
    }
    return write_needs(kernel, text, err);
}
