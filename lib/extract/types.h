/* Which of a video's frames are I, P and B. Only their decoder can tell, for every codec. */
#pragma once

#include "extract/media.h"

/* Fills in a letter, or 0, for each of an indexed video's chosen frames. */
bool dc_media_frame_types(dc_job *job, dc_media *media, char *types, dc_error *err);
