/* vread's two ways from a selection to records. */
#pragma once

#include "extract/media.h"
#include "select/selection.h"

/* For an indexed video: only what is wanted is decoded, on as many workers as can help. The records
 * before `first` are left out. */
bool dc_emit_indexed(dc_job *job, dc_media *media, dc_picker *picker, size_t first, dc_error *err);
/* For a forward selection: one pass of the decoder, choosing frames as they come. */
bool dc_emit_streamed(dc_job *job, dc_media *media, dc_picker *picker, dc_error *err);
