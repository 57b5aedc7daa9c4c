/* The audio of a video, for its records. All of it is read by the input's own job, in the order of the
 * output, so even a codec that draws noise gives the same samples for every number of workers. */
#pragma once

#include "extract/media.h"

/* Opens the audio that goes with an indexed video's frames, if it is wanted and there is any. */
bool dc_media_open_audio(dc_media *media, const dc_audio_options *options, dc_error *err);
/* Opens the audio alone: the stream that the options name, or else `number`, or if that is negative the best.
 * It keeps any video's time zero. */
bool dc_media_open_audio_alone(dc_media *media, int number, const dc_audio_options *options, dc_error *err);

/* Adds the audio for these frames, if the video has any open. Unless a range of timestamps chooses it, its
 * bytes have been counted by dc_media_record_bytes. */
bool dc_media_add_audio(dc_job *job, const dc_media *media, dc_item *item, const int64_t *frames,
                        const dc_shape *shape, dc_error *err);

/* The same as a field of any record, and of those copies that have clips of their own. */
bool dc_media_add_cued_audio(const dc_media *media, dc_resampler *resampler, const int64_t *frames,
                             const dc_shape *shape, dc_record *record, const char *field, dc_error *err);
/* Adds --audio-seconds of a span, and reserves their memory. Under --random-start each copy draws its own.
 * *found says whether any of it is real. */
bool dc_media_add_audio_window(dc_job *job, const dc_media *media, dc_resampler *resampler,
                               dc_samples_span span, dc_record *record, const char *field, bool *found,
                               dc_error *err);

/* Replaces the contents of `rows` with a span, which stops where the audio does, and reserves their memory.
 */
bool dc_media_read_audio(dc_job *job, const dc_media *media, dc_resampler *resampler, dc_samples_span span,
                         dc_buffer *rows, dc_error *err);

/* Records of audio alone: one, or one for each `chunk` of seconds. *count is how many there were. */
bool dc_emit_audio(dc_job *job, const dc_media *media, const dc_window *window, dc_ratio chunk,
                   int64_t *count, dc_error *err);
