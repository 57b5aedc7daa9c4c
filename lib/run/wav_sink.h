/* The sink that joins the chunks of each key into one WAV file. */
#pragma once

#include "record/wav.h"
#include "run/run.h"

typedef struct {
    dc_sink sink;
    dc_item *first; /* of the file; held back, since a pipe can be told the length of one chunk */
    dc_record_audio audio;
    dc_naming naming;
    dc_sink_status status; /* of the file, once it has begun */
    size_t chunks, bytes;
} dc_wav_sink;

dc_wav_sink dc_wav_sink_new(void);
