/* From the arguments to vkml_options, by the table of commands. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/commands.h"

/* Each worker holds a compiler and a device, which take some hundreds of megabytes. */
enum {
    MOST_DEFAULT_WORKERS = 16
};

typedef struct {
    vkml_options *options;
    vkml_arena *arena;
    char *const *rest; /* the arguments that are still unread */
    vkml_error *err;
} option_parser;

#define refuse(parser, ...) vkml_fail((parser)->err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

/* Returns what follows the number, or NULL if `text` does not start with a whole one. */
static const char *scan_whole(const char *text, uint64_t *value)
{
    vkml_number number;
    size_t length = vkml_number_scan(text, &number);
    if (!length || !number.exact || number.real < 0) {
        return NULL;
    }
    *value = number.magnitude;
    return text + length;
}

static bool read_whole(const char *text, uint64_t *value)
{
    const char *end = scan_whole(text, value);
    return end && !*end;
}

static bool read_real(const char *text, double *value)
{
    vkml_number number = {0};
    size_t length = vkml_number_scan(text, &number);
    *value = number.real;
    return !text[length] && isfinite(*value) && *value > 0;
}

static bool read_shard(const char *text, vkml_shard *shard)
{
    const char *slash = scan_whole(text, &shard->index);
    return slash && *slash == '/' && read_whole(slash + 1, &shard->count) && shard->index >= 1 &&
           shard->index <= shard->count;
}

/* As with any option, the last value of a name is the one that counts. */
static bool add_setting(const option_parser *parser, const char *text, vkml_settings *settings)
{
    size_t length = strcspn(text, "=");
    vkml_setting setting = {vkml_arena_copy(parser->arena, text, length, parser->err),
                            text[length] ? text + length + 1 : "1"};
    if (!setting.name) {
        return false;
    }
    VKML_EACH(vkml_setting, earlier, settings) {
        if (strcmp(earlier->name, setting.name) == 0) {
            *earlier = setting;
            return true;
        }
    }
    return VKML_APPEND(parser->arena, settings, setting, parser->err);
}

static bool refuse_value(const option_parser *parser, const vkml_cli_option *option,
                         const char *wanted, const char *text)
{
    return refuse(parser, "--%s takes %s, not '%s'", option->name, wanted, text);
}

static void *member_for(const option_parser *parser, const vkml_cli_option *option)
{
    return (char *)parser->options + option->offset_bytes;
}

static bool store(const option_parser *parser, const vkml_cli_option *option, const char *text)
{
    void *member = member_for(parser, option);
    switch (option->kind) {
    case VKML_OPTION_FLAG:
        return refuse(parser, "--%s takes no value", option->name);
    case VKML_OPTION_TEXT:
        *(const char **)member = text;
        return true;
    case VKML_OPTION_TEXTS:
        return VKML_APPEND(parser->arena, (vkml_strings *)member, text, parser->err);
    case VKML_OPTION_SETTINGS:
    case VKML_OPTION_DEFINES:
        if (!strcspn(text, "=") || (option->kind == VKML_OPTION_SETTINGS && !strchr(text, '='))) {
            return refuse_value(parser, option, option->value, text);
        }
        return add_setting(parser, text, member);
    case VKML_OPTION_COUNT:
        return (read_whole(text, member) && *(uint64_t *)member) ||
               refuse_value(parser, option, "a whole number above zero", text);
    case VKML_OPTION_INTEGER:
        ((vkml_integer *)member)->given = true;
        return read_whole(text, &((vkml_integer *)member)->value) ||
               refuse_value(parser, option, "a whole number", text);
    case VKML_OPTION_REAL:
        return read_real(text, member) || refuse_value(parser, option, "a number above zero", text);
    case VKML_OPTION_DERIVATIVE:
        return vkml_derivative_parse(text, member, parser->err) ||
               refuse_value(parser, option, "forward or backward", text);
    case VKML_OPTION_SHARD:
        return read_shard(text, member) ||
               refuse_value(parser, option, "I/N, with I from 1 to N", text);
    }
    return false;
}

