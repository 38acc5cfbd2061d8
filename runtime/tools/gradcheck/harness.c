#include "runtime/tools/gradcheck/harness.h"

/* In the text, parameter i has its value in vkml_pI, its differential in vkml_dI, and the pair of
 * the two in vkml_qI. */
typedef struct {
    const vkml_signature *signature;
    vkml_harness_kind kind;
    vkml_row_format format;
    const char *number; /* the type of a row's numbers */
    vkml_text *text;
} writer;

vkml_row_format vkml_row_format_of(const vkml_signature *signature)
{
    vkml_row_format format = {.dtype = VKML_F32};
    VKML_EACH(const vkml_parameter, parameter, &signature->parameters) {
        VKML_EACH(const vkml_component, component, &parameter->components) {
            format.scalars += parameter->in;
            format.outputs += parameter->out && component->differentiable;
            format.dtype = component->dtype == VKML_F64 ? VKML_F64 : format.dtype;
        }
    }
    return format;
}

size_t vkml_harness_results(const vkml_row_format *format, vkml_harness_kind kind)
{
    if (kind == VKML_HARNESS_BACKWARD) {
        return 1;
    }
    return kind == VKML_HARNESS_FORWARD ? 2 * format->outputs : format->outputs;
}

static void write_values(const writer *w)
{
    size_t scalar = 0;
    for (size_t i = 0; i < w->signature->parameters.count; i++) {
        const vkml_parameter *parameter = &w->signature->parameters.items[i];
        vkml_text_printf(w->text, "%s vkml_p%zu;\n", parameter->type, i);
        VKML_EACH(const vkml_component, component, &parameter->components) {
            /* An enum takes no float, and an output starts at zero. */
            const char *cast = vkml_dtype_about(component->dtype)->is_float ? "" : "int";
            vkml_text_printf(w->text, "vkml_p%zu%s = (%s)%s(", i, component->path, component->type,
                             cast);
            vkml_text_printf(w->text, parameter->in ? "vkml_rows[vkml_row + %zu]);\n" : "0);\n",
                             scalar);
            scalar += parameter->in;
        }
    }
}

/* Forward, one input has the seed for its derivative; backward, one output. */
static void write_differentials(const writer *w)
{
    bool forward = w->kind == VKML_HARNESS_FORWARD;
    size_t number = 0;
    for (size_t i = 0; i < w->signature->parameters.count; i++) {
        const vkml_parameter *parameter = &w->signature->parameters.items[i];
        if (!parameter->differentiable) {
            continue;
        }
        vkml_text_printf(w->text, "var vkml_d%zu = diffPair(vkml_p%zu).d;\n", i, i);
        VKML_EACH(const vkml_component, component, &parameter->components) {
            if (component->differentiable && (forward ? parameter->in : parameter->out)) {
                vkml_text_printf(w->text, "vkml_d%zu%s = (%s)(vkml_%s == %zu ? vkml_seed : 0);\n",
                                 i, component->path, component->type, forward ? "input" : "output",
                                 number++);
            }
        }
        vkml_text_printf(w->text, "var vkml_q%zu = DifferentialPair<%s >(vkml_p%zu, vkml_d%zu);\n",
                         i, parameter->type, i, i);
    }
}

/* The letter of the variable that a call passes for a parameter, or 0 for none. */
static char argument(const writer *w, const vkml_parameter *parameter)
{
    if (w->kind == VKML_HARNESS_BACKWARD && !parameter->in) {
        return parameter->differentiable ? 'd' : '\0';
    }
    return w->kind != VKML_HARNESS_PRIMAL && parameter->differentiable ? 'q' : 'p';
}

