/* Slang as a front end: from an open session to SPIR-V and a draft of its layout. */
#include <inttypes.h>
#include <string.h>

#include "compiler/slang/declarations.h"
#include "compiler/slang/reflect.h"
#include "compiler/slang/specialize.h"

enum {
    REGISTER_RANGE = 100
};

/* By its attributes, since a generic entry point has no layout to ask. */
static bool is_compute(const vkml_session *session, sl_function *function)
{
    const sl_api *api = session->api;
    sl_global *global = session->global;
    sl_attribute *shader = api->function_attribute(function, global, "shader");
    size_t length = 0;
    const char *stage = shader ? api->attribute_text(shader, 0, &length) : NULL;
    if (stage) {
        return length == strlen("compute") && strncasecmp(stage, "compute", length) == 0;
    }
    return !api->function_attribute(function, global, "outputtopology") &&
           !api->function_attribute(function, global, "patchconstantfunc");
}

static bool list_entries(vkml_session *session, vkml_strings *names, vkml_error *err)
{
    sl_component *module = session->module;
    const sl_module_methods *methods = &module->methods->of_module;
    for (int32_t i = 0; i < methods->entry_count(module); i++) {
        sl_component *entry = NULL;
        if (!vkml_session_take(session, methods->entry_at(module, i, &entry), &entry, err)) {
            return false;
        }
        sl_function *function = entry->methods->entry_function(entry);
        if (is_compute(session, function) &&
            !VKML_APPEND(session->arena, names, session->api->function_name(function), err)) {
            return false;
        }
    }
    return true;
}

static const char *choose_entry(const vkml_session *session, const vkml_strings *names,
                                vkml_error *err)
{
    if (session->request->entry || names->count) {
        return vkml_entry_choose(session->request, names, err);
    }
    vkml_error_set(err, VKML_ERR_INPUT, vkml_session_loc(session),
                   "the file has no compute entry point: no function has [numthreads] or "
                   "[shader(\"compute\")]; to run a plain function, name it with --function, or "
                   "with a job's \"function\"");
    return NULL;
}

static sl_component *find_entry(vkml_session *session, const vkml_strings *names, const char *name,
                                vkml_error *err)
{
    sl_component *module = session->module;
    sl_component *entry = NULL;
    sl_result result = module->methods->of_module.find_entry(module, name, SL_STAGE_COMPUTE, &entry,
                                                             &session->said);
    bool found = vkml_session_take(session, result, &entry, err);
    if (found ? !is_compute(session, entry->methods->entry_function(entry))
              : err->status == VKML_ERR_COMPILE && err->line == 0) {
        (void)vkml_entry_refuse(session->request, names, name, err);
        return NULL;
    }
    return found ? entry : NULL;
}

/* Slang gives GLSL's group size only to an entry point that is marked as one. Any other silently
 * gets one thread, on which the tests of Slang's runner may count. */
static bool check_local_size(const vkml_session *session, const vkml_strings *marked,
                             const char *name, vkml_error *err)
{
    if (session->request->as_slang_test || vkml_strings_contain(marked, name)) {
        return true;
    }
    VKML_EACH(const vkml_source, source, &session->sources->seen) {
        if (source->found && vkml_declares_local_size(source->contents.data)) {
            return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = source->path},
                             "Slang would ignore layout(local_size_...) and make groups of one "
                             "thread; put [shader(\"compute\")] before '%s'",
                             name);
        }
    }
    return true;
}

/* As Slang's runner does it: by position, and with types only. */
static bool specialize_in_order(vkml_session *session, const vkml_strings *types, const char *what,
                                sl_component **part, vkml_error *err)
{
    sl_component *generic = *part;
    int64_t count = generic->methods->parameter_count(generic);
    if ((int64_t)types->count != count) {
        return vkml_fail(err, VKML_ERR_INPUT, vkml_session_loc(session),
                         "the %s takes %d specialization arguments, and %zu are given", what,
                         (int)count, types->count);
    }
    if (count == 0) {
        return true;
    }
    sl_argument *arguments = VKML_NEW(session->arena, sl_argument, types->count, err);
    for (size_t i = 0; arguments && i < types->count; i++) {
        arguments[i].kind = SL_ARGUMENT_TYPE;
        arguments[i].type = vkml_session_find_type(session, types->items[i], err);
        if (!arguments[i].type) {
            return false;
        }
    }
    *part = NULL;
    return arguments && vkml_session_take(session,
                                          generic->methods->specialize(generic, arguments, count,
                                                                       part, &session->said),
                                          part, err);
}

