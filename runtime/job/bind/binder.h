/* The inside of binding, for the files of this folder.
 *
 * The binder goes through a job's steps, and folds all that no loop's counter reaches. What a
 * counter does reach stays a formula, by which the plan patches a command on each pass. Where such
 * a value has to be known (it picks a branch, a kernel or a file) it is *pinned*: the binder takes
 * the value of the present pass, and notes that its commands hold only for passes that give the
 * same. loop.c then binds the step again for each pass that no earlier binding serves.
 *
 * A step may need what is not known yet: a kernel, which is compiled along with all the others, or
 * the type of a buffer that a later step gives. That makes the binding a *draft*. The binder then
 * goes on to find what else it lacks, gets it all, and starts again. */
#ifndef VKML_RUNTIME_JOB_BIND_BINDER_H
#define VKML_RUNTIME_JOB_BIND_BINDER_H

#include "runtime/job/bind/bound.h"
#include "runtime/plan/cursor.h"

/* Of what ${...} makes: params that each repeat the last would double it without end. */
#define VKML_MAX_INTERPOLATED_BYTES 65536

typedef struct vkml_binder vkml_binder;

/* Text, a list, or with neither a number. */
typedef struct vkml_value {
    const char *text;
    const struct vkml_values *list;
    vkml_amount amount;
} vkml_value;

typedef struct vkml_values {
    vkml_value *items;
    size_t count;
} vkml_values;

/* A shape whose lengths may be formulas. */
typedef struct {
    uint32_t rank;
    vkml_amount items[VKML_MAX_RANK];
} vkml_dims;

/* A view whose place and shape may be formulas. */
typedef struct {
    vkml_job_buffer *buffer; /* NULL for `null` */
    bool has_dims;           /* else it has the buffer's shape */
    bool sliced;
    bool vague; /* sliced before its shape was known */
    vkml_amount first;
    vkml_dims dims;
} vkml_slice;

/* A job at one place in the tree of calls, which is the same on every pass and in every draft. */
typedef struct {
    unsigned depth;
    uint32_t call; /* its index in the plan */
} vkml_site;

/* Of something that a frame works out when it is first needed. */
typedef struct {
    bool busy, known;
    bool given;       /* by the caller, or by -p */
    uint64_t binding; /* the only one that it is known for, if it pinned anything; else 0 */
} vkml_laziness;

typedef struct {
    vkml_laziness state;
    const vkml_expr *source; /* in place of the definition's own */
    vkml_value value;
} vkml_value_slot;

typedef struct {
    vkml_laziness state;
    const vkml_slice *slice;
} vkml_buffer_slot;

/* One call of a job, or the job that runs alone. */
typedef struct {
    const vkml_job *job;
    const vkml_site *site;
    unsigned loops;     /* around the call */
    const char *label;  /* the names of the calls that lead here, each with a slash after it */
    const char *caller; /* the file that holds the call; NULL if the host makes it */
    vkml_value_slot *values;
    vkml_buffer_slot *buffers;
} vkml_frame;

typedef struct vkml_counter {
    const struct vkml_counter *outer;
    const vkml_symbol *symbol;
    vkml_amount value;
} vkml_counter;

/* What the names in a job mean at one point. */
typedef struct {
    vkml_binder *binder;
    vkml_frame *frame;
    const vkml_counter *counters;
    unsigned loops;        /* around this point, the callers' included */
    const vkml_step *step; /* or NULL */
} vkml_scope;

/* A parameter that gave a buffer its type, or was found to agree with it. */
typedef struct {
    const char *parameter;
    const vkml_type *element;
    uint64_t stride_bytes;
    const vkml_json *json;
} vkml_buffer_use;

/* The inputs, and then each layer's outputs. Empty for a buffer without `layers`. */
typedef VKML_LIST(uint64_t) vkml_widths;

/* What the binder alone knows of a buffer. */
typedef struct vkml_declaration {
    vkml_buffer_expr keys;
    vkml_literal data; /* for `keys` to point to, if the buffer is a bare list */
    /* Where and on which passes it was last named, which is where its contents are evaluated. */
    vkml_scope scope;
    uint64_t passes[VKML_MAX_NESTING + 1];
    vkml_gpu_buffer *external;
    vkml_widths widths;
    VKML_LIST(vkml_buffer_use) uses;
    bool has_shape;
    bool dtype_stated, shape_stated; /* known without its uses, and so open to expressions */
    bool sized_by_counter;
    bool used;           /* by more than a question about its shape, and so in the plan */
    bool used_by_steps;  /* and not only by the reference */
    bool used_by_caller; /* after the call whose scratch it is */
    bool followed;       /* the buffers that its pointers name have been typed */
    bool is_texture;
} vkml_declaration;

