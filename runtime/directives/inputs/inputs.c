#include "runtime/directives/inputs/inputs.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "runtime/directives/inputs/private.h"

enum {
    MAX_DEPTH = 64
};

typedef struct {
    vkml_scanner scanner;
    vkml_twister twister;
    vkml_request *request;
    vkml_input_list *open[MAX_DEPTH]; /* the file's list, then those that wait for their `end` */
    size_t open_count;
} parser;

static vkml_input *read_value(parser *p, size_t depth, vkml_error *err);

static bool check_depth(parser *p, size_t depth, vkml_error *err)
{
    return depth < MAX_DEPTH || vkml_fail(err, VKML_ERR_INPUT, vkml_scan_place(&p->scanner),
                                          "an input may nest %d deep at most", MAX_DEPTH);
}

static bool append_type(parser *p, vkml_text *text, size_t depth, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    const char *separator = "";
    do {
        const char *word = vkml_scan_word(scanner, err);
        if (!word) {
            return false;
        }
        vkml_text_printf(text, "%s%s", separator, word);
        separator = ".";
    } while (vkml_scan_accept(scanner, "."));
    if (!vkml_scan_accept(scanner, "<")) {
        return true;
    }
    separator = "<";
    do {
        uint32_t number = 0;
        vkml_text_printf(text, "%s", separator);
        separator = ",";
        if (!isdigit((unsigned char)vkml_scan_peek(scanner))) {
            if (!check_depth(p, depth, err) || !append_type(p, text, depth + 1, err)) {
                return false;
            }
        } else if (vkml_scan_count(scanner, &number, err)) {
            vkml_text_printf(text, "%u", number);
        } else {
            return false;
        }
    } while (vkml_scan_accept(scanner, ","));
    vkml_text_printf(text, ">");
    return vkml_scan_expect(scanner, ">", err);
}

static const char *read_type(parser *p, vkml_error *err)
{
    vkml_text text = {.arena = p->scanner.arena};
    return append_type(p, &text, 0, err) ? vkml_text_finish(&text, err) : NULL;
}

/* Reads `a.b[2]` as the name and path of `input`. */
static bool read_path(parser *p, vkml_input *input, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    vkml_text name = {.arena = scanner->arena};
    input->path.count = 0;
    for (;;) {
        vkml_path_step step = {0};
        if (input->path.count == 0 || vkml_scan_accept(scanner, ".")) {
            step.field = vkml_scan_word(scanner, err);
            if (!step.field) {
                return false;
            }
            vkml_text_printf(&name, "%s%s", input->path.count ? "." : "", step.field);
        } else if (vkml_scan_accept(scanner, "[")) {
            if (!vkml_scan_count(scanner, &step.index, err) ||
                !vkml_scan_expect(scanner, "]", err)) {
                return false;
            }
            vkml_text_printf(&name, "[%u]", step.index);
        } else {
            input->name = vkml_text_finish(&name, err);
            return input->name != NULL;
        }
        if (!VKML_APPEND(scanner->arena, &input->path, step, err)) {
            return false;
        }
    }
}

/* Reads a path, a separator and the value that goes there. */
static vkml_input *read_named_value(parser *p, const char *separator, size_t depth, vkml_error *err)
{
    vkml_input named = {0};
    if (!read_path(p, &named, err) || !vkml_scan_expect(&p->scanner, separator, err)) {
        return NULL;
    }
    vkml_input *input = read_value(p, depth, err);
    if (input) {
        input->name = named.name;
        input->path = named.path;
    }
    return input;
}

static bool at_label(vkml_scanner scanner)
{
    if (!vkml_scan_at_word(&scanner)) {
        return false;
    }
    scanner.at += vkml_identifier_length(scanner.at);
    return vkml_scan_peek(&scanner) == ':';
}

static bool read_list(parser *p, vkml_input *list, const char *end, size_t depth, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    list->kind = VKML_INPUT_LIST;
    while (vkml_scan_peek(scanner) != *end) {
        vkml_input *item = *end == '}' && at_label(*scanner) ? read_named_value(p, ":", depth, err)
                                                             : read_value(p, depth, err);
        if (!item || !VKML_APPEND(scanner->arena, &list->items, item, err)) {
            return false;
        }
        if (!vkml_scan_accept(scanner, ",")) {
            break;
        }
    }
    return vkml_scan_expect(scanner, end, err);
}

