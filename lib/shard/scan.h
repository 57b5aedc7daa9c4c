/* Goes through a shard for the places of its samples. */
#pragma once

#include "shard/shard.h"

typedef struct {
    dc_member_filter filter; /* `see` gets the bytes of only the members that this reads */
    /* If set, is shown each sample. It may clear *keeps, to leave it out. */
    bool (*see)(void *context, dc_shard *shard, dc_shard_sample *sample, bool *keeps, dc_error *err);
    void *context;
} dc_scan;

/* The shard is open and unread. Free the places even after a failure. */
bool dc_scan_shard(dc_shard *shard, const dc_scan *scan, dc_shard_places *places, dc_error *err);
