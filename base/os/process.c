/* What the process has around it: clocks, its own file, other libraries, and a terminal. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/os/posix.h"
#include "base/text.h"

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

uint64_t vkml_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t vkml_calendar_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

/* The program or shared library that holds vkml, through any links. A library may have been loaded
 * by a relative path, from a working folder that has been left since; the loader knows which. */
static const char *own_file(vkml_arena *arena, vkml_error *err)
{
    Dl_info unused;
    struct link_map *object = NULL;
    char folder[PATH_MAX];
    bool is_library = dladdr1((void *)own_file, &unused, (void **)&object, RTLD_DL_LINKMAP) &&
                      *object->l_name && dlinfo(object, RTLD_DI_ORIGIN, folder) == 0;
    const char *path =
        is_library ? vkml_format(arena, err, "%s/%s", folder, vkml_path_name(object->l_name))
                   : "/proc/self/exe";
    return path ? vkml_path_resolve(arena, path, err) : NULL;
}

const char *vkml_path_home(vkml_arena *arena, const char *name, vkml_error *err)
{
    const char *named = getenv("VKML_HOME");
    if (named && *named) {
        const char *home = vkml_path_resolve(arena, named, err);
        return home ? vkml_format(arena, err, "%s/%s", home, name) : NULL;
    }
    const char *file = own_file(arena, err);
    return file ? vkml_path_beside(arena, file, name, err) : NULL;
}

vkml_library *vkml_library_open(const char *path, const char *what, vkml_error *err)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "cannot load %s: %s", what,
                       dlerror());
    }
    return library;
}

void *vkml_library_find(vkml_library *library, const char *symbol)
{
    return dlsym(library, symbol);
}

typedef struct {
    size_t wanted, passed;
    char path[PATH_MAX];
} library_search;

static int pass_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    library_search *search = context;
    if (search->passed++ != search->wanted) {
        return false;
    }
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return true;
}

size_t vkml_libraries_count(void)
{
    library_search search = {.wanted = SIZE_MAX};
    dl_iterate_phdr(pass_library, &search);
    return search.passed;
}

/* Opening one from within the walk would take the dynamic linker's locks in the wrong order. */
void vkml_libraries_keep(size_t earlier_count)
{
    library_search search = {.wanted = earlier_count};
    for (; dl_iterate_phdr(pass_library, &search); search.wanted++) {
        (void)dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        search.passed = 0;
    }
}

static void unmap_page(void *page)
{
    munmap(page, 1);
}

void *vkml_page_map(vkml_arena *arena, uintptr_t wish, vkml_error *err)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the system takes its hint so. */
    void *page = mmap((void *)wish, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory");
        return NULL;
    }
    return vkml_arena_defer(arena, unmap_page, page, err) ? page : NULL;
}

void vkml_heap_trim(void)
{
    malloc_trim(0);
}

unsigned vkml_terminal_columns(FILE *stream)
{
    struct winsize size;
    if (!isatty(fileno(stream))) {
        return 0;
    }
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void vkml_terminal_write_raw(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0) {
        return; /* there is nowhere left to say so */
    }
}
