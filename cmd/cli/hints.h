/* What was probably meant by a word that a tool does not know. */
#pragma once

#include "cli/cli.h"

bool cli_has_option(const cli_tool *tool, const char *name);
bool cli_fail_unknown(const cli_tool *tool, const char *word, dc_error *err);

/* These continue a message, if they have anything to add. */
void cli_put_hint_for_choice(const char *const *choices, const char *typed, dc_buffer *out);
/* For a word that was taken for an input, and names none. */
void cli_put_hint_for_input(const cli_tool *tool, const char *word, dc_buffer *out);
