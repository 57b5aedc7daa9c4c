#include "cli/audit.h"

#include <stdlib.h>
#include <unistd.h>

const cli_option cli_audit_options[] = {
    {"timeout", "SECONDS", cli_duration, offsetof(dc_audit_options, timeout),
     .help = "give up on an input after this long (default: never)"},
    {"resume", "REPORT", cli_locator, offsetof(dc_audit_options, resume), .code = true,
     .help = "leave out the inputs that it lists; with the same -o, add to it"},
    {0},
};

void cli_begin_audit(const cli_tool *tool)
{
    dc_error err;
    if (!dc_audit_options_check(&tool->run, &err))
        exit(cli_misuse(tool, &err));
}

static void put_counts(dc_buffer *out, const dc_audit_tally *result)
{
    for (dc_status status = 0; status < DC_STATUSES; status++)
        dc_buffer_printf(out, "%s%zu %s", status ? ", " : "", result->counts[status],
                         dc_status_names[status]);
    if (result->resumed)
        dc_buffer_printf(out, "; %zu already in the report", result->resumed);
}

int cli_finish_audit(cli_tool *tool, dc_audit_tally result)
{
    dc_buffer counts = {0};

    if (!tool->quiet && !result.tally.failed && (tool->progress || isatty(STDERR_FILENO))) {
        dc_buffer_printf(&counts, "%s: ", tool->name);
        put_counts(&counts, &result);
        dc_buffer_putc(&counts, '\n');
    }
    return cli_finish_saying(tool, result.tally, &counts);
}
