/* Whether the name given to -o suits what it will hold. */
#pragma once

#include "base/error.h"

typedef enum {
    DC_HOLDS_RECORDS,
    DC_HOLDS_NPY,
    DC_HOLDS_WAV,
    DC_HOLDS_RAW,
    DC_HOLDS_TEXT,
    DC_HOLDS_JSON,
    DC_HOLDS_PICTURES,
    DC_HOLDS_SHARD,
    DC_HOLDS_MEDIA,
} dc_contents;

/* An extension that promises another format is misuse. `name` may be NULL. */
bool dc_check_output_name(const char *name, dc_contents contents, dc_error *err);
/* What to say once it has taken this many results, or NULL. */
const char *dc_output_name_warning(const char *name, int64_t count);
