/* A function's three kernels over one set of buffers. The plan has a dispatch of each, and the
 * group counts in a last buffer choose among them. */
#include <inttypes.h>
#include <string.h>

#include "runtime/plan/cursor.h"
#include "runtime/tools/gradcheck/function.h"

enum {
    MOST_BYTES = 16 << 20, /* of all the rows */
    MOST_ROWS = 1 << 16
};

typedef struct vkml_column {
    const char *name;
    const vkml_type *type; /* of the buffer; NULL if no kernel has it */
    unsigned char *rows;
} column;

typedef uint32_t group_counts[VKML_DERIVATIVE_COUNT][3];

static const char job_form[] = "a job's 'gradcheck' key can check it inside a kernel";

static uint32_t column_of(const vkml_function_argument *argument)
{
    return 2 * argument->parameter + argument->is_differential;
}

static uint64_t stride_of(const column *c)
{
    return c->type ? c->type->stride_bytes : 0;
}

/* Once the function has compiled, the only fault in a request for its derivative is to have none.
 */
static bool compile(vkml_runner *runner, vkml_compiler *compiler, const vkml_request *given,
                    vkml_arena *arena, vkml_error *err)
{
    vkml_request request = *given;
    for (request.derivative = 0; request.derivative < VKML_DERIVATIVE_COUNT; request.derivative++) {
        const vkml_kernel *kernel = vkml_compile(compiler, &request, arena, err);
        if (!kernel && (!request.derivative || err->status != VKML_ERR_INPUT)) {
            return false;
        }
        runner->kernels[request.derivative] = kernel;
    }
    return runner->kernels[VKML_DERIVATIVE_FORWARD] || runner->kernels[VKML_DERIVATIVE_BACKWARD] ||
           vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = given->path},
                     "'%s' has no derivative; mark it [Differentiable], or give it a custom one",
                     given->function);
}

static bool add_columns(vkml_runner *runner, const vkml_kernel *kernel, vkml_arena *arena,
                        vkml_error *err)
{
    vkml_loc at = {.path = kernel->path};
    VKML_EACH(const vkml_field, field, &kernel->globals->element->fields) {
        if (vkml_type_is_live(field->type, kernel->globals->slot.live)) {
            return vkml_fail(err, VKML_ERR_INPUT, at,
                             "'%s' uses global parameters such as '%s', for which no values can "
                             "be made up; %s",
                             kernel->entry, field->name, job_form);
        }
    }
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        const vkml_type *type = vkml_function_field(kernel, argument)->type;
        if (!argument->is_mapped) {
            return vkml_fail(err, VKML_ERR_INPUT, at,
                             "'%s' is a %s, for which no values can be made up; %s", argument->name,
                             (type->kind == VKML_TYPE_BLOCK ? type->element : type)->name,
                             job_form);
        }
        while (runner->columns.count < 2 * ((size_t)argument->parameter + 1)) {
            if (!VKML_PUSH(arena, &runner->columns, err)) {
                return false;
            }
        }
        runner->columns.items[column_of(argument)] = (column){argument->name, type, NULL};
    }
    return true;
}

/* A part of a parameter, and the same part of its differential if it has one. */
typedef struct {
    vkml_coordinate coordinate;
    const vkml_type *type, *differential;
} part;

static bool add_coordinates(vkml_runner *runner, part whole, vkml_arena *arena, vkml_error *err);

static bool refuse_part(const vkml_runner *runner, const part *p, const char *reason,
                        vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = runner->kernels[0]->path},
                     "'%s' is a %s, %s; %s", p->coordinate.name, p->type->name, reason, job_form);
}

static bool is_alike(const vkml_type *type, const vkml_type *differential)
{
    VKML_EACH(const vkml_field, field, &differential->fields) {
        if (!vkml_type_find_field(type, field->name)) {
            return false;
        }
    }
    return differential->kind == type->kind && differential->count == type->count;
}

static bool add_fields(vkml_runner *runner, part whole, vkml_arena *arena, vkml_error *err)
{
    VKML_EACH(const vkml_field, field, &whole.type->fields) {
        const vkml_field *twin =
            whole.differential ? vkml_type_find_field(whole.differential, field->name) : NULL;
        part p = {whole.coordinate, field->type, twin ? twin->type : NULL};
        p.coordinate.name = vkml_format(arena, err, "%s.%s", whole.coordinate.name, field->name);
        p.coordinate.value.offset_bytes += field->offset_bytes;
        p.coordinate.differential.offset_bytes += twin ? twin->offset_bytes : 0;
        if (!p.coordinate.name || !add_coordinates(runner, p, arena, err)) {
            return false;
        }
    }
    return true;
}

