/* Holds a shard that is read from its front to its index, and picks out the samples of a subset. */
#pragma once

#include "shard/places.h"

/* Zeroed to begin with, but for the first. If that is NULL, everything passes. */
typedef struct {
    const dc_listed_shard *listed;
    int64_t seen, taken; /* samples of the shard so far, and those of them that the index lists */
    dc_buffer key;       /* of the latest */
    bool is_listed;      /* that is */
    dc_sample_place due;
    bool has_due;
} dc_roll;

bool dc_roll_begin(dc_roll *roll, const dc_source *shard, dc_error *err);
/* Takes each member's name in turn. */
bool dc_roll_call(dc_roll *roll, const char *name, bool *wanted, dc_error *err);
bool dc_roll_end(const dc_roll *roll, dc_error *err);
void dc_roll_free(dc_roll *roll);

bool dc_check_listed_size(const dc_listed_shard *listed, const dc_source *shard, dc_error *err);
/* Makes the cause in `err` a difference between the shard and its index. It is false. */
bool dc_fail_unlisted(const dc_listed_shard *listed, dc_error *err);
