/* Reads one sample from where an index says that it lies. Each member's header is checked against the index,
 * so a shard that has changed never passes other bytes off as the sample's. */
#pragma once

#include "shard/shard.h"

/* Whether every member that is wanted can be read so. */
bool dc_sample_is_placed(const dc_sample_place *place, const dc_shard_request *request);
/* About what it will take in memory. */
size_t dc_placed_bytes(const dc_sample_place *place, const dc_shard_request *request);
/* Fills an empty sample, which holds the shard only if a very large member is left there. A failure is the
 * shard's; the sample's own is its flaw. */
bool dc_read_placed(const dc_listed_shard *listed, dc_shard_file *shard, const dc_sample_place *place,
                    const dc_shard_request *request, const dc_limits *limits, dc_shard_sample *sample,
                    dc_error *err);
