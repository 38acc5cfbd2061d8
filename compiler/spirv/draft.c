#include "compiler/spirv/draft.h"

#include <math.h>
#include <string.h>

bool vkml_setting_number(const vkml_type *scalar, const char *text, vkml_number *number)
{
    static const struct {
        const char *text;
        double value;
    } words[] = {{"false", 0}, {"true", 1}, {"inf", INFINITY}, {"-inf", -INFINITY}, {"nan", NAN}};
    const char *dot = strrchr(text, '.');
    VKML_EACH(const vkml_enumerator, enumerator, &scalar->enumerators) {
        if (strcmp(enumerator->name, dot ? dot + 1 : text) == 0) {
            *number = enumerator->value;
            return true;
        }
    }
    for (size_t i = 0; i < VKML_COUNT(words); i++) {
        if (strcmp(words[i].text, text) == 0) {
            *number = vkml_number_from_double(words[i].value);
            return true;
        }
    }
    return *text && vkml_number_scan(text, number) == strlen(text);
}

bool vkml_draft_leaves_open(const vkml_draft *draft, const char *name)
{
    size_t constants = 0, namesakes = 0;
    VKML_EACH(const vkml_constant, constant, &draft->kernel.constants) {
        constants += strcmp(constant->name, name) == 0;
    }
    VKML_EACH(const char *const, other, &draft->kernel.specializable) {
        namesakes += strcmp(*other, name) == 0;
    }
    return constants && namesakes == 1;
}

/* As a literal of SPIR-V, in which a signed integer is extended. */
static bool read_literal(const vkml_type *scalar, const char *text, uint64_t *bits)
{
    vkml_number number;
    *bits = 0;
    if (!scalar->dtype || !vkml_setting_number(scalar, text, &number) ||
        !vkml_dtype_store(scalar->dtype, number, bits)) {
        return false;
    }
    if (!vkml_dtype_about(scalar->dtype)->is_float && number.real < 0) {
        *bits = -number.magnitude;
    }
    return true;
}

static void write_default(const vkml_spirv_id *id, uint64_t bits)
{
    uint32_t *words = (uint32_t *)id->definition;
    if (id->opcode == SpvOpSpecConstantTrue || id->opcode == SpvOpSpecConstantFalse) {
        words[0] =
            (words[0] & ~SpvOpCodeMask) | (bits ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse);
    }
    for (uint32_t i = 3; id->opcode == SpvOpSpecConstant && i < vkml_word_count(words); i++) {
        words[i] = (uint32_t)bits;
        bits >>= 32;
    }
}

static uint64_t read_default(const vkml_spirv_id *id)
{
    return vkml_opcode(id->definition) == SpvOpSpecConstantTrue
               ? 1
               : vkml_word(id->definition, 3) | (uint64_t)vkml_word(id->definition, 4) << 32;
}

/* The last one wins. */
static const char *find_setting(const vkml_settings *settings, const vkml_constant *constant)
{
    const char *text = NULL;
    VKML_EACH(const vkml_setting, setting, settings) {
        text = strcmp(setting->name, constant->name) == 0 ? setting->value : text;
    }
    return text;
}

/* Several ids may have one constant's number, as a GLSL group size and a named constant do. They
 * all get one value, which without a setting is the named one's. */
static bool specialize(const vkml_spirv_module *module, const vkml_settings *settings,
                       const char *path, vkml_constant *constant, vkml_error *err)
{
    const char *text = find_setting(settings, constant);
    uint64_t bits = 0;
    if (text && !read_literal(constant->type, text, &bits)) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                         "the specialization constant '%s' takes a value of type %s, not '%s'",
                         constant->name, constant->type->name, text);
    }
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (id->has_constant_id && id->constant_id == constant->id) {
            bits = text || (constant->live && !*id->name) ? bits : read_default(id);
            constant->live = true;
        }
    }
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (id->has_constant_id && id->constant_id == constant->id) {
            write_default(id, bits);
        }
    }
    if (constant->type->dtype) {
        constant->value = vkml_dtype_load(constant->type->dtype, &bits);
    }
    return true;
}

/* The validator sees only the first values that the constants get, and not what follows from them.
 */
static bool has_empty_array(const vkml_spirv_module *module)
{
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (id->opcode != SpvOpTypeArray) {
            continue;
        }
        const vkml_spirv_id *length = vkml_spirv_operand(module, id, 3);
        const vkml_spirv_id *type = vkml_spirv_get(module, length->type_id);
        bool is_signed = vkml_word(type->definition, 3) && type->size_bytes - 1 < 8;
        bool is_negative = is_signed && length->value >> (8 * type->size_bytes - 1);
        if (length->is_known && length->opcode != SpvOpConstant &&
            (length->value == 0 || is_negative)) {
            return true;
        }
    }
    return false;
}

/* Defaults may be mere placeholders, in a kernel that is compiled for a host to specialize. */
static bool check_lengths(const vkml_spirv_module *module, const vkml_settings *settings,
                          vkml_kernel *kernel, vkml_error *err)
{
    kernel->has_empty_array = has_empty_array(module);
    VKML_EACH(const vkml_constant, constant, &kernel->constants) {
        if (kernel->has_empty_array && find_setting(settings, constant)) {
            return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = kernel->path},
                             "the specialization constants of '%s' give an array a length below 1",
                             kernel->entry);
        }
    }
    return true;
}

static bool finish(vkml_arena *arena, vkml_draft *draft, const vkml_settings *settings,
                   vkml_spirv_module *module, vkml_error *err)
{
    vkml_kernel *kernel = &draft->kernel;
    VKML_EACH(vkml_constant, constant, &kernel->constants) {
        if (!specialize(module, settings, kernel->path, constant, err)) {
            return false;
        }
    }
    vkml_spirv_update(module);
    return vkml_spirv_scan(arena, module, kernel, err) &&
           check_lengths(module, settings, kernel, err) &&
           (draft->is_bare ? vkml_spirv_reflect(arena, module, kernel, err)
                           : vkml_spirv_reconcile(arena, module, draft, err));
}

bool vkml_draft_finish(vkml_arena *arena, vkml_draft *draft, const vkml_settings *settings,
                       vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_spirv_module module;
    bool finished =
        vkml_spirv_index(&scratch, draft->kernel.spirv, draft->kernel.spirv_words, &module, err) &&
        (!draft->is_bare || vkml_spirv_mark_unused(&scratch, &module, draft->kernel.entry, err)) &&
        finish(arena, draft, settings, &module, err);
    vkml_arena_release(&scratch);
    return finished;
}