static bool add_items(vkml_runner *runner, part whole, vkml_arena *arena, vkml_error *err)
{
    const vkml_type *twin = whole.differential;
    for (uint64_t i = 0; i < whole.type->count; i++) {
        part p = {whole.coordinate, whole.type->element, twin ? twin->element : NULL};
        p.coordinate.name = vkml_format(arena, err, "%s[%" PRIu64 "]", whole.coordinate.name, i);
        p.coordinate.value.offset_bytes += i * whole.type->stride_bytes;
        p.coordinate.differential.offset_bytes += twin ? i * twin->stride_bytes : 0;
        if (!p.coordinate.name || !add_coordinates(runner, p, arena, err)) {
            return false;
        }
    }
    return true;
}

static bool add_coordinates(vkml_runner *runner, part whole, vkml_arena *arena, vkml_error *err)
{
    if (whole.differential && !is_alike(whole.type, whole.differential)) {
        return refuse_part(runner, &whole, "whose Differential does not have its fields", err);
    }
    switch (whole.type->kind) {
    case VKML_TYPE_STRUCT:
        return add_fields(runner, whole, arena, err);
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        return add_items(runner, whole, arena, err);
    case VKML_TYPE_SCALAR:
        break;
    default:
        return refuse_part(runner, &whole, "for which no values can be made up", err);
    }
    if (runner->coordinates.count == VKML_MAX_GRADCHECK_SCALARS) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = runner->kernels[0]->path},
                         "the signature of '%s' has more than %d scalars; %s",
                         runner->kernels[0]->entry, VKML_MAX_GRADCHECK_SCALARS, job_form);
    }
    whole.coordinate.value.dtype = whole.type->dtype;
    if (whole.differential && vkml_dtype_about(whole.type->dtype)->is_float) {
        whole.coordinate.differential.dtype = whole.differential->dtype;
    }
    return VKML_APPEND(arena, &runner->coordinates, whole.coordinate, err);
}

bool vkml_runner_init(vkml_runner *runner, vkml_compiler *compiler, const vkml_request *request,
                      vkml_arena *arena, vkml_error *err)
{
    *runner = (vkml_runner){0};
    bool ok = compile(runner, compiler, request, arena, err);
    for (size_t i = 0; ok && i < VKML_DERIVATIVE_COUNT; i++) {
        ok = !runner->kernels[i] || add_columns(runner, runner->kernels[i], arena, err);
    }
    if (!ok) {
        return false;
    }
    VKML_EACH(const vkml_function_argument, argument, &runner->kernels[0]->arguments) {
        uint32_t index = column_of(argument);
        const vkml_type *differentials = runner->columns.items[index + 1].type;
        part whole = {{argument->name, argument->in, argument->out, .value.buffer = index,
                       .differential.buffer = index + 1},
                      vkml_function_field(runner->kernels[0], argument)->type->element,
                      differentials ? differentials->element : NULL};
        ok = ok && add_coordinates(runner, whole, arena, err);
    }
    return ok;
}

static bool bind_arguments(const vkml_runner *runner, const vkml_kernel *kernel,
                           vkml_arguments *arguments, vkml_arena *arena, vkml_error *err)
{
    vkml_cursor root = vkml_cursor_root(arena, arguments, kernel->parameters);
    if (!vkml_cursor_enter(&root, err)) {
        return false;
    }
    vkml_cursor map = vkml_cursor_field(&root, root.type->fields.items);
    if (!vkml_cursor_enter(&map, err)) {
        return false;
    }
    uint32_t whole[] = {1, (uint32_t)runner->capacity};
    const vkml_field *extent = map.type->fields.items;
    memcpy(vkml_cursor_bytes(&map) + extent->offset_bytes, &whole[1], sizeof whole[1]);
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        vkml_cursor cursor = vkml_cursor_field(&root, vkml_function_field(kernel, argument));
        vkml_binding *binding = vkml_cursor_binding(&cursor, err);
        if (!binding) {
            return false;
        }
        binding->span = vkml_span_whole(&runner->desc, column_of(argument));
        extent++;
        memcpy(vkml_cursor_bytes(&map) + extent->offset_bytes, whole, sizeof whole);
    }
    return true;
}

static bool add_dispatch(vkml_runner *runner, vkml_derivative derivative, vkml_arena *arena,
                         vkml_error *err)
{
    static const char *const names[] = {"the function", "fwd_diff", "bwd_diff"};
    const vkml_kernel *kernel = runner->kernels[derivative];
    vkml_span counts = {.buffer = (uint32_t)runner->columns.count,
                        .offset_bytes = derivative * sizeof(uint32_t[3]),
                        .size_bytes = sizeof(uint32_t[3])};
    vkml_command command = {.kind = VKML_COMMAND_DISPATCH,
                            .name = names[derivative],
                            .origin.path = kernel->path,
                            .dispatch = {.kernel = (uint32_t)runner->desc.kernels.count,
                                         .indirect = true,
                                         .counts = counts}};
    return bind_arguments(runner, kernel, &command.dispatch.arguments, arena, err) &&
           VKML_APPEND(arena, &runner->desc.kernels, kernel, err) &&
           VKML_APPEND(arena, &runner->desc.commands, command, err);
}

