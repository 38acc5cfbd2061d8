/* What a request's `specialize` can name in a Slang program, and applying it. */
#ifndef VKML_COMPILER_SLANG_SPECIALIZE_H
#define VKML_COMPILER_SLANG_SPECIALIZE_H

#include "compiler/slang/session.h"

typedef enum {
    VKML_SPECIALIZABLE_GENERIC, /* a generic parameter of the entry point; these come in their order
                                 */
    VKML_SPECIALIZABLE_LINK_TIME, /* an `extern` constant or type */
    VKML_SPECIALIZABLE_CONSTANT,  /* a specialization constant */
} vkml_specializable_kind;

typedef struct {
    vkml_specializable_kind kind;
    vkml_parameter_info about;
    const char *scope;    /* the namespace of a link-time one, as "a.b"; or NULL */
    sl_var *variable;     /* of a value */
    const char *fallback; /* a generic parameter's default; "" where Slang supplies the default */
    uint32_t id;          /* of a specialization constant */
} vkml_specializable;

typedef VKML_LIST(vkml_specializable) vkml_specializables;

/* These three add to `parameters`. `generic` may be NULL. */
bool vkml_specializables_of_generic(const vkml_session *session, sl_generic *generic,
                                    vkml_specializables *parameters, vkml_error *err);
bool vkml_specializables_of_modules(const vkml_session *session, vkml_specializables *parameters,
                                    vkml_error *err);
bool vkml_specializables_of_program(const vkml_session *session, sl_program *program,
                                    vkml_specializables *parameters, vkml_error *err);

/* Whether `name` is that of one of them, with or without its namespace. */
bool vkml_specializables_have(const vkml_specializables *parameters, const char *name);

/* What the request gives it, or NULL. The last setting wins. */
const char *vkml_specializable_setting(const vkml_specializable *parameter,
                                       const vkml_request *request);

/* Adds those that have no value and no default, each with an example that suits it: a small number,
 * an enum's first case, or the first type that has the interfaces; or "" if there is none. */
bool vkml_specializables_list_unset(vkml_session *session, const vkml_specializables *parameters,
                                    vkml_parameter_infos *unset, vkml_error *err);

/* The value of one generic parameter among `parameters`, as Slang text. */
const char *vkml_specialize_argument(const vkml_session *session,
                                     const vkml_specializables *parameters,
                                     const vkml_specializable *parameter, vkml_error *err);

/* Replaces `*entry` by one whose generic parameters have their values. */
bool vkml_specialize_entry(vkml_session *session, const vkml_specializables *parameters,
                           sl_component **entry, vkml_error *err);

/* Adds to `parts` a module that exports the link-time values, if the request gives any. */
bool vkml_specialize_externs(vkml_session *session, const vkml_specializables *parameters,
                             vkml_components *parts, vkml_error *err);

/* Fills in the kernel's `specializable` and `constants`. As those constants are the last parameters
 * to be known, this also refuses any setting that names none. */
bool vkml_specialize_constants(const vkml_session *session, const vkml_specializables *parameters,
                               vkml_kernel *kernel, vkml_error *err);

/* After a failed link: if the cause is an `extern` without a value, says so in place of Slang. */
void vkml_specialize_explain(const vkml_session *session, const vkml_specializables *parameters,
                             vkml_error *err);

#endif
