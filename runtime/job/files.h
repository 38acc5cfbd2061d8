/* The data files of a case, each known as one however the job spells its path. */
#ifndef VKML_RUNTIME_JOB_FILES_H
#define VKML_RUNTIME_JOB_FILES_H

#include "runtime/job/case.h"

struct vkml_job_file {
    const char *resolved_path;
    const vkml_json *reference; /* that an expectation has it as; or NULL */
    vkml_map inputs;            /* the tensors that fill buffers; "" is the only one */
};

/* A file and a tensor in it, as a buffer or an expectation names them. */
typedef struct {
    const vkml_json *json; /* its `file` */
    const char *path;
    const char *tensor; /* or NULL */
    vkml_job_file *file;
} vkml_file_source;

/* It belongs to the case. */
vkml_job_file *vkml_case_file(vkml_case *owner, const char *path, vkml_error *err);

/* Reads the keys `file` and `tensor` of `object`. */
bool vkml_source_read(const vkml_scope *scope, const vkml_json *object, vkml_file_source *source,
                      vkml_error *err);

/* The tensor lasts as long as the scope's arena. */
bool vkml_source_load(const vkml_scope *scope, const vkml_file_source *source, vkml_dtype dtype,
                      vkml_tensor *tensor, vkml_error *err);

/* Notes that it fills a buffer. */
bool vkml_source_note_input(vkml_case *owner, const vkml_file_source *source, vkml_error *err);

/* Whether writing it would change what fills a buffer. */
bool vkml_source_is_input(const vkml_file_source *source);

#endif
