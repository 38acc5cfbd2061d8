/* Applying a request's `specialize` to a program's knobs. */
#ifndef VKML_COMPILER_SLANG_SPECIALIZE_H
#define VKML_COMPILER_SLANG_SPECIALIZE_H

#include "compiler/slang/knobs.h"
#include "compiler/spirv/draft.h"

/* The value of one generic parameter among `knobs`, as Slang text. */
const char *vkml_specialize_argument(const vkml_session *session, const vkml_knobs *knobs,
                                     const vkml_knob *knob, vkml_error *err);

/* Replaces `*entry` by one whose generic parameters have their values. */
bool vkml_specialize_entry(vkml_session *session, const vkml_knobs *knobs, sl_component **entry,
                           vkml_error *err);

/* Adds to `parts` a module that exports the link-time values, if the request gives any. */
bool vkml_specialize_externs(vkml_session *session, const vkml_knobs *knobs, vkml_components *parts,
                             vkml_error *err);

/* Lists the kernel's specialization constants. As those are the last knobs to be known, this also
 * refuses any setting that names none. */
bool vkml_specialize_constants(const vkml_session *session, const vkml_knobs *knobs,
                               vkml_kernel *kernel, vkml_error *err);

/* After a failed link: if the cause is an `extern` without a value, says so in place of Slang. */
void vkml_specialize_explain(const vkml_session *session, const vkml_knobs *knobs, vkml_error *err);

#endif
