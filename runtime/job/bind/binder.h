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
 * goes on to find what else it lacks, gets it all, and starts again.
 *
 * A function that takes a scope returns no failure, but throws it. There is nothing to unwind,
 * since all memory is in arenas, what holds only for a while is in the scope, and no other layer
 * calls back into such a function. */
#ifndef VKML_RUNTIME_JOB_BIND_BINDER_H
#define VKML_RUNTIME_JOB_BIND_BINDER_H

#include "base/escape.h"
#include "runtime/job/bind/bound.h"
#include "runtime/plan/cursor.h"

/* Of what ${...} makes: params that each repeat the last would double it without end. */
#define VKML_MAX_INTERPOLATED_BYTES 65536

typedef struct vkml_binder vkml_binder;

/* Text, a list, or with neither a number. */
typedef struct {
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
    const vkml_json *json;   /* that names it */
    vkml_amount first;
    bool has_dims; /* else it has the buffer's shape */
    bool sliced;
    bool vague; /* sliced before its shape was known */
    vkml_dims dims;
} vkml_slice;

/* Of what a frame works out when it is first needed: 0 until then; after that the serial of the one
 * binding that it holds for, if it pinned anything, or else VKML_ALWAYS. */
typedef uint32_t vkml_validity;
#define VKML_ALWAYS UINT32_MAX

typedef struct {
    vkml_validity valid;
    bool given;              /* by the caller, or by -p */
    const vkml_expr *source; /* in place of the definition's own */
    vkml_value value;
} vkml_value_slot;

typedef struct {
    vkml_validity valid;
    bool given;
    const vkml_slice *slice;
} vkml_buffer_slot;

/* One call of a job, or the job that runs alone. */
typedef struct {
    const vkml_job *job;
    uint32_t call;         /* its index in the plan, the same in every draft; 0 if it runs alone */
    unsigned calls, loops; /* around it */
    const char *label;     /* the names of the calls that lead here, each with a slash after it */
    const char *caller;    /* the file that holds the call; NULL if the host makes it */
    vkml_value_slot *values;
    vkml_buffer_slot *buffers;
    vkml_map named_calls, outputs; /* of its steps, by name: frames, and what functions return */
    bool recurs;                   /* so that it may find its scratch used */
    bool is_revisited;             /* after its call, by a buffer's contents or a loop's passes */
} vkml_frame;

typedef struct vkml_counter {
    const struct vkml_counter *outer;
    const vkml_symbol *symbol;
    vkml_amount value;
} vkml_counter;

/* One point in a job: what names mean there, and how the binder came to it. */
typedef struct vkml_scope {
    vkml_binder *binder;
    vkml_error *err;
    vkml_frame *frame;
    const vkml_counter *counters;
    const vkml_step *step;   /* or NULL */
    unsigned loops;          /* around this point, the callers' included */
    unsigned variants;       /* likewise */
    unsigned depth;          /* of the expressions that lead here */
    bool skips_pointers;     /* in the values of a reference, where they are not compared */
    vkml_commands *commands; /* that steps add to */
    const vkml_json *place;  /* for a fault that has none of its own; or NULL */
    const void *subject;     /* the value or buffer that is being worked out, for `asker` */
    const struct vkml_scope *asker;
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
    vkml_literal data; /* for `keys` to point to */
    /* Where and on which passes it was last named, which is where its contents are evaluated. */
    vkml_scope scope;
    uint64_t passes[VKML_MAX_NESTING + 1];
    size_t draft; /* in which it was, and with which that scope ends */
    vkml_gpu_buffer *external;
    vkml_widths widths;
    VKML_LIST(vkml_buffer_use) uses;
    bool has_shape;
    bool dtype_stated, shape_stated; /* known without its uses, and so open to expressions */
    bool sized_by_counter;
    bool used;           /* by more than a question about its shape, and so in this draft */
    bool used_by_steps;  /* and not only by the reference */
    bool used_by_caller; /* after the call whose scratch it is */
    bool followed;       /* the buffers that its pointers name are in this draft too */
    bool is_texture;
} vkml_declaration;

/* What is remembered of one JSON value in one call. */
typedef struct {
    vkml_job_buffer *buffer; /* the latest that it has described */
    size_t buffer_count;
    uint32_t call;     /* that it makes, if it is a step */
    size_t call_draft; /* the latest in which it did */
    bool is_buffer;    /* an argument that has proved to be one */
} vkml_memo;

