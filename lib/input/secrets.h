/* URLs and commands without what grants access. decant-network(7) has the rules. */
#pragma once

#include "base/buffer.h"

/* Whether it starts with SCHEME://, of any scheme. */
bool dc_has_scheme(const char *text);

void dc_put_url_name(dc_buffer *out, const char *url);
/* Less only what is known to say nothing of the object: the login, and a signature. It may hold secrets. */
void dc_put_url_identity(dc_buffer *out, const char *url);
/* What follows "pipe:" in a command's name. */
void dc_put_command_name(dc_buffer *out, const char *command);
