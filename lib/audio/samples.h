/* An audio stream's packets, decoded or only counted, each with its place in time. */
#pragma once

#include "audio/audio.h"
#include "audio/clock.h"
#include "audio/decode.h"
#include "container/cursor.h"

typedef DC_VECTOR(dc_placement) dc_placements;

typedef struct {
    const dc_track *track;
    dc_cursor cursor;
    dc_audio_decoder decoder;

    /* From the first packet that decodes. Samples are counted at this rate, but in a placement. */
    int rate, usual_count;
    int64_t first_packet, first_sample;
    dc_clock first_clock;

    dc_clock clock;
    int64_t next_packet;
    int64_t trusted_from; /* earlier packets only warm the decoder up */
    bool is_drained;      /* the last packet has been decoded */
    bool ended;           /* and placed */
    /* Rows of floats: from `rows_at` those of the latest packet to be placed, then those that wait for a
     * place */
    dc_buffer rows;
    size_t rows_at;
    dc_timing_queue waiting;
    dc_placement placed; /* its `to` is the end of what has been heard */
    bool ready;          /* until the caller takes it */

    dc_shared_audio *shared; /* if set, it owns the lists, once they are made */
    bool indexed;
    bool changes_rate;  /* as the index has found */
    int64_t chained_at; /* the first packet that brings the codec new headers, or 0 */
    dc_packet_list packets;
    dc_placements places; /* one for each packet; `to` never goes back */
} dc_samples;

/* Takes over the demuxer, and decodes the first packet. */
bool dc_samples_open(dc_samples *samples, const dc_track *track, dc_demuxer *demuxer,
                     const dc_audio_setup *setting, dc_error *err);
void dc_samples_close(dc_samples *samples);
/* Makes the next packet ready, unless the audio has ended. */
bool dc_samples_next(dc_samples *samples, dc_error *err);
/* Whether a jump to this sample is quicker than decoding on. */
bool dc_samples_are_far_from(const dc_samples *samples, int64_t sample);
/* Moves, back or forth, to a packet that comes no later than this sample's. */
bool dc_samples_jump(dc_samples *samples, int64_t sample, dc_error *err);

/* Lists and places every packet, decoding them only if their sizes cannot be told otherwise. Decoding cannot
 * go on from where it was, without a jump. */
bool dc_samples_index(dc_samples *samples, dc_error *err);
/* After that: the first packet that is heard past `sample`, or the last. */
int64_t dc_samples_find(const dc_samples *samples, int64_t sample);

/* The end of what has been heard, at any rate. */
static inline int64_t dc_samples_reach(const dc_samples *samples, int rate)
{
    return dc_sample_at_rate(samples->placed.to, samples->placed.rate, rate);
}

/* Takes over the demuxer. */
dc_audio *dc_audio_open(const dc_track *track, dc_demuxer *demuxer, const dc_audio_setup *setting,
                        dc_error *err);
void dc_audio_close(dc_audio *audio);

/* Among samples.c, index.c and jump.c */

/* Queues a packet, or NULL for what the decoder still held, for a clock. */
bool dc_samples_queue(const dc_samples *samples, const AVPacket *packet, dc_decoded decoded,
                      dc_timing_queue *queue, dc_error *err);
/* Decodes and queues the packet in the cursor, or if `got` is false drains the decoder. */
bool dc_samples_take(dc_samples *samples, bool got, dc_error *err);
bool dc_samples_check_length(const dc_samples *samples, const dc_clock *clock, dc_error *err);
bool dc_samples_is_header(const dc_samples *samples, const AVPacket *packet);
bool dc_samples_are_predictable(const dc_samples *samples);
