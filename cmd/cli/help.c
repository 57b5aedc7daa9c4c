#include "base/text.h"
#include "cli/cli.h"

#define HELP_COLUMN 28
#define WIDTH 80
#define COMMAND_COLUMNS 11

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

void cli_put_help(const cli_tool *tool, const cli_command *commands, dc_buffer *out)
{
    dc_buffer_printf(out, "Usage: %s%s%s [OPTION]... %s\n%s\n\nExamples:\n%s", tool->name,
                     tool->command ? " " : "", tool->command ? tool->command : "", tool->operands,
                     tool->summary, tool->examples);
    dc_buffer_puts(out, commands ? "\nCommands, each with a --help of its own:\n" : "");
    for (; commands && commands->name; commands++)
        dc_buffer_printf(out, "  %-*s%s\n", COMMAND_COLUMNS, commands->name, commands->summary);
    for (const cli_group *group = tool->groups; group && group->options; group++) {
        if (group->title)
            dc_buffer_printf(out, "\n%s:\n", group->title);
        for (const cli_option *o = group->options; o->name; o++)
            put_option(o, out);
    }
    dc_buffer_puts(out, tool->groups ? "" : "\n");
    put_option(&(cli_option){.name = "help", .letter = 'h', .help = "print this"}, out);
    put_option(&(cli_option){.name = "version", .help = "print the version and the libraries"}, out);
    dc_buffer_printf(out, "\nSee %s(1) and decant(7).\n", tool->name);
}
