/* Warns of the slips in a job that running it passes over, since a case evaluates only what it
 * needs. Each warning holds for every case, device and override. */
#include "runtime/job/bind/binder.h"

/* Looks for what is wrong with any values, in any branch: the syntax, and the names. */
static bool is_sound(const vkml_scope *s, const vkml_expr *expr)
{
    vkml_expr_kind kind = expr->kind;
    if (kind == VKML_EXPR_MISTAKE || kind == VKML_EXPR_PROPERTY || kind == VKML_EXPR_FEATURE ||
        (kind == VKML_EXPR_NAME && !vkml_scope_has(s, expr->symbol))) {
        return vkml_try_evaluate(s, expr, &(vkml_value){0});
    }
    const vkml_symbol *subject = kind >= VKML_EXPR_DIM ? expr->views[0]->symbol : NULL;
    bool sound = !subject || subject->take || vkml_has_buffer(s, subject) ||
                 vkml_try_find(s, BIND_VIEW(subject, NULL), &(vkml_slice){0});
    VKML_EACH(const vkml_expr, operand, &expr->operands) {
        sound = sound && is_sound(s, operand);
    }
    return sound;
}

static void warn_of_fault(const vkml_scope *s, const vkml_json *json)
{
    if (s->err->status == VKML_ERR_INPUT) {
        vkml_warn(s->binder->bound, json, "%s (this case does not evaluate it)", s->err->message);
    }
}

static void read_strings(const vkml_scope *s, const vkml_expr *expr)
{
    if (expr && expr->json->kind == VKML_JSON_STRING && !is_sound(s, expr)) {
        warn_of_fault(s, expr->json);
    }
    for (size_t i = 0; expr && i < expr->json->count; i++) {
        read_strings(s, &expr->operands.items[i]);
    }
}

static void read_buffer(const vkml_scope *s, const vkml_buffer_expr *keys)
{
    vkml_key_exprs exprs = vkml_buffer_exprs(keys);
    for (size_t i = 0; i < VKML_COUNT(exprs.items); i++) {
        read_strings(s, exprs.items[i]);
    }
    const vkml_expr *type = keys->contents.dtype;
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (type && type->kind == VKML_EXPR_TEXT && !vkml_dtype_parse(type->text, &dtype, s->err)) {
        warn_of_fault(s, type->json);
    }
    /* Any other string among the contents could name an enum's case, or a pointer's buffer. */
    if (dtype && dtype != VKML_U64 && keys->contents.fill) {
        read_strings(s, keys->contents.fill->expr);
    }
}

static void read_definition(const vkml_scope *s, const vkml_definition *it)
{
    read_strings(s, it->value);
    read_strings(s, it->tune);
    for (size_t i = 0; it->chooser && i < it->chooser->variants.count; i++) {
        read_strings(s, it->by_variant[i]);
    }
    VKML_EACH(const vkml_variant_expr, variant, &it->variants) {
        read_strings(s, variant->when);
    }
}

static bool is_fixed(const vkml_expr *expr)
{
    return !expr || expr->kind == VKML_EXPR_NUMBER || expr->kind == VKML_EXPR_TEXT;
}

/* Whether `specialize` or `defines` reads a param or the device. */
static bool has_varying_member(const vkml_scope *s, const vkml_expr *object)
{
    for (size_t i = 0; object && i < object->operands.count; i++) {
        const vkml_expr *member = &object->operands.items[i];
        if (member->kind == VKML_EXPR_EITHER ? vkml_scope_is_mentioned(s, member->source)
                                             : !is_fixed(member)) {
            return true;
        }
    }
    return false;
}

/* Whether another case could run other steps or kernels. A kernel takes params and buffers by name,
 * so only one that is compiled tells which it needs. */
static bool may_vary(const vkml_scope *s, const vkml_steps *steps)
{
    bool varies = false;
    VKML_EACH(const vkml_step, step, steps) {
        const struct vkml_dispatch_expr *it = &step->dispatch;
        varies |= step->condition || step->kind == VKML_STEP_VARIANT ||
                  (step->kind == VKML_STEP_CALL && !is_fixed(step->call.path)) ||
                  (step->kind == VKML_STEP_LOOP &&
                   (!is_fixed(step->loop.count) || may_vary(s, &step->loop.body))) ||
                  (step->kind == VKML_STEP_DISPATCH &&
                   (!is_fixed(it->path) || !is_fixed(it->entry) || !is_fixed(it->function) ||
                    !is_fixed(it->derivative) || has_varying_member(s, it->specialize) ||
                    has_varying_member(s, it->compile.defines)));
    }
    return varies;
}

