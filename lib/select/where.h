/* --where: a jq expression, through libjq. It can read nothing but its input. */
#pragma once

#include "base/buffer.h"

typedef struct dc_where dc_where;

/* Only while the process has one thread. The expression is borrowed. */
dc_where *dc_where_compile(const char *expression, dc_error *err);
void dc_where_free(dc_where *where);

/* From any thread. *keeps is whether any of its results for this JSON is neither false nor null. */
bool dc_where_test(dc_where *where, dc_buffer *json, bool *keeps, dc_error *err);
bool dc_where_mentions(const dc_where *where, const char *name);
/* Whether it has turned something down, and kept nothing. */
bool dc_where_kept_nothing(const dc_where *where);
