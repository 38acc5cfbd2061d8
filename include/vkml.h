/* vkml: runs compute kernels, written in Slang and described by JSON jobs, from C and C++.
 *
 * OVERVIEW
 *
 * There are four kinds of object:
 *
 *     vkml_device   a GPU, or a simulated one, with the compiler that serves it
 *     vkml_buffer   an array on a device; it outlives programs, and passes between them
 *     vkml_job      a job file as parsed; it is constant, and belongs to no device
 *     vkml_program  a job bound to a device, params and buffers, ready to be submitted
 *
 * All the slow work (reading, compiling, allocating, loading weights) is done in making these.
 * Submitting a program only records its commands:
 *
 *     vkml_error err;
 *     vkml_device *device = vkml_device_open(&(vkml_device_desc){0}, &err);
 *     vkml_buffer_desc rows = {.dtype = VKML_F32, .rank = 2, .shape = {4, 1000}};
 *     vkml_buffer *x = vkml_buffer_create(device, &rows, &err);
 *     vkml_buffer *y = vkml_buffer_create(device, &rows, &err);
 *     vkml_job *job = vkml_job_load("vkml/softmax.json", &err);
 *     vkml_arg args[] = {{"x", x}, {"y", y}};
 *     vkml_program_desc call = {.args = args, .arg_count = 2};
 *     vkml_program *softmax = vkml_program_create(device, job, &call, &err);
 *
 *     vkml_buffer_write(x, 0, logits, sizeof logits, &err);
 *     vkml_program_submit(softmax, &err);
 *     vkml_buffer_read(y, 0, probabilities, sizeof probabilities, &err);
 *
 * The host is one more caller of the job, so the manual's section on calls says what `args` and
 * `params` mean. Each submission is one call.
 *
 * ERRORS
 *
 * A function that can fail returns false or NULL, and fills in the vkml_error that is its last
 * parameter, which must not be NULL. On success the error's contents are undefined. After a failure
 * every object stays valid, unless the function says otherwise. Work on the device that fails is
 * reported by the next function that waits for it.
 *
 * ORDER
 *
 * Writes, submissions and reads on one device take effect in the order of the calls, and vkml
 * places the barriers between them. Only vkml_buffer_read and vkml_device_wait always wait.
 *
 * OWNERSHIP
 *
 * What a function creates, the caller destroys, with the function of the same noun; those take NULL
 * too. Destroy a program before its job and its buffers, and all programs and buffers before their
 * device. Descriptors, and the strings and data that they point to, are copied: none need outlive
 * the call.
 *
 * THREADS
 *
 * A device, with its buffers and programs, is for one thread at a time. Different devices are
 * independent, even on one GPU. A job may be shared by any number of threads and devices.
 *
 * THE PROCESS
 *
 * The library never prints, exits, forks or handles a signal, and it changes neither the
 * environment nor the locale. It reads the VKML_* variables that the manual lists, keeps compiled
 * kernels in a cache on disk, and may start threads, which end before the function returns.
 *
 * COMPATIBILITY
 *
 * Zero is the default of every member of a descriptor, and later releases add members only at the
 * end. The functions that take one are inline, and pass its size to a function whose name ends in
 * `_sized`; a binding for another language calls that one. */
#ifndef VKML_H
#define VKML_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VKML_API __attribute__((visibility("default")))

/* The release of the library in use, as "1.2.3". */
VKML_API const char *vkml_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum {
    VKML_OK,
    VKML_ERR_CHECK,       /* the work ran, and its result is wrong */
    VKML_ERR_INPUT,       /* a mistake in a call, a job or a data file */
    VKML_ERR_COMPILE,     /* in a kernel; the message holds the compiler's own diagnostics */
    VKML_ERR_ENVIRONMENT, /* no device, a lost one, a time-out, a crash, a full disk */
    VKML_ERR_MEMORY,      /* of the host or the device */
    VKML_ERR_UNSUPPORTED, /* the device lacks a feature, or has too low a limit */
} vkml_status;

/* It holds its own text, so there is nothing to free, and it may be copied. Longer text is cut. */
typedef struct {
    vkml_status status;
    uint32_t line, column; /* from 1; or 0 if unknown */
    char path[1024];       /* of the file at fault; or empty */
    char key[256];         /* in a JSON file, as "steps[2].args.x"; or empty */
    char message[8192];    /* starts in lower case; may have several lines, with no newline last */
} vkml_error;

/* Enough for vkml_error_format to cut nothing. */
#define VKML_ERROR_TEXT_BYTES (sizeof(vkml_error) + 32)

