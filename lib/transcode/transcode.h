/* Media and records to files of video and audio, for vwrite and shardcat pack. Frames and samples become
 * chunks, which either go to the run's sink, or make a whole file in memory. */
#pragma once

#include "encode/muxer.h"
#include "extract/media.h"

typedef struct {
    dc_media_encoding encoding;
    dc_pixel_options pixels;
    dc_selection selection; /* a window and a rate */
    dc_ratio rate;          /* at which to play the frames instead, without audio */
    dc_audio_options audio;
    bool no_audio;
    int stream;
} dc_transcoding;

/* Once the encoding is finished. */
bool dc_transcoding_finish(dc_transcoding *options, dc_error *err);

/* What a file that joins all the inputs holds, as the first of them has settled it. */
typedef struct {
    atomic_bool is_settled;
    dc_streams streams;
} dc_joined_file;

enum { DC_CUT_ODD = 1, DC_CLIPPED = 2, DC_LOST_AUDIO = 4 };

/* The warning for one of those. */
const char *dc_loss_text(unsigned loss);

/* What an item's payload is. One without an encoding goes with a whole file, to tell its losses. */
typedef struct dc_parcel dc_parcel;
struct dc_parcel {
    dc_chunk chunk;
    dc_streams streams;
    const dc_media_encoding *encoding;
    dc_item *item;
    bool ends;          /* its part */
    unsigned losses;    /* so far */
    const char *source; /* the file that its frames are from, if they are a record's; or NULL */
    /* Fills the chunk's packets, from one of these. */
    bool (*encode)(dc_job *job, dc_parcel *parcel, dc_error *err);
    dc_media *media;
    size_t first; /* among its chosen frames */
    uint8_t **planes;
};

/* Makes one file, or one part of a joined file after another. Zeroed to begin with, but for the first five.
 */
typedef struct {
    dc_job *job;
    dc_task *task;
    const dc_transcoding *options;
    dc_joined_file *joined; /* NULL for a file of its own */
    dc_buffer *file;        /* takes the whole file; NULL to emit the chunks */
    dc_muxer *muxer;
    dc_streams streams;
    dc_naming naming; /* of media: its input's, with the first frame */
    unsigned losses;
    bool has_begun;
} dc_transcoder;

void dc_transcoder_close(dc_transcoder *transcoder);

dc_media *dc_transcoder_open_media(const dc_transcoder *transcoder, dc_media_request request, dc_error *err);
/* Chooses the frames and opens the audio. */
bool dc_transcode_prepare(dc_transcoder *transcoder, dc_media *media, dc_error *err);
/* Whether it is best made whole by one job, so that many such are made side by side. */
bool dc_transcode_is_short(const dc_transcoder *transcoder, const dc_media *media);
bool dc_transcode_media(dc_transcoder *transcoder, dc_media *media, dc_error *err);

/* Between the files of transcode/ */

/* Takes `streams` for its own, unless a joined file has others, which must then be of the same size. */
bool dc_transcoder_settle(dc_transcoder *transcoder, const dc_streams *streams, dc_error *err);
bool dc_transcoder_suits(dc_transcoder *transcoder, const dc_streams *streams, dc_error *err);
/* The rate of frames that last `seconds` in all. If they keep to `likely`, or to a usual rate, but for
 * rounding, it is exactly that. */
dc_ratio dc_rate_of(size_t frames, double seconds, dc_ratio likely);
/* The most frames in a chunk. They are `held` if they wait for their encoder in memory. */
size_t dc_chunk_frames(const dc_transcoder *transcoder, bool held);
/* With room for the times of this many frames. To be sent, or its item discarded. */
dc_parcel *dc_transcoder_parcel(dc_transcoder *transcoder, size_t frames, dc_error *err);
/* Room in the parcel's memory. */
void *dc_parcel_take(dc_parcel *parcel, size_t bytes, dc_error *err);
bool dc_transcoder_send(dc_transcoder *transcoder, dc_parcel *parcel, bool ends, dc_error *err);
