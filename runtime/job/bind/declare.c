/* Reads a buffer's keys, and decides whether it is one that an earlier pass or draft has made. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_BUFFERS = 100000 /* of one case */
};

/* Bytes that differ wherever the values of a buffer's keys do. What a string means waits for the
 * buffer's type, so each is signed by whatever it can be; a wrong one is reported when it is read
 * in earnest. */
typedef struct {
    const vkml_scope *scope;
    vkml_text bytes;
    vkml_error *ignored;
} signature;

static void sign_expr(signature *it, const vkml_expr *expr);

static void sign_view(signature *it, const vkml_view_expr *view)
{
    const vkml_symbol *symbol = view ? view->symbol : NULL;
    const vkml_buffer_slot *slot = symbol && (symbol->buffer || symbol->take)
                                       ? &it->scope->frame->buffers[symbol->slot]
                                       : NULL;
    if (slot && slot->state.given && slot->slice->buffer) {
        vkml_binder *binder = it->scope->binder;
        vkml_dims dims = vkml_slice_dims(slot->slice);
        vkml_shape shape = slot->slice->has_dims ? vkml_dims_pin(binder, &dims) : (vkml_shape){0};
        const uint64_t place[] = {(uintptr_t)slot->slice->buffer,
                                  vkml_pin(binder, slot->slice->first).magnitude};
        vkml_text_append(&it->bytes, place, sizeof place);
        vkml_text_append(&it->bytes, shape.dims, sizeof shape.dims);
    }
    for (size_t i = 0; view && i < view->subscripts.count; i++) {
        sign_expr(it, view->subscripts.items[i].begin);
        sign_expr(it, view->subscripts.items[i].end);
    }
    sign_expr(it, view ? view->spelling : NULL);
}

static void sign_expr(signature *it, const vkml_expr *expr)
{
    vkml_value value;
    if (!expr || expr->kind == VKML_EXPR_MISTAKE) {
        return;
    }
    if (vkml_evaluate(it->scope, expr, &value, it->ignored)) {
        vkml_value_append(it->scope->binder, &value, &it->bytes);
        vkml_text_append(&it->bytes, "", 1);
        return;
    }
    VKML_EACH(const vkml_expr, operand, &expr->operands) {
        sign_expr(it, operand);
    }
    for (size_t i = 0; expr->kind >= VKML_EXPR_DIM && i < VKML_COUNT(expr->views); i++) {
        sign_view(it, expr->views[i]);
    }
}

static void sign_literal(signature *it, const vkml_literal *literal)
{
    for (size_t i = 0; literal && literal->items && i < literal->json->count; i++) {
        sign_literal(it, &literal->items[i]);
    }
    if (literal && literal->expr) {
        sign_expr(it, literal->expr);
        sign_view(it, literal->view);
    }
}

static void sign_keys(signature *it, const vkml_buffer_expr *keys, bool with_shape)
{
    const vkml_expr *exprs[] = {with_shape ? keys->shape : NULL,
                                keys->layers,
                                keys->range,
                                keys->reinterpret,
                                keys->format,
                                keys->mips,
                                keys->random.uniform,
                                keys->random.normal,
                                keys->random.seed,
                                keys->contents.file,
                                keys->contents.tensor,
                                keys->contents.dtype};
    for (size_t i = 0; i < VKML_COUNT(exprs); i++) {
        sign_expr(it, exprs[i]);
    }
    sign_literal(it, keys->contents.data);
    sign_literal(it, keys->contents.fill);
}

/* Takes the shape of the contents, or holds it against the one that is stated. */
static bool take_shape(vkml_job_buffer *buffer, const vkml_shape *shape, vkml_error *err)
{
    vkml_declaration *it = buffer->declaration;
    if (!it->has_shape) {
        buffer->shape = *shape;
        it->has_shape = true;
    }
    return vkml_shape_count(shape) == vkml_shape_count(&buffer->shape) ||
           vkml_json_fail(err, (it->keys.layers ? it->keys.layers : it->keys.shape)->json,
                          "the shape is %s, but the contents have the shape %s",
                          vkml_shape_format(&buffer->shape).text, vkml_shape_format(shape).text);
}

