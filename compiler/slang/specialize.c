#include "compiler/slang/specialize.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "compiler/slang/reflect.h"

/* Stands in messages for the module of exports, which is no file. */
#define EXPORTS_PATH "specialize"

static const char *kind_name(const vkml_specializable *parameter)
{
    if (parameter->kind == VKML_SPECIALIZABLE_LINK_TIME) {
        return parameter->about.is_type ? "link-time type" : "link-time constant";
    }
    return parameter->kind == VKML_SPECIALIZABLE_GENERIC ? "generic parameter"
                                                         : "specialization constant";
}

static bool fail_unset(const vkml_session *session, const vkml_specializables *parameters,
                       const vkml_specializable *parameter, vkml_error *err)
{
    const vkml_parameter_info *about = &parameter->about;
    vkml_error_set(err, VKML_ERR_INPUT, vkml_session_loc(session),
                   "the %s '%s%s%s' has no value; give it with -s %s=%s, or in a job's "
                   "\"specialize\"",
                   kind_name(parameter), about->name, *about->bound ? " : " : "", about->bound,
                   about->name, about->is_type ? "TYPE" : "VALUE");
    VKML_EACH(const vkml_setting, setting, &session->request->specialize) {
        vkml_suggestion suggestion = {.wrong = setting->name};
        vkml_suggestion_offer(&suggestion, about->name);
        /* It may name a specialization constant, which is not known yet: all short names are near.
         */
        bool is_near = suggestion.nearest && suggestion.distance < strlen(about->name);
        if ((is_near || strcasecmp(setting->name, about->name) == 0) &&
            !vkml_specializables_have(parameters, setting->name)) {
            vkml_error_append(err, "; '%s' is given", setting->name);
            vkml_suggestion_append(&suggestion, err);
            break;
        }
    }
    return false;
}

/* A setting, read for the type of its parameter. */
typedef struct {
    vkml_type scalar; /* has no dtype unless the parameter is a scalar or an enum */
    bool is_number;   /* else it is Slang text */
    vkml_number number;
} reading;

static bool fail_value(const vkml_session *session, const vkml_specializable *parameter,
                       const char *text, vkml_error *err)
{
    bool is_type = parameter->about.is_type;
    return vkml_fail(err, VKML_ERR_INPUT, vkml_session_loc(session),
                     "the %s '%s' takes %s%s, not '%s'", kind_name(parameter),
                     parameter->about.name, is_type ? "a type" : "a value of type ",
                     is_type ? "" : parameter->about.bound, text);
}

static bool read_setting(const vkml_session *session, const vkml_specializable *parameter,
                         const char *text, reading *value, vkml_error *err)
{
    *value = (reading){0};
    sl_type *type = parameter->variable ? session->api->var_type(parameter->variable) : NULL;
    unsigned kind = type ? session->api->type_kind(type) : 0;
    if ((kind == SL_TYPE_SCALAR || kind == SL_TYPE_ENUM) &&
        !vkml_slang_type_scalar(session, type, &value->scalar, err)) {
        return false;
    }
    bool is_number = vkml_setting_number(&value->scalar, text, &value->number);
    value->is_number = is_number && value->scalar.dtype;
    uint64_t bits = 0;
    bool fits = value->is_number ? vkml_dtype_store(value->scalar.dtype, value->number, &bits)
                                 : *text && !(is_number && parameter->about.is_type);
    return fits || fail_value(session, parameter, text, err);
}

/* Slang takes a literal without a suffix for 32 bits, and has none for an infinity or a NaN. */
static void spell_number(vkml_text *text, const vkml_specializable *parameter, const reading *value)
{
    const vkml_dtype_info *info = vkml_dtype_about(value->scalar.dtype);
    double real = value->number.real;
    VKML_EACH(const vkml_enumerator, enumerator, &value->scalar.enumerators) {
        if (vkml_number_compare(enumerator->value, value->number) == 0) {
            vkml_text_printf(text, "%s.%s", parameter->about.bound, enumerator->name);
            return;
        }
    }
    if (value->scalar.dtype == VKML_BOOL) {
        vkml_text_printf(text, "%s", real != 0 ? "true" : "false");
    } else if (info->is_float && isfinite(real)) {
        vkml_text_printf(text, "%s(%.17e%s)", parameter->about.bound, real,
                         value->scalar.dtype == VKML_F64 ? "l" : "");
    } else if (info->is_float) {
        vkml_text_printf(text, "%s(%.1f / 0.0)", parameter->about.bound,
                         isnan(real) ? 0 : copysign(1, real));
    } else {
        bool is_enum = value->scalar.enumerators.count > 0;
        vkml_text_printf(text, "%s%s%s%" PRIu64 "%s%s%s", is_enum ? parameter->about.bound : "",
                         is_enum ? "(" : "", real < 0 ? "-" : "", value->number.magnitude,
                         !info->is_signed && info->size_bytes >= 4 ? "u" : "",
                         info->size_bytes == 8 ? "ll" : "", is_enum ? ")" : "");
    }
}

