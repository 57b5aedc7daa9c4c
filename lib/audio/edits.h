/* Audio as an edit list plays it, as pieces of the media's samples. */
#pragma once

#include "container/track.h"

typedef struct {
    const dc_edit_list *list; /* NULL if the media plays straight through */
    dc_ratio zero;            /* in the movie's seconds */
    int media_rate;
} dc_audio_edits;

/* Rows `first` to `end` of the output play the media from its sample `from`, as if that had this rate. */
typedef struct {
    int64_t first, end, from;
    int rate; /* 0 for silence */
} dc_audio_piece;

/* Stretch `number`, for an output of `rate`. */
dc_audio_piece dc_edit_piece(const dc_audio_edits *edits, size_t number, int rate);
/* The stretch that plays at this row, or else the silence up to the next. */
dc_audio_piece dc_piece_at(const dc_audio_edits *edits, int64_t row, int rate);
/* The row at which the list ends, unless its last stretch runs out at the media's sample `media_end`. */
int64_t dc_edits_end(const dc_audio_edits *edits, int64_t media_end, int rate);
/* The row at which a piece plays one of the media's samples, kept within the piece. */
int64_t dc_piece_row(dc_audio_piece piece, int64_t sample, int rate);
