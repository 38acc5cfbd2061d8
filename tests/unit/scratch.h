/* A temporary folder for a test program, which works inside it. */
#ifndef VKML_TESTS_UNIT_SCRATCH_H
#define VKML_TESTS_UNIT_SCRATCH_H

#include <ftw.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/unit/check.h"

static inline void scratch_enter(void)
{
    char path[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/vkml-test-XXXXXX", parent ? parent : "/tmp");
    REQUIRE(mkdtemp(path) && chdir(path) == 0);
}

static inline int scratch_remove(const char *path, const struct stat *status, int kind,
                                 struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline void scratch_leave(void)
{
    char path[PATH_MAX];
    REQUIRE(getcwd(path, sizeof path) && strstr(path, "/vkml-test-"));
    CHECK(nftw(path, scratch_remove, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static inline void scratch_write(const char *path, const char *text)
{
    vkml_error err;
    REQUIRE(vkml_file_write(path, &(vkml_bytes){text, strlen(text)}, 1, &err));
}

#endif
