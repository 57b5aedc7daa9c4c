#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/groups.h"
#include "cli/views.h"
#include "decant.h"
#include "io/network.h"
#include "record/read.h"

typedef struct {
    const cli_option *option;
    const cli_group *group;
} match;

static const cli_tool *asked; /* whose command line is being read */

static match find(const cli_tool *tool, const char *name, size_t length, char letter)
{
    for (const cli_group *group = tool->groups; group->options; group++)
        for (const cli_option *o = group->options; o->name; o++)
            if (letter ? o->letter == letter
                       : strlen(o->name) == length && memcmp(o->name, name, length) == 0)
                return (match){o, group};
    return (match){0};
}

bool cli_has_option(const cli_tool *tool, const char *name)
{
    return find(tool, name, strlen(name), 0).option != NULL;
}

/* The name of any file that the option reads, which -o may not replace. */
static const char *file_read(const cli_option *o, const char *value, const void *member)
{
    if (o->parse == cli_locator)
        return o->code ? NULL : ((const dc_locator *)member)->name;
    return value && *value == '@' && strstr(o->value, "@FILE") ? value + 1 : NULL;
}

static bool note_given(cli_tool *tool, const cli_option *o, const char *value, const void *member)
{
    const char *file = file_read(o, value, member);

    if (file && !DC_PUSH(&tool->run.inputs.tables, file))
        return false;
    for (size_t i = 0; i < tool->given.count; i++)
        if (tool->given.at[i] == o)
            return true;
    return !o->needs || DC_PUSH(&tool->given, o);
}

/* A value that was meant for another option, or is no value at all, may be a header or a URL. */
static bool may_quote(const cli_option *option, const char *value)
{
    return option->parse != cli_header && !strstr(value, "://") &&
           strncmp(value, DC_COMMAND_PREFIX, strlen(DC_COMMAND_PREFIX)) != 0;
}

static bool apply(cli_tool *tool, match found, const char *value, dc_error *err)
{
    const cli_option *o = found.option;
    if (!o->value && value)
        return dc_fail(err, DC_INVALID, "--%s takes no value", o->name);
    if (o->value && !value)
        return dc_fail(err, DC_INVALID, "--%s needs a value: %s", o->name, o->value);
    void *member;
    if (cli_parse_into(found.group, o, value, &member, err))
        return note_given(tool, o, value, member) || dc_fail_memory(err);
    if (!value || !may_quote(o, value))
        return dc_context(err, "--%s", o->name);
    return dc_context(err, "--%s %.80s", o->name, *value ? value : "''");
}

/* Takes one word that starts with a dash, and perhaps the next. Abbreviations are not accepted: a later
 * release's options would make them ambiguous. */
static bool take_option(cli_tool *tool, char ***rest, dc_error *err)
{
    const char *word = *(*rest)++;
    bool is_long = word[1] == '-';

    for (const char *at = word + 1 + is_long;; at++) {
        size_t length = is_long ? strcspn(at, "=") : 1;
        match found = find(tool, at, length, (char)(is_long ? 0 : *at));
        if (!found.option)
            return dc_fail(err, DC_INVALID, "unknown option %.*s; see --help",
                           (int)DC_MIN(strcspn(word, "= "), 60), word);
        const char *value = at[length] && (is_long || found.option->value) ? at + length + is_long : NULL;
        if (!value && found.option->value && **rest)
            value = *(*rest)++;
        if (!apply(tool, found, value, err))
            return false;
        if (is_long || value || !at[1])
            return true;
    }
}

void cli_answer(dc_buffer *text)
{
    dc_error err;
    bool ok = dc_write_all(STDOUT_FILENO, &(struct iovec){text->data, text->size}, 1, &err) ||
              err.fault == DC_CLOSED;

    if (!ok)
        cli_say(asked, "standard output", "", err.text);
    dc_buffer_free(text);
    exit(!ok);
}

/* Returns only if the word asks for none of the help, the table of options and the version. */
static void answer_question(const cli_tool *tool, const char *word)
{
    dc_buffer text = {0};

    asked = tool;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        cli_put_help(tool, &text);
    } else if (strcmp(word, "--options") == 0) {
        cli_put_option_table(tool, &text);
    } else if (strcmp(word, "--version") != 0) {
        return;
    } else {
        dc_buffer_printf(&text, "%s (decant) " DECANT_VERSION "\n", tool->name);
        if (tool->put_libraries)
            tool->put_libraries(&text);
        dc_buffer_printf(&text, "%s\n", dc_record_reader_library());
    }
    cli_answer(&text);
}

static bool parse(cli_tool *tool, char **words, dc_error *err)
{
    dc_input_options *inputs = &tool->run.inputs;
    bool options_over = false;

    for (const cli_group *group = tool->groups; group->options; group++)
        for (const cli_option *o = group->options; o->name; o++)
            if (o->fallback && !o->parse(o, o->fallback, (char *)group->members + o->offset, err))
                return false;
    inputs->paths = words; /* the operands close up, over the options */
    while (*words) {
        const char *word = *words;
        if (options_over || word[0] != '-' || !word[1]) {
            inputs->paths[inputs->path_count++] = *words++;
        } else if (strcmp(word, "--") == 0) {
            options_over = true;
            words++;
        } else {
            answer_question(tool, word);
            if (!take_option(tool, &words, err))
                return false;
        }
    }
    return true;
}

void cli_begin(cli_tool *tool, int argc, char **argv)
{
    static char dash[] = "-", *standard_input[] = {dash};
    dc_input_options *inputs = &tool->run.inputs;
    dc_error err;

    tool->run.limits = dc_default_limits;
    cli_prepare_run(tool);
    bool ok = parse(tool, argv + (argc > 0), &err);
    if (!inputs->path_count && !inputs->files_from.name && !inputs->manifest.name &&
        tool->reads_standard_input && !isatty(STDIN_FILENO)) {
        inputs->paths = standard_input;
        inputs->path_count = 1;
    }
    if (ok && dc_network.cache_bytes && !dc_network.cache)
        ok = dc_fail(&err, DC_INVALID, "--cache-size applies to --cache");
    if (!ok || !dc_run_options_check(&tool->run, &err))
        exit(cli_misuse(tool, &err));
}

int cli_dispatch(cli_tool *tool, const cli_command *commands, int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    const cli_command *c = commands;
    dc_buffer names = {0};
    dc_error err;

    for (; c->name; c++) {
        if (strcmp(c->name, word) == 0) {
            tool->command = c->name;
            tool->summary = c->summary;
            return c->main(tool, argc - 1, argv + 1);
        }
    }
    tool->commands = commands;
    if (c->main)
        return c->main(tool, argc, argv);
    tool->command = "COMMAND";
    answer_question(tool, word);
    for (c = commands; c->name; c++)
        dc_buffer_printf(&names, "%s%s", c == commands ? "" : c[1].name ? ", " : " or ", c->name);
    dc_error_set(&err, DC_INVALID, "expected a command first: %s", dc_buffer_text(&names));
    dc_buffer_free(&names);
    return cli_misuse(tool, &err);
}
