#include "compiler/identity.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>

void vkml_identify_file(vkml_text *text, const char *path)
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

/* Ends the search at the first object, which is the program. */
static int visit_program(struct dl_phdr_info *program, size_t size_bytes, void *text)
{
    (void)size_bytes;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers. */
            append_build_id(text, (const void *)(program->dlpi_addr + segment->p_vaddr), segment);
        }
    }
    return 1;
}

void vkml_identify_program(vkml_text *text)
{
    size_t start = text->length;
    dl_iterate_phdr(visit_program, text);
    if (text->length == start) {
        vkml_identify_file(text, "/proc/self/exe");
    } else {
        vkml_text_printf(text, "\n");
    }
}
