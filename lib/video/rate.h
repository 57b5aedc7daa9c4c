/* A frame rate that the timestamps contradict gives way to them. */
#pragma once

#include "container/demux.h"
#include "select/timeline.h"

/* The rate to start with. Where the stated one is a mere timebase, as a browser's 1000 is, the first packets
 * are looked at, so that a pipe's first frames have the rate that a file's do. */
dc_ratio dc_opening_rate(dc_demuxer *demuxer);
/* Settles the rate and the last frame's duration, once every frame has been added. */
bool dc_complete_timeline(dc_timeline *timeline, const dc_track *track, dc_error *err);
