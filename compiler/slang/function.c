#include "compiler/slang/function.h"

#include <string.h>

#include "compiler/slang/specialize.h"
#include "compiler/slang/types.h"

typedef struct {
    vkml_session *session;
    const sl_api *api;
    sl_program *program;
    vkml_arena *arena;
    size_t scalar_count;
    vkml_error *err;
} reflector;

#define refuse(r, ...)                                                                             \
    vkml_fail((r)->err, VKML_ERR_INPUT, vkml_session_loc((r)->session), __VA_ARGS__)

static const char *type_name(const reflector *r, sl_type *type)
{
    const char *name = vkml_slang_type_name(r->session, type, r->err);
    return name ? vkml_format(r->arena, r->err, "%s", name) : NULL;
}

static bool is_differentiable(const reflector *r, sl_type *type)
{
    while (r->api->type_kind(type) == SL_TYPE_ARRAY) {
        type = r->api->type_element(type);
    }
    return r->api->program_is_subtype(r->program, type,
                                      r->api->program_find_type(r->program, "IDifferentiable"));
}

static bool has_field(const sl_api *api, sl_type *type, const char *name)
{
    for (unsigned i = 0; i < api->type_field_count(type); i++) {
        if (strcmp(api->var_name(api->type_field(type, i)), name) == 0) {
            return true;
        }
    }
    return false;
}

/* The struct's Differential, whose fields must be named like its own. */
static sl_type *find_differential(const reflector *r, sl_type *type)
{
    const char *name = type_name(r, type);
    const char *spelling = name ? vkml_format(r->arena, r->err, "%s.Differential", name) : NULL;
    sl_type *differential = spelling ? vkml_session_find_type(r->session, spelling, r->err) : NULL;
    if (!differential) {
        return NULL;
    }
    bool alike = r->api->type_kind(differential) == SL_TYPE_STRUCT;
    for (unsigned i = 0; alike && i < r->api->type_field_count(differential); i++) {
        alike = has_field(r->api, type, r->api->var_name(r->api->type_field(differential, i)));
    }
    return alike || refuse(r, "the fields of %s do not have the names of %s's own", spelling, name)
               ? differential
               : NULL;
}

static bool add_components(reflector *r, vkml_parameter *parameter, sl_type *type, const char *path,
                           bool differentiable);

static bool add_fields(reflector *r, vkml_parameter *parameter, sl_type *type, const char *path,
                       bool differentiable)
{
    sl_type *differential = differentiable ? find_differential(r, type) : NULL;
    if (differentiable && !differential) {
        return false;
    }
    for (unsigned i = 0; i < r->api->type_field_count(type); i++) {
        sl_var *field = r->api->type_field(type, i);
        const char *name = r->api->var_name(field);
        const char *inner = vkml_format(r->arena, r->err, "%s.%s", path, name);
        bool kept = differential && has_field(r->api, differential, name) &&
                    !r->api->var_modifier(field, SL_MODIFIER_NO_DIFF);
        if (!inner || !add_components(r, parameter, r->api->var_type(field), inner, kept)) {
            return false;
        }
    }
    return true;
}

/* `columns` is 0 for all but a matrix. */
static bool add_items(reflector *r, vkml_parameter *parameter, sl_type *element, const char *path,
                      size_t count, size_t columns, bool differentiable)
{
    if (count == 0 || count > VKML_MAX_SIGNATURE_SCALARS) {
        return refuse(r, "'%s%s' has no fixed size of 1 to %d", parameter->name, path,
                      VKML_MAX_SIGNATURE_SCALARS);
    }
    for (size_t i = 0; i < count; i++) {
        const char *inner = vkml_format(r->arena, r->err, "%s[%zu]", path, i);
        if (!inner ||
            !(columns ? add_items(r, parameter, element, inner, columns, 0, differentiable)
                      : add_components(r, parameter, element, inner, differentiable))) {
            return false;
        }
    }
    return true;
}

static bool add_components(reflector *r, vkml_parameter *parameter, sl_type *type, const char *path,
                           bool differentiable)
{
    const sl_api *api = r->api;
    differentiable = differentiable && is_differentiable(r, type);
    switch (api->type_kind(type)) {
    case SL_TYPE_STRUCT:
        return add_fields(r, parameter, type, path, differentiable);
    case SL_TYPE_ARRAY:
    case SL_TYPE_VECTOR:
        return add_items(r, parameter, api->type_element(type), path,
                         api->type_count(type, r->program), 0, differentiable);
    case SL_TYPE_MATRIX:
        return add_items(r, parameter, api->type_element(type), path, api->type_rows(type),
                         api->type_columns(type), differentiable);
    default:
        break;
    }
    vkml_type scalar = {0};
    const char *name = type_name(r, type);
    if (!name || !vkml_slang_type_scalar(r->session, type, &scalar, r->err)) {
        return false;
    }
    if (!scalar.dtype) {
        return refuse(r, "'%s%s' is a %s, for which no values can be made up", parameter->name,
                      path, name);
    }
    if (++r->scalar_count > VKML_MAX_SIGNATURE_SCALARS) {
        return refuse(r, "its signature has more than %d scalars", VKML_MAX_SIGNATURE_SCALARS);
    }
    vkml_component component = {path, name, scalar.dtype,
                                differentiable && vkml_dtype_about(scalar.dtype)->is_float};
    return VKML_APPEND(r->arena, &parameter->components, component, r->err);
}

