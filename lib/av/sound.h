/* A file's sound as one row of samples for each tick of a steady clock, counted from the file's time zero.
 *
 * Priming and padding are left out, gaps are silent and overlaps are dropped. Any window can be read, and
 * equals that slice of the whole. A pipe can be read only forwards. */
#pragma once

#include "av/resample.h"
#include "select/timeline.h"

#define DC_MOST_CHANNELS 64

typedef struct dc_sound dc_sound;

typedef struct {
    int rate, channels; /* wanted; 0 for the stream's own */
    dc_ratio zero;      /* the container's time of the first frame; if not given, the first sample is at 0 */
    const dc_timeline *video; /* may be NULL */
} dc_sound_setting;

typedef struct {
    int rate, channels; /* as they are read */
    int64_t first;      /* sample */
    const char *codec;
    int source_rate, source_channels;
    dc_ratio timebase;
} dc_sound_facts;

const dc_sound_facts *dc_sound_about(const dc_sound *sound);
/* The time of one of the stream's stamps, given in seconds. */
dc_ratio dc_sound_time_of(const dc_sound *sound, dc_ratio stamp_seconds);

/* Fills `count` rows from sample `first`, with silence wherever nothing plays. *heard is how many of them
 * come before the sound's end. */
bool dc_sound_read(dc_sound *sound, dc_resampler *resampler, int64_t first, int64_t count, float *rows,
                   int64_t *heard, dc_error *err);

/* Decodes a little more of it, only to find damage, which is then placed in time. */
bool dc_sound_check(dc_sound *sound, bool *ended, dc_error *err);

/* The stream's packets, in samples of its own rate. These need a seekable source. */

typedef struct {
    int64_t pts;      /* of its first sample that is heard */
    int64_t from, to; /* what is heard of it, which may be nothing */
    /* Seconds by which its stamp comes after the end of the packet before; 0 where the stamps restart. */
    double late;
} dc_sound_packet;

bool dc_sound_list(dc_sound *sound, size_t *count, dc_error *err);
dc_sound_packet dc_sound_packet_at(const dc_sound *sound, size_t number);