static bool read_number(parser *p, vkml_input *input, vkml_error *err)
{
    vkml_literal literal;
    if (!vkml_scan_literal(&p->scanner, &literal, err)) {
        return false;
    }
    if (literal.kind == VKML_LITERAL_HALF) {
        return vkml_fail(err, VKML_ERR_INPUT, input->at, "a half may stand only in data=[...]");
    }
    input->kind = VKML_INPUT_WORDS;
    return VKML_APPEND(p->scanner.arena, &input->words, literal.bits, err);
}

static bool read_object(parser *p, vkml_input *object, size_t depth, vkml_error *err)
{
    object->kind = VKML_INPUT_OBJECT;
    if (vkml_scan_at_word(&p->scanner)) {
        object->type = read_type(p, err);
        if (!object->type) {
            return false;
        }
    }
    object->content = read_value(p, depth, err);
    return object->content != NULL;
}

/* The program is already specialized when values are bound, so these types need only exist. */
static bool read_type_arguments(parser *p, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    if (!vkml_scan_expect(scanner, "(", err)) {
        return false;
    }
    while (vkml_scan_peek(scanner) != ')') {
        vkml_conformance type = {.type = read_type(p, err), .id = -1};
        if (!type.type || !VKML_APPEND(scanner->arena, &p->request->types, type, err)) {
            return false;
        }
        if (!vkml_scan_accept(scanner, ",")) {
            break;
        }
    }
    return vkml_scan_expect(scanner, ")", err);
}

static vkml_input *new_input(parser *p, vkml_error *err)
{
    vkml_input *input = VKML_NEW(p->scanner.arena, vkml_input, 1, err);
    if (input) {
        input->at = vkml_scan_place(&p->scanner);
    }
    return input;
}

/* Makes `list` collect the lines up to `end`. */
static bool open_list(parser *p, vkml_input *list, vkml_error *err)
{
    if (!check_depth(p, p->open_count, err)) {
        return false;
    }
    list->kind = VKML_INPUT_LIST;
    p->open[p->open_count++] = &list->items;
    return true;
}

static bool open_object(parser *p, vkml_input *object, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    if (vkml_scan_accept(scanner, "(")) {
        if (vkml_scan_accept(scanner, "type")) {
            object->type = vkml_scan_expect(scanner, "=", err) ? read_type(p, err) : NULL;
            if (!object->type) {
                return false;
            }
        }
        if (!vkml_scan_expect(scanner, ")", err)) {
            return false;
        }
    }
    object->kind = VKML_INPUT_OBJECT;
    object->content = new_input(p, err);
    return object->content && open_list(p, object->content, err);
}

static bool read_resource(parser *p, vkml_input *input, vkml_error *err)
{
    if (vkml_scan_accept(&p->scanner, "begin_array")) {
        return open_list(p, input, err);
    }
    if (vkml_scan_accept(&p->scanner, "begin_object")) {
        return open_object(p, input, err);
    }
    return vkml_resource_parse(&p->scanner, &p->twister, input, err);
}

static vkml_input *read_value(parser *p, size_t depth, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    vkml_input *input = check_depth(p, depth++, err) ? new_input(p, err) : NULL;
    if (!input) {
        return NULL;
    }
    for (bool marked = true; marked;) {
        if (vkml_scan_accept(scanner, "out")) {
            input->out = true;
        } else if (!vkml_scan_accept(scanner, "specialize")) {
            marked = vkml_scan_accept(scanner, "dynamic");
        } else if (!read_type_arguments(p, err)) {
            return NULL;
        }
    }
    bool read = vkml_scan_accept(scanner, "{")     ? read_list(p, input, "}", depth, err)
                : vkml_scan_accept(scanner, "[")   ? read_list(p, input, "]", depth, err)
                : vkml_scan_accept(scanner, "new") ? read_object(p, input, depth, err)
                : vkml_scan_at_word(scanner)       ? read_resource(p, input, err)
                                                   : read_number(p, input, err);
    return read ? input : NULL;
}

/* Reads `ubuffer(...):out,name=x`. */
static vkml_input *read_resource_line(parser *p, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    vkml_input *input = new_input(p, err);
    if (!input || !read_resource(p, input, err)) {
        return NULL;
    }
    for (bool more = vkml_scan_accept(scanner, ":"); more; vkml_scan_accept(scanner, ",")) {
        if (vkml_scan_accept(scanner, "out")) {
            input->out = true;
        } else if (vkml_scan_accept(scanner, "name")) {
            vkml_scan_accept(scanner, "=");
            if (!read_path(p, input, err)) {
                return NULL;
            }
        } else {
            more = false;
        }
    }
    return input;
}

