#include "base/tensor/texel.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* How a channel is stored, and what follows its bit count in each family of names. */
static const struct {
    vkml_dtype dtype;
    bool normalized;
    const char *shader_suffix, *api_suffix;
} encodings[] = {
    {VKML_U8, true, "", "unorm"},       {VKML_U16, true, "", "unorm"},
    {VKML_I8, true, "_snorm", "snorm"}, {VKML_I16, true, "_snorm", "snorm"},
    {VKML_U8, false, "ui", "uint"},     {VKML_U16, false, "ui", "uint"},
    {VKML_U32, false, "ui", "uint"},    {VKML_U64, false, "ui", "uint"},
    {VKML_I8, false, "i", "sint"},      {VKML_I16, false, "i", "sint"},
    {VKML_I32, false, "i", "sint"},     {VKML_I64, false, "i", "sint"},
    {VKML_F16, false, "f", "float"},    {VKML_F32, false, "f", "float"},
    {VKML_F64, false, "f", "float"},
};

static vkml_digits spell(vkml_texel_format format, const char *suffix)
{
    vkml_digits name;
    snprintf(name.text, sizeof name.text, "%.*s%zu%s", format.channels, format.depth ? "d" : "rgba",
             8 * vkml_dtype_size(format.dtype), suffix);
    return name;
}

bool vkml_texel_format_parse(const char *name, vkml_texel_format *format)
{
    bool depth = tolower((unsigned char)name[0]) == 'd';
    size_t channels = depth ? 1 : strspn(name, "rgbaRGBA");
    if (channels < 1 || channels > 4) {
        return false;
    }
    for (size_t i = 0; i < VKML_COUNT(encodings); i++) {
        vkml_texel_format each = {encodings[i].dtype, (uint8_t)channels, encodings[i].normalized,
                                  depth};
        bool exists =
            !depth || each.dtype == VKML_F32 || (each.dtype == VKML_U16 && each.normalized);
        if (exists && (strcasecmp(name, spell(each, encodings[i].shader_suffix).text) == 0 ||
                       strcasecmp(name, spell(each, encodings[i].api_suffix).text) == 0)) {
            *format = each;
            return true;
        }
    }
    return false;
}

vkml_digits vkml_texel_format_name(vkml_texel_format format)
{
    for (size_t i = 0; i < VKML_COUNT(encodings); i++) {
        if (encodings[i].dtype == format.dtype && encodings[i].normalized == format.normalized) {
            return spell(format, encodings[i].shader_suffix);
        }
    }
    return (vkml_digits){"unknown"};
}
