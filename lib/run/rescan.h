/* Places for an index that has none: its shards are scanned, and the file is made in TMPDIR. */
#pragma once

#include "run/run.h"

/* `shards` are the index's, among the run's inputs. The scan ends at the first that has no places, which
 * becomes *streamed. */
bool dc_rescan(dc_run *run, const dc_input *shards, const dc_input **streamed, dc_error *err);
