/* The glslang that comes with Slang takes one string, and can open no file. So every #include is
 * replaced by its file here, whatever condition it stands under, and glslang's own preprocessor
 * then drops what does not apply. An include that cannot be had becomes an #error, which likewise
 * counts only where it applies. */
#include <string.h>

#include "compiler/glsl/glsl.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
    MAX_DEPTH = 64,
    MAX_INCLUDES = 1 << 16,
    MAX_EXPANDED_BYTES = 64 << 20,
};

typedef struct file {
    const char *path;
    const struct file *includer;
    uint32_t line; /* the next to be read */
} file;

typedef struct {
    vkml_unit *unit;
    vkml_text text;
    bool has_version;
    unsigned includes;
    vkml_error *err;
} expander;

/* One line as the preprocessor sees it, which a backslash or a comment may stretch over several. */
typedef struct {
    const char *start, *end;
    const char *directive; /* what follows a leading #, or NULL */
    uint32_t line_count;
} line;

static bool expand_file(expander *e, file *f, vkml_bytes contents);

static const char *skip_line_end(const char *c)
{
    return c[0] == '\r' && c[1] == '\n' ? c + 2 : c + (*c == '\n' || *c == '\r');
}

static line read_line(const char *start)
{
    enum {
        CODE,
        STRING,
        LINE_COMMENT,
        BLOCK_COMMENT
    } in = CODE;
    line found = {.start = start, .line_count = 1};
    bool is_first_token = true;
    const char *c = start;
    while (*c && (in == BLOCK_COMMENT || skip_line_end(c) == c)) {
        const char *end = c + (*c == '\\');
        if (skip_line_end(end) != end) {
            c = skip_line_end(end);
            found.line_count++;
        } else if (in == CODE && c[0] == '/' && (c[1] == '/' || c[1] == '*')) {
            in = c[1] == '/' ? LINE_COMMENT : BLOCK_COMMENT;
            c += 2;
        } else if (in == BLOCK_COMMENT && c[0] == '*' && c[1] == '/') {
            in = CODE;
            c += 2;
        } else {
            if (in == CODE && is_first_token && *c != ' ' && *c != '\t') {
                found.directive = *c == '#' ? c + 1 + strspn(c + 1, " \t") : NULL;
                is_first_token = false;
            }
            bool is_escape = in == STRING && c[0] == '\\' && c[1];
            in = *c == '"' && in == CODE ? STRING : *c == '"' && in == STRING ? CODE : in;
            c += 1 + is_escape;
        }
    }
    found.end = skip_line_end(c);
    return found;
}

static bool is_directive(line l, const char *name)
{
    return l.directive && vkml_starts_with(l.directive, name);
}

/* A name in a directive has no way to escape a character. */
static void append_quoted(vkml_text *text, const char *name)
{
    vkml_text_append(text, "\"", 1);
    for (const char *c = name; *c; c++) {
        vkml_text_append(text, strchr("\"\\\r\n", *c) ? "?" : c, 1);
    }
    vkml_text_append(text, "\"\n", 2);
}

/* Nothing may come before #version. */
static void mark_line(expander *e, const file *f)
{
    if (e->has_version) {
        vkml_text_printf(&e->text, "#line %u ", f->line);
        append_quoted(&e->text, f->path);
    }
}

static bool define_macros(expander *e)
{
    VKML_EACH(const vkml_setting, define, &e->unit->request->defines) {
        const char *value = define->value ? define->value : "";
        if (strpbrk(define->name, "\r\n") || strpbrk(value, "\r\n")) {
            return vkml_fail(e->err, VKML_ERR_INPUT, (vkml_loc){.path = e->unit->request->path},
                             "a macro's name or value has a line break");
        }
        vkml_text_printf(&e->text, "#define %s %s \n", define->name, value);
    }
    return true;
}