/* What is remembered of one JSON value at one site. */
typedef struct {
    vkml_site *site;         /* of a call */
    vkml_job_buffer *buffer; /* the latest that it has described */
    size_t buffer_count;
    bool declaring; /* its keys are being evaluated */
    bool is_buffer; /* an argument that has proved to be one */
} vkml_memo;

/* One binding of one step of a loop. */
typedef struct {
    uint64_t serial;
    vkml_branch *branch; /* to which the answers that it has pinned so far lead; NULL outside any */
    struct vkml_alternative *alternative;
} vkml_binding_state;

struct vkml_binder {
    vkml_bound *bound;
    vkml_arena *lasting; /* the result's own */
    vkml_arena *arena;   /* for one draft, or the binding that ends them */
    vkml_arena scratch;  /* for a moment */
    vkml_formulas *formulas;
    bool is_draft, in_reference, has_variables;
    bool out_of_memory;
    unsigned depth, variant_depth; /* the first, of expressions */

    vkml_binding_state binding;
    uint64_t serial, pin_count;
    size_t alternative_count;
    vkml_map pinned;                       /* each formula to the latest binding that pinned it */
    vkml_levels decided, patched;          /* what has been read, by pins and by patches */
    uint64_t passes[VKML_MAX_NESTING + 1]; /* by level */
    vkml_map images, named_calls, outputs;

    /* These outlast a draft. */
    size_t buffer_count;
    vkml_map memos, buffers, implied, likened, kernels, callees, files, stores, tunings;
    VKML_LIST(struct vkml_likeness) likenesses;
    VKML_LIST(struct vkml_job_kernel *) kernel_list;
    size_t compiled_count;
    const vkml_site *site; /* of the job itself */
};

#define vkml_refuse(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

/* ---- bind.c */

vkml_memo *vkml_memo_of(const vkml_scope *scope, const vkml_json *json, vkml_error *err);

/* Emits an event, unless an earlier draft or pass has. */
void vkml_tell(vkml_bound *bound, vkml_event_kind kind, const char *format, ...) VKML_PRINTF(3, 4);

/* ---- loop.c: formulas, and the bindings that pinning them calls for. */

/* A lack of memory in these is remembered, and fails the binding. */
vkml_amount vkml_apply(vkml_binder *binder, vkml_operator op, vkml_amount a, vkml_amount b);
vkml_number vkml_pin(vkml_binder *binder, vkml_amount amount);

/* Pins whether the amount is other than zero; and whether a test holds. */
bool vkml_is_true(vkml_binder *binder, vkml_amount amount);
bool vkml_holds(vkml_binder *binder, vkml_amount a, vkml_operator op, vkml_amount b);

/* Its value on this pass, for a message. */
vkml_number vkml_present(const vkml_binder *binder, vkml_amount amount);

/* Has scratch grow to the most that `count` comes to on any pass. */
bool vkml_size_by_counter(vkml_binder *binder, vkml_job_buffer *buffer, vkml_amount count,
                          vkml_error *err);

/* Goes back to the passes on which the buffer was named, once all steps have been bound. */
void vkml_return_to(vkml_binder *binder, const vkml_declaration *declaration);

typedef bool vkml_bind_fn(const vkml_scope *scope, vkml_commands *commands, vkml_error *err);

vkml_bind_fn vkml_bind_loop;

/* Binds by `bind` under a choice, which then tells whether a change of the host's is served. */
bool vkml_bind_for_host(const vkml_scope *scope, vkml_bind_fn *bind, vkml_commands *commands,
                        vkml_error *err);

/* ---- evaluate.c. Every error has the place of the expression, if that has one. */

/* The scope of the frame's top level, which sees no counters. */
vkml_scope vkml_frame_scope(vkml_binder *binder, vkml_frame *frame);

/* Whether what is lazy must now be worked out, between the other two. */
bool vkml_lazy_is_due(vkml_binder *binder, const vkml_laziness *state);
uint64_t vkml_lazy_begin(const vkml_binder *binder, vkml_laziness *state);
void vkml_lazy_end(const vkml_binder *binder, vkml_laziness *state, uint64_t begun, bool known);

