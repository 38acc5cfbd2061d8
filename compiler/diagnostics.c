/* Slang writes each diagnostic as
 *
 *     error[E30015]: undefined identifier
 *      --> kernel.slang:5:17
 *       |
 *     5 |     result[0] = missing;
 * --'
 *
 * with any notes after it. */
#include "compiler/diagnostics.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Warnings about what vkml does right anyway. */
static const char *const noise[] = {
    "[E31106]", /* values beside resources in an entry point's parameters, which are all bound */
    "[E31107]",
    "[E39019]", /* a global without `uniform`, which is bound by its name */
    "[E41012]", /* a capability beyond the profile, which is checked against the device */
    "Link-time constant sized arrays", /* whose lengths are checked against the SPIR-V */
};

/* Errors that only say that there was another. */
static const char *const echoes[] = {"[E39999]: import", "[E40003]", "[E39999]: compilation"};

typedef struct {
    const char *start;
    int length;
} piece;

typedef struct {
    bool is_error;
    piece heading; /* the whole first line */
    piece code, title, path;
    uint32_t line, column;
    piece rest; /* each line with the newline before it */
} diagnostic;

static piece between(const char *start, const char *end)
{
    return (piece){start, (int)(end - start)};
}

static bool starts_diagnostic(const char *line)
{
    static const char *const severities[] = {"error", "warning", "fatal error", "internal error"};
    for (size_t i = 0; i < VKML_COUNT(severities); i++) {
        if (vkml_starts_with(line, severities[i])) {
            char next = line[strlen(severities[i])];
            return next == '[' || next == ':';
        }
    }
    return false;
}

/* Reads " --> path:line:column" from the line after `newline`, and gives that line's end. */
static const char *read_place(const char *newline, diagnostic *found)
{
    const char *arrow = *newline ? newline + 1 + strspn(newline + 1, " ") : newline;
    if (!vkml_starts_with(arrow, "--> ")) {
        return newline;
    }
    const char *path = arrow + strlen("--> ");
    const char *end = strchrnul(path, '\n');
    const char *column = memrchr(path, ':', (size_t)(end - path));
    const char *line = column ? memrchr(path, ':', (size_t)(column - path)) : NULL;
    if (!line) {
        return newline;
    }
    found->path = between(path, line);
    found->line = (uint32_t)strtoul(line + 1, NULL, 10);
    found->column = (uint32_t)strtoul(column + 1, NULL, 10);
    return end;
}

/* Text in no known form counts as an error whose title is its first line. */
static bool read_diagnostic(const char **text, diagnostic *found)
{
    const char *start = *text + strspn(*text, "\n");
    if (!*start) {
        return false;
    }
    const char *end = strchrnul(start, '\n');
    *found = (diagnostic){.is_error = !vkml_starts_with(start, "warning"),
                          .heading = between(start, end),
                          .code = {"", 0},
                          .title = between(start, end)};
    const char *colon = memchr(start, ':', (size_t)(end - start));
    if (colon && starts_diagnostic(start)) {
        found->code = between(start + strcspn(start, "[:"), colon);
        found->title = between(colon + 1 + (colon[1] == ' '), end);
    }
    const char *rest = read_place(end, found);
    for (end = rest; *end && end[1] && !starts_diagnostic(end + 1);) {
        end = strchrnul(end + 1, '\n');
    }
    *text = end;
    while (end > rest && end[-1] == '\n') {
        end--;
    }
    const char *last = end > rest ? memrchr(rest, '\n', (size_t)(end - rest)) : NULL;
    bool has_corner = last && end[-1] == '\'' && last + 1 + strspn(last + 1, "-") == end - 1;
    found->rest = between(rest, has_corner ? last : end);
    return true;
}

static bool is_among(const diagnostic *found, const char *const *marks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (memmem(found->heading.start, (size_t)found->heading.length, marks[i],
                   strlen(marks[i]))) {
            return true;
        }
    }
    return false;
}

static void set_error(const diagnostic *found, const char *path, vkml_error *err)
{
    char own_path[sizeof err->path] = "";
    if (found->path.start) {
        memcpy(own_path, found->path.start,
               vkml_min((uint64_t)found->path.length, sizeof own_path - 1));
    }
    vkml_loc at = {
        .path = *own_path ? own_path : path, .line = found->line, .column = found->column};
    vkml_error_set(err, VKML_ERR_COMPILE, at, "%s%.*s%s%.*s%.*s",
                   found->is_error ? "" : "warning: ", found->title.length, found->title.start,
                   found->code.length ? " " : "", found->code.length, found->code.start,
                   found->rest.length, found->rest.start);
}

void vkml_diagnostics_fail(const char *text, const char *path, vkml_error *err)
{
    bool first = true;
    const char *rest = text;
    for (diagnostic found; read_diagnostic(&rest, &found);) {
        if (found.is_error && first) {
            set_error(&found, path, err);
            first = false;
        } else if (found.is_error && !is_among(&found, echoes, VKML_COUNT(echoes))) {
            vkml_error next;
            char formatted[VKML_ERROR_TEXT_BYTES];
            set_error(&found, path, &next);
            vkml_error_append(err, "\n%s", vkml_error_format(&next, formatted));
        }
    }
    if (first) {
        vkml_error_set(err, VKML_ERR_COMPILE, (vkml_loc){.path = path},
                       "Slang failed without naming an error%s%s", *text ? "\n" : "", text);
    }
}

void vkml_diagnostics_warn(const char *text, const char *path, const vkml_events *events)
{
    for (diagnostic found; read_diagnostic(&text, &found);) {
        if (!is_among(&found, noise, VKML_COUNT(noise))) {
            vkml_error warning;
            char formatted[VKML_ERROR_TEXT_BYTES];
            set_error(&found, path, &warning);
            vkml_emit(events, VKML_EVENT_COMPILER_WARNING, "%s",
                      vkml_error_format(&warning, formatted));
        }
    }
}
