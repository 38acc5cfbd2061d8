/* The front end for a plain function. It appends an entry point to the function's own file, where
 * that sees what is not public and the lines keep their numbers, and has Slang compile the whole.
 *
 * In the text, parameter I has its value in vkml_vI, of type vkml_VI; its differential in vkml_dI,
 * of type vkml_DI; and the pair of the two in vkml_pI. */
#include <string.h>

#include "compiler/slang/function.h"
#include "compiler/slang/specialize.h"

#define ENTRY "vkml_harness"

typedef struct {
    const vkml_signature *signature;
    vkml_derivative derivative;
    vkml_function_arguments arguments;
    vkml_text text;
} harness;

static bool is_paired(const harness *h, const vkml_parameter *parameter)
{
    return h->derivative && parameter->differentiable;
}

static vkml_passing passing_of(const vkml_parameter *parameter, bool is_differential)
{
    return is_differential ? parameter->differential_passing : parameter->passing;
}

/* The name of the entry point's parameter. */
static const char *identifier(const vkml_function_argument *argument)
{
    return strcmp(argument->name, "this") == 0 ? "vkml_this" : argument->name;
}

static bool add_argument(harness *h, vkml_function_argument argument, vkml_error *err)
{
    const vkml_parameter *parameter = &h->signature->parameters.items[argument.parameter];
    vkml_passing passing = passing_of(parameter, argument.is_differential);
    if (passing == VKML_PASS_NOTHING || (!argument.in && !argument.out)) {
        return true;
    }
    argument.is_mapped = passing == VKML_PASS_MAPPED;
    argument.out &= argument.is_mapped;
    argument.name = argument.is_differential ? parameter->differential_name : parameter->name;
    return VKML_APPEND(h->text.arena, &h->arguments, argument, err);
}

/* Backward, no value comes out, and the differentials go the other way. */
static bool list_arguments(harness *h, vkml_error *err)
{
    bool backward = h->derivative == VKML_DERIVATIVE_BACKWARD;
    for (uint32_t i = 0; i < h->signature->parameters.count; i++) {
        const vkml_parameter *p = &h->signature->parameters.items[i];
        vkml_function_argument value = {.parameter = i, .in = p->in, .out = p->out && !backward};
        vkml_function_argument differential = {.parameter = i,
                                               .is_differential = true,
                                               .in = backward ? p->out : p->in,
                                               .out = backward ? p->in : p->out};
        if (!add_argument(h, value, err) ||
            (is_paired(h, p) && !add_argument(h, differential, err))) {
            return false;
        }
    }
    return true;
}

static void write_types(harness *h)
{
    vkml_text *text = &h->text;
    for (size_t i = 0; i < h->signature->parameters.count; i++) {
        const vkml_parameter *parameter = &h->signature->parameters.items[i];
        vkml_text_printf(text, "typealias vkml_V%zu = %s;\n", i, parameter->type);
        if (is_paired(h, parameter)) {
            vkml_text_printf(text, "typealias vkml_D%zu = vkml_V%zu.Differential;\n", i, i);
        }
    }
    vkml_text_printf(text, "struct vkml_Map {\nuint vkml_count;\n");
    VKML_EACH(const vkml_function_argument, argument, &h->arguments) {
        if (argument->is_mapped) {
            vkml_text_printf(text, "uint2 %s;\n", identifier(argument));
        }
    }
    /* The usual two cases are spared the divisions. */
    vkml_text_printf(text, "uint vkml_index(uint vkml_call, uint2 vkml_of) {\n"
                           "[branch] if (vkml_of.y == vkml_count) return vkml_call;\n"
                           "[branch] if (vkml_of.y <= 1) return 0;\n"
                           "return vkml_call / vkml_of.x %% vkml_of.y;\n"
                           "}\n};\n");
}

