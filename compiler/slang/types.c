/* Slang's types in vkml's terms, apart from any layout. */
#include "compiler/slang/reflect.h"

#include <string.h>

vkml_dtype vkml_slang_narrow_float(const sl_api *api, sl_type *type)
{
    static const vkml_dtype narrow[] = {VKML_BF16, VKML_F8E4M3, VKML_F8E5M2};
    const char *name = type ? api->type_name(type) : NULL;
    for (size_t i = 0; name && i < VKML_COUNT(narrow); i++) {
        if (strcmp(name, vkml_dtype_about(narrow[i])->slang_name) == 0) {
            return narrow[i];
        }
    }
    return VKML_DTYPE_NONE;
}

static vkml_dtype dtype_of(const sl_api *api, sl_type *type)
{
    static const vkml_dtype dtypes[] = {
        [SL_SCALAR_BOOL] = VKML_BOOL,         [SL_SCALAR_INT32] = VKML_I32,
        [SL_SCALAR_UINT32] = VKML_U32,        [SL_SCALAR_INT64] = VKML_I64,
        [SL_SCALAR_UINT64] = VKML_U64,        [SL_SCALAR_FLOAT16] = VKML_F16,
        [SL_SCALAR_FLOAT32] = VKML_F32,       [SL_SCALAR_FLOAT64] = VKML_F64,
        [SL_SCALAR_INT8] = VKML_I8,           [SL_SCALAR_UINT8] = VKML_U8,
        [SL_SCALAR_INT16] = VKML_I16,         [SL_SCALAR_UINT16] = VKML_U16,
        [SL_SCALAR_INTPTR] = VKML_I64,        [SL_SCALAR_UINTPTR] = VKML_U64,
        [SL_SCALAR_BFLOAT16] = VKML_BF16,     [SL_SCALAR_FLOAT_E4M3] = VKML_F8E4M3,
        [SL_SCALAR_FLOAT_E5M2] = VKML_F8E5M2,
    };
    unsigned scalar = api->type_scalar(type);
    if (scalar < VKML_COUNT(dtypes) && dtypes[scalar]) {
        return dtypes[scalar];
    }
    sl_type *element = api->type_element(type);
    return vkml_slang_narrow_float(api, element ? element : type);
}

static bool is_digit_before(const char *text, char next)
{
    return text[0] >= '1' && text[0] <= '4' && text[1] == next;
}

/* Appends the short form of a "vector<T,N>" or "matrix<T,R,C>" at `name`, and gives its length. */
static size_t shorten(vkml_text *text, const char *name)
{
    bool is_matrix = vkml_starts_with(name, "matrix<");
    if (!is_matrix && !vkml_starts_with(name, "vector<")) {
        return 0;
    }
    const char *scalar = name + strlen("vector<");
    int length = (int)strspn(scalar, "abcdefghijklmnopqrstuvwxyz0123456789_");
    const char *sizes = scalar + length + 1;
    if (scalar[length] != ',') {
        return 0;
    }
    if (!is_matrix && is_digit_before(sizes, '>')) {
        vkml_text_printf(text, "%.*s%c", length, scalar, sizes[0]);
        return (size_t)(sizes + 2 - name);
    }
    if (is_matrix && is_digit_before(sizes, ',') && is_digit_before(sizes + 2, '>')) {
        vkml_text_printf(text, "%.*s%cx%c", length, scalar, sizes[0], sizes[2]);
        return (size_t)(sizes + 4 - name);
    }
    return 0;
}

/* The length of an argument at `name` that only states a default. */
static size_t default_argument_length(const char *name)
{
    static const char *const defaults[] = {", DefaultDataLayout", ", DefaultPushConstantDataLayout",
                                           ", Access.ReadWrite, AddressSpace.Device"};
    for (size_t i = 0; i < VKML_COUNT(defaults); i++) {
        if (vkml_starts_with(name, defaults[i])) {
            return strlen(defaults[i]);
        }
    }
    return 0;
}

const char *vkml_slang_type_name(const vkml_session *session, sl_type *type, vkml_error *err)
{
    sl_blob *blob = NULL;
    if (!type || session->api->type_full_name(type, &blob) < 0 || !blob) {
        return "struct";
    }
    const char *name =
        vkml_arena_copy(session->arena, blob->methods->data(blob), blob->methods->size(blob), err);
    vkml_slang_release(blob);
    if (!name) {
        return NULL;
    }
    vkml_text text = {.arena = session->arena};
    while (*name) {
        size_t taken = default_argument_length(name);
        taken = taken ? taken : shorten(&text, name);
        if (!taken) {
            vkml_text_append(&text, name, 1);
        }
        name += taken ? taken : 1;
    }
    return vkml_text_finish(&text, err);
}

/* Slang gives each case as an int64_t, whatever the enum's own type. */
static vkml_number case_value(vkml_dtype dtype, int64_t value)
{
    return vkml_dtype_load(dtype, &value);
}

bool vkml_slang_type_scalar(const vkml_session *session, sl_type *type, vkml_type *scalar,
                            vkml_error *err)
{
    const sl_api *api = session->api;
    bool is_enum = api->type_kind(type) == SL_TYPE_ENUM;
    scalar->dtype = dtype_of(api, is_enum ? api->type_element(type) : type);
    for (unsigned i = 0; is_enum && scalar->dtype && i < api->type_field_count(type); i++) {
        sl_var *field = api->type_field(type, i);
        int64_t value = 0;
        if (api->var_default(field, &value) < 0) {
            continue;
        }
        vkml_enumerator enumerator = {api->var_name(field), case_value(scalar->dtype, value)};
        if (!VKML_APPEND(session->arena, &scalar->enumerators, enumerator, err)) {
            return false;
        }
    }
    return true;
}

sl_type *vkml_slang_type_argument(const vkml_session *session, sl_type *type)
{
    const sl_api *api = session->api;
    sl_generic *generic = type ? api->type_generic(type) : NULL;
    if (!generic || api->generic_type_count(generic) == 0) {
        return NULL;
    }
    return api->generic_argument(generic, api->generic_type(generic, 0));
}

bool vkml_slang_type_is(const vkml_session *session, sl_type *type, const char *name)
{
    const char *own = type ? session->api->type_name(type) : NULL;
    return own && strcmp(own, name) == 0;
}
