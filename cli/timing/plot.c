/* Draws a report of `vkml bench`. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/svg.h"
#include "cli/timing/table.h"
#include "cli/timing/timing.h"

/* In pixels. */
enum {
    MARGIN = 16,
    TITLE_HEIGHT = 56,
    ROW_HEIGHT = 24,
    BAR_HEIGHT = 16,
    BARS_WIDTH = 520,
    VALUES_WIDTH = 80,
    LETTER_WIDTH = 8,
    AXIS_HEIGHT = 36
};

/* A panel is drawn for each rate that a case has, or else for the time. */
typedef struct {
    const char *key, *mark_key, *caption;
    vkml_digits (*format)(double value);
} quantity;

static const quantity rates[] = {
    {"tflop_per_s", "", "TFLOP/s, higher is better", vkml_rate_format},
    {"gb_per_s", "copy_gb_per_s", "GB/s, higher is better; the mark is a copy of the same size",
     vkml_rate_format},
};

static const quantity duration = {"seconds", "", "time, lower is better", vkml_seconds_format};

typedef struct {
    vkml_text svg;
    const cJSON *cases;
    int left, top; /* of the next bar */
} canvas;

/* Returns the pixels for one unit of the quantity. */
static double draw_axis(canvas *c, const quantity *q, double largest, int height)
{
    double step = vkml_svg_tick_step(largest);
    int ticks = (int)ceil(largest / step);
    for (int i = 0; i <= ticks; i++) {
        double x = c->left + (double)BARS_WIDTH * i / ticks;
        vkml_svg_line(&c->svg, "grid", x, c->top, 0, height);
        vkml_svg_text(&c->svg, x, c->top + height + 16, " class=\"dim\" text-anchor=\"middle\"",
                      i ? q->format(step * i).text : "0");
    }
    return BARS_WIDTH / (step * ticks);
}

static void draw_bar(canvas *c, const quantity *q, const char *name, const cJSON *total,
                     double scale)
{
    double value = vkml_field_number(total, q->key), mark = vkml_field_number(total, q->mark_key);
    int baseline = c->top + ROW_HEIGHT - 8;
    vkml_svg_text(&c->svg, c->left - 8, baseline, " text-anchor=\"end\"", name);
    vkml_text_printf(&c->svg,
                     "<rect class=\"bar\" x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>\n",
                     c->left, c->top + (ROW_HEIGHT - BAR_HEIGHT) / 2, value * scale, BAR_HEIGHT);
    if (mark > 0) {
        vkml_svg_line(&c->svg, "mark", c->left + mark * scale, c->top + 1, 0, ROW_HEIGHT - 2);
    }
    vkml_svg_text(&c->svg, c->left + BARS_WIDTH + VALUES_WIDTH - MARGIN, baseline,
                  " text-anchor=\"end\"", q->format(value).text);
    c->top += ROW_HEIGHT;
}

/* Returns how many bars it has. */
static int draw_panel(canvas *c, const quantity *q)
{
    int count = 0;
    double largest = 0;
    VKML_FIELD_EACH(item, c->cases) {
        const cJSON *total = vkml_field_get(item, "total");
        count += vkml_field_number(total, q->key) > 0;
        largest = fmax(
            largest, fmax(vkml_field_number(total, q->key), vkml_field_number(total, q->mark_key)));
    }
    if (!count) {
        return 0;
    }
    vkml_svg_text(&c->svg, c->left, c->top + 14, " class=\"dim\"", q->caption);
    c->top += ROW_HEIGHT;
    double scale = draw_axis(c, q, largest, count * ROW_HEIGHT);
    VKML_FIELD_EACH(item, c->cases) {
        if (vkml_field_number(vkml_field_get(item, "total"), q->key) > 0) {
            draw_bar(c, q, vkml_field_text(item, "case"), vkml_field_get(item, "total"), scale);
        }
    }
    c->top += AXIS_HEIGHT;
    return count;
}

bool vkml_plot_write(const cJSON *report, const char *path, vkml_arena *arena, vkml_error *err)
{
    canvas c = {
        .svg = {.arena = arena}, .cases = vkml_field_get(report, "cases"), .top = TITLE_HEIGHT};
    size_t longest = 0;
    VKML_FIELD_EACH(item, c.cases) {
        longest = vkml_max(longest, strlen(vkml_field_text(item, "case")));
    }
    c.left = MARGIN + LETTER_WIDTH * (int)longest;
    vkml_svg_text(&c.svg, MARGIN, 26, " font-size=\"16\" font-weight=\"bold\"",
                  vkml_field_text(report, "file"));
    vkml_svg_text(&c.svg, MARGIN, 44, " class=\"dim\"", vkml_field_text(report, "device"));
    int bars = 0;
    for (size_t i = 0; i < VKML_COUNT(rates); i++) {
        bars += draw_panel(&c, &rates[i]);
    }
    if (!bars && !draw_panel(&c, &duration)) {
        return true;
    }
    const char *document = vkml_svg_finish(&c.svg, c.left + BARS_WIDTH + VALUES_WIDTH, c.top, err);
    return document && vkml_file_write(path, &(vkml_bytes){document, strlen(document)}, 1, err);
}