static void write_entry(harness *h)
{
    vkml_text *text = &h->text;
    vkml_text_printf(text,
                     "[shader(\"compute\")] [numthreads(%d, 1, 1)]\n"
                     "void " ENTRY "(uint2 vkml_thread: SV_DispatchThreadID,\n"
                     "ConstantBuffer<vkml_Map> vkml_map",
                     VKML_FUNCTION_GROUP_SIZE);
    VKML_EACH(const vkml_function_argument, argument, &h->arguments) {
        vkml_passing passing = passing_of(&h->signature->parameters.items[argument->parameter],
                                          argument->is_differential);
        const char *before = passing == VKML_PASS_UNIFORM    ? "uniform "
                             : passing == VKML_PASS_IN_BLOCK ? "ConstantBuffer<"
                             : argument->out                 ? "RWStructuredBuffer<"
                                                             : "StructuredBuffer<";
        vkml_text_printf(text, ",\n%svkml_%c%u%s %s", before, argument->is_differential ? 'D' : 'V',
                         argument->parameter, passing == VKML_PASS_UNIFORM ? "" : ">",
                         identifier(argument));
    }
    vkml_text_printf(text,
                     ") {\n"
                     "uint vkml_call = vkml_thread.y * %du + vkml_thread.x;\n"
                     "if (vkml_call >= vkml_map.vkml_count) return;\n",
                     VKML_FUNCTION_ROW_GROUPS * VKML_FUNCTION_GROUP_SIZE);
}

static void write_load(harness *h, const vkml_function_argument *argument)
{
    const char *name = identifier(argument);
    if (argument->is_mapped && argument->is_differential) {
        vkml_text_printf(&h->text, "if (vkml_map.%s.y != 0) ", name);
    }
    vkml_text_printf(&h->text, "vkml_%c%u = %s", argument->is_differential ? 'd' : 'v',
                     argument->parameter, name);
    if (argument->is_mapped) {
        vkml_text_printf(&h->text, "[vkml_map.vkml_index(vkml_call, vkml_map.%s)]", name);
    }
    vkml_text_printf(&h->text, ";\n");
}

static void write_inputs(harness *h)
{
    for (size_t i = 0; i < h->signature->parameters.count; i++) {
        const vkml_parameter *parameter = &h->signature->parameters.items[i];
        vkml_text_printf(&h->text, "vkml_V%zu vkml_v%zu;\n", i, i);
        /* Reflection takes some of Slang's own types for empty. */
        if (parameter->passing == VKML_PASS_NOTHING) {
            vkml_text_printf(&h->text,
                             "static_assert(sizeof(vkml_V%zu) == 0, \"'%s' has no layout\");\n", i,
                             parameter->name);
        }
        if (is_paired(h, parameter)) {
            vkml_text_printf(&h->text, "vkml_D%zu vkml_d%zu = vkml_V%zu.dzero();\n", i, i, i);
        }
        VKML_EACH(const vkml_function_argument, argument, &h->arguments) {
            if (argument->parameter == i && argument->in) {
                write_load(h, argument);
            }
        }
        if (is_paired(h, parameter)) {
            vkml_text_printf(&h->text, "DifferentialPair<vkml_V%zu> vkml_p%zu", i, i);
            vkml_text_printf(&h->text, parameter->in ? " = {vkml_v%zu, vkml_d%zu};\n" : ";\n", i,
                             i);
        }
    }
}

/* The letter of the variable that the call passes for a parameter, or 0 for none. */
static char variable_of(const harness *h, const vkml_parameter *parameter)
{
    if (h->derivative == VKML_DERIVATIVE_BACKWARD && !parameter->in) {
        return parameter->differentiable ? 'd' : '\0';
    }
    return is_paired(h, parameter) ? 'p' : 'v';
}

/* The call's arguments from parameter `first` on, in their brackets. */
static void write_arguments(harness *h, size_t first)
{
    const vkml_signature *signature = h->signature;
    bool skips_result = signature->returns && h->derivative != VKML_DERIVATIVE_BACKWARD;
    const char *separator = "";
    vkml_text_printf(&h->text, "(");
    for (size_t i = first; i < signature->parameters.count - skips_result; i++) {
        char letter = variable_of(h, &signature->parameters.items[i]);
        if (letter) {
            vkml_text_printf(&h->text, "%svkml_%c%zu", separator, letter, i);
            separator = ", ";
        }
    }
    vkml_text_printf(&h->text, ")");
}

