/* Warns of the slips in a job that running it passes over, since a case evaluates only what it
 * needs. Each warning holds for every case, device and override. */
#include <string.h>

#include "runtime/job/bind/binder.h"

#define warn(scope, json, format, ...)                                                             \
    vkml_tell((scope)->binder->bound, VKML_EVENT_WARNING, "%s:%u:%u: warning: " format,            \
              (json)->path, (json)->line, (json)->column, __VA_ARGS__)

/* Looks for what is wrong with any values, in any branch: the syntax, and the names. */
static bool is_sound(const vkml_scope *scope, const vkml_expr *expr, vkml_error *fault)
{
    switch (expr->kind) {
    case VKML_EXPR_MISTAKE:
    case VKML_EXPR_PROPERTY:
    case VKML_EXPR_FEATURE:
        return vkml_evaluate(scope, expr, &(vkml_value){0}, fault);
    case VKML_EXPR_NAME:
        return vkml_scope_has(scope, expr->symbol) || vkml_refuse_name(scope, expr->symbol, fault);
    default:
        break;
    }
    const vkml_symbol *subject = expr->kind >= VKML_EXPR_DIM ? expr->views[0]->symbol : NULL;
    bool sound = !subject || subject->take || vkml_has_buffer(scope, subject) ||
                 vkml_find_buffer(scope, subject, &(vkml_slice){0}, fault);
    VKML_EACH(const vkml_expr, operand, &expr->operands) {
        sound = sound && is_sound(scope, operand, fault);
    }
    return sound;
}

static void warn_of_fault(const vkml_scope *scope, const vkml_json *json, const vkml_error *fault)
{
    if (fault->status == VKML_ERR_INPUT) {
        warn(scope, json, "%s (this case does not evaluate it)", fault->message);
    }
}

static void read_strings(const vkml_scope *scope, const vkml_expr *expr, vkml_error *fault)
{
    if (expr && expr->json->kind == VKML_JSON_STRING && !is_sound(scope, expr, fault)) {
        warn_of_fault(scope, expr->json, fault);
    }
    for (size_t i = 0; expr && i < expr->json->count; i++) {
        read_strings(scope, &expr->operands.items[i], fault);
    }
}

static void read_buffer(const vkml_scope *scope, const vkml_buffer_expr *keys, vkml_error *fault)
{
    const vkml_expr *type = keys->contents.dtype;
    const vkml_expr *exprs[] = {
        keys->shape,         keys->range,           keys->random.uniform, keys->random.normal,
        keys->random.seed,   keys->reinterpret,     keys->mips,           type,
        keys->contents.file, keys->contents.tensor, keys->format,         keys->layers};
    for (size_t i = 0; i < VKML_COUNT(exprs); i++) {
        read_strings(scope, exprs[i], fault);
    }
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (type && type->kind == VKML_EXPR_TEXT && !vkml_dtype_parse(type->text, &dtype, fault)) {
        warn_of_fault(scope, type->json, fault);
    }
    /* Any other string among the contents could name an enum's case, or a pointer's buffer. */
    if (dtype && dtype != VKML_U64 && keys->contents.fill) {
        read_strings(scope, keys->contents.fill->expr, fault);
    }
}

static void read_definition(const vkml_scope *scope, const vkml_definition *it, vkml_error *fault)
{
    read_strings(scope, it->value, fault);
    read_strings(scope, it->tune, fault);
    for (size_t i = 0; it->chooser && i < it->chooser->variants.count; i++) {
        read_strings(scope, it->by_variant[i], fault);
    }
    VKML_EACH(const vkml_variant_expr, variant, &it->variants) {
        read_strings(scope, variant->when, fault);
    }
}

static bool is_fixed(const vkml_expr *expr)
{
    return !expr || expr->kind == VKML_EXPR_NUMBER || expr->kind == VKML_EXPR_TEXT;
}

/* Whether `specialize` or `defines` reads a param or the device. */
static bool has_varying_member(const vkml_scope *scope, const vkml_expr *object)
{
    for (size_t i = 0; object && i < object->operands.count; i++) {
        const vkml_expr *member = &object->operands.items[i];
        if (member->kind == VKML_EXPR_EITHER ? vkml_scope_is_mentioned(scope, member->source)
                                             : !is_fixed(member)) {
            return true;
        }
    }
    return false;
}