static bool add_buffers(vkml_runner *runner, vkml_arena *arena, vkml_error *err)
{
    uint64_t row_bytes = 1;
    VKML_EACH(const column, c, &runner->columns) {
        row_bytes += stride_of(c);
    }
    /* A probe takes a row for each output. */
    uint64_t rows =
        vkml_max(vkml_min(MOST_BYTES / row_bytes, MOST_ROWS), runner->coordinates.count);
    runner->capacity = vkml_round_up(rows, VKML_FUNCTION_GROUP_SIZE);
    VKML_EACH(column, c, &runner->columns) {
        vkml_plan_buffer_desc buffer = {.name = c->name ? c->name : "unused",
                                        .size_bytes = runner->capacity * stride_of(c)};
        c->rows = vkml_arena_alloc(arena, buffer.size_bytes, 1, err);
        if (!c->rows || !VKML_APPEND(arena, &runner->desc.buffers, buffer, err)) {
            return false;
        }
    }
    vkml_plan_buffer_desc counts = {.name = "groups", .size_bytes = sizeof(group_counts)};
    return VKML_APPEND(arena, &runner->desc.buffers, counts, err);
}

static void destroy_plan(void *plan)
{
    vkml_plan_destroy(plan);
}

bool vkml_runner_start(vkml_runner *runner, vkml_device *device, vkml_arena *arena, vkml_error *err)
{
    bool ok = add_buffers(runner, arena, err);
    for (vkml_derivative each = 0; ok && each < VKML_DERIVATIVE_COUNT; each++) {
        ok = !runner->kernels[each] || add_dispatch(runner, each, arena, err);
    }
    return ok && (runner->plan = vkml_plan_create(device, &runner->desc, VKML_PLAN_SAFE, err)) &&
           vkml_arena_defer(arena, destroy_plan, runner->plan, err) &&
           vkml_plan_reset(runner->plan, VKML_POISON, err);
}

void vkml_runner_clear(const vkml_runner *runner, size_t count)
{
    VKML_EACH(const column, c, &runner->columns) {
        memset(c->rows, 0, count * stride_of(c));
    }
}

void vkml_runner_repeat(const vkml_runner *runner, size_t row)
{
    VKML_EACH(const column, c, &runner->columns) {
        memcpy(c->rows + row * stride_of(c), c->rows + (row - 1) * stride_of(c), stride_of(c));
    }
}

static void *address_of(const vkml_runner *runner, size_t row, vkml_place place)
{
    const column *c = &runner->columns.items[place.buffer];
    return c->rows + row * stride_of(c) + place.offset_bytes;
}

void vkml_runner_set(const vkml_runner *runner, size_t row, vkml_place place, double value)
{
    vkml_dtype_narrow(place.dtype, &value, 1, address_of(runner, row, place));
}

double vkml_runner_get(const vkml_runner *runner, size_t row, vkml_place place)
{
    return vkml_dtype_load(place.dtype, address_of(runner, row, place)).real;
}

static bool transfer(const vkml_runner *runner, const vkml_kernel *kernel, size_t count,
                     bool outward, vkml_error *err)
{
    VKML_EACH(const vkml_function_argument, argument, &kernel->arguments) {
        const column *c = &runner->columns.items[column_of(argument)];
        vkml_span span = {.buffer = column_of(argument), .size_bytes = count * stride_of(c)};
        if (outward ? argument->out && !vkml_plan_read(runner->plan, span, c->rows, err)
                    : argument->in && !vkml_plan_write(runner->plan, span, c->rows, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_runner_run(const vkml_runner *runner, vkml_derivative derivative, size_t count,
                     vkml_error *err)
{
    /* The rest of the last group gets a point too: on zeros, a function might never return. */
    size_t rows = vkml_round_up(count, VKML_FUNCTION_GROUP_SIZE);
    for (size_t row = count; row < rows; row++) {
        vkml_runner_repeat(runner, row);
    }
    group_counts groups = {0};
    groups[derivative][0] = (uint32_t)(rows / VKML_FUNCTION_GROUP_SIZE);
    groups[derivative][1] = groups[derivative][2] = 1;
    vkml_span counts = vkml_span_whole(&runner->desc, (uint32_t)runner->columns.count);
    return vkml_plan_write(runner->plan, counts, groups, err) &&
           transfer(runner, runner->kernels[derivative], rows, false, err) &&
           vkml_plan_run(runner->plan, &(vkml_run_options){.quiet = true}, err) &&
           transfer(runner, runner->kernels[derivative], count, true, err);
}