/* One binding of one step of a loop. */
typedef struct {
    uint32_t serial;
    vkml_branch *branch; /* to which the answers that it has pinned so far lead; NULL outside any */
    struct vkml_alternative *alternative;
} vkml_binding_state;

struct vkml_binder {
    vkml_bound *bound;
    vkml_arena *arena; /* for one draft, or the binding that ends them */
    vkml_escape escape;
    struct {
        vkml_arena *arena; /* the result's own */
        vkml_map memos, buffers, implied, kernels, callees, files, stores, tunings;
        size_t draft_count, buffer_count;
        const vkml_error *failure; /* of compiling `failed_kernel`; or NULL */
        size_t failed_kernel;
    } kept; /* from draft to draft; all below starts afresh */

    vkml_formulas *formulas;
    bool is_draft, in_reference, has_variables;
    VKML_LIST(struct vkml_batch) batches; /* of the kernels that are to be compiled */
    VKML_LIST(struct vkml_likeness) likenesses;
    vkml_map images;
    vkml_map spare_values; /* by job: those of a call that has ended, for its next */
    vkml_text key;         /* for a moment */

    vkml_binding_state binding;
    uint32_t serial;
    uint64_t pin_count;
    size_t alternative_count;
    vkml_map pinned;                       /* each formula to the latest binding that pinned it */
    vkml_levels decided, patched;          /* what has been read, by pins and by patches */
    uint64_t passes[VKML_MAX_NESTING + 1]; /* by level */
};

/* ---- binder.c: faults, warnings, memory and scopes. */

/* With a mistake in the job. Where a `place` is NULL, the scope's serves. */
_Noreturn void vkml_refuse(const vkml_scope *s, const vkml_json *place, const char *format, ...)
    VKML_PRINTF(3, 4);

/* The same in two halves, between which the message can be added to. An error that has a place
 * already keeps it. */
#define vkml_complain(s, ...) vkml_error_set((s)->err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)
_Noreturn void vkml_throw_at(const vkml_scope *s, const vkml_json *place);

/* For the results of other layers' calls, which have been given `s->err`. */
static inline void bind_must_at(const vkml_scope *s, const vkml_json *place, bool succeeded)
{
    if (!succeeded) {
        vkml_throw_at(s, place);
    }
}

static inline void bind_must(const vkml_scope *s, bool succeeded)
{
    bind_must_at(s, NULL, succeeded);
}

static inline void *bind_must_have(const vkml_scope *s, const void *made)
{
    bind_must(s, made != NULL);
    return (void *)made;
}

/* These emit an event, unless an earlier draft or pass has. */
void vkml_tell(vkml_bound *bound, vkml_event_kind kind, const char *text);
void vkml_warn(vkml_bound *bound, const vkml_json *json, const char *format, ...) VKML_PRINTF(3, 4);

/* Memory that lasts as long as the draft; and with KEEP, as long as the result. */
#define BIND_NEW(s, type, count)                                                                   \
    ((type *)bind_must_have(s, VKML_NEW((s)->binder->arena, type, count, (s)->err)))
#define BIND_COPY(s, items, count)                                                                 \
    bind_must_have(                                                                                \
        s, vkml_arena_copy((s)->binder->arena, items, sizeof *(items) * (count), (s)->err))
#define BIND_FORMAT(s, ...)                                                                        \
    ((const char *)bind_must_have(s, vkml_format((s)->binder->arena, (s)->err, __VA_ARGS__)))
#define BIND_APPEND(s, list, ...)                                                                  \
    bind_must(s, VKML_APPEND((s)->binder->arena, list, (__VA_ARGS__), (s)->err))
#define BIND_KEEP(s, item)                                                                         \
    bind_must_have(s, vkml_arena_copy((s)->binder->kept.arena, item, sizeof *(item), (s)->err))
#define BIND_KEEP_IN(s, list, ...)                                                                 \
    bind_must(s, VKML_APPEND((s)->binder->kept.arena, list, (__VA_ARGS__), (s)->err))

/* As vkml_map_make, for a map of the draft's and for one that is kept. */
void *vkml_draft_entry(const vkml_scope *s, vkml_map *map, const void *key, size_t key_bytes,
                       size_t value_bytes);
