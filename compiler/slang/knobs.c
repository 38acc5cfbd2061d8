#include "compiler/slang/knobs.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/slang/declarations.h"
#include "compiler/slang/globals.h"
#include "compiler/slang/types.h"

static bool add_value(const vkml_session *session, vkml_knob knob, vkml_knobs *knobs,
                      vkml_error *err)
{
    knob.about.name = session->api->var_name(knob.variable);
    knob.about.bound = vkml_slang_type_name(session, session->api->var_type(knob.variable), err);
    return knob.about.bound && VKML_APPEND(session->arena, knobs, knob, err);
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
static bool find_default(const vkml_session *session, const char *function, vkml_knob *knob,
                         vkml_error *err)
{
    const sl_api *api = session->api;
    int64_t number = 0;
    if (knob->variable && api->var_has_default(knob->variable) &&
        api->var_default(knob->variable, &number) >= 0) {
        knob->fallback = vkml_format(session->arena, err, "%" PRId64, number);
        return knob->fallback != NULL;
    }
    vkml_bytes value = find_declaration(session, function, knob->about.name).value;
    if (value.size_bytes) {
        knob->fallback = vkml_arena_copy(session->arena, value.data, value.size_bytes, err);
    }
    return knob->fallback || !value.size_bytes;
}

static bool add_generic_type(const vkml_session *session, sl_generic *generic, sl_var *parameter,
                             vkml_knobs *knobs, vkml_error *err)
{
    const sl_api *api = session->api;
    vkml_text bound = {.arena = session->arena};
    for (unsigned i = 0; i < api->generic_constraint_count(generic, parameter); i++) {
        const char *name =
            vkml_slang_type_name(session, api->generic_constraint(generic, parameter, i), err);
        if (!name) {
            return false;
        }
        vkml_text_printf(&bound, "%s%s", i ? " & " : "", name);
    }
    vkml_knob knob = {.kind = VKML_KNOB_GENERIC,
                      .about = {.name = api->var_name(parameter),
                                .is_type = true,
                                .bound = vkml_text_finish(&bound, err)}};
    return knob.about.bound && VKML_APPEND(session->arena, knobs, knob, err);
}

/* Slang lists types and values apart; only the declaration's children have them in order. */
bool vkml_knobs_of_generic(const vkml_session *session, sl_generic *generic, vkml_knobs *knobs,
                           vkml_error *err)
{
    const sl_api *api = session->api;
    sl_decl *decl = generic ? api->generic_decl(generic) : NULL;
    size_t first = knobs->count;
    unsigned types_seen = 0;
    bool ok = true;
    for (unsigned i = 0; ok && decl && i < api->decl_child_count(decl); i++) {
        sl_decl *child = api->decl_child(decl, i);
        const char *name = api->decl_name(child);
        sl_var *next_type = types_seen < api->generic_type_count(generic)
                                ? api->generic_type(generic, types_seen)
                                : NULL;
        if (api->decl_kind(child) == SL_DECL_VARIABLE) {
            vkml_knob knob = {.kind = VKML_KNOB_GENERIC, .variable = api->decl_var(child)};
            ok = add_value(session, knob, knobs, err);
        } else if (name && next_type && strcmp(name, api->var_name(next_type)) == 0) {
            ok = add_generic_type(session, generic, next_type, knobs, err);
            types_seen++;
        }
    }
    if (ok && decl && knobs->count == first) {
        return vkml_fail(err, VKML_ERR_INPUT, vkml_session_loc(session),
                         "'%s' has a pack of generic parameters, which cannot be specialized by "
                         "name; call it from an entry point that has none",
                         api->decl_name(decl));
    }
    for (size_t i = first; ok && i < knobs->count; i++) {
        ok = find_default(session, api->decl_name(decl), &knobs->items[i], err);
    }
    return ok;
}

/* An export must repeat its extern's interfaces. */
static bool add_extern_type(const vkml_session *session, vkml_knob knob, vkml_knobs *knobs,
                            vkml_error *err)
{
    vkml_declaration found = find_declaration(session, NULL, knob.about.name);
    knob.fallback = found.value.size_bytes ? "" : NULL;
    knob.about.is_type = true;
    knob.about.bound =
        vkml_arena_copy(session->arena, found.bound.data, found.bound.size_bytes, err);
    return knob.about.bound && VKML_APPEND(session->arena, knobs, knob, err);
}

static bool add_extern(const vkml_session *session, const vkml_global *global, vkml_knobs *knobs,
                       vkml_error *err)
{
    const sl_api *api = session->api;
    vkml_knob knob = {
        .kind = VKML_KNOB_LINK_TIME, .about.name = global->name, .scope = global->scope};
    if (api->decl_kind(global->decl) == SL_DECL_STRUCT) {
        return add_extern_type(session, knob, knobs, err);
    }
    knob.variable = api->decl_var(global->decl);
    knob.fallback = api->var_has_default(knob.variable) ? "" : NULL;
    return add_value(session, knob, knobs, err);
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

bool vkml_knobs_of_modules(const vkml_session *session, vkml_knobs *knobs, vkml_error *err)
{
    vkml_globals globals = {0};
    if (!vkml_list_globals(session, &globals, err)) {
        return false;
    }
    VKML_EACH(const vkml_global, global, &globals) {
        if (!session->api->decl_modifier(global->decl, SL_MODIFIER_EXTERN)) {
            continue;
        }
        if (!add_extern(session, global, knobs, err)) {
            return false;
        }
        if (is_exported(session->api, &globals, global->name)) {
            knobs->items[knobs->count - 1].fallback = "";
        }
    }
    return true;
}

bool vkml_knobs_of_program(const vkml_session *session, sl_program *program, vkml_knobs *knobs,
                           vkml_error *err)
{
    const sl_api *api = session->api;
    for (unsigned i = 0; i < api->program_parameter_count(program); i++) {
        sl_var_layout *placed = api->program_parameter(program, i);
        vkml_knob knob = {.kind = VKML_KNOB_CONSTANT,
                          .variable = api->placed_var(placed),
                          .fallback = "",
                          .id = (uint32_t)api->placed_offset(placed, SL_UNIT_CONSTANT_ID)};
        if (api->layout_size(api->placed_layout(placed), SL_UNIT_CONSTANT_ID) &&
            !add_value(session, knob, knobs, err)) {
            return false;
        }
    }
    return true;
}

/* With or without its namespace. */
static bool is_named(const vkml_knob *knob, const char *name)
{
    if (knob->scope && vkml_starts_with(name, knob->scope) && name[strlen(knob->scope)] == '.') {
        name += strlen(knob->scope) + 1;
    }
    return strcmp(name, knob->about.name) == 0;
}

const char *vkml_knob_setting(const vkml_knob *knob, const vkml_request *request)
{
    const char *value = NULL;
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        if (is_named(knob, setting->name)) {
            value = setting->value;
        }
    }
    return value;
}

bool vkml_knobs_have(const vkml_knobs *knobs, const char *name)
{
    VKML_EACH(const vkml_knob, knob, knobs) {
        if (is_named(knob, name)) {
            return true;
        }
    }
    return false;
}
