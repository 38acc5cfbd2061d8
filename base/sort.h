/* Sorting numbers, for medians and other quantiles. */
#ifndef VKML_BASE_SORT_H
#define VKML_BASE_SORT_H

#include <stddef.h>

/* From the least up. None may be a NaN. */
void vkml_sort_doubles(double *values, size_t count);

#endif