void *vkml_kept_entry(const vkml_scope *s, vkml_map *map, const void *key, size_t key_bytes,
                      size_t value_bytes);

vkml_memo *vkml_memo_of(const vkml_scope *s, const vkml_json *json);
const vkml_gpu_info *vkml_scope_device(const vkml_scope *s);

/* Each value starts with its default. */
vkml_frame vkml_frame_of(const vkml_scope *s, const vkml_job *job);

/* For a call that has been bound. Its values, which are most of its memory, may serve another. */
void vkml_frame_leave(const vkml_scope *s);

/* The scope of the frame's top level, which sees no counters. */
vkml_scope vkml_frame_scope(const vkml_scope *s, vkml_frame *frame);

/* Whether this is being worked out already, and so depends on itself. */
bool vkml_is_pending(const vkml_scope *s, const void *subject);

/* For a string that is made while binding, whose names are those of the scope's job. */
vkml_names vkml_scope_names(const vkml_scope *s);
const vkml_expr *vkml_read_typed(const vkml_scope *s, const char *text);

/* ---- loop.c: formulas, and the bindings that pinning them calls for. */

vkml_amount vkml_apply(const vkml_scope *s, vkml_operator op, vkml_amount a, vkml_amount b);
vkml_formula vkml_variable(const vkml_scope *s, unsigned level);
vkml_number vkml_pin(const vkml_scope *s, vkml_amount amount);

/* Pins whether the amount is other than zero; and whether a test holds. */
bool vkml_is_true(const vkml_scope *s, vkml_amount amount);
bool vkml_holds(const vkml_scope *s, vkml_amount a, vkml_operator op, vkml_amount b);

/* Its value on this pass, which is not pinned; and that for a message. */
vkml_number vkml_present(const vkml_scope *s, vkml_amount amount);
vkml_digits vkml_show(const vkml_scope *s, vkml_amount amount);

/* Of what has been worked out since the binder had this `pin_count`. */
vkml_validity vkml_validity_since(const vkml_scope *s, uint64_t pin_count);
bool vkml_is_valid(const vkml_scope *s, vkml_validity valid);

/* Has scratch grow to the most that the slice's shape comes to on any pass. */
void vkml_size_by_counter(const vkml_scope *s, const vkml_slice *whole);

/* Goes back to where the buffer was named, and to those passes, once all steps have been bound. */
vkml_scope vkml_return_to(const vkml_declaration *declaration);

/* Binds by `bind` under a choice, which then tells whether a change of the host's is served. */
typedef void vkml_bind_fn(const vkml_scope *s);
void vkml_bind_for_host(const vkml_scope *s, vkml_bind_fn *bind);

/* ---- evaluate.c */

/* A bare name as an expression, and as a buffer's. */
#define BIND_NAME(name, place) (&(vkml_expr){VKML_EXPR_NAME, .json = (place), .symbol = (name)})
#define BIND_VIEW(name, place) (&(vkml_view_expr){.json = (place), .symbol = (name)})

vkml_value vkml_evaluate(const vkml_scope *s, const vkml_expr *expr);
bool vkml_try_evaluate(const vkml_scope *s, const vkml_expr *expr, vkml_value *value);

/* Of a value that must be a number, and is that of `expr`. */
vkml_amount vkml_need_number(const vkml_scope *s, const vkml_expr *expr, vkml_value value);

const vkml_variant_expr *vkml_choose_variant(const vkml_scope *s, const vkml_definition *chooser);

/* Whether a counter, a param or the like has this name. `symbol` may be NULL. */
bool vkml_scope_has(const vkml_scope *s, const vkml_symbol *symbol);

/* Whether a word of the text names a param, a counter or the device. */
bool vkml_scope_is_mentioned(const vkml_scope *s, const char *text);

/* ---- values.c: expressions as the kinds of value that keys take. One that is NULL gives `absent`,
 * or else zero or NULL. */

/* These keep formulas. */
vkml_amount vkml_evaluate_amount(const vkml_scope *s, const vkml_expr *expr, double absent);
vkml_amount vkml_evaluate_count(const vkml_scope *s, const vkml_expr *expr, uint64_t absent);
vkml_dims vkml_evaluate_dims(const vkml_scope *s, const vkml_expr *expr);