/* Writes the error as the command line shows it, "path:line:column: key: message", less the parts
 * that are unknown. `text` has room for VKML_ERROR_TEXT_BYTES, and is returned. */
VKML_API const char *vkml_error_format(const vkml_error *err, char *text);

/* ---- Devices --------------------------------------------------------------------------------- */

typedef struct vkml_device vkml_device;

typedef enum {
    VKML_LOG_WARNING, /* of a likely slip in a job or a kernel */
    VKML_LOG_PRINT,   /* from a job's print step or a kernel's printf, newlines included */
    VKML_LOG_DETAIL,  /* what `vkml -v` shows, such as a stored tuning that is used */
} vkml_log_kind;

typedef struct {
    /* An index or part of a name that `vkml devices` lists. NULL is the value of VKML_DEVICE, or
     * else the best device. */
    const char *name;

    /* Makes an access past a descriptor's range harmless, as in `vkml run`, at a cost in speed. */
    bool robust;

    /* Passes what kernels `printf` to the log. It needs the validation layer, and is slow. */
    bool prints;

    /* Compiles every kernel anew, and stores none. */
    bool no_cache;

    /* Gets each message, on the thread that called vkml. `text` lasts until it returns, and it must
     * not call vkml. NULL drops them. */
    void (*log)(void *context, vkml_log_kind kind, const char *text);
    void *log_context;
} vkml_device_desc;

VKML_API vkml_device *vkml_device_open_sized(const vkml_device_desc *desc, size_t desc_bytes,
                                             vkml_error *err);

/* Finding no such device is VKML_ERR_ENVIRONMENT, with advice on what to install. */
static inline vkml_device *vkml_device_open(const vkml_device_desc *desc, vkml_error *err)
{
    return vkml_device_open_sized(desc, sizeof *desc, err);
}

VKML_API void vkml_device_close(vkml_device *device);

/* As `vkml devices` lists it. It lasts as long as the device. */
VKML_API const char *vkml_device_name(const vkml_device *device);

/* Returns once all that was submitted has run. */
VKML_API bool vkml_device_wait(vkml_device *device, vkml_error *err);

/* ---- Buffers --------------------------------------------------------------------------------- */

typedef struct vkml_buffer vkml_buffer;

/* The scalar types. Later releases add more at the end. */
typedef enum {
    VKML_DTYPE_NONE,
    VKML_F16,
    VKML_BF16,
    VKML_F32,
    VKML_F64,
    VKML_F8E4M3,
    VKML_F8E5M2,
    VKML_I8,
    VKML_I16,
    VKML_I32,
    VKML_I64,
    VKML_U8,
    VKML_U16,
    VKML_U32,
    VKML_U64,
    VKML_BOOL, /* one byte on the host; a kernel's layout gives its size on the device */
} vkml_dtype;

#define VKML_MAX_RANK 8

/* A buffer is dense and row-major, and its bytes reach kernels as they are. So it suits a parameter
 * whose elements are scalars of its dtype with no padding between them, such as float and float4;
 * any other is refused when a program is created. For those, leave `dtype` at zero, give the number
 * of bytes as the one axis, and lay them out as `vkml compile --header` says. */
typedef struct {
    vkml_dtype dtype;
    uint32_t rank; /* up to VKML_MAX_RANK; 0 is a single scalar */
    uint64_t shape[VKML_MAX_RANK];
    const void *data; /* all of its first contents; NULL for zeros */
} vkml_buffer_desc;

VKML_API vkml_buffer *vkml_buffer_create_sized(vkml_device *device, const vkml_buffer_desc *desc,
                                               size_t desc_bytes, vkml_error *err);

/* It may be empty, or hold up to 1 TiB if the device can. */
static inline vkml_buffer *vkml_buffer_create(vkml_device *device, const vkml_buffer_desc *desc,
                                              vkml_error *err)
{
    return vkml_buffer_create_sized(device, desc, sizeof *desc, err);
}

/* Waits for the device first. */
VKML_API void vkml_buffer_destroy(vkml_buffer *buffer);

VKML_API uint64_t vkml_buffer_size_bytes(const vkml_buffer *buffer);

/* These take any part of the buffer, with any alignment. A write does not need `bytes` once it has
 * returned; a read waits for all that was submitted before it. */
VKML_API bool vkml_buffer_write(vkml_buffer *buffer, uint64_t offset_bytes, const void *bytes,
                                uint64_t size_bytes, vkml_error *err);
