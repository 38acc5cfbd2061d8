#include "runtime/vulkan/private/printf.h"

#include <string.h>

#include "compiler/spirv/module.h"

/* Marks of two bytes, which the layer takes for plain text. */
#define PERCENT "\x01\x02"    /* stands for "%%" */
#define LEFT_START "\x01\x03" /* these go around a conversion that has lost its flag '-' */
#define LEFT_END "\x01\x04"

enum {
    MARK_BYTES = 2,
    STRING_WORD = 2, /* of an OpString */
    MAX_INSTRUCTION_WORDS = 0xFFFF,
};

/* Appends the conversion of a scalar that `format` starts with, if it has the flag '-'. Gives its
 * length, or else 0. */
static size_t disguise_left_flag(vkml_text *text, const char *format)
{
    if (!vkml_starts_with(format, "%-")) {
        return 0;
    }
    const char *width = format + 1 + strspn(format + 1, "-0"); /* '-' overrides '0' */
    const char *letter = width + strspn(width, "0123456789.l");
    if (!*letter || !strchr("diuoxXaAeEfFgG", *letter)) {
        return 0;
    }
    vkml_text_printf(text, LEFT_START "%%%.*s" LEFT_END, (int)(letter + 1 - width), width);
    return (size_t)(letter + 1 - format);
}

static void disguise_format(vkml_text *text, const char *format)
{
    while (*format) {
        size_t taken = disguise_left_flag(text, format);
        if (taken) {
            format += taken;
        } else if (vkml_starts_with(format, "%%")) {
            vkml_text_append(text, PERCENT, MARK_BYTES);
            format += strlen("%%");
        } else {
            vkml_text_append(text, format++, 1);
        }
    }
}

/* False if the instruction would grow too long; nothing is then appended. */
static bool append_string(vkml_text *module, vkml_instruction string)
{
    const uint32_t zeros = 0;
    size_t start = module->length;
    vkml_text_append(module, string, STRING_WORD * sizeof *string);
    disguise_format(module, vkml_string_at(string, STRING_WORD));
    vkml_text_append(module, &zeros, sizeof zeros - module->length % sizeof zeros);
    size_t words = (module->length - start) / sizeof *string;
    if (module->failed || words > MAX_INSTRUCTION_WORDS) {
        module->length = start;
        return false;
    }
    uint32_t first = (uint32_t)words << SpvWordCountShift | SpvOpString;
    memcpy(module->data + start, &first, sizeof first);
    return true;
}

const vkml_kernel *vkml_printf_disguise(const vkml_kernel *kernel, vkml_arena *arena,
                                        vkml_error *err)
{
    const vkml_spirv_module words = vkml_spirv_unindexed(kernel->spirv, kernel->spirv_words);
    vkml_text module = {.arena = arena};
    vkml_text_append(&module, kernel->spirv, VKML_SPIRV_HEADER_WORDS * sizeof *kernel->spirv);
    VKML_EACH_INSTRUCTION(instruction, &words) {
        if (vkml_opcode(instruction) != SpvOpString || !append_string(&module, instruction)) {
            vkml_text_append(&module, instruction,
                             vkml_word_count(instruction) * sizeof *instruction);
        }
    }
    vkml_kernel copy = *kernel;
    copy.spirv = (const void *)vkml_text_finish(&module, err);
    copy.spirv_words = module.length / sizeof *copy.spirv;
    return copy.spirv ? vkml_arena_copy(arena, &copy, sizeof copy, err) : NULL;
}

void vkml_printf_restore(vkml_text *text, const char *printed)
{
    size_t padding = 0;
    while (*printed) {
        if (vkml_starts_with(printed, PERCENT)) {
            vkml_text_append(text, "%", 1);
            printed += MARK_BYTES;
        } else if (vkml_starts_with(printed, LEFT_START)) {
            padding = strspn(printed + MARK_BYTES, " ");
            printed += MARK_BYTES + padding;
        } else if (vkml_starts_with(printed, LEFT_END)) {
            vkml_text_printf(text, "%*s", (int)padding, "");
            printed += MARK_BYTES;
        } else {
            vkml_text_append(text, printed++, 1);
        }
    }
}
