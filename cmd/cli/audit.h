/* What the audits share on the command line. */
#pragma once

#include "audit/check.h"
#include "cli/values.h"

/* These fill in a dc_audit_options. */
extern const cli_option cli_audit_options[];

/* After cli_begin. It exits for misuse. */
void cli_begin_audit(const cli_tool *tool);
/* As cli_finish. A terminal gets a count by status. */
int cli_finish_audit(cli_tool *tool, dc_audit_tally result);
