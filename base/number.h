/* A number as users write one: any double, or any integer of 64 bits with either sign, exactly. */
#ifndef VKML_BASE_NUMBER_H
#define VKML_BASE_NUMBER_H

#include "base/util.h"

typedef struct {
    double real;        /* always set: the nearest double, which also carries the sign */
    uint64_t magnitude; /* if `exact` */
    bool exact;         /* an integer whose every digit is known */
} vkml_number;

/* Exact if the value is whole and below 2^64 in size, so that 12.0 serves as an integer. */
vkml_number vkml_number_from_double(double value);
vkml_number vkml_number_from_int(int64_t value);
vkml_number vkml_number_from_uint(uint64_t value);

/* Reads a decimal or hexadecimal number with an optional sign; not inf or nan. Returns how many
 * characters it took, or 0 if `text` does not start with a number. */
size_t vkml_number_scan(const char *text, vkml_number *number);

/* Below, at or above zero as `a` is below, at or above `b`; exact for integers. Neither is NaN. */
int vkml_number_compare(vkml_number a, vkml_number b);

/* A short string returned by value, for use inside one printf call. */
typedef struct {
    char text[48];
} vkml_digits;

/* All digits of an integer, else the fewest that read back the same; "inf", "-inf" and "nan". */
vkml_digits vkml_number_format(vkml_number number);

#endif
