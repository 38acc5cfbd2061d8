/* The kernels in a bundle. Each is named by its request, spelt as `vkml compile` takes one:
 *
 *     <vkml>/softmax.slang -e forward -s T=half -s COLUMNS=*
 *
 * A star is the value of a specialization constant, which is set on loading. These names are
 * stored, so a new member of a request must add nothing while it has its default. */
#include <string.h>

#include "compiler/codec.h"
#include "runtime/bundle/bundle.h"

enum {
    MOST_LISTED = 4
};

static void write_word(vkml_text *text, const char *lead, const char *word)
{
    vkml_text_printf(text, "%s", word ? lead : "");
    if (word && (!*word || *word == '-' || strpbrk(word, " \"=*"))) {
        vkml_json_quote(text, word);
    } else if (word) {
        vkml_text_printf(text, "%s", word);
    }
}

static bool write_path(const vkml_bundle *bundle, vkml_text *text, const char *lead,
                       const char *path, vkml_error *err)
{
    const char *name = vkml_bundle_name(bundle, text->arena, path, err);
    write_word(text, lead, name);
    return name != NULL;
}

/* All of the name but the specialization. `line_info` is left out: a bundle has no sources. */
static const char *name_family(const vkml_bundle *bundle, vkml_arena *arena,
                               const vkml_request *request, vkml_error *err)
{
    vkml_text text = {.arena = arena};
    bool ok = write_path(bundle, &text, "", request->path, err);
    write_word(&text, " -e ", request->entry);
    write_word(&text, " -f ", request->function);
    write_word(&text, " --derivative ",
               request->derivative ? vkml_derivative_name(request->derivative) : NULL);
    VKML_EACH(const vkml_setting, define, &request->defines) {
        write_word(&text, " -D ", define->name);
        write_word(&text, "=", define->value);
    }
    VKML_EACH(const char *const, folder, &request->include) {
        ok = ok && write_path(bundle, &text, " -I ", *folder, err);
    }
    VKML_EACH(const char *const, flag, &request->flags) {
        write_word(&text, " -X ", *flag);
    }
    vkml_text_printf(&text, "%s%s%s", request->scalar_layout ? " --scalar-layout" : "",
                     request->column_major ? " --column-major" : "",
                     request->fast_math ? " --fast-math" : "");
    return ok ? vkml_text_finish(&text, err) : NULL;
}

static void write_setting(vkml_text *text, const vkml_setting *setting, bool is_open)
{
    write_word(text, " -s ", setting->name);
    if (is_open) {
        vkml_text_printf(text, "=*");
    } else {
        write_word(text, "=", setting->value);
    }
}

/* With a draft, what that leaves open has a star. */
static const char *name_kernel(const vkml_bundle *bundle, vkml_arena *arena,
                               const vkml_request *request, const vkml_draft *draft,
                               vkml_error *err)
{
    const char *family = name_family(bundle, arena, request, err);
    if (!family) {
        return NULL;
    }
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "%s", family);
    VKML_EACH(const vkml_setting, setting, &request->specialize) {
        write_setting(&text, setting, draft && vkml_draft_leaves_open(draft, setting->name));
    }
    return vkml_text_finish(&text, err);
}

/* The ways in which the names of a request's kernel may be spelt. */
typedef struct {
    const char *family;
    vkml_strings settings; /* each with its value, and then with a star */
} pattern;

static bool make_pattern(const vkml_bundle *bundle, vkml_arena *arena, const vkml_request *request,
                         pattern *it, vkml_error *err)
{
    *it = (pattern){.family = name_family(bundle, arena, request, err)};
    bool ok = it->family != NULL;
    for (size_t i = 0; ok && i < 2 * request->specialize.count; i++) {
        vkml_text text = {.arena = arena};
        write_setting(&text, &request->specialize.items[i / 2], i % 2);
        ok = vkml_text_finish(&text, err) && VKML_APPEND(arena, &it->settings, text.data, err);
    }
    return ok;
}

static bool matches(const pattern *it, const char *name)
{
    bool same = vkml_skip_prefix(&name, it->family);
    for (size_t i = 0; same && i < it->settings.count; i += 2) {
        same = vkml_skip_prefix(&name, it->settings.items[i]) ||
               vkml_skip_prefix(&name, it->settings.items[i + 1]);
    }
    return same && !*name;
}

