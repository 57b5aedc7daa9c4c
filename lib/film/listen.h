/* The sound of a film, for its records. All of it is read by the input's own job, in the order of the output,
 * so even a codec that draws noise gives the same samples for every number of workers. */
#pragma once

#include "film/film.h"

/* Opens the sound that goes with an indexed film's frames, if it is wanted and there is any. */
bool dc_film_open_sound(dc_film *film, const dc_sound_options *options, dc_error *err);
/* Opens the sound alone: stream `number`, or if that is negative the best. It keeps any video's time zero. */
bool dc_film_open_sound_alone(dc_film *film, int number, const dc_sound_options *options, dc_error *err);

/* Adds the sound for these frames, if the film has any open. Unless a range of stamps chooses it, its bytes
 * have been counted by dc_film_record_bytes. */
bool dc_film_add_sound(dc_job *job, const dc_film *film, dc_item *item, const int64_t *frames,
                       const dc_shape *shape, dc_error *err);

/* Replaces the contents of `rows` with a span, which stops where the sound does, and reserves their memory.
 */
bool dc_film_read_sound(dc_job *job, const dc_film *film, dc_resampler *resampler, dc_samples_span span,
                        dc_buffer *rows, dc_error *err);

/* Records of sound alone: one, or one for each `chunk` of seconds. *count is how many there were. */
bool dc_emit_sound(dc_job *job, const dc_film *film, const dc_window *window, dc_ratio chunk, int64_t *count,
                   dc_error *err);
