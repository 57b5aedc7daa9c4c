/* HDR to SDR: PQ or HLG in any primaries, to BT.709. zimg converts to linear light and back, around a tone
 * curve. */
#pragma once

#include "base/error.h"
#include "pixel/picture.h"

typedef struct dc_tone_mapper dc_tone_mapper;

/* Makes *mapper, which may be NULL or left from another format, suit this one. */
bool dc_tone_mapper_prepare(dc_tone_mapper **mapper, const dc_format *format, dc_error *err);
void dc_tone_mapper_free(dc_tone_mapper *mapper);

/* In place, on rows of R, G and B that run from 0 to `top`. */
void dc_map_tones(dc_tone_mapper *mapper, float *const rgb[3], float top, int n);