/* Slang crashes on the derivative of `object.member`, and takes that of `Type.member` only for some
 * members. So a derivative is of this function, which passes the call on. */
static void write_forwarder(harness *h)
{
    const vkml_signature *signature = h->signature;
    const vkml_parameter *parameters = signature->parameters.items;
    size_t count = signature->parameters.count - signature->returns;
    vkml_text *text = &h->text;
    vkml_text_printf(text, "[%sDifferentiable]\n",
                     h->derivative == VKML_DERIVATIVE_FORWARD ? "Forward" : "Backward");
    if (signature->returns) {
        vkml_text_printf(text, "%svkml_V%zu", parameters[count].differentiable ? "" : "no_diff ",
                         count);
    }
    vkml_text_printf(text, "%s vkml_member(", signature->returns ? "" : "void");
    for (size_t i = 0; i < count; i++) {
        vkml_text_printf(text, "%s%s%s%s vkml_V%zu vkml_v%zu", i ? ", " : "",
                         parameters[i].differentiable ? "" : "no_diff ",
                         parameters[i].in ? "in" : "", parameters[i].out ? "out" : "", i, i);
    }
    vkml_text_printf(text, ") {\nreturn vkml_v0.%s(", signature->member);
    for (size_t i = 1; i < count; i++) {
        vkml_text_printf(text, "%svkml_v%zu", i > 1 ? ", " : "", i);
    }
    vkml_text_printf(text, ");\n}\n");
}

static void write_call(harness *h)
{
    const vkml_signature *signature = h->signature;
    const char *operation = h->derivative == VKML_DERIVATIVE_FORWARD ? "fwd_diff" : "bwd_diff";
    vkml_text *text = &h->text;
    /* Where the member has only a backward rule, the forwarder's forward derivative is a silent
     * zero. This asks for the member's own, and generates no code. */
    if (h->derivative && signature->member) {
        vkml_text_printf(text, "sizeof((%s(vkml_v0.%s)", operation, signature->member);
        write_arguments(h, 1);
        vkml_text_printf(text, ", 0));\n");
    }
    if (signature->returns && h->derivative != VKML_DERIVATIVE_BACKWARD) {
        size_t last = signature->parameters.count - 1;
        vkml_text_printf(text, "vkml_%c%zu = ", variable_of(h, &signature->parameters.items[last]),
                         last);
    }
    if (h->derivative) {
        vkml_text_printf(text, "%s(::%s)", operation,
                         signature->member ? "vkml_member" : signature->callee);
    } else if (signature->member) {
        vkml_text_printf(text, "vkml_v0.%s", signature->member);
    } else {
        vkml_text_printf(text, "::%s", signature->callee);
    }
    write_arguments(h, signature->member && !h->derivative);
    vkml_text_printf(text, ";\n");
}

static void write_outputs(harness *h)
{
    VKML_EACH(const vkml_function_argument, argument, &h->arguments) {
        if (!argument->out) {
            continue;
        }
        bool paired = is_paired(h, &h->signature->parameters.items[argument->parameter]);
        vkml_text_printf(&h->text, "if (vkml_call < vkml_map.%s.y) %s[vkml_call] = vkml_%c%u%s;\n",
                         identifier(argument), identifier(argument), paired ? 'p' : 'v',
                         argument->parameter,
                         !paired                     ? ""
                         : argument->is_differential ? ".d"
                                                     : ".p");
    }
    vkml_text_printf(&h->text, "}\n");
}

static bool write_harness(harness *h, vkml_bytes source, vkml_error *err)
{
    if (!list_arguments(h, err)) {
        return false;
    }
    vkml_text_append(&h->text, source.data, source.size_bytes);
    /* Two line breaks, in case the file ends in a backslash. */
    vkml_text_printf(&h->text, "\n\n#line 1 \"" ENTRY "\"\n");
    write_types(h);
    if (h->derivative && h->signature->member) {
        write_forwarder(h);
    }
    write_entry(h);
    write_inputs(h);
    write_call(h);
    write_outputs(h);
    return vkml_text_finish(&h->text, err) != NULL;
}

