/* What the formats that FFmpeg decodes need besides. */
#pragma once

#include "image/codec.h"
#include "video/still.h"

/* False for a file that is cut where this decoder of FFmpeg's would not notice. */
bool dc_still_is_whole(const char *decoder, const uint8_t *file, size_t size);

/* Points the still at a changed `copy` of its bytes, if FFmpeg would misread them. */
bool dc_mend_file(dc_still *still, dc_buffer *copy, dc_error *err);
void dc_mend_picture(const char *decoder, const dc_source *file, dc_picture *picture);

/* Past the attribute of an EXR's header that starts at `at`: a name, a type, a length and the *value. */
size_t dc_exr_after_attribute(const uint8_t *file, size_t size, size_t at, size_t *value);
