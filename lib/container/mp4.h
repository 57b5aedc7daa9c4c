/* An MP4's boxes, for the files that deal with its plain and fragmented forms. */
#pragma once

#include "container/peek.h"

typedef struct {
    char type[5];
    int64_t body, end;
} dc_mp4_box;

static inline bool dc_mp4_is(const dc_mp4_box *box, const char *type)
{
    return strcmp(box->type, type) == 0;
}

bool dc_mp4_read_box(dc_source *source, int64_t offset, dc_mp4_box *box);
/* Among the boxes that follow each other from `offset`. */
bool dc_mp4_find_box(dc_source *source, int64_t offset, int64_t end, const char *type, dc_mp4_box *box);
int64_t dc_mp4_samples_end(AVFormatContext *context); /* of those in the index, or -1 */
int64_t dc_mp4_stated_size(const dc_ending *ending);

/* Whether any track has an edit list that FFmpeg would get wrong. */
bool dc_mp4_has_hard_edits(dc_source *source);
/* From version 7.1 FFmpeg refuses a file whose clean aperture does not fit its pictures. */
void dc_mp4_hide_apertures(dc_container *container, dc_source *source);
bool dc_mp4_describe(dc_track *track, const AVFormatContext *context, dc_error *err);