/* Slang crashes on a generic argument with a call, an operator or brackets in it. */
static bool is_safe_argument(const vkml_specializable *parameter, const char *text)
{
    return !strpbrk(text + (*text == '-'), parameter->about.is_type ? "(" : "(+-*/%<>=?!~&|^");
}

/* A dtype's other names, such as f32, serve unless the kernel has a type of that name. */
static const char *spell_type(const vkml_session *session, const char *setting)
{
    vkml_dtype dtype = VKML_DTYPE_NONE;
    vkml_error unknown;
    if (!vkml_dtype_parse(setting, &dtype, &unknown) ||
        strcmp(setting, vkml_dtype_about(dtype)->slang_name) == 0) {
        return setting;
    }
    sl_program *program = session->module->methods->layout(session->module, 0, NULL);
    return program && session->api->program_find_type(program, setting)
               ? setting
               : vkml_dtype_about(dtype)->slang_name;
}

/* The setting as a Slang expression or type. */
static const char *spell(const vkml_session *session, const vkml_specializable *parameter,
                         const char *setting, vkml_error *err)
{
    reading value;
    if (!read_setting(session, parameter, setting, &value, err)) {
        return NULL;
    }
    const char *spelling = parameter->about.is_type ? spell_type(session, setting) : setting;
    if (value.is_number) {
        vkml_text text = {.arena = session->arena};
        spell_number(&text, parameter, &value);
        spelling = vkml_text_finish(&text, err);
    }
    if (spelling && parameter->kind == VKML_SPECIALIZABLE_GENERIC &&
        !is_safe_argument(parameter, spelling)) {
        fail_value(session, parameter, setting, err);
        return NULL;
    }
    return spelling;
}

/* Slang's complaint is about text that the user wrote in a job or on the command line. */
static void blame_settings(const vkml_session *session, const vkml_specializables *parameters,
                           vkml_specializable_kind kind, vkml_error *err)
{
    if (err->status != VKML_ERR_COMPILE) {
        return;
    }
    vkml_error cause = *err;
    vkml_error_set(err, VKML_ERR_INPUT, vkml_session_loc(session), "cannot specialize with");
    const char *separator = " ";
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        const char *setting = vkml_specializable_setting(parameter, session->request);
        if (parameter->kind == kind && setting) {
            vkml_error_append(err, "%s%s=%s", separator, parameter->about.name, setting);
            separator = ", ";
        }
    }
    vkml_error_append(err, ": %s", cause.message);
}

const char *vkml_specialize_argument(const vkml_session *session,
                                     const vkml_specializables *parameters,
                                     const vkml_specializable *parameter, vkml_error *err)
{
    const char *setting = vkml_specializable_setting(parameter, session->request);
    if (!setting && !parameter->fallback) {
        fail_unset(session, parameters, parameter, err);
        return NULL;
    }
    return spell(session, parameter, setting ? setting : parameter->fallback, err);
}

bool vkml_specialize_entry(vkml_session *session, const vkml_specializables *parameters,
                           sl_component **entry, vkml_error *err)
{
    VKML_LIST(sl_argument) arguments = {0};
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        if (parameter->kind != VKML_SPECIALIZABLE_GENERIC) {
            continue;
        }
        sl_argument argument = {.kind = SL_ARGUMENT_EXPRESSION,
                                .expression =
                                    vkml_specialize_argument(session, parameters, parameter, err)};
        if (!argument.expression || !VKML_APPEND(session->arena, &arguments, argument, err)) {
            return false;
        }
    }
    if (arguments.count == 0) {
        return true;
    }
    /* Parameters of interface types count too, and stay open until run time. */
    sl_component *generic = *entry;
    sl_argument open = {.kind = SL_ARGUMENT_TYPE,
                        .type = session->handle->methods->dynamic_type(session->handle)};
    while ((int64_t)arguments.count < generic->methods->parameter_count(generic)) {
        if (!VKML_APPEND(session->arena, &arguments, open, err)) {
            return false;
        }
    }
    *entry = NULL;
    sl_result result = generic->methods->specialize(
        generic, arguments.items, (int64_t)arguments.count, entry, &session->said);
    if (!vkml_session_take(session, result, entry, err)) {
        blame_settings(session, parameters, VKML_SPECIALIZABLE_GENERIC, err);
        return false;
    }
    return true;
}

