#include "cli/common/print.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"

static const char erase_line[] = "\r\033[K";

static struct {
    bool output_is_terminal, error_is_terminal, colour;
    volatile sig_atomic_t progress_is_shown;
    FILE *open_line; /* the stream whose last line has no end yet */
    int lost;        /* the errno of the first output that could not be written */
} console;

int vkml_exit_code(vkml_status status)
{
    static const int codes[] = {
        [VKML_OK] = VKML_EXIT_OK,
        [VKML_ERR_CHECK] = VKML_EXIT_CHECK,
        [VKML_ERR_INPUT] = VKML_EXIT_INPUT,
        [VKML_ERR_COMPILE] = VKML_EXIT_INPUT,
        [VKML_ERR_ENVIRONMENT] = VKML_EXIT_ENVIRONMENT,
        [VKML_ERR_MEMORY] = VKML_EXIT_ENVIRONMENT,
        [VKML_ERR_UNSUPPORTED] = VKML_EXIT_SKIP,
    };
    return (size_t)status < VKML_COUNT(codes) ? codes[status] : VKML_EXIT_ENVIRONMENT;
}

int vkml_exit_merge(int so_far, int code)
{
    static const int ranking[] = {VKML_EXIT_INPUT, VKML_EXIT_ENVIRONMENT, VKML_EXIT_CHECK,
                                  VKML_EXIT_OK};
    for (size_t i = 0; i < VKML_COUNT(ranking); i++) {
        if (so_far == ranking[i] || code == ranking[i]) {
            return ranking[i];
        }
    }
    return VKML_EXIT_SKIP;
}

