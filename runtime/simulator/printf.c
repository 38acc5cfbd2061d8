#include "runtime/simulator/printf.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_DIGITS = 3 /* of a width or a precision */
};

/* As "%-8.3v2lf". */
typedef struct {
    bool left, zeros;
    int width, precision; /* the latter is -1 if there is none */
    uint32_t components;
    bool wide;
    char letter;
} conversion;

static int scan_number(const char **at)
{
    int number = 0;
    for (int i = 0; i < MAX_DIGITS && **at >= '0' && **at <= '9'; i++) {
        number = 10 * number + *(*at)++ - '0';
    }
    return number;
}

static bool skip(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

/* `*at` starts past the '%'. */
static bool scan_conversion(const char **at, conversion *it)
{
    size_t flags = strspn(*at, "-0");
    it->left = memchr(*at, '-', flags);
    it->zeros = !it->left && flags;
    *at += flags;
    it->width = scan_number(at);
    it->precision = skip(at, '.') ? scan_number(at) : -1;
    it->components = skip(at, 'v') ? (uint32_t)scan_number(at) : 1;
    it->wide = skip(at, 'l');
    it->letter = **at;
    return it->letter && strchr("diuoxXpaAeEfFgG", it->letter) && skip(at, it->letter);
}

static uint64_t as_bits(vkml_dtype dtype, vkml_sim_scalar value)
{
    if (!vkml_dtype_about(dtype)->is_float || dtype == VKML_F64) {
        return value.u;
    }
    uint32_t bits = 0;
    memcpy(&bits, &(float){(float)value.f}, sizeof bits);
    return bits;
}

static double as_real(vkml_dtype dtype, vkml_sim_scalar value)
{
    float single = 0;
    memcpy(&single, &value.u, sizeof single);
    return vkml_dtype_about(dtype)->is_float || vkml_dtype_size(dtype) == 8 ? value.f : single;
}

/* As on a GPU, a conversion of the wrong kind takes the argument's bits. */
static void append_scalar(vkml_text *text, const conversion *it, vkml_dtype dtype,
                          vkml_sim_scalar value)
{
    bool real = strchr("aAeEfFgG", it->letter), pointer = it->letter == 'p';
    char format[16];
    snprintf(format, sizeof format, "%%%s%s*.*%s%c", pointer ? "#" : "", it->zeros ? "0" : "",
             real ? "" : "ll", pointer ? 'x' : it->letter);
    int width = it->left ? -it->width : it->width;
    uint64_t bits = as_bits(dtype, value);
    bool wide = it->wide || pointer;
    if (real) {
        vkml_text_printf(text, format, width, it->precision, as_real(dtype, value));
    } else if (strchr("di", it->letter)) {
        vkml_text_printf(text, format, width, it->precision,
                         wide ? (long long)bits : (long long)(int32_t)bits);
    } else {
        vkml_text_printf(text, format, width, it->precision,
                         (unsigned long long)(wide ? bits : (uint32_t)bits));
    }
}

bool vkml_sim_printf(vkml_text *text, const char *format, const vkml_sim_value *arguments,
                     size_t count)
{
    size_t start = text->length;
    for (const vkml_sim_value *next = arguments; *format;) {
        conversion it;
        if (!skip(&format, '%') || *format == '%') {
            vkml_text_append(text, format++, 1);
        } else if (scan_conversion(&format, &it) && next < arguments + count &&
                   it.components <= next->count) {
            for (uint32_t i = 0; i < it.components; i++) {
                vkml_text_printf(text, "%s", i ? ", " : "");
                append_scalar(text, &it, next->dtype, next->at[i]);
            }
            next++;
        } else {
            text->length = start;
            return false;
        }
    }
    return true;
}