bool vkml_buffer_measure(vkml_job_buffer *buffer, vkml_error *err)
{
    const vkml_declaration *it = buffer->declaration;
    const vkml_contents_expr *contents = &it->keys.contents;
    vkml_shape shape = buffer->recipe.file.shape;
    if (contents->data) {
        return vkml_data_shape(contents->data->json, buffer->dtype ? NULL : &buffer->layout, &shape,
                               err) &&
               take_shape(buffer, &shape, err);
    }
    if (contents->file && !buffer->recipe.file.dtype) {
        vkml_layout layout;
        if (!vkml_buffer_host_layout(it->scope.binder->lasting, buffer, &layout, err)) {
            return false;
        }
        if (shape.dims[0] % layout.stride_bytes) {
            return vkml_json_fail(err, contents->file->json,
                                  "the file has %" PRIu64 " bytes, and each %s takes %" PRIu64,
                                  shape.dims[0], layout.type->name, layout.stride_bytes);
        }
        shape.dims[0] /= layout.stride_bytes;
    }
    return !contents->file || take_shape(buffer, &shape, err);
}

static bool load_file(vkml_job_buffer *buffer, vkml_dtype dtype, vkml_error *err)
{
    const vkml_declaration *it = buffer->declaration;
    vkml_binder *binder = it->scope.binder;
    vkml_data_source source;
    if (!vkml_data_source_read(&it->scope, it->keys.contents.file, it->keys.contents.tensor,
                               &source, err)) {
        return false;
    }
    vkml_recipe *recipe = &buffer->recipe;
    *recipe = (vkml_recipe){
        VKML_RECIPE_FILE, source.json, .path = source.file->resolved_path,
        .tensor = vkml_format(binder->lasting, err, "%s", source.tensor ? source.tensor : "")};
    return recipe->tensor &&
           (vkml_layers_apply(&it->widths, source.path)
                ? vkml_layers_load(binder, &source, &it->widths, dtype, &recipe->file, err)
                : vkml_data_source_load_input(binder, &source, dtype, &recipe->file, err));
}

static bool read_shape(vkml_job_buffer *buffer, vkml_error *err)
{
    vkml_declaration *it = buffer->declaration;
    const vkml_expr *key = it->keys.layers ? it->keys.layers : it->keys.shape;
    vkml_dims dims = {.rank = 1};
    it->has_shape = key != NULL;
    if (!key || it->keys.layers) {
        return !key || vkml_layers_read(&it->scope, key, &it->widths, &buffer->shape, err);
    }
    if (!it->sized_by_counter && !vkml_evaluate_dims(&it->scope, key, &dims, err)) {
        return false;
    }
    buffer->shape = vkml_dims_pin(it->scope.binder, &dims);
    return vkml_shape_count(&buffer->shape) <= VKML_MAX_BUFFER_BYTES ||
           vkml_json_fail(err, key->json,
                          "the shape %s is over the limit of 2^40 bytes for a buffer",
                          vkml_shape_format(&buffer->shape).text);
}

static bool read_keys(vkml_job_buffer *buffer, vkml_error *err)
{
    vkml_declaration *it = buffer->declaration;
    const vkml_buffer_expr *keys = &it->keys;
    vkml_dtype dtype = keys->layers ? VKML_F32 : VKML_DTYPE_NONE;
    if (!vkml_evaluate_dtype(&it->scope, keys->contents.dtype, &dtype, err) ||
        !vkml_evaluate_flag(&it->scope, keys->reinterpret, &buffer->reinterpret, err) ||
        !read_shape(buffer, err) || (keys->contents.file && !load_file(buffer, dtype, err))) {
        return false;
    }
    dtype = keys->contents.file ? buffer->recipe.file.dtype : dtype;
    if (dtype && !vkml_buffer_set_dtype(buffer, dtype, err)) {
        return false;
    }
    it->dtype_stated = dtype != VKML_DTYPE_NONE;
    it->shape_stated = it->has_shape;
    buffer->poisoned = !keys->contents.data && !keys->contents.fill && !keys->contents.file &&
                       !keys->range && !keys->random.uniform && !keys->random.normal;
    return true;
}

/* An item of a list goes by the list's key. */
static const char *buffer_name(vkml_arena *arena, const vkml_json *json, vkml_error *err)
{
    if (json->key) {
        return json->key;
    }
    const char *list = buffer_name(arena, json->parent, err);
    return list ? vkml_format(arena, err, "%s.%td", list, json - json->parent->items) : NULL;
}

static void note_naming(vkml_declaration *it, const vkml_scope *scope)
{
    it->scope = *scope;
    memcpy(it->passes, scope->binder->passes, sizeof it->passes);
}

