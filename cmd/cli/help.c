/* What a tool says of its own options: --help for people, and --options for shells. */
#include <string.h>

#include "base/text.h"
#include "cli/values.h"

#define HELP_COLUMN 28
#define WIDTH 80
#define COMMAND_COLUMNS 11

static const cli_option questions[] = {
    {.name = "help", .letter = 'h', .help = "print this"},
    {.name = "version", .help = "print the version and the libraries"},
    {0},
};

void cli_put_choices(const char *const *choices, dc_buffer *out)
{
    for (size_t i = 0; choices[i]; i++)
        dc_buffer_printf(out, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
}

static void put_option(const cli_option *o, dc_buffer *out)
{
    dc_buffer text = {0};
    size_t line = out->size;

    if (o->letter)
        dc_buffer_printf(out, "  -%c, --%s", o->letter, o->name);
    else
        dc_buffer_printf(out, "  --%s", o->name);
    if (o->value)
        dc_buffer_printf(out, " %s", o->value);
    dc_buffer_puts(&text, o->help);
    if (o->choices) {
        dc_buffer_puts(&text, ": ");
        cli_put_choices(o->choices, &text);
    }
    if (o->fallback)
        dc_buffer_printf(&text, " (default %s)", o->fallback);
    dc_put_wrapped(out, line, dc_span_of(dc_buffer_text(&text)), HELP_COLUMN, WIDTH);
    dc_buffer_free(&text);
}

void cli_put_help(const cli_tool *tool, dc_buffer *out)
{
    dc_buffer_printf(out, "Usage: %s%s%s [OPTION]... %s\n%s\n\nExamples:\n%s", tool->name,
                     tool->command ? " " : "", tool->command ? tool->command : "", tool->operands,
                     tool->summary, tool->examples);
    dc_buffer_puts(out, tool->commands ? "\nCommands, each with a --help of its own:\n" : "");
    for (const cli_command *c = tool->commands; c && c->name; c++)
        dc_buffer_printf(out, "  %-*s%s\n", COMMAND_COLUMNS, c->name, c->summary);
    for (const cli_group *group = tool->groups; group && group->options; group++) {
        if (group->title)
            dc_buffer_printf(out, "\n%s:\n", group->title);
        for (const cli_option *o = group->options; o->name; o++)
            put_option(o, out);
    }
    dc_buffer_puts(out, tool->groups ? "" : "\n");
    for (const cli_option *o = questions; o->name; o++)
        put_option(o, out);
    dc_buffer_printf(out, "\nSee %s(1) and decant(7).\n", tool->name);
}

/* Any text that is taken as it stands names a file, but for a list of fields. */
static bool takes_path(const cli_option *o)
{
    return o->value && (o->parse == cli_text || o->parse == cli_locator) && strcmp(o->value, "FIELDS") != 0;
}

static void put_rows(const cli_option *options, dc_buffer *out)
{
    for (const cli_option *o = options; o->name; o++) {
        dc_buffer_printf(out, "--%s|", o->name);
        if (o->letter)
            dc_buffer_printf(out, "-%c", o->letter);
        dc_buffer_printf(out, "|%s|%s", o->value ? o->value : "", takes_path(o) ? "/" : "");
        for (size_t i = 0; o->choices && o->choices[i]; i++)
            dc_buffer_printf(out, "%s%s", i ? " " : "", o->choices[i]);
        dc_buffer_printf(out, "|%s\n", o->help);
    }
}

/* Bars divide the cells because a shell's read would merge the tabs around an empty one. */
void cli_put_option_table(const cli_tool *tool, dc_buffer *out)
{
    for (const cli_command *c = tool->commands; c && c->name; c++)
        dc_buffer_printf(out, "%s||||%s\n", c->name, c->summary);
    if (tool->groups)
        dc_buffer_printf(out, "*|||/|%s\n", tool->operands);
    for (const cli_group *group = tool->groups; group && group->options; group++)
        put_rows(group->options, out);
    put_rows(questions, out);
}
