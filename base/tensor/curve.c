/* A list of numbers as an SVG picture of its curve, such as that of a loss over the steps. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/svg.h"
#include "base/tensor/format.h"

/* In pixels. */
enum {
    LEFT = 72,
    TOP = 44,
    PLOT_WIDTH = 540,
    PLOT_HEIGHT = 280,
    RIGHT = 28,
    BOTTOM = 36,
};

/* Positive values that span more than this factor get a logarithmic axis. */
static const double wide_range = 100;

/* Keeps the axis's arithmetic within the range of a double. */
static const double largest = 1e300, least_span = 1e-300;

typedef struct {
    vkml_text svg;
    const vkml_tensor *tensor;
    uint64_t count;
    bool logarithmic;
    double low, high; /* the ends of the vertical axis, as logarithms if it has them */
} plot;

/* NaN for a value that cannot be drawn. */
static double value_at(const plot *p, uint64_t index)
{
    vkml_dtype dtype = p->tensor->dtype;
    double value =
        vkml_dtype_load(dtype, (const char *)p->tensor->data + index * vkml_dtype_size(dtype)).real;
    return fabs(value) > largest ? NAN : p->logarithmic ? log10(value) : value;
}

static double x_of(const plot *p, double index)
{
    return LEFT + PLOT_WIDTH * index / fmax((double)p->count - 1, 1);
}

static double y_of(const plot *p, double value)
{
    return TOP + PLOT_HEIGHT * ((p->high - value) / (p->high - p->low));
}

static void find_range(plot *p)
{
    double low = NAN, high = NAN;
    for (uint64_t i = 0; i < p->count; i++) {
        low = fmin(low, value_at(p, i));
        high = fmax(high, value_at(p, i));
    }
    p->logarithmic = low > 0 && high > low * wide_range;
    p->low = isnan(low) ? 0 : p->logarithmic ? log10(low) : low;
    p->high = isnan(high) ? 0 : p->logarithmic ? log10(high) : high;
    if (p->high - p->low < fmax(fabs(p->high) * FLT_EPSILON, least_span)) {
        double margin = fabs(p->high) < least_span ? 1 : fabs(p->high) / 10;
        p->low -= margin;
        p->high += margin;
    }
}

/* Also widens the range to whole ticks. */
static void draw_value_axis(plot *p)
{
    double step = fmax(vkml_svg_tick_step(p->high - p->low), p->logarithmic);
    double first = floor(p->low / step), last = ceil(p->high / step);
    p->low = first * step;
    p->high = last * step;
    for (int i = 0; i <= last - first; i++) {
        double tick = (first + i) * step, y = y_of(p, tick);
        char label[32];
        snprintf(label, sizeof label, "%.9g", p->logarithmic ? pow(10, tick) : tick);
        vkml_svg_line(&p->svg, "grid", LEFT, y, PLOT_WIDTH, 0);
        vkml_svg_text(&p->svg, LEFT - 8, y + 4, " class=\"dim\" text-anchor=\"end\"", label);
    }
}

static void draw_index_axis(plot *p)
{
    uint64_t step = (uint64_t)fmax(vkml_svg_tick_step((double)p->count), 1);
    for (uint64_t tick = 0; tick < p->count; tick += step) {
        double x = x_of(p, (double)tick);
        vkml_svg_line(&p->svg, "grid", x, TOP, 0, PLOT_HEIGHT);
        vkml_svg_text(&p->svg, x, TOP + PLOT_HEIGHT + 18, " class=\"dim\" text-anchor=\"middle\"",
                      vkml_number_format(vkml_number_from_uint(tick)).text);
    }
}

/* Of the values that share a column of pixels, the least and the greatest are drawn. So no spike is
 * lost, and the file stays small. A column with nothing to draw leaves a gap. */
static void draw_curve(plot *p)
{
    vkml_text_printf(&p->svg, "<path class=\"curve\" fill=\"none\" stroke=\"#3b75af\""
                              " stroke-width=\"1.5\" stroke-linecap=\"round\""
                              " stroke-linejoin=\"round\" d=\"");
    uint64_t share = vkml_divide_up(p->count, PLOT_WIDTH);
    bool joined = false;
    for (uint64_t first = 0; first < p->count; first += share) {
        double low = NAN, high = NAN, x = x_of(p, (double)first);
        for (uint64_t i = first; i < vkml_min(first + share, p->count); i++) {
            low = fmin(low, value_at(p, i));
            high = fmax(high, value_at(p, i));
        }
        if (!isnan(low)) {
            vkml_text_printf(&p->svg, "%c%.1f %.1fV%.1f", joined ? 'L' : 'M', x, y_of(p, high),
                             y_of(p, low));
        }
        joined = !isnan(low);
    }
    vkml_text_printf(&p->svg, "\"/>\n");
}

static bool can_encode(const vkml_tensor *tensor, vkml_error *err)
{
    uint64_t count = vkml_shape_count(&tensor->shape), longest = 1;
    for (uint32_t axis = 0; axis < tensor->shape.rank; axis++) {
        longest = vkml_max(longest, tensor->shape.dims[axis]);
    }
    return (tensor->dtype && count == longest) ||
           vkml_format_fail(err, "a curve is drawn from a list of numbers, not from the shape %s",
                            vkml_shape_format(&tensor->shape).text);
}

static bool encode(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err)
{
    const vkml_named_tensor *named = encoding->tensors;
    plot p = {{.arena = arena}, &named->tensor, .count = vkml_shape_count(&named->tensor.shape)};
    vkml_svg_text(&p.svg, LEFT, 26, " font-size=\"16\" font-weight=\"bold\"",
                  named->name ? named->name : "");
    find_range(&p);
    draw_value_axis(&p);
    draw_index_axis(&p);
    draw_curve(&p);
    const char *document =
        vkml_svg_finish(&p.svg, LEFT + PLOT_WIDTH + RIGHT, TOP + PLOT_HEIGHT + BOTTOM, err);
    return document && vkml_encoding_add(arena, encoding, document, strlen(document), err);
}

static bool decode(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                   vkml_tensor *tensor, vkml_error *err)
{
    (void)arena, (void)entry, (void)dtype, (void)tensor;
    return vkml_format_fail(err, "a .svg file is a drawing, from which no values can be read");
}

const vkml_tensor_format vkml_curve_format = {".svg", .decode = decode, .can_encode = can_encode,
                                              .encode = encode};
