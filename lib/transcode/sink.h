/* The sink that joins chunks into files, and passes on those that came whole. */
#pragma once

#include "transcode/transcode.h"

typedef struct {
    dc_sink sink;
    dc_muxer *muxer; /* of the file under way */
    size_t bytes;    /* written before it */
    unsigned told;   /* each loss gets one warning in a run */
} dc_muxing_sink;

dc_muxing_sink dc_muxing_sink_new(void);
