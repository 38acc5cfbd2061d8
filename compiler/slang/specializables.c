/* Finds the things that a request's `specialize` can name, as a program declares them. */
#include "compiler/slang/specialize.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/slang/declarations.h"
#include "compiler/slang/reflect.h"

static bool add_value(const vkml_session *session, vkml_specializable parameter,
                      vkml_specializables *parameters, vkml_error *err)
{
    parameter.about.name = session->api->var_name(parameter.variable);
    parameter.about.bound =
        vkml_slang_type_name(session, session->api->var_type(parameter.variable), err);
    return parameter.about.bound && VKML_APPEND(session->arena, parameters, parameter, err);
}

static bool declares(const char *text, const char *function, const char *name,
                     vkml_declaration *found)
{
    return text && (function ? vkml_find_generic_parameter(text, function, name, found)
                             : vkml_find_extern_struct(text, name, found));
}

/* Of a generic parameter of `function`, or without one of an extern struct. */
static vkml_declaration find_declaration(const vkml_session *session, const char *function,
                                         const char *name)
{
    vkml_declaration found;
    if (declares(session->request->text, function, name, &found)) {
        return found;
    }
    VKML_EACH(const vkml_source, source, &session->sources->seen) {
        if (declares(source->contents.data, function, name, &found)) {
            return found;
        }
    }
    return (vkml_declaration){{"", 0}, {"", 0}};
}

/* Slang wants an argument even for a parameter with a default, and reflects only integer ones. */
static bool find_default(const vkml_session *session, const char *function,
                         vkml_specializable *parameter, vkml_error *err)
{
    const sl_api *api = session->api;
    int64_t number = 0;
    if (parameter->variable && api->var_has_default(parameter->variable) &&
        api->var_default(parameter->variable, &number) >= 0) {
        parameter->fallback = vkml_format(session->arena, err, "%" PRId64, number);
        return parameter->fallback != NULL;
    }
    vkml_bytes value = find_declaration(session, function, parameter->about.name).value;
    if (value.size_bytes) {
        parameter->fallback = vkml_arena_copy(session->arena, value.data, value.size_bytes, err);
    }
    return parameter->fallback || !value.size_bytes;
}

static bool add_generic_type(const vkml_session *session, sl_generic *generic, sl_var *variable,
                             vkml_specializables *parameters, vkml_error *err)
{
    const sl_api *api = session->api;
    vkml_text bound = {.arena = session->arena};
    for (unsigned i = 0; i < api->generic_constraint_count(generic, variable); i++) {
        const char *name =
            vkml_slang_type_name(session, api->generic_constraint(generic, variable, i), err);
        if (!name) {
            return false;
        }
        vkml_text_printf(&bound, "%s%s", i ? " & " : "", name);
    }
    vkml_specializable parameter = {.kind = VKML_SPECIALIZABLE_GENERIC,
                                    .about = {.name = api->var_name(variable),
                                              .is_type = true,
                                              .bound = vkml_text_finish(&bound, err)}};
    return parameter.about.bound && VKML_APPEND(session->arena, parameters, parameter, err);
}

/* Slang lists types and values apart; only the declaration's children have them in order. */
bool vkml_specializables_of_generic(const vkml_session *session, sl_generic *generic,
                                    vkml_specializables *parameters, vkml_error *err)
{
    const sl_api *api = session->api;
    sl_decl *decl = generic ? api->generic_decl(generic) : NULL;
    size_t first = parameters->count;
    unsigned types_seen = 0;
    bool ok = true;
    for (unsigned i = 0; ok && decl && i < api->decl_child_count(decl); i++) {
        sl_decl *child = api->decl_child(decl, i);
        const char *name = api->decl_name(child);
        sl_var *next_type = types_seen < api->generic_type_count(generic)
                                ? api->generic_type(generic, types_seen)
                                : NULL;
        if (api->decl_kind(child) == SL_DECL_VARIABLE) {
            vkml_specializable parameter = {.kind = VKML_SPECIALIZABLE_GENERIC,
                                            .variable = api->decl_var(child)};
            ok = add_value(session, parameter, parameters, err);
        } else if (name && next_type && strcmp(name, api->var_name(next_type)) == 0) {
            ok = add_generic_type(session, generic, next_type, parameters, err);
            types_seen++;
        }
    }
    if (ok && decl && parameters->count == first) {
        return vkml_fail(err, VKML_ERR_INPUT, vkml_session_loc(session),
                         "'%s' has a pack of generic parameters, which cannot be specialized by "
                         "name; call it from an entry point that has none",
                         api->decl_name(decl));
    }
    for (size_t i = first; ok && i < parameters->count; i++) {
        ok = find_default(session, api->decl_name(decl), &parameters->items[i], err);
    }
    return ok;
}

