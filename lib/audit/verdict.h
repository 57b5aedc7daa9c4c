/* What an audit finds out about one input, and its line in the report. */
#pragma once

#include "base/buffer.h"
#include "input/inputs.h"
#include "report/survey.h"

typedef enum { DC_IS_OK, DC_IS_SURPRISING, DC_IS_DAMAGED, DC_IS_UNREADABLE, DC_STATUSES } dc_status;

extern const char *const dc_status_names[DC_STATUSES];

/* Legal, but surprising */
enum {
    DC_TRAIT_VFR = 1 << 0,
    DC_TRAIT_ROTATED = 1 << 1,
    DC_TRAIT_HDR = 1 << 2,
    DC_TRAIT_CMYK = 1 << 3,
    DC_TRAIT_WRONG_EXTENSION = 1 << 4,
    DC_TRAIT_SCATTERED = 1 << 5,
    DC_TRAIT_ICC = 1 << 6,
    DC_TRAIT_SURPLUS = 1 << 7,
    DC_TRAIT_INTERLACED = 1 << 8,
    DC_TRAIT_ANAMORPHIC = 1 << 9,
    DC_TRAIT_DRIFT = 1 << 10,
    DC_TRAIT_SHORT_SOUND = 1 << 11,
};

typedef struct {
    dc_error flaw; /* its fault is DC_OK if there is none */
    unsigned traits;
    dc_buffer info; /* members that continue a JSON object */
} dc_verdict;

unsigned dc_traits_of_survey(const dc_survey *survey);    /* once it has been measured */
void dc_put_trait_names(dc_buffer *out, unsigned traits); /* with commas */

dc_status dc_verdict_status(const dc_verdict *verdict);
/* A line is the input's start, then the verdict's end. */
void dc_put_line_start(dc_buffer *out, const dc_input *input);
void dc_put_line_end(dc_buffer *out, const dc_verdict *verdict);

/* Whether the name ends with an extension of video, audio or pictures that is not the format's. `format` is a
 * picture's, or FFmpeg's names for a container. */
bool dc_has_wrong_extension(const char *path, const char *format);