static void refuse_request(const vkml_bundle *bundle, vkml_arena *scratch,
                           const vkml_request *request, vkml_error *err)
{
    const char *wanted = name_kernel(bundle, scratch, request, NULL, err);
    if (!wanted) {
        return;
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                   "%s lacks the kernel that this device, params and buffers lead to:\n    %s",
                   bundle->path, wanted);
    size_t file_length = strcspn(wanted, " "), count = 0;
    VKML_EACH(const vkml_entry, entry, &bundle->entries) {
        if (entry->kind == VKML_ENTRY_KERNEL && strcspn(entry->name, " ") == file_length &&
            memcmp(entry->name, wanted, file_length) == 0 && count++ < MOST_LISTED) {
            vkml_error_append(err, "%s\n    %s",
                              count > 1 ? "" : "\nof that file it has:", entry->name);
        }
    }
    if (count > MOST_LISTED) {
        vkml_error_append(err, "\n    and %zu more", count - MOST_LISTED);
    }
    vkml_bundle_advise(bundle, err);
}

static const vkml_kernel *load(const vkml_bundle *bundle, const vkml_request *request,
                               vkml_arena *arena, vkml_arena *scratch, vkml_error *err)
{
    pattern wanted;
    if (!make_pattern(bundle, scratch, request, &wanted, err)) {
        return NULL;
    }
    VKML_EACH(const vkml_entry, entry, &bundle->entries) {
        if (entry->kind == VKML_ENTRY_KERNEL && matches(&wanted, entry->name)) {
            return vkml_draft_load(arena, entry->data, request, err);
        }
    }
    refuse_request(bundle, scratch, request, err);
    return NULL;
}

static bool keep(vkml_bundle *bundle, const vkml_request *request, const vkml_draft *draft,
                 vkml_arena *scratch, vkml_error *err)
{
    const char *name = name_kernel(bundle, scratch, request, draft, err);
    if (!name || vkml_bundle_find(bundle, VKML_ENTRY_KERNEL, name)) {
        return name != NULL;
    }
    vkml_text bytes = {.arena = bundle->arena};
    vkml_draft_store(draft, &bytes);
    return vkml_text_finish(&bytes, err) &&
           vkml_bundle_add(bundle,
                           (vkml_entry){VKML_ENTRY_KERNEL, name, {bytes.data, bytes.length}}, err);
}

/* Adds the kernels before the first that fails, and returns how many those are. */
static size_t compile(vkml_bundle *bundle, vkml_compiler *compiler, const vkml_request *requests,
                      size_t count, vkml_arena *scratch, vkml_error *err)
{
    const vkml_draft **drafts = VKML_NEW(scratch, const vkml_draft *, count, err);
    size_t failed = 0;
    if (drafts) {
        vkml_compile_drafts(compiler, requests, count, scratch, drafts, &failed, err);
    }
    for (size_t i = 0; i < failed; i++) {
        vkml_kernel_warn(&drafts[i]->kernel, vkml_compiler_events(compiler));
        if (!keep(bundle, &requests[i], drafts[i], scratch, err)) {
            return i;
        }
    }
    return failed;
}

/* A new kernel comes through its bytes too, which gives it no way to differ from a loaded one. */
bool vkml_bundle_compile(vkml_bundle *bundle, vkml_compiler *compiler, const vkml_request *requests,
                         size_t count, vkml_arena *arena, const vkml_kernel **kernels,
                         size_t *failed, vkml_error *err)
{
    if (!bundle) {
        vkml_compile_many(compiler, requests, count, arena, kernels, failed, err);
        for (size_t i = 0; i < *failed; i++) {
            vkml_kernel_warn(kernels[i], vkml_compiler_events(compiler));
        }
        return *failed == count;
    }
    vkml_arena scratch = {0};
    *failed = bundle->path ? count : compile(bundle, compiler, requests, count, &scratch, err);
    for (size_t i = 0; i < *failed; i++) {
        vkml_error problem;
        vkml_arena_clear(&scratch);
        kernels[i] = load(bundle, &requests[i], arena, &scratch, &problem);
        if (!kernels[i]) {
            *err = problem;
            *failed = i;
        }
    }
    vkml_arena_release(&scratch);
    return *failed == count;
}
