/* The exact frame reader: any frame of an indexed video, as a front-to-back decode would give it.
 *
 * Every frame that comes out of the decoder is identified by its packet. Where a seek does not give what the
 * index promised, the reader backs off, at worst to the start. */
#pragma once

#include "codec/decoder.h"
#include "video/edits.h"
#include "video/frame.h"
#include "video/index.h"
#include "video/recap.h"

typedef struct dc_reader {
    struct dc_reader *next_idle;
    const dc_timeline *timeline;
    const dc_index *index;
    dc_frame_rules *rules;
    const dc_edited *edited;     /* NULL unless the caller counts the frames of an edit list */
    DC_VECTOR(int64_t) upcoming; /* those, as the media counts them */
    dc_recap recap;
    dc_cursor cursor;
    dc_decoder decoder;
    bool fast, can_skip;
    bool stays_ready; /* for the frames after the last that it knows to be wanted */
    bool from_start;  /* its keyframes have turned out not to stand alone */

    AVFrame *frame;
    int64_t held; /* the index of `frame`, or -1 */

    /* The stretch being decoded; packets are counted by number. */
    bool running, draining;
    bool confirmed; /* its first packet came out as a picture that stands alone */
    int64_t start, next_packet;
    int64_t known;        /* the decoder has had the headers of earlier packets */
    int64_t trusted_from; /* earlier packets only warm the decoder up, and may complain */
    int64_t last_shown;
    dc_error damage; /* from `damaged_packet` on, nothing is given out */
    int64_t damaged_packet;
} dc_reader;

/* Takes over `demuxer`, which may be NULL and may stand anywhere. The caller sets `rules` and `edited`. */
dc_reader *dc_reader_new(const dc_track *track, const dc_index *index, const dc_timeline *timeline,
                         dc_demuxer *demuxer, bool fast);
/* Whether it can give this frame of the media without a seek. */
bool dc_reader_leads_to(const dc_reader *reader, int64_t frame);
void dc_reader_free(dc_reader *reader);