/* An export must repeat its extern's interfaces. */
static bool add_extern_type(const vkml_session *session, vkml_specializable parameter,
                            vkml_specializables *parameters, vkml_error *err)
{
    vkml_declaration found = find_declaration(session, NULL, parameter.about.name);
    parameter.fallback = found.value.size_bytes ? "" : NULL;
    parameter.about.is_type = true;
    parameter.about.bound =
        vkml_arena_copy(session->arena, found.bound.data, found.bound.size_bytes, err);
    return parameter.about.bound && VKML_APPEND(session->arena, parameters, parameter, err);
}

static bool add_extern(const vkml_session *session, const vkml_global *global,
                       vkml_specializables *parameters, vkml_error *err)
{
    const sl_api *api = session->api;
    vkml_specializable parameter = {
        .kind = VKML_SPECIALIZABLE_LINK_TIME, .about.name = global->name, .scope = global->scope};
    if (api->decl_kind(global->decl) == SL_DECL_STRUCT) {
        return add_extern_type(session, parameter, parameters, err);
    }
    parameter.variable = api->decl_var(global->decl);
    parameter.fallback = api->var_has_default(parameter.variable) ? "" : NULL;
    return add_value(session, parameter, parameters, err);
}

static bool is_exported(const sl_api *api, const vkml_globals *globals, const char *name)
{
    VKML_EACH(const vkml_global, global, globals) {
        if (strcmp(global->name, name) == 0 &&
            api->decl_modifier(global->decl, SL_MODIFIER_EXPORT) &&
            !api->decl_modifier(global->decl, SL_MODIFIER_EXTERN)) {
            return true;
        }
    }
    return false;
}

bool vkml_specializables_of_modules(const vkml_session *session, vkml_specializables *parameters,
                                    vkml_error *err)
{
    vkml_globals globals = {0};
    if (!vkml_list_globals(session, &globals, err)) {
        return false;
    }
    VKML_EACH(const vkml_global, global, &globals) {
        if (!session->api->decl_modifier(global->decl, SL_MODIFIER_EXTERN)) {
            continue;
        }
        if (!add_extern(session, global, parameters, err)) {
            return false;
        }
        if (is_exported(session->api, &globals, global->name)) {
            parameters->items[parameters->count - 1].fallback = "";
        }
    }
    return true;
}

bool vkml_specializables_of_program(const vkml_session *session, sl_program *program,
                                    vkml_specializables *parameters, vkml_error *err)
{
    const sl_api *api = session->api;
    for (unsigned i = 0; i < api->program_parameter_count(program); i++) {
        sl_var_layout *placed = api->program_parameter(program, i);
        vkml_specializable parameter = {
            .kind = VKML_SPECIALIZABLE_CONSTANT,
            .variable = api->placed_var(placed),
            .fallback = "",
            .id = (uint32_t)api->placed_offset(placed, SL_UNIT_CONSTANT_ID)};
        if (api->layout_size(api->placed_layout(placed), SL_UNIT_CONSTANT_ID) &&
            !add_value(session, parameter, parameters, err)) {
            return false;
        }
    }
    return true;
}

/* With or without its namespace. */
static bool is_named(const vkml_specializable *parameter, const char *name)
{
    if (parameter->scope && vkml_starts_with(name, parameter->scope) &&
        name[strlen(parameter->scope)] == '.') {
        name += strlen(parameter->scope) + 1;
    }
    return strcmp(name, parameter->about.name) == 0;
}

const char *vkml_specializable_setting(const vkml_specializable *parameter,
                                       const vkml_request *request)
{
    const char *value = NULL;
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        if (is_named(parameter, setting->name)) {
            value = setting->value;
        }
    }
    return value;
}

bool vkml_specializables_have(const vkml_specializables *parameters, const char *name)
{
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        if (is_named(parameter, name)) {
            return true;
        }
    }
    return false;
}
