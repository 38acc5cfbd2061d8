/* The data files of one command, as all of its cases see them: what they read, what they save, and
 * the goldens that --update rewrites.
 *
 * A store keeps the last few files open, so that a sweep indexes a large file once. It keeps a
 * journal of all writes, which the processes forked after its creation share; only one of them may
 * use it at a time. Updates to a file of several tensors wait in the journal, where reads find
 * them, until vkml_store_flush rewrites each file once. Not thread-safe. */
#ifndef VKML_BASE_TENSOR_STORE_H
#define VKML_BASE_TENSOR_STORE_H

#include "base/events.h"
#include "base/tensor/tensor.h"

typedef struct vkml_store vkml_store;

/* It belongs to the arena. One that is not `writable` has no journal, and serves only to read. */
vkml_store *vkml_store_create(vkml_arena *arena, bool writable, vkml_error *err);

/* Has a new store get the bytes of its files from `mapper`. */
void vkml_store_set_mapper(vkml_store *store, vkml_file_mapper mapper);

/* Frees the memory that reading its open files has taken. Their tensors stay good. */
void vkml_store_evict(const vkml_store *store);

/* ---- For a case. In a file of one tensor, a `name` is NULL. */

/* The file's format goes by its extension. The tensor lasts until the arena is cleared. `name` may
 * also be NULL where a file of several has only one. A `dtype` converts the values, scales a PNG to
 * 0..1 if it is a float, and says what a .bin holds; VKML_DTYPE_NONE keeps the file's own. A PNG
 * has the shape [height, width, channels]. */
bool vkml_store_read(vkml_store *store, vkml_arena *arena, const char *path, const char *name,
                     vkml_dtype dtype, vkml_tensor *tensor, vkml_error *err);

/* The tensor that a golden of `buffer` means if it names none: the file's only one, or else the one
 * named as the buffer is. The name lasts as long as the arena and `buffer` do. */
bool vkml_store_name_golden(vkml_store *store, vkml_arena *arena, const char *path,
                            const char *buffer, const char **name, vkml_error *err);

/* Whether this golden is still to be rewritten. One that an earlier case wrote is not: the later
 * cases are held against it. */
bool vkml_store_wants_update(vkml_store *store, const char *path, const char *name, bool *wanted,
                             vkml_error *err);

/* Fails if an earlier case has saved this file. */
bool vkml_store_check_save(vkml_store *store, const char *path, vkml_error *err);

/* These two take what vkml_tensor_save does, and emit a notice when the file is written. */
bool vkml_store_update(vkml_store *store, const char *path, const vkml_named_tensor *tensors,
                       size_t count, const vkml_events *events, vkml_error *err);
bool vkml_store_save(vkml_store *store, const char *path, const vkml_named_tensor *tensors,
                     size_t count, const vkml_events *events, vkml_error *err);

/* ---- For whoever runs the cases */

typedef enum {
    VKML_STORE_IN_TURN, /* every earlier case has ended; a new store starts so */
    VKML_STORE_AHEAD,   /* an earlier case may yet write a file, so every use of the store fails */
    VKML_STORE_FOREIGN, /* another shard runs the case; this one may not update its goldens */
} vkml_store_role;

/* Says how the next case stands to the others. */
void vkml_store_set_role(vkml_store *store, vkml_store_role role);

/* Whether the case failed for being ahead, and so must run again in its turn. */
bool vkml_store_was_ahead(const vkml_store *store);

/* Writes the updates that wait, lists every file that was written in `written`, and starts an empty
 * journal. After a failure it still tries the other files. */
bool vkml_store_flush(vkml_store *store, const vkml_events *events, vkml_arena *arena,
                      vkml_strings *written, vkml_error *err);

#endif