static bool is_same_extern(const vkml_specializable *a, const vkml_specializable *b)
{
    return a->kind == b->kind && strcmp(a->about.name, b->about.name) == 0 &&
           strcmp(a->scope ? a->scope : "", b->scope ? b->scope : "") == 0;
}

/* Slang does not check an export against its extern, so all but the value comes from the latter. */
static void write_export(vkml_text *text, const vkml_specializable *parameter, const char *value)
{
    const vkml_parameter_info *about = &parameter->about;
    if (parameter->scope) {
        vkml_text_printf(text, "namespace %s { ", parameter->scope);
    }
    if (about->is_type) {
        vkml_text_printf(text, "export struct %s%s%s = %s;", about->name,
                         *about->bound ? " : " : "", about->bound, value);
    } else {
        vkml_text_printf(text, "export static const %s %s = %s;", about->bound, about->name, value);
    }
    vkml_text_printf(text, "%s\n", parameter->scope ? " }" : "");
}

static bool write_exports(const vkml_session *session, const vkml_specializables *parameters,
                          vkml_text *text, vkml_error *err)
{
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        const char *setting = vkml_specializable_setting(parameter, session->request);
        const vkml_specializable *first = parameters->items;
        while (!is_same_extern(first, parameter)) {
            first++;
        }
        if (parameter->kind != VKML_SPECIALIZABLE_LINK_TIME || !setting || first != parameter) {
            continue;
        }
        const char *value = spell(session, parameter, setting, err);
        if (!value) {
            return false;
        }
        write_export(text, parameter, value);
    }
    return true;
}

bool vkml_specialize_externs(vkml_session *session, const vkml_specializables *parameters,
                             vkml_components *parts, vkml_error *err)
{
    sl_session *handle = session->handle;
    vkml_text text = {.arena = session->arena};
    for (int64_t i = 0; i < handle->methods->module_count(handle); i++) {
        sl_component *module = handle->methods->module_at(handle, i);
        vkml_text_printf(&text, "import \"%s\";\n", module->methods->of_module.name(module));
    }
    size_t imports_length = text.length;
    if (!write_exports(session, parameters, &text, err) || !vkml_text_finish(&text, err)) {
        return false;
    }
    if (text.length == imports_length) {
        return true;
    }
    sl_component *exports = vkml_session_load(session, "vkml_exports", EXPORTS_PATH,
                                              (vkml_bytes){text.data, text.length}, err);
    if (!exports) {
        blame_settings(session, parameters, VKML_SPECIALIZABLE_LINK_TIME, err);
        return false;
    }
    return VKML_APPEND(session->arena, parts, exports, err);
}

static bool add_constant(const vkml_session *session, const vkml_specializable *parameter,
                         vkml_kernel *kernel, vkml_error *err)
{
    vkml_type *type = VKML_NEW(session->arena, vkml_type, 1, err);
    if (!type ||
        !vkml_slang_type_scalar(session, session->api->var_type(parameter->variable), type, err)) {
        return false;
    }
    type->name = parameter->about.bound;
    type->kind = type->dtype ? VKML_TYPE_SCALAR : VKML_TYPE_OPAQUE;
    vkml_constant constant = {.name = parameter->about.name, .id = parameter->id, .type = type};
    return VKML_APPEND(session->arena, &kernel->constants, constant, err);
}

bool vkml_specialize_constants(const vkml_session *session, const vkml_specializables *parameters,
                               vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        if (!VKML_APPEND(session->arena, &kernel->specializable, parameter->about.name, err) ||
            (parameter->kind == VKML_SPECIALIZABLE_CONSTANT &&
             !add_constant(session, parameter, kernel, err))) {
            return false;
        }
    }
    VKML_EACH(const vkml_setting, setting, &session->request->specialize) {
        if (!vkml_specializables_have(parameters, setting->name)) {
            vkml_error_set(err, VKML_ERR_INPUT, vkml_session_loc(session),
                           "cannot specialize '%s': the kernel has no generic parameter, link-time "
                           "constant or type, or specialization constant of that name",
                           setting->name);
            vkml_offer_names(setting->name, &kernel->specializable, "; it has ", err);
            return false;
        }
    }
    return true;
}

void vkml_specialize_explain(const vkml_session *session, const vkml_specializables *parameters,
                             vkml_error *err)
{
    if (err->status != VKML_ERR_COMPILE || !strstr(err->message, "unresolved external")) {
        return;
    }
    VKML_EACH(const vkml_specializable, parameter, parameters) {
        if (!parameter->fallback && !vkml_specializable_setting(parameter, session->request) &&
            strstr(err->message, parameter->about.name)) {
            fail_unset(session, parameters, parameter, err);
            return;
        }
    }
}