/* A name in any string may be in a branch that another case takes. */
static bool is_unused(const vkml_scope *s, const vkml_definition *it)
{
    return !it->symbol->mentioned && !s->frame->values[it->index].valid;
}

static void find_unused(const vkml_scope *s)
{
    VKML_EACH(vkml_definition *const, each, &s->frame->job->definitions) {
        const vkml_definition *it = *each;
        if (it->value && !it->matrix && is_unused(s, it)) {
            vkml_warn(s->binder->bound, it->value->json, "nothing uses the %s '%s'",
                      it->is_param ? "param" : "value", it->symbol->name);
        }
    }
    VKML_EACH(const vkml_symbol *const, slot, &s->frame->job->slots) {
        const vkml_symbol *it = *slot;
        if (it->buffer && !it->mentioned && !it->take && vkml_is_name(it->name) &&
            !vkml_memo_of(s, it->buffer->json)->buffer) {
            vkml_warn(s->binder->bound, it->buffer->json, "nothing uses the buffer '%s'", it->name);
        }
    }
}

static void find_idle_texture_keys(vkml_bound *bound)
{
    VKML_EACH(vkml_job_buffer *const, each, &bound->buffers) {
        const vkml_declaration *it = (*each)->declaration;
        const vkml_expr *idle[] = {(*each)->is_image ? NULL : it->keys.format,
                                   it->is_texture ? NULL : it->keys.mips};
        for (size_t i = 0; i < VKML_COUNT(idle); i++) {
            if (idle[i]) {
                vkml_warn(bound, idle[i]->json,
                          "'%s' has no effect, as no step binds '%s' to a texture",
                          idle[i]->json->key, (*each)->name);
            }
        }
    }
}

/* Unlike an unused param, this holds of one case: it is the same as its neighbours on the axis. */
static void find_idle_axes(const vkml_scope *s)
{
    VKML_EACH(vkml_definition *const, each, &s->frame->job->axes) {
        const vkml_definition *it = *each;
        if (is_unused(s, it) && it->matrix->operands.count > 1) {
            vkml_warn_weak(s->binder->bound, it->matrix->json,
                           "nothing reads the axis '%s', so its cases are all the same",
                           it->symbol->name);
        }
    }
}

/* The random buffers that one dispatch reads. */
typedef struct {
    vkml_bound *bound;
    const vkml_job_buffer *seen[16];
    size_t count;
} twin_finder;

static bool are_twins(const vkml_random *a, const vkml_random *b)
{
    return a->distribution == b->distribution && a->seed == b->seed && a->a.real == b->a.real &&
           a->b.real == b->b.real;
}

static void note_input(void *context, vkml_access access)
{
    twin_finder *it = context;
    const vkml_job_buffer *buffer = access.span.buffer < it->bound->buffers.count
                                        ? it->bound->buffers.items[access.span.buffer]
                                        : NULL;
    if (!buffer || !access.reads || buffer->recipe.kind != VKML_RECIPE_RANDOM) {
        return;
    }
    for (size_t i = 0; i < it->count; i++) {
        if (it->seen[i] != buffer &&
            are_twins(&it->seen[i]->recipe.random, &buffer->recipe.random)) {
            vkml_warn_weak(it->bound, buffer->json,
                           "'%s' and '%s' hold the same random values, so a kernel that mixes them "
                           "up would pass; give each a \"seed\" of its own",
                           it->seen[i]->name, buffer->name);
        }
    }
    if (it->count < VKML_COUNT(it->seen)) {
        it->seen[it->count++] = buffer;
    }
}

static bool find_twins(void *context, vkml_command *command, vkml_error *err)
{
    (void)err;
    twin_finder it = {.bound = context};
    vkml_command_accesses(&it.bound->desc, command, note_input, &it);
    return true;
}

void vkml_warn_of_slips(const vkml_scope *s)
{
    vkml_bound *bound = s->binder->bound;
    const vkml_job *job = s->frame->job;
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        read_definition(s, *it);
    }
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        if ((*slot)->buffer) {
            read_buffer(s, (*slot)->buffer);
        }
    }
    find_idle_axes(s);
    if (!job->has_spelled_views && !has_varying_member(s, job->compile.defines) &&
        !may_vary(s, &job->steps) && !may_vary(s, &job->reference)) {
        /* A callee may bind a buffer under a condition of its own. */
        if (!bound->desc.callers.count) {
            find_idle_texture_keys(bound);
        }
        find_unused(s);
    }
    if (bound->check_count || job->gradcheck.json) {
        vkml_commands_visit(&bound->desc.commands, find_twins, bound, s->err);
    }
}
