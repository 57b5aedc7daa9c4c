/* Measures every frame of a video's window, in as many jobs as it is worth. */
#pragma once

#include "extract/media.h"
#include "shot/shots.h"

/* Called once, by whichever job ends last, and only if every frame was measured. There may be none. */
typedef bool dc_footage_consumer(dc_job *job, dc_media *media, const dc_footage *footage, dc_error *err);

bool dc_measure_footage(dc_job *job, dc_media *media, dc_window window, dc_footage_consumer *consume,
                        dc_error *err);
