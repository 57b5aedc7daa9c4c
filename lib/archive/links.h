/* Inside archive/: the files that a tar's hard links stand for, all found when the first link is met. Those
 * that cannot be read where they lie are copied to an unlinked file in TMPDIR, since inflating up to its
 * target for each link would take the square of the time. */
#pragma once

#include "archive/archive.h"
#include "base/arena.h"
#include "base/map.h"

/* Zeroed to begin with. */
typedef struct {
    bool listed;
    dc_error trouble; /* that the listing met */
    dc_map numbers;
    dc_arena names;
    DC_VECTOR(struct dc_link_target) targets;
    dc_source copies;
} dc_links;

/* Appends the bytes of the file of that name in the archive that is `source`. */
bool dc_links_read(dc_links *links, dc_source *source, const dc_limits *limits, const char *name,
                   dc_buffer *into, dc_error *err);
void dc_links_free(dc_links *links);