/* Whether another case could run other steps or kernels. A kernel takes params and buffers by name,
 * so only one that is compiled tells which it needs. */
static bool may_vary(const vkml_scope *scope, const vkml_steps *steps)
{
    bool varies = false;
    VKML_EACH(const vkml_step, step, steps) {
        const struct vkml_dispatch_expr *it = &step->dispatch;
        varies |= step->condition || step->kind == VKML_STEP_VARIANT ||
                  (step->kind == VKML_STEP_CALL && !is_fixed(step->call.path)) ||
                  (step->kind == VKML_STEP_LOOP &&
                   (!is_fixed(step->loop.count) || may_vary(scope, &step->loop.body))) ||
                  (step->kind == VKML_STEP_DISPATCH &&
                   (!is_fixed(it->path) || !is_fixed(it->entry) || !is_fixed(it->function) ||
                    !is_fixed(it->derivative) || has_varying_member(scope, it->specialize) ||
                    has_varying_member(scope, it->compile.defines)));
    }
    return varies;
}

/* A name in any string may be in a branch that another case takes. */
static bool find_unused(const vkml_scope *scope, vkml_error *err)
{
    const vkml_job *job = scope->frame->job;
    VKML_EACH(vkml_definition *const, each, &job->definitions) {
        const vkml_definition *it = *each;
        if (it->value && !it->matrix && !it->symbol->mentioned &&
            !scope->frame->values[it->index].state.known) {
            warn(scope, it->value->json, "nothing uses the %s '%s'",
                 it->is_param ? "param" : "value", it->symbol->name);
        }
    }
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        const vkml_symbol *it = *slot;
        const vkml_memo *memo = it->buffer ? vkml_memo_of(scope, it->buffer->json, err) : NULL;
        if (it->buffer && !memo) {
            return false;
        }
        if (memo && !memo->buffer && !it->mentioned && !it->take && vkml_is_name(it->name)) {
            warn(scope, it->buffer->json, "nothing uses the buffer '%s'", it->name);
        }
    }
    return true;
}

static void find_idle_texture_keys(const vkml_scope *scope)
{
    VKML_EACH(vkml_job_buffer *const, each, &scope->binder->bound->buffers) {
        const vkml_declaration *it = (*each)->declaration;
        const vkml_expr *idle[] = {(*each)->is_image ? NULL : it->keys.format,
                                   it->is_texture ? NULL : it->keys.mips};
        for (size_t i = 0; i < VKML_COUNT(idle); i++) {
            if (idle[i]) {
                warn(scope, idle[i]->json, "'%s' has no effect, as no step binds '%s' to a texture",
                     idle[i]->json->key, (*each)->name);
            }
        }
    }
}

/* Unlike an unused param, this holds of one case: it is the same as its neighbours along the axis.
 */
static void find_idle_axes(const vkml_scope *scope)
{
    VKML_EACH(vkml_definition *const, each, &scope->frame->job->axes) {
        const vkml_definition *it = *each;
        if (!it->symbol->mentioned && !scope->frame->values[it->index].state.known &&
            it->matrix->operands.count > 1) {
            vkml_warn_weak(scope->binder->bound, it->matrix->json,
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

bool vkml_warn_of_slips(const vkml_scope *scope, vkml_error *err)
{
    vkml_bound *bound = scope->binder->bound;
    const vkml_job *job = scope->frame->job;
    VKML_EACH(vkml_definition *const, it, &job->definitions) {
        read_definition(scope, *it, err);
    }
    VKML_EACH(const vkml_symbol *const, slot, &job->slots) {
        if ((*slot)->buffer) {
            read_buffer(scope, (*slot)->buffer, err);
        }
    }
    find_idle_axes(scope);
    bool fixed = !job->has_spelled_views && !has_varying_member(scope, job->compile.defines) &&
                 !may_vary(scope, &job->steps) && !may_vary(scope, &job->reference);
    /* A callee may bind a buffer under a condition of its own. */
    if (fixed && !bound->desc.callers.count) {
        find_idle_texture_keys(scope);
    }
    return (!fixed || find_unused(scope, err)) &&
           (!(bound->check_count || job->gradcheck.json) ||
            vkml_commands_visit(&bound->desc.commands, find_twins, bound, err));
}
