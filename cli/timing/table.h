/* Tables of measurements, for people. */
#ifndef VKML_CLI_TIMING_TABLE_H
#define VKML_CLI_TIMING_TABLE_H

#include "base/number.h"
#include "base/text.h"
#include "cli/common/fields.h"

/* Start with `{.arena = arena}`. Each row has the same columns, and one whose cells are all empty
 * is left out. A lack of memory is remembered, so that only vkml_table_print needs checking. */
typedef struct {
    vkml_arena *arena;
    VKML_LIST(struct vkml_table_cell) cells;
    size_t row_count;
    bool failed;
} vkml_table;

void vkml_table_start_row(vkml_table *table);

/* Words go to the left of their column, and figures to the right. The heading is not copied. */
void vkml_table_add_words(vkml_table *table, const char *heading, const char *format, ...)
    VKML_PRINTF(3, 4);

/* `format` takes the double. The cell is empty if the figure is 0. */
void vkml_table_add_figure(vkml_table *table, const char *heading, const char *format,
                           double figure);

/* The columns of a measurement as --json has it: times, rates, and what the driver tells. */
void vkml_table_add_measurement(vkml_table *table, const cJSON *measurement);

bool vkml_table_print(const vkml_table *table, vkml_error *err);

/* "12.3 µs": three digits or more, with a unit. */
vkml_digits vkml_seconds_format(double seconds);

/* "2976", "47.2", "0.0123": three digits or more, with no exponent. */
vkml_digits vkml_rate_format(double rate);

/* "tile=16 T=half", from an object of strings. */
void vkml_values_append(vkml_text *text, const cJSON *values);

#endif
