/* Which views a pixel option goes to, and the presets. */
#pragma once

#include "cli/cli.h"

extern const char *const cli_preset_names[];

cli_parser cli_view, cli_preset; /* dc_pixel_options */

/* Parses an option of any group. One of pixels goes to the views that are open, and *member is then the last
 * one's. */
bool cli_parse_into(const cli_group *group, const cli_option *option, const char *text, void **member,
                    dc_error *err);
