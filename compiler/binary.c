/* The front end for SPIR-V itself. */
#include <string.h>

#include "compiler/frontend.h"

static uint32_t swapped(uint32_t word)
{
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

static uint32_t first_word(vkml_bytes bytes)
{
    uint32_t word = 0;
    memcpy(&word, bytes.data, vkml_min(bytes.size_bytes, sizeof word));
    return word;
}

static bool has_magic(vkml_bytes bytes)
{
    return first_word(bytes) == SpvMagicNumber || first_word(bytes) == swapped(SpvMagicNumber);
}

static bool accepts(vkml_unit *unit)
{
    return vkml_path_has_extension(unit->request->path, ".spv") || has_magic(unit->text);
}

/* In either byte order, as the specification allows. */
static bool read_module(vkml_unit *unit, vkml_bytes bytes, vkml_kernel *kernel,
                        vkml_spirv_module *module, vkml_error *err)
{
    vkml_arena *arena = unit->sources.arena;
    vkml_loc at = {.path = unit->request->path};
    if (!has_magic(bytes)) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "not a SPIR-V module: it does not start with the magic number");
    }
    uint32_t *words = vkml_arena_copy(arena, bytes.data, bytes.size_bytes, err);
    kernel->spirv = words;
    kernel->spirv_words = bytes.size_bytes / sizeof *words;
    for (size_t i = 0; words && first_word(bytes) != SpvMagicNumber && i < kernel->spirv_words;
         i++) {
        words[i] = swapped(words[i]);
    }
    if (words && (bytes.size_bytes % sizeof *words ||
                  !vkml_spirv_is_well_framed(words, kernel->spirv_words))) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "the SPIR-V is cut short or damaged: its %zu bytes are not a header and "
                         "whole instructions",
                         bytes.size_bytes);
    }
    return words && vkml_spirv_index(arena, words, kernel->spirv_words, module, err);
}

static bool check_settings(const vkml_request *request, const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        if (!vkml_strings_contain(&kernel->specializable, setting->name)) {
            vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = request->path},
                           "cannot specialize '%s': the kernel has no specialization constant of "
                           "that name",
                           setting->name);
            vkml_offer_names(setting->name, &kernel->specializable, "; it has ", err);
            return false;
        }
    }
    return true;
}

static bool draft_module(vkml_unit *unit, vkml_spirv_module *module, vkml_draft *draft,
                         vkml_error *err)
{
    vkml_arena *arena = unit->sources.arena;
    const vkml_request *request = unit->request;
    vkml_kernel *kernel = &draft->kernel;
    vkml_strings entries = {0};
    if (!vkml_spirv_list_entries(arena, module, &entries, err)) {
        return false;
    }
    if (!entries.count) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = request->path},
                         "the module has no compute entry point");
    }
    kernel->entry = vkml_entry_choose(request, &entries, err);
    if (kernel->entry && !vkml_strings_contain(&entries, kernel->entry)) {
        return vkml_entry_refuse(request, &entries, kernel->entry, err);
    }
    draft->is_bare = true;
    kernel->globals = vkml_empty_scope(arena, err);
    kernel->parameters = vkml_empty_scope(arena, err);
    return kernel->entry && kernel->globals && kernel->parameters &&
           vkml_spirv_list_constants(arena, module, kernel, err) &&
           check_settings(request, kernel, err) &&
           vkml_spirv_select_entry(arena, module, kernel, err);
}

bool vkml_binary_draft(vkml_unit *unit, vkml_bytes bytes, vkml_draft *draft, vkml_error *err)
{
    vkml_spirv_module module;
    return read_module(unit, bytes, &draft->kernel, &module, err) &&
           draft_module(unit, &module, draft, err);
}

/* Damage is best told by the validator, before anything is made of the module. */
static bool validate(vkml_unit *unit, const vkml_kernel *kernel, vkml_error *err)
{
    vkml_error absent;
    const vkml_spirv_tools *tools = vkml_toolchain_tools(unit->toolchain, &absent);
    return unit->skip_validation || !tools || vkml_spirv_tools_outdated(tools) ||
           vkml_spirv_validate(tools, kernel, true, err);
}

static bool compile(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    const vkml_request *request = unit->request;
    if (request->function || request->derivative) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = request->path},
                         "SPIR-V has only entry points; a function needs its Slang source");
    }
    unit->skip_validation |= vkml_strings_contain(&request->flags, VKML_SKIP_VALIDATION_FLAG);
    vkml_spirv_module module;
    return read_module(unit, unit->text, &draft->kernel, &module, err) &&
           validate(unit, &draft->kernel, err) && draft_module(unit, &module, draft, err);
}

static bool outline(vkml_unit *unit, vkml_outline *found, vkml_error *err)
{
    vkml_spirv_module module;
    return read_module(unit, unit->text, &(vkml_kernel){0}, &module, err) &&
           vkml_spirv_list_entries(unit->sources.arena, &module, &found->entries, err);
}

const vkml_frontend vkml_binary_frontend = {accepts, compile, outline, .uses_slang = false};
