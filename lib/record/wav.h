/* A field of audio as a WAV file of 32-bit floats. */
#pragma once

#include "record/record.h"

/* Puts the header, and returns the tensor whose data must follow it: `field`, or if that is NULL the record's
 * only audio. Clips follow one another. */
const dc_tensor *dc_put_wav_header(const dc_record *record, const char *field, dc_buffer *out, dc_error *err);
