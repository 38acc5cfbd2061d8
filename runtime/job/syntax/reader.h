/* What the files of this folder read JSON with. Each kind of object has a table of its keys, which
 * says what each may hold, how it is parsed, and which member of a struct gets it. */
#ifndef VKML_RUNTIME_JOB_SYNTAX_READER_H
#define VKML_RUNTIME_JOB_SYNTAX_READER_H

#include "runtime/job/syntax/syntax.h"

typedef struct {
    vkml_arena *arena;
    vkml_names names;
    vkml_error *err;
    const vkml_events *events;
    vkml_bundle *bundle; /* or NULL */
} vkml_reader;

/* The kinds of value that a key takes, as a set. */
enum {
    VKML_FLAG = 1 << VKML_JSON_BOOL | 1 << VKML_JSON_NUMBER | 1 << VKML_JSON_STRING,
    VKML_NUMBER = 1 << VKML_JSON_NUMBER | 1 << VKML_JSON_STRING,
    VKML_TEXT = 1 << VKML_JSON_STRING,
    VKML_ARRAY = 1 << VKML_JSON_ARRAY,
    VKML_OBJECT = 1 << VKML_JSON_OBJECT,
    VKML_ANY = VKML_FLAG | VKML_ARRAY | VKML_OBJECT,
    VKML_INERT = 1 << 8, /* the names in it steer nothing: see vkml_symbol */
};

typedef bool vkml_read_fn(vkml_reader *r, const vkml_json *json, void *field);

/* A table of these ends with a row of zeros. */
typedef struct {
    const char *key;
    unsigned kinds, item_kinds; /* of the value, and unless 0 of its items or members */
    vkml_read_fn *read;         /* NULL if it is read elsewhere, or by people */
    size_t offset;              /* of its field */
} vkml_key;

/* A table of keys, and the struct that it fills. A list of these ends with zeros. */
typedef struct {
    const vkml_key *keys;
    void *target;
} vkml_form;

#define VKML_FORMS(...) ((const vkml_form[]){__VA_ARGS__, {0}})
#define VKML_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* ---- reader.c */

bool vkml_check_kind(const vkml_json *json, unsigned kinds, vkml_error *err);

/* NULL if the table lacks the key. */
const vkml_key *vkml_find_key(const vkml_key *keys, const char *key);

/* Reads each member of an object by the first form that has its key. */
bool vkml_read_object(vkml_reader *r, const vkml_json *object, const vkml_form *forms);

/* Whether the object has at most one of these keys; and exactly one. */
bool vkml_check_exclusive(const vkml_json *object, const char *const *keys, vkml_error *err);
bool vkml_check_one_of(const vkml_json *object, const char *const *keys, vkml_error *err);

/* These fill a `const vkml_expr *`, and take lists and objects too. A string is an expression for
 * the first, a template for the second, and read both ways for the third. */
vkml_read_fn vkml_read_number, vkml_read_text, vkml_read_either;

/* These fill a pointer to a vkml_json, to a vkml_view_expr, and to the vkml_symbol of a name. */
vkml_read_fn vkml_read_json, vkml_read_view, vkml_read_name;

/* Fails unless an expression could refer to the name. */
bool vkml_check_name(const char *name, const vkml_json *at, vkml_error *err);

/* ---- buffers.c */

/* These fill a pointer to a vkml_literal and to a vkml_buffer_expr, a vkml_view_members, a
 * vkml_expectation_exprs, and a job's `saves` and `gradcheck`. */
vkml_read_fn vkml_read_literal, vkml_read_buffer, vkml_read_view_members, vkml_read_expectations,
    vkml_read_saves, vkml_read_gradcheck;

/* ---- steps.c */

/* These add to a vkml_steps, and fill a vkml_compile_expr. */
vkml_read_fn vkml_read_steps, vkml_read_asserts, vkml_read_compile;

/* Reads a job or a variant by its forms, and its work: `steps`, or the keys of one dispatch or
 * call. If it has neither, `steps` stays empty. */
bool vkml_read_with_work(vkml_reader *r, const vkml_json *object, vkml_form first, vkml_form second,
                         vkml_steps *steps);

/* ---- job.c */

/* The file that a string names, as a part of the job. */
const vkml_json *vkml_read_part(vkml_reader *r, const vkml_json *name);

/* The definition of a name, which is made, with the place `at`, on the first call. */
vkml_definition *vkml_define(vkml_reader *r, vkml_job *job, const char *name, const vkml_json *at);

/* Gives the name a slot, unless it has one. */
vkml_symbol *vkml_declare_buffer(vkml_reader *r, vkml_job *job, const char *name,
                                 const vkml_json *at);

/* Fails, since `json` declares a name that `other` did. */
bool vkml_refuse_clash(const vkml_json *json, const char *name, const vkml_json *other,
                       vkml_error *err);

/* ---- interface.c */

/* These two take NULL too. */
bool vkml_read_takes(vkml_reader *r, vkml_job *job, const vkml_json *takes);
bool vkml_read_variants(vkml_reader *r, vkml_job *job, const vkml_json *variants);

/* Defines each name in `takes` that has no value yet, by a required buffer if there is one. */
bool vkml_bind_patterns(vkml_reader *r, vkml_job *job);

#endif
