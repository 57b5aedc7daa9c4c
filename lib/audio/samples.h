/* An audio stream's packets, decoded or only counted, each with its place in time. */
#pragma once

#include "audio/audio.h"
#include "audio/clock.h"
#include "audio/mixer.h"
#include "codec/decoder.h"
#include "container/cursor.h"

/* A packet's samples run from `start`. `from` to `to` are heard: not priming, padding or overlap. */
typedef struct {
    int64_t start, from, to;
    int32_t count;
} dc_placement;

typedef struct {
    const dc_track *track;
    dc_cursor cursor;
    dc_decoder decoder;
    AVFrame *frame;
    dc_mixer mixer;

    /* From the first packet that decodes */
    int rate, source_channels, usual_count;
    int64_t first_packet, first_sample;
    dc_clock first_clock;

    dc_clock clock;
    int64_t next_packet;
    int64_t trusted_from; /* earlier packets only warm the decoder up */
    int64_t reach;        /* the end of what has been heard */
    bool ended;
    /* The latest packet, as rows of mixer.channels floats. It is ready until the caller takes it. */
    dc_buffer decoded;
    dc_placement placed;
    bool ready;

    bool indexed;
    int64_t chained_at; /* the first packet of a second Ogg stream's headers, or 0 */
    dc_packet_list packets;
    DC_VECTOR(dc_placement) places; /* one for each packet; `to` never goes back */
} dc_samples;

/* Takes over the demuxer, and decodes the first packet. */
bool dc_samples_open(dc_samples *samples, const dc_track *track, dc_demuxer *demuxer,
                     const dc_audio_setup *setting, dc_error *err);
void dc_samples_close(dc_samples *samples);
/* Makes the next packet ready, unless the audio has ended. */
bool dc_samples_next(dc_samples *samples, dc_error *err);
/* Moves, back or forth, to a packet that comes no later than this sample's. */
bool dc_samples_jump(dc_samples *samples, int64_t sample, dc_error *err);

/* Lists and places every packet, decoding them only if their sizes cannot be told otherwise. */
bool dc_samples_index(dc_samples *samples, dc_error *err);
/* After that: the first packet that is heard past `sample`, or the last. */
int64_t dc_samples_find(const dc_samples *samples, int64_t sample);

/* Takes over the demuxer. */
dc_audio *dc_audio_open(const dc_track *track, dc_demuxer *demuxer, const dc_audio_setup *setting,
                        dc_error *err);
void dc_audio_close(dc_audio *audio);

/* Between samples.c and index.c */

dc_placement dc_samples_place(const dc_samples *samples, dc_clock *clock, const AVPacket *packet, int count,
                              int64_t *reach);
bool dc_samples_check_length(const dc_samples *samples, int64_t counted, dc_error *err);
bool dc_samples_is_tag(const dc_samples *samples, const AVPacket *packet);
bool dc_samples_is_header(const dc_samples *samples, const AVPacket *packet);
bool dc_samples_are_predictable(const dc_samples *samples);
