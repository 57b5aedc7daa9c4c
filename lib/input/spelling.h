/* Finding a file whose name in a list or a table is not spelled as the disk has it. */
#pragma once

#include "base/buffer.h"

bool dc_name_exists(const char *path); /* if only as a broken link */
/* Changes the path only if it names nothing, and would with other forms of its accents, or without the blanks
 * at its end. */
void dc_respell_path(dc_buffer *path);