static bool add_conformance(vkml_session *session, const vkml_conformance *wanted,
                            vkml_components *parts, vkml_error *err)
{
    sl_type *type = vkml_session_find_type(session, wanted->type, err);
    sl_type *interface = type ? vkml_session_find_type(session, wanted->interface, err) : NULL;
    if (!interface) {
        return false;
    }
    sl_component *conformance = NULL;
    sl_result result = session->handle->methods->conform(session->handle, type, interface,
                                                         &conformance, wanted->id, &session->said);
    if (!conformance && !session->said) {
        return vkml_fail(err, VKML_ERR_INPUT, vkml_session_loc(session),
                         "'%s' does not implement '%s'", wanted->type, wanted->interface);
    }
    return vkml_session_take(session, result, &conformance, err) &&
           VKML_APPEND(session->arena, parts, conformance, err);
}

static bool find_specializables(const vkml_session *session, sl_component *entry,
                                vkml_specializables *parameters, vkml_error *err)
{
    sl_generic *generic = session->api->function_generic(entry->methods->entry_function(entry));
    return vkml_specializables_of_generic(session, generic, parameters, err) &&
           vkml_specializables_of_modules(session, parameters, err);
}

static bool gather_parts(vkml_session *session, sl_component *entry,
                         vkml_specializables *parameters, vkml_components *parts, vkml_error *err)
{
    const vkml_request *request = session->request;
    sl_component *module = session->module;
    *parts = session->references;
    bool specialized =
        request->as_slang_test
            ? specialize_in_order(session, &request->module_arguments, "module", &module, err) &&
                  specialize_in_order(session, &request->entry_arguments, "entry point", &entry,
                                      err)
            : find_specializables(session, entry, parameters, err) &&
                  vkml_specialize_entry(session, parameters, &entry, err);
    if (!specialized || !VKML_APPEND(session->arena, parts, module, err) ||
        !VKML_APPEND(session->arena, parts, entry, err) ||
        !vkml_specialize_externs(session, parameters, parts, err)) {
        return false;
    }
    VKML_EACH(const vkml_conformance, conformance, &request->conformances) {
        if (!add_conformance(session, conformance, parts, err)) {
            return false;
        }
    }
    return true;
}

static sl_component *link_parts(vkml_session *session, const vkml_components *parts,
                                vkml_error *err)
{
    sl_component *whole = NULL;
    sl_component *linked = NULL;
    sl_result result = session->handle->methods->compose(
        session->handle, parts->items, (int64_t)parts->count, &whole, &session->said);
    if (!vkml_session_take(session, result, &whole, err)) {
        return NULL;
    }
    result = whole->methods->link(whole, &linked, &session->said);
    return vkml_session_take(session, result, &linked, err) ? linked : NULL;
}

/* The lock goes first to the threads that have yet to link, and then all generate at once. Slang
 * would make the layout on the way, but guards that only against threads of the same session. */
static bool emit_code(vkml_session *session, sl_component *linked, sl_blob **code, vkml_error *err)
{
    vkml_rwlock *lock = session->shared_lock;
    if (lock) {
        if (!vkml_session_check(session, linked->methods->layout(linked, 0, &session->said), err)) {
            return false;
        }
        vkml_rwlock_unlock(lock);
        vkml_rwlock_share(lock);
    }
    sl_result result = linked->methods->code(linked, 0, 0, code, &session->said);
    if (lock) {
        vkml_rwlock_unlock(lock);
        vkml_rwlock_lock(lock);
    }
    return vkml_session_take(session, result, code, err);
}

static bool generate(vkml_session *session, sl_component *linked, vkml_kernel *kernel,
                     vkml_error *err)
{
    sl_blob *code = NULL;
    if (!emit_code(session, linked, &code, err)) {
        return false;
    }
    size_t size_bytes = code->methods->size(code);
    uint32_t *words = vkml_arena_copy(session->arena, code->methods->data(code), size_bytes, err);
    kernel->spirv = words;
    kernel->spirv_words = size_bytes / sizeof *words;
    return words && vkml_spirv_lower_bfloat16(session->arena, words, &kernel->spirv_words, err);
}

