#include "compiler/frontend.h"

#include <string.h>

#include "compiler/codec.h"

/* The last accepts anything. */
static const vkml_frontend *const frontends[] = {
    &vkml_binary_frontend,
    &vkml_function_frontend,
    &vkml_glsl_frontend,
    &vkml_slang_frontend,
};

const vkml_frontend *vkml_frontend_of(vkml_unit *unit)
{
    size_t i = 0;
    while (i + 1 < VKML_COUNT(frontends) && !frontends[i]->accepts(unit)) {
        i++;
    }
    return frontends[i];
}

bool vkml_unit_read(vkml_unit *unit, vkml_sources *sources, vkml_error *err)
{
    const vkml_request *request = unit->request;
    vkml_source source = {.contents = {request->text, request->text ? strlen(request->text) : 0}};
    bool found = request->text || (vkml_sources_read(sources, request->path, &source, err) &&
                                   vkml_sources_add(&unit->sources, source, err));
    unit->text = source.contents;
    unit->skip_validation = request->skip_validation;
    return found;
}

const vkml_spirv_tools *vkml_toolchain_tools(vkml_toolchain *toolchain, vkml_error *err)
{
    if (!toolchain->tools) {
        toolchain->tools = vkml_spirv_tools_load(&toolchain->arena, err);
    }
    return toolchain->tools;
}

static void append_names(const vkml_strings *names, const char *lead, vkml_error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        vkml_error_append(err, "%s%s", i ? ", " : lead, names->items[i]);
    }
}

void vkml_offer_names(const char *wrong, const vkml_strings *names, const char *lead,
                      vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = wrong};
    VKML_EACH(const char *const, right, names) {
        vkml_suggestion_offer(&suggestion, *right);
    }
    vkml_suggestion_append(&suggestion, err);
    if (!suggestion.nearest) {
        append_names(names, lead, err);
    }
}

const char *vkml_entry_choose(const vkml_request *request, const vkml_strings *names,
                              vkml_error *err)
{
    if (request->entry || names->count == 1) {
        return request->entry ? request->entry : names->items[0];
    }
    vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = request->path},
                   "the file has several entry points; choose one with -e, or with a job's "
                   "\"entry\"");
    append_names(names, ": ", err);
    return NULL;
}

bool vkml_entry_refuse(const vkml_request *request, const vkml_strings *names, const char *name,
                       vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = request->path},
                   "there is no compute entry point '%s'", name);
    vkml_offer_names(name, names, "; the file has ", err);
    return false;
}

static bool encode(vkml_unit *unit, vkml_result result, vkml_bytes *entry, vkml_error *err)
{
    vkml_text bytes = {.arena = unit->sources.arena};
    result.sources = unit->sources.seen;
    vkml_result_encode(&result, &bytes);
    *entry = (vkml_bytes){vkml_text_finish(&bytes, err), bytes.length};
    return entry->data != NULL;
}

static bool list_files(const vkml_unit *unit, vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_source, source, &unit->sources.seen) {
        if (source->found && !VKML_APPEND(unit->sources.arena, &kernel->files, source->path, err)) {
            return false;
        }
    }
    return true;
}

static bool inspect(vkml_unit *unit, vkml_kernel *kernel, vkml_error *err)
{
    vkml_arena *arena = unit->sources.arena;
    vkml_spirv_module module;
    if (!vkml_spirv_index(arena, kernel->spirv, kernel->spirv_words, &module, err)) {
        return false;
    }
    vkml_error not_loaded;
    const vkml_spirv_tools *tools = vkml_toolchain_tools(unit->toolchain, &not_loaded);
    if (!tools || vkml_spirv_tools_outdated(tools)) {
        vkml_spirv_hide_language(&module);
    }
    return list_files(unit, kernel, err) && vkml_spirv_trace_pointers(arena, &module, kernel, err);
}

/* A draft with specialization constants is kept as it is, to be finished again with other values.
 * Any other is finished once and for all. */
