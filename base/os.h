/* The operating system: all that vkml needs of it beyond ISO C. base/os/ implements this for Linux.
 * Only the worker processes of the command line (cli/worker/) call the system otherwise.
 *
 * An error names the file, and results belong to the arena. */
#ifndef VKML_BASE_OS_H
#define VKML_BASE_OS_H

#include <stdio.h>

#include "base/arena.h"

/* ---- Files and folders */

#define VKML_MAX_TEXT_BYTES (UINT64_C(256) << 20)

typedef struct {
    const void *data;
    size_t size_bytes;
} vkml_bytes;

typedef enum {
    VKML_FILE_ABSENT,
    VKML_FILE_REGULAR,
    VKML_FILE_FOLDER,
    VKML_FILE_OTHER,
} vkml_file_kind;

typedef struct {
    vkml_file_kind kind;
    uint64_t device, inode;
    /* Zero but for a regular file. Unlike `modified_ns`, no program can set `changed_ns` back. */
    uint64_t size_bytes, changed_ns, modified_ns, read_ns;
} vkml_file_info;

/* Follows links. What cannot be reached is absent; vkml_file_inspect fails on it, and says why. */
vkml_file_info vkml_file_about(const char *path);
bool vkml_file_inspect(const char *path, vkml_file_info *info, vkml_error *err);

vkml_file_info vkml_file_behind(FILE *stream);

/* Maps a regular file, read-only, until the arena is cleared. Here and in every call that reads,
 * the pointer that Git LFS leaves in place of a file is an error. */
bool vkml_file_map(vkml_arena *arena, const char *path, vkml_bytes *bytes, vkml_error *err);

/* Takes the pages of a whole mapping out of the process's memory. Reading brings them back. */
void vkml_file_evict(vkml_bytes mapping);

/* A copy of a regular file of up to VKML_MAX_TEXT_BYTES, with a zero byte after it. */
bool vkml_file_read(vkml_arena *arena, const char *path, vkml_bytes *bytes, vkml_error *err);

/* What the name of a file starts with while vkml_file_write makes it. */
#define VKML_TEMPORARY_PREFIX ".vkml-"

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

/* A file that is gone already is no failure. */
bool vkml_file_remove(const char *path, vkml_error *err);

/* Makes a folder and its parents. */
bool vkml_folder_make(const char *path, vkml_error *err);

typedef struct {
    const char *name;
    vkml_file_kind kind; /* a link is VKML_FILE_OTHER, as is all that the file system leaves open */
} vkml_folder_entry;

typedef VKML_LIST(vkml_folder_entry) vkml_folder_entries;

/* Adds all but "." and "..", in the order of their names' bytes. */
bool vkml_folder_list(vkml_arena *arena, const char *path, vkml_folder_entries *entries,
                      vkml_error *err);

/* One spelling for all the paths that lead to a file, which need not exist yet. */
const char *vkml_path_resolve(vkml_arena *arena, const char *path, vkml_error *err);

/* An absolute path without the working folder, if it starts with that. */
const char *vkml_path_shorten(const char *path);

/* A file without a name, shared with the processes forked later. It belongs to the arena. */
typedef struct vkml_spool vkml_spool;

vkml_spool *vkml_spool_create(vkml_arena *arena, vkml_error *err);
uint64_t vkml_spool_size(const vkml_spool *spool);
bool vkml_spool_read(const vkml_spool *spool, uint64_t offset, void *bytes, size_t size_bytes,
                     vkml_error *err);

/* Replaces all that lies from `offset` on. */
bool vkml_spool_write(vkml_spool *spool, uint64_t offset, const vkml_bytes *pieces, size_t count,
                      vkml_error *err);

/* Gives early notice of most changes in some folders; never of all. It belongs to the arena. */
typedef struct vkml_notifier vkml_notifier;