static bool build(vkml_session *session, vkml_draft *draft, vkml_error *err)
{
    vkml_kernel *kernel = &draft->kernel;
    vkml_strings names = {0};
    kernel->warnings = session->warnings;
    kernel->entry = list_entries(session, &names, err) ? choose_entry(session, &names, err) : NULL;
    sl_component *entry = kernel->entry ? find_entry(session, &names, kernel->entry, err) : NULL;
    vkml_specializables parameters = {0};
    vkml_components parts;
    if (!entry || !check_local_size(session, &names, kernel->entry, err) ||
        !gather_parts(session, entry, &parameters, &parts, err)) {
        return false;
    }
    sl_component *linked = link_parts(session, &parts, err);
    if (!linked || !generate(session, linked, kernel, err)) {
        vkml_specialize_explain(session, &parameters, err);
        return false;
    }
    sl_program *program = linked->methods->layout(linked, 0, &session->said);
    if (!vkml_session_check(session, program != NULL, err) ||
        !vkml_specializables_of_program(session, program, &parameters, err) ||
        !vkml_specialize_constants(session, &parameters, kernel, err) ||
        !vkml_reflect(session, program, kernel, &draft->resources, err)) {
        return false;
    }
    kernel->link_warnings = vkml_text_finish(&session->log, err);
    return kernel->link_warnings != NULL;
}

static bool list_outline(vkml_session *session, vkml_outline *outline, vkml_error *err)
{
    if (!list_entries(session, &outline->entries, err)) {
        return false;
    }
    if (!session->request->entry && outline->entries.count != 1) {
        return true;
    }
    const char *name = choose_entry(session, &outline->entries, err);
    sl_component *entry = find_entry(session, &outline->entries, name, err);
    vkml_specializables parameters = {0};
    return entry && find_specializables(session, entry, &parameters, err) &&
           vkml_specializables_list_unset(session, &parameters, &outline->unset, err);
}

static bool accepts(vkml_unit *unit)
{
    (void)unit;
    return true;
}

static bool open_and_build(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    vkml_session session;
    return vkml_session_open(&session, unit, err) && build(&session, draft, err);
}

/* Unused resources count too, so that all the entry points of a file get the same bindings. */
static bool shares_a_binding(const vkml_resources *resources)
{
    VKML_EACH(const vkml_resource, a, resources) {
        for (const vkml_resource *b = resources->items; b < a; b++) {
            if (!a->slot->push_constants && !b->slot->push_constants &&
                a->slot->set == b->slot->set && a->slot->binding == b->slot->binding) {
                return true;
            }
        }
    }
    return false;
}

/* Gives each class of register a range of its own: b from 0, t from 100, u from 200, s from 300. */
static bool add_shifts(vkml_arena *arena, const vkml_resources *resources, vkml_strings *flags,
                       vkml_error *err)
{
    static const char *const options[] = {"-fvk-b-shift", "-fvk-t-shift", "-fvk-u-shift",
                                          "-fvk-s-shift"};
    uint64_t range = REGISTER_RANGE;
    VKML_EACH(const vkml_resource, resource, resources) {
        range = vkml_max(range, vkml_round_up(resource->slot->binding + 1ULL, REGISTER_RANGE));
    }
    flags->capacity = 0; /* the request's own list must not grow in place */
    for (size_t i = 0; i < VKML_COUNT(options); i++) {
        const char *shift = vkml_format(arena, err, "%" PRIu64, i * range);
        if (!shift || !VKML_APPEND(arena, flags, options[i], err) ||
            !VKML_APPEND(arena, flags, shift, err) || !VKML_APPEND(arena, flags, "all", err)) {
            return false;
        }
    }
    return true;
}

static bool may_have_registers(const vkml_unit *unit)
{
    bool found = vkml_declares_register(unit->text.data);
    VKML_EACH(const vkml_source, source, &unit->sources.seen) {
        found = found || (source->found && vkml_declares_register(source->contents.data));
    }
    return found && !unit->request->as_slang_test;
}

/* Slang binds register(t0) and register(u0) alike to binding 0. A kernel whose registers do not
 * meet keeps their numbers. */
static bool compile(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    const vkml_draft empty = *draft;
    if (!open_and_build(unit, draft, err)) {
        return false;
    }
    if (!shares_a_binding(&draft->resources) || !may_have_registers(unit)) {
        return true;
    }
    const vkml_request *request = unit->request;
    vkml_request shifted = *request;
    if (!add_shifts(unit->sources.arena, &draft->resources, &shifted.flags, err)) {
        return false;
    }
    *draft = empty;
    unit->request = &shifted;
    bool built = open_and_build(unit, draft, err);
    unit->request = request;
    return built;
}

static bool outline(vkml_unit *unit, vkml_outline *found, vkml_error *err)
{
    vkml_session session;
    return vkml_session_open(&session, unit, err) && list_outline(&session, found, err);
}

const vkml_frontend vkml_slang_frontend = {accepts, compile, outline, .uses_slang = true};
