/* A field of audio in a record. */
#pragma once

#include "audio/audio.h"
#include "record/record.h"
#include "select/selection.h"

typedef struct {
    bool wanted;
    int rate, channels; /* 0 for the stream's own */
    dc_pts_range pts;   /* if given, it chooses the audio, rather than the frames */
    dc_ratio seconds;   /* if given, each record has just so much */
    bool random_start;  /* of that length, for audio alone */
    bool has_stream;    /* else it is the best */
    int stream;
} dc_audio_options;

/* Other than whether it is wanted, and its range. */
static inline bool dc_audio_has_options(const dc_audio_options *options)
{
    return options->rate || options->channels || dc_given(options->seconds) || options->has_stream;
}

/* Whether they settle the shape of a record's audio, so that a video without any can have silence. */
static inline bool dc_audio_has_shape(const dc_audio_options *options)
{
    return options->rate && options->channels && dc_given(options->seconds);
}

/* Samples from `first` up to `end`. */
typedef struct {
    int64_t first, end;
} dc_samples_span;

/* A time falls on the nearest sample, so spans that meet in time tile. */
int64_t dc_sample_at(const dc_audio *audio, dc_ratio seconds);
/* What both the window and the range of timestamps allow. It starts no earlier than the first sample, and may
 * run past the last. */
dc_samples_span dc_span_of_range(const dc_audio *audio, const dc_window *window, const dc_pts_range *range);

/* The frames that audio goes with: [T], or [N,T] for clips. Without `starts`, it plays from the earliest of a
 * clip's frames to the end of the latest, and is padded to the longest. */
typedef struct {
    const dc_timeline *timeline;
    const int64_t *frames;
    const dc_shape *shape;
    const dc_ratio *starts; /* one for each clip, which lasts `seconds` */
    dc_ratio seconds;
    dc_ratio end;    /* if given with those, there is silence from here on */
    dc_ratio length; /* if given, each clip is cut or padded to so many seconds */
} dc_audio_cue;

size_t dc_audio_bytes(const dc_audio *audio, const dc_audio_cue *cue);
bool dc_add_audio_of_frames(dc_record *record, const char *field, dc_audio *audio, dc_resampler *resampler,
                            const dc_audio_cue *cue, dc_error *err);
/* Adds `length` samples from the span's first, with silence past its end or the audio's. *real counts the
 * rest. */
bool dc_add_audio_window(dc_record *record, const char *field, dc_audio *audio, dc_resampler *resampler,
                         dc_samples_span span, int64_t length, int64_t *real, dc_error *err);
/* For a video without audio: as those two for frames of this shape, with lengths of 0. */
size_t dc_silence_bytes(const dc_audio_options *options, const dc_shape *frames);
bool dc_add_silence(dc_record *record, const char *field, const dc_audio_options *options,
                    const dc_shape *frames, dc_error *err);
/* For rows that have been read already, which stay in the caller's memory. */
void dc_add_audio_rows(dc_record *record, const char *field, const dc_audio *audio, int64_t first,
                       const dc_buffer *rows);