VKML_API bool vkml_buffer_read(vkml_buffer *buffer, uint64_t offset_bytes, void *bytes,
                               uint64_t size_bytes, vkml_error *err);

/* ---- Jobs ------------------------------------------------------------------------------------ */

typedef struct vkml_job vkml_job;

/* Reads a job and the files that it includes, and checks their form. A path that starts with
 * "vkml/" names the kernel library, unless there is such a file. Kernels, data and the jobs that it
 * calls are read when a program is created.
 *
 * A path that ends in ".vkml" names a bundle, which `vkml compile` makes of a job. That has the
 * kernels compiled, and needs no compiler, cache or kernel library. One that is damaged is
 * VKML_ERR_INPUT; and so is creating a program whose device, params or buffers lead to a kernel
 * that it lacks. The file is mapped: replace it by renaming, and never write into it. */
VKML_API vkml_job *vkml_job_load(const char *path, vkml_error *err);

/* The same from JSON text. `path` need not exist: it names the job in messages, and the job's own
 * paths start from its folder. */
VKML_API vkml_job *vkml_job_parse(const char *text, const char *path, vkml_error *err);

/* The same from the bytes of a bundle, which are copied. `path` need not exist: it names the bundle
 * in messages, and data files that stay outside are found from its folder. */
VKML_API vkml_job *vkml_job_load_memory(const void *bytes, size_t size_bytes, const char *path,
                                        vkml_error *err);

VKML_API void vkml_job_destroy(vkml_job *job);

/* ---- Programs -------------------------------------------------------------------------------- */

typedef struct vkml_program vkml_program;

/* A buffer for a name in the job's `takes` or `buffers`. NULL passes none, whose size is 0. */
typedef struct {
    const char *name;
    vkml_buffer *buffer;
} vkml_arg;

/* A value for a name in the job's `params`, `tune` or `variants`. */
typedef struct {
    const char *name;
    /* The value as `-p` takes it: "gelu", "[2, 64, 3]", or an integer beyond 2^53. If it is NULL,
     * the value is `number`. */
    const char *text;
    double number;
    /* Says that vkml_program_set_param will change the number, so kernels take it at run time. */
    bool varies;
} vkml_param;

typedef struct {
    const vkml_arg *args;
    size_t arg_count;
    const vkml_param *params;
    size_t param_count;

    /* Simulates each dispatch before it runs, as `--check` does, which is slow. A race, an access
     * out of bounds or a divergent barrier then fails vkml_program_submit with VKML_ERR_CHECK. */
    bool check;
} vkml_program_desc;

VKML_API vkml_program *vkml_program_create_sized(vkml_device *device, const vkml_job *job,
                                                 const vkml_program_desc *desc, size_t desc_bytes,
                                                 vkml_error *err);

/* Checks the whole job against the arguments and the device, compiles its kernels (or takes them
 * from the cache), applies the choices that `vkml tune` stored, and loads its data. The job's
 * `reference`, `expect`, `save` and `example` are left out, as in any call. */
static inline vkml_program *vkml_program_create(vkml_device *device, const vkml_job *job,
                                                const vkml_program_desc *desc, vkml_error *err)
{
    return vkml_program_create_sized(device, job, desc, sizeof *desc, err);
}

/* Waits for the device first. */
VKML_API void vkml_program_destroy(vkml_program *program);

/* Hands the job's steps to the device, and returns before they have run. It waits only at a print
 * or check step, after each pass of a loop with `until`, and when the device is far behind.
 *
 * The job's own buffers start afresh each time, but one with no contents holds anything. What must
 * last from one submission to the next belongs in a vkml_buffer. */
VKML_API bool vkml_program_submit(vkml_program *program, vkml_error *err);

/* Whether any step may write the buffer that is passed under this name. */
VKML_API bool vkml_program_writes(const vkml_program *program, const char *name);

/* These two change what later submissions get, and leave earlier ones alone.
 *
 * They take well under a microsecond for a buffer of the same dtype and shape as the last, and for
 * a param that `varies` and leads to the same kernels. After any other change the next submission
 * first binds the job again, which takes as long as creating the program, and can fail likewise;
 * the program then takes another change. */
VKML_API bool vkml_program_set_buffer(vkml_program *program, const char *name, vkml_buffer *buffer,
                                      vkml_error *err);
VKML_API bool vkml_program_set_param(vkml_program *program, const char *name, double number,
                                     vkml_error *err);

#ifdef __cplusplus
}
#endif

#endif