static const vkml_kernel *finish(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    vkml_arena *arena = unit->sources.arena;
    vkml_result copy = {.draft = draft};
    vkml_bytes bytes;
    if (draft->kernel.constants.count &&
        (!encode(unit, copy, &bytes, err) || !vkml_result_decode(arena, bytes, &copy, err))) {
        return NULL;
    }
    return vkml_draft_finish(arena, copy.draft, &unit->request->specialize, err)
               ? &copy.draft->kernel
               : NULL;
}

static const char *const kind_names[] = {
    [VKML_DESCRIPTOR_UNIFORM_BUFFER] = "uniform buffer",
    [VKML_DESCRIPTOR_STORAGE_BUFFER] = "storage buffer",
    [VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER] = "uniform texel buffer",
    [VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER] = "storage texel buffer",
    [VKML_DESCRIPTOR_SAMPLED_IMAGE] = "sampled image",
    [VKML_DESCRIPTOR_STORAGE_IMAGE] = "storage image",
    [VKML_DESCRIPTOR_SAMPLER] = "sampler",
    [VKML_DESCRIPTOR_COMBINED_IMAGE] = "combined image and sampler",
    [VKML_DESCRIPTOR_ACCELERATION_STRUCTURE] = "structure for ray queries",
};

/* Views of one buffer may share a binding, and so may all that the bindless heap holds. */
static bool check_bindings(const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_descriptor, a, &kernel->descriptors) {
        for (const vkml_descriptor *b = kernel->descriptors.items; b < a; b++) {
            if (a->set == b->set && a->binding == b->binding && a->set != kernel->bindless_set) {
                return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = kernel->path},
                                 "'%s' has parameters of two kinds at set %u, binding %u, a %s "
                                 "and a %s; give each a binding of its own",
                                 kernel->entry, a->set, a->binding, kind_names[b->kind],
                                 kind_names[a->kind]);
            }
        }
    }
    return true;
}

/* Nothing in a module says that it needs scalar layout, but that it is invalid without. Lacking a
 * validator that can be trusted, the kernel gets a warning and its chance. */
static bool validate(vkml_unit *unit, const vkml_kernel *finished, vkml_kernel *kept,
                     vkml_error *err)
{
    const vkml_spirv_tools *tools = vkml_toolchain_tools(unit->toolchain, err);
    if (unit->skip_validation || (tools && vkml_spirv_validate(tools, finished, false, err))) {
        return true;
    }
    if (tools && vkml_spirv_validate(tools, finished, true, err)) {
        return VKML_APPEND(unit->sources.arena, &kept->features, VKML_SCALAR_LAYOUT, err);
    }
    if (tools && !vkml_spirv_tools_outdated(tools)) {
        return false;
    }
    kept->link_warnings = vkml_format(
        unit->sources.arena, err, "%swarning: %s: %s\n", kept->link_warnings,
        tools ? "the validator is outdated, and may be wrong" : "the SPIR-V is not validated",
        err->message);
    return kept->link_warnings != NULL;
}

static bool translate(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    const vkml_frontend *frontend = vkml_frontend_of(unit);
    if (!frontend->uses_slang) {
        return frontend->compile(unit, draft, err);
    }
    vkml_rwlock_lock(&unit->slang->lock);
    bool ok = frontend->compile(unit, draft, err);
    vkml_rwlock_unlock(&unit->slang->lock);
    return ok;
}

static bool compile(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    if (!translate(unit, draft, err) || !inspect(unit, &draft->kernel, err)) {
        return false;
    }
    const vkml_kernel *finished = finish(unit, draft, err);
    return finished && (unit->request->as_slang_test || check_bindings(finished, err)) &&
           validate(unit, finished, &draft->kernel, err);
}

bool vkml_unit_build(vkml_unit *unit, vkml_bytes *entry, vkml_error *err)
{
    vkml_draft draft = {
        .kernel = {
            .path = unit->request->path, .spirv_entry = "", .warnings = "", .link_warnings = ""}};
    if (compile(unit, &draft, err)) {
        return encode(unit, (vkml_result){.draft = &draft}, entry, err);
    }
    /* A suite of tests may hold some that never compile, and a warm run should not wait for those.
     */
    return unit->request->as_slang_test && err->status == VKML_ERR_COMPILE &&
           encode(unit, (vkml_result){.error = err}, entry, err);
}
