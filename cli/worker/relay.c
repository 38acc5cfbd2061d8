/* Shows or captures the events of a worker's task. */
#include <string.h>
#include <xxhash.h>

#include "cli/common/print.h"
#include "cli/worker/private.h"

/* A kernel that prints from every thread of a runaway loop must not fill the parent's memory. */
enum {
    MOST_CAPTURED_BYTES = 1 << 20
};

void vkml_relay_begin(vkml_relay *relay)
{
    vkml_arena_clear(&relay->arena);
    relay->output = relay->diagnostics = relay->first_warning = (vkml_text){.arena = &relay->arena};
    relay->warning_count = 0;
    relay->capturing = relay->desc->capture;
}

static void capture(vkml_text *captured, const char *text, const char *end)
{
    if (captured->length <= MOST_CAPTURED_BYTES) {
        vkml_text_printf(captured, "%.*s%s", (int)MOST_CAPTURED_BYTES, text, end);
        if (captured->length > MOST_CAPTURED_BYTES) {
            vkml_text_printf(captured, "\n(the rest is left out)\n");
        }
    }
}

static void diagnose(vkml_relay *relay, vkml_style style, const char *text, const char *end)
{
    if (relay->capturing) {
        capture(&relay->diagnostics, text, end);
    } else {
        vkml_print_styled(stderr, style, "%s%s", text, end);
    }
}

static void diagnose_line(vkml_relay *relay, vkml_style style, const char *text)
{
    size_t length = strlen(text);
    diagnose(relay, style, text, length && text[length - 1] == '\n' ? "" : "\n");
}

static bool is_news(vkml_warning_log *log, const char *warning)
{
    uint64_t hash = XXH3_64bits(warning, strlen(warning));
    for (size_t i = 0; i < vkml_min(log->count, VKML_COUNT(log->hashes)); i++) {
        if (log->hashes[i] == hash) {
            return false;
        }
    }
    log->hashes[log->count++ % VKML_COUNT(log->hashes)] = hash;
    return true;
}

static void warn(vkml_relay *relay, const char *text)
{
    if (relay->capturing || is_news(relay->warnings, text)) {
        diagnose(relay, VKML_YELLOW, vkml_warning_prefix(text), "");
        diagnose_line(relay, VKML_YELLOW, text);
    }
}

static void sum_up_warnings(vkml_relay *relay)
{
    if (relay->warning_count > 1) {
        vkml_text_printf(&relay->first_warning, " (and %zu more, which -q hides)",
                         relay->warning_count - 1);
    }
    vkml_error ignored;
    const char *line = vkml_text_finish(&relay->first_warning, &ignored);
    if (line && *line) {
        warn(relay, line);
    }
}

void vkml_relay_receive(void *context, const vkml_event *event)
{
    vkml_relay *relay = context;
    const vkml_options *options = relay->desc->options;
    switch (event->kind) {
    case VKML_EVENT_PRINT:
        if (relay->capturing) {
            capture(&relay->output, event->text, "");
        } else {
            vkml_print_styled(options->json ? stderr : stdout, VKML_PLAIN, "%s", event->text);
        }
        break;
    case VKML_EVENT_WARNING:
        warn(relay, event->text);
        break;
    case VKML_EVENT_COMPILER_WARNING:
        if (!relay->desc->brief) {
            warn(relay, event->text);
        } else if (relay->warning_count++ == 0) {
            vkml_text_append(&relay->first_warning, event->text, strcspn(event->text, "\n"));
        }
        break;
    case VKML_EVENT_NOTICE:
        if (!options->quiet) {
            diagnose_line(relay, VKML_PLAIN, event->text);
        }
        break;
    case VKML_EVENT_DETAIL:
        if (options->verbose) {
            diagnose_line(relay, VKML_DIM, event->text);
        }
        break;
    case VKML_EVENT_STRAY:
        diagnose(relay, VKML_PLAIN, event->text, "");
        break;
    case VKML_EVENT_FILE_READ:
        relay->desc->files.receive(relay->desc->files.context, event);
        break;
    default: /* the rest stay on the scoreboard */
        break;
    }
}

static const char *copy_captured(vkml_arena *arena, const vkml_text *captured)
{
    vkml_error ignored;
    const char *copy =
        captured->length ? vkml_arena_copy(arena, captured->data, captured->length, &ignored) : "";
    return copy && !captured->failed ? copy : "(lost for lack of memory)\n";
}

void vkml_relay_end(vkml_relay *relay, vkml_arena *arena, vkml_outcome *outcome)
{
    sum_up_warnings(relay);
    outcome->output = copy_captured(arena, &relay->output);
    outcome->diagnostics = copy_captured(arena, &relay->diagnostics);
    relay->capturing = false;
    vkml_print_end_line();
}
