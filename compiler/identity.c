/* What stands in the cache's keys for the programs that make a kernel. Their contents are too large
 * to read on every run. */
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/slang/library.h"
#include "compiler/state.h"

/* By its size and date. */
static void identify_file(vkml_text *text, const char *path)
{
    struct stat status = {0};
    (void)stat(path, &status);
    vkml_text_printf(text, "%jd %jd.%ld\n", (intmax_t)status.st_size,
                     (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

static void append_build_id(vkml_text *text, const unsigned char *notes, const ElfW(Phdr) * segment)
{
    uint64_t alignment = vkml_max(segment->p_align, sizeof(uint32_t));
    ElfW(Nhdr) note;
    for (uint64_t at = 0; at + sizeof note <= segment->p_memsz;) {
        memcpy(&note, notes + at, sizeof note);
        at = vkml_round_up(at + sizeof note + note.n_namesz, alignment);
        for (size_t i = 0; note.n_type == NT_GNU_BUILD_ID && i < note.n_descsz; i++) {
            vkml_text_printf(text, "%02x", notes[at + i]);
        }
        at = vkml_round_up(at + note.n_descsz, alignment);
    }
}

static bool holds_vkml(const struct dl_phdr_info *object)
{
    uintptr_t address = (uintptr_t)holds_vkml - object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz) {
            return true;
        }
    }
    return false;
}

/* The executable or shared library that holds vkml goes by the hash that the linker took of it,
 * which survives copying and building again. */
static int visit_object(struct dl_phdr_info *object, size_t size_bytes, void *context)
{
    (void)size_bytes;
    if (!holds_vkml(object)) {
        return 0;
    }
    vkml_text *text = context;
    size_t start = text->length;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers. */
            append_build_id(text, (const void *)(object->dlpi_addr + segment->p_vaddr), segment);
        }
    }
    if (text->length == start) { /* the executable has no name here */
        identify_file(text, *object->dlpi_name ? object->dlpi_name : "/proc/self/exe");
    } else {
        vkml_text_printf(text, "\n");
    }
    return 1;
}

bool vkml_toolchain_identify(vkml_digest *identity, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_text text = {.arena = &scratch};
    vkml_error missing; /* which only a request for Slang is to hear of */
    const char *slang = vkml_slang_find(&scratch, &missing);
    const char *tools = vkml_path_home(&scratch, VKML_SPIRV_TOOLS_IN_HOME, err);
    if (slang) {
        vkml_text_printf(&text, "%s\n", vkml_path_name(slang));
        identify_file(&text, slang);
    }
    if (tools) { /* its path stands for the home, where the kernel library is too */
        vkml_text_printf(&text, "%s\n", tools);
        identify_file(&text, tools);
    }
    dl_iterate_phdr(visit_object, &text);
    bool is_known = tools && vkml_text_finish(&text, err);
    if (is_known) {
        *identity = vkml_digest_of(text.data, text.length);
    }
    vkml_arena_release(&scratch);
    return is_known;
}