static bool add_parameter(reflector *r, vkml_parameter parameter, sl_type *type,
                          vkml_signature *signature)
{
    parameter.name =
        vkml_format(r->arena, r->err, "%s", parameter.name ? parameter.name : "unnamed");
    parameter.type = type_name(r, type);
    parameter.differentiable = parameter.differentiable && is_differentiable(r, type);
    return parameter.name && parameter.type &&
           add_components(r, &parameter, type, "", parameter.differentiable) &&
           VKML_APPEND(r->arena, &signature->parameters, parameter, r->err);
}

static bool add_parameters(reflector *r, sl_function *function, vkml_signature *signature)
{
    const sl_api *api = r->api;
    for (unsigned i = 0; i < api->function_parameter_count(function); i++) {
        sl_var *var = api->function_parameter(function, i);
        bool both = api->var_modifier(var, SL_MODIFIER_INOUT),
             out = both || api->var_modifier(var, SL_MODIFIER_OUT);
        vkml_parameter parameter = {.name = api->var_name(var),
                                    .in = !out || both || api->var_modifier(var, SL_MODIFIER_IN),
                                    .out = out,
                                    .differentiable = !api->var_modifier(var, SL_MODIFIER_NO_DIFF)};
        if (!add_parameter(r, parameter, api->var_type(var), signature)) {
            return false;
        }
    }
    sl_type *result = api->function_result(function);
    signature->returns = !vkml_slang_type_is(r->session, result, "void");
    vkml_parameter parameter = {.name = "result",
                                .out = true,
                                .differentiable =
                                    !api->function_modifier(function, SL_MODIFIER_NO_DIFF)};
    return !signature->returns || add_parameter(r, parameter, result, signature);
}

static void offer_functions(const sl_api *api, sl_decl *parent, vkml_suggestion *suggestion)
{
    for (unsigned i = 0; i < api->decl_child_count(parent); i++) {
        const char *name = api->decl_name(api->decl_child(parent, i));
        if (name) {
            vkml_suggestion_offer(suggestion, name);
        }
    }
}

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

static bool same_but_for_blanks(const char *a, const char *b)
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
    const char *wanted = strchr(r->session->request->entry, '(');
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
        if (!wanted || same_but_for_blanks(wanted, list)) {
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

static sl_function *find_function(const reflector *r, const char *name)
{
    const sl_api *api = r->api;
    sl_function *function = api->program_find_function(r->program, name);
    if (function) {
        return api->function_is_overloaded(function) ? choose_overload(r, function, name)
                                                     : function;
    }
    if (strchr(name, '<')) {
        (void)refuse(r, "there is no function '%s', or it does not take those generic arguments",
                     name);
        return NULL;
    }
    sl_component *module = r->session->module;
    vkml_suggestion suggestion = {.wrong = name};
    offer_functions(api, module->methods->of_module.declaration(module), &suggestion);
    (void)refuse(r, "there is no function '%s'", name);
    vkml_suggestion_append(&suggestion, r->err);
    return NULL;
}

/* Takes the function's generic arguments out of the request's settings. */
static bool specialize(const reflector *r, sl_function *function, const char *name,
                       vkml_signature *signature)
{
    const vkml_request *request = r->session->request;
    vkml_knobs knobs = {0};
    vkml_text callee = {.arena = r->arena};
    vkml_text_printf(&callee, "%s", name);
    bool spelt_out = strchr(name, '<') != NULL;
    if (!spelt_out && !vkml_knobs_of_function(r->session, function, &knobs, r->err)) {
        return false;
    }
    for (size_t i = 0; i < knobs.count; i++) {
        const char *argument =
            vkml_specialize_argument(r->session, &knobs, &knobs.items[i], r->err);
        if (!argument) {
            return false;
        }
        vkml_text_printf(&callee, "%s%s%s", i ? ", " : "<", argument,
                         i + 1 == knobs.count ? ">" : "");
    }
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        if (!vkml_knobs_have(&knobs, setting->name) &&
            !VKML_APPEND(r->arena, &signature->specialize, *setting, r->err)) {
            return false;
        }
    }
    signature->callee = vkml_text_finish(&callee, r->err);
    return signature->callee != NULL;
}

bool vkml_function_reflect(vkml_session *session, vkml_arena *arena, vkml_signature *signature,
                           vkml_error *err)
{
    sl_program *program = session->module->methods->layout(session->module, 0, &session->said);
    reflector r = {session, session->api, program, arena, .err = err};
    *signature = (vkml_signature){0};
    const char *entry = session->request->entry;
    const char *name = vkml_arena_copy(arena, entry, strcspn(entry, "("), err);
    sl_function *function =
        name && vkml_session_check(session, program != NULL, err) ? find_function(&r, name) : NULL;
    if (!function || !specialize(&r, function, name, signature) ||
        !(function = find_function(&r, signature->callee))) {
        return false;
    }
    if (!add_parameters(&r, function, signature)) {
        vkml_error_append(err, "; a job's 'gradcheck' key can check '%s' inside a kernel",
                          signature->callee);
        return false;
    }
    return true;
}
