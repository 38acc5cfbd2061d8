/* Looking at files and folders. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/os/posix.h"

static vkml_file_info info_of(const struct stat *status)
{
    vkml_file_info info = {S_ISDIR(status->st_mode) ? VKML_FILE_FOLDER : VKML_FILE_OTHER,
                           .device = status->st_dev, .inode = status->st_ino};
    if (S_ISREG(status->st_mode)) {
        info.kind = VKML_FILE_REGULAR;
        info.size_bytes = (uint64_t)status->st_size;
        info.changed_ns = nanoseconds(status->st_ctim);
        info.modified_ns = nanoseconds(status->st_mtim);
        info.read_ns = nanoseconds(status->st_atim);
    }
    return info;
}

vkml_file_info vkml_file_about(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? info_of(&status) : (vkml_file_info){0};
}

bool vkml_file_inspect(const char *path, vkml_file_info *info, vkml_error *err)
{
    *info = vkml_file_about(path);
    return info->kind != VKML_FILE_ABSENT || fail_to("read", path, err);
}

vkml_file_info vkml_file_behind(FILE *stream)
{
    struct stat status;
    return fstat(fileno(stream), &status) == 0 ? info_of(&status) : (vkml_file_info){0};
}

/* A descriptor, or -1. O_NONBLOCK keeps a FIFO from waiting for a writer. */
static int open_regular(const char *path, size_t *size_bytes, vkml_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        fail_to("read", path, err);
    } else if (!S_ISREG(status.st_mode)) {
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "cannot read: it is a %s, not a regular file",
                       S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
    } else {
        *size_bytes = (size_t)status.st_size;
        return fd;
    }
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

static bool check_is_no_pointer(const char *path, vkml_bytes file, vkml_error *err)
{
    static const char start[] = "version https://git-lfs.github.com/spec/v1";
    return file.size_bytes < strlen(start) || memcmp(file.data, start, strlen(start)) != 0 ||
           vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                     "this is a Git LFS pointer, not the file itself; 'git lfs pull' fetches that");
}

static void unmap(void *object)
{
    const vkml_bytes *mapping = object;
    munmap((void *)mapping->data, mapping->size_bytes);
}

bool vkml_file_map(vkml_arena *arena, const char *path, vkml_bytes *bytes, vkml_error *err)
{
    vkml_bytes *mapping = VKML_NEW(arena, vkml_bytes, 1, err);
    int fd = mapping ? open_regular(path, &mapping->size_bytes, err) : -1;
    if (fd < 0) {
        return false;
    }
    bool ok = true;
    mapping->data = "";
    if (mapping->size_bytes) {
        mapping->data = mmap(NULL, mapping->size_bytes, PROT_READ, MAP_PRIVATE, fd, 0);
        ok = mapping->data == MAP_FAILED ? fail_to("read", path, err)
                                         : vkml_arena_defer(arena, unmap, mapping, err);
    }
    close(fd);
    if (ok) {
        *bytes = *mapping;
    }
    return ok && check_is_no_pointer(path, *bytes, err);
}

void vkml_file_evict(vkml_bytes mapping)
{
    if (mapping.size_bytes) {
        madvise((void *)mapping.data, mapping.size_bytes, MADV_DONTNEED);
    }
}

/* Not mapped, since an editor may cut the file short meanwhile. Updates `size_bytes`. */
static char *read_all(vkml_arena *arena, int fd, const char *path, size_t *size_bytes,
                      vkml_error *err)
{
    if (*size_bytes > VKML_MAX_TEXT_BYTES) {
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "the file has %zu bytes; the limit for text is %" PRIu64 " MiB", *size_bytes,
                       VKML_MAX_TEXT_BYTES >> 20);
        return NULL;
    }
    char *text = VKML_NEW(arena, char, *size_bytes + 1, err);
    for (size_t done = 0; text && done < *size_bytes;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + done, *size_bytes - done));
        if (got < 0) {
            fail_to("read", path, err);
            return NULL;
        }
        done += (size_t)got;
        if (got == 0) {
            *size_bytes = done;
        }
    }
    return text;
}

bool vkml_file_read(vkml_arena *arena, const char *path, vkml_bytes *bytes, vkml_error *err)
{
    int fd = open_regular(path, &bytes->size_bytes, err);
    if (fd < 0) {
        return false;
    }
    bytes->data = read_all(arena, fd, path, &bytes->size_bytes, err);
    close(fd);
    return bytes->data && check_is_no_pointer(path, *bytes, err);
}

static int is_named(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_entry(vkml_arena *arena, const struct dirent *found, vkml_folder_entries *entries,
                      vkml_error *err)
{
    vkml_folder_entry entry = {vkml_arena_copy(arena, found->d_name, strlen(found->d_name), err),
                               found->d_type == DT_REG   ? VKML_FILE_REGULAR
                               : found->d_type == DT_DIR ? VKML_FILE_FOLDER
                                                         : VKML_FILE_OTHER};
    return entry.name && VKML_APPEND(arena, entries, entry, err);
}

bool vkml_folder_list(vkml_arena *arena, const char *path, vkml_folder_entries *entries,
                      vkml_error *err)
{
    struct dirent **found = NULL;
    int count = scandir(path, &found, is_named, by_name);
    bool ok = count >= 0 || fail_to("read", path, err);
    for (int i = 0; i < count; i++) {
        ok = ok && add_entry(arena, found[i], entries, err);
        free(found[i]);
    }
    free(found);
    return ok;
}

struct vkml_notifier {
    int fd; /* -1 where there is no inotify to be had; a wait then only waits */
};

vkml_notifier *vkml_notifier_create(vkml_arena *arena, vkml_error *err)
{
    vkml_notifier *notifier = VKML_NEW(arena, vkml_notifier, 1, err);
    if (!notifier) {
        return NULL;
    }
    notifier->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return vkml_arena_defer(arena, close_descriptor, &notifier->fd, err) ? notifier : NULL;
}

void vkml_notifier_add(vkml_notifier *notifier, const char *folder)
{
    inotify_add_watch(notifier->fd, folder,
                      IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_ATTRIB);
}

bool vkml_notifier_wait(vkml_notifier *notifier, int limit_ms)
{
    char events[16 * 1024];
    return poll(&(struct pollfd){.fd = notifier->fd, .events = POLLIN}, 1, limit_ms) > 0 &&
           read(notifier->fd, events, sizeof events) > 0;
}