/* `attached` is the value that came in the same argument, or NULL. */
static bool apply(option_parser *parser, const vkml_cli_option *option, const char *attached)
{
    if (attached) {
        return store(parser, option, attached);
    }
    if (option->kind == VKML_OPTION_FLAG) {
        *(bool *)member_for(parser, option) = true;
        return true;
    }
    if (!*parser->rest) {
        return refuse(parser, "--%s needs a value: %s", option->name, option->value);
    }
    return store(parser, option, *parser->rest++);
}

/* Finds an option by the word that the user typed, without its dashes and value. */
static const vkml_cli_option *find_named(const option_parser *parser, const char *argument)
{
    const char *word = argument + strspn(argument, "-");
    const char *name = vkml_arena_copy(parser->arena, word, strcspn(word, "="), parser->err);
    if (!name) {
        return NULL;
    }
    const vkml_cli_command *command = parser->options->command;
    vkml_suggestion suggestion = {.wrong = name};
    VKML_CLI_EACH_OPTION(option, command) {
        if (word == argument + 2 && strcmp(option->name, name) == 0) {
            return option;
        }
        vkml_suggestion_offer(&suggestion, option->name);
    }
    vkml_error_set(parser->err, VKML_ERR_INPUT, VKML_NOWHERE, "%s has no option '%.*s'",
                   command->name, (int)strcspn(argument, "="), argument);
    if (suggestion.nearest) {
        vkml_error_append(parser->err, "; did you mean '--%s'?", suggestion.nearest);
    }
    return NULL;
}

/* "--name" or "--name=value". Unlike getopt_long this takes no abbreviation, which would break in
 * users' scripts once another option starts the same way. */
static bool parse_name(option_parser *parser, const char *argument)
{
    const vkml_cli_option *option = find_named(parser, argument);
    const char *equals = strchr(argument, '=');
    return option && apply(parser, option, equals ? equals + 1 : NULL);
}

static const vkml_cli_option *find_letter(const vkml_cli_command *command, char letter)
{
    VKML_CLI_EACH_OPTION(option, command) {
        if (option->letter == letter) {
            return option;
        }
    }
    return NULL;
}

/* "-q", "-qv", "-j4" or "-j 4". */
static bool parse_letters(option_parser *parser, const char *argument)
{
    for (const char *letter = argument + 1; *letter; letter++) {
        const vkml_cli_option *option = find_letter(parser->options->command, *letter);
        if (!option) {
            return parse_name(parser, argument); /* which fails, and suggests the long form */
        }
        if (option->kind != VKML_OPTION_FLAG) {
            return apply(parser, option, letter[1] ? letter + 1 : NULL);
        }
        apply(parser, option, NULL);
    }
    return true;
}

static bool check_whole_line(const option_parser *parser)
{
    const vkml_options *options = parser->options;
    const vkml_cli_command *command = options->command;
    if (options->operands.count < command->min_operands) {
        return refuse(parser, "%s needs %s", command->name, command->operands);
    }
    if (options->operands.count > command->max_operands) {
        return refuse(parser, "unexpected argument '%s'",
                      options->operands.items[command->max_operands]);
    }
    if (options->no_fork && options->timeout_seconds > 0) {
        return refuse(parser, "--timeout needs a worker to end, and --no-fork starts none");
    }
    return true;
}

bool vkml_options_parse(const vkml_cli_command *command, char *const *arguments, vkml_arena *arena,
                        vkml_options *options, vkml_error *err)
{
    *options = (vkml_options){.command = command};
    option_parser parser = {options, arena, arguments, err};
    bool only_operands = false;
    bool ok = true;
    while (ok && *parser.rest) {
        const char *argument = *parser.rest++;
        if (only_operands || argument[0] != '-' || !argument[1]) {
            ok = VKML_APPEND(arena, &options->operands, argument, err);
        } else if (strcmp(argument, "--") == 0) {
            only_operands = true;
        } else if (argument[1] == '-') {
            ok = parse_name(&parser, argument);
        } else {
            ok = parse_letters(&parser, argument);
        }
    }
    if (!options->workers) {
        /* Under --watch one worker gets every edit, and so its compiler is always warm. */
        options->workers = options->watch ? 1 : vkml_min(vkml_core_count(), MOST_DEFAULT_WORKERS);
    }
    return ok && (options->help || check_whole_line(&parser));
}
