#include "cli/timing/table.h"

#include <math.h>
#include <string.h>

#include "cli/common/print.h"

struct vkml_table_cell {
    const char *heading, *text;
    bool is_figure;
};

/* The names that drivers give to the figures that get a column. */
static const struct {
    const char *heading, *names[5];
} statistics[] = {
    {"registers", {"Register Count", "VGPRs", "numUsedVgprs", "Number of GPRs"}},
    {"spills", {"Local Memory Size", "Spilled VGPRs", "Spill Count", "Spills to memory"}},
};

vkml_digits vkml_rate_format(double rate)
{
    vkml_digits digits;
    int decimals = rate > 0 ? (int)fmin(fmax(2 - floor(log10(rate)), 0), 12) : 0;
    snprintf(digits.text, sizeof digits.text, "%.*f", decimals, fmin(rate, 1e18));
    return digits;
}

vkml_digits vkml_seconds_format(double seconds)
{
    vkml_digits digits;
    double scale = seconds >= 1 ? 1 : seconds >= 1e-3 ? 1e3 : 1e6;
    snprintf(digits.text, sizeof digits.text, "%.32s %s", vkml_rate_format(seconds * scale).text,
             scale == 1     ? "s"
             : scale == 1e3 ? "ms"
                            : "µs");
    return digits;
}

void vkml_values_append(vkml_text *text, const cJSON *values)
{
    VKML_FIELD_EACH(value, values) {
        vkml_text_printf(text, "%s%s=%s", value == values->child ? "" : " ", value->string,
                         value->valuestring);
    }
}

void vkml_table_start_row(vkml_table *table)
{
    table->row_count++;
}

static void add_cell(vkml_table *table, const char *heading, vkml_text *text, bool is_figure)
{
    vkml_error ignored;
    struct vkml_table_cell cell = {heading, vkml_text_finish(text, &ignored), is_figure};
    table->failed |= !cell.text || !VKML_APPEND(table->arena, &table->cells, cell, &ignored);
}

void vkml_table_add_words(vkml_table *table, const char *heading, const char *format, ...)
{
    vkml_text text = {.arena = table->arena};
    va_list args;
    va_start(args, format);
    vkml_text_vprintf(&text, format, args);
    va_end(args);
    add_cell(table, heading, &text, false);
}

static void add_digits(vkml_table *table, const char *heading, bool present, vkml_digits digits)
{
    vkml_text text = {.arena = table->arena};
    vkml_text_printf(&text, "%s", present ? digits.text : "");
    add_cell(table, heading, &text, true);
}

void vkml_table_add_figure(vkml_table *table, const char *heading, const char *format,
                           double figure)
{
    vkml_digits digits;
    snprintf(digits.text, sizeof digits.text, format, figure);
    add_digits(table, heading, figure != 0, digits);
}

static void add_rate(vkml_table *table, const char *heading, double rate)
{
    add_digits(table, heading, rate > 0, vkml_rate_format(rate));
}

void vkml_table_add_measurement(vkml_table *table, const cJSON *measurement)
{
    double seconds = vkml_field_number(measurement, "seconds");
    add_digits(table, "time", measurement != NULL, vkml_seconds_format(seconds));
    vkml_table_add_figure(table, "spread", "%.1f%%",
                          100 * vkml_field_number(measurement, "spread"));
    add_rate(table, "GB/s", vkml_field_number(measurement, "gb_per_s"));
    double percent = 100 * vkml_field_number(measurement, "copy_share");
    vkml_table_add_figure(table, "of copy", percent < 1 ? "%.2f%%" : "%.0f%%", percent);
    add_rate(table, "TFLOP/s", vkml_field_number(measurement, "tflop_per_s"));
    vkml_table_add_figure(table, "shared", "%.0f B",
                          vkml_field_number(measurement, "shared_bytes"));
    for (size_t i = 0; i < VKML_COUNT(statistics); i++) {
        double figure = 0;
        for (const char *const *name = statistics[i].names; *name; name++) {
            figure += vkml_field_number(vkml_field_get(measurement, "statistics"), *name);
        }
        vkml_table_add_figure(table, statistics[i].heading, "%.0f", figure);
    }
}

/* In characters. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++) {
        width += (*text & 0xc0) != 0x80;
    }
    return width;
}

/* Padding waits for the next text, so that no line ends in spaces. */
static void print_row(const struct vkml_table_cell *cells, const size_t *widths, size_t count,
                      bool headings)
{
    int pending = 0;
    for (size_t i = 0; i < count; i++) {
        const char *text = headings ? cells[i].heading : cells[i].text;
        if (!widths[i]) {
            continue;
        }
        int padding = (int)(widths[i] - width_of(text));
        if (*text) {
            vkml_print("%*s", pending + (cells[i].is_figure ? padding : 0), "");
            vkml_print_styled(stdout, headings ? VKML_BOLD : VKML_PLAIN, "%s", text);
            pending = cells[i].is_figure ? -padding : 0;
        }
        pending += padding + 2;
    }
    vkml_print("\n");
}

bool vkml_table_print(const vkml_table *table, vkml_error *err)
{
    size_t column_count = table->row_count ? table->cells.count / table->row_count : 0;
    size_t *widths = VKML_NEW(table->arena, size_t, column_count, err);
    if (!widths || table->failed) {
        return vkml_fail_memory(err);
    }
    if (!column_count) {
        return true;
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct vkml_table_cell *cell = &table->cells.items[i];
        size_t width = *cell->text ? vkml_max(width_of(cell->text), width_of(cell->heading)) : 0;
        widths[i % column_count] = vkml_max(widths[i % column_count], width);
    }
    print_row(table->cells.items, widths, column_count, true);
    for (size_t row = 0; row < table->row_count; row++) {
        print_row(&table->cells.items[row * column_count], widths, column_count, false);
    }
    return true;
}
