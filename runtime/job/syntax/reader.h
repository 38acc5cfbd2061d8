/* What the files of this folder read JSON with. Each kind of object has a table of its keys, which
 * says what each may hold, how it is parsed, and which member of a struct gets it. The first fault
 * is thrown, so nothing here returns a failure. */
#ifndef VKML_RUNTIME_JOB_SYNTAX_READER_H
#define VKML_RUNTIME_JOB_SYNTAX_READER_H

#include "runtime/job/syntax/syntax.h"

typedef struct {
    vkml_escape escape;
    vkml_names names;
    vkml_job *job;
    vkml_job_source source;
    vkml_map files;      /* that have been included, each with the name that it was `for` */
    size_t copied_bytes; /* by vkml_substitute */
    unsigned include_depth;
    bool in_example;
} vkml_reader;

#define VKML_MAKE(r, type, count)                                                                  \
    ((type *)vkml_must_have(&(r)->escape, VKML_NEW((r)->names.arena, type, count, (r)->escape.err)))
#define VKML_ADD(r, list, item)                                                                    \
    vkml_must(&(r)->escape, VKML_APPEND((r)->names.arena, list, item, (r)->escape.err))

/* The kinds of value that a key takes, as a set; and how it is read. */
enum {
    VKML_FLAG = 1 << VKML_JSON_BOOL | 1 << VKML_JSON_NUMBER | 1 << VKML_JSON_STRING,
    VKML_NUMBER = 1 << VKML_JSON_NUMBER | 1 << VKML_JSON_STRING,
    VKML_TEXT = 1 << VKML_JSON_STRING,
    VKML_ARRAY = 1 << VKML_JSON_ARRAY,
    VKML_OBJECT = 1 << VKML_JSON_OBJECT,
    VKML_ANY = VKML_FLAG | VKML_ARRAY | VKML_OBJECT,
    VKML_INERT = 1 << 8,   /* the names in it steer nothing: see vkml_symbol */
    VKML_BY_ITEM = 1 << 9, /* `read` gets each item or member in turn */
    VKML_NEEDED = 1 << 10, /* the object must have it, or its `rival` */
    VKML_SECTION = VKML_OBJECT | VKML_BY_ITEM,
    VKML_SEQUENCE = VKML_ARRAY | VKML_BY_ITEM,
};

typedef void vkml_read_fn(vkml_reader *r, const vkml_json *json, void *field);

/* A table of these ends with a row of zeros. */
typedef struct vkml_key {
    const char *key;
    unsigned kinds, item_kinds;  /* of the value, and unless 0 of its items or members */
    vkml_read_fn *read;          /* NULL if it is read elsewhere, or by people */
    size_t offset;               /* of its field */
    const struct vkml_key *keys; /* by which an object is read into the field, in place of `read` */
    const char *rival, *partner; /* a key that must not be beside it, and one that must */
} vkml_key;

#define VKML_FIELD(type, member) .offset = offsetof(type, member)

/* A table of keys, and the struct that it fills. A list of these ends with zeros. */
typedef struct {
    const vkml_key *keys;
    void *target;
} vkml_form;

#define VKML_FORMS(...) ((const vkml_form[]){__VA_ARGS__, {0}})
#define VKML_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* ---- reader.c */

_Noreturn void vkml_reject(vkml_reader *r, const vkml_json *at, const char *format, ...)
    VKML_PRINTF(3, 4);

bool vkml_check_kind(const vkml_json *json, unsigned kinds, vkml_error *err);

/* The object must have at most one of these keys; and exactly one. */
void vkml_need_at_most_one(vkml_reader *r, const vkml_json *object, const char *const *keys);
void vkml_need_one(vkml_reader *r, const vkml_json *object, const char *const *keys);

/* NULL if the table lacks the key. */
const vkml_key *vkml_find_key(const vkml_key *keys, const char *key);

/* Reads each member of an object by the first form that has its key. */
void vkml_read_object(vkml_reader *r, const vkml_json *object, const vkml_form *forms);

/* A copy in the arena. */
const vkml_expr *vkml_keep_expr(vkml_reader *r, vkml_expr expr);

/* These fill a `const vkml_expr *`, and take lists and objects too. A string is an expression for
 * the first, a template for the second, and read both ways for the third. */
vkml_read_fn vkml_read_number, vkml_read_text, vkml_read_either;

/* These fill a pointer to a vkml_view_expr, and to the vkml_symbol of a name. */
vkml_read_fn vkml_read_view, vkml_read_name;

/* The symbol of a name that an expression must be able to spell. */
vkml_symbol *vkml_value_named(vkml_reader *r, const char *text, const vkml_json *at);

/* ---- buffers.c */

/* These fill a pointer to a vkml_literal and to a vkml_buffer_expr, and a vkml_gradcheck_expr. */
vkml_read_fn vkml_read_literal, vkml_read_buffer, vkml_read_gradcheck;

/* These add to a vkml_view_members, to a vkml_expectation_exprs, and to a job's `saves`. */
vkml_read_fn vkml_read_view_member, vkml_read_expectation, vkml_read_save;

/* ---- steps.c */

extern const vkml_key vkml_compile_keys[];

/* These add to a vkml_steps. */
vkml_read_fn vkml_read_step, vkml_read_assert;

/* Reads a job or a variant by its form, and its work: `steps`, or the keys of one dispatch or call.
 * If it has neither, `steps` stays empty. */
void vkml_read_with_work(vkml_reader *r, const vkml_json *object, vkml_form form,
                         vkml_steps *steps);

/* ---- names.c */

/* Each declares one member of its section, in the reader's job. */
vkml_read_fn vkml_declare_param, vkml_declare_let, vkml_declare_axis, vkml_declare_tunable,
    vkml_declare_variants, vkml_declare_take, vkml_declare_buffer;

/* Defines each name in `takes` that has no value yet, by a required buffer if there is one. */
void vkml_bind_patterns(vkml_reader *r);

/* For what can be told only once every name has been declared. */
void vkml_check_names(vkml_reader *r);

/* ---- substitute.c */

/* A copy of a file, with the string `name` for each @ in its keys and strings. */
const vkml_json *vkml_substitute(vkml_reader *r, const vkml_json *root, const vkml_json *name);

/* ---- job.c */

/* The file that a string names, as a part of the job. */
const vkml_json *vkml_load_part(vkml_reader *r, const vkml_json *name);

#endif