/* And these pin them. */
vkml_number vkml_evaluate_number(const vkml_scope *s, const vkml_expr *expr, double absent);
uint64_t vkml_evaluate_whole(const vkml_scope *s, const vkml_expr *expr, uint64_t absent);
bool vkml_evaluate_flag(const vkml_scope *s, const vkml_expr *expr, bool absent);
const char *vkml_evaluate_text(const vkml_scope *s, const vkml_expr *expr);
vkml_dtype vkml_evaluate_dtype(const vkml_scope *s, const vkml_expr *expr, vkml_dtype absent);

/* The index of the text among `words`, which end with NULL. */
unsigned vkml_evaluate_word(const vkml_scope *s, const vkml_expr *expr, const char *const *words);

/* A path from the folder of the file that has it, by vkml_bundle_path or its like. */
typedef const char *vkml_locate_fn(const vkml_bundle *bundle, vkml_arena *arena, const char *file,
                                   const char *path, vkml_error *err);
const char *vkml_evaluate_path(const vkml_scope *s, const vkml_expr *expr, vkml_locate_fn *locate);

typedef struct {
    const vkml_expr *items;
    size_t count;
} vkml_exprs;

/* The items of a list or an object; anything else is its own only item, and NULL has none. */
vkml_exprs vkml_items_of(const vkml_expr *expr);

/* One below zero counts from the end. `count` if there is no such item. */
size_t vkml_index_among(vkml_number index, size_t count);

/* What comes before item `i` in "a, b or c". */
const char *vkml_separator(size_t i, size_t count);

/* A list, whose items are left to be set. */
vkml_value vkml_list_value(const vkml_scope *s, size_t count);

/* The items of a list have commas between them. */
void vkml_value_append(const vkml_scope *s, vkml_value value, vkml_text *text);
const char *vkml_value_text(const vkml_scope *s, vkml_value value, const vkml_json *place);

vkml_amount vkml_dims_count(const vkml_scope *s, const vkml_dims *dims, uint32_t from, uint32_t to);
vkml_shape vkml_dims_pin(const vkml_scope *s, vkml_dims dims);
vkml_shape_text vkml_dims_format(const vkml_scope *s, vkml_dims dims);

/* ---- questions.c: what an expression asks of the device, or of a buffer. */

vkml_value vkml_answer(const vkml_scope *s, const vkml_expr *question);

/* The job must state these, so that they do not depend on a kernel. */
vkml_dims vkml_stated_dims(const vkml_scope *s, const vkml_slice *slice);
vkml_dtype vkml_stated_dtype(const vkml_scope *s, const vkml_slice *slice);

/* ---- find.c: buffers and slices as steps name them. */

/* Whether any buffer has this name. `symbol` may be NULL. */
bool vkml_has_buffer(const vkml_scope *s, const vkml_symbol *symbol);

vkml_slice vkml_find_slice(const vkml_scope *s, const vkml_view_expr *view);
bool vkml_try_find(const vkml_scope *s, const vkml_view_expr *view, vkml_slice *slice);

/* For a step that works on the buffer, which must not be null. */
vkml_slice vkml_use_slice(const vkml_scope *s, const vkml_view_expr *view);

/* What an argument gives: a name, a slice, null or a buffer written in place. */
vkml_slice vkml_read_slice(const vkml_scope *s, const vkml_literal *argument);

/* ---- slice.c */

static inline vkml_slice vkml_slice_whole(vkml_job_buffer *buffer, const vkml_json *json)
{
    return (vkml_slice){buffer, json, .first = vkml_amount_of(0)};
}

/* Applies the view's subscripts. */
void vkml_slice_narrow(const vkml_scope *s, vkml_slice *slice, const vkml_view_expr *view);

vkml_dims vkml_slice_dims(const vkml_slice *slice);

/* In what its buffer's shape counts; 0 for null. */
vkml_amount vkml_slice_count(const vkml_scope *s, const vkml_slice *slice);
vkml_amount vkml_slices_overlap(const vkml_scope *s, const vkml_slice *a, const vkml_slice *b);

/* Whether its place in bytes can be told yet. If not, the binding becomes a draft. */
bool vkml_slice_is_ready(const vkml_scope *s, const vkml_slice *slice);

/* Where it is on the device; nowhere for null, for an empty buffer, and if it is not ready. */
vkml_span vkml_slice_span(const vkml_scope *s, const vkml_slice *slice);

