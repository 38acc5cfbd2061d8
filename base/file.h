/* Whole files, and paths. An error names the file. Results belong to the arena. */
#ifndef VKML_BASE_FILE_H
#define VKML_BASE_FILE_H

#include "base/arena.h"

#define VKML_MAX_TEXT_BYTES (UINT64_C(256) << 20)

/* What the name of a file starts with while vkml_file_write makes it. */
#define VKML_TEMPORARY_PREFIX ".vkml-"

typedef struct {
    const void *data;
    size_t size_bytes;
} vkml_bytes;

/* Maps a regular file, read-only, until the arena is cleared. Here and in the calls that read, the
 * pointer that Git LFS leaves in place of a file is an error. */
bool vkml_file_map(vkml_arena *arena, const char *path, vkml_bytes *bytes, vkml_error *err);

/* A copy of a regular file of up to VKML_MAX_TEXT_BYTES, with a zero byte after it. */
bool vkml_file_read(vkml_arena *arena, const char *path, vkml_bytes *bytes, vkml_error *err);

/* A UTF-8 file as a string, without its byte-order mark. A zero byte in it is an error. */
char *vkml_file_read_text(vkml_arena *arena, const char *path, vkml_error *err);

/* Likewise of a file's bytes, which are copied. The error has no place. */
char *vkml_text_of(vkml_arena *arena, vkml_bytes file, vkml_error *err);

/* Writes the pieces in order, and makes any missing folder. Whatever happens, `path` afterwards
 * holds all of its old contents or all of the new. A device, a FIFO, and the file that standard
 * output or error goes to (as /dev/stdout names it) are written to instead, as streams. */
bool vkml_file_write(const char *path, const vkml_bytes *pieces, size_t count, vkml_error *err);

/* For reading a file and then rewriting it: waits until no other process holds this lock, and holds
 * it until the arena is cleared. The lock is the folder's, so take one at a time. */
bool vkml_file_lock(vkml_arena *arena, const char *path, vkml_error *err);

/* For the handler of a signal that ends the program: removes the draft of a vkml_file_write that
 * the signal interrupted. */
void vkml_file_abandon(void);

bool vkml_file_exists(const char *path);

/* Tells one version of a file from the next. Zero for a folder, or a file that is not there. */
typedef struct {
    uint64_t device, inode, size_bytes, changed_ns;
} vkml_file_stamp;

vkml_file_stamp vkml_file_stamp_of(const char *path);
bool vkml_file_stamps_equal(vkml_file_stamp a, vkml_file_stamp b);

/* A file without a name, shared with the processes forked later. It belongs to the arena. */
typedef struct vkml_spool vkml_spool;

vkml_spool *vkml_spool_create(vkml_arena *arena, vkml_error *err);
uint64_t vkml_spool_size(const vkml_spool *spool);
bool vkml_spool_read(const vkml_spool *spool, uint64_t offset, void *bytes, size_t size_bytes,
                     vkml_error *err);

/* Replaces all that lies from `offset` on. */
bool vkml_spool_write(vkml_spool *spool, uint64_t offset, const vkml_bytes *pieces, size_t count,
                      vkml_error *err);

/* Makes a folder and its parents. */
bool vkml_folder_make(const char *path, vkml_error *err);

/* `path` as seen from the folder that holds `file`. */
const char *vkml_path_beside(vkml_arena *arena, const char *file, const char *path,
                             vkml_error *err);

/* One spelling for all the paths that lead to a file, which need not exist yet. */
const char *vkml_path_resolve(vkml_arena *arena, const char *path, vkml_error *err);

/* `name` in the folder of the running program, where Slang, Vulkan and the kernels are found. */
const char *vkml_path_home(vkml_arena *arena, const char *name, vkml_error *err);

/* An absolute path without the working folder, if it starts with that. */
const char *vkml_path_shorten(const char *path);

/* What follows the last slash. */
const char *vkml_path_name(const char *path);

/* In any letter case; `extension` includes its dot. */
bool vkml_path_has_extension(const char *path, const char *extension);

#endif
