/* A file's audio as one row of samples for each tick of a steady clock, counted from the file's time zero.
 *
 * Priming and padding are left out, gaps are silent and overlaps are dropped. Any window can be read, and
 * equals that slice of the whole. A pipe can be read only forwards. */
#pragma once

#include <pthread.h>

#include "dsp/resample.h"
#include "select/timeline.h"

#define DC_MOST_CHANNELS 64

typedef struct dc_audio dc_audio;

/* The list of a stream's packets, which the first of those who read it makes for all. Zeroed to begin with,
 * but for the lock. */
typedef struct {
    pthread_mutex_t lock;
    struct dc_audio_index *index;
} dc_shared_audio;

void dc_shared_audio_free(dc_shared_audio *shared);

typedef struct {
    int rate, channels; /* wanted; 0 for the stream's own */
    dc_ratio zero;      /* the container's time of the first frame; if not given, the first sample is at 0 */
    const dc_timeline *video; /* may be NULL */
    dc_shared_audio *shared;  /* likewise */
} dc_audio_setup;

typedef struct {
    int rate, channels; /* as they are read */
    int64_t first;      /* sample */
    int stream;
    const char *codec;
    int source_rate, source_channels;
    dc_ratio timebase;
} dc_audio_info;

const dc_audio_info *dc_audio_describe(const dc_audio *audio);
/* The time of one of the stream's timestamps, given in seconds. */
dc_ratio dc_audio_time_of(const dc_audio *audio, dc_ratio timestamp_seconds);

/* Fills `count` rows from sample `first`, with silence wherever nothing plays. *heard is how many of them
 * come before the audio's end. */
bool dc_audio_read(dc_audio *audio, dc_resampler *resampler, int64_t first, int64_t count, float *rows,
                   int64_t *present, dc_error *err);

/* The byte from which the file holds more than it declares, which was left out; else 0. It is told only once,
 * and only after the end has been read. */
int64_t dc_audio_take_surplus(dc_audio *audio);

/* Decodes a little more of it, only to find damage, which is then placed in time. */
bool dc_audio_check(dc_audio *audio, bool *ended, dc_error *err);

/* The stream's packets, in samples of its first rate. These need a seekable source. */

typedef struct {
    int64_t pts;      /* of its first sample that is heard */
    int64_t from, to; /* what is heard of it, which may be nothing */
    /* Seconds by which its timestamp comes after the end of the packet before; 0 where the timestamps
     * restart. */
    double late;
    bool is_after_gap; /* that is silence, and not jitter */
    dc_packet_place place;
} dc_audio_packet;

bool dc_audio_list(dc_audio *audio, size_t *count, dc_error *err);
dc_audio_packet dc_audio_packet_at(const dc_audio *audio, size_t number);
