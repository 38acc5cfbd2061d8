/* A job's buffers: declaring each once, typing it by its uses, and giving it its size. */
#ifndef VKML_RUNTIME_JOB_BUFFER_H
#define VKML_RUNTIME_JOB_BUFFER_H

#include "runtime/job/case.h"
#include "runtime/job/layers.h"
#include "runtime/job/layout.h"

/* A parameter that gave a buffer its type, or was found to agree with it. */
typedef struct {
    const char *parameter;
    const vkml_type *element;
    uint64_t stride_bytes;
    const vkml_json *json;
} vkml_buffer_use;

struct vkml_job_buffer {
    const char *name;
    const vkml_json *json;
    const vkml_json *data; /* or NULL */
    vkml_scope scope;      /* in which its contents are evaluated */

    vkml_dtype dtype; /* if it has one, `shape` counts scalars; else elements */
    vkml_shape shape;
    bool has_shape;
    bool dtype_stated, shape_stated; /* known without its uses, and so open to expressions */
    bool reinterpret;
    vkml_tensor file;
    vkml_widths widths; /* of its `layers` */

    vkml_layout layout; /* whose `type` is NULL until the buffer has one */
    VKML_LIST(vkml_buffer_use) uses;
    bool used;                 /* by more than a question about its shape, and so to be allocated */
    bool followed;             /* the buffers that its pointers name have been typed */
    bool is_image, is_texture; /* the first holds for a texel buffer too */
    bool opaque_alpha; /* three channels, and padding in place of the fourth, which is set to one */
    bool normalized;   /* so that "one" is its largest integer */

    bool settled;
    uint32_t index; /* in the plan's buffers */
    /* A bit for each scalar that was an integer equal to the poison; it lasts over both runs. */
    unsigned char *suspects;
};

/* The buffer that `json` describes, made once for each distinct value of its keys. */
vkml_job_buffer *vkml_job_buffer_declare(const vkml_scope *scope, const vkml_json *json,
                                         vkml_error *err);

/* Once the buffer has a dtype or a layout: finds the shape of its `data` or `file`. */
bool vkml_job_buffer_measure(vkml_job_buffer *buffer, vkml_error *err);

/* How its contents lie on the host: in its file, or as they are generated. */
bool vkml_job_buffer_host_layout(const vkml_job_buffer *buffer, vkml_layout *layout,
                                 vkml_error *err);

/* Gives a buffer that has no type the one that a `dtype` key would. */
bool vkml_job_buffer_set_dtype(vkml_job_buffer *buffer, vkml_dtype dtype, vkml_error *err);

/* Types the buffer by a use, or holds the use against the type that it has. */
bool vkml_job_buffer_use(vkml_job_buffer *buffer, vkml_buffer_use use, vkml_error *err);

/* How many scalars each unit of its shape has. */
static inline uint64_t vkml_job_buffer_unit(const vkml_job_buffer *buffer)
{
    return buffer->dtype ? 1 : buffer->layout.leaves.count;
}

/* Ends the survey: gives every used buffer its layout, its size and its place in the plan. */
bool vkml_case_settle_buffers(vkml_case *owner, vkml_error *err);

#endif