/* Pins its shape, but not its place. */
vkml_view vkml_slice_view(const vkml_scope *s, vkml_slice slice);

static inline vkml_amount vkml_span_size(vkml_span span)
{
    return (vkml_amount){vkml_amount_of(span.size_bytes).number, span.size_formula};
}

/* ---- declare.c */

/* The buffer that `keys` describe, made once for each distinct value of them. If `is_scratch`, a
 * shape that reads a counter makes no other buffer. */
vkml_slice vkml_declare(const vkml_scope *s, const vkml_buffer_expr *keys, bool is_scratch);

vkml_job_buffer *vkml_declare_external(const vkml_scope *s, const vkml_host_buffer *given,
                                       const vkml_json *json);

/* Makes this the place where the buffer's contents are evaluated. */
void vkml_note_naming(const vkml_scope *s, vkml_declaration *it);

/* Gives a buffer that has no type the one that a `dtype` key would; or with VKML_DTYPE_NONE, leaves
 * it that of its layout. Either way its `data` or `file` then has a shape. */
void vkml_buffer_measure(const vkml_scope *s, vkml_job_buffer *buffer, vkml_dtype dtype);

/* ---- signature.c */

/* Each of a buffer's keys that is an expression, with NULL for those that it lacks. */
typedef struct {
    const vkml_expr *items[12];
} vkml_key_exprs;

vkml_key_exprs vkml_buffer_exprs(const vkml_buffer_expr *keys);

/* Appends bytes that are the same on two passes only if one buffer can serve both. */
void vkml_buffer_sign(const vkml_scope *s, const vkml_buffer_expr *keys, bool with_shape,
                      vkml_text *bytes);

/* ---- typing.c */

/* Gives it a place in the plan, unless it has one. */
void vkml_buffer_enlist(const vkml_scope *s, vkml_job_buffer *buffer);

/* Types the buffer by a use, or holds the use against the type that it has. */
void vkml_buffer_type_by(const vkml_scope *s, vkml_job_buffer *buffer, vkml_buffer_use use);

/* Notes that a step treats two buffers alike, so that either may take its type from the other. */
void vkml_buffers_liken(const vkml_scope *s, vkml_job_buffer *a, vkml_job_buffer *b);

/* Gives each buffer in the plan a layout, if no parameter has. */
void vkml_buffers_type(const vkml_scope *s);

/* Describes them to the plan, with their sizes, and their contents or recipes. */
void vkml_buffers_describe(const vkml_scope *s);

/* ---- recipe.c */

/* How its contents lie on the host: in its file, or as they are generated. */
bool vkml_buffer_host_layout(vkml_arena *arena, const vkml_job_buffer *buffer, vkml_layout *layout,
                             vkml_error *err);

/* Devices lack formats of three channels, and the fourth of an image that has none reads as one. */
void vkml_set_alpha(const vkml_job_buffer *buffer, const vkml_data *contents);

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

vkml_data_source vkml_find_source(const vkml_scope *s, const vkml_expr *file,
                                  const vkml_expr *tensor);

/* Loads it for the length of the draft. */
bool vkml_try_load(const vkml_scope *s, const vkml_data_source *source, vkml_dtype dtype,
                   vkml_tensor *tensor);

/* The recipe of a buffer that has a `file`. */
vkml_recipe vkml_load_recipe(const vkml_scope *s, const vkml_declaration *it, vkml_dtype dtype);

/* Reads the key `layers`, and gives the flat shape of the buffer. */
vkml_shape vkml_layers_read(const vkml_scope *s, const vkml_expr *layers, vkml_widths *widths);

/* Whether writing it would change what fills a buffer. */
bool vkml_source_is_input(const vkml_data_source *source);

/* The file must be able to hold the tensor, whose data is not yet needed. */
void vkml_check_output(const vkml_scope *s, const vkml_output *output);

void vkml_bind_save(const vkml_scope *s, const vkml_save_expr *save);

/* ---- encode.c: literals as bytes. The reflected type decides how each is read. */

/* Binds the kernel's globals and the fields of `parameters`, from the step's `args` or by name. Any
 * other key there must be a field of the struct `names`. */
void vkml_encode_arguments(const vkml_scope *s, const vkml_kernel *kernel, vkml_cursor parameters,
                           const vkml_type *names);

