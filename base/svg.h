/* SVG pictures: what the plots share. */
#ifndef VKML_BASE_SVG_H
#define VKML_BASE_SVG_H

#include "base/text.h"

/* `attributes` is markup, empty or with a leading blank; `text` is escaped. */
void vkml_svg_text(vkml_text *svg, double x, double y, const char *attributes, const char *text);

/* A line from (x, y), of the class "grid" or "mark". */
void vkml_svg_line(vkml_text *svg, const char *style, double x, double y, double across,
                   double down);

/* The distance between an axis's ticks: 1, 2 or 5 times a power of ten. `span` must be positive. */
double vkml_svg_tick_step(double span);

/* The whole document, of this many pixels, around the shapes; it is in their arena. They may also
 * use the classes "dim" for text and "bar" for rectangles. */
const char *vkml_svg_finish(vkml_text *shapes, int width, int height, vkml_error *err);

#endif
