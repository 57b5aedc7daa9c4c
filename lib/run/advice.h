/* What to do next, where a name suggests that the wrong tool was picked. */
#pragma once

#include "input/inputs.h"

/* The end of a message about an input that a reader of `files` did not recognise. It may be empty. */
const char *dc_advice_on_input(const char *path, const dc_file_kind *files);
/* A warning about the name given to -o, at its first result or its second; or NULL. */
const char *dc_advice_on_output(const char *name, bool is_second);