static inline const vkml_json *vkml_arguments_place(const vkml_step *step)
{
    return step->args ? step->args->json : step->json;
}

/* A string that comes to a list, as if that were written out; anything else as it is. */
vkml_literal vkml_read_data(const vkml_scope *s, const vkml_literal *data);

/* The shape of nested lists, in elements of `layout`; or with NULL in scalars. */
vkml_shape vkml_data_shape(const vkml_scope *s, const vkml_json *data, const vkml_layout *layout);

/* For data that vkml_data_shape has found to hold `scalars` scalars. */
vkml_data vkml_encode_data(const vkml_scope *s, const vkml_layout *layout, const vkml_literal *data,
                           uint64_t scalars);

/* One element, from a number for all of its scalars or from a value of its type. */
vkml_data vkml_encode_fill(const vkml_scope *s, const vkml_layout *layout,
                           const vkml_literal *fill);

/* ---- resource.c: the parameters that take a buffer or a sampler. */

static inline bool vkml_takes_buffer(const vkml_type *type)
{
    return type->kind == VKML_TYPE_POINTER || type->kind == VKML_TYPE_BUFFER ||
           type->kind == VKML_TYPE_TEXEL_BUFFER || type->kind == VKML_TYPE_TEXTURE;
}

void vkml_bind_resource(const vkml_scope *s, const vkml_cursor *cursor,
                        const vkml_literal *argument);
void vkml_bind_slice(const vkml_scope *s, const vkml_cursor *cursor, const vkml_slice *slice);

/* ---- steps.c, and the files for the larger kinds of step. */

/* These bind the scope's step. */
vkml_bind_fn vkml_bind_step, vkml_bind_dispatch, vkml_bind_call, vkml_bind_loop;

void vkml_bind_steps(const vkml_scope *s, const vkml_steps *steps);

/* Gives it the origin of the scope's step, and the step's name if that has one. */
void vkml_add_command(const vkml_scope *s, vkml_command command);
void vkml_add_stop(const vkml_scope *s, vkml_stop_work work, uint64_t every);

vkml_stop_work vkml_bind_expectations(const vkml_scope *s, const vkml_expectation_exprs *all);

/* Compiles all the kernels that the draft lacks. One that fails keeps its error for the next draft,
 * which knows how the job came to ask for it. */
void vkml_compile_batches(const vkml_scope *s);

/* Binds the arguments of a plain function's kernel, which may add commands that come before. Gives
 * the number of calls. */
uint32_t vkml_bind_function(const vkml_scope *s, const vkml_kernel *kernel, vkml_cursor parameters);

/* The buffer that vkml made for a function's output of this name; or NULL. */
vkml_job_buffer *vkml_find_output(const vkml_scope *s, const char *name);

/* ---- call.c and takes.c */

/* Throws VKML_ERR_UNSUPPORTED if a `requires`, which may be NULL, is false. */
void vkml_check_requirement(const vkml_scope *s, const vkml_expr *requirement);

/* Holds a frame against all that its job asks of it, and binds the job's steps. */
void vkml_bind_body(const vkml_scope *s);

/* Binds the frame's job as the host calls it. */
void vkml_bind_host_call(const vkml_scope *host);

/* The buffer that "call.buffer" names, where `name` may have more dots; NULL if there is no such
 * call. */
vkml_job_buffer *vkml_find_in_call(const vkml_scope *s, const char *name);

/* The value of a name that `takes` binds. */
vkml_value vkml_take_value(const vkml_scope *s, const vkml_definition *name);
void vkml_check_take(const vkml_scope *s, const vkml_take *take);

/* ---- tuning.c */

/* Gives the job that runs alone its overrides, its case and its tuning; and a callee, whose params
 * and buffers have been passed, its presets and the choice that is stored for them. */
void vkml_tune_alone(const vkml_scope *s);
void vkml_tune_callee(const vkml_scope *s);

vkml_tune_space vkml_read_tune_space(const vkml_scope *s);

/* ---- reference.c and warnings.c, for a job that runs alone and has been bound. */

/* Keeps the reference from changing what the job's `expect` judges, and warns if it reads what the
 * steps have changed. */
void vkml_guard_reference(const vkml_scope *s);

void vkml_warn_of_slips(const vkml_scope *s);

#endif
