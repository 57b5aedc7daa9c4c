/* A picture through a view, to the planes that an encoder takes. YUV that needs no colour work is resized in
 * its own planes, and anything else passes through RGB. */
#pragma once

#include "encode/chunk.h"
#include "field/scratch.h"

/* Settles the picture of a file from its first frame. `info` is NULL for a record's. *is_cut is whether an
 * odd row or column is dropped. */
bool dc_choose_planes(dc_streams *streams, const dc_media_encoding *encoding, const dc_views *views,
                      const dc_format *first, const dc_video_info *info, bool *is_cut, dc_error *err);
bool dc_make_planes(dc_scratch *scratch, const dc_view *view, const dc_picture *picture,
                    const dc_format *format, uint8_t *planes, dc_error *err);
