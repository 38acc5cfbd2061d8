/* The things that a request's `specialize` can name, as a program declares them. */
#ifndef VKML_COMPILER_SLANG_KNOBS_H
#define VKML_COMPILER_SLANG_KNOBS_H

#include "compiler/slang/session.h"

typedef enum {
    VKML_KNOB_GENERIC,   /* a generic parameter of the entry point; these come in their order */
    VKML_KNOB_LINK_TIME, /* an `extern` constant or type */
    VKML_KNOB_CONSTANT,  /* a specialization constant */
} vkml_knob_kind;

typedef struct {
    vkml_knob_kind kind;
    vkml_blank about;
    const char *scope;    /* the namespace of a link-time one, as "a.b"; or NULL */
    sl_var *variable;     /* of a value */
    const char *fallback; /* a generic parameter's default; "" where Slang supplies the default */
    uint32_t id;          /* of a specialization constant */
} vkml_knob;

typedef VKML_LIST(vkml_knob) vkml_knobs;

/* These three add to `knobs`. `generic` may be NULL. */
bool vkml_knobs_of_generic(const vkml_session *session, sl_generic *generic, vkml_knobs *knobs,
                           vkml_error *err);
bool vkml_knobs_of_modules(const vkml_session *session, vkml_knobs *knobs, vkml_error *err);
bool vkml_knobs_of_program(const vkml_session *session, sl_program *program, vkml_knobs *knobs,
                           vkml_error *err);

/* Whether `name` is that of one of them, with or without its namespace. */
bool vkml_knobs_have(const vkml_knobs *knobs, const char *name);

/* What the request gives it, or NULL. The last setting wins. */
const char *vkml_knob_setting(const vkml_knob *knob, const vkml_request *request);

#endif