static bool create(const vkml_scope *scope, const vkml_buffer_expr *keys, bool sized_by_counter,
                   vkml_job_buffer *buffer, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    if (binder->buffer_count == MAX_BUFFERS) {
        return vkml_json_fail(err, keys->json,
                              "the case has more than the limit of %d buffers; in a loop, take "
                              "slices of one",
                              MAX_BUFFERS);
    }
    vkml_declaration *it = VKML_NEW(binder->lasting, vkml_declaration, 1, err);
    vkml_job_buffer made = {buffer_name(binder->lasting, keys->json, err), keys->json,
                            .is_own = !scope->frame->site->depth, .declaration = it};
    if (!it || !made.name) {
        return false;
    }
    *it = (vkml_declaration){*keys, .sized_by_counter = sized_by_counter};
    if (keys->contents.data) {
        it->data = *keys->contents.data;
        it->keys.contents.data = &it->data;
    }
    note_naming(it, scope);
    if (!read_keys(&made, err)) {
        return false;
    }
    binder->buffer_count++;
    *buffer = made;
    return true;
}

/* Scratch with nothing in it but poison or a fill is the same at any size. The host's variables
 * must not size it, since their values to come are not known. */
static bool read_dims_by_counter(const vkml_scope *scope, const vkml_buffer_expr *keys,
                                 vkml_slice *slice, vkml_error *err)
{
    if (!keys->shape || keys->contents.data || keys->contents.file || keys->range ||
        keys->random.uniform || keys->random.normal) {
        return true;
    }
    vkml_levels levels = 0;
    bool ok = vkml_evaluate_dims(scope, keys->shape, &slice->dims, err);
    for (uint32_t axis = 0; ok && axis < slice->dims.rank; axis++) {
        levels |= vkml_formula_levels(scope->binder->formulas, slice->dims.items[axis].formula);
    }
    slice->has_dims = levels && !(levels & 1);
    return ok;
}

static bool find_or_create(const vkml_scope *scope, const vkml_buffer_expr *keys, bool is_scratch,
                           vkml_memo *memo, vkml_slice *slice, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    if (is_scratch && scope->loops && !read_dims_by_counter(scope, keys, slice, err)) {
        return false;
    }
    signature it = {scope, {.arena = binder->arena}, err};
    const uintptr_t identity[] = {(uintptr_t)memo, slice->has_dims};
    vkml_text_append(&it.bytes, identity, sizeof identity);
    if (scope->loops || binder->has_variables) {
        sign_keys(&it, keys, !slice->has_dims);
    }
    vkml_job_buffer *buffer = vkml_text_finish(&it.bytes, err)
                                  ? vkml_map_make(binder->lasting, &binder->buffers, it.bytes.data,
                                                  it.bytes.length, sizeof *buffer, err)
                                  : NULL;
    bool is_new = buffer && !buffer->json;
    if (!buffer || (is_new && !create(scope, keys, slice->has_dims, buffer, err))) {
        return false;
    }
    note_naming(buffer->declaration, scope);
    memo->buffer_count += is_new;
    slice->buffer = memo->buffer = buffer;
    return !slice->has_dims ||
           vkml_size_by_counter(binder, buffer, vkml_slice_count(binder, slice), err);
}

bool vkml_declare(const vkml_scope *scope, const vkml_buffer_expr *keys, bool is_scratch,
                  vkml_slice *slice, vkml_error *err)
{
    vkml_memo *memo = vkml_memo_of(scope, keys->json, err);
    if (!memo || memo->declaring) {
        return memo &&
               vkml_json_fail(err, keys->json, "this buffer's keys depend on the buffer itself");
    }
    memo->declaring = true;
    bool ok = find_or_create(scope, keys, is_scratch, memo, slice, err);
    memo->declaring = false;
    return ok;
}

vkml_job_buffer *vkml_declare_external(const vkml_scope *scope, const vkml_host_buffer *given,
                                       const vkml_json *json, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const void *key[] = {given->gpu};
    vkml_job_buffer *buffer =
        vkml_map_make(binder->lasting, &binder->buffers, key, sizeof key, sizeof *buffer, err);
    if (buffer && !buffer->json) {
        vkml_declaration it = {
            .external = given->gpu, .has_shape = true, .dtype_stated = true, .shape_stated = true};
        *buffer =
            (vkml_job_buffer){given->name,
                              json,
                              .dtype = given->dtype ? given->dtype : VKML_U8,
                              .shape = given->shape,
                              .reinterpret = !given->dtype,
                              .declaration = vkml_arena_copy(binder->lasting, &it, sizeof it, err)};
    }
    if (!buffer || !buffer->declaration) {
        return NULL;
    }
    note_naming(buffer->declaration, scope);
    return buffer;
}
