#include "compiler/slang/function.h"

#include <string.h>

#include "compiler/slang/reflect.h"
#include "compiler/slang/specialize.h"

#define CONSTRUCTOR "__init"

typedef struct {
    vkml_session *session;
    const sl_api *api;
    sl_program *program;
    vkml_arena *arena;
    vkml_signature *signature;
    vkml_parameter_infos *unset;
    vkml_error *err;
} reflector;

#define refuse(r, ...)                                                                             \
    vkml_fail((r)->err, VKML_ERR_INPUT, vkml_session_loc((r)->session), __VA_ARGS__)

static const char *type_name(const reflector *r, sl_type *type)
{
    return vkml_slang_type_name(r->session, type, r->err);
}

/* ---- Generic arguments */

static const char *argument_for(const reflector *r, const vkml_specializables *specializables,
                                vkml_specializable specializable)
{
    size_t known = r->unset ? r->unset->count : 0;
    if (r->unset &&
        !vkml_specializables_list_unset(r->session, &(vkml_specializables){&specializable, 1, 1},
                                        r->unset, r->err)) {
        return NULL;
    }
    if (r->unset && r->unset->count > known && *r->unset->items[known].example) {
        specializable.fallback = r->unset->items[known].example;
    }
    return VKML_APPEND(r->arena, &r->signature->specializable, specializable.about.name, r->err)
               ? vkml_specialize_argument(r->session, specializables, &specializable, r->err)
               : NULL;
}

/* `path` with its generic arguments, if its last part is the name of `generic`. That is the nearest
 * around a declaration, and need not be the declaration's own. */
static const char *specialize(const reflector *r, const char *path, const char *last,
                              sl_generic *generic)
{
    const char *name = generic ? r->api->decl_name(r->api->generic_decl(generic)) : NULL;
    if (!name || strcmp(name, last) != 0) {
        return path;
    }
    vkml_specializables specializables = {0};
    vkml_text text = {.arena = r->arena};
    vkml_text_printf(&text, "%s", path);
    if (!vkml_specializables_of_generic(r->session, generic, &specializables, r->err)) {
        return NULL;
    }
    for (size_t i = 0; i < specializables.count; i++) {
        const char *argument = argument_for(r, &specializables, specializables.items[i]);
        if (!argument) {
            return NULL;
        }
        vkml_text_printf(&text, "%s%s", i ? ", " : "<", argument);
    }
    vkml_text_printf(&text, ">");
    return vkml_text_finish(&text, r->err);
}

/* ---- From a name to a function */

/* Whether it is the user's, and not one of Slang's own of the same name. */
static bool is_in_session(const reflector *r, sl_function *function)
{
    sl_session *handle = r->session->handle;
    sl_decl *root = function ? r->api->function_decl(function) : NULL;
    while (root && r->api->decl_parent(root)) {
        root = r->api->decl_parent(root);
    }
    for (int64_t i = 0; i < handle->methods->module_count(handle); i++) {
        sl_component *module = handle->methods->module_at(handle, i);
        if (module->methods->of_module.declaration(module) == root) {
            return true;
        }
    }
    return false;
}

/* "(float,half3)" */
static const char *parameter_list(const reflector *r, sl_function *function)
{
    vkml_text text = {.arena = r->arena};
    vkml_text_printf(&text, "(");
    for (unsigned i = 0; i < r->api->function_parameter_count(function); i++) {
        const char *name = type_name(r, r->api->var_type(r->api->function_parameter(function, i)));
        text.failed |= !name;
        vkml_text_printf(&text, "%s%s", i ? "," : "", name ? name : "");
    }
    vkml_text_printf(&text, ")");
    return vkml_text_finish(&text, r->err);
}

static bool same_but_for_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a) {
            return *a == *b;
        }
    }
}

/* The only one of the user's overloads, or the one whose parameter list follows the name. */
static sl_function *choose_overload(const reflector *r, sl_function *overloads, const char *name)
{
    const char *wanted = strchr(r->session->request->function, '(');
    vkml_text choices = {.arena = r->arena};
    sl_function *chosen = NULL;
    size_t count = 0;
    for (unsigned i = 0; i < r->api->function_overload_count(overloads); i++) {
        sl_function *function = r->api->function_overload(overloads, i);
        if (!is_in_session(r, function)) {
            continue;
        }
        const char *list = parameter_list(r, function);
        if (!list) {
            return NULL;
        }
        vkml_text_printf(&choices, "%s'%s%s'", choices.length ? " or " : "", name, list);
        if (!wanted || same_but_for_spaces(wanted, list)) {
            chosen = function;
            count++;
        }
    }
    if (count != 1 && vkml_text_finish(&choices, r->err)) {
        (void)refuse(r, "'%s' is overloaded; name %s", name,
                     choices.length ? choices.data : "a function of your own");
    }
    return count == 1 ? chosen : NULL;
}

