/* A record as the members of a sample, each field encoded as its extension says. */
#pragma once

#include "pack/packer.h"
#include "pack/recode.h"

/* Appends a dc_piece for each member to `pieces`. Their names and bytes are in the record's memory. */
bool dc_record_to_members(dc_record *record, dc_recoder *recoder, dc_buffer *pieces, dc_error *err);

/* KEY.FIELD and then `extension`, which goes ahead of any .gz. Without a dot of its own, it takes the place
 * of one that names a picture, video or audio. NULL if memory ran out. */
const char *dc_member_name(dc_arena *arena, const char *key, const char *field, const char *extension);