vkml_notifier *vkml_notifier_create(vkml_arena *arena, vkml_error *err);
void vkml_notifier_add(vkml_notifier *notifier, const char *folder);

/* True if anything has changed since the last call, or does so in time. */
bool vkml_notifier_wait(vkml_notifier *notifier, int limit_ms);

/* ---- The process */

/* A clock that never goes back, and the one of file times. */
uint64_t vkml_now_ns(void);
uint64_t vkml_calendar_ns(void);

/* `name` in the home, where Slang, Vulkan and the kernels are: the folder of the program or shared
 * library that holds vkml, unless VKML_HOME names another. */
const char *vkml_path_home(vkml_arena *arena, const char *name, vkml_error *err);

/* A shared library, by its path or its name. None is ever closed: they leave destructors and
 * threads behind. The error starts with "cannot load `what`". */
typedef struct vkml_library vkml_library;

vkml_library *vkml_library_open(const char *path, const char *what, vkml_error *err);

/* NULL if it has no such symbol. */
void *vkml_library_find(vkml_library *library, const char *symbol);

/* How many libraries are loaded; and a way to keep for good all that have been since, though
 * whoever opened them closes them. */
size_t vkml_libraries_count(void);
void vkml_libraries_keep(size_t earlier_count);

/* A zeroed page of memory, at `wish` if the system grants that. */
void *vkml_page_map(vkml_arena *arena, uintptr_t wish, vkml_error *err);

/* Gives the system back the memory that has been freed. */
void vkml_heap_trim(void);

/* The width of the terminal that a stream goes to, 80 if it does not tell; 0 if there is none. */
unsigned vkml_terminal_columns(FILE *stream);

/* Writes to standard error as a signal's handler may. */
void vkml_terminal_write_raw(const char *text);

/* ---- Threads */

/* How many cores this process may use; at least 1. */
size_t vkml_core_count(void);

typedef struct vkml_thread vkml_thread;

/* It has the C locale, and a stack deep enough for a compiler. NULL if none can be had. */
vkml_thread *vkml_thread_start(void (*run)(void *context), void *context);
void vkml_thread_join(vkml_thread *thread);

/* Zero is an unlocked mutex, and a semaphore at 0. Neither needs releasing, nor may move. */
typedef struct {
    uint64_t opaque[8];
} vkml_mutex;

typedef struct {
    uint64_t opaque[16];
} vkml_semaphore;

/* Held by one thread exclusively, or shared by many. None gets a share while another waits for the
 * whole. Zero is unlocked, as above. */
typedef struct {
    uint64_t opaque[16];
} vkml_rwlock;

void vkml_rwlock_lock(vkml_rwlock *lock);
void vkml_rwlock_share(vkml_rwlock *lock);
void vkml_rwlock_unlock(vkml_rwlock *lock);
void vkml_mutex_lock(vkml_mutex *mutex);
void vkml_mutex_unlock(vkml_mutex *mutex);
void vkml_semaphore_post(vkml_semaphore *semaphore);
void vkml_semaphore_wait(vkml_semaphore *semaphore);

/* ---- Text */

/* All of vkml counts on the C locale, as do Slang and cJSON within it, but a host may have set one
 * with a decimal comma. So each public function that handles text starts with this, which gives the
 * calling thread alone the C locale until the end of the block. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define VKML_IN_C_LOCALE                                                                           \
    void *outer_locale __attribute__((cleanup(vkml_locale_leave), unused)) = vkml_locale_enter()
/* NOLINTEND(bugprone-macro-parentheses) */

void *vkml_locale_enter(void);
void vkml_locale_leave(void **outer);

/* As in a shell, except that * matches a slash too. */
bool vkml_glob_matches(const char *glob, const char *text);

/* Marks the bytes that a regular expression for one character matches: a dot, or a bracket
 * expression. False if it is malformed. */
bool vkml_regex_list_bytes(const char *expression, bool matches[static UINT8_MAX + 1]);

#endif