/* Whether a counter, a param or the like has this name. `symbol` may be NULL. */
bool vkml_scope_has(const vkml_scope *scope, const vkml_symbol *symbol);

/* These errors may have no place. */
bool vkml_look_up(const vkml_scope *scope, const vkml_symbol *symbol, vkml_value *value,
                  vkml_error *err);
bool vkml_refuse_name(const vkml_scope *scope, const vkml_symbol *symbol, vkml_error *err);
bool vkml_choose_variant(const vkml_scope *scope, const vkml_definition *chooser, size_t *index,
                         vkml_error *err);

bool vkml_evaluate(const vkml_scope *scope, const vkml_expr *expr, vkml_value *value,
                   vkml_error *err);

/* Fails unless the value, which is that of `expr`, is a number. */
bool vkml_need_number(const vkml_expr *expr, const vkml_value *value, vkml_error *err);

/* Whether a word of the text names a param, a counter or the device. */
bool vkml_scope_is_mentioned(const vkml_scope *scope, const char *text);

/* For a string that is made while binding, whose names are those of the scope's job. */
vkml_names vkml_scope_names(const vkml_scope *scope, vkml_map *others);

/* ---- values.c: expressions as the kinds of value that keys take. If `expr` is NULL, the result
 * keeps the default that it has. */

/* These keep formulas. */
bool vkml_evaluate_amount(const vkml_scope *scope, const vkml_expr *expr, vkml_amount *amount,
                          vkml_error *err);
bool vkml_evaluate_count(const vkml_scope *scope, const vkml_expr *expr, vkml_amount *count,
                         vkml_error *err);
bool vkml_evaluate_dims(const vkml_scope *scope, const vkml_expr *expr, vkml_dims *dims,
                        vkml_error *err);

/* And these pin them. */
bool vkml_evaluate_number(const vkml_scope *scope, const vkml_expr *expr, vkml_number *number,
                          vkml_error *err);
bool vkml_evaluate_whole(const vkml_scope *scope, const vkml_expr *expr, uint64_t *count,
                         vkml_error *err);
bool vkml_evaluate_flag(const vkml_scope *scope, const vkml_expr *expr, bool *flag,
                        vkml_error *err);
bool vkml_evaluate_text(const vkml_scope *scope, const vkml_expr *expr, const char **text,
                        vkml_error *err);
bool vkml_evaluate_dtype(const vkml_scope *scope, const vkml_expr *expr, vkml_dtype *dtype,
                         vkml_error *err);

/* The index of the text among `words`, which end with NULL. */
bool vkml_evaluate_word(const vkml_scope *scope, const vkml_expr *expr, const char *const *words,
                        unsigned *index, vkml_error *err);

/* A path from the folder of the file that has it; and that of a kernel or a job, which may be in
 * the library. */
bool vkml_evaluate_path(const vkml_scope *scope, const vkml_expr *expr, const char **path,
                        vkml_error *err);
bool vkml_evaluate_source_path(const vkml_scope *scope, const vkml_expr *expr, const char **path,
                               vkml_error *err);

/* The items of a list have commas between them. */
void vkml_value_append(vkml_binder *binder, const vkml_value *value, vkml_text *text);
const char *vkml_value_text(vkml_binder *binder, const vkml_value *value, vkml_error *err);

vkml_amount vkml_dims_count(vkml_binder *binder, const vkml_dims *dims, uint32_t from, uint32_t to);
vkml_shape vkml_dims_pin(vkml_binder *binder, const vkml_dims *dims);
vkml_shape_text vkml_dims_format(const vkml_binder *binder, const vkml_dims *dims);

/* ---- questions.c: what an expression asks of the device, or of a buffer. */

bool vkml_answer(const vkml_scope *scope, const vkml_expr *question, vkml_value *value,
                 vkml_error *err);

/* These fail unless the job states the buffer's shape, and its dtype. */
bool vkml_need_shape(const vkml_job_buffer *buffer, vkml_error *err);
bool vkml_need_dtype(const vkml_job_buffer *buffer, vkml_error *err);

/* ---- slice.c: buffers and slices as steps name them. */

/* Whether any buffer has this name. `symbol` may be NULL. */
bool vkml_has_buffer(const vkml_scope *scope, const vkml_symbol *symbol);

