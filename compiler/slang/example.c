/* Values that suit a declaration, for `vkml init`. */
#include "compiler/slang/specialize.h"

#include <string.h>

#include "compiler/slang/reflect.h"

static const char *example_value(const vkml_session *session, sl_type *type, vkml_error *err)
{
    vkml_type scalar = {0};
    unsigned kind = session->api->type_kind(type);
    if (kind != SL_TYPE_SCALAR && kind != SL_TYPE_ENUM) {
        return "";
    }
    if (!vkml_slang_type_scalar(session, type, &scalar, err)) {
        return NULL;
    }
    if (scalar.enumerators.count) {
        return scalar.enumerators.items[0].name;
    }
    /* Four serves as the size of a vector, a matrix, a tile and a group alike. */
    return scalar.dtype == VKML_BOOL                  ? "false"
           : vkml_dtype_about(scalar.dtype)->is_float ? "1"
                                                      : "4";
}

typedef struct {
    const sl_api *api;
    sl_program *program;
    VKML_LIST(sl_type *) interfaces;
} search;

/* Slang's test of a subtype crashes on any thread but the one that started Slang. It is safe in
 * `vkml init`, which alone comes here, since a single request compiles on the calling thread. */
static bool conforms(const search *s, const char *name)
{
    sl_type *type = s->api->program_find_type(s->program, name);
    VKML_EACH(sl_type *const, interface, &s->interfaces) {
        if (!type || !*interface || !s->api->program_is_subtype(s->program, type, *interface)) {
            return false;
        }
    }
    return type != NULL;
}

static const char *first_struct(const search *s, sl_component *module)
{
    const sl_api *api = s->api;
    sl_decl *parent = module->methods->of_module.declaration(module);
    for (unsigned i = 0; i < api->decl_child_count(parent); i++) {
        sl_decl *decl = api->decl_child(parent, i);
        if (api->decl_kind(decl) == SL_DECL_STRUCT && api->decl_name(decl) &&
            !api->decl_modifier(decl, SL_MODIFIER_EXTERN) && conforms(s, api->decl_name(decl))) {
            return api->decl_name(decl);
        }
    }
    return NULL;
}

static bool find_interfaces(const vkml_session *session, const char *bound, search *s,
                            vkml_error *err)
{
    static const char separators[] = " ,&\t\r\n";
    while (*bound) {
        size_t length = strcspn(bound, separators);
        const char *name = vkml_arena_copy(session->arena, bound, length, err);
        if (!name || !VKML_APPEND(session->arena, &s->interfaces,
                                  s->api->program_find_type(s->program, name), err)) {
            return false;
        }
        bound += length + strspn(bound + length, separators);
    }
    return true;
}

static const char *example_type(vkml_session *session, const char *bound, vkml_error *err)
{
    static const char *const built_in[] = {"float", "int", "uint", "bool"};
    if (strchr(bound, '<')) { /* may depend on the other parameters */
        return "";
    }
    search s = {.api = session->api,
                .program = session->module->methods->layout(session->module, 0, &session->said)};
    if (!vkml_session_check(session, s.program != NULL, err) ||
        !find_interfaces(session, bound, &s, err)) {
        return NULL;
    }
    for (size_t i = 0; i < VKML_COUNT(built_in); i++) {
        if (conforms(&s, built_in[i])) {
            return built_in[i];
        }
    }
    sl_session *handle = session->handle;
    const char *found = first_struct(&s, session->module);
    for (int64_t i = 0; !found && i < handle->methods->module_count(handle); i++) {
        found = first_struct(&s, handle->methods->module_at(handle, i));
    }
    return found ? found : "";
}

static const char *example_of(vkml_session *session, const vkml_specializable *parameter,
                              vkml_error *err)
{
    return parameter->about.is_type
               ? example_type(session, parameter->about.bound, err)
               : example_value(session, session->api->var_type(parameter->variable), err);
}

bool vkml_specializables_list_unset(vkml_session *session, const vkml_specializables *parameters,
                                    vkml_parameter_infos *unset, vkml_error *err)
{
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        if (parameter->fallback || vkml_specializable_setting(parameter, session->request)) {
            continue;
        }
        vkml_parameter_info info = parameter->about;
        info.example = example_of(session, parameter, err);
        if (!info.example || !VKML_APPEND(session->arena, unset, info, err)) {
            return false;
        }
    }
    return true;
}