static void write_call(const writer *w)
{
    static const char *const operators[] = {[VKML_HARNESS_PRIMAL] = "",
                                            [VKML_HARNESS_FORWARD] = "fwd_diff(",
                                            [VKML_HARNESS_BACKWARD] = "bwd_diff("};
    const vkml_signature *signature = w->signature;
    size_t count = signature->parameters.count;
    if (signature->returns && w->kind != VKML_HARNESS_BACKWARD) {
        count--;
        vkml_text_printf(w->text, "vkml_%c%zu = ", argument(w, &signature->parameters.items[count]),
                         count);
    }
    vkml_text_printf(w->text, "%s%s%s(", operators[w->kind], signature->callee,
                     *operators[w->kind] ? ")" : "");
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        char letter = argument(w, &signature->parameters.items[i]);
        if (letter) {
            vkml_text_printf(w->text, "%svkml_%c%zu", separator, letter, i);
            separator = ", ";
        }
    }
    vkml_text_printf(w->text, ");\n");
}

static void write_result(const writer *w, size_t parameter, const char *path, size_t number)
{
    const char *type = w->number;
    switch (w->kind) {
    case VKML_HARNESS_PRIMAL:
        vkml_text_printf(w->text, "vkml_results[vkml_result + %zu] = %s(vkml_p%zu%s);\n", number,
                         type, parameter, path);
        break;
    case VKML_HARNESS_FORWARD:
        vkml_text_printf(w->text, "vkml_results[vkml_result + %zu] = %s(vkml_q%zu.d%s);\n", number,
                         type, parameter, path);
        vkml_text_printf(w->text, "vkml_results[vkml_result + %zu] = %s(vkml_q%zu.p%s);\n",
                         w->format.outputs + number, type, parameter, path);
        break;
    default:
        vkml_text_printf(w->text,
                         "vkml_found = vkml_input == %zu ? %s(vkml_q%zu.d%s) : vkml_found;\n",
                         number, type, parameter, path);
        break;
    }
}

static void write_results(const writer *w)
{
    bool backward = w->kind == VKML_HARNESS_BACKWARD;
    size_t number = 0;
    for (size_t i = 0; i < w->signature->parameters.count; i++) {
        const vkml_parameter *parameter = &w->signature->parameters.items[i];
        VKML_EACH(const vkml_component, component, &parameter->components) {
            if (component->differentiable && (backward ? parameter->in : parameter->out)) {
                write_result(w, i, component->path, number++);
            }
        }
    }
    vkml_text_printf(w->text, "%s}\n", backward ? "vkml_results[vkml_result] = vkml_found;\n" : "");
}

void vkml_harness_write(const vkml_signature *signature, vkml_harness_kind kind, vkml_text *text)
{
    vkml_row_format format = vkml_row_format_of(signature);
    writer w = {signature, kind, format, vkml_dtype_about(format.dtype)->slang_name, text};
    vkml_text_printf(text,
                     "\n[shader(\"compute\")] [numthreads(64, 1, 1)]\n"
                     "void " VKML_HARNESS_ENTRY
                     "(uint vkml_thread: SV_DispatchThreadID, uniform uint vkml_count,\n"
                     "StructuredBuffer<%s> vkml_rows, RWStructuredBuffer<%s> vkml_results) {\n"
                     "if (vkml_thread >= vkml_count) return;\n"
                     "uint vkml_row = vkml_thread * %zu, vkml_result = vkml_thread * %zu;\n"
                     "int vkml_input = int(vkml_rows[vkml_row + %zu]), vkml_output = "
                     "int(vkml_rows[vkml_row + %zu]);\n"
                     "%s vkml_seed = vkml_rows[vkml_row + %zu], vkml_found = 0;\n",
                     w.number, w.number, format.scalars + VKML_ROW_TAIL,
                     vkml_harness_results(&format, kind), format.scalars + VKML_ROW_INPUT,
                     format.scalars + VKML_ROW_OUTPUT, w.number, format.scalars + VKML_ROW_SEED);
    write_values(&w);
    if (kind != VKML_HARNESS_PRIMAL) {
        write_differentials(&w);
    }
    write_call(&w);
    write_results(&w);
}
