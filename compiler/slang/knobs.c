#include "compiler/slang/knobs.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "compiler/slang/types.h"

static bool add_value(const vkml_session *session, vkml_knob knob, vkml_knobs *knobs,
                      vkml_error *err)
{
    knob.about.name = session->api->var_name(knob.variable);
    knob.about.bound = vkml_slang_type_name(session, session->api->var_type(knob.variable), err);
    return knob.about.bound && VKML_APPEND(session->arena, knobs, knob, err);
}

static bool add_generic_value(const vkml_session *session, sl_var *variable, vkml_knobs *knobs,
                              vkml_error *err)
{
    vkml_knob knob = {.kind = VKML_KNOB_GENERIC, .variable = variable};
    int64_t value = 0;
    if (session->api->var_has_default(variable) &&
        session->api->var_default(variable, &value) >= 0) {
        knob.fallback = vkml_format(session->arena, err, "%" PRId64, value);
        if (!knob.fallback) {
            return false;
        }
    }
    return add_value(session, knob, knobs, err);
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
                      .about = {api->var_name(parameter), true, vkml_text_finish(&bound, err)}};
    return knob.about.bound && VKML_APPEND(session->arena, knobs, knob, err);
}

/* Slang lists types and values apart; only the declaration's children have them in order. */
bool vkml_knobs_of_entry(const vkml_session *session, sl_component *entry, vkml_knobs *knobs,
                         vkml_error *err)
{
    const sl_api *api = session->api;
    sl_generic *generic = api->function_generic(entry->methods->entry_function(entry));
    sl_decl *decl = generic ? api->generic_decl(generic) : NULL;
    unsigned types_seen = 0;
    bool ok = true;
    for (unsigned i = 0; ok && decl && i < api->decl_child_count(decl); i++) {
        sl_decl *child = api->decl_child(decl, i);
        const char *name = api->decl_name(child);
        sl_var *next_type = types_seen < api->generic_type_count(generic)
                                ? api->generic_type(generic, types_seen)
                                : NULL;
        if (api->decl_kind(child) == SL_DECL_VARIABLE) {
            ok = add_generic_value(session, api->decl_var(child), knobs, err);
        } else if (name && next_type && strcmp(name, api->var_name(next_type)) == 0) {
            ok = add_generic_type(session, generic, next_type, knobs, err);
            types_seen++;
        }
    }
    return ok;
}

static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (vkml_starts_with(text, "//")) {
            text = strchrnul(text, '\n');
        } else if (vkml_starts_with(text, "/*") && strstr(text + 2, "*/")) {
            text = strstr(text + 2, "*/") + 2;
        } else {
            return text;
        }
    }
}

/* Moves past the next word or character, and tells whether it is `token`. */
static bool take_token(const char **text, const char *token)
{
    const char *start = skip_blanks(*text);
    const char *end = start;
    while (isalnum((unsigned char)*end) || *end == '_') {
        end++;
    }
    *text = end + (end == start && *start);
    return (size_t)(*text - start) == strlen(token) && vkml_starts_with(start, token);
}

/* What follows "extern struct NAME" in `text`, or NULL. */
static const char *find_extern_struct(const char *text, const char *name)
{
    while (*text) {
        if (!take_token(&text, "extern")) {
            continue;
        }
        const char *rest = text;
        bool is_struct = take_token(&rest, "struct");
        /* A visibility may stand between the two. */
        if ((is_struct || take_token(&rest, "struct")) && take_token(&rest, name)) {
            return skip_blanks(rest);
        }
    }
    return NULL;
}

/* An export must repeat its extern's interfaces, and reflection does not give those. */
static bool add_extern_type(const vkml_session *session, vkml_knob knob, vkml_knobs *knobs,
                            vkml_error *err)
{
    const char *rest = NULL;
    VKML_EACH(const vkml_source, source, &session->sources->seen) {
        if (!rest && source->found) {
            rest = find_extern_struct(source->contents.data, knob.about.name);
        }
    }
    if (!rest && session->request->text) {
        rest = find_extern_struct(session->request->text, knob.about.name);
    }
    const char *bound = rest && *rest == ':' ? skip_blanks(rest + 1) : rest ? rest : "";
    size_t length = strcspn(bound, "=;{");
    knob.fallback = knob.fallback || bound[length] == '=' ? "" : NULL;
    while (length && isspace((unsigned char)bound[length - 1])) {
        length--;
    }
    knob.about.is_type = true;
    knob.about.bound = vkml_arena_copy(session->arena, bound, length, err);
    return knob.about.bound && VKML_APPEND(session->arena, knobs, knob, err);
}

typedef struct {
    const vkml_session *session;
    vkml_knobs *knobs;
    vkml_strings exported;
} extern_search;

static bool search_children(extern_search *search, sl_decl *parent, const char *scope,
                            vkml_error *err);

static bool search_decl(extern_search *search, sl_decl *decl, const char *scope, vkml_error *err)
{
    const vkml_session *session = search->session;
    const sl_api *api = session->api;
    const char *name = api->decl_name(decl);
    unsigned kind = api->decl_kind(decl);
    if (kind == SL_DECL_NAMESPACE && name) {
        scope = scope ? vkml_format(session->arena, err, "%s.%s", scope, name) : name;
        return scope && search_children(search, decl, scope, err);
    }
    if (kind == SL_DECL_OTHER) { /* such as the file of an __include */
        return search_children(search, decl, scope, err);
    }
    if (!name || (kind != SL_DECL_VARIABLE && kind != SL_DECL_STRUCT)) {
        return true;
    }
    if (!api->decl_modifier(decl, SL_MODIFIER_EXTERN)) {
        return !api->decl_modifier(decl, SL_MODIFIER_EXPORT) ||
               VKML_APPEND(session->arena, &search->exported, name, err);
    }
    vkml_knob knob = {.kind = VKML_KNOB_LINK_TIME, .about.name = name, .scope = scope};
    if (kind == SL_DECL_STRUCT) {
        return add_extern_type(session, knob, search->knobs, err);
    }
    knob.variable = api->decl_var(decl);
    knob.fallback = api->var_has_default(knob.variable) ? "" : NULL;
    return add_value(session, knob, search->knobs, err);
}

static bool search_children(extern_search *search, sl_decl *parent, const char *scope,
                            vkml_error *err)
{
    const sl_api *api = search->session->api;
    for (unsigned i = 0; i < api->decl_child_count(parent); i++) {
        if (!search_decl(search, api->decl_child(parent, i), scope, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_knobs_of_modules(const vkml_session *session, vkml_knobs *knobs, vkml_error *err)
{
    sl_session *handle = session->handle;
    extern_search search = {.session = session, .knobs = knobs};
    for (int64_t i = 0; i < handle->methods->module_count(handle); i++) {
        sl_component *module = handle->methods->module_at(handle, i);
        if (!search_children(&search, module->methods->of_module.declaration(module), NULL, err)) {
            return false;
        }
    }
    VKML_EACH(vkml_knob, knob, knobs) {
        if (knob->kind == VKML_KNOB_LINK_TIME &&
            vkml_strings_contain(&search.exported, knob->about.name)) {
            knob->fallback = "";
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

bool vkml_knob_is_named(const vkml_knob *knob, const char *name)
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
        if (vkml_knob_is_named(knob, setting->name)) {
            value = setting->value;
        }
    }
    return value;
}
