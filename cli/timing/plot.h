/* A report of `vkml bench` as an SVG picture, with a bar for each case that was timed. */
#ifndef VKML_CLI_TIMING_PLOT_H
#define VKML_CLI_TIMING_PLOT_H

#include "cli/fields.h"

/* Writes nothing if no case was timed. */
bool vkml_plot_write(const cJSON *report, const char *path, vkml_arena *arena, vkml_error *err);

#endif
