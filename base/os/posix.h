/* What the files of this folder share. */
#ifndef VKML_BASE_OS_POSIX_H
#define VKML_BASE_OS_POSIX_H

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/os.h"

/* Reports errno, and whether it is the user's to mend or the machine's. */
static inline bool fail_to(const char *verb, const char *path, vkml_error *err)
{
    int code = errno;
    bool is_machines = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO ||
                       code == EMFILE || code == ENFILE || code == ENOMEM;
    return vkml_fail(err, is_machines ? VKML_ERR_ENVIRONMENT : VKML_ERR_INPUT,
                     (vkml_loc){.path = path}, "cannot %s: %s", verb, strerror(code));
}

/* For vkml_arena_defer, with the address of an int. */
static inline void close_descriptor(void *object)
{
    close(*(int *)object);
}

static inline uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

#endif
