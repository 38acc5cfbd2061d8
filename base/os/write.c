/* Writing files, and finding the one that a path leads to. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/os/posix.h"
#include "base/text.h"

enum {
    MAX_LINKS = 40 /* as in Linux */
};

/* From here to vkml_file_write, a failure leaves its cause in errno. */

static bool write_pieces(int fd, const vkml_bytes *pieces, size_t count)
{
    for (const vkml_bytes *piece = pieces; count--; piece++) {
        for (size_t done = 0; done < piece->size_bytes;) {
            ssize_t written = TEMP_FAILURE_RETRY(
                write(fd, (const char *)piece->data + done, piece->size_bytes - done));
            if (written < 0) {
                return false;
            }
            done += (size_t)written;
        }
    }
    return true;
}

static bool close_after(bool ok, int fd)
{
    int cause = errno;
    bool closed = close(fd) == 0;
    if (!ok) {
        errno = cause;
    }
    return ok && closed;
}

/* `name` in the folder that holds `file`, which may be the same array as `path`. */
static bool put_beside(char path[static PATH_MAX], const char *file, const char *name)
{
    size_t folder_length = name[0] == '/' ? 0 : (size_t)(vkml_path_name(file) - file);
    if (folder_length + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(path, file, folder_length);
    memcpy(path + folder_length, name, strlen(name) + 1);
    return true;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static bool follow_links(const char *path, char target[static PATH_MAX])
{
    bool ok = put_beside(target, "", path);
    for (int i = 0; ok && i < MAX_LINKS; i++) {
        char link[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) {
            return true;
        }
        link[length] = '\0';
        ok = put_beside(target, target, link);
    }
    errno = ok ? ELOOP : errno;
    return false;
}

static bool make_folders(const char *path)
{
    char part[PATH_MAX];
    if (!put_beside(part, "", path)) {
        return false;
    }
    struct stat status;
    for (char *end = part; *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        if (stat(part, &status) != 0 && mkdir(part, 0777) != 0 && errno != EEXIST) {
            return false;
        }
        *end = kept;
    }
    if (stat(path, &status) != 0) {
        return false;
    }
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

/* Finds the file that a write to `path` replaces, and makes its folder. */
static bool prepare_target(const char *path, char target[static PATH_MAX],
                           char folder[static PATH_MAX])
{
    return follow_links(path, target) && put_beside(folder, target, ".") && make_folders(folder);
}

/* Leaves the whole contents at `draft`. Where the file system allows, the file has no name until
 * then, so that a killed process leaves nothing behind. Contents that will replace an `old` file
 * reach the disk first. */
static bool write_draft(const char *folder, const char *draft, const struct stat *old,
                        const vkml_bytes *pieces, size_t count)
{
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    bool named = fd < 0;
    if (named) {
        fd = open(draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (fd < 0) {
        return false;
    }
    if (old) {
        fchmod(fd, old->st_mode & 0777); /* fails where the file system has no modes */
    }
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    bool ok = write_pieces(fd, pieces, count) && (!old || fdatasync(fd) == 0) &&
              (named || linkat(AT_FDCWD, self, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0);
    return close_after(ok, fd);
}

static const char *_Atomic open_draft;

void vkml_file_abandon(void)
{
    const char *draft = open_draft;
    if (draft) {
        unlink(draft);
    }
}

static bool replace(const char *path, const struct stat *old, const vkml_bytes *pieces,
                    size_t count)
{
    char name[64], target[PATH_MAX], folder[PATH_MAX], draft[PATH_MAX];
    snprintf(name, sizeof name, VKML_TEMPORARY_PREFIX "%d-%" PRIx64 ".tmp", (int)gettid(),
             vkml_now_ns());
    if (!prepare_target(path, target, folder) || !put_beside(draft, target, name)) {
        return false;
    }
    open_draft = draft;
    bool ok = write_draft(folder, draft, old, pieces, count) && rename(draft, target) == 0;
    if (!ok) {
        int cause = errno;
        unlink(draft);
        errno = cause;
    }
    open_draft = NULL;
    return ok;
}

/* For a device or a FIFO, which must not be replaced. A FIFO with no reader fails. */
static bool write_in_place(const char *path, const vkml_bytes *pieces, size_t count)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd >= 0 &&
           close_after(fcntl(fd, F_SETFL, 0) == 0 && write_pieces(fd, pieces, count), fd);
}

static bool is_open_as(int fd, const struct stat *file)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

bool vkml_file_write(const char *path, const vkml_bytes *pieces, size_t count, vkml_error *err)
{
    struct stat old;
    bool ok;
    if (stat(path, &old) != 0) {
        ok = replace(path, NULL, pieces, count);
    } else if (is_open_as(STDOUT_FILENO, &old)) {
        ok = write_pieces(STDOUT_FILENO, pieces, count);
    } else if (is_open_as(STDERR_FILENO, &old)) {
        ok = write_pieces(STDERR_FILENO, pieces, count);
    } else if (S_ISREG(old.st_mode)) {
        ok = access(path, W_OK) == 0 && replace(path, &old, pieces, count);
    } else {
        ok = write_in_place(path, pieces, count);
    }
    return ok || fail_to("write", path, err);
}

/* The file cannot carry the lock, since each write replaces it. */
bool vkml_file_lock(vkml_arena *arena, const char *path, vkml_error *err)
{
    char target[PATH_MAX], folder[PATH_MAX];
    int *fd = VKML_NEW(arena, int, 1, err);
    if (!fd) {
        return false;
    }
    bool found = prepare_target(path, target, folder);
    *fd = found ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*fd < 0) {
        return fail_to("write", path, err);
    }
    /* Some network file systems have no locks, which is no reason to refuse the write. */
    TEMP_FAILURE_RETRY(flock(*fd, LOCK_EX));
    return vkml_arena_defer(arena, close_descriptor, fd, err);
}

bool vkml_file_remove(const char *path, vkml_error *err)
{
    return unlink(path) == 0 || errno == ENOENT ||
           vkml_fail(err, VKML_ERR_ENVIRONMENT, (vkml_loc){.path = path}, "cannot remove: %s",
                     strerror(errno));
}

bool vkml_folder_make(const char *path, vkml_error *err)
{
    return make_folders(path) || fail_to("make the folder", path, err);
}

/* Resolves as much of `path` as exists, and gives the rest. */
static char *resolve_start(char *path, char real[static PATH_MAX])
{
    for (char *rest = path + strlen(path); rest > path; rest--) {
        char kept = *rest;
        *rest = '\0';
        bool exists = (!kept || kept == '/') && realpath(path, real);
        *rest = kept;
        if (exists) {
            return rest;
        }
    }
    if (*path == '/' || !realpath(".", real)) {
        *real = '\0';
    }
    return path;
}

const char *vkml_path_resolve(vkml_arena *arena, const char *path, vkml_error *err)
{
    char target[PATH_MAX], real[PATH_MAX];
    if (!follow_links(path, target)) {
        return vkml_format(arena, err, "%s", path);
    }
    char *rest = resolve_start(target, real);
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "%s", real);
    for (const char *part = NULL; (part = strsep(&rest, "/"));) {
        if (*part && strcmp(part, ".") != 0) {
            vkml_text_printf(&text, "/%s", part);
        }
    }
    return vkml_text_finish(&text, err);
}

const char *vkml_path_shorten(const char *path)
{
    char folder[PATH_MAX];
    bool is_inside = getcwd(folder, sizeof folder) && vkml_starts_with(path, folder) &&
                     path[strlen(folder)] == '/';
    return is_inside ? path + strlen(folder) + 1 : path;
}

struct vkml_spool {
    int fd;
};

vkml_spool *vkml_spool_create(vkml_arena *arena, vkml_error *err)
{
    vkml_spool *spool = VKML_NEW(arena, vkml_spool, 1, err);
    if (spool && (spool->fd = memfd_create("vkml", MFD_CLOEXEC)) < 0) {
        fail_to("make a temporary file", NULL, err);
        return NULL;
    }
    return spool && vkml_arena_defer(arena, close_descriptor, &spool->fd, err) ? spool : NULL;
}

uint64_t vkml_spool_size(const vkml_spool *spool)
{
    struct stat status;
    return fstat(spool->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool vkml_spool_read(const vkml_spool *spool, uint64_t offset, void *bytes, size_t size_bytes,
                     vkml_error *err)
{
    for (size_t done = 0; done < size_bytes;) {
        errno = EIO; /* if it ends too soon */
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(spool->fd, (char *)bytes + done, size_bytes - done, (off_t)(offset + done)));
        if (got <= 0) {
            return fail_to("read a temporary file", NULL, err);
        }
        done += (size_t)got;
    }
    return true;
}

bool vkml_spool_write(vkml_spool *spool, uint64_t offset, const vkml_bytes *pieces, size_t count,
                      vkml_error *err)
{
    return (ftruncate(spool->fd, (off_t)offset) == 0 && lseek(spool->fd, 0, SEEK_END) >= 0 &&
            write_pieces(spool->fd, pieces, count)) ||
           fail_to("write a temporary file", NULL, err);
}