/* The error may have no place. */
bool vkml_find_buffer(const vkml_scope *scope, const vkml_symbol *symbol, vkml_slice *slice,
                      vkml_error *err);
bool vkml_find_slice(const vkml_scope *scope, const vkml_view_expr *view, vkml_slice *slice,
                     vkml_error *err);

/* What an argument gives: a name, a slice, null or a buffer written in place. */
bool vkml_read_slice(const vkml_scope *scope, const vkml_literal *argument, vkml_slice *slice,
                     vkml_error *err);

/* For a step that works on the buffer, which must not be null. */
bool vkml_use_slice(const vkml_scope *scope, const vkml_view_expr *view, vkml_slice *slice,
                    vkml_error *err);

vkml_dims vkml_slice_dims(const vkml_slice *slice);

/* In what its buffer's shape counts; 0 for null. */
vkml_amount vkml_slice_count(vkml_binder *binder, const vkml_slice *slice);

/* Whether its place in bytes can be told yet. If not, the binding becomes a draft. */
bool vkml_slice_is_ready(vkml_binder *binder, const vkml_slice *slice);

/* Where it is on the device; nowhere for null, for an empty buffer, and if it is not ready. */
bool vkml_slice_span(vkml_binder *binder, const vkml_slice *slice, const vkml_json *json,
                     vkml_span *span, vkml_error *err);

/* Pins its shape, but not its place. It must be ready. */
bool vkml_slice_view(vkml_binder *binder, const vkml_slice *slice, const vkml_json *json,
                     vkml_view *view, vkml_error *err);

static inline vkml_amount vkml_span_size(vkml_span span)
{
    return (vkml_amount){vkml_amount_of(span.size_bytes).number, span.size_formula};
}

/* ---- declare.c */

/* The buffer that `keys` describe, made once for each distinct value of them. If `is_scratch`, a
 * shape that reads a counter makes no other buffer. */
bool vkml_declare(const vkml_scope *scope, const vkml_buffer_expr *keys, bool is_scratch,
                  vkml_slice *slice, vkml_error *err);

vkml_job_buffer *vkml_declare_external(const vkml_scope *scope, const vkml_host_buffer *given,
                                       const vkml_json *json, vkml_error *err);

/* Once the buffer has a dtype or a layout: finds the shape of its `data` or `file`. */
bool vkml_buffer_measure(vkml_job_buffer *buffer, vkml_error *err);

/* ---- typing.c */

/* Gives it a place in the plan, unless it has one. */
bool vkml_buffer_enlist(vkml_binder *binder, vkml_job_buffer *buffer, vkml_error *err);

/* Gives a buffer that has no type the one that a `dtype` key would. */
bool vkml_buffer_set_dtype(vkml_job_buffer *buffer, vkml_dtype dtype, vkml_error *err);

/* Types the buffer by a use, or holds the use against the type that it has. */
bool vkml_buffer_type_by(vkml_job_buffer *buffer, vkml_buffer_use use, vkml_error *err);

/* Notes that a step treats two buffers alike, so that either may take its type from the other. */
bool vkml_buffers_liken(vkml_binder *binder, vkml_job_buffer *a, vkml_job_buffer *b,
                        vkml_error *err);

/* Gives each buffer in the plan a layout, if no parameter has. */
bool vkml_buffers_type(vkml_binder *binder, vkml_error *err);

/* Describes them to the plan, with their sizes, and their contents or recipes. */
bool vkml_buffers_describe(vkml_binder *binder, vkml_error *err);

/* ---- recipe.c */

/* How its contents lie on the host: in its file, or as they are generated. */
bool vkml_buffer_host_layout(vkml_arena *arena, const vkml_job_buffer *buffer, vkml_layout *layout,
                             vkml_error *err);

/* ---- files.c: data files, each known as one however the job spells its path. */

typedef struct {
    const char *resolved_path;
    const vkml_json *reference; /* that an expectation has it as; or NULL */
    vkml_map inputs;            /* the tensors that fill buffers; "" is the only one */
} vkml_data_file;

/* A file and a tensor in it, as a buffer or an expectation names them. */
typedef struct {
    const vkml_json *json; /* its `file` */
    const char *path;
    const char *tensor; /* or NULL */
    vkml_data_file *file;
    vkml_store *store; /* to read it from */
} vkml_data_source;

bool vkml_data_source_read(const vkml_scope *scope, const vkml_expr *file, const vkml_expr *tensor,
                           vkml_data_source *source, vkml_error *err);
