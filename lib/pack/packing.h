/* Between pack.c, which leads a run; gather.c and rows.c, which list the members; warnings.c, which looks
 * them over; and fill.c, which reads them. One job leads. Others prepare pieces, which reach the sink in
 * order. */
#pragma once

#include "pack/pack.h"
#include "pack/packer.h"

typedef struct {
    dc_task_source source;
    const dc_pack_options *options;
    const dc_reporter *reporter;
    dc_part part;         /* of the samples; none if the inputs have been divided instead */
    dc_job *job;          /* that leads */
    dc_task whole, *task; /* the second points to the first */
    dc_shard_set shard_set;
    dc_catalog catalog;
    dc_packer packer;
    bool failed; /* so that no --on-error can excuse it */

    const dc_input *stream; /* whose records are being collected; NULL once shards are being written */
    size_t place;           /* of the input being listed */
    atomic_uint losses;     /* of video and audio */
    _Atomic(float) progress;
    _Atomic(size_t) samples, bytes; /* in shards so far */
} dc_packing;

static inline bool dc_pack_is_labelled(const dc_pack_options *options)
{
    return options->labels.name || options->label_by_folder;
}

/* Its scratch is NULL after a failure. It must be returned. */
dc_recoder dc_packing_recoder(dc_job *job, const dc_packing *packing, dc_error *err);
void dc_packing_return(dc_packing *packing, dc_recoder *recoder);
/* For the leader: waits until all that has been emitted or spawned has left. False if the run has stopped. */
bool dc_packing_settle(dc_packing *packing, dc_error *err);

/* Bad inputs are reported. These fail only if the run cannot go on. */
bool dc_pack_gather(dc_packing *packing, dc_error *err);
bool dc_pack_filter(dc_packing *packing, dc_error *err); /* once the samples are labelled */
bool dc_pack_fill(dc_packing *packing, dc_error *err);

/* A manifest's row is a sample. The check fails for one whose segment or box nothing would cut. */
bool dc_pack_check_rows(const dc_packing *packing, dc_error *err);
bool dc_pack_add_row(dc_packing *packing, const dc_input *input, dc_error *err);
void dc_pack_warn(const dc_packing *packing); /* once the samples are labelled */
