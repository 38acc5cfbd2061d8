#include "base/svg.h"

#include <math.h>

enum {
    MOST_TICKS = 6
};

void vkml_svg_text(vkml_text *svg, double x, double y, const char *attributes, const char *text)
{
    vkml_text_printf(svg, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    vkml_text_append_xml(svg, text, false);
    vkml_text_printf(svg, "</text>\n");
}

void vkml_svg_line(vkml_text *svg, const char *style, double x, double y, double across,
                   double down)
{
    vkml_text_printf(svg, "<path class=\"%s\" d=\"M%.1f %.1fl%.1f %.1f\"/>\n", style, x, y, across,
                     down);
}

double vkml_svg_tick_step(double span)
{
    double power = pow(10, floor(log10(span / MOST_TICKS)));
    double wanted = span / MOST_TICKS / power;
    return power * (wanted <= 1 ? 1 : wanted <= 2 ? 2 : wanted <= 5 ? 5 : 10);
}

const char *vkml_svg_finish(vkml_text *shapes, int width, int height, vkml_error *err)
{
    vkml_text_printf(shapes, "</svg>\n");
    if (!vkml_text_finish(shapes, err)) {
        return NULL;
    }
    return vkml_format(
        shapes->arena, err,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\""
        " font-family=\"sans-serif\" font-size=\"12\">\n"
        "<style>.dim{fill:#666} .bar{fill:#3b75af} .grid{stroke:#ddd}"
        " .mark{stroke:#222;stroke-width:2}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s",
        width, height, width, height, shapes->data);
}