bool vkml_data_source_load(vkml_binder *binder, const vkml_data_source *source, vkml_dtype dtype,
                           vkml_arena *arena, vkml_tensor *tensor, vkml_error *err);

/* Loads it for good, and notes that it fills a buffer. */
bool vkml_data_source_load_input(vkml_binder *binder, const vkml_data_source *source,
                                 vkml_dtype dtype, vkml_tensor *tensor, vkml_error *err);

/* Whether writing it would change what fills a buffer. */
bool vkml_data_source_is_input(const vkml_data_source *source);

/* Whether the file can hold the tensor, whose data is not yet needed. */
bool vkml_output_check(const vkml_output *output, vkml_error *err);

bool vkml_bind_saves(const vkml_scope *scope, vkml_error *err);

/* ---- layers.c: buffers that hold a stack of linear layers. */

typedef struct {
    const char *name;
    uint64_t first; /* in the buffer */
    vkml_shape shape;
} vkml_layer_part;

typedef VKML_LIST(vkml_layer_part) vkml_layer_parts;

/* Reads the key `layers`, and gives the flat shape of the buffer. */
bool vkml_layers_read(const vkml_scope *scope, const vkml_expr *layers, vkml_widths *widths,
                      vkml_shape *shape, vkml_error *err);

/* Whether a buffer of these widths is several tensors in this file; in any other it is flat. */
static inline bool vkml_layers_apply(const vkml_widths *widths, const char *path)
{
    return widths->count && vkml_tensor_path_holds_several(path);
}

/* The tensors, in order. Their names begin with `module` and a dot, unless it is NULL. */
bool vkml_layers_list(vkml_arena *arena, const vkml_widths *widths, const char *module,
                      vkml_layer_parts *parts, vkml_error *err);

/* Joins the tensors of a file, which must hold these layers and no further one. The source's
 * `tensor` is their module. */
bool vkml_layers_load(vkml_binder *binder, const vkml_data_source *source,
                      const vkml_widths *widths, vkml_dtype dtype, vkml_tensor *joined,
                      vkml_error *err);

/* ---- encode.c and data.c: literals as bytes. The reflected type decides how each is read. */

typedef struct {
    const vkml_scope *scope;
    bool skip_pointers; /* for a reference, in which they are not compared */
    vkml_error *err;
} vkml_encoder;

/* Binds every parameter of the kernel, from the step's `args` or by name. */
bool vkml_encode_arguments(const vkml_scope *scope, const vkml_kernel *kernel,
                           vkml_arguments *arguments, vkml_error *err);

/* Each key of the object must be a field of one of the structs. */
bool vkml_check_fields(const vkml_json *object, const vkml_type *const *structs, size_t count,
                       const char *holder, vkml_error *err);

/* `object` may be NULL. Its keys are not checked here, since two structs share a step's `args`. */
bool vkml_encode_fields(const vkml_encoder *e, const vkml_cursor *cursor,
                        const vkml_literal *object, const vkml_json *place);

/* Any value at a cursor. */
bool vkml_encode_value(const vkml_encoder *encoder, const vkml_cursor *cursor,
                       const vkml_literal *literal);

/* The shape of nested lists, in elements of `layout`; or with NULL in scalars. */
bool vkml_data_shape(const vkml_json *data, const vkml_layout *layout, vkml_shape *shape,
                     vkml_error *err);

/* For data that vkml_data_shape has found to hold `scalars` scalars. */
bool vkml_encode_data(const vkml_encoder *encoder, const vkml_layout *layout,
                      const vkml_literal *data, uint64_t scalars, vkml_data *bytes);

/* One element, from a number for all of its scalars or from a value of its type. */
bool vkml_encode_fill(const vkml_encoder *encoder, const vkml_layout *layout,
                      const vkml_literal *fill, vkml_data *bytes);

/* ---- resource.c and texture.c: the parameters that take a buffer or a sampler. */

/* From its argument. */
bool vkml_bind_resource(const vkml_scope *scope, const vkml_cursor *cursor,
                        const vkml_literal *argument, vkml_error *err);

/* Fails if another parameter has the same binding, and another span. */
vkml_binding *vkml_bind_span(const vkml_cursor *cursor, vkml_span span, const vkml_json *json,
                             vkml_error *err);

