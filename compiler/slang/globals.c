/* Lists the globals of a session's modules. */
#include "compiler/slang/reflect.h"

static bool list_children(const vkml_session *session, vkml_global parent, vkml_globals *globals,
                          vkml_error *err);

static bool list_decl(const vkml_session *session, vkml_global it, vkml_globals *globals,
                      vkml_error *err)
{
    unsigned kind = session->api->decl_kind(it.decl);
    if (kind == SL_DECL_NAMESPACE && it.name) {
        it.scope =
            it.scope ? vkml_format(session->arena, err, "%s.%s", it.scope, it.name) : it.name;
        return it.scope && list_children(session, it, globals, err);
    }
    if (kind == SL_DECL_OTHER) { /* such as the file of an __include */
        return list_children(session, it, globals, err);
    }
    return !it.name || (kind != SL_DECL_VARIABLE && kind != SL_DECL_STRUCT) ||
           VKML_APPEND(session->arena, globals, it, err);
}

static bool list_children(const vkml_session *session, vkml_global parent, vkml_globals *globals,
                          vkml_error *err)
{
    const sl_api *api = session->api;
    vkml_global child = parent;
    for (unsigned i = 0; i < api->decl_child_count(parent.decl); i++) {
        child.decl = api->decl_child(parent.decl, i);
        child.name = api->decl_name(child.decl);
        if (!list_decl(session, child, globals, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_list_globals(const vkml_session *session, vkml_globals *globals, vkml_error *err)
{
    sl_session *handle = session->handle;
    for (int64_t i = 0; i < handle->methods->module_count(handle); i++) {
        sl_component *module = handle->methods->module_at(handle, i);
        vkml_global root = {module->methods->of_module.declaration(module), .module = module};
        if (!list_children(session, root, globals, err)) {
            return false;
        }
    }
    return true;
}

/* Reflection leads from a declaration to its variable, but not back. */
const char *vkml_qualify_global(const vkml_session *session, sl_var *variable, vkml_error *err)
{
    const sl_api *api = session->api;
    vkml_globals globals = {0};
    if (!vkml_list_globals(session, &globals, err)) {
        return NULL;
    }
    VKML_EACH(const vkml_global, it, &globals) {
        if (api->decl_kind(it->decl) == SL_DECL_VARIABLE && api->decl_var(it->decl) == variable &&
            (it->scope || it->module != session->module)) {
            const char *owner =
                it->scope ? it->scope : it->module->methods->of_module.name(it->module);
            return vkml_format(session->arena, err, "%s.%s", owner, it->name);
        }
    }
    return api->var_name(variable);
}