/* The file compiled without the harness, so the fault lies in the call. */
static void explain(const vkml_request *request, const char *callee, vkml_error *err)
{
    if (err->status != VKML_ERR_COMPILE || strcmp(err->path, ENTRY) != 0) {
        return;
    }
    vkml_error cause = *err;
    vkml_loc at = {.path = request->path};
    /* Slang's codes for a derivative that a function does not have. */
    if (request->derivative &&
        (strstr(cause.message, "[E30027]") || strstr(cause.message, "[E30098]"))) {
        vkml_error_set(
            err, VKML_ERR_INPUT, at,
            "'%s' has no %s derivative; mark it [Differentiable], or give it a custom one", callee,
            vkml_derivative_name(request->derivative));
    } else {
        vkml_error_set(err, VKML_ERR_COMPILE, at,
                       "vkml cannot call '%s' from a kernel of its own, so write one that does: %s",
                       callee, cause.message);
    }
}

static bool open_file(vkml_unit *unit, vkml_session *session, vkml_error *err)
{
    vkml_request plain = *unit->request;
    vkml_loc at = {.path = plain.path};
    if (!plain.function || plain.entry) {
        return vkml_fail(err, VKML_ERR_INPUT, at, "%s",
                         plain.function ? "name an entry point or a function, not both"
                                        : "a derivative is of a plain function; name one");
    }
    plain.function = NULL;
    plain.derivative = VKML_DERIVATIVE_NONE;
    vkml_unit file = {.request = &plain, .text = unit->text};
    if (vkml_frontend_of(&file) != &vkml_slang_frontend) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "only a function of Slang or HLSL can run without an entry point");
    }
    return vkml_session_open(session, unit, err);
}

static bool compile(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    const vkml_request *given = unit->request;
    vkml_arena *arena = unit->sources.arena;
    vkml_session session;
    vkml_signature signature;
    harness h = {&signature, given->derivative, .text.arena = arena};
    vkml_request *request = vkml_arena_copy(arena, given, sizeof *given, err);
    if (!request || !open_file(unit, &session, err) ||
        !vkml_function_reflect(&session, &signature, NULL, err) ||
        !write_harness(&h, unit->text, err)) {
        return false;
    }
    request->entry = ENTRY;
    request->specialize = (vkml_settings){0};
    bool ok = true;
    VKML_EACH(const vkml_setting, setting, &given->specialize) {
        ok = ok && (vkml_strings_contain(&signature.specializable, setting->name) ||
                    VKML_APPEND(arena, &request->specialize, *setting, err));
    }
    unit->request = request;
    unit->text = (vkml_bytes){h.text.data, h.text.length};
    ok = ok && vkml_slang_frontend.compile(unit, draft, err);
    unit->request = given;
    if (!ok) {
        explain(given, signature.callee, err);
        return false;
    }
    vkml_kernel *kernel = &draft->kernel;
    kernel->entry = given->function;
    kernel->is_function = true;
    kernel->arguments = h.arguments;
    kernel->warnings = session.warnings; /* without those about the harness */
    VKML_EACH(const char *const, name, &signature.specializable) {
        ok = ok && VKML_APPEND(arena, &kernel->specializable, *name, err);
    }
    return ok;
}

static bool outline(vkml_unit *unit, vkml_outline *found, vkml_error *err)
{
    vkml_session session;
    vkml_signature signature;
    vkml_specializables externs = {0};
    return open_file(unit, &session, err) &&
           vkml_function_reflect(&session, &signature, &found->unset, err) &&
           vkml_specializables_of_modules(&session, &externs, err) &&
           vkml_specializables_list_unset(&session, &externs, &found->unset, err);
}

static bool accepts(vkml_unit *unit)
{
    return unit->request->function || unit->request->derivative;
}

const vkml_frontend vkml_function_frontend = {accepts, compile, outline, .uses_slang = true};