/* Beside the file that names it, and then in each folder of the request. */
static bool find_include(expander *e, const file *from, const char *name, vkml_source *source)
{
    vkml_sources *sources = &e->unit->sources;
    const char *path = vkml_path_beside(sources->arena, from->path, name, e->err);
    bool ok = path && vkml_sources_look(sources, path, source, e->err);
    VKML_EACH(const char *const, folder, &e->unit->request->include) {
        if (ok && !source->found && *name != '/') {
            path = vkml_format(sources->arena, e->err, "%s/%s", *folder, name);
            ok = path && vkml_sources_look(sources, path, source, e->err);
        }
    }
    return ok;
}

/* A file may come within itself once, as one with a guard does where two include each other. */
static bool is_too_deep(const file *f, vkml_source source, vkml_sources *sources)
{
    unsigned depth = 0, repeats = 0;
    for (; f; f = f->includer) {
        vkml_source outer;
        vkml_error ignored;
        depth++;
        repeats += vkml_sources_look(sources, f->path, &outer, &ignored) &&
                   vkml_digest_equal(outer.digest, source.digest);
    }
    return repeats > 1 || depth > MAX_DEPTH;
}

static bool include(expander *e, const file *from, line l)
{
    const char *open = l.directive + strlen("include");
    open += strspn(open, " \t");
    size_t length = *open ? strcspn(open + 1, *open == '<' ? ">\r\n" : "\"\r\n") : 0;
    if ((*open != '"' && *open != '<') || open[1 + length] != (*open == '<' ? '>' : '"')) {
        vkml_text_printf(&e->text, "#error an include needs a name in quotes\n");
        return true;
    }
    if (++e->includes > MAX_INCLUDES || e->text.length > MAX_EXPANDED_BYTES) {
        return vkml_fail(e->err, VKML_ERR_INPUT, (vkml_loc){from->path, from->line, 1, NULL},
                         "the includes come to more than %d files or %d MiB", MAX_INCLUDES,
                         MAX_EXPANDED_BYTES >> 20);
    }
    const char *name = vkml_arena_copy(e->text.arena, open + 1, length, e->err);
    vkml_source source;
    if (!name || !find_include(e, from, name, &source)) {
        return false;
    }
    if (!source.found || is_too_deep(from, source, &e->unit->sources)) {
        vkml_text_printf(&e->text, "#error %s ",
                         source.found ? "the includes have no end at" : "cannot find the include");
        append_quoted(&e->text, name);
        return true;
    }
    return expand_file(e, &(file){source.path, from, 1}, source.contents);
}

static bool expand_line(expander *e, file *f, line l)
{
    bool is_include = is_directive(l, "include");
    bool is_version = is_directive(l, "version") && !e->has_version;
    if (is_include && !include(e, f, l)) {
        return false;
    }
    if (!is_include) {
        vkml_text_append(&e->text, l.start, (size_t)(l.end - l.start));
        vkml_text_append(&e->text, "\n", l.end[-1] != '\n');
    }
    e->has_version |= is_version;
    if (is_version && !define_macros(e)) {
        return false;
    }
    f->line += l.line_count;
    /* A branch that is dropped takes its marks with it. */
    if (is_include || is_version || is_directive(l, "el") || is_directive(l, "endif")) {
        mark_line(e, f);
    }
    return true;
}

static bool expand_file(expander *e, file *f, vkml_bytes contents)
{
    const char *next = contents.data;
    if (strlen(next) != contents.size_bytes) {
        vkml_text_printf(&e->text, "#error there is a zero byte, as in UTF-16, in ");
        append_quoted(&e->text, f->path);
        return true;
    }
    next += vkml_starts_with(next, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    mark_line(e, f);
    while (*next) {
        line l = read_line(next);
        if (!expand_line(e, f, l)) {
            return false;
        }
        next = l.end;
    }
    return true;
}

const char *vkml_glsl_expand(vkml_unit *unit, bool *has_version, vkml_error *err)
{
    expander e = {.unit = unit, .text.arena = unit->sources.arena, .err = err};
    bool expanded = expand_file(&e, &(file){unit->request->path, NULL, 1}, unit->text);
    *has_version = e.has_version;
    return expanded ? vkml_text_finish(&e.text, err) : NULL;
}
