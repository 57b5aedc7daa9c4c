/* A field of audio as a WAV file of 32-bit floats. */
#pragma once

#include "record/record.h"

typedef struct {
    const dc_tensor *tensor; /* F32, with a last axis of channels */
    int rate, channels;
} dc_record_audio;

/* `field`, or if that is NULL the record's only audio. If it has none, the fault is DC_ABSENT. */
bool dc_find_audio(const dc_record *record, const char *field, dc_record_audio *audio, dc_error *err);

#define DC_WAV_MOST_BYTES ((size_t)UINT32_MAX - 64) /* which readers also take for "to the end" */

void dc_put_wav_start(int rate, int channels, size_t bytes, dc_buffer *out);
/* Puts the header, and returns the tensor whose data must follow it: `field`, or if that is NULL the record's
 * only audio. Clips follow one another. */
const dc_tensor *dc_put_wav_header(const dc_record *record, const char *field, dc_buffer *out, dc_error *err);