static bool read_conformance(parser *p, vkml_error *err)
{
    vkml_scanner *scanner = &p->scanner;
    vkml_conformance conformance = {.type = read_type(p, err), .id = -1};
    if (!conformance.type || !vkml_scan_expect(scanner, ":", err)) {
        return false;
    }
    conformance.interface = read_type(p, err);
    if (!conformance.interface) {
        return false;
    }
    if (vkml_scan_accept(scanner, "=")) {
        uint32_t id = 0;
        if (!vkml_scan_count(scanner, &id, err)) {
            return false;
        }
        conformance.id = id;
    }
    return VKML_APPEND(scanner->arena, &p->request->conformances, conformance, err);
}

/* The rest of the line, without its blanks and comments. */
static bool read_specialization(parser *p, vkml_strings *arguments, vkml_error *err)
{
    vkml_text text = {.arena = p->scanner.arena};
    if (!vkml_scan_peek(&p->scanner)) {
        vkml_scan_unexpected(&p->scanner, "a type", err);
        return false;
    }
    while (vkml_scan_peek(&p->scanner)) {
        vkml_text_append(&text, p->scanner.at++, 1);
    }
    const char *argument = vkml_text_finish(&text, err);
    return argument && VKML_APPEND(p->scanner.arena, arguments, argument, err);
}

static bool read_line(parser *p, vkml_error *err)
{
    static const char *const module_words[] = {"globalSpecializationArg", "global_type",
                                               "globalExistentialType"};
    static const char *const entry_words[] = {"entryPointSpecializationArg", "type",
                                              "entryPointExistentialType"};
    vkml_scanner *scanner = &p->scanner;
    for (size_t i = 0; i < VKML_COUNT(module_words); i++) {
        if (vkml_scan_accept(scanner, module_words[i])) {
            return read_specialization(p, &p->request->module_arguments, err);
        }
        if (vkml_scan_accept(scanner, entry_words[i])) {
            return read_specialization(p, &p->request->entry_arguments, err);
        }
    }
    if (vkml_scan_accept(scanner, "type_conformance")) {
        return read_conformance(p, err);
    }
    if (vkml_scan_accept(scanner, "render_targets")) {
        uint32_t unused = 0;
        return vkml_scan_count(scanner, &unused, err);
    }
    vkml_loc at = vkml_scan_place(scanner);
    if (vkml_scan_accept(scanner, "end")) {
        return --p->open_count > 0 ||
               vkml_fail(err, VKML_ERR_INPUT, at, "'end' follows no begin_array or begin_object");
    }
    vkml_input_list *list = p->open[p->open_count - 1];
    vkml_input *input = vkml_scan_accept(scanner, "set") ? read_named_value(p, "=", 0, err)
                                                         : read_resource_line(p, err);
    return input && VKML_APPEND(scanner->arena, list, input, err);
}

const char *vkml_input_text(const char *line)
{
    if (!vkml_skip_prefix(&line, "//")) {
        return NULL;
    }
    line = vkml_skip_blanks(line);
    return vkml_skip_prefix(&line, "TEST_INPUT:") ? line : NULL;
}

bool vkml_inputs_parse(vkml_arena *arena, vkml_request *request, const vkml_events *events,
                       vkml_input_list *inputs, vkml_error *err)
{
    *inputs = (vkml_input_list){0};
    parser p = {.request = request, .open = {inputs}, .open_count = 1};
    vkml_strings lines = {0};
    if (!vkml_split_lines(arena, request->text, &lines, err)) {
        return false;
    }
    for (uint32_t i = 0; i < lines.count; i++) {
        const char *text = vkml_input_text(lines.items[i]);
        if (!text) {
            continue;
        }
        p.scanner = (vkml_scanner){arena, request->path, i + 1, lines.items[i], text};
        if (!read_line(&p, err)) {
            return false;
        }
        vkml_scan_accept(&p.scanner, ";");
        if (vkml_scan_peek(&p.scanner)) {
            vkml_emit(events, VKML_EVENT_WARNING, "%s:%u: warning: '%s' is ignored%s",
                      request->path, i + 1, p.scanner.at,
                      *p.scanner.at == ',' ? "; a colon, not a comma, goes before 'out' and 'name'"
                                           : "");
        }
    }
    return true;
}
