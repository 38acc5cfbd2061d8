/* A bundle, or compiled job: the files that binding a job reads, with kernels in place of their
 * sources. It is bound on loading like any job, so whatever needs no other kernel stays free.
 *
 * A bundle is made by binding the job with an empty one, which reads through to the disk and the
 * compiler, and keeps what it is asked for. One that has been loaded is constant, and stands in for
 * the job's folder: its files have paths such as "out/job.vkml/job.json". */
#ifndef VKML_RUNTIME_BUNDLE_BUNDLE_H
#define VKML_RUNTIME_BUNDLE_BUNDLE_H

#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "compiler/compiler.h"

/* What stands for the kernel library's folder in the names of entries. */
#define VKML_BUNDLE_LIBRARY "<vkml>/"

/* A larger data file stays outside, unless all are to be embedded. */
#define VKML_MAX_EMBEDDED_BYTES (UINT64_C(1) << 20)

/* These numbers are stored. A file's name is its path from the job's folder. */
typedef enum {
    VKML_ENTRY_ROOT,        /* names the job itself */
    VKML_ENTRY_DEVICE,      /* names one that it was compiled for */
    VKML_ENTRY_PARAM,       /* the value that -p gave; in memory a zero byte follows it */
    VKML_ENTRY_JOB,         /* the text of a job, or of a part of one */
    VKML_ENTRY_TUNING,      /* the text of the tuning file beside the job of this name */
    VKML_ENTRY_USER_TUNING, /* likewise of the user's own, for a job of the library */
    VKML_ENTRY_DATA,
    VKML_ENTRY_OUTSIDE, /* names a data file that is left out */
    VKML_ENTRY_KERNEL,  /* as vkml_draft_store writes it, named by its request */
    VKML_ENTRY_KINDS,
} vkml_entry_kind;

typedef struct {
    vkml_entry_kind kind;
    const char *name;
    vkml_bytes data;
} vkml_entry;

typedef VKML_LIST(vkml_entry) vkml_entries;

typedef struct {
    const char *path;             /* of its file; NULL while it is being made */
    const char *root;             /* the path of its job */
    const char *folder, *library; /* what the paths of the job's files start with */
    vkml_settings params;
    vkml_entries entries;
    vkml_map numbers[VKML_ENTRY_KINDS]; /* of the entries by name, counted from 1 */
    vkml_arena *arena;                  /* for what it is yet to get; NULL once it is loaded */
} vkml_bundle;

static inline bool vkml_path_is_bundle(const char *path)
{
    return vkml_path_has_extension(path, ".vkml");
}

/* False for NULL too. */
static inline bool vkml_bundle_is_loaded(const vkml_bundle *bundle)
{
    return bundle && bundle->path;
}

/* ---- format.c */

/* An empty bundle for the job at `root`. The strings must last as long as the arena. */
vkml_bundle *vkml_bundle_begin(vkml_arena *arena, const char *root, const vkml_settings *params,
                               vkml_error *err);

/* Takes any bytes, which must last as long as the arena. `path` need not exist. */
vkml_bundle *vkml_bundle_decode(vkml_arena *arena, vkml_bytes bytes, const char *path,
                                vkml_error *err);
vkml_bundle *vkml_bundle_load(vkml_arena *arena, const char *path, vkml_error *err);

/* The bytes of a file, in pieces that point into the entries. */
typedef VKML_LIST(vkml_bytes) vkml_pieces;

/* Sorts the entries, so that the order in which they were asked for leaves no trace. */
bool vkml_bundle_encode(vkml_arena *arena, vkml_entries *entries, vkml_pieces *pieces,
                        vkml_error *err);

/* NULL if there is none. The pointer is good until the next is added. */
const vkml_entry *vkml_bundle_find(const vkml_bundle *bundle, vkml_entry_kind kind,
                                   const char *name);

/* Copies the name, but not the data. Adding an entry again is harmless, if the two agree. */
bool vkml_bundle_add(vkml_bundle *bundle, vkml_entry entry, vkml_error *err);

/* ---- files.c. Where a job has no bundle, pass NULL: these then work on the disk. */

/* As vkml_path_beside, and as vkml_source_beside. */
const char *vkml_bundle_path(const vkml_bundle *bundle, vkml_arena *arena, const char *file,
                             const char *path, vkml_error *err);
const char *vkml_bundle_source_path(const vkml_bundle *bundle, vkml_arena *arena, const char *file,
                                    const char *path, vkml_error *err);

/* One spelling for all the paths that lead to a file: in a bundle, the name of its entry. */
const char *vkml_bundle_name(const vkml_bundle *bundle, vkml_arena *arena, const char *path,
                             vkml_error *err);

/* Where a file is on the disk, if the bundle does not hold it. */
const char *vkml_bundle_outside(const vkml_bundle *bundle, vkml_arena *arena, const char *path,
                                vkml_error *err);

/* As vkml_json_load, for a job or a part of one. */
const vkml_json *vkml_bundle_load_job(vkml_bundle *bundle, vkml_arena *arena, const char *path,
                                      vkml_error *err);

/* The tuning file at `path`, of either kind, for the job at `job_path`. `*root` is NULL if there is
 * none. */
bool vkml_bundle_load_tuning(vkml_bundle *bundle, vkml_arena *arena, vkml_entry_kind kind,
                             const char *job_path, const char *path, const vkml_json **root,
                             vkml_error *err);

/* A vkml_file_mapper's function for data files, whose context is a bundle that is not NULL. */
bool vkml_bundle_map_data(void *context, vkml_arena *arena, const char *path, vkml_bytes *bytes,
                          vkml_error *err);

/* Ends the message about something that a loaded bundle lacks, with what to do about it. */
void vkml_bundle_advise(const vkml_bundle *bundle, vkml_error *err);

/* ---- kernels.c */

/* As vkml_compile_many, and warns of what it compiles. A bundle that has been loaded never calls
 * the compiler: a kernel that it lacks is VKML_ERR_INPUT. `bundle` may be NULL. */
bool vkml_bundle_compile(vkml_bundle *bundle, vkml_compiler *compiler, const vkml_request *requests,
                         size_t count, vkml_arena *arena, const vkml_kernel **kernels,
                         size_t *failed, vkml_error *err);

#endif
