/* Conversion to sRGB by an ICC profile, through Little CMS, with Pillow's settings. */
#pragma once

#include "base/buffer.h"
#include "pixel/picture.h"

/* Keeps the profiles that it has lately met, and their transforms, which take milliseconds to make. */
typedef struct dc_icc dc_icc;

typedef enum { DC_ICC_SRGB, DC_ICC_OTHER, DC_ICC_BROKEN } dc_icc_verdict;

void dc_icc_free(dc_icc *icc);

/* Makes this the profile for the calls below. *icc is NULL to begin with. */
bool dc_icc_choose(dc_icc **icc, const dc_buffer *profile, dc_icc_verdict *verdict, dc_error *err);
/* Changes a format of gray, colour or four inks to what its pictures will be converted to. */
bool dc_icc_plan(dc_icc *icc, bool inverted_inks, dc_format *format, dc_error *err);
/* Points a picture of that format at its converted `part`, which lasts until the next call. */
bool dc_icc_convert(dc_icc *icc, dc_box part, dc_picture *picture, dc_error *err);