static void offer_names(const sl_api *api, sl_decl *parent, vkml_suggestion *suggestion)
{
    for (unsigned i = 0; i < api->decl_child_count(parent); i++) {
        sl_decl *child = api->decl_child(parent, i);
        if (api->decl_name(child)) {
            vkml_suggestion_offer(suggestion, api->decl_name(child));
        }
        if (api->decl_kind(child) != SL_DECL_FUNCTION) {
            offer_names(api, child, suggestion);
        }
    }
}

/* `last` is the last part of `path`, and `owner` the type before that, if it is one. */
static sl_function *find_function(const reflector *r, const char *path, const char *last,
                                  sl_type *owner)
{
    const sl_api *api = r->api;
    sl_function *function = owner && strcmp(last, CONSTRUCTOR) == 0
                                ? api->program_find_member(r->program, owner, "$init")
                                : api->program_find_function(r->program, path);
    if (function) {
        return api->function_is_overloaded(function) ? choose_overload(r, function, path)
                                                     : function;
    }
    (void)refuse(r, "there is no function '%s'%s", path,
                 strchr(last, '<') ? ", or it does not take those generic arguments" : "");
    sl_component *module = r->session->module;
    vkml_suggestion suggestion = {.wrong = last};
    offer_names(api, module->methods->of_module.declaration(module), &suggestion);
    if (suggestion.distance) {
        vkml_suggestion_append(&suggestion, r->err);
    } else if (suggestion.nearest && !strchr(path, '.')) {
        vkml_error_append(r->err, "; a member is named with its struct or namespace, as 'A.%s'",
                          last);
    }
    return NULL;
}

/* Takes one part off "net::Layer<a.B, 3>.apply(float)", and the dot or colons after it. */
static const char *take_part(const reflector *r, const char **rest)
{
    const char *start = *rest, *end = start;
    for (int depth = 0; *end && (depth > 0 || !strchr(".:(", *end)); end++) {
        depth += (*end == '<') - (*end == '>');
    }
    *rest = end + strspn(end, ".:");
    return vkml_arena_copy(r->arena, start, (size_t)(end - start), r->err);
}

/* Names the callee. `*owner` is the type that the function is a member of, or NULL. */
static sl_function *resolve(const reflector *r, sl_type **owner)
{
    const sl_api *api = r->api;
    const char *rest = r->session->request->function;
    const char *part = take_part(r, &rest), *path = part, *scope = NULL;
    for (*owner = NULL; path && *rest && *rest != '(';) {
        sl_type *type = api->program_find_type(r->program, path);
        scope = specialize(r, path, part, type ? api->type_generic(type) : NULL);
        if (!scope || !(part = take_part(r, &rest))) {
            return NULL;
        }
        type = api->program_find_type(r->program, scope);
        *owner = type && api->type_kind(type) != SL_TYPE_NONE ? type : NULL;
        path = vkml_format(r->arena, r->err, "%s.%s", scope, part);
    }
    sl_function *function = path ? find_function(r, path, part, *owner) : NULL;
    const char *callee =
        function ? specialize(r, path, part, api->function_generic(function)) : NULL;
    if (!callee) {
        return NULL;
    }
    const char *last = callee + (scope ? strlen(scope) + 1 : 0);
    function = callee == path ? function : find_function(r, callee, last, *owner);
    bool constructs = *owner && strcmp(part, CONSTRUCTOR) == 0;
    bool has_this =
        function && *owner && !constructs && !api->function_modifier(function, SL_MODIFIER_STATIC);
    r->signature->callee = constructs ? scope : callee;
    r->signature->member = has_this ? last : NULL;
    return function;
}

/* ---- Parameters */

static bool holds_pointer(const sl_api *api, sl_type *type)
{
    unsigned kind = api->type_kind(type);
    for (unsigned i = 0; kind == SL_TYPE_STRUCT && i < api->type_field_count(type); i++) {
        if (holds_pointer(api, api->var_type(api->type_field(type, i)))) {
            return true;
        }
    }
    return kind == SL_TYPE_ARRAY ? holds_pointer(api, api->type_element(type))
                                 : kind == SL_TYPE_POINTER;
}

static vkml_passing passing_of(const reflector *r, sl_type *type)
{
    const sl_api *api = r->api;
    sl_layout *layout = api->program_lay_out(r->program, type, 0);
    unsigned units = layout ? api->layout_unit_count(layout) : 0;
    if (layout && units == 0) {
        return VKML_PASS_NOTHING;
    }
    if (units == 1 && api->layout_size(layout, SL_UNIT_BYTES) && !holds_pointer(api, type)) {
        return VKML_PASS_MAPPED;
    }
    return api->type_kind(type) == SL_TYPE_STRUCT ? VKML_PASS_IN_BLOCK : VKML_PASS_UNIFORM;
}

/* Slang's own test for a subtype crashes on any thread but the one that started Slang. */
static bool is_differentiable(const reflector *r, const char *type, bool *differentiable)
{
    const char *pair = vkml_format(r->arena, r->err, "DifferentialPair<%s >", type);
    *differentiable = pair && r->api->program_find_type(r->program, pair);
    return pair != NULL;
}