/* To a buffer that has been found; `json` is the place for errors. */
bool vkml_bind_slice(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_slice *slice,
                     const vkml_json *json, vkml_error *err);
bool vkml_bind_texture(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_slice *slice,
                       const vkml_json *json, vkml_error *err);

/* ---- request.c */

typedef struct vkml_job_kernel {
    const vkml_kernel *kernel; /* NULL until it is compiled */
    uint32_t index;            /* in the plan's kernels */
    vkml_request request;      /* for the length of the draft that asked for it */
    vkml_bundle *bundle;       /* of the job that did */
    vkml_error *failure;
} vkml_job_kernel;

/* For the scope's step. Each distinct request has one. */
const vkml_job_kernel *vkml_request_kernel(const vkml_scope *scope, vkml_error *err);

/* Compiles all that have been asked for since the last call. One that fails keeps its error for the
 * next draft, which knows how the job came to ask for it. */
bool vkml_compile_requested(vkml_binder *binder, vkml_error *err);

/* ---- steps.c, dispatch.c, call.c and expect.c. A vkml_bind_fn binds the scope's step. */

vkml_bind_fn vkml_bind_step, vkml_bind_dispatch, vkml_bind_call;

bool vkml_bind_steps(const vkml_scope *scope, const vkml_steps *steps, vkml_commands *commands,
                     vkml_error *err);

/* The command of the scope's step, with its name and origin, to be completed. `name` serves if the
 * step has none. The pointer is good until the next is added. */
vkml_command *vkml_add_command(const vkml_scope *scope, vkml_command_kind kind, const char *name,
                               vkml_commands *commands, vkml_error *err);

bool vkml_add_stop(const vkml_scope *scope, vkml_stop_work work, uint64_t every,
                   vkml_commands *commands, vkml_error *err);

bool vkml_bind_expectations(const vkml_scope *scope, const vkml_expectation_exprs *expectations,
                            vkml_stop_work *work, vkml_error *err);

/* Each value starts with its default. */
vkml_frame *vkml_frame_create(vkml_binder *binder, const vkml_job *job, const vkml_site *site,
                              unsigned loops, vkml_error *err);

/* Fails with VKML_ERR_UNSUPPORTED if a `requires`, which may be NULL, is false. */
bool vkml_check_requirement(const vkml_scope *scope, const vkml_expr *requirement, vkml_error *err);

/* Holds a frame against all that its job asks of it, and binds the job's steps. */
vkml_bind_fn vkml_bind_body;

/* Binds the job as the host calls it. */
bool vkml_bind_host_call(vkml_binder *binder, vkml_commands *commands, vkml_error *err);

/* The buffer that "call.buffer" names, where `name` may have more dots; NULL if there is no such
 * call. */
bool vkml_find_in_call(const vkml_scope *scope, const char *name, vkml_job_buffer **buffer,
                       vkml_error *err);

/* ---- function.c */

/* The arguments and groups of a plain function's kernel. It may add commands that come before. */
bool vkml_bind_function(const vkml_scope *scope, const vkml_kernel *kernel, vkml_dispatch *dispatch,
                        vkml_commands *commands, vkml_error *err);

/* The buffer that vkml made for a function's output of this name; or NULL. */
bool vkml_find_output(const vkml_scope *scope, const char *name, vkml_job_buffer **buffer,
                      vkml_error *err);

/* ---- takes.c */

/* The value of a name that `takes` binds. */
bool vkml_take_value(const vkml_scope *scope, const vkml_definition *name, vkml_value *value,
                     vkml_error *err);
bool vkml_check_takes(const vkml_scope *scope, vkml_error *err);

/* ---- tuning.c */

/* The frame of the job that runs alone, with its overrides, its case and its tuning. */
vkml_frame *vkml_enter_alone(vkml_binder *binder, vkml_error *err);

/* Gives a callee, whose params and buffers have been passed, its presets and the choice that is
 * stored for them. */
bool vkml_tune_callee(const vkml_scope *callee, vkml_error *err);

bool vkml_read_tune_space(vkml_binder *binder, vkml_tune_space *space, vkml_error *err);

/* ---- reference.c and warnings.c, for a job that runs alone and has been bound. */

/* Keeps the reference from changing what the job's `expect` judges, and warns if it reads what the
 * steps have changed. */
bool vkml_guard_reference(vkml_binder *binder, vkml_error *err);

bool vkml_warn_of_slips(const vkml_scope *scope, vkml_error *err);

#endif