void vkml_print_start(void)
{
    const char *terminal = getenv("TERM");
    const char *no_color = getenv("NO_COLOR");
    bool capable = !terminal || strcmp(terminal, "dumb") != 0;
    console.output_is_terminal = capable && vkml_terminal_columns(stdout);
    console.error_is_terminal = capable && vkml_terminal_columns(stderr);
    console.colour = !no_color || !*no_color;

    /* Whole lines, at once: a log that takes both streams keeps their order. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    setvbuf(stderr, NULL, _IOLBF, 0);
}

static void note_loss(int cause)
{
    console.lost = console.lost ? console.lost : cause;
}

static void put(FILE *stream, const void *bytes, size_t length)
{
    if (length) {
        fwrite(bytes, 1, length, stream);
    }
    if (stream == stdout && ferror(stream)) {
        note_loss(errno);
    }
}

static void put_string(FILE *stream, const char *text)
{
    put(stream, text, strlen(text));
}

static void erase_progress(void)
{
    if (console.progress_is_shown) {
        console.progress_is_shown = false;
        put_string(stderr, erase_line);
        fflush(stderr);
    }
}

/* The size of the control character that starts `text`, or 0. Terminals also obey U+0080 to U+009F.
 */
static size_t control_length(const unsigned char *text)
{
    if (text[0] == 0xC2 && text[1] >= 0x80 && text[1] <= 0x9F) {
        return 2;
    }
    bool spacing = text[0] == '\t' || text[0] == '\n' || (text[0] == '\r' && text[1] == '\n');
    return !spacing && (text[0] < ' ' || text[0] == 0x7F);
}

static void put_escaped(FILE *stream, const char *text)
{
    const unsigned char *plain = (const unsigned char *)text;
    const unsigned char *at = plain;
    while (*at) {
        size_t length = control_length(at);
        if (length) {
            put(stream, plain, (size_t)(at - plain));
            fprintf(stream, "\\x%02x", at[length - 1]);
            plain = at + length;
        }
        at += length ? length : 1;
    }
    put(stream, plain, (size_t)(at - plain));
}

VKML_PRINTF(3, 0)
static void print_list(FILE *stream, vkml_style style, const char *format, va_list args)
{
    static const char *const codes[] = {
        [VKML_BOLD] = "\033[1m",    [VKML_DIM] = "\033[2m",    [VKML_GREEN] = "\033[32m",
        [VKML_YELLOW] = "\033[33m", [VKML_RED] = "\033[1;31m",
    };
    char *text = NULL;
    int length = vasprintf(&text, format, args);
    if (length < 0) {
        note_loss(ENOMEM);
        return;
    }
    if (length) {
        bool terminal = stream == stdout ? console.output_is_terminal : console.error_is_terminal;
        bool styled = style != VKML_PLAIN && terminal && console.colour;
        erase_progress();
        put_string(stream, styled ? codes[style] : "");
        put_escaped(stream, text);
        if (styled) {
            put_string(stream, "\033[m");
            fflush(stream);
        }
        console.open_line = text[length - 1] == '\n' ? NULL : stream;
    }
    free(text);
}

void vkml_print(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_list(stdout, VKML_PLAIN, format, args);
    va_end(args);
}

void vkml_print_styled(FILE *stream, vkml_style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_list(stream, style, format, args);
    va_end(args);
}

void vkml_print_bytes(vkml_bytes bytes)
{
    erase_progress();
    put(stdout, bytes.data, bytes.size_bytes);
}

void vkml_print_json(struct cJSON *value)
{
    vkml_arena arena = {0};
    vkml_text text = {.arena = &arena};
    vkml_json_print(&text, value);
    if (text.failed) {
        note_loss(ENOMEM);
    } else {
        vkml_print_bytes((vkml_bytes){text.data, text.length});
    }
    vkml_arena_release(&arena);
}

void vkml_print_end_line(void)
{
    if (console.open_line) {
        vkml_print_styled(console.open_line, VKML_PLAIN, "\n");
    }
}

int vkml_print_error(const vkml_error *err)
{
    char text[VKML_ERROR_TEXT_BYTES];
    vkml_error_format(err, text);
    int place_length = (int)(strlen(text) - strlen(err->message));
    /* The compiler's diagnostics start with their own places, where editors look for them. */
    bool placed = place_length || err->status == VKML_ERR_COMPILE;
    vkml_print_end_line();
    vkml_print_styled(stderr, VKML_RED, "%s%.*s", placed ? "" : "vkml: ", place_length, text);
    vkml_print_styled(stderr, VKML_PLAIN, "%s\n", err->message);
    return vkml_exit_code(err->status);
}

const char *vkml_warning_prefix(const char *warning)
{
    return strstr(warning, "warning:") ? "" : "warning: ";
}

/* Keeps `text` to one line of at most `columns` bytes, so that it can be erased. */
static void fit_to_line(char *text, size_t columns)
{
    size_t length = strnlen(text, columns);
    while (length && ((unsigned char)text[length] & 0xC0) == 0x80) {
        length--; /* to the start of a character */
    }
    text[length] = '\0';
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        memset(at, '?', *at < ' ' ? 1 : control_length(at));
    }
}

void vkml_print_progress(const char *format, ...)
{
    if (!console.error_is_terminal || console.open_line) {
        return;
    }
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    fit_to_line(text, vkml_terminal_columns(stderr) - 1);
    console.progress_is_shown = true;
    fprintf(stderr, "%s%s", erase_line, text);
    fflush(stderr);
}

void vkml_print_from_handler(const char *event, const char *activity)
{
    char line[512];
    char *start = stpcpy(line, console.progress_is_shown ? erase_line : "");
    bool echoed = console.error_is_terminal && !console.progress_is_shown; /* a ^C is on the line */
    start = stpcpy(start, echoed ? "\n" : "");
    char *end = stpcpy(stpcpy(stpcpy(start, "vkml: "), event), *activity ? " while " : "");
    *stpncpy(end, activity, sizeof line / 2) = '\0';
    fit_to_line(start, sizeof line / 2);
    stpcpy(start + strlen(start), "\n");
    vkml_terminal_write_raw(line);
}

bool vkml_print_flush(vkml_error *err)
{
    erase_progress();
    fflush(stderr);
    if (fflush(stdout) != 0) {
        note_loss(errno);
    }
    return !console.lost || vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                                      "cannot write standard output: %s", strerror(console.lost));
}