/* A parameter of an interface type is a generic one, whose type is set by the parameter's name. */
static sl_type *concrete_type(const reflector *r, const char *name, sl_type *interface)
{
    vkml_specializable specializable = {
        .kind = VKML_SPECIALIZABLE_GENERIC,
        .about = {.name = name, .is_type = true, .bound = type_name(r, interface)}};
    const char *given = specializable.about.bound
                            ? argument_for(r, &(vkml_specializables){0}, specializable)
                            : NULL;
    return given ? vkml_session_find_type(r->session, given, r->err) : NULL;
}

static bool is_taken(const vkml_signature *signature, const char *name)
{
    VKML_EACH(const vkml_parameter, parameter, &signature->parameters) {
        if (strcmp(name, parameter->name) == 0 ||
            (parameter->differential_name && strcmp(name, parameter->differential_name) == 0)) {
            return true;
        }
    }
    return false;
}

/* A name that vkml makes up gives way to the function's own, by an underscore before it. */
static const char *make_name(const reflector *r, const char *prefix, const char *wanted)
{
    const char *name = vkml_format(r->arena, r->err, "%s%s", prefix, wanted);
    while (name && is_taken(r->signature, name)) {
        name = vkml_format(r->arena, r->err, "_%s", name);
    }
    return name;
}

static bool add_parameter(const reflector *r, vkml_parameter parameter, sl_type *type)
{
    parameter.name = make_name(r, "", parameter.name ? parameter.name : "unnamed");
    if (parameter.name && parameter.in && r->api->type_kind(type) == SL_TYPE_INTERFACE) {
        type = concrete_type(r, parameter.name, type);
    }
    if (!parameter.name || !type || !(parameter.type = type_name(r, type))) {
        return false;
    }
    if (vkml_slang_type_is(r->session, type, "DifferentialPair")) {
        return refuse(r,
                      "'%s' takes a %s, as a derivative does; name the function itself, and ask "
                      "for its derivative",
                      r->signature->callee, parameter.type);
    }
    parameter.passing = passing_of(r, type);
    if (parameter.differentiable &&
        !is_differentiable(r, parameter.type, &parameter.differentiable)) {
        return false;
    }
    if (!parameter.in &&
        (parameter.passing == VKML_PASS_UNIFORM || parameter.passing == VKML_PASS_IN_BLOCK)) {
        return refuse(r, "'%s' of '%s' is a %s, which no buffer can hold", parameter.name,
                      r->signature->callee, parameter.type);
    }
    return VKML_APPEND(r->arena, &r->signature->parameters, parameter, r->err);
}

static bool add_parameters(const reflector *r, sl_function *function, sl_type *owner)
{
    const sl_api *api = r->api;
    vkml_parameter self = {
        .name = "this",
        .in = true,
        .out = api->function_modifier(function, SL_MODIFIER_MUTATING) != NULL,
        .differentiable = !api->function_attribute(function, r->session->global, "NoDiffThis")};
    if (r->signature->member && !add_parameter(r, self, owner)) {
        return false;
    }
    for (unsigned i = 0; i < api->function_parameter_count(function); i++) {
        sl_var *var = api->function_parameter(function, i);
        bool both = api->var_modifier(var, SL_MODIFIER_INOUT);
        bool out = both || api->var_modifier(var, SL_MODIFIER_OUT);
        vkml_parameter parameter = {.name = api->var_name(var),
                                    .in = !out || both || api->var_modifier(var, SL_MODIFIER_IN),
                                    .out = out,
                                    .differentiable = !api->var_modifier(var, SL_MODIFIER_NO_DIFF)};
        if (!add_parameter(r, parameter, api->var_type(var))) {
            return false;
        }
    }
    sl_type *type = api->function_result(function);
    vkml_parameter result = {.name = "result",
                             .out = true,
                             .differentiable =
                                 !api->function_modifier(function, SL_MODIFIER_NO_DIFF)};
    r->signature->returns = !vkml_slang_type_is(r->session, type, "void");
    return !r->signature->returns || add_parameter(r, result, type);
}

static bool add_differential(const reflector *r, vkml_parameter *parameter)
{
    const char *name = vkml_format(r->arena, r->err, "%s.Differential", parameter->type);
    sl_type *type = name ? r->api->program_find_type(r->program, name) : NULL;
    parameter->differential_passing = type ? passing_of(r, type) : VKML_PASS_MAPPED;
    parameter->differential_name = name ? make_name(r, "d_", parameter->name) : NULL;
    return parameter->differential_name != NULL;
}

bool vkml_function_reflect(vkml_session *session, vkml_signature *signature,
                           vkml_parameter_infos *unset, vkml_error *err)
{
    sl_program *program = session->module->methods->layout(session->module, 0, &session->said);
    reflector r = {session, session->api, program, session->arena, signature, unset, err};
    *signature = (vkml_signature){0};
    sl_type *owner = NULL;
    sl_function *function =
        vkml_session_check(session, program != NULL, err) ? resolve(&r, &owner) : NULL;
    bool ok = function && add_parameters(&r, function, owner);
    VKML_EACH(vkml_parameter, parameter, &signature->parameters) {
        ok = ok && (!session->request->derivative || !parameter->differentiable ||
                    add_differential(&r, parameter));
    }
    return ok;
}
