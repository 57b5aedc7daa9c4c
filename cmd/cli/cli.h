/* The command line. An option is one row of a table, which gives the parser, --help and completion. */
#pragma once

#include "run/run.h"

typedef struct cli_option cli_option;

/* Sets a member from the text given. If it cannot, it leaves in err what was expected. */
typedef bool cli_parser(const cli_option *option, const char *text, void *member, dc_error *err);

struct cli_option {
    const char *name;  /* after the two dashes */
    const char *value; /* what --help calls its value; NULL for a flag */
    cli_parser *parse;
    size_t offset; /* of the member, in its group's struct */
    const char *help;
    char letter;
    const char *fallback;       /* the default, which goes through the parser too */
    const char *const *choices; /* ends with NULL */
    int code;                   /* tells apart the options that share a parser */
    unsigned needs;             /* to have met any of these DC_MET_*, or a run warns that it had no effect */
};

typedef struct {
    const char *title;         /* NULL continues the group before */
    const cli_option *options; /* ends with a row without a name */
    void *members;
} cli_group;

typedef struct cli_command cli_command;

typedef struct {
    const char *name, *operands, *summary, *examples;
    const cli_command *commands; /* those that could still be named */
    const char *command;         /* for a tool that has several */
    const cli_group *groups;     /* ends with a row without options */
    void (*put_libraries)(dc_buffer *out);
    bool reads_standard_input; /* when given no input */

    dc_run_options run;
    bool progress, quiet;

    DC_VECTOR(const cli_option *) given; /* those with needs */
    atomic_bool shows_progress;          /* a line of it is on the terminal now */
    bool line_lost;                      /* cli_print_line has failed */
    int stage;
    double started; /* that stage */
    double next_progress;
    dc_reporter reporter;
} cli_tool;

/* Fills in the groups' members and the inputs, and readies the process for a run. It exits for --help,
 * --version and misuse. */
void cli_begin(cli_tool *tool, int argc, char **argv);

struct cli_command {
    const char *name, *summary;
    int (*main)(cli_tool *tool, int argc, char **argv);
};

/* Runs the command that the first argument names, from a table that ends with a row without a name. If that
 * row has a main, it runs when no command is named. */
int cli_dispatch(cli_tool *tool, const cli_command *commands, int argc, char **argv);

/* The width of the output if it is a terminal, else 0; and whether the user's locale is UTF-8. */
void cli_describe_terminal(const cli_tool *tool, int *columns, bool *unicode);

/* Prints a line about work that goes elsewhere, so a reader that has left ends nothing. `context` is the
 * tool. */
void cli_print_line(void *context, const char *text);

/* These return the exit status. */
int cli_misuse(const cli_tool *tool, const dc_error *err);
int cli_finish(cli_tool *tool, dc_tally tally);

/* Inside cli/ */
_Noreturn void cli_answer(dc_buffer *text); /* prints it in place of a run */
bool cli_has_option(const cli_tool *tool, const char *name);
void cli_put_help(const cli_tool *tool, dc_buffer *out);
void cli_put_option_table(const cli_tool *tool, dc_buffer *out);
void cli_put_choices(const char *const *choices, dc_buffer *out);
int cli_finish_saying(cli_tool *tool, dc_tally tally, dc_buffer *summary); /* and frees it */
void cli_prepare_run(cli_tool *tool);
void cli_say(const cli_tool *tool, const char *subject, const char *prefix, const char *text);
